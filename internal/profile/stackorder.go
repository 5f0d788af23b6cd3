package profile

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
)

// compareStacks is the canonical order.
func compareStacks(a, b *Stack) int {
	if c := cmp.Compare(a.Comm, b.Comm); c != 0 {
		return c
	}
	return slices.Compare(a.Frames, b.Frames)
}

// A stackArena holds stacks to be sorted, one after another in chunks of words.
// The garbage collector need not scan those, and a frame is one load away.
type stackArena struct {
	chunks []*arenaChunk
	filled int // the words of the last chunk that are in use
	items  []sortItem
	bytes  int64
}

// An arenaChunk is large enough for the deepest stack.
type arenaChunk [1 << 16]LocationID

// A stack in the arena is these words, then its frames.
const (
	wordSamples = 0 // and the next
	wordWeight  = 2 // and the next
	wordComm    = 4
	wordDepth   = 5
	wordFrames  = 6
)

type sortItem struct {
	key       uint32 // of the level being sorted
	chunk, at uint16
}

const (
	wordBytes = 4
	itemBytes = 2 * 8 // a sortItem, and the slack of the slice that holds it
	// maxArenaBytes is within what a sortItem can address, even if half of each chunk is wasted.
	maxArenaBytes = 4 << 30
	// worthACore is how many items take longer to sort than to hand over.
	worthACore = 1 << 10
)

// add takes a stack of one input, with the tables that renumber it.
func (a *stackArena) add(s Stack, comms []uint32, locations []LocationID) {
	size := wordFrames + len(s.Frames)
	if len(a.chunks) == 0 || a.filled+size > len(arenaChunk{}) {
		a.chunks, a.filled = append(a.chunks, new(arenaChunk)), 0
	}
	item := sortItem{comms[s.Comm] + 1, uint16(len(a.chunks) - 1), uint16(a.filled)}
	words := a.words(item)
	words[wordSamples], words[wordSamples+1] = LocationID(s.Samples), LocationID(s.Samples>>32)
	words[wordWeight], words[wordWeight+1] = LocationID(s.Weight), LocationID(s.Weight>>32)
	words[wordComm], words[wordDepth] = LocationID(comms[s.Comm]), LocationID(len(s.Frames))
	frames := words[wordFrames:size]
	for i, frame := range s.Frames {
		frames[i] = locations[frame]
	}
	if len(a.items) == cap(a.items) { // append would grow it in many small steps
		a.items = slices.Grow(a.items, len(a.items))
	}
	a.items, a.filled, a.bytes = append(a.items, item), a.filled+size, a.bytes+itemBytes+wordBytes*int64(size)
}

func (a *stackArena) words(item sortItem) []LocationID { return a.chunks[item.chunk][item.at:] }

// Each shows the stacks in the order of compareStacks. It can be called once.
func (a *stackArena) Each(visit func(Stack)) error {
	var sorting sync.WaitGroup
	a.sort(a.items, 0, &sorting)
	sorting.Wait()
	for _, item := range a.items {
		words := a.words(item)
		pair := func(at int) uint64 { return uint64(words[at]) | uint64(words[at+1])<<32 }
		visit(Stack{uint32(words[wordComm]), words[wordFrames:][:words[wordDepth]], Cost{pair(wordSamples), pair(wordWeight)}})
	}
	return nil
}

// sort takes items whose keys are set, and that agree before the level of those.
// next is the frame that breaks ties.
//
// Stacks share most of their outer frames, which a comparison sort would read
// again and again. This is Bentley and Sedgewick's multikey quicksort, which
// deals with one level at a time.
func (a *stackArena) sort(items []sortItem, next int, sorting *sync.WaitGroup) {
	const ended = 0
	for len(items) > 1 {
		pivot := items[rand.IntN(len(items))].key // the order does not depend on it, only the time
		less := partition(items, pivot)
		equal := partition(items[less:], pivot+1)
		a.startSort(items[:less], next, sorting)
		a.startSort(items[less+equal:], next, sorting)
		if items = items[less : less+equal]; pivot == ended || equal == 1 {
			return
		}
		for i := range items {
			if words := a.words(items[i]); next < int(words[wordDepth]) {
				items[i].key = uint32(words[wordFrames+next]) + 1
			} else {
				items[i].key = ended
			}
		}
		next++
	}
}

func (a *stackArena) startSort(items []sortItem, next int, sorting *sync.WaitGroup) {
	if len(items) >= worthACore {
		sorting.Go(func() { a.sort(items, next, sorting) })
	} else if len(items) > 1 {
		a.sort(items, next, sorting)
	}
}

// partition moves the items below limit to the front, and counts them. It has
// no branch that depends on the keys, since none could be predicted.
func partition(items []sortItem, limit uint32) (below int) {
	for i, item := range items {
		items[i], items[below] = items[below], item
		below += int((uint64(item.key) - uint64(limit)) >> 63)
	}
	return below
}
