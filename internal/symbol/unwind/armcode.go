package unwind

import (
	"debug/elf"
	"encoding/binary"
	"io"
	"math/bits"
	"slices"

	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// armCode is the instructions of a 32-bit ARM image. They tell what its tables do
// not: how much of a frame exists in a prologue or an epilogue, and whether an
// address can be a return address.
type armCode struct {
	file  io.ReaderAt
	loads []elf.ProgHeader
	sets  elflayout.InstructionSets
}

// at returns a few bytes of code.
func (c *armCode) at(vaddr uint64) []byte {
	for _, p := range c.loads {
		if offset := vaddr - p.Vaddr; offset < p.Filesz {
			code := make([]byte, min(32, p.Filesz-offset))
			n, _ := c.file.ReadAt(code, int64(p.Off+offset)) // a short read is less code
			return code[:n]
		}
	}
	return nil
}

func (c *armCode) isThumb(vaddr uint64) bool { return c.sets.At(vaddr, c.at(vaddr)) == elflayout.Thumb }

// instructionAt returns an instruction and its size, which is 0 outside the code.
// The first halfword of a long Thumb instruction is the upper one.
func (c *armCode) instructionAt(vaddr uint64, thumb bool) (word uint32, size int) {
	code := c.at(vaddr)
	switch {
	case thumb && len(code) >= 2 && elflayout.ThumbLength(binary.LittleEndian.Uint16(code)) == 2:
		return uint32(binary.LittleEndian.Uint16(code)), 2
	case len(code) < 4:
		return 0, 0
	case thumb:
		return bits.RotateLeft32(binary.LittleEndian.Uint32(code), 16), 4
	}
	return binary.LittleEndian.Uint32(code), 4
}

// mayBeLiteral reports an aligned word that reads as a small number or an offset. Compilers
// put those after a call that never returns.
func (c *armCode) mayBeLiteral(vaddr uint64) bool {
	word, _ := c.instructionAt(vaddr, false)
	return vaddr%4 == 0 && (word>>24 == 0 || word>>24 == 0xff)
}

// signalReturns are the first instructions of a C library's signal trampolines,
// which put the number of sigreturn or rt_sigreturn in r7.
var signalReturns = []uint32{0xe3a07077, 0xe3a070ad, 0xf04f0777, 0xf04f07ad, 0x2777, 0x27ad}

// canReturnTo reports whether a call precedes an address, or a signal trampoline starts there.
func (c *armCode) canReturnTo(vaddr uint64, thumb bool) bool {
	const conditionBits, always, saveLink = 0xf0000000, 0xe0000000, 0xe1a0e00f // mov lr, pc
	here, _ := c.instructionAt(vaddr, thumb)
	last, size := c.instructionAt(vaddr-4, thumb)
	switch {
	case slices.Contains(signalReturns, here):
		return true
	case thumb:
		short, shortSize := c.instructionAt(vaddr-2, true)
		return size == 4 && decodeLongThumb(last).kind == call || shortSize == 2 && decodeShortThumb(short).kind == call
	}
	before, _ := c.instructionAt(vaddr-8, false)
	return decodeARM(last).kind == call || decodeARM(last&^conditionBits|always).kind == call || before&^conditionBits|always == saveLink
}

// An effect is what an instruction does to the stack or to the flow of control.
type effect struct {
	kind  effectKind
	value int64
}

type effectKind uint8

const (
	noEffect     effectKind = iota
	adjustSP                // by value
	push                    // the registers in the mask value
	pop                     // the same
	loadLink                // from the stack pointer plus value
	setFP                   // to the stack pointer plus value
	setFPFromIP             // to IP plus value
	restoreSP               // from the register value
	branch                  // by value from the instruction
	skip                    // the next value instructions, which are conditional
	call                    // with a return to the next instruction
	leave                   // a return, or the jump of a PLT stub
	indirectJump            // a tail call, or a switch
	opaque                  // any other write to the stack pointer or the program counter
)

// maxScanned is more instructions than a prologue, an epilogue or libgcc's unrolled division has.
const maxScanned = 256

// interruptedRow returns the row of an instruction that may be in a prologue or an
// epilogue, or in code that has no table, or nil. bodyAt may return nil.
func (c *armCode) interruptedRow(start uint64, bodyAt func(vaddr uint64) *row) *row {
	s := armScan{armFrame: armFrame{base: armSP}}
	return s.checked(c.scan(&s, start, bodyAt))
}

// callerRow returns the row at a return address in code that has no table, as most of Debian's C library, or nil.
func (c *armCode) callerRow(returnAddr uint64, bodyAt func(vaddr uint64) *row) *row {
	if !c.canReturnTo(returnAddr, c.isThumb(returnAddr)) || bodyAt(returnAddr) != nil {
		return nil
	}
	s := armScan{armFrame: armFrame{base: armSP}, afterCall: true}
	return s.checked(c.scan(&s, returnAddr, bodyAt))
}

// scan reads on from start, past conditional branches, and adds up what happens to the stack
// pointer. A return then gives the size of the frame, and so does a call for which bodyAt has a row.
func (c *armCode) scan(s *armScan, start uint64, bodyAt func(vaddr uint64) *row) *row {
	thumb, vaddr := c.isThumb(start), start
	for n, skipped := 0, int64(0); n < maxScanned; n++ {
		word, size := c.instructionAt(vaddr, thumb)
		e := decode(word, size, thumb)
		if skipped > 0 {
			e, skipped = effect{}, skipped-1
		}
		if e.kind == restoreSP && n == 0 {
			s.base, e = uint8(e.value), effect{}
		}
		switch s.apply(e); {
		case s.afterCall && size == 2 && (e.kind == branch || e.kind == pop) && c.mayBeLiteral(vaddr):
			return nil
		case e.kind == leave, e.kind == pop && e.value>>armPC != 0, e.kind == indirectJump && len(s.popped) > 0:
			return s.rowWith(s.offset, bodyAt(start))
		case e.kind == setFPFromIP:
			return s.rowInAPCSPrologue(bodyAt(start), e.value)
		case e.kind == branch:
			vaddr += uint64(e.value)
		case e.kind == skip:
			vaddr, skipped = vaddr+uint64(size), e.value
		case e.kind == call && !s.pushesLink && bodyAt(start) == nil && bodyAt(vaddr) == nil:
			vaddr, s.afterCall = vaddr+uint64(size), true
		case e.kind <= setFP:
			vaddr += uint64(size)
		default:
			return s.rowInBody(bodyAt(start), bodyAt(vaddr))
		}
	}
	return s.rowInBody(bodyAt(start), bodyAt(vaddr))
}

// An armScan is what the instructions that have been read will do to the stack.
type armScan struct {
	armFrame
	pushesLink bool
	setsFP     bool
	fpOffset   int64
	loadedLink []rule // which counts only at a return, since code also keeps data in that register
	afterCall  bool
}

// checked returns nil for a row that would take the return address from a register that a call
// overwrites. The scan has then run into the next function, past a call that never returns.
func (s *armScan) checked(r *row) *row {
	if r != nil && s.afterCall {
		if _, isSaved := r.savedAt(r.returnColumn); !isSaved {
			return nil
		}
	}
	return r
}

func (s *armScan) apply(e effect) {
	switch e.kind {
	case adjustSP:
		s.offset += e.value
	case push:
		s.offset -= 4 * int64(bits.OnesCount64(uint64(e.value)))
		s.pushesLink = s.pushesLink || e.value>>armLR&1 != 0
	case pop:
		s.pop(uint16(e.value))
		if e.value>>armLR != 0 {
			s.loadedLink = nil
		}
	case loadLink:
		s.loadedLink = []rule{{how: savedAtCFA, register: armLR, operand: s.offset + e.value}}
	case leave:
		s.popped = slices.Concat(s.loadedLink, s.popped)
	case setFP:
		s.setsFP, s.fpOffset = true, s.offset+e.value
	}
}

// rowInBody serves a scan that ended in the body of a function, which has the row
// reached. After a tail call that is another function than the one with the row own.
func (s *armScan) rowInBody(own, reached *row) *row {
	switch {
	case !reached.describesCall() && s.pushesLink && len(s.popped) == 0:
		return &arm.entry
	case !reached.describesCall():
		return own
	case reached.cfa.register == armSP:
		return s.rowWith(s.offset+reached.cfa.offset, own)
	case s.setsFP:
		return s.rowWith(s.fpOffset+reached.cfa.offset, own)
	case s.pushesLink && len(s.popped) == 0:
		return &arm.entry
	}
	return own
}

// rowInAPCSPrologue serves a scan that ended where the frame pointer becomes IP plus offset.
func (s *armScan) rowInAPCSPrologue(body *row, offset int64) *row {
	if s.pushesLink {
		return &arm.entry
	}
	r := row{cfa: cfaRule{register: armIP}, returnColumn: armLR}
	if body.describesCall() && body.cfa.register == armFP {
		r.cfa.offset, r.rules = body.cfa.offset+offset, body.rules
	}
	return &r
}

// rowWith returns the row of a frame that has that size now. What is saved below
// the stack pointer is not yet pushed, or already popped, so it is in its register.
func (s *armScan) rowWith(size int64, body *row) *row {
	if size < 0 {
		return body
	}
	s.offset = size
	r := s.row()
	if body.describesCall() {
		r.rules, r.returnColumn = slices.Clone(body.rules), body.returnColumn
	}
	r.rules = slices.DeleteFunc(r.rules, func(saved rule) bool { return saved.operand < -size })
	if _, ok := r.savedAt(armPC); !ok {
		r.returnColumn = armLR
	}
	return r
}

func decode(word uint32, size int, thumb bool) effect {
	switch {
	case size == 0:
		return effect{kind: opaque}
	case size == 2:
		return decodeShortThumb(word)
	case thumb:
		return decodeLongThumb(word)
	}
	return decodeARM(word)
}

// signed returns the number in the low bits of value.
func signed(value uint32, bits int) int64 { return int64(int32(value<<(32-bits)) >> (32 - bits)) }

func decodeShortThumb(w uint32) effect {
	const pcAhead = 4
	low, register := int64(w&0xff), int64(w>>3&0xf)
	switch {
	case w&0xff80 == 0xb000: // add sp, #n
		return effect{adjustSP, 4 * (low & 0x7f)}
	case w&0xff80 == 0xb080: // sub sp, #n
		return effect{adjustSP, -4 * (low & 0x7f)}
	case w&0xfe00 == 0xb400:
		return effect{push, low | int64(w>>8&1)<<armLR}
	case w&0xfe00 == 0xbc00:
		return effect{pop, low | int64(w>>8&1)<<armPC}
	case w&0xff00 == 0xaf00: // add r7, sp, #n
		return effect{setFP, 4 * low}
	case w == 0x466f: // mov r7, sp
		return effect{kind: setFP}
	case w&0xff87 == 0x4685: // mov sp, register
		return effect{restoreSP, register}
	case w&0xff87 == 0x4700 && register >= armLR: // bx lr, or the bx pc that enters a PLT stub
		return effect{kind: leave}
	case w&0xff87 == 0x4700:
		return effect{kind: indirectJump}
	case w&0xff87 == 0x4780: // blx register
		return effect{kind: call}
	case w&0xf800 == 0xe000:
		return effect{branch, pcAhead + 2*signed(w, 11)}
	case w&0xff00 == 0xbf00 && w&0xf != 0: // it
		return effect{skip, int64(4 - bits.TrailingZeros32(w))}
	case w&0xfd85 == 0x4485, w&0xff00 == 0xde00: // add or mov to sp or pc; udf
		return effect{kind: opaque}
	}
	return effect{}
}

func decodeLongThumb(w uint32) effect {
	immediate := w>>26&1<<11 | w>>12&7<<8 | w&0xff
	if w&0x02000000 == 0 && immediate >= 0x400 { // a rotated byte, unless the instruction is addw or subw
		immediate = bits.RotateLeft32(0x80|immediate&0x7f, -int(immediate>>7))
	}
	switch {
	case w&0xfbef8f00 == 0xf10d0d00, w&0xfbff8f00 == 0xf20d0d00: // add sp, #n
		return effect{adjustSP, int64(immediate)}
	case w&0xfbef8f00 == 0xf1ad0d00, w&0xfbff8f00 == 0xf2ad0d00: // sub sp, #n
		return effect{adjustSP, -int64(immediate)}
	case w&0xffff0fff == 0xf84d0d04:
		return effect{push, 1 << (w >> 12 & 0xf)}
	case w&0xffff0fff == 0xf85d0b04:
		return effect{pop, 1 << (w >> 12 & 0xf)}
	case w>>12 == 0xf8dde:
		return effect{loadLink, int64(w & 0xfff)}
	case w&0xf800c000 == 0xf000c000: // bl, blx
		return effect{kind: call}
	case w&0xf800d000 == 0xf0009000: // b.w
		return effect{branch, elflayout.ThumbBranchDistance(w)}
	case w&0xfff0ffe0 == 0xe8d0f000, w&0xff70f000 == 0xf850f000, // tbb, tbh; ldr pc
		w&0xfe000f00 == 0xea000d00, w&0xf8008f00 == 0xf0000d00, // arithmetic into sp
		w&0xfe6f0000 == 0xe86d0000, w&0xff8f0900 == 0xf80d0900: // ldrd, strd, ldr or str that writes sp back
		return effect{kind: opaque}
	}
	return decodeMultiple(w)
}

// decodeARM takes a conditional instruction for one that is not run.
func decodeARM(w uint32) effect {
	const pcAhead = 8
	immediate, target := int64(bits.RotateLeft32(w&0xff, -2*int(w>>8&0xf))), w>>12&0xf
	switch {
	case w>>24 == 0xeb, w>>25 == 0xfa>>1, w&^0xf == 0xe12fff30: // bl, blx
		return effect{kind: call}
	case w>>28 != 0xe:
		return effect{}
	case w>>24 == 0xea:
		return effect{branch, pcAhead + 4*signed(w, 24)}
	case w == 0xe12fff1e, w == 0xe1a0f00e, w>>12 == 0xe5bcf: // bx lr; mov pc, lr; ldr pc, [ip, #n]!
		return effect{kind: leave}
	case w&^0xf == 0xe12fff10:
		return effect{kind: indirectJump}
	case w>>12 == 0xe28dd:
		return effect{adjustSP, immediate}
	case w>>12 == 0xe24dd:
		return effect{adjustSP, -immediate}
	case w>>12 == 0xe28db: // add fp, sp, #n
		return effect{setFP, immediate}
	case w>>12 == 0xe24cb: // sub fp, ip, #n
		return effect{setFPFromIP, -immediate}
	case w == 0xe1a0b00d: // mov fp, sp
		return effect{kind: setFP}
	case w>>12 == 0xe59de:
		return effect{loadLink, int64(w & 0xfff)}
	case w&0xffff0fff == 0xe52d0004:
		return effect{push, 1 << target}
	case w&0xffff0fff == 0xe49d0004:
		return effect{pop, 1 << target}
	case w>>27 == 0x1c && (target == armSP || target == armPC || w>>16&0x2f == 0x2d), w&0xfe108000 == 0xe8108000 && w>>16 != 0xe8bd:
		return effect{kind: opaque} // any other write to sp or pc, alone or in a list
	}
	return decodeMultiple(w)
}

// decodeMultiple decodes the pushes and pops of several registers, which ARM and Thumb encode alike.
func decodeMultiple(w uint32) effect {
	switch {
	case w>>16 == 0xe92d:
		return effect{push, int64(w & 0xffff)}
	case w>>16 == 0xe8bd:
		return effect{pop, int64(w & 0xffff)}
	case w&0xffbf0e00 == 0xed2d0a00: // vpush
		return effect{adjustSP, -4 * int64(w&0xff)}
	case w&0xffbf0e00 == 0xecbd0a00: // vpop
		return effect{adjustSP, 4 * int64(w&0xff)}
	}
	return effect{}
}
