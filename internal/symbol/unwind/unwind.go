// Package unwind makes call stacks from the registers and stack bytes that perf
// record --call-graph dwarf copies, and corrects the chains that kernels record.
package unwind

import (
	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/jit"
	"github.com/mkgmon/mkgmon/process"
)

// MaxDepth is the most frames that are followed.
const MaxDepth = 1024

// A Cause is why a stack ends early. The manifest counts stacks by it.
type Cause string

// The causes.
const (
	Complete       Cause = ""
	CopyTooSmall   Cause = "stack_copy_too_small"
	NotCopied      Cause = "stack_not_copied" // the kernel met a page that was not in memory
	NoImage        Cause = "image_not_found"
	NoData         Cause = "no_unwind_data"
	BadData        Cause = "bad_unwind_data"
	NoFramePointer Cause = "no_frame_pointer" // in a recorded chain of 32-bit ARM
	TooDeep        Cause = "depth_limit"
	Unsupported    Cause = "unsupported_architecture"
)

// Sources are where an image's unwind data is.
type Sources struct {
	// Code and Debug are the paths of its ELF file and its debug file. Code is ""
	// unless the file can be the recorded one.
	Code, Debug string
	// JIT is the generated code of a JIT image, if that is known. Timed reports
	// that its times compare with those of the samples.
	JIT   *jit.Layout
	Timed bool
	// Functions returns the image's functions, or nil. It is called often, but only
	// for the chains of architectures that record a stale link register.
	Functions func() *symtab.Table
}

// An Unwinder unwinds the samples of one log. It is not safe for concurrent use.
type Unwinder struct {
	wide, narrow     *arch // of 64-bit and 32-bit threads
	isNamed, isLinux bool
	rowFinder
	helpers []*Unwinder // of Each, which share its tables

	// These are the current sample's.
	space  *process.Space
	time   uint64
	thread thread
	pcs    []uint64
}

// New returns an Unwinder for a recording's machine. It calls find at most once for
// each image, from any goroutine.
func New(recording *process.Recording, images *image.Set, find func(image.ID) Sources) *Unwinder {
	u := &Unwinder{isNamed: recording.Arch != "", isLinux: recording.System == "linux", rowFinder: newRowFinder(newTables(images, find))}
	u.wide, u.narrow = archsNamed(recording.Arch)
	return u
}

// Unwind returns an address for each frame, innermost first. A caller's address lies
// within its call. The result is valid until the next call.
func (u *Unwinder) Unwind(space *process.Space, snapshot *process.Snapshot, time uint64) ([]uint64, Cause) {
	u.space, u.time, u.pcs = space, time, u.pcs[:0]
	if a := u.archOf(snapshot); a == nil || !u.thread.start(a, snapshot) {
		return nil, Unsupported
	}
	cause := u.appendFrames()
	return u.pcs, cause
}

func (u *Unwinder) appendFrames() Cause {
	t := &u.thread
	interrupted, blame := true, NoImage
	for t.at != 0 {
		pc := t.at
		if !interrupted {
			pc--
		}
		region := u.space.Find(pc)
		switch {
		case len(u.pcs) == MaxDepth:
			return TooDeep
		case len(u.pcs) > 0 && !u.holdsCode(region):
			return blame // it is no code, so it is no frame
		case region == nil:
			u.pcs = append(u.pcs, pc)
			return NoImage
		}
		r, cause := u.rowAt(region, pc, u.time, t.arch)
		if r != nil && r.innermostOnly && !interrupted {
			r = nil
		}
		isSignalFrame := r != nil && r.isSignalFrame
		if isSignalFrame {
			pc = t.at // nothing called the code that returns from a signal
		}
		u.pcs = append(u.pcs, pc)
		switch {
		case r != nil:
			cause, blame = t.follow(r), BadData
		case cause != Complete && (t.arch != &arm64 || u.images.Identity(region.Image).Kind != image.VDSO):
			// Of missing files, only AArch64's vdso is known to have had no unwind data.
		case interrupted && t.arch != &arm && u.linkIsLive(pc):
			cause, blame = t.followLink(t.link()), NoData
		default:
			cause, blame = t.followFramePointer(), NoData
		}
		if cause != Complete {
			return cause
		}
		interrupted = isSignalFrame
	}
	return Complete
}

func (u *Unwinder) holdsCode(region *process.Region) bool {
	return region != nil && u.images.Identity(region.Image).Kind != image.Memory
}

func (u *Unwinder) isCode(pc uint64) bool { return u.holdsCode(u.space.Find(pc)) }

// rowOf returns nil if nothing describes the instruction.
func (u *Unwinder) rowOf(pc uint64) *row {
	region := u.space.Find(pc)
	if region == nil {
		return nil
	}
	r, _ := u.rowAt(region, pc, u.time, u.thread.arch)
	return r
}

// tableAt returns a nil table if pc is in no image that was found.
func (u *Unwinder) tableAt(pc uint64) (*table, *process.Region) {
	region := u.space.Find(pc)
	if region == nil {
		return nil, nil
	}
	return u.tableOf(region.Image), region
}
