package process

import (
	"math"
	"slices"
	"sort"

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
	regions []Region // sorted and disjoint
	shared  bool     // regions is also another Space's, so copy it before a change
	lastHit int
}

// Find returns the region that holds pc, or nil. The result must not be
// modified, and is valid until the next [Table.Apply].
func (s *Space) Find(pc uint64) *Region {
	if s.lastHit < len(s.regions) {
		if r := &s.regions[s.lastHit]; pc-r.Start < r.End-r.Start {
			return r
		}
	}
	i := s.firstEndingAfter(pc)
	if i == len(s.regions) || pc < s.regions[i].Start {
		return nil
	}
	s.lastHit = i
	return &s.regions[i]
}

// Len returns the number of regions.
func (s *Space) Len() int { return len(s.regions) }

func (s *Space) firstEndingAfter(pc uint64) int {
	return sort.Search(len(s.regions), func(i int) bool { return s.regions[i].End > pc })
}

// fork returns a copy of s, which shares its regions until either changes.
func (s *Space) fork() Space {
	s.shared = true
	return *s
}

// insert adds r in place of whatever it overlaps.
func (s *Space) insert(r Region) { s.replace(r.Start, r.End, r) }

// insertBelowNext adds r, but stops it at the first region that starts above it.
func (s *Space) insertBelowNext(r Region) {
	next := sort.Search(len(s.regions), func(i int) bool { return s.regions[i].Start > r.Start })
	if next < len(s.regions) {
		r.End = min(r.End, s.regions[next].Start)
	}
	s.insert(r)
}

// replace puts with, at most one region, in place of [start, end). Regions at
// the edges are trimmed; they keep their Bias, so their offsets stay right.
func (s *Space) replace(start, end uint64, with ...Region) {
	if start >= end {
		return
	}
	first := s.firstEndingAfter(start)
	last := first
	for last < len(s.regions) && s.regions[last].Start < end {
		last++
	}
	pieces := make([]Region, 0, 3)
	if first < last && s.regions[first].Start < start {
		left := s.regions[first]
		left.End = start
		pieces = append(pieces, left)
	}
	pieces = append(pieces, with...)
	if first < last && s.regions[last-1].End > end && !s.regions[last-1].unsized {
		right := s.regions[last-1]
		right.Start = end
		pieces = append(pieces, right)
	}
	if s.shared {
		s.regions, s.shared = slices.Clone(s.regions), false
	}
	s.regions = slices.Replace(s.regions, first, last, pieces...)
}

// endOf returns start+length, or the top of memory if that does not fit.
func endOf(start, length uint64) uint64 {
	return start + min(length, math.MaxUint64-start)
}
