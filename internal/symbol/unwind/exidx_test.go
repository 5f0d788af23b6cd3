package unwind

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

func TestEachEHABIInstruction(t *testing.T) {
	for opcodes, want := range map[string]string{
		"b0 02":       "r13+0",
		"02 40":       "r13+8",
		"b2 01":       "r13+520",
		"84 08":       "r13+8 r7=c-8 r14=c-4",
		"a1":          "r13+8 r4=c-8 r5=c-4",
		"a8":          "r13+8 r4=c-8 r14=c-4",
		"b1 08 84 00": "r13+8 r3=c-8 r14=c-4",
		"97 01 84 08": "r7+16 r7=c-8 r14=c-4",
		"81 00 9c":    "r13+4 r12=c-4 r13=c-4",
		"07 8e 00":    "r13+44 r13=c-12 r14=c-8 r15=c-4 signal",
		"b3 01 b9":    "r13+40",
		"c9 81 c8 00": "r13+24",
		"d1 c0 c7 03": "r13+32",
		"80 00":       "none",
		"a0 97":       "malformed",
		"9d":          "malformed",
		"b4":          "malformed",
		"84":          "malformed",
	} {
		testenv.Equal(t, opcodes, describe(runOpcodes(unhex(t, opcodes))), want)
	}
}

func TestEachKindOfIndexEntry(t *testing.T) {
	index, _ := binary.Append(nil, binary.LittleEndian, []uint32{
		0x7fffe100, 0x80a8b0b0, // at 0x100, in the index itself
		0x7fffe1f8, 1, // at 0x200, cannot be unwound
		0x7fffe2f0, 0xfec, // at 0x300, the long form
		0x7fffe3e8, 0xfec, // at 0x400, with a personality routine
		0x7fffe4e0, 0x2000, // at 0x500, past the table
	})
	extab, _ := binary.Append(nil, binary.LittleEndian, []uint32{0x81010101, 0x8400b0b0, 0x1234, 0x01010101, 0xa8b0b0b0})
	x := exidx{index: index, indexAddr: 0x2000, extab: extab, extabAddr: 0x3000}
	for vaddr, want := range map[uint64]string{
		0xff: "none", 0x100: "r13+8 r4=c-8 r14=c-4", 0x1ff: "r13+8 r4=c-8 r14=c-4", 0x200: "none",
		0x300: "r13+20 r14=c-4", 0x400: "r13+32 r4=c-8 r14=c-4", 0x500: "malformed",
	} {
		testenv.Equal(t, "row", describe(x.rowAt(vaddr)), want)
	}
}

func TestARMCodeWithoutTablesIsReadUpToItsReturn(t *testing.T) {
	for _, set := range []string{".thumb", ".arm"} {
		w := newWorkbench(t, "armv7l")
		at := w.assemble(image.Binary, 0, "armv7a", ".syntax unified; .fpu neon; "+set+`
			entry: push {r4, lr}
			pushed: sub sp, #1024; vpush {d8}
			body: cmp r0, #0; itt eq; addeq sp, #64; bxeq lr; b 1f
			.word 0xffffffff
			1: vpop {d8}; add sp, #1024; pop {r4, lr}
			tail: b last
			calling: bl entry; pop {r4, pc}
			divide: bl entry; divided: ldr lr, [sp, #4]; add sp, #16; bx lr
			fatal: bl entry
			next: push {r4, lr}; pop {r4, pc}
			last: bx lr`)
		for label, want := range map[string]string{
			"entry": "r13+0", "pushed": "r13+8 r4=c-8 r14=c-4", "body": "r13+1040 r4=c-8 r14=c-4", "tail": "r13+0", "calling": "r13+8 r4=c-8 r15=c-4",
			"divide": "r13+16 r14=c-12", "fatal": "none",
		} {
			w.Unwinder.space = w.space
			testenv.Equal(t, set+" "+label, describe(w.rowOf(at[label])), want)
		}
		testenv.Equal(t, set+" as a caller", describe(w.rowOf(at["divided"]-1)), "r13+16 r14=c-12")
		testenv.Equal(t, set+" as a caller that never returns", describe(w.rowOf(at["next"]-1)), "none")
	}
}

func TestALiteralAfterACallIsNotTakenForABranch(t *testing.T) {
	w := newWorkbench(t, "armv7l")
	at := w.assemble(image.Binary, 0, "armv7a", ".syntax unified; .thumb; .balign 4; thrower: bl thrower; .inst.n 0xe001, 0; next: push {r4, lr}; pop {r4, pc}")
	w.Unwinder.space = w.space
	testenv.Equal(t, "row", describe(w.rowOf(at["thrower"])), "none")
}

// The restorer is as glibc writes it.
func TestAnARMSignalFrameLeadsToTheInterruptedInstruction(t *testing.T) {
	w := newWorkbench(t, "armv7l")
	at := w.assemble(image.Binary, 0, "armv7a", `.syntax unified; .thumb
		handler: .fnstart; bx lr; .fnend
		.fnstart; .save {r0-r15}; .pad #32; nop; restorer: mov r7, #119; svc 0; .fnend
		interrupted: .fnstart; .save {r4, lr}; push {r4, lr}; bl handler; pop {r4, pc}; .fnend
		caller: .fnstart; .cantunwind; bl interrupted; returned: nop; .fnend`)
	saved := make([]uint32, 8+16)
	saved[8+armSP], saved[8+armLR], saved[8+armPC] = stackAddr+96, uint32(at["returned"]|1), uint32(at["interrupted"])
	stack, _ := binary.Append(nil, binary.LittleEndian, saved)
	s := process.Snapshot{WordSize: 4, RegMask: 7 << armSP, Regs: []uint64{stackAddr, at["restorer"] | 1, at["handler"]}, Stack: stack}
	pcs, cause := w.Unwind(w.space, &s, 0)
	testenv.Equal(t, "stack", w.names(pcs, 0), []string{"handler", "restorer", "interrupted", "caller"})
	testenv.Equal(t, "cause", cause, NoData)
}

func FuzzExidx(f *testing.F) {
	program, err := elf.NewFile(bytes.NewReader(gunzip(f, "thumb-exidx.gz")))
	testenv.Check(f, err)
	sections := make(map[string][]byte)
	for _, name := range []string{".ARM.exidx", ".ARM.extab", ".text"} {
		sections[name], err = program.Section(name).Data()
		testenv.Check(f, err)
	}
	f.Add(sections[".ARM.exidx"], sections[".ARM.extab"], sections[".text"], make([]byte, 64))

	f.Fuzz(func(t *testing.T, index, extab, text, stack []byte) {
		x := exidx{index, extab, uint32(program.Section(".ARM.exidx").Addr), uint32(program.Section(".ARM.extab").Addr)}
		start := program.Section(".text").Addr
		code := &armCode{file: bytes.NewReader(text), loads: []elf.ProgHeader{{Vaddr: start, Filesz: uint64(len(text))}}}
		for offset := range uint64(min(len(text), 256)) {
			code.canReturnTo(start+offset, offset%2 == 1)
			for _, r := range []*row{x.rowAt(start + offset), code.interruptedRow(start+offset, x.rowAt)} {
				if r != nil {
					checkCallerIsAbove(t, &arm, r, stack)
				}
			}
		}
	})
}
