package collect

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A return address is lowered into its call, which may end a function. An
// address at which code was interrupted stays as it is.
func TestEachAddressOfAChainBecomesTheOffsetOfItsInstruction(t *testing.T) {
	const app, kernel, inKernel, inUser = 0x400000, 0xffffffff81000000, synth.KernelFrames, synth.UserFrames
	for name, c := range map[string]struct {
		mode  int
		pc    uint64
		chain []uint64
		want  []string
	}{
		"user code":       {synth.User, app + 0x10, []uint64{inUser, app + 0x10, app + 0x20}, []string{"/app+10", "/app+1f"}},
		"a precise event": {synth.User, app + 0x10, []uint64{inUser, app + 0x14, app + 0x20}, []string{"/app+10", "/app+1f"}},
		"a system call": {
			synth.Kernel, kernel + 0x10, []uint64{inKernel, kernel + 0x10, kernel + 0x20, inUser, app + 0x30, app + 0x40},
			[]string{"[kernel]+10", "[kernel]+1f", "/app+30", "/app+3f"},
		},
		"a call that ends a mapping": {synth.User, app, []uint64{inUser, app, app + 0x1000, app}, []string{"/app+0", "/app+fff", profile.NoMapping}},
		"a broken chain":             {synth.User, app, []uint64{inUser, app, 5, 6, 7, app + 1}, []string{"/app+0", profile.NoMapping, "/app+0"}},
		"a guest":                    {synth.GuestKernel, kernel + 0x10, nil, []string{profile.Guest}},
		// Its distance from _text would give away where the kernel was loaded.
		"generated kernel code": {synth.Kernel, 0xffffffffc0001000, nil, []string{"[kernel]"}},
	} {
		log := synth.NewPerf().MapKernel(kernel, 0x7f000000-1, "abcd").Map(7, app, 0x1000, "/app").
			Take(synth.Sample{Mode: c.mode, PID: 7, PC: c.pc, Period: 1, Chain: c.chain})
		p := convertLog(t, log.Bytes(), Filter{})
		var got []string
		testenv.Check(t, p.Events[0].EachStack(func(s profile.Stack) {
			for _, id := range slices.Backward(s.Frames) {
				switch l := p.Locations[id]; {
				case l.Image == nil:
					got = append(got, l.Reason)
				case l.Anchor == image.Unanchored && l.Offset == 0:
					got = append(got, l.Image.Path)
				default:
					got = append(got, fmt.Sprintf("%s+%x", l.Image.Path, l.Offset))
				}
			}
		}))
		testenv.Equal(t, name, got, c.want)
	}
}

func TestAChainThatTheKernelCutIsMarked(t *testing.T) {
	const kernelLimit = 127
	for _, c := range []struct {
		kernel, user int
		cut          uint64
	}{{0, kernelLimit - 1, 0}, {0, kernelLimit, 1}, {27, kernelLimit - 27, 1}, {0, kernelLimit + 1, 0}} {
		chain := slices.Concat([]uint64{synth.KernelFrames}, slices.Repeat([]uint64{0x20}, c.kernel), []uint64{synth.UserFrames}, slices.Repeat([]uint64{0x10}, c.user))
		p := convertLog(t, synth.NewPerf().Take(synth.Sample{Mode: synth.Kernel, PID: 7, PC: 0x20, Period: 1, Chain: chain}).Bytes(), Filter{})
		testenv.Equal(t, fmt.Sprint(c), p.Events[0].Truncated["depth_limit"], c.cut)
	}
}
