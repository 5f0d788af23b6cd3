// Package timeorder puts the records of a log in time order, on a core of its
// own and in bounded memory.
//
// A producer reads the log through a [Window] and adds each record to a
// [Queue]. Logs are made of runs that are already sorted, one for each flush of
// a CPU's buffer, so the queue merges runs of pointers and never sorts or
// copies records. Only when too much is waiting does it spill to a temporary
// file. The consumer takes the records from a [Stream].
package timeorder

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math"
	"sync/atomic"
)

// A Record is one record of a log. Records are ordered by Time, then by Seq.
type Record struct {
	Data []byte
	Time uint64
	Seq  int64 // the position in the file
	Tag  int32 // for the producer's own use
	// Loose lets it change places with other loose records, but with no strict
	// one. That saves interleaving the runs record by record.
	Loose bool

	buf *buffer // that Data is in, while it waits
}

// A batch carries records to the consumer, and comes back to be used again.
type batch struct {
	records []Record
	spent   []*buffer // free once the batch has been consumed
}

const batchCount = 3

// A batchSize is where a batch ends. Only large records get as far as the buffers.
type batchSize struct{ records, buffers int }

var (
	// More takes memory, and with less the cores that unwind stacks are often asleep.
	usualBatch = batchSize{records: 4096, buffers: 24}
	liveBatch  = batchSize{records: 2048, buffers: 8}
)

var errClosed = fmt.Errorf("reading the log: %w", fs.ErrClosed)

// A Stream is the consumer's end. Only Close is safe for concurrent use.
type Stream struct {
	// BeforeReuse, if set, keeps the Data of each record valid until Next calls it.
	BeforeReuse func()

	full, empty chan *batch
	closed      chan struct{}
	isClosed    atomic.Bool // which is quicker to ask than closed
	err         error       // set before full is closed

	current *batch
	// rest is what is left of current. Reading that itself for each record would
	// share a cache line with the batch that the producer is filling.
	rest []Record
}

// Start runs produce on a new goroutine. When it returns, the records still in
// the queue are delivered, and then its error, or io.EOF.
func Start(produce func(*Queue) error) *Stream { return start(defaultMemory, produce) }

func start(memory int, produce func(*Queue) error) *Stream {
	s := &Stream{
		full: make(chan *batch, batchCount), empty: make(chan *batch, batchCount), closed: make(chan struct{}),
		current: &batch{},
	}
	for range batchCount - 2 { // each end holds one
		s.empty <- &batch{}
	}
	go func() {
		defer close(s.full)
		q := &Queue{stream: s, memory: memory, size: usualBatch, halvings: 3, out: &batch{}}
		defer q.spill.close()
		err := produce(q)
		q.Release(math.MaxUint64)
		q.send()
		s.err = cmp.Or(q.err, err, io.EOF)
	}()
	return s
}

// Next returns the next record, which is valid until the following call.
func (s *Stream) Next() (*Record, error) {
	for len(s.rest) == 0 {
		if s.BeforeReuse != nil {
			s.BeforeReuse()
		}
		var b *batch
		select {
		case b = <-s.full:
		case <-s.closed:
			return nil, errClosed
		}
		if b == nil {
			s.current, s.empty, s.rest = nil, nil, nil // which frees the buffers
			return nil, s.err
		}
		s.empty <- s.current
		s.current, s.rest = b, b.records
	}
	next := &s.rest[0]
	s.rest = s.rest[1:]
	return next, nil
}

// Close tells the producer to stop, and ends a Next that waits for it. It does
// not wait itself, since the producer may be blocked on a pipe.
func (s *Stream) Close() {
	if !s.isClosed.Swap(true) {
		close(s.closed)
	}
}

// CheckOpen returns an error that wraps fs.ErrClosed once Close has been called.
func (s *Stream) CheckOpen() error {
	if s.isClosed.Load() {
		return errClosed
	}
	return nil
}
