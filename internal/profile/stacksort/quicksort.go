package stacksort

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"sync"
)

// A stackSorter puts the entries of an arena in order of event, process name and frames.
//
// Stacks share most of their outer frames, which a comparison sort would read
// again and again. This is Bentley and Sedgewick's multikey quicksort, which
// deals with one key at a time. A key holds as many frames as fit in a word,
// each as its ID plus one, so that 0 is the end of the stack.
type stackSorter struct {
	*arena
	frameBits, framesPerKey int
	sorting                 sync.WaitGroup
}

type sortItem struct {
	key uint64 // below 2^63
	at  entryRef
}

const (
	sortItemBytes = 16
	// minParallel is how many items take longer to sort than to hand over.
	minParallel = 1 << 11
	// minPartition is how many items are sorted faster by partition than by insertion.
	minPartition = 12
)

// sortStacks takes items whose keys are their events and process names.
func sortStacks(a *arena, items []sortItem, frameCount int) {
	frameBits := bits.Len(uint(frameCount) | 1)
	s := stackSorter{arena: a, frameBits: frameBits, framesPerKey: 63 / frameBits}
	s.sort(items, 0)
	s.sorting.Wait()
}

// sort takes items whose keys are set, and that agree before those. next is the
// frame that breaks ties.
func (s *stackSorter) sort(items []sortItem, next int) {
	for len(items) >= minPartition {
		pivot := items[rand.IntN(len(items))].key // the order does not depend on it, only the time
		less := partition(items, pivot)
		equal := partition(items[less:], pivot+1)
		s.start(items[:less], next)
		s.start(items[less+equal:], next)
		items = items[less : less+equal]
		var differ bool
		next, differ = s.deepen(items, next)
		if !differ {
			return
		}
	}
	s.insertionSort(items, next)
}

func (s *stackSorter) start(items []sortItem, next int) {
	if len(items) >= minParallel {
		s.sorting.Go(func() { s.sort(items, next) })
	} else if len(items) > 1 {
		s.sort(items, next)
	}
}

func (s *stackSorter) insertionSort(items []sortItem, next int) {
	for i := 1; i < len(items); i++ {
		item, j := items[i], i
		for ; j > 0 && items[j-1].key > item.key; j-- {
			items[j] = items[j-1]
		}
		items[j] = item
	}
	for len(items) > 1 {
		equal := 1
		for equal < len(items) && items[equal].key == items[0].key {
			equal++
		}
		if after, differ := s.deepen(items[:equal], next); differ {
			s.insertionSort(items[:equal], after)
		}
		items = items[equal:]
	}
}

// deepen gives items that are equal so far their first keys, from the frame next
// on, in which any differ. It returns the frame after those, or false if there are none.
func (s *stackSorter) deepen(items []sortItem, next int) (after int, differ bool) {
	for len(items) > 1 {
		var some, all uint64 = 0, math.MaxUint64 // the bits that they have
		for i := range items {
			key := s.key(s.from(items[i].at), next)
			items[i].key, some, all = key, some|key, all&key
		}
		next += s.framesPerKey
		if some != all || some == 0 {
			return next, some != all
		}
	}
	return next, false
}

// key has no branch on the stack's depth, which would stall the loads that follow.
func (s *stackSorter) key(words []uint32, next int) (key uint64) {
	last := wordFrames + int(words[wordDepth]) - 1
	for at := wordFrames + next; at < wordFrames+next+s.framesPerKey; at++ {
		past := (last - at) >> (bits.UintSize - 1) // all ones if the stack has ended
		frame := uint64(words[at&^past]) + 1
		key = key<<(s.frameBits&63) | frame&^uint64(past)
	}
	return key
}

// partition moves the items below limit to the front, and counts them. It has
// no branch that depends on the keys, since none could be predicted.
func partition(items []sortItem, limit uint64) (below int) {
	for i, item := range items {
		items[i], items[below] = items[below], item
		below += int((item.key - limit) >> 63)
	}
	return below
}
