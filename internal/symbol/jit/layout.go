package jit

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

const (
	// replacedBase is above any user address. Code whose memory was used again is
	// named from here up, since a table has one name for each address.
	replacedBase = 1 << 62
	// maxCodeSize keeps the addresses from replacedBase up within 64 bits.
	maxCodeSize = 1 << 36
	// unnamedAddr is an address that has no name.
	unnamedAddr = replacedBase - 1
)

// A Layout gives every piece of code addresses of its own. The last piece at
// an address keeps it.
type Layout struct {
	// Funcs is the function table.
	Funcs []symtab.Func
	// Replaced counts the pieces that later ones of another name overlap.
	Replaced int
	// Timed reports whether Place can tell those apart.
	Timed bool

	pieces  []piece // by start
	history history
}

type piece struct {
	Code
	order    int
	replaced bool   // a later piece of another name overlaps it
	movedTo  uint64 // its address in the function table if it was replaced, else 0
}

func (p *piece) end() uint64 { return p.Start + p.Size }

// NewLayout takes code in the order in which it was loaded.
func NewLayout(code []Code) *Layout {
	l := &Layout{}
	// Threads that compile at once do not write their records in order of time.
	byTime := func(a, b Code) int { return cmp.Compare(a.Time, b.Time) }
	if !slices.IsSortedFunc(code, byTime) {
		code = slices.SortedStableFunc(slices.Values(code), byTime)
	}
	for order, c := range code {
		if c.Size > 0 && c.Size <= maxCodeSize && c.Start < unnamedAddr-c.Size && c.Name != "" {
			l.pieces = append(l.pieces, piece{Code: c, order: order})
			l.Timed = l.Timed || c.Time != 0
		}
	}
	slices.SortStableFunc(l.pieces, func(a, b piece) int { return cmp.Compare(a.Start, b.Start) })
	l.history = newHistory(l.pieces, l.Timed || slices.ContainsFunc(code, func(c Code) bool { return c.Frames != nil }))
	l.assignAddresses()

	nextFree := uint64(replacedBase)
	for i := range l.pieces {
		p := &l.pieces[i]
		if !p.replaced {
			continue
		}
		l.Replaced++
		if l.Timed {
			p.movedTo, nextFree = nextFree, nextFree+(p.Size+15)&^15
			l.Funcs = append(l.Funcs, symtab.Func{Vaddr: p.movedTo, Size: p.Size, Name: p.Name})
		}
	}
	return l
}

// assignAddresses gives each address to the last piece that covers it, and marks the
// pieces that lost some to another name.
func (l *Layout) assignAddresses() {
	edges := l.history.edges
	// skip leads past the spans that are assigned already, as in a union-find.
	owners, skip := make([]*piece, len(edges)), make([]int, len(edges))
	for _, i := range slices.Backward(l.history.inOrder) {
		p := &l.pieces[i]
		first, last := l.history.spansOf(p)
		for span := first; span < last; {
			next := max(skip[span], span+1)
			if owners[span] == nil {
				owners[span] = p
			} else if owners[span].Name != p.Name || next > span+1 && (owners[span].replaced || !owners[span].sameAs(p)) {
				p.replaced = true
			}
			skip[span], span = max(next, last), next
		}
	}
	for span, p := range owners {
		switch {
		case p == nil:
		case span > 0 && owners[span-1] == p:
			l.Funcs[len(l.Funcs)-1].Size += edges[span+1] - edges[span]
		default:
			l.Funcs = append(l.Funcs, symtab.Func{Vaddr: edges[span], Size: edges[span+1] - edges[span], Name: p.Name})
		}
	}
}

func (p *piece) sameAs(other *piece) bool { return p.Start == other.Start && p.Size == other.Size }

// Place returns the address in Funcs of the code that was at pc at a time.
func (l *Layout) Place(pc, time uint64) uint64 {
	current := l.history.at(pc, time)
	switch {
	case current == nil:
		return unnamedAddr
	case current.movedTo != 0:
		return current.movedTo + pc - current.Start
	}
	return pc
}

// CodeAt returns the code that was at pc at a time, or nil. It can return nil for
// any code unless the layout is Timed or has Frames.
func (l *Layout) CodeAt(pc, time uint64) *Code {
	if p := l.history.at(pc, time); p != nil {
		return &p.Code
	}
	return nil
}

// A history says which piece was at an address at a time, however often the
// address was used again and however the pieces overlap.
//
// It is a segment tree. Span i lies between edges i and i+1, and is the leaf
// len(edges)+i. Each piece is listed in the few nodes that together cover its
// spans, so those that hold an address are on the way from its leaf to the root.
type history struct {
	pieces  []piece
	edges   []uint64
	inOrder []int32   // the pieces, from the first that was loaded
	nodes   [][]int32 // each in that order too
	height  int       // no node above it has any
}

// newHistory leaves out the tree unless the history is to be searched.
func newHistory(pieces []piece, searched bool) history {
	h := history{pieces: pieces, edges: make([]uint64, 0, 2*len(pieces)), inOrder: make([]int32, len(pieces))}
	for i := range pieces {
		h.edges = append(h.edges, pieces[i].Start, pieces[i].end())
		h.inOrder[i] = int32(i)
	}
	slices.Sort(h.edges)
	h.edges = slices.Compact(h.edges)
	slices.SortFunc(h.inOrder, func(a, b int32) int { return pieces[a].order - pieces[b].order })
	if searched {
		h.nodes = make([][]int32, 2*len(h.edges))
		for _, i := range h.inOrder {
			h.list(i)
		}
	}
	return h
}

// spansOf returns the first span of a piece, and the one after its last.
func (h *history) spansOf(p *piece) (first, end int) {
	first, _ = slices.BinarySearch(h.edges, p.Start)
	end, _ = slices.BinarySearch(h.edges, p.end())
	return first, end
}

func (h *history) list(i int32) {
	first, end := h.spansOf(&h.pieces[i])
	h.height = max(h.height, bits.Len(uint(end-first)))
	for low, high := first+len(h.edges), end+len(h.edges); low < high; low, high = (low+1)/2, high/2 {
		if low%2 == 1 {
			h.nodes[low] = append(h.nodes[low], i)
		}
		if high%2 == 1 {
			h.nodes[high-1] = append(h.nodes[high-1], i)
		}
	}
}

// at returns the last piece that was loaded over pc up to a time, or nil.
func (h *history) at(pc, time uint64) *piece {
	span, onEdge := slices.BinarySearch(h.edges, pc)
	if !onEdge {
		span--
	}
	if span < 0 {
		return nil
	}
	var last *piece
	for level := range h.height {
		listed := h.nodes[(len(h.edges)+span)>>level]
		loaded := sort.Search(len(listed), func(i int) bool { return h.pieces[listed[i]].Time > time })
		if loaded == 0 {
			continue
		}
		if p := &h.pieces[listed[loaded-1]]; last == nil || p.order > last.order {
			last = p
		}
	}
	return last
}
