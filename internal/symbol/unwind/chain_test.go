package unwind

import (
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

func TestTheLinkRegisterIsTheCallerOnlyWhileItIsLive(t *testing.T) {
	w, lib := newWorkbench(t, "aarch64"), link(t, "aarch64", "ld.lld", `
		leaf: .cfi_startproc; ret; .cfi_endproc
		framed: .cfi_startproc; stp x29, x30, [sp, -16]!; .cfi_offset 30, -8
		body: bl foreign; ldp x29, x30, [sp], 16; .cfi_restore 30
		epilogue: ret; .cfi_endproc
		moved: .cfi_startproc; .cfi_register 30, 9; ret; .cfi_endproc
		outermost: .cfi_startproc; .cfi_undefined 30; ret; .cfi_endproc
		undescribed: ret`)
	at := w.mapFile(image.Binary, 0, lib)
	w.mapImage(image.VDSO, secondImage, Sources{})
	const caller, further, signature = 0x5000, 0x6000, 0x3a << 48
	callerOf := func(pc, next, linkRegister uint64) uint64 {
		snapshot := process.Snapshot{WordSize: 8, RegMask: 1 << 30, Regs: []uint64{linkRegister}}
		if chain, _ := w.UserChain([]uint64{pc, next}, w.space, &snapshot, 0); len(chain) == 3 {
			return chain[1]
		}
		return 0
	}
	for name, want := range map[string]uint64{
		"leaf": caller, "framed": caller, "epilogue": caller, "body": 0, "moved": 0, "outermost": 0, "undescribed": 0,
	} {
		testenv.Equal(t, name, callerOf(at[name], further, caller), want)
	}
	testenv.Equal(t, "in a stub", callerOf(stubsIn(t, lib)[0].Vaddr+4, further, caller), caller)
	testenv.Equal(t, "signed", callerOf(at["leaf"], further, caller|signature), caller)
	testenv.Equal(t, "already in the chain", callerOf(at["leaf"], caller, caller), 0)
	testenv.Equal(t, "in no code", callerOf(at["leaf"], further, 1<<40), 0)
	testenv.Equal(t, "in the vdso", callerOf(secondImage+8, further, caller), caller)
	testenv.Equal(t, "in the vdso, after a call", callerOf(secondImage+8, further, secondImage+4), 0)
}

// Each chain is made from a trace as Linux's perf_callchain_user_64 makes it.
func TestAPowerPCChainHasNoFalseCallerAtAnyInstruction(t *testing.T) {
	tr := readTrace(t, "ppc64le", "ppc64le")
	var whole int
	for _, s := range tr.samples {
		var th thread
		th.start(&ppc64le, &s)
		chain := []uint64{th.at, th.link()}
		for th.followBackChain() == Complete && th.at != 0 || len(chain) == 2 {
			chain = append(chain, th.at)
		}
		chain, _ = tr.UserChain(chain, tr.space, &process.Snapshot{}, 0)
		got := tr.names(chain, 1)
		want := trueStack(got[0])
		if len(got) > 1 && got[1] == "?" && len(want) > 1 {
			want[1] = "?"
		} else {
			whole++
		}
		testenv.Equal(t, "stack", got[:min(len(got), len(want))], want)
	}
	if whole < len(tr.samples)*9/10 {
		t.Errorf("only %d of %d stacks have every caller", whole, len(tr.samples))
	}
}

// kernelOf maps the functions a, b and c at 0x100, 0x200 and 0x300.
func kernelOf(t *testing.T, uname string) *workbench {
	w := newWorkbench(t, uname)
	w.mapImage(image.Binary, 0, Sources{}, symtab.Func{Vaddr: 0x100, Size: 0x100, Name: "a"},
		symtab.Func{Vaddr: 0x200, Size: 0x100, Name: "b"}, symtab.Func{Vaddr: 0x300, Size: 0x100, Name: "c"})
	return w
}

func TestAKernelChainLosesItsStaleEntries(t *testing.T) {
	for _, c := range []struct {
		name, uname string
		chain, want []uint64
	}{
		{"a leaf", "ppc64le", []uint64{0x110, 0x210, 0x310}, []uint64{0x110, 0x210, 0x310}},
		{"after a call", "ppc64le", []uint64{0x110, 0x108, 0x210}, []uint64{0x110, 0x210}},
		{"cleared by the kernel", "ppc64le", []uint64{0x110, 0x210, 0, 0x310}, []uint64{0x110, 0x210, 0x310}},
		{"an earlier call's slot", "ppc64le", []uint64{0x110, 0x220, 0x210, 0x310}, []uint64{0x110, 0x220, 0x310}},
		{
			"an interrupt", "ppc64le", []uint64{0x110, 0x108, 0x210, process.Interrupted, 0x300, 0x310, 0x210},
			[]uint64{0x110, 0x210, 0x301, 0x210},
		},
		{"after a call", "s390x", []uint64{0x110, 0x108, 0x210}, []uint64{0x110, 0x210}},
		{"a leaf", "s390x", []uint64{0x110, 0x210, 0x310}, []uint64{0x110, 0x210, 0x310}},
		{"Thumb", "armv7l", []uint64{0x110, 0x211}, []uint64{0x110, 0x210}},
		{"no link register", "x86_64", []uint64{0x110, 0x109, 0x211}, []uint64{0x110, 0x109, 0x211}},
	} {
		w := kernelOf(t, c.uname)
		testenv.Equal(t, c.uname+", "+c.name, w.KernelChain(c.chain, w.space), c.want)
	}
}

func TestAStaleRISCVLinkRegisterIsAnUnknownCaller(t *testing.T) {
	w := kernelOf(t, "riscv64")
	for link, want := range map[uint64]string{0x108: "a ? c", 0x210: "a b c"} {
		chain, _ := w.UserChain([]uint64{0x110, link, 0x310}, w.space, &process.Snapshot{}, 0)
		testenv.Equal(t, "stack", strings.Join(w.names(chain, 1), " "), want)
	}
}

func TestARISCVChainMarksTheCallerThatItSkips(t *testing.T) {
	w := newWorkbench(t, "riscv64")
	at := w.assemble(image.Binary, 0x10000, "riscv64", `
		frameless: .cfi_startproc; nop; .cfi_endproc
		gccLeaf: .cfi_startproc; .cfi_def_cfa s0, 0; .cfi_offset s0, -8; nop; .cfi_endproc
		framed: .cfi_startproc; .cfi_def_cfa s0, 0; .cfi_offset ra, -8; .cfi_offset s0, -16; nop; .cfi_endproc
		caller: nop; above: nop; end: nop`)
	for function, want := range map[string]string{"frameless": " caller ? above", "gccLeaf": " caller ? above", "framed": " caller above"} {
		chain, _ := w.UserChain([]uint64{at[function], at["above"], at["end"]}, w.space, &process.Snapshot{}, 0)
		testenv.Equal(t, "stack", strings.Join(w.names(chain, 1), " "), function+want)
	}
}

func TestAnARMChainShowsOnlyWhatCanBeTrue(t *testing.T) {
	lib := link(t, "armv7a", "ld.lld", `.syntax unified
		.arm; armLeaf: .fnstart; bx lr; .fnend
		armCaller: bl armLeaf; armReturn: nop; notCalled: nop
		.thumb; thumbLeaf: .fnstart; bx lr; .fnend
		thumbCaller: blx r3; thumbReturn: nop
		restorer: mov r7, #173; svc 0`)
	for _, c := range []struct {
		uname, chain, link, want string
		cause                    Cause
	}{
		{"armv7l", "armLeaf armReturn thumbReturn", "", "armLeaf armCaller thumbCaller", Complete},
		{"armv7l", "armLeaf armReturn zero", "", "armLeaf armCaller", Complete},
		{"armv7l", "armLeaf notCalled armReturn", "", "armLeaf", NoFramePointer},
		{"armv7l", "armLeaf stack", "", "armLeaf", NoFramePointer},
		{"armv7l", "armLeaf restorer armReturn", "", "armLeaf thumbReturn ? armCaller", NoFramePointer},
		{"armv7l", "thumbLeaf", "", "thumbLeaf", NoFramePointer},
		{"armv7l", "thumbLeaf armReturn", "", "thumbLeaf ? armCaller", NoFramePointer},
		{"aarch64", "thumbLeaf armReturn", "", "thumbLeaf ? armCaller", NoFramePointer},
		{"aarch64", "armLeaf thumbReturn", "armReturn", "armLeaf armCaller thumbCaller", Complete},
		{"aarch64", "thumbLeaf armReturn", "thumbReturn", "thumbLeaf thumbCaller ? armCaller", NoFramePointer},
	} {
		w := newWorkbench(t, c.uname)
		at := w.mapFile(image.Binary, 0, lib)
		at["thumbReturn"]++
		at["restorer"]++
		at["stack"] = stackAddr
		var chain []uint64
		for name := range strings.FieldsSeq(c.chain) {
			chain = append(chain, at[name])
		}
		var snapshot process.Snapshot
		if c.link != "" {
			snapshot = process.Snapshot{WordSize: 4, RegMask: 1 << 30, Regs: []uint64{at[c.link]}}
		}
		chain, cause := w.UserChain(chain, w.space, &snapshot, 0)
		testenv.Equal(t, c.chain, w.names(chain, 1), slices.Collect(strings.FieldsSeq(c.want)))
		testenv.Equal(t, c.chain, cause, c.cause)
	}
}
