package collect

import (
	"sync"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/unwind"
	"github.com/mkgmon/mkgmon/process"
)

// appendStack appends a sample's frames, innermost first. The sampled address
// replaces the first of the chain, which precise events leave a little further on.
// unwound is read only if the sample needs unwinding.
func (p *pass) appendStack(frames []frame, e *process.Event, user *addressSpace, unwound *unwoundStack) []frame {
	f, start, cause := &p.frameMapper, len(frames), unwind.Complete
	switch e.Mode {
	case process.User:
		frames = append(frames, f.frame(user, e.PC, e.Time))
		frames, cause = p.appendUserStack(frames, e, user, unwound)
	case process.Kernel:
		kernel := &p.cache.kernel
		frames = append(frames, f.frame(kernel, e.PC, e.Time))
		if len(e.KernelChain) > 1 {
			frames = f.appendCallers(frames, kernel, p.unwinder.KernelChain(e.KernelChain, kernel.space)[1:], 1, e.Time)
		}
		frames, cause = p.appendUserStack(frames, e, user, unwound)
	case process.GuestKernel, process.GuestUser:
		frames = append(frames, f.reason(profile.Guest))
	case process.Hypervisor:
		frames = append(frames, f.reason(profile.Hypervisor))
	case process.UnknownMode:
		frames = append(frames, f.reason(profile.UnknownMode))
	}
	if e.ChainCut && cause == unwind.Complete {
		cause = unwind.TooDeep
	}
	if len(frames)-start >= profile.MaxDepth {
		frames, cause = frames[:start+profile.MaxDepth-1], unwind.TooDeep
	}
	if cause != unwind.Complete {
		frames = append(frames, f.reason(profile.Truncated))
		p.counters[e.Counter].countTruncated(string(cause))
	}
	return frames
}

// anyFrame serves branches, which do not say whose address they have.
func (p *pass) anyFrame(user *addressSpace, pc, time uint64) frame {
	if f := p.frameMapper.frame(user, pc, time); f != user.unmapped {
		return f
	}
	return p.frameMapper.frame(&p.cache.kernel, pc, time)
}

// appendUserStack appends the user frames other than a sampled one.
func (p *pass) appendUserStack(frames []frame, e *process.Event, user *addressSpace, unwound *unwoundStack) ([]frame, unwind.Cause) {
	var pcs []uint64
	var cause unwind.Cause
	var back uint64 // how far a caller's address lies past its call
	switch {
	case needsUnwinding(e):
		pcs, cause = unwound.pcs, unwound.cause
	case len(e.UserChain) > 0:
		pcs, cause = p.unwinder.UserChain(e.UserChain, user.space, &e.Snapshot, e.Time)
		back = 1
	}
	if len(pcs) > 0 && e.Mode == process.Kernel {
		frames = p.frameMapper.appendCallers(frames, user, pcs[:1], 0, e.Time)
	}
	if len(pcs) > 1 {
		frames = p.frameMapper.appendCallers(frames, user, pcs[1:], back, e.Time)
	}
	return frames, cause
}

func (p *pass) unwindSources(id image.ID) unwind.Sources {
	found := p.resolver.Find(p.ctx, p.request(id))
	sources := unwind.Sources{Code: found.Image, Debug: found.DWARF}
	sources.Functions = sync.OnceValue(func() *symtab.Table {
		named, err := p.resolver.Name(p.ctx, p.request(id), false)
		if err != nil {
			return nil // naming the image after the pass fails too
		}
		table, _ := named.Image.Table()
		return table
	})
	if found.JIT != "" {
		sources.JIT = p.resolver.JITLayout(found.JIT)
		sources.Timed = sources.JIT.Timed && p.clock.recording.Monotonic
	}
	return sources
}
