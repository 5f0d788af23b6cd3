// Package perfdata reads the logs of Linux perf record, as [process.Event]
// values in time order.
//
// It reads regular files, pipe mode and --threads directories, of either byte
// order and word size, compressed with -z or not. It skips what newer versions
// of perf have added. Memory does not grow with the log.
package perfdata

import (
	"io"

	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/internal/logfile/timeorder"
	"github.com/mkgmon/mkgmon/process"
)

// Options changes what a Reader does. The zero value reads everything.
type Options struct {
	// SkipChains leaves out call chains, branches and stack snapshots.
	SkipChains bool
	// UnorderedSamples lets the samples between two other events come in any
	// order. That is faster, and enough for counting them.
	UnorderedSamples bool
	// MaxEvents limits the events that a log may declare. MaxExpansion limits
	// the bytes that each compressed byte may give, after the first GiB. Zero
	// means a default that real logs do not reach.
	MaxEvents, MaxExpansion int64
}

func (o Options) limits() limit.Set {
	return limit.Set{limit.Events: o.MaxEvents, limit.Expansion: o.MaxExpansion}
}

// A Reader reads one log. It reads ahead on a goroutine of its own, which
// Close ends. Only Close may be called while another method runs.
type Reader struct {
	options   Options
	stream    *timeorder.Stream
	header    *perfrecord.Header
	recording process.Recording
	paths     intern.Table
	described description
	latest    uint64          // the highest real time so far
	processOf map[int32]int32 // for each live thread but main ones

	parts    perfrecord.Parts
	chains   chainBuffers
	group    groupState
	deferred deferredSamples
	ended    error
}

// NewReader reads the header of a log of size bytes. For a directory made by
// perf record --threads, file is its "data" and threads are data.0, data.1 and
// so on.
func NewReader(file io.ReaderAt, size int64, options Options, threads ...io.Reader) (*Reader, error) {
	log, err := perfrecord.Open(io.NewSectionReader(file, 0, size), threads, options.limits())
	if err != nil {
		return nil, err
	}
	return newReader(log, options, len(threads) == 0), nil
}

// NewPipeReader reads a log that perf record -o - wrote, from a stream.
func NewPipeReader(r io.Reader, options Options) (*Reader, error) {
	log, err := perfrecord.OpenPipe(r, options.limits())
	if err != nil {
		return nil, err
	}
	return newReader(log, options, true), nil
}

func newReader(log *perfrecord.Log, options Options, trustRounds bool) *Reader {
	r := &Reader{options: options, header: log.Header.Clone(), processOf: make(map[int32]int32)}
	r.recording.System = "linux"
	r.stream = timeorder.Start(func(queue *timeorder.Queue) error {
		o := orderer{queue: queue, header: log.Header, options: options, trustRounds: trustRounds}
		return log.Scan(queue, o.add)
	})
	return r
}

// Next stores the next event in e. It returns io.EOF after the last one, or a
// *[process.DamageError] if the log is cut short, unfinished or damaged. Slices
// in e are valid only until the following call.
func (r *Reader) Next(e *process.Event) error {
	for {
		if err := r.stream.CheckOpen(); err != nil {
			return err
		}
		if len(r.group.shares) > 0 {
			r.group.next(e)
			return nil
		}
		if len(r.deferred.ready) > 0 {
			if r.nextDeferred(e) {
				return nil
			}
			continue
		}
		if r.ended != nil {
			return r.ended
		}
		queued, err := r.stream.Next()
		if err != nil {
			r.ended = err
			r.deferred.releaseAll()
			continue
		}
		e.Time = queued.Time
		if e.Time > r.latest && e.Time < offCPUSumsTime {
			r.latest = e.Time
		}
		var record perfrecord.Record
		record.Set(r.header.Order, queued.Data)
		if r.decode(&record, int(queued.Tag), e) {
			return nil
		}
	}
}

// Close stops reading: Next then returns an error that wraps [io/fs.ErrClosed].
// It does not close the log's files.
func (r *Reader) Close() error {
	r.stream.Close()
	return nil
}
