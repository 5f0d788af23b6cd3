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

// A zone is the high bits of a frame: an aligned range of 2^offsetBits offsets in
// an image, or else the reason why an address has no image.
type zone struct {
	image  image.ID
	anchor image.Anchor
	high   uint64 // the offset's other bits
	reason string
}

// A window is a range of run-time addresses in which frame = address + delta. It
// caches a lookup, since most addresses are in the same mapping as the one before.
type window struct{ start, size, delta uint64 }

// A frameMapper turns run-time addresses into frames.
type frameMapper struct {
	images  *image.Set
	zones   []zone // the first is not used, so that no frame is 0
	numbers map[zone]frame
	byImage []imageState
	// timeline returns how a JIT image's addresses change over time, or nil.
	timeline func(image.ID) *jit.Layout
	// onImage is told of each image when it gets its first frame.
	onImage func(image.ID)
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

func (f *frameMapper) number(z zone) frame {
	base, ok := f.numbers[z]
	if !ok {
		base = uint64(len(f.zones)) << offsetBits
		f.numbers[z], f.zones = base, append(f.zones, z)
	}
	return base
}

// reason returns the frame of addresses that are in no image.
func (f *frameMapper) reason(reason string) frame { return f.number(zone{reason: reason}) }

func (f *frameMapper) state(id image.ID) *imageState {
	if int(id) >= len(f.byImage) {
		f.byImage = append(f.byImage, make([]imageState, int(id)+1-len(f.byImage))...)
	}
	s := &f.byImage[id]
	if !s.seen {
		kind := f.images.Identity(id).Kind
		*s = imageState{seen: true, isKernel: kind == image.Kernel, base: f.number(zone{image: id})}
		f.onImage(id)
		if kind == image.JIT {
			s.timeline = f.timeline(id)
		}
	}
	return s
}

// locate returns a window that holds at least pc, or one of size 0 whose delta
// serves pc alone.
func (f *frameMapper) locate(space *process.Space, pc, time uint64, unmapped frame) window {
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

// An addressSpace is a process.Space and the window of its last lookup. The window
// is valid until the space changes.
type addressSpace struct {
	space    *process.Space
	unmapped frame
	textAddr uint64 // where Linux's code starts, in the kernel's space; else 0
	window
}

// frame returns the frame of pc.
func (f *frameMapper) frame(v *addressSpace, pc, time uint64) frame {
	if pc-v.start >= v.size {
		v.window = f.locate(v.space, pc, time, v.unmapped)
	}
	return pc + v.delta
}

// appendCallers appends the frames of addresses that are each lowered by back:
// 1 moves a return address into its call, which may be the last instruction of
// a function.
func (f *frameMapper) appendCallers(frames []frame, v *addressSpace, callers []uint64, back, time uint64) []frame {
	n := len(frames)
	frames = slices.Grow(frames, len(callers))[:n+len(callers)]
	for i := 0; i < len(callers); i++ {
		mapped := v.translate(frames[n:], callers[i:], back)
		n, i = n+mapped, i+mapped
		if i == len(callers) {
			break
		}
		frames[n] = f.callerFrame(v, callers[i]-back, time)
		// A broken chain goes on for a hundred frames that say nothing.
		if frames[n] != v.unmapped || frames[n-1] != v.unmapped {
			n++
		}
	}
	return frames[:n]
}

// callerFrame also finds the kernel's code past _etext, where perf's mapping may end.
// That is start-up code, which is never sampled but stays in the idle thread's stack.
func (f *frameMapper) callerFrame(v *addressSpace, pc, time uint64) frame {
	found := f.frame(v, pc, time)
	if found != v.unmapped || v.textAddr == 0 || pc-v.textAddr >= symbol.MaxKernelOffset {
		return found
	}
	text := f.frame(v, v.textAddr, time)
	if anchor := f.zones[text>>offsetBits].anchor; anchor != image.KernelText && anchor != image.KernelStext {
		return found
	}
	return text + pc - v.textAddr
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

// A threadCache saves most samples the search for their thread and their mapping.
type threadCache struct {
	table      *process.Table
	kernel     addressSpace
	threads    [64]cachedThread
	generation uint64 // of the threads that are valid
	// pairsNames is for FreeBSD, where a thread's name does not take the place of its process's.
	pairsNames bool
}

type cachedThread struct {
	pid, tid   int32
	generation uint64
	name, comm intern.ID // of the thread, and of its stacks
	number     uint32    // in the timeline
	isNumbered bool
	addressSpace
}

// newThreadCache takes the frame of addresses that no mapping holds.
func newThreadCache(table *process.Table, unmapped frame) threadCache {
	return threadCache{table: table, kernel: addressSpace{space: table.Kernel(), unmapped: unmapped}, generation: 1}
}

// invalidate drops what an event that the table has applied may have changed.
func (c *threadCache) invalidate(e *process.Event) {
	c.generation++
	if e.Kind == process.Map || e.Kind == process.Unmap {
		c.kernel.window = window{}
	}
}

func (c *threadCache) thread(pid, tid int32) *cachedThread {
	t := &c.threads[uint32(tid)%uint32(len(c.threads))]
	if t.tid != tid || t.pid != pid || t.generation != c.generation {
		c.fill(t, pid, tid)
	}
	return t
}

func (c *threadCache) fill(t *cachedThread, pid, tid int32) {
	t.pid, t.tid, t.generation, t.unmapped, t.window = pid, tid, c.generation, c.kernel.unmapped, window{}
	t.space, t.name = c.table.Thread(pid, tid)
	t.comm = c.commOf(t)
	t.isNumbered = false
}

func (c *threadCache) commOf(t *cachedThread) intern.ID {
	if !c.pairsNames {
		return t.name
	}
	names, processName := c.table.Names(), c.table.ProcessName(t.pid, t.tid)
	if processName == t.name {
		return t.name
	}
	return names.ID([]byte(profile.ThreadComm(names.String(processName), names.String(t.name))))
}
