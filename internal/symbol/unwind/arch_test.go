package unwind

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"io"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// A trace is a program from testdata/unwind, and its state at each instruction that it ran under qemu-user.
type trace struct {
	*workbench
	samples []process.Snapshot
}

// callers has the one caller of each of its functions.
var callers = map[string]string{
	"leaf": "large", "large": "dynamic", "crowded": "dynamic", "dynamic": "wrapped",
	"wrapped": "variadic", "variadic": "outer", "outer": "_start",
}

// trueStack returns the functions from one out to _start.
func trueStack(function string) (stack []string) {
	for ; function != ""; function = callers[function] {
		stack = append(stack, function)
	}
	return stack
}

func gunzip(t testing.TB, name string) []byte {
	r, err := gzip.NewReader(bytes.NewReader(testenv.ReadFile(t, testenv.Testdata("unwind", name))))
	testenv.Check(t, err)
	data, err := io.ReadAll(r)
	testenv.Check(t, err)
	return data
}

func readTrace(t *testing.T, name, uname string) trace {
	program := gunzip(t, name+".gz")
	tr := trace{workbench: newWorkbench(t, uname)}
	tr.mapFile(image.Binary, 0, testenv.WriteFile(t, t.TempDir(), "calls", program))
	for rest := gunzip(t, name+".samples.gz"); len(rest) > 0; {
		s := process.Snapshot{WordSize: 4 * int(program[elf.EI_CLASS]), RegMask: binary.LittleEndian.Uint64(rest)}
		words := make([]uint64, bits.OnesCount64(s.RegMask)+2)
		n, err := binary.Decode(rest, binary.LittleEndian, words)
		testenv.Check(t, err)
		size := int(words[len(words)-1])
		s.Regs, s.Stack, rest = words[1:len(words)-1], rest[n:n+size], rest[n+size:]
		tr.samples = append(tr.samples, s)
	}
	return tr
}

func TestEveryInstructionUnwindsToItsTrueStack(t *testing.T) {
	for _, c := range []struct{ name, uname string }{
		{"x86_64", "x86_64"}, {"i386", "i686"}, {"i386", "x86_64"}, {"aarch64", "aarch64"},
		{"thumb-dwarf", "armv7l"}, {"thumb-exidx", "armv7l"}, {"thumb-exidx", "aarch64"}, {"arm-exidx", "armv6l"}, {"arm-apcs", "armv7l"},
		{"s390x", "s390x"}, {"ppc64le", "ppc64le"}, {"ppc64", "ppc64"}, {"riscv64", "riscv64"},
	} {
		t.Run(c.name+" on "+c.uname, func(t *testing.T) {
			tr, sampled := readTrace(t, c.name, c.uname), make(map[string]bool)
			for _, s := range tr.samples {
				pcs, cause := tr.Unwind(tr.space, &s, 0)
				got := tr.names(pcs, 0)
				sampled[got[0]] = true
				// _start takes what it finds on entry for a return address, so it may have more after it.
				if want := trueStack(got[0]); len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
					t.Errorf("at %#x the stack is %v (%s), want %v", pcs[0], got, cause, want)
				}
			}
			testenv.Equal(t, "functions that were sampled", len(sampled), len(callers)+1)
		})
	}
}

func TestAnARM64KernelGivesA32BitThreadItsOwnNumbers(t *testing.T) {
	tr := readTrace(t, "thumb-exidx", "aarch64")
	for _, s := range tr.samples {
		want, _ := tr.Unwind(tr.space, &s, 0)
		want = slices.Clone(want)
		regs := make([]uint64, 33)
		copy(regs, s.Regs[:armPC])
		regs[30], regs[31], regs[32] = s.Regs[armLR], s.Regs[armSP], s.Regs[armPC]
		s.RegMask, s.Regs = 1<<33-1, regs
		got, _ := tr.Unwind(tr.space, &s, 0)
		testenv.Equal(t, "stack", got, want)
	}
}

func TestALogThatNamesNoMachineIsKnownByItsRegisters(t *testing.T) {
	for name, uname := range map[string]string{"aarch64": "", "riscv64": "", "x86_64": "sparc64"} {
		tr := readTrace(t, name, uname)
		_, cause := tr.Unwind(tr.space, &tr.samples[0], 0)
		testenv.Equal(t, name+" is supported", cause != Unsupported, name == "aarch64")
	}
}

// The offsets are those of the program counter and the stack pointer in Linux's signal frames.
func TestASignalFrameOfTheVDSOLeadsToTheInterruptedInstruction(t *testing.T) {
	for _, c := range []struct {
		arch       *arch
		symbol     string
		pcAt, spAt int
	}{
		{&arm64, "__kernel_rt_sigreturn", 568, 560}, {&riscv64, "__vdso_rt_sigreturn", 304, 320},
		{&s390x, "__kernel_sigreturn", 184, 312}, {&s390x, "__kernel_rt_sigreturn", 344, 472},
	} {
		th := thread{arch: c.arch, stack: make([]byte, 1024), stackAddr: stackAddr}
		th.setRegister(th.sp, stackAddr, true)
		th.order.Put(th.stack[c.pcAt:], 8, 0x1234)
		th.order.Put(th.stack[c.spAt:], 8, 0x10)
		testenv.Equal(t, c.symbol, th.follow(c.arch.signalFrames[c.symbol]), Complete)
		testenv.Equal(t, c.symbol, []uint64{th.at, th.values[th.sp]}, []uint64{0x1234, 0x10})
	}

	w := newWorkbench(t, "aarch64")
	app := w.assemble(image.Binary, 0, "aarch64", `handler: .cfi_startproc; ret; .cfi_endproc
		interrupted: .cfi_startproc; .cfi_undefined 30; nop; .cfi_endproc`)
	vdso := w.assemble(image.VDSO, secondImage, "aarch64", "before: nop; .globl __kernel_rt_sigreturn; __kernel_rt_sigreturn: mov x8, 139; svc 0")
	stack := make([]uint64, 80)
	stack[568/8] = app["interrupted"]
	pcs, cause := w.Unwind(w.space, arm64At(app["handler"], 0, vdso["__kernel_rt_sigreturn"], stack...), 0)
	testenv.Equal(t, "stack", strings.Join(w.names(pcs, 0), " "), "handler __kernel_rt_sigreturn interrupted")
	testenv.Equal(t, "cause", cause, Complete)
}
