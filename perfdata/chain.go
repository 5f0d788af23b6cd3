package perfdata

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/process"
)

// chainBuffers hold the slices that an event borrows.
type chainBuffers struct {
	words, late, lbr, regs []uint64
	calls                  []process.Branch
}

func (b *chainBuffers) decode(order wire.Order, attr *perfrecord.Attr, s *perfrecord.Parts, lateChain []byte, e *process.Event) {
	b.words = order.AppendU64s(b.words[:0], s.Chain)
	splitChain(b.words, e.Mode, e)
	if len(lateChain) > 0 {
		b.late = order.AppendU64s(b.late[:0], lateChain)
		splitChain(b.late, process.User, e)
	}
	switch {
	case len(s.Branches) == 0:
	case attr.BranchesAreStack():
		b.decodeLBRStack(attr, s.Branches, e)
	default:
		b.calls = b.calls[:0]
		for entry := range slices.Chunk(s.Branches, perfrecord.BranchSize) {
			if from, to, mayBeCall := attr.Branch(entry); mayBeCall && to != 0 {
				b.calls = append(b.calls, process.Branch{From: from, To: to})
			}
		}
		e.Calls = b.calls
	}
	// Without a stack, the only register of use is arm64's link register, which can mend a chain.
	const linkRegister = 1 << 30
	if s.RegsABI != 0 && (attr.CopiesStack() || attr.RegMask&linkRegister != 0 && len(e.UserChain) > 0) {
		b.regs = order.AppendU64s(b.regs[:0], s.Regs)
		e.Snapshot = process.Snapshot{
			WordSize: 4 * int(min(s.RegsABI, 2)), RegMask: attr.RegMask, Regs: b.regs, Stack: s.Stack, Clipped: s.StackFull,
		}
	}
}

// splitChain finds the host's kernel and user parts of a chain that starts in
// mode. A guest's parts are left out. A marker that repeats the mode within a
// part becomes process.Interrupted.
func splitChain(words []uint64, mode process.Mode, e *process.Event) {
	for len(words) > 0 {
		n := 0
		for ; n < len(words); n++ {
			if words[n] < perfrecord.LowestContext {
				continue
			}
			if n == 0 || contextMode(words[n]) != mode || n+1 == len(words) || words[n+1] >= perfrecord.LowestContext {
				break
			}
			words[n] = process.Interrupted
		}
		if n > 0 && mode == process.Kernel {
			e.KernelChain = words[:n]
		} else if n > 0 && mode == process.User {
			e.UserChain = words[:n]
		}
		if n == len(words) {
			return
		}
		mode, words = contextMode(words[n]), words[n+1:]
	}
}

func contextMode(marker uint64) process.Mode {
	switch marker {
	case perfrecord.ContextKernel:
		return process.Kernel
	case perfrecord.ContextUser:
		return process.User
	}
	return process.UnknownMode
}

// decodeLBRStack makes the user chain from the calls that the CPU has in progress.
func (b *chainBuffers) decodeLBRStack(attr *perfrecord.Attr, branches []byte, e *process.Event) {
	_, innermost, _ := attr.Branch(branches)
	if len(e.UserChain) > 0 {
		innermost = e.UserChain[0]
	}
	b.lbr = append(b.lbr[:0], innermost)
	for entry := range slices.Chunk(branches, perfrecord.BranchSize) {
		if call, _, _ := attr.Branch(entry); call != 0 {
			b.lbr = append(b.lbr, call+1) // as good as a return address: the byte before is in the call
		}
	}
	e.UserChain = b.lbr
}
