// Package pmclog reads the logs of FreeBSD's hwpmc, which pmcstat -O and pmc
// record write, as [process.Event] values.
//
// It reads every released generation, from FreeBSD 6 on, of either word size
// and byte order, on any machine. Memory does not grow with the log.
package pmclog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/logfile/timeorder"
	"github.com/mkgmon/mkgmon/process"
)

// Options changes what a Reader does. The zero value reads everything.
type Options struct {
	// SkipChains leaves out call chains.
	SkipChains bool
	// UnorderedSamples lets the samples between two other events come in any
	// order. That is faster, and enough for counting them.
	UnorderedSamples bool
	// Version (1 to 3, 9 or 10) and WordSize (4 or 8) replace what is inferred
	// from the log, unless they are 0.
	Version, WordSize int
	// MaxEvents limits the events that a log may declare. Zero means a default
	// that real logs do not reach.
	MaxEvents int64
	// Locate returns the path of an image's ELF file on this machine, or "". The
	// log says only where a mapping starts: without its file, a mapping reaches
	// the next one, and the run-time linker of an executable is not known.
	Locate func(image.Identity) string
}

// A Reader reads one log. It reads ahead on a goroutine of its own, which
// Close ends. Only Close may be called while another method runs.
type Reader struct {
	options   Options
	log       *pmcrecord.Log
	stream    *timeorder.Stream
	recording process.Recording
	counters  *counters
	placer    placer

	record  pmcrecord.Record
	chain   []uint64
	pending []process.Event // the rest of those that one record stands for
}

// NewReader starts to read a log of size bytes. Events come in the order of
// their time stamps from version 9 on, and in file order before.
func NewReader(file io.ReaderAt, size int64, options Options) (*Reader, error) {
	if w := options.WordSize; w != 0 && w != 4 && w != 8 {
		return nil, fmt.Errorf("word size %d is neither 4 nor 8", w)
	}
	log, err := pmcrecord.Open(io.NewSectionReader(file, 0, size), options.Version, options.WordSize)
	if err != nil {
		return nil, err
	}
	r := &Reader{options: options, log: log}
	r.recording = process.Recording{System: "freebsd", Release: log.Wrapper.Release, CPU: log.CPU(), LibrariesNotLogged: log.Major == 1}
	r.counters = newCounters(log, limit.Set{limit.Events: options.MaxEvents}, &r.recording)
	r.placer = placer{log: log, locate: options.Locate, recording: &r.recording}
	if log.Major == 1 {
		r.pending = append(r.pending, r.placer.mapIn(kernelPID, 0, "kernel"))
	}
	r.stream = timeorder.Start(r.producer())
	return r, nil
}

// producer returns what puts the records in order, by the log's kind of clock.
func (r *Reader) producer() func(*timeorder.Queue) error {
	log, looseSamples := r.log, r.options.UnorderedSamples
	if !log.Stamped() {
		r.recording.TicksPerSecond = second
		return func(queue *timeorder.Queue) error { return inFileOrder(log, queue) }
	}
	r.recording.TicksPerSecond = log.Init.Values[pmcrecord.TSCFreq] // 0 off x86
	r.setStart(log.Init.Seconds, log.Init.Nanos)
	// A sample's stamp can be older than that of its counter's allocation.
	chunks, fault := indexChunks(log, r.counters.allocateFirst)
	if log.StampsWrap() {
		return func(queue *timeorder.Queue) error { return inWidenedOrder(log, queue, looseSamples) }
	}
	return func(queue *timeorder.Queue) error { return inTimeOrder(log, queue, chunks, looseSamples, fault) }
}

func (r *Reader) setStart(seconds, nanos int64) {
	const year2200 = 7_258_118_400
	if seconds > 0 && seconds < year2200 && r.recording.Start.IsZero() {
		r.recording.Start = time.Unix(seconds, nanos%int64(time.Second)).UTC()
	}
}

// Next stores the next event in e. It returns io.EOF after the last one, or a
// *[process.DamageError] if the log is cut short or damaged. Slices in e are
// valid only until the following call.
func (r *Reader) Next(e *process.Event) error {
	if err := r.stream.CheckOpen(); err != nil {
		return err
	}
	for len(r.pending) == 0 {
		queued, err := r.stream.Next()
		if err != nil {
			return err
		}
		if !r.log.Decode(queued.Data, &r.record) {
			return errChanged
		}
		if t := r.record.Type; t == pmcrecord.CallChain || t == pmcrecord.PCSample {
			e.Time = queued.Time
			return r.decodeSample(e)
		}
		if err := r.decode(queued.Data); err != nil {
			return err
		}
		for i := range r.pending {
			r.pending[i].Time = queued.Time
		}
	}
	*e, r.pending = r.pending[0], r.pending[1:]
	return nil
}

// Recording returns what the log has said about itself so far.
func (r *Reader) Recording() *process.Recording {
	r.recording.Counters = r.counters.named()
	return &r.recording
}

// Close stops reading: Next then returns an error that wraps [io/fs.ErrClosed].
// It does not close the log's file.
func (r *Reader) Close() error {
	r.stream.Close()
	return nil
}

// Each CPU fills a buffer of its own, and an idle one may flush it only when
// the recording ends. Nothing in the log says how late a record can be. So a
// first pass notes the oldest stamp in each chunk of the file, and the second
// reads the chunks in that order: a record's turn has come once it is older
// than every chunk not yet read.

const chunkBytes = 64 << 10

var errChanged = errors.New("the file changed while it was being read; run again when nothing is writing it")

// indexChunks returns the chunks that precede any fault, the oldest first.
func indexChunks(log *pmcrecord.Log, allocate func(*pmcrecord.Record) error) ([]pmcrecord.Chunk, error) {
	chunks, err := log.Index(chunkBytes, func(r *pmcrecord.Record) error {
		if r.Type == pmcrecord.Allocate || r.Type == pmcrecord.AllocateDynamic {
			return allocate(r)
		}
		return nil
	})
	slices.SortStableFunc(chunks, func(a, b pmcrecord.Chunk) int { return cmp.Compare(a.Oldest, b.Oldest) })
	return chunks, err
}

// inTimeOrder ends with fault, which is what ended the first pass.
func inTimeOrder(log *pmcrecord.Log, queue *timeorder.Queue, chunks []pmcrecord.Chunk, looseSamples bool, fault error) error {
	w := timeorder.NewWindow(queue, nil, 0)
	defer w.Close()
	var r timeorder.Record
	for _, c := range chunks {
		if c.Oldest > 0 {
			queue.Release(c.Oldest - 1)
		}
		w.Reset(io.LimitReader(log.From(c.Start), c.End-c.Start), c.Start)
		for w.Offset() < c.End && queue.Err() == nil {
			data, damage := log.Frame(w)
			if damage != "" {
				return cmp.Or(w.Err(), errChanged)
			}
			r.Data, r.Time, r.Seq, r.Loose = data, log.Stamp(data), w.Offset(), looseSamples && log.IsChain(data)
			queue.Add(w, &r)
			w.Advance(len(data))
		}
	}
	return fault
}

// inWidenedOrder serves stamps that wrap. Only a pass in file order can widen
// them, so every record waits for its end.
func inWidenedOrder(log *pmcrecord.Log, queue *timeorder.Queue, looseSamples bool) error {
	clock := newCycleClock()
	return log.Scan(queue, func(item *pmcrecord.Item) error {
		queue.Add(item.Window, &timeorder.Record{
			Data: item.Data, Time: clock.timeOf(&item.Record, uint32(log.Stamp(item.Data))), Seq: item.Offset,
			Loose: looseSamples && item.Type == pmcrecord.CallChain,
		})
		return queue.Err()
	})
}

// inFileOrder serves the old logs, which have one buffer for all CPUs.
func inFileOrder(log *pmcrecord.Log, queue *timeorder.Queue) error {
	clock := wallClock{log: log}
	return log.Scan(queue, func(item *pmcrecord.Item) error {
		queue.Deliver(timeorder.Record{Data: item.Data, Time: clock.timeOf(item)})
		return queue.Err()
	})
}
