package stacksort

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/radix"
)

// Samples come nearly in order of time, and before their stacks have indexes.
// So they are stored in short sorted runs, with the numbers that the table gave
// their stacks. Reading merges the runs, of which few overlap, and renumbers.

// runSamples is few enough that a run is sorted within the CPU's cache.
const runSamples = 1 << 14

// A sampleRun is samples of one event and one batch, in order of time.
type sampleRun struct {
	event, batch int
	order        int // among the runs of its event
	first        time.Duration
	tape         *blob.Tape
}

// A pendingRow has the caller's numbers, and its stack's number in the table.
type pendingRow struct {
	Row
	event uint32
}

// storeSamples turns the waiting samples into a run for each of their events.
func (s *Sorter) storeSamples() error {
	order := s.order[:0]
	for i := range s.samples {
		order = append(order, radix.Item{Key: uint64(s.samples[i].Time), Index: i})
	}
	order = s.sorter.Sort(order)
	for i := range order {
		order[i].Key = uint64(s.samples[order[i].Index].event)
	}
	s.order = s.sorter.Sort(order)
	for rest := s.order; len(rest) > 0; {
		first := &s.samples[rest[0].Index]
		w, last := newRecordWriter(s.kept, s.segmentBytes), &Row{Time: first.Time}
		for w.Writer = s.buffer; len(rest) > 0 && rest[0].Key == uint64(first.event); rest = rest[1:] {
			row := &s.samples[rest[0].Index].Row
			w.writeSample(row, last)
			last = row
		}
		s.buffer = w.Writer[:0]
		tape, err := w.finish()
		if err != nil {
			return err
		}
		s.sampleRuns = append(s.sampleRuns, sampleRun{int(first.event), len(s.batches), len(s.sampleRuns), first.Time, tape})
	}
	s.samples = s.samples[:0]
	return nil
}

func (w *recordWriter) writeSample(s, before *Row) {
	w.Uint(uint64(s.Time - before.Time))
	w.Uint(s.Period ^ before.Period)
	w.Uint(uint64(uint32(s.CPU ^ before.CPU)))
	w.Writer = binary.LittleEndian.AppendUint64(w.Writer, uint64(s.Thread)<<32|uint64(s.Stack))
	w.endRecord()
}

// readSample replaces s, which must be the sample before.
func (r *recordReader) readSample(s *Row) {
	s.Time += time.Duration(r.Uint())
	s.Period ^= r.Uint()
	s.CPU ^= int32(r.Uint())
	numbers := binary.LittleEndian.Uint64(r.Bytes(8))
	s.Thread, s.Stack = uint32(numbers>>32), uint32(numbers)
}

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
