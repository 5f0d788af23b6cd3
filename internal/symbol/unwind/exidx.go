package unwind

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// An exidx is the unwind data of ARM's exception handling ABI (EHABI): the sorted
// index .ARM.exidx, and .ARM.extab for the entries that do not fit in it. It
// describes the bodies of functions, not their prologues or epilogues.
type exidx struct {
	index, extab         []byte
	indexAddr, extabAddr uint32
}

const exidxEntrySize = 8

// prel31 returns the address that a 31-bit offset at here points to.
func prel31(word, here uint32) uint32 { return here + uint32(int32(word<<1)>>1) }

// word returns a word of the index, and its address.
func (x *exidx) word(offset int) (word, addr uint32) {
	return binary.LittleEndian.Uint32(x.index[offset:]), x.indexAddr + uint32(offset)
}

// rowAt returns nil if the code has no entry, or one that says it cannot be unwound.
func (x *exidx) rowAt(vaddr uint64) *row {
	const cannotUnwind = 1
	i := sort.Search(len(x.index)/exidxEntrySize, func(i int) bool {
		return uint64(prel31(x.word(i*exidxEntrySize))&^1) > vaddr
	}) - 1
	if i < 0 {
		return nil
	}
	word, here := x.word(i*exidxEntrySize + 4)
	if word == cannotUnwind {
		return nil
	}
	entry := x.index[i*exidxEntrySize+4:][:4]
	if word>>31 == 0 {
		entry = x.extab[min(uint64(prel31(word, here)-x.extabAddr), uint64(len(x.extab))):]
	}
	opcodes, ok := opcodesOf(entry)
	if !ok {
		return &row{malformed: true}
	}
	return runOpcodes(opcodes)
}

// opcodesOf returns the unwind instructions of an entry, which fill words from the highest byte down.
func opcodesOf(entry []byte) (opcodes []byte, ok bool) {
	c := wire.Cursor{Rest: entry}
	word, moreWords, inFirst := c.Uint(4), uint64(0), 3
	switch model := word >> 24; {
	case model < 0x80: // the address of a personality routine, after which GCC and LLVM put the instructions
		word = c.Uint(4)
		moreWords = word >> 24
	case model == 0x81, model == 0x82:
		moreWords, inFirst = word>>16&0xff, 2
	case model != 0x80:
		return nil, false
	}
	opcodes = binary.BigEndian.AppendUint32(nil, uint32(word))[4-inFirst:]
	for range moreWords {
		opcodes = binary.BigEndian.AppendUint32(opcodes, uint32(c.Uint(4)))
	}
	return opcodes, !c.Bad
}

// An armFrame is a row in the making: a virtual stack pointer, which is a register
// plus an offset, and the offsets at which registers were popped.
type armFrame struct {
	base   uint8
	offset int64
	popped []rule
}

// pop takes the registers that have a bit in the mask, the lowest first.
func (f *armFrame) pop(mask uint16) {
	for ; mask != 0; mask &= mask - 1 {
		f.popped = append(f.popped, rule{how: savedAtCFA, register: uint8(bits.TrailingZeros16(mask)), operand: f.offset})
		f.offset += 4
	}
}

// row takes the virtual stack pointer for the CFA.
func (f *armFrame) row() *row {
	r := &row{cfa: cfaRule{register: uint64(f.base), offset: f.offset}, returnColumn: armLR, rules: slices.Clone(f.popped)}
	for i := range r.rules {
		r.rules[i].operand -= f.offset
	}
	if _, ok := r.savedAt(armPC); ok {
		r.returnColumn = armPC
		_, r.isSignalFrame = r.savedAt(armSP)
	}
	return r
}

// runOpcodes follows section 10.3 of the EHABI.
func runOpcodes(opcodes []byte) *row {
	const finish = 0xb0
	f, c := armFrame{base: armSP}, wire.Cursor{Rest: opcodes}
	for len(c.Rest) > 0 && c.Rest[0] != finish && !c.Bad {
		switch op := c.Uint(1); {
		case op < 0x40:
			f.offset += 4 * int64(op+1)
		case op < 0x80:
			f.offset -= 4 * int64(op&0x3f+1)
		case op < 0x90: // any of r4 to r15
			mask := uint16(op<<12 | c.Uint(1)<<4)
			if mask == 0 && !c.Bad {
				return nil // "refuse to unwind"
			}
			f.pop(mask)
		case op < 0xa0:
			c.Bad = !f.moveTo(uint8(op & 0xf))
		case op < 0xb0: // from r4 up, and perhaps r14
			f.pop(uint16((2<<(op&7)-1)<<4 | op&8<<11))
		case op == 0xb1: // any of r0 to r3
			f.pop(uint16(c.Uint(1) & 0xf))
		case op == 0xb2:
			f.offset += 0x204 + 4*int64(c.ULEB())
		default:
			f.offset += coprocessorBytes(op, &c)
		}
	}
	r := f.row()
	r.malformed = c.Bad
	return r
}

// moveTo sets the virtual stack pointer from a register. After a pop a row can say
// that only of a register that was popped, which then holds the caller's stack pointer.
func (f *armFrame) moveTo(register uint8) bool {
	if i := slices.IndexFunc(f.popped, func(r rule) bool { return r.register == register }); i >= 0 {
		f.popped = append(f.popped, rule{how: savedAtCFA, register: armSP, operand: f.popped[i].operand})
		return true
	}
	f.base, f.offset = register, 0
	return len(f.popped) == 0 && register != armSP && register != armPC
}

// coprocessorBytes returns how much stack an instruction pops into VFP or iWMMXt registers.
func coprocessorBytes(op uint64, c *wire.Cursor) int64 {
	const formatWord = 4 // which FSTMFDX adds
	switch {
	case op == 0xb3:
		return 8*int64(c.Uint(1)&0xf+1) + formatWord
	case op&0xf8 == 0xb8:
		return 8*int64(op&7+1) + formatWord
	case op == 0xc6, op == 0xc8, op == 0xc9:
		return 8 * int64(c.Uint(1)&0xf+1)
	case op == 0xc7:
		return 4 * int64(bits.OnesCount64(c.Uint(1)&0xf))
	case op&0xf8 == 0xc0, op&0xf8 == 0xd0:
		return 8 * int64(op&7+1)
	}
	c.Bad = true
	return 0
}
