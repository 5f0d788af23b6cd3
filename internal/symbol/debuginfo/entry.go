package debuginfo

import (
	"debug/dwarf"
	"fmt"
	"math"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// An Entry describes one thing in the source. Its attributes are looked up only
// when they are asked for.
type Entry struct {
	ID
	Tag dwarf.Tag

	hasChildren bool
	classes     [attrCount]class // unknownForm for those that it lacks
	numbers     [attrCount]uint64
}

// An ID is the place of an entry.
type ID struct {
	Unit   *Unit
	Offset uint64
}

// decode overwrites e. A Tag of 0 ends a list of children.
func (u *Unit) decode(c *wire.Cursor, e *Entry) error {
	e.ID, e.Tag, e.hasChildren = ID{u, u.end - uint64(len(c.Rest))}, 0, false
	clear(e.classes[:])
	code := c.ULEB()
	if code != 0 {
		layout := u.abbrevs.find(code)
		if layout == nil {
			return fmt.Errorf("the entry at %#x has no abbreviation", e.Offset)
		}
		e.Tag, e.hasChildren = layout.tag, layout.hasChildren
		for _, f := range layout.fields {
			e.classes[f.attr], e.numbers[f.attr] = u.readValue(c, f)
			if e.classes[f.attr] == unknownForm {
				return fmt.Errorf("the entry at %#x has the unknown form %#x", e.Offset, f.form)
			}
		}
	}
	if c.Bad {
		return fmt.Errorf("the entry at %#x: %w", e.Offset, errCutShort)
	}
	return nil
}

// Has reports whether the entry itself has an attribute.
func (e *Entry) Has(a Attr) bool { return e.classes[a] != unknownForm }

func (e *Entry) is(a Attr, c class) bool { return e.classes[a] == c }

// Number returns a constant or a flag, or 0.
func (e *Entry) Number(a Attr) uint64 {
	if !e.Has(a) {
		return 0
	}
	return e.numbers[a]
}

// Text returns a string, or "" if there is none or it cannot be read.
func (e *Entry) Text(a Attr) string {
	u, f, kind, offset := e.Unit, e.Unit.file, e.classes[a], e.numbers[a]
	switch {
	case kind == supplementStrOffset && f.Supplement != nil:
		f, kind = f.Supplement, strOffset
	case kind == strIndex:
		offsets := f.from(f.strOffsets, u.strBase+offset*u.wordSize)
		offset = offsets.Uint(u.wordSize)
		if !offsets.Bad {
			kind = strOffset
		}
	}
	return string(f.text(kind, offset, f.info))
}

// text returns the string at an offset, or nil if that cannot be read. own is
// the section that has the value, and so an inline string too.
func (f *File) text(kind class, offset uint64, own []byte) []byte {
	var section []byte
	switch kind {
	case inlineString:
		section = own
	case strOffset:
		section = f.str
	case lineStrOffset:
		section = f.lineStr
	default:
		return nil
	}
	c := f.from(section, offset)
	text := c.CString()
	if c.Bad {
		return nil
	}
	return text
}

// Follow returns the entry that an attribute refers to, if that can be read.
func (e *Entry) Follow(a Attr) (Entry, bool) {
	switch u := e.Unit; {
	case e.is(a, unitReference):
		return u.EntryAt(u.start + e.numbers[a])
	case e.is(a, fileReference):
		return u.file.entryAt(e.numbers[a])
	case e.is(a, supplementReference) && u.file.Supplement != nil:
		return u.file.Supplement.entryAt(e.numbers[a])
	}
	return Entry{}, false
}

func (e *Entry) address(a Attr) (uint64, bool) {
	if e.is(a, addressIndex) {
		return e.Unit.indexedAddress(e.numbers[a])
	}
	return e.Number(a), e.is(a, address)
}

// linked returns the unit that went through the linker, and so has the addresses
// and the line table.
func (u *Unit) linked() *Unit {
	if u.skeleton != nil {
		return u.skeleton
	}
	return u
}

func (u *Unit) indexedAddress(index uint64) (uint64, bool) {
	u = u.linked()
	c := u.file.from(u.file.addr, u.addrBase+index*u.addrSize)
	return c.Uint(u.addrSize), !c.Bad
}

// The kinds of entry in a range list of DWARF 5.
const (
	endOfList = iota
	baseByIndex
	indexToIndex
	indexAndLength
	offsetPair
	baseAddress
	startToEnd
	startAndLength
)

// EachRange calls visit for each stretch [low, high) of the entry's code.
func (e *Entry) EachRange(visit func(low, high uint64)) error {
	if !e.Has(ranges) {
		e.visitExtent(visit)
		return nil
	}
	u := e.Unit
	var c wire.Cursor
	if u.version >= 5 {
		c = e.rangeList()
		u.readRangeList(&c, visit)
	} else {
		c = e.rangePairs()
		u.readRangePairs(&c, visit)
	}
	if c.Bad {
		return fmt.Errorf("the entry at %#x has a malformed list of addresses", e.Offset)
	}
	return nil
}

func (e *Entry) visitExtent(visit func(low, high uint64)) {
	low, ok := e.address(lowPC)
	if !ok {
		return
	}
	if e.is(highPC, constant) {
		visit(low, low+e.numbers[highPC])
	} else if high, ok := e.address(highPC); ok {
		visit(low, high)
	}
}

func (e *Entry) rangeList() wire.Cursor {
	u, offset := e.Unit, e.numbers[ranges]
	if !e.is(ranges, rangeListIndex) {
		return u.file.from(u.file.rnglists, offset)
	}
	table := u.file.from(u.file.rnglists, u.rnglistBase+offset*u.wordSize)
	offset = u.rnglistBase + table.Uint(u.wordSize)
	if table.Bad {
		return table
	}
	return u.file.from(u.file.rnglists, offset)
}

func (e *Entry) rangePairs() wire.Cursor {
	f, offset := e.Unit.linked().file, e.numbers[ranges]
	if skeleton := e.Unit.skeleton; skeleton != nil {
		offset += skeleton.root.Number(splitRangesBase)
	}
	return f.from(f.ranges, offset)
}

func (u *Unit) readRangeList(c *wire.Cursor, visit func(low, high uint64)) {
	indexed := func() uint64 {
		vaddr, ok := u.indexedAddress(c.ULEB())
		c.Bad = c.Bad || !ok
		return vaddr
	}
	for base := u.linked().lowPC; !c.Bad; {
		switch c.Uint(1) {
		case endOfList:
			return
		case baseByIndex:
			base = indexed()
		case baseAddress:
			base = c.Uint(u.addrSize)
		case indexToIndex:
			visit(indexed(), indexed())
		case startToEnd:
			visit(c.Uint(u.addrSize), c.Uint(u.addrSize))
		case offsetPair:
			visit(base+c.ULEB(), base+c.ULEB())
		case indexAndLength:
			low := indexed()
			visit(low, low+c.ULEB())
		case startAndLength:
			low := c.Uint(u.addrSize)
			visit(low, low+c.ULEB())
		default:
			c.Bad = true
		}
	}
}

func (u *Unit) readRangePairs(c *wire.Cursor, visit func(low, high uint64)) {
	setsBase := uint64(math.MaxUint64) >> (64 - 8*u.addrSize)
	for base := u.linked().lowPC; ; {
		switch low, high := c.Uint(u.addrSize), c.Uint(u.addrSize); {
		case c.Bad, low == 0 && high == 0:
			return
		case low == setsBase:
			base = high
		default:
			visit(base+low, base+high)
		}
	}
}
