package process

import (
	"math/bits"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

const manyMappings = 20_000

func depth(n *node) int {
	if n == nil {
		return 0
	}
	return 1 + max(depth(n.below), depth(n.above))
}

// pageRegion leaves a gap after each region.
func pageRegion(i uint64) Region { return Region{Start: i << 13, End: i<<13 + 1<<12} }

// A treap is about three times as deep as a perfect tree. Six times is as good as impossible.
var maxDepth = 6 * bits.Len(manyMappings)

func TestASpaceStaysShallowInAnyOrderOfMapping(t *testing.T) {
	for name, nth := range map[string]func(i uint64) uint64{
		"ascending":  func(i uint64) uint64 { return i },
		"descending": func(i uint64) uint64 { return manyMappings - i },
		"outwards":   func(i uint64) uint64 { return manyMappings + i - i%2*2*i },
	} {
		var s Space
		for i := range uint64(manyMappings) {
			s.insert(pageRegion(nth(i)))
		}
		testenv.Equal(t, name, s.Len(), manyMappings)
		if got := depth(s.regions.root); got > maxDepth {
			t.Errorf("%s: a search takes up to %d steps", name, got)
		}
	}
}

func TestAChildCopiesLittleOfItsParent(t *testing.T) {
	var parent Space
	for i := range uint64(manyMappings) {
		parent.insert(pageRegion(i))
	}
	var child Space
	copied := testing.AllocsPerRun(10, func() {
		child = parent.Clone()
		child.replace(pageRegion(100).Start+8, pageRegion(manyMappings-100).Start)
	})
	if copied > float64(2*maxDepth) {
		t.Errorf("an unmap after a fork copied %v regions", copied)
	}
	testenv.Equal(t, "the child's regions", child.Len(), 201)
	testenv.Equal(t, "the parent's regions", parent.Len(), manyMappings)
	testenv.Equal(t, "the parent's end of the one that was cut", parent.Find(pageRegion(100).Start).End, pageRegion(100).End)
}
