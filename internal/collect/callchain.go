package collect

import (
	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/unwind"
	"github.com/mkgmon/mkgmon/process"
)

// appendStack appends a sample's frames, innermost first. The sampled address
// replaces the first of the chain, which precise events leave a little further on.
func (p *pass) appendStack(frames []frame, e *process.Event, user *addressSpace, t *counterStats) []frame {
	f, start := &p.frameMapper, len(frames)
	userChain, back, cause := p.userChain(e, user.space)
	switch e.Mode {
	case process.User:
		frames = append(frames, f.frame(user, e.PC, e.Time))
		if len(userChain) > 1 {
			frames = f.appendCallers(frames, user, userChain[1:], back, e.Time)
		}
	case process.Kernel:
		frames = append(frames, f.frame(&p.cache.kernel, e.PC, e.Time))
		if len(e.KernelChain) > 1 {
			frames = f.appendCallers(frames, &p.cache.kernel, e.KernelChain[1:], 1, e.Time)
		}
		if len(userChain) > 0 {
			frames = f.appendCallers(frames, user, userChain[:1], 0, e.Time)
			frames = f.appendCallers(frames, user, userChain[1:], back, e.Time)
		}
	case process.GuestKernel, process.GuestUser:
		frames = append(frames, f.reason(profile.Guest))
	case process.Hypervisor:
		frames = append(frames, f.reason(profile.Hypervisor))
	case process.UnknownMode:
		frames = append(frames, f.reason(profile.UnknownMode))
	}
	if len(frames)-start >= profile.MaxDepth {
		frames, cause = frames[:start+profile.MaxDepth-1], unwind.TooDeep
	}
	if cause != unwind.Complete {
		frames = append(frames, f.reason(profile.Truncated))
		t.countTruncated(string(cause))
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

// userChain returns the user part of a sample's stack, which is valid until the
// next call, and how far a caller's address lies past its call.
func (p *pass) userChain(e *process.Event, space *process.Space) (chain []uint64, back uint64, cause unwind.Cause) {
	if e.Snapshot.WordSize == 0 {
		return e.UserChain, 1, unwind.Complete
	}
	return p.chainFromRegisters(e, space)
}

func (p *pass) chainFromRegisters(e *process.Event, space *process.Space) (chain []uint64, back uint64, cause unwind.Cause) {
	if p.unwinder == nil {
		p.unwinder = unwind.New(p.reader.Recording().Arch, p.table.Images(), p.unwindSources)
	}
	if len(e.UserChain) == 0 || len(e.UserChain) == 1 && len(e.Snapshot.Stack) > 0 {
		p.pcs, cause = p.unwinder.Unwind(p.pcs[:0], space, &e.Snapshot, e.Time)
		return p.pcs, 0, cause
	}
	caller, skipped := p.unwinder.LeafCaller(e.UserChain, space, &e.Snapshot, e.Time)
	if !skipped {
		return e.UserChain, 1, unwind.Complete
	}
	p.pcs = append(p.pcs[:0], e.UserChain[0], caller)
	p.pcs = append(p.pcs, e.UserChain[1:]...)
	return p.pcs, 1, unwind.Complete
}

func (p *pass) unwindSources(id image.ID) unwind.Sources {
	found := p.resolver.Find(p.ctx, p.request(id))
	sources := unwind.Sources{Code: found.Image, Debug: found.DWARF}
	if found.JIT != "" {
		sources.JIT = p.resolver.JITLayout(found.JIT)
		sources.Timed = sources.JIT.Timed && p.reader.Recording().Monotonic
	}
	return sources
}
