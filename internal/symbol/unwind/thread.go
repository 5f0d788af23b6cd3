package unwind

import (
	"encoding/binary"
	"math/bits"

	"github.com/mkgmon/mkgmon/process"
)

// A thread is the state of one frame.
type thread struct {
	*machine
	registers
	at uint64 // the program counter

	stack     []byte
	stackAddr uint64
	clipped   bool
}

type registers struct {
	values [maxRegisters]uint64
	known  uint32
}

func (r *registers) register(n uint64) (uint64, bool) {
	return r.values[n%maxRegisters], n < maxRegisters && r.known>>n&1 != 0
}

func (r *registers) setRegister(n uint8, value uint64, known bool) {
	if n >= maxRegisters {
		return
	}
	r.values[n], r.known = value, r.known&^(1<<n)
	if known {
		r.known |= 1 << n
	}
}

// start reports whether the snapshot has the registers that unwinding needs.
func (t *thread) start(m *machine, s *process.Snapshot) bool {
	*t = thread{machine: m, stack: s.Stack, clipped: s.Clipped}
	mask := s.RegMask
	for _, value := range s.Regs {
		n := bits.TrailingZeros64(mask)
		mask &= mask - 1
		if n == m.perfPC {
			t.at = value
		}
		if n < len(m.dwarfOf) && m.dwarfOf[n] >= 0 {
			t.setRegister(uint8(m.dwarfOf[n]), value, true)
		}
	}
	var hasSP bool
	t.stackAddr, hasSP = t.register(uint64(m.sp))
	return hasSP && t.at != 0
}

// maxStackSize tells a frame beyond the copy from a wild address.
const maxStackSize = 64 << 20

func (t *thread) load(addr uint64) (uint64, Cause) {
	switch offset := addr - t.stackAddr; {
	case len(t.stack) >= 8 && offset <= uint64(len(t.stack)-8):
		return binary.LittleEndian.Uint64(t.stack[offset:]), Complete
	case offset < maxStackSize && t.clipped:
		return 0, CopyTooSmall
	case offset < maxStackSize:
		return 0, NotCopied
	}
	return 0, BadData
}

// follow moves to the caller by a row. t.at is 0 after the outermost frame.
func (t *thread) follow(r *row) Cause {
	cfa, cause := t.cfa(r)
	if cause != Complete {
		return cause
	}
	caller := t.registers
	caller.setRegister(t.sp, cfa, true)
	returnIsOwn := r.returnColumn == t.pc // then leaving it unchanged would loop
	for i := range r.rules {
		rule := &r.rules[i]
		value, cause := t.callerValue(rule, cfa)
		if rule.register == r.returnColumn {
			returnIsOwn = false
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
	sp, callerSP := t.values[t.sp], caller.values[t.sp]
	// A signal handler may run on a stack of its own. Any other caller is further up.
	if returnIsOwn || !known || !r.isSignalFrame && (callerSP < sp || callerSP == sp && returnAddr == t.at) {
		return BadData
	}
	t.registers, t.at = caller, returnAddr&t.addressMask
	return Complete
}

func (t *thread) cfa(r *row) (uint64, Cause) {
	if r.malformed {
		return 0, BadData
	}
	if r.cfa.expression != nil {
		return t.evaluate(r.cfa.expression)
	}
	base, known := t.register(r.cfa.register)
	if !known {
		return 0, BadData
	}
	return base + uint64(r.cfa.offset), Complete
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
	fp, known := t.register(uint64(t.fp))
	if known && fp == 0 { // how both ABIs mark the outermost frame
		t.at = 0
		return Complete
	}
	if !known || fp%8 != 0 || fp < t.values[t.sp] {
		return NoData
	}
	callerFP, _ := t.load(fp)
	returnAddr, cause := t.load(fp + 8)
	if cause == BadData {
		return NoData
	}
	t.known, t.at = 0, returnAddr&t.addressMask
	t.setRegister(t.fp, callerFP, true)
	t.setRegister(t.sp, fp+16, true)
	return cause
}
