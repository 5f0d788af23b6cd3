package unwind

import (
	"debug/elf"
	"encoding/binary"
	"math/bits"

	"github.com/mkgmon/mkgmon/process"
)

// A thread is the state of one frame. Its methods move it to the caller's.
type thread struct {
	*arch
	registers
	at uint64 // the program counter; 0 after the outermost frame
	// spGuessed reports that the stack pointer may be too low, since a frame without
	// unwind data was passed. On AArch64 the frame record does not say where a frame ends.
	spGuessed bool

	stack     []byte
	stackAddr uint64
	clipped   bool
}

type registers struct {
	values [maxRegisters]uint64
	known  uint64
}

func (r *registers) register(slot uint64) (uint64, bool) {
	if slot >= maxRegisters {
		return 0, false
	}
	return r.values[slot], r.known>>slot&1 != 0
}

func (r *registers) setRegister(slot uint8, value uint64, known bool) {
	if slot >= maxRegisters {
		return
	}
	r.values[slot], r.known = value, r.known&^(1<<slot)
	if known {
		r.known |= 1 << slot
	}
}

// start reports whether the snapshot has the registers that unwinding needs.
func (t *thread) start(a *arch, s *process.Snapshot) bool {
	*t = thread{arch: a, stack: s.Stack, clipped: s.Clipped}
	left, wordMask := s.RegMask, a.wordMask()
	for _, value := range s.Regs {
		if n := bits.TrailingZeros64(left); n < len(a.perfSlots) {
			t.setRegister(a.perfSlots[n], value&wordMask, true)
		}
		left &= left - 1
	}
	var hasSP bool
	t.stackAddr, hasSP = t.register(uint64(a.sp))
	t.at = t.values[a.pc] & a.addressMask
	return hasSP && t.at != 0
}

// maxStackSize tells a frame beyond the copy from a wild address.
const maxStackSize = 64 << 20

// load reads a word from the copy of the stack.
func (t *thread) load(addr uint64) (uint64, Cause) {
	switch offset, size := addr-t.stackAddr, uint64(len(t.stack)); {
	case offset < size && size-offset >= t.wordSize:
		return t.order.Word(t.stack[offset:], int(t.wordSize)), Complete
	case offset < maxStackSize && t.clipped:
		return 0, CopyTooSmall
	case offset < maxStackSize:
		return 0, NotCopied
	}
	return 0, BadData
}

// follow moves to the caller by a row.
func (t *thread) follow(r *row) Cause {
	cfa, cause := t.cfa(r)
	if cause != Complete {
		return cause
	}
	caller := t.registers
	caller.setRegister(t.sp, cfa-t.cfaBias, true)
	hasReturnRule := false
	for i := range r.rules {
		rule := &r.rules[i]
		value, ok := t.savedValue(rule, cfa)
		cause := Complete
		if !ok {
			value, cause = t.callerValue(rule, cfa)
		}
		if rule.register == r.returnColumn {
			hasReturnRule = true
			if rule.how == undefined {
				t.at = 0
				return Complete
			} else if cause != Complete {
				return cause
			}
		}
		caller.setRegister(rule.register, value, cause == Complete)
	}
	returnAddr, known := caller.register(uint64(r.returnColumn))
	returnAddr &= t.addressMask
	sp, callerSP := t.values[t.sp], caller.values[t.sp]
	loops := returnAddr == t.at && (!hasReturnRule || callerSP == sp)
	// A signal handler may run on a stack of its own. Any other caller is further up.
	if !known || loops || callerSP < sp && !r.isSignalFrame {
		return BadData
	}
	t.registers, t.at, t.spGuessed = caller, returnAddr, false
	t.setRegister(t.pc, returnAddr, true)
	return Complete
}

func (t *thread) cfa(r *row) (uint64, Cause) {
	switch {
	case r.malformed:
		return 0, BadData
	case r.cfa.expression != nil:
		return t.evaluate(r.cfa.expression)
	case t.machine == elf.EM_PPC64 && r.cfa.register == uint64(t.fp):
		// A leaf may have saved this register below the stack pointer, where perf copies nothing.
		return t.load(t.values[t.sp])
	case t.spGuessed:
		if cfa, ok := t.cfaByFrameRecord(r); ok {
			return cfa, Complete
		}
	}
	base, known := t.register(r.cfa.register)
	if !known {
		return 0, BadData
	}
	return base + uint64(r.cfa.offset), Complete
}

// cfaByFrameRecord serves a function that has made a frame record, to which the frame pointer then points.
func (t *thread) cfaByFrameRecord(r *row) (uint64, bool) {
	fpAt, savesFP := r.savedAt(t.fp)
	returnAt, savesReturn := r.savedAt(r.returnColumn)
	fp, known := t.register(uint64(t.fp))
	return fp - uint64(fpAt), savesFP && savesReturn && returnAt-fpAt == t.record.returnAddr && known && fp >= t.values[t.sp]
}

// savedValue is callerValue for the commonest rule, and is small enough to be inlined.
func (t *thread) savedValue(r *rule, cfa uint64) (uint64, bool) {
	offset := cfa + uint64(r.operand) - t.stackAddr
	if r.how != savedAtCFA || t.order.Big || offset >= uint64(max(len(t.stack)-7, 0)) {
		return 0, false
	}
	return binary.LittleEndian.Uint64(t.stack[offset:]) & t.wordMask(), true
}

func (t *thread) callerValue(r *rule, cfa uint64) (uint64, Cause) {
	const redZone = 128
	value, cause := cfa+uint64(r.operand), Complete
	if r.how == savedAtValue || r.how == isValue {
		value, cause = t.evaluate(r.expression, cfa)
	}
	current, known := t.register(uint64(r.register))
	switch {
	case cause != Complete || r.how == isCFAPlus || r.how == isValue:
		return value, cause
	case r.how == inRegister:
		current, known = t.register(uint64(r.operand))
	case r.how == undefined:
		known = false
	case t.stackAddr-value-1 >= redZone:
		return t.load(value)
	}
	// An epilogue has popped the register, though the rules still say where it was.
	if !known {
		return 0, BadData
	}
	return current, Complete
}

// followFramePointer moves to the caller of code that has no unwind data.
func (t *thread) followFramePointer() Cause {
	if t.machine == elf.EM_PPC64 {
		return t.followBackChain()
	}
	fp, known := t.register(uint64(t.fp))
	switch {
	case !known || t.record == nil:
		return NoData
	case fp == 0 && t.machine != elf.EM_RISCV: // how the other ABIs mark the outermost frame
		t.at = 0
		return Complete
	case fp%t.wordSize != 0 || fp+uint64(t.record.fp) < t.values[t.sp]:
		return NoData
	}
	callerFP, _ := t.load(fp + uint64(t.record.fp))
	returnAddr, cause := t.load(fp + uint64(t.record.returnAddr))
	if cause == BadData {
		return NoData
	}
	t.known, t.at, t.spGuessed = 0, returnAddr&t.addressMask, t.machine == elf.EM_AARCH64
	t.setRegister(t.fp, callerFP, true)
	t.setRegister(t.sp, fp+uint64(t.record.sp), true)
	return cause
}

// followBackChain serves PowerPC, where every frame starts with the address of the
// caller's, and that holds the return address.
func (t *thread) followBackChain() Cause {
	const returnAddrOffset = 16
	callerSP, cause := t.load(t.values[t.sp])
	switch {
	case cause != Complete:
		return cause
	case callerSP == 0:
		t.at = 0
		return Complete
	case callerSP-t.values[t.sp]-1 >= maxStackSize:
		return NoData
	}
	t.at, cause = t.load(callerSP + returnAddrOffset)
	t.known = 0
	t.setRegister(t.sp, callerSP, true)
	return cause
}

// followLink moves to the caller of code that has no unwind data, and whose return
// address is known to be in the link register. That code has made a frame record
// only if the record holds the same address.
func (t *thread) followLink(link uint64) Cause {
	byRecord := *t
	if byRecord.followFramePointer() == Complete && byRecord.at == link {
		*t = byRecord
		return Complete
	}
	cause := t.follow(&t.entry)
	t.spGuessed = t.machine == elf.EM_AARCH64
	return cause
}

// link returns the address in the link register, or 0.
func (t *thread) link() uint64 {
	if value, known := t.register(uint64(t.entry.returnColumn)); known {
		return value & t.addressMask
	}
	return 0
}
