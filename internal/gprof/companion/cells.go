package companion

import (
	"debug/elf"
	"math"

	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// cellSize is gprof's finest unit: it halves every address that it reads.
const cellSize = 2

// Cells gives every function, and every gap between two, whole cells of its
// own, so that gprof never shares a counter between two names. Most functions
// keep their addresses; one that starts at an odd address moves down a byte.
type Cells struct {
	table *symtab.Table
	spans []Span // one for each of table.Funcs
}

// A Span is a run of cells. Both bounds are even, and End is exclusive.
type Span struct{ Start, End uint64 }

// External returns the address that stands for callers outside the image.
// Everything that gprof can name lies below it.
func External(t symtab.Target) uint64 {
	if t.Class == elf.ELFCLASS32 {
		return math.MaxUint32 - 255
	}
	return math.MaxUint64 - 255
}

// countable returns the end of the addresses that a histogram can hold. The end
// of its last record must itself fit in a word.
func countable(t symtab.Target) uint64 { return External(t) - 256 }

// NewCells lays out the table's functions for gprof.
func NewCells(t *symtab.Table) Cells {
	spans := make([]Span, len(t.Funcs))
	limit := countable(t.Target) - cellSize // leaves a cell for addresses that fit nowhere
	for i := len(t.Funcs) - 1; i >= 0; i-- {
		f := t.Funcs[i]
		// Functions at the very bottom leave room for those below them.
		start := min(max(f.Vaddr&^1, uint64(i)*cellSize), limit-cellSize)
		end := min(f.Vaddr, limit) + min(f.Size, limit-min(f.Vaddr, limit))
		spans[i] = Span{start, min(max((end+1)&^1, start+cellSize), limit)}
		limit = start
	}
	return Cells{t, spans}
}

// Func returns the cells of function i.
func (c Cells) Func(i int) Span { return c.spans[i] }

// Extent returns the cells from the first function to the end of the last.
func (c Cells) Extent() Span {
	if len(c.spans) == 0 {
		return Span{}
	}
	return Span{c.spans[0].Start, c.spans[len(c.spans)-1].End}
}

// Nowhere returns a cell that gprof names Unknown: the one after the last function.
func (c Cells) Nowhere() uint64 { return c.Extent().End }

// Clamp returns the cell of s that is nearest to vaddr.
func (s Span) Clamp(vaddr uint64) uint64 { return min(max(vaddr&^1, s.Start), s.End-cellSize) }

// Of returns the cell in which to count vaddr.
func (c Cells) Of(vaddr uint64) uint64 {
	i, inFunc := c.table.Find(vaddr)
	s := c.gapBefore(i)
	if inFunc {
		s = c.spans[i]
	}
	if s.Start == s.End || vaddr >= countable(c.table.Target) && !inFunc {
		return c.Nowhere()
	}
	return s.Clamp(vaddr)
}

// gapBefore returns the cells between functions i-1 and i, which may be none.
func (c Cells) gapBefore(i int) Span {
	gap := Span{0, External(c.table.Target)}
	if i > 0 {
		gap.Start = c.spans[i-1].End
	}
	if i < len(c.spans) {
		gap.End = c.spans[i].Start
	}
	return gap
}
