package profile

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/mkgmon/mkgmon/internal/blob"
)

// A sorter puts stacks in canonical order and adds up equal ones. When they
// outgrow its budget it packs them as a sorted run, and merges the runs at the end.
type sorter struct {
	format  stackFormat
	spool   *blob.Spool
	budget  int64
	pending []Stack
	arena   []LocationID // the chunk that pending frames are being copied to
	used    int64
	runs    []packedStacks
	err     error
}

const (
	arenaChunk = 1 << 16
	stackBytes = 2 * 48 // a Stack, and the slack of the slice that holds it
	frameBytes = 4
)

func compareStacks(a, b *Stack) int {
	if c := cmp.Compare(a.Comm, b.Comm); c != 0 {
		return c
	}
	return slices.Compare(a.Frames, b.Frames)
}

// add takes a stack of one input, with the tables that renumber it.
func (s *sorter) add(stack Stack, comms []uint32, locations []LocationID) {
	if len(stack.Frames) > cap(s.arena)-len(s.arena) {
		s.arena = make([]LocationID, 0, max(arenaChunk, len(stack.Frames)))
	}
	start := len(s.arena)
	for _, frame := range stack.Frames {
		s.arena = append(s.arena, locations[frame])
	}
	if len(s.pending) == cap(s.pending) { // append would grow it in many small steps
		s.pending = slices.Grow(s.pending, len(s.pending))
	}
	s.pending = append(s.pending, Stack{comms[stack.Comm], s.arena[start:], stack.Cost})
	if s.used += stackBytes + frameBytes*int64(len(stack.Frames)); s.used > s.budget {
		s.packRun(func(Stack) {})
	}
}

// packRun moves the pending stacks to a new run, showing each to observe.
func (s *sorter) packRun(observe func(Stack)) {
	s.writeRun(inOrder(s.pending), observe)
	clear(s.pending)
	s.pending, s.used = s.pending[:0], 0
}

// writeRun packs sorted stacks, adding up those that are equal.
func (s *sorter) writeRun(sorted Stacks, observe func(Stack)) {
	if s.err != nil {
		return
	}
	w := newStackWriter(s.format, s.spool)
	var held Stack
	release := func() {
		if len(held.Frames) > 0 {
			w.add(held)
			observe(held)
		}
	}
	readErr := sorted.Each(func(next Stack) {
		if compareStacks(&held, &next) == 0 {
			held.Add(next.Cost)
			return
		}
		release()
		held = Stack{next.Comm, append(held.Frames[:0], next.Frames...), next.Cost}
	})
	release()
	run, writeErr := w.finish()
	s.runs, s.err = append(s.runs, run), cmp.Or(readErr, writeErr)
}

// finish returns all the stacks, and shows each distinct one to observe.
func (s *sorter) finish(observe func(Stack)) (packedStacks, error) {
	if len(s.runs) == 0 {
		s.packRun(observe)
	} else {
		s.packRun(func(Stack) {})
		s.pending = nil
		s.writeRun(mergedRuns(s.runs), observe)
	}
	return s.runs[len(s.runs)-1], s.err
}

// mergedRuns is the stacks of several sorted runs, in sorted order.
type mergedRuns []packedStacks

func (m mergedRuns) Each(visit func(Stack)) error {
	var readers readerHeap
	for _, run := range m {
		r, err := run.open()
		if err != nil {
			return err
		}
		defer r.close()
		if r.next() {
			readers = append(readers, r)
		} else if r.err != nil {
			return r.err
		}
	}
	heap.Init(&readers)
	for len(readers) > 0 {
		r := readers[0]
		visit(r.stack)
		if r.next() {
			heap.Fix(&readers, 0)
		} else if heap.Pop(&readers); r.err != nil {
			return r.err
		}
	}
	return nil
}

type readerHeap []*stackReader

func (h readerHeap) Len() int           { return len(h) }
func (h readerHeap) Less(i, j int) bool { return compareStacks(&h[i].stack, &h[j].stack) < 0 }
func (h readerHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *readerHeap) Push(r any)        { *h = append(*h, r.(*stackReader)) }

func (h *readerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
