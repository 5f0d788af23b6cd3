package profile

import (
	"encoding/binary"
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
