package unwind

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// A cfiSection is an .eh_frame or .debug_frame section with an index of its entries.
// Only the entries of sampled code are ever decoded further, which is what a
// general DWARF library cannot offer.
type cfiSection struct {
	format
	data  []byte
	addr  uint64 // of the section, which pointers can be relative to
	isEH  bool
	index []span
	cies  map[uint64]*cie // by offset; nil for a malformed one
}

// A format is how an architecture stores its numbers.
type format struct {
	order    wire.Order
	wordSize uint64
}

// wordMask has the bits of an address.
func (f format) wordMask() uint64 { return math.MaxUint64 >> (64 - 8*f.wordSize) }

// A span is the code that the entry at an offset describes.
type span struct {
	start        uint64
	size, offset uint32
}

// A cie is a common information entry, which many functions share.
type cie struct {
	order         wire.Order
	codeAlign     uint64
	dataAlign     int64
	returnColumn  uint64
	encoding      uint64
	augmented     bool
	isSignalFrame bool
	initial       []byte
}

// An fde is a frame description entry, which describes one function.
type fde struct {
	*cie
	start, size  uint64
	instructions []byte
}

// newCFISection indexes the entries up to any that is malformed.
func newCFISection(data []byte, addr uint64, isEH bool, format format) *cfiSection {
	f := &cfiSection{format: format, data: data, addr: addr, isEH: isEH, cies: make(map[uint64]*cie)}
	for offset := uint64(0); offset < uint64(len(data)); {
		_, _, _, next := f.entryAt(offset)
		if next == 0 {
			break
		}
		// The linker leaves the entries of dropped code at address 0.
		if e, ok := f.fdeAt(offset); ok && e.start != 0 && e.size > 0 && e.size <= math.MaxUint32 {
			f.index = append(f.index, span{e.start, uint32(e.size), uint32(offset)})
		}
		offset = next
	}
	slices.SortFunc(f.index, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return f
}

func (f *cfiSection) find(vaddr uint64) (fde, bool) {
	i := sort.Search(len(f.index), func(i int) bool { return f.index[i].start > vaddr }) - 1
	if i < 0 || vaddr-f.index[i].start >= uint64(f.index[i].size) {
		return fde{}, false
	}
	return f.fdeAt(uint64(f.index[i].offset))
}

// entryAt returns the rest of an entry, the offset of its CIE, and that of the
// next entry, which is 0 if this one is malformed.
func (f *cfiSection) entryAt(offset uint64) (body wire.Cursor, cieOffset uint64, isCIE bool, next uint64) {
	c := wire.Cursor{Rest: f.data[min(offset, uint64(len(f.data))):], Order: f.order}
	length, idSize := c.Uint(4), uint64(4)
	if length == math.MaxUint32 {
		length = c.Uint(8)
		if !f.isEH {
			idSize = 8
		}
	}
	idAt := uint64(len(f.data) - len(c.Rest))
	body = wire.Cursor{Rest: c.Take(length), Order: f.order}
	if c.Bad {
		return wire.Cursor{Bad: true}, 0, false, 0
	}
	id := body.Uint(idSize)
	if f.isEH {
		return body, idAt - id, id == 0, idAt + length
	}
	return body, id, id == math.MaxUint64>>(64-8*idSize), idAt + length
}

func (f *cfiSection) fdeAt(offset uint64) (fde, bool) {
	c, cieOffset, isCIE, end := f.entryAt(offset)
	if isCIE || c.Bad {
		return fde{}, false
	}
	common, seen := f.cies[cieOffset]
	if !seen {
		common = f.cieAt(cieOffset)
		f.cies[cieOffset] = common
	}
	if common == nil {
		return fde{}, false
	}
	e := fde{cie: common}
	e.start = f.readPointer(&c, common.encoding, f.addr+end-uint64(len(c.Rest)))
	e.size = f.readPointer(&c, common.encoding&pointerFormat, 0)
	if common.augmented {
		c.Block()
	}
	e.instructions = c.Rest
	return e, !c.Bad
}

func (f *cfiSection) cieAt(offset uint64) *cie {
	c, _, isCIE, _ := f.entryAt(offset)
	version, augmentation := c.Uint(1), c.CString()
	if version >= 4 {
		c.Take(2) // the sizes of an address and a segment
	}
	common := &cie{order: f.order, codeAlign: c.ULEB(), dataAlign: c.SLEB(), augmented: len(augmentation) > 0}
	if version == 1 {
		common.returnColumn = slotOf(c.Uint(1))
	} else {
		common.returnColumn = slotOf(c.ULEB())
	}
	var extra wire.Cursor
	for i, letter := range augmentation {
		switch {
		case i == 0 && letter != 'z':
			return nil
		case letter == 'z':
			extra.Rest = c.Block()
		case letter == 'R':
			common.encoding = extra.Uint(1)
		case letter == 'P':
			f.readPointer(&extra, extra.Uint(1)&pointerFormat, 0)
		case letter == 'L':
			extra.Take(1)
		case letter == 'S':
			common.isSignalFrame = true
		}
	}
	common.initial = c.Rest
	if !isCIE || c.Bad || extra.Bad || common.returnColumn >= maxRegisters {
		return nil
	}
	return common
}

// The parts of a pointer's encoding.
const (
	pointerFormat   = 0x0f
	pointerSigned   = 0x08
	pointerRelative = 0x10
)

// readPointer reads an address that itself stands at the address here.
func (f format) readPointer(c *wire.Cursor, encoding, here uint64) (value uint64) {
	const native, leb = 0, 1
	switch size, signed := encoding&pointerFormat&^pointerSigned, encoding&pointerSigned != 0; {
	case size == native:
		value = c.Uint(f.wordSize)
	case size == leb && signed:
		value = uint64(c.SLEB())
	case size == leb:
		value = c.ULEB()
	case size > 4:
		c.Bad = true
	case signed:
		value = uint64(c.Int(1 << (size - 1)))
	default:
		value = c.Uint(1 << (size - 1))
	}
	if encoding&^pointerFormat == pointerRelative {
		return (value + here) & f.wordMask()
	}
	c.Bad = c.Bad || encoding&^pointerFormat != 0
	return value
}

const maxRememberedStates = 64

type ruleSet struct {
	cfa       cfaRule
	registers [maxRegisters]rule
}

// An interpreter runs call frame instructions, as DWARF 5 section 6.4.2 defines them.
type interpreter struct {
	wire.Cursor
	*cie
	ruleSet
	initial    ruleSet
	remembered []ruleSet
	vaddr      uint64
}

// rowAt overwrites r, and reuses the memory of its rules.
func (e fde) rowAt(vaddr uint64, r *row) {
	in := interpreter{Cursor: wire.Cursor{Order: e.order}, cie: e.cie, vaddr: e.start}
	in.run(e.initial, vaddr)
	in.initial = in.ruleSet
	in.run(e.instructions, vaddr)

	*r = row{cfa: in.cfa, rules: r.rules[:0], returnColumn: uint8(e.returnColumn), isSignalFrame: e.isSignalFrame, malformed: in.Bad}
	for register := range in.registers {
		if rule := &in.registers[register]; rule.how != unchanged {
			rule.register = uint8(register)
			r.rules = append(r.rules, *rule)
		}
	}
}

func (in *interpreter) run(instructions []byte, target uint64) {
	const advance, offset, restore = 1, 2, 3
	for in.Rest = instructions; len(in.Rest) > 0 && !in.Bad && in.vaddr <= target; {
		switch op := in.Uint(1); op >> 6 {
		case advance:
			in.vaddr += op & 0x3f * in.codeAlign
		case offset:
			in.set(op&0x3f, rule{how: savedAtCFA, operand: in.unsignedOffset()})
		case restore:
			in.restore(op & 0x3f)
		default:
			in.extended(op)
		}
	}
}

func (in *interpreter) set(register uint64, r rule) {
	if slot := slotOf(register); slot < maxRegisters {
		in.registers[slot] = r
	}
}

func (in *interpreter) restore(register uint64) {
	in.set(register, in.initial.registers[slotOf(register)%maxRegisters])
}

func (in *interpreter) unsignedOffset() int64 { return int64(in.ULEB()) * in.dataAlign }
func (in *interpreter) signedOffset() int64   { return in.SLEB() * in.dataAlign }

// expression refuses one that is far longer than any compiler's, since each row has a copy.
func (in *interpreter) expression() []byte {
	const maxBytes = 256
	if e := in.Block(); len(e) > 0 && len(e) <= maxBytes {
		return e
	}
	in.Bad = true
	return nil
}

func (in *interpreter) extended(op uint64) {
	switch op {
	case 0x00, 0x2d: // nop; negate_ra_state, since signatures are always removed
	case 0x02, 0x03, 0x04: // advance_loc1, 2 and 4
		in.vaddr += in.Uint(1<<(op-2)) * in.codeAlign
	case 0x05: // offset_extended
		in.set(in.ULEB(), rule{how: savedAtCFA, operand: in.unsignedOffset()})
	case 0x06: // restore_extended
		in.restore(in.ULEB())
	case 0x07: // undefined
		in.set(in.ULEB(), rule{how: undefined})
	case 0x08: // same_value
		in.set(in.ULEB(), rule{})
	case 0x09: // register
		in.set(in.ULEB(), rule{how: inRegister, operand: int64(slotOf(in.ULEB()))})
	case 0x0a: // remember_state
		in.remembered = append(in.remembered, in.ruleSet)
		in.Bad = len(in.remembered) > maxRememberedStates
	case 0x0b: // restore_state
		in.Bad = len(in.remembered) == 0
		if !in.Bad {
			last := len(in.remembered) - 1
			in.ruleSet, in.remembered = in.remembered[last], in.remembered[:last]
		}
	case 0x0c: // def_cfa
		in.cfa = cfaRule{register: in.ULEB(), offset: int64(in.ULEB())}
	case 0x0d: // def_cfa_register
		in.cfa.register, in.cfa.expression = in.ULEB(), nil
	case 0x0e: // def_cfa_offset
		in.cfa.offset = int64(in.ULEB())
	case 0x0f: // def_cfa_expression
		in.cfa.expression = in.expression()
	case 0x10: // expression
		in.set(in.ULEB(), rule{how: savedAtValue, expression: in.expression()})
	case 0x11: // offset_extended_sf
		in.set(in.ULEB(), rule{how: savedAtCFA, operand: in.signedOffset()})
	case 0x12: // def_cfa_sf
		in.cfa = cfaRule{register: in.ULEB(), offset: in.signedOffset()}
	case 0x13: // def_cfa_offset_sf
		in.cfa.offset = in.signedOffset()
	case 0x14: // val_offset
		in.set(in.ULEB(), rule{how: isCFAPlus, operand: in.unsignedOffset()})
	case 0x15: // val_offset_sf
		in.set(in.ULEB(), rule{how: isCFAPlus, operand: in.signedOffset()})
	case 0x16: // val_expression
		in.set(in.ULEB(), rule{how: isValue, expression: in.expression()})
	case 0x2e: // GNU_args_size
		in.ULEB()
	case 0x2f: // GNU_negative_offset_extended
		in.set(in.ULEB(), rule{how: savedAtCFA, operand: -in.unsignedOffset()})
	default:
		in.Bad = true
	}
}
