// Package stacksort adds up equal stacks and sorts them, in bounded memory. It is
// an external merge sort: a hash table counts stacks until it is full, each such
// batch is sorted into a run on a temporary file, and the runs are merged.
//
// A stack is an event, a process name (comm) and frames, all of them numbers.
package stacksort

import (
	"context"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/radix"
)

// A Count is a number of samples and the sum of their periods.
type Count struct{ Samples, Weight uint64 }

// Add adds other to c.
func (c *Count) Add(other Count) {
	c.Samples += other.Samples
	c.Weight += other.Weight
}

// A Row is one sample of a timeline. Stack is the index of its stack in its event.
type Row struct {
	Time   time.Duration
	Period uint64
	Thread uint32
	CPU    int32
	Stack  uint32
}

// A Numbering has the final number for each that the stacks were added with.
// Several may have the same. Stacks are sorted by the final ones.
type Numbering struct {
	Events, Comms, Frames []uint32
	FrameCount            int // of the final frames
}

// A Sorter takes stacks in any order, and gives the same result for any budget.
// It is not safe for concurrent use.
type Sorter struct {
	tableBytes   int64
	segmentBytes int         // of the tapes that are read side by side
	scratch      *blob.Spool // for what is needed only until Sort returns
	kept         *blob.Spool // for the timeline
	err          error

	group   []uint32 // entries on their way to the table
	grouped int
	table   stackTable
	batches []*batch // that have left the table

	samples    []pendingRow // not yet in a run; the last ones are those of group
	order      []radix.Item
	sorter     radix.Sorter
	buffer     []byte
	sampleRuns []sampleRun
}

// NewSorter returns an empty Sorter that holds stacks in about budget bytes.
func NewSorter(budget int64) *Sorter {
	// Each worker holds a batch. The other half is left to the garbage collector.
	tableBytes := min(max(budget/2/workers, chunkWords*wordBytes), maxArenaBytes)
	const runsAtLeast = 64 // can be merged in the memory that the table had
	return &Sorter{
		tableBytes: tableBytes, segmentBytes: int(min(tableBytes/runsAtLeast, maxSegmentBytes)),
		scratch: &blob.Spool{}, kept: &blob.Spool{},
	}
}

// Add counts a stack of 1 to 32,768 frames. It does not keep frames.
func (s *Sorter) Add(event int, comm uint32, frames []uint32, count Count) {
	s.group = appendEntry(s.group, event, comm, frames, count)
	s.grouped++
	if s.grouped == groupSize {
		s.countGroup()
	}
}

// AddRow gives the next stack a row of the timeline. Either every stack has one, or none.
func (s *Sorter) AddRow(event int, at time.Duration, period uint64, thread uint32, cpu int32) {
	s.samples = append(s.samples, pendingRow{})
	row := &s.samples[len(s.samples)-1] // a literal would be built and then copied, which stalls the CPU
	row.Time, row.Period, row.Thread, row.CPU, row.event = at, period, thread, cpu, uint32(event)
}

// Err returns the failure of the temporary file, if any, which Sort will return too.
func (s *Sorter) Err() error { return s.err }

// HasSpilled reports whether the stacks have outgrown the budget.
func (s *Sorter) HasSpilled() bool { return len(s.batches) > 0 }

func (s *Sorter) countGroup() {
	if s.err == nil {
		s.err = s.count()
	}
	if s.err != nil {
		s.samples = nil
	}
	s.group, s.grouped = s.group[:0], 0
}

func (s *Sorter) count() error {
	var numbers [groupSize]uint32
	s.table.add(s.group, &numbers)
	if len(s.samples) > 0 {
		grouped := s.samples[len(s.samples)-s.grouped:]
		for i := range grouped {
			grouped[i].Stack = numbers[i]
		}
	}
	isFull := s.table.bytes() > s.tableBytes
	if isFull || len(s.samples) >= runSamples {
		if err := s.storeSamples(); err != nil {
			return err
		}
	}
	if isFull {
		return s.spill()
	}
	return nil
}

// Sort passes to emit the stacks of each event that has any. Its last stage needs
// only one core, and it calls idle, once or more, when it has no further use for another.
// keepIndexes makes Indexes and Timelines possible. Nothing can be added afterwards.
func (s *Sorter) Sort(ctx context.Context, n *Numbering, keepIndexes bool, idle func(), emit func(event int, stacks Sorted)) error {
	s.countGroup()
	if s.err != nil {
		return s.err
	}
	if err := s.storeSamples(); err != nil {
		return err
	}
	if err := s.sortBatches(ctx, n, idle); err != nil {
		return err
	}
	return s.mergeRuns(ctx, n.FrameCount, keepIndexes, emit)
}
