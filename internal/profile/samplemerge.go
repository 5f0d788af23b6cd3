package profile

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"time"
)

// Rows is the timeline of one event.
type Rows struct {
	runs    []sampleRun // by first time
	batches []*batch
	threads []uint32
	start   time.Duration
}

// Timelines returns the rows of each event that has any, once Sort has kept the
// indexes. threads renumbers their threads, and their times count from start.
func (s *Sorter) Timelines(n *Numbering, threads []uint32, start time.Duration) map[uint32]*Rows {
	slices.SortFunc(s.sampleRuns, func(a, b sampleRun) int { return cmp.Compare(a.first, b.first) })
	byEvent := make(map[uint32]*Rows)
	for _, run := range s.sampleRuns {
		event := n.Events[run.event]
		if byEvent[event] == nil {
			byEvent[event] = &Rows{nil, s.batches, threads, start}
		}
		byEvent[event].runs = append(byEvent[event].runs, run)
	}
	return byEvent
}

// Each visits the rows in order of time. It opens a run only when its time has
// come, and holds a batch's indexes only until the last of its runs is open.
func (m *Rows) Each(visit func(Row)) error {
	unopened, indexes := make(map[int]int), make(map[int][]uint32) // by batch
	for _, run := range m.runs {
		unopened[run.batch]++
	}
	var open cursorHeap
	for i := range m.runs {
		run := &m.runs[i]
		if err := m.visitUntil(run.first-1, &open, visit); err != nil {
			return err
		}
		c := &sampleCursor{run, recordReader{tape: run.tape}, Row{Time: run.first}, indexes[run.batch]}
		if c.indexes == nil {
			var err error
			c.indexes, err = m.batches[run.batch].appendIndexes(nil)
			if err != nil {
				return err
			}
		}
		indexes[run.batch] = c.indexes
		unopened[run.batch]--
		if unopened[run.batch] == 0 {
			delete(indexes, run.batch)
		}
		if !c.next() {
			return c.records.err // no run is empty
		}
		heap.Push(&open, c)
	}
	return m.visitUntil(math.MaxInt64, &open, visit)
}

// visitUntil visits the samples of the open runs whose times are at most end.
func (m *Rows) visitUntil(end time.Duration, open *cursorHeap, visit func(Row)) error {
	for len(*open) > 0 && (*open)[0].sample.Time <= end {
		c := (*open)[0]
		s := &c.sample
		visit(Row{max(s.Time, m.start) - m.start, s.Period, m.threads[s.Thread], s.CPU, c.indexes[s.Stack]})
		switch {
		case !c.next():
			heap.Pop(open)
			if c.records.err != nil {
				return c.records.err
			}
		case len(*open) > 1:
			heap.Fix(open, 0)
		}
	}
	return nil
}

type sampleCursor struct {
	*sampleRun
	records recordReader
	sample  Row
	indexes []uint32 // of its batch
}

func (c *sampleCursor) next() bool {
	if !c.records.more() {
		return false
	}
	c.records.readSample(&c.sample)
	return true
}

type cursorHeap []*sampleCursor

// Less breaks ties in a way that does not depend on where runs end.
func (h *cursorHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	if a.sample.Time != b.sample.Time {
		return a.sample.Time < b.sample.Time
	}
	return cmp.Or(cmp.Compare(a.event, b.event), cmp.Compare(a.order, b.order)) < 0
}

func (h *cursorHeap) Len() int      { return len(*h) }
func (h *cursorHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *cursorHeap) Push(c any)    { *h = append(*h, c.(*sampleCursor)) }

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return last
}
