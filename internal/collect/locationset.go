package collect

import (
	"math/bits"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/radix"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A locationSet numbers the distinct frames. Every frame of every sample is
// looked up, and most are among a few callers, so those are also kept in a table
// that is small enough to stay in the CPU's cache.
type locationSet struct {
	count  int
	slots  []numberedFrame
	shift  int // turns a hash into a slot
	recent [1 << recentBits]numberedFrame
}

const recentBits = 13

// A numberedFrame is empty if its frame is 0.
type numberedFrame struct {
	frame frame
	id    profile.LocationID
}

// golden is 2^64 divided by the golden ratio. Multiplying by it spreads keys over the high bits.
const golden = 0x9e3779b97f4a7c15

// slot returns the one that has f, or else the one for it.
func (s *locationSet) slot(f frame) *numberedFrame {
	for i := f * golden >> (s.shift & 63); ; i = (i + 1) & uint64(len(s.slots)-1) {
		if next := &s.slots[i]; next.frame == f || next.frame == 0 {
			return next
		}
	}
}

func (s *locationSet) grow() {
	old := s.slots
	s.slots = make([]numberedFrame, max(2*len(old), 1024))
	s.shift = bits.LeadingZeros64(uint64(len(s.slots) - 1))
	for _, known := range old {
		if known.frame != 0 {
			*s.slot(known.frame) = known
		}
	}
}

// lookUpFrames is how many are looked up at once.
const lookUpFrames = 256

// appendIDs appends the ID of each frame.
func (s *locationSet) appendIDs(ids []profile.LocationID, frames []frame) []profile.LocationID {
	ids = slices.Grow(ids, len(frames))
	for part := range slices.Chunk(frames, lookUpFrames) {
		if 2*(s.count+len(part)) > len(s.slots) {
			s.grow()
		}
		ids = ids[:len(ids)+len(part)]
		s.lookUp(ids[len(ids)-len(part):], part)
	}
	return ids
}

// lookUp takes the frames step by step, and no step but the last branches on
// what it loads. So the misses of the cache all wait at once.
func (s *locationSet) lookUp(ids []profile.LocationID, frames []frame) {
	var missed [lookUpFrames]uint8
	n, ids := 0, ids[:len(frames)]
	for i, f := range frames {
		r := &s.recent[f*golden>>(64-recentBits)]
		difference := r.frame ^ f
		ids[i], missed[uint8(n)] = r.id, uint8(i)
		n += int((difference | -difference) >> 63)
	}
	var firsts [lookUpFrames]numberedFrame
	for k, i := range missed[:n] {
		firsts[k] = s.slots[frames[i]*golden>>(s.shift&63)]
	}
	for k, i := range missed[:n] {
		found := firsts[k]
		if found.frame != frames[i] {
			found = s.add(frames[i])
		}
		ids[i], s.recent[found.frame*golden>>(64-recentBits)] = found.id, found
	}
}

// add needs room, in case f is new.
func (s *locationSet) add(f frame) numberedFrame {
	slot := s.slot(f)
	if slot.frame == 0 {
		*slot = numberedFrame{f, profile.LocationID(s.count)}
		s.count++
	}
	return *slot
}

// sorted returns the frames in order, each with its ID.
func (s *locationSet) sorted() []radix.Item {
	items := make([]radix.Item, 0, s.count)
	for _, slot := range s.slots {
		if slot.frame != 0 {
			items = append(items, radix.Item{Key: slot.frame, Index: int(slot.id)})
		}
	}
	return radix.Sort(items)
}
