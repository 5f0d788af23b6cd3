package unwind

import (
	"debug/elf"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/process"
)

// Registers are kept in slots. The first 32 are the DWARF registers of those
// numbers, which include every integer register.
const (
	pcSlot       = 32 // the program counter, where its DWARF number is higher or it has none
	linkSlot     = 33 // PowerPC's link register
	maxRegisters = 34
	noSlot       = maxRegisters // rules for other registers are read and dropped
)

// slotOf returns the slot of a DWARF register.
func slotOf(register uint64) uint64 {
	const powerPCLink, powerPCSignalPC = 65, 67
	switch {
	case register < pcSlot:
		return register
	case register == powerPCLink:
		return linkSlot
	case register == powerPCSignalPC: // as the vdso describes a signal frame
		return pcSlot
	}
	return noSlot
}

// An arch is what the unwinder needs to know of an architecture.
type arch struct {
	format
	machine elf.Machine
	// perfSlots has the slot of each of perf's registers, as in Linux's asm/perf_regs.h.
	perfSlots  []uint8
	sp, fp, pc uint8
	// addressMask removes a signature or the Thumb bit from a return address.
	addressMask uint64
	// entry is the row of code that has made no frame.
	entry row
	// cfaBias is how far the CFA lies above the caller's stack pointer.
	cfaBias uint64
	// record is nil where compilers agree on no layout for frame pointers.
	record *frameRecord
	// signalFrames has the rows of the vdso's signal trampolines that lack their own, by symbol.
	signalFrames map[string]*row
}

// A frameRecord has the offsets from the frame pointer of the caller's frame
// pointer, of the return address, and of the caller's stack.
type frameRecord struct{ fp, returnAddr, sp int64 }

// The registers of 32-bit ARM that have a role.
// In the prologue of an APCS frame, IP has the caller's stack pointer.
const armFP, armIP, armSP, armLR, armPC = 11, 12, 13, 14, 15

var (
	amd64 = arch{
		machine: elf.EM_X86_64, format: format{wordSize: 8}, sp: 7, fp: 6, pc: 16, addressMask: math.MaxUint64,
		perfSlots: slices.Concat([]uint8{0, 3, 2, 1, 4, 5, 6, 7, 16}, unused(7), slots(8, 15)),
		entry:     pushedReturn(7, 16, 8), record: &frameRecord{0, 8, 16},
	}
	i386 = arch{
		machine: elf.EM_386, format: format{wordSize: 4}, sp: 4, fp: 5, pc: 8, addressMask: math.MaxUint32,
		perfSlots: []uint8{0, 3, 1, 2, 6, 7, 5, 4, 8},
		entry:     pushedReturn(4, 8, 4), record: &frameRecord{0, 4, 8},
	}
	arm64 = arch{
		machine: elf.EM_AARCH64, format: format{wordSize: 8}, sp: 31, fp: 29, pc: pcSlot, addressMask: 1<<48 - 1,
		perfSlots: slots(0, pcSlot),
		entry:     linkedReturn(31, 30, 0), record: &frameRecord{0, 8, 16},
		signalFrames: map[string]*row{"__kernel_rt_sigreturn": signalFrame(31, 312, slots(0, pcSlot))},
	}
	// An arm64 kernel also gives a 32-bit thread's registers under the numbers of its own LR, SP and PC.
	arm = arch{
		machine: elf.EM_ARM, format: format{wordSize: 4}, sp: armSP, fp: armFP, pc: armPC, addressMask: math.MaxUint32 &^ 1,
		perfSlots: slices.Concat(slots(0, armPC), unused(14), []uint8{armLR, armSP, armPC}),
		entry:     linkedReturn(armSP, armLR, 0),
	}
	// Leaf functions keep integer registers in floating-point ones, which DWARF numbers in another order.
	s390x = arch{
		machine: elf.EM_S390, format: format{wire.Order{Big: true}, 8}, sp: 15, fp: 11, pc: pcSlot, addressMask: math.MaxUint64,
		perfSlots: append(slots(0, 15), 16, 20, 17, 21, 18, 22, 19, 23, 24, 28, 25, 29, 26, 30, 27, 31, noSlot, pcSlot),
		entry:     linkedReturn(15, 14, 160), cfaBias: 160,
		signalFrames: map[string]*row{
			"__kernel_sigreturn":    signalFrame(15, 184, append([]uint8{pcSlot}, slots(0, 15)...)),
			"__kernel_rt_sigreturn": signalFrame(15, 344, append([]uint8{pcSlot}, slots(0, 15)...)),
		},
	}
	ppc64le = powerPC(wire.Order{})
	ppc64   = powerPC(wire.Order{Big: true})
	riscv64 = arch{
		machine: elf.EM_RISCV, format: format{wordSize: 8}, sp: 2, fp: 8, pc: pcSlot, addressMask: math.MaxUint64,
		perfSlots: append([]uint8{pcSlot}, slots(1, 31)...),
		entry:     linkedReturn(2, 1, 0), record: &frameRecord{-16, -8, 0},
		signalFrames: map[string]*row{"__vdso_rt_sigreturn": signalFrame(2, 304, append([]uint8{pcSlot}, slots(1, 31)...))},
	}

	archs = []*arch{&amd64, &i386, &arm64, &arm, &s390x, &ppc64le, &ppc64, &riscv64}
)

func powerPC(order wire.Order) arch {
	return arch{
		machine: elf.EM_PPC64, format: format{order, 8}, sp: 1, fp: 31, pc: pcSlot, addressMask: math.MaxUint64,
		perfSlots: slices.Concat(slots(0, pcSlot), unused(3), []uint8{linkSlot}),
		entry:     linkedReturn(1, linkSlot, 0),
	}
}

func slots(first, last uint8) (all []uint8) {
	for slot := first; slot <= last; slot++ {
		all = append(all, slot)
	}
	return all
}

func unused(n int) []uint8 { return slices.Repeat([]uint8{noSlot}, n) }

// pushedReturn is the row on entry where a call pushes the return address.
func pushedReturn(sp, pc uint8, wordSize int64) row {
	r := linkedReturn(sp, pc, wordSize)
	r.rules = []rule{{how: savedAtCFA, register: pc, operand: -wordSize}}
	return r
}

// linkedReturn is the row on entry where a call leaves the return address in a register.
func linkedReturn(sp, link uint8, cfaOffset int64) row {
	return row{cfa: cfaRule{register: uint64(sp), offset: cfaOffset}, returnColumn: link, innermostOnly: true}
}

// signalFrame is the row of a trampoline that has the interrupted code's 64-bit
// registers at an offset from its stack pointer, in Linux's struct sigcontext.
func signalFrame(sp uint8, offset int64, saved []uint8) *row {
	r := &row{cfa: cfaRule{register: uint64(sp)}, returnColumn: pcSlot, isSignalFrame: true}
	for i, slot := range saved {
		r.rules = append(r.rules, rule{how: savedAtCFA, register: slot, operand: offset + 8*int64(i)})
	}
	return r
}

// archOfFile returns nil for a file of an unsupported architecture.
func archOfFile(f *elf.File) *arch {
	for _, a := range archs {
		if a.machine == f.Machine && a.order == wire.OrderOf(f.ByteOrder) {
			return a
		}
	}
	return nil
}

// archsNamed returns the architectures of a machine's 64-bit and 32-bit threads.
// Either may be nil. A 32-bit name may be that of a 64-bit kernel under linux32.
func archsNamed(uname string) (wide, narrow *arch) {
	switch {
	case uname == "x86_64", len(uname) == 4 && uname[0] == 'i' && uname[2:] == "86":
		return &amd64, &i386
	case uname == "aarch64", uname == "arm64":
		return &arm64, &arm
	case strings.HasPrefix(uname, "arm") && !strings.HasSuffix(uname, "b"):
		return nil, &arm
	}
	return map[string]*arch{"s390x": &s390x, "ppc64le": &ppc64le, "ppc64": &ppc64, "riscv64": &riscv64}[uname], nil
}

// archOf returns nil for an unsupported thread. If the log was cut off before it
// named its machine, the registers that perf asked for tell.
func (u *Unwinder) archOf(s *process.Snapshot) *arch {
	const amd64Mask, arm64Mask, arm64LinkMask, arm64VectorMask = 0xff0fff, 1<<33 - 1, 1 << 30, 1 << 46
	wide, narrow := u.wide, u.narrow
	switch mask := s.RegMask &^ arm64VectorMask; {
	case u.isNamed:
	case mask == amd64Mask:
		wide, narrow = &amd64, &i386
	case mask == arm64Mask, mask == arm64LinkMask:
		wide, narrow = &arm64, &arm
	}
	if s.WordSize == 4 {
		return narrow
	}
	return wide
}
