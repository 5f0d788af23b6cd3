package collect

import (
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/jit"
	"github.com/mkgmon/mkgmon/process"
)

// A frame is a location packed in a word: the number of a zone, then the low
// bits of the offset. So a stack is hashed and compared as plain words, and
// each distinct frame is looked at closely only once, after the pass.
type frame = uint64

const (
	offsetBits = 40
	offsetMask = 1<<offsetBits - 1
)

// A zone is a stretch of an image's offsets, or a reason for having no image.
type zone struct {
	image  image.ID
	anchor image.Anchor
	high   uint64 // the offset's other bits
	reason string
}

// A window is run-time addresses whose frames are the address plus delta. Most
// addresses fall in the window of the one before.
type window struct{ start, size, delta uint64 }

// A framer turns run-time addresses into frames.
type framer struct {
	images  *image.Set
	zones   []zone
	numbers map[zone]frame
	byImage []imageState
	// timeline returns how a JIT image's addresses change over time, or nil.
	timeline func(image.ID) *jit.Layout
}

type imageState struct {
	seen, inferred bool
	isKernel       bool
	timeline       *jit.Layout
	// The zone that was last used, and its first frame.
	anchor image.Anchor
	high   uint64
	base   frame
}

func (f *framer) number(z zone) frame {
	base, ok := f.numbers[z]
	if !ok {
		base = uint64(len(f.zones)) << offsetBits
		f.numbers[z], f.zones = base, append(f.zones, z)
	}
	return base
}

// reason returns the frame of addresses that are in no image.
func (f *framer) reason(reason string) frame { return f.number(zone{reason: reason}) }

func (f *framer) state(id image.ID) *imageState {
	if int(id) >= len(f.byImage) {
		f.byImage = append(f.byImage, make([]imageState, int(id)+1-len(f.byImage))...)
	}
	s := &f.byImage[id]
	if !s.seen {
		kind := f.images.Identity(id).Kind
		*s = imageState{seen: true, isKernel: kind == image.Kernel, base: f.number(zone{image: id})}
		if kind == image.JIT {
			s.timeline = f.timeline(id)
		}
	}
	return s
}

// locate returns a window that holds at least pc, or one of size 0 whose delta
// serves pc alone.
func (f *framer) locate(space *process.Space, pc, time uint64, unmapped frame) window {
	region := space.Find(pc)
	if region == nil {
		return window{delta: unmapped - pc}
	}
	s := f.state(region.Image)
	s.inferred = s.inferred || region.Inferred
	anchor, offset := region.Anchor, pc-region.Bias
	below, above := min(pc-region.Start, offset&offsetMask), min(region.End-pc, 1<<offsetBits-offset&offsetMask)
	switch isLinux := anchor == image.KernelText || anchor == image.KernelStext; {
	case anchor == image.Unanchored, s.isKernel && isLinux && offset+symbol.MaxKernelOffset >= 2*symbol.MaxKernelOffset:
		anchor, offset, below, above = image.Unanchored, 0, 0, 0 // no run-time address of a kernel is kept
	case s.isKernel && isLinux:
		shifted := offset + symbol.MaxKernelOffset
		below, above = min(below, shifted), min(above, 2*symbol.MaxKernelOffset-shifted)
	case s.timeline != nil:
		offset, below, above = s.timeline.Place(offset, time), 0, 0
	}
	if high := offset &^ offsetMask; s.anchor != anchor || s.high != high {
		s.anchor, s.high, s.base = anchor, high, f.number(zone{image: region.Image, anchor: anchor, high: high})
	}
	return window{pc - below, below + above, s.base + offset&offsetMask - pc}
}

// A view is an address space, and the window that was last looked through. That
// is valid until the space changes.
type view struct {
	space    *process.Space
	unmapped frame
	window
}

// frame returns the frame of pc.
func (f *framer) frame(v *view, pc, time uint64) frame {
	if pc-v.start >= v.size {
		v.window = f.locate(v.space, pc, time, v.unmapped)
	}
	return pc + v.delta
}

// appendCallers appends the frames of addresses that are each lowered by back:
// 1 moves a return address into its call, which may be the last instruction of
// a function.
func (f *framer) appendCallers(frames []frame, v *view, callers []uint64, back, time uint64) []frame {
	n := len(frames)
	frames = slices.Grow(frames, len(callers))[:n+len(callers)]
	for i := 0; i < len(callers); i++ {
		mapped := v.translate(frames[n:], callers[i:], back)
		n, i = n+mapped, i+mapped
		if i == len(callers) {
			break
		}
		// A broken chain goes on for a hundred frames that say nothing.
		frames[n] = f.frame(v, callers[i]-back, time)
		if frames[n] != v.unmapped || frames[n-1] != v.unmapped {
			n++
		}
	}
	return frames[:n]
}

// translate stores the frames of the first callers, for as long as they are in
// the window, and counts them. With no call in it, the loop stays in registers.
func (w window) translate(frames []frame, callers []uint64, back uint64) int {
	frames = frames[:len(callers)]
	start, delta := w.start+back, w.delta-back
	for i, pc := range callers {
		if pc-start >= w.size {
			return i
		}
		frames[i] = pc + delta
	}
	return len(callers)
}

// A viewCache saves most samples the search for their thread and their mapping.
type viewCache struct {
	table      *process.Table
	kernel     view
	threads    [64]threadView
	generation uint64 // of the threads that are valid
	// pairsNames is for FreeBSD, where a thread's name does not take the place of its process's.
	pairsNames bool
}

type threadView struct {
	pid, tid   int32
	generation uint64
	name, comm intern.ID // of the thread, and of its stacks
	number     uint32    // in the timeline
	isNumbered bool
	view
}

// newViewCache takes the frame of addresses that no mapping holds.
func newViewCache(table *process.Table, unmapped frame) viewCache {
	return viewCache{table: table, kernel: view{space: table.Kernel(), unmapped: unmapped}, generation: 1}
}

// forget drops what an event that the table has applied may have changed.
func (c *viewCache) forget(e *process.Event) {
	c.generation++
	if e.Kind == process.Map || e.Kind == process.Unmap {
		c.kernel.window = window{}
	}
}

func (c *viewCache) thread(pid, tid int32) *threadView {
	t := &c.threads[uint32(tid)%uint32(len(c.threads))]
	if t.tid != tid || t.pid != pid || t.generation != c.generation {
		c.fill(t, pid, tid)
	}
	return t
}

func (c *viewCache) fill(t *threadView, pid, tid int32) {
	t.pid, t.tid, t.generation, t.unmapped, t.window = pid, tid, c.generation, c.kernel.unmapped, window{}
	t.space, t.name = c.table.Thread(pid, tid)
	t.comm = c.commOf(t)
	t.isNumbered = false
}

func (c *viewCache) commOf(t *threadView) intern.ID {
	if !c.pairsNames {
		return t.name
	}
	names, processName := c.table.Names(), c.table.ProcessName(t.pid, t.tid)
	if processName == t.name {
		return t.name
	}
	return names.ID([]byte(profile.ThreadComm(names.String(processName), names.String(t.name))))
}
