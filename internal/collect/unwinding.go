package collect

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/unwind"
	"github.com/mkgmon/mkgmon/process"
)

// A waitingSample is kept until enough have come to unwind them on several cores.
type waitingSample struct {
	event   process.Event
	thread  cachedThread
	space   process.Space // as it was then, since a program's allocator may map memory every few samples
	at      profile.Moment
	unwound unwoundStack
}

type unwoundStack struct {
	pcs   []uint64
	cause unwind.Cause
}

// maxWaiting bounds the samples where their copies of the stack are small.
const maxWaiting = 1024

// needsUnwinding reports whether a sample's user frames are to come from its copy of the stack.
func needsUnwinding(e *process.Event) bool {
	return e.Snapshot.WordSize != 0 && (e.Mode == process.User || e.Mode == process.Kernel) &&
		(len(e.UserChain) == 0 || len(e.UserChain) == 1 && len(e.Snapshot.Stack) > 0)
}

// wait copies all of a sample but its stack, which the reader keeps until it calls unwindWaiting.
func (p *pass) wait(e *process.Event, thread *cachedThread, at profile.Moment) {
	p.waiting = slices.Grow(p.waiting, 1)[:len(p.waiting)+1]
	s := &p.waiting[len(p.waiting)-1]
	kept := *e
	kept.KernelChain, kept.UserChain, kept.Snapshot.Regs = s.event.KernelChain, s.event.UserChain, s.event.Snapshot.Regs
	kept.KernelChain = append(kept.KernelChain[:0], e.KernelChain...)
	kept.UserChain = append(kept.UserChain[:0], e.UserChain...)
	kept.Snapshot.Regs = append(kept.Snapshot.Regs[:0], e.Snapshot.Regs...)
	s.event, s.thread, s.space, s.at = kept, *thread, thread.space.Clone(), at
	if len(p.waiting) == maxWaiting {
		p.addWaiting()
	}
}

// unwindWaiting is all that the reader must wait for. It refills its buffers while the samples are added.
func (p *pass) unwindWaiting() {
	if len(p.waiting) == 0 || p.areUnwound {
		return
	}
	p.unwinder.Each(len(p.waiting), func(worker *unwind.Unwinder, i int) {
		if s := &p.waiting[i]; needsUnwinding(&s.event) {
			pcs, cause := worker.Unwind(&s.space, &s.event.Snapshot, s.event.Time)
			s.unwound = unwoundStack{append(s.unwound.pcs[:0], pcs...), cause}
		}
	})
	p.areUnwound = true
}

// addWaiting adds the waiting samples, in the order in which they came.
func (p *pass) addWaiting() {
	p.unwindWaiting()
	for i := range p.waiting {
		s := &p.waiting[i]
		s.thread.space = &s.space
		_ = p.add(&s.event, &s.thread, s.at, &s.unwound) // Build fails with the same error
		s.event.Snapshot.Stack = nil
	}
	p.waiting, p.areUnwound = p.waiting[:0], false
}
