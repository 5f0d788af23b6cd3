package process

import (
	"math"
	"math/rand/v2"

	"github.com/mkgmon/mkgmon/image"
)

// A Region is a range of run-time addresses that belongs to one image.
type Region struct {
	Start, End uint64 // End is exclusive
	// Bias turns a run-time address into an offset from Anchor: pc - Bias.
	Bias   uint64
	Image  image.ID
	Anchor image.Anchor
	// Inferred reports anonymous memory that is taken to be a copy of the image.
	Inferred bool

	unsized bool // End is only where the next region starts
}

// A Space is an address space. The zero value is empty.
type Space struct {
	regions regionTree
	lastHit *Region
}

// Find returns the region that holds pc, or nil. The result must not be
// modified, and is valid until the next [Table.Apply].
func (s *Space) Find(pc uint64) *Region {
	if r := s.lastHit; r != nil && pc-r.Start < r.End-r.Start {
		return r
	}
	r := s.regions.holding(pc)
	if r != nil {
		s.lastHit = r
	}
	return r
}

// Len returns the number of regions.
func (s *Space) Len() int { return s.regions.len() }

// Clone returns, in constant time, a copy that later events leave as it is.
func (s *Space) Clone() Space { return Space{regions: s.regions.clone()} }

// insert adds r in place of whatever it overlaps.
func (s *Space) insert(r Region) { s.replace(r.Start, r.End, r) }

// insertBelowNext adds r, but stops it at the first region that starts above it.
func (s *Space) insertBelowNext(r Region) {
	if next := s.regions.firstAbove(r.Start); next != nil {
		r.End = min(r.End, next.Start)
	}
	s.insert(r)
}

// replace puts with, at most one region, in place of [start, end). Regions at
// the edges are trimmed; they keep their Bias, so their offsets stay right.
func (s *Space) replace(start, end uint64, with ...Region) {
	if start >= end {
		return
	}
	from, pieces := start, make([]Region, 0, 3)
	if r := s.regions.holding(start); r != nil && r.Start < start {
		left := *r
		left.End = start
		from, pieces = left.Start, append(pieces, left)
	}
	pieces = append(pieces, with...)
	if r := s.regions.holding(end - 1); r != nil && r.End > end && !r.unsized {
		right := *r
		right.Start = end
		pieces = append(pieces, right)
	}
	s.regions.splice(from, end, pieces)
	s.lastHit = nil
}

// endOf returns start+length, or the top of memory if that does not fit.
func endOf(start, length uint64) uint64 {
	return start + min(length, math.MaxUint64-start)
}

// A regionTree holds disjoint regions in order of address. A change takes
// logarithmic time wherever it falls, and a clone takes constant time: the two
// share their nodes, and each copies only the paths that it changes.
//
// It is a treap: a search tree by address, and a heap by random priority, which
// keeps it balanced whatever a log holds. The zero value is empty.
type regionTree struct {
	root *node
	// epoch counts the clones in the tree's history. A node of an earlier epoch may
	// be shared, and one of this epoch cannot be.
	epoch uint64
}

type node struct {
	Region
	below, above *node
	epoch        uint64
	priority     uint32
	size         uint32 // of the subtree
}

func sizeOf(n *node) uint32 {
	if n == nil {
		return 0
	}
	return n.size
}

func (n *node) recount() *node {
	n.size = sizeOf(n.below) + 1 + sizeOf(n.above)
	return n
}

func (t *regionTree) len() int { return int(sizeOf(t.root)) }

func (t *regionTree) clone() regionTree {
	t.epoch++
	return *t
}

// holding returns the region that holds addr, or nil.
func (t *regionTree) holding(addr uint64) *Region {
	for n := t.root; n != nil; {
		switch {
		case addr < n.Start:
			n = n.below
		case addr >= n.End:
			n = n.above
		default:
			return &n.Region
		}
	}
	return nil
}

// firstAbove returns the first region that starts above addr, or nil.
func (t *regionTree) firstAbove(addr uint64) *Region {
	var first *Region
	for n := t.root; n != nil; {
		if n.Start > addr {
			first, n = &n.Region, n.below
		} else {
			n = n.above
		}
	}
	return first
}

// splice puts regions, which are in order, in place of those that start in [from, to).
func (t *regionTree) splice(from, to uint64, regions []Region) {
	below, rest := t.split(t.root, from)
	_, above := t.split(rest, to)
	for _, r := range regions {
		below = t.join(below, &node{Region: r, epoch: t.epoch, priority: rand.Uint32(), size: 1})
	}
	t.root = t.join(below, above)
}

// split divides a subtree into the regions that start below addr, and the rest.
func (t *regionTree) split(n *node, addr uint64) (below, rest *node) {
	if n == nil {
		return nil, nil
	}
	n = t.own(n)
	if n.Start < addr {
		n.above, rest = t.split(n.above, addr)
		return n.recount(), rest
	}
	below, n.below = t.split(n.below, addr)
	return below, n.recount()
}

// join is the reverse of split.
func (t *regionTree) join(below, above *node) *node {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority > above.priority:
		below = t.own(below)
		below.above = t.join(below.above, above)
		return below.recount()
	}
	above = t.own(above)
	above.below = t.join(below, above.below)
	return above.recount()
}

// own returns n, or a copy if another tree may hold it too.
func (t *regionTree) own(n *node) *node {
	if n.epoch == t.epoch {
		return n
	}
	own := *n
	own.epoch = t.epoch
	return &own
}
