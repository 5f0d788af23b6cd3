// Package perfdata reads the logs of Linux perf record, as [process.Event]
// values in time order.
//
// It reads regular files, pipe mode and --threads directories, of either byte
// order and word size, compressed with -z or not. It skips what newer versions
// of perf have added. Memory does not grow with the log.
package perfdata

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"io"
	"math"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/image"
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
	// BeforeReuse, if set, keeps the Stack of each snapshot valid until Next calls
	// it, so that several can be unwound at once without a copy.
	BeforeReuse func()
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
	schedule schedule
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
	return newReader(log, options, origin{hasThreads: len(threads) > 0}), nil
}

// NewPipeReader reads a log that perf record -o - wrote, from a stream.
func NewPipeReader(r io.Reader, options Options) (*Reader, error) {
	log, err := perfrecord.OpenPipe(r, options.limits())
	if err != nil {
		return nil, err
	}
	return newReader(log, options, origin{isPipe: true}), nil
}

// An origin is where a log's records come from.
type origin struct{ hasThreads, isPipe bool }

func newReader(log *perfrecord.Log, options Options, from origin) *Reader {
	r := &Reader{options: options, header: log.Header.Clone(), processOf: make(map[int32]int32)}
	r.recording.System = "linux"
	r.stream = timeorder.Start(func(queue *timeorder.Queue) error {
		if from.isPipe {
			queue.SetLive()
		}
		o := orderer{queue: queue, header: log.Header, options: options, trustRounds: !from.hasThreads}
		return log.Scan(queue, o.add)
	})
	r.stream.BeforeReuse = options.BeforeReuse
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
			r.ended, r.described.current = err, false // the schedule is complete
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

// An orderer queues records by time, as perf's ordered_events does. perf drains
// one CPU's buffer after another, so a sample often precedes its mapping.
type orderer struct {
	queue   *timeorder.Queue
	header  *perfrecord.Header
	options Options
	// trustRounds is false where other files hold records of the same times.
	trustRounds bool

	seq    int64
	latest uint64 // the highest time so far
	limit  uint64 // what latest was a round ago
}

func (o *orderer) add(item *perfrecord.Item) error {
	if item.Type == perfrecord.TypeFinishedRound && o.trustRounds {
		// Every buffer has been drained since the last round, so nothing older can come.
		o.queue.Release(o.limit)
		o.limit = o.latest
		return o.queue.Err()
	}
	o.seq++
	var r timeorder.Record // a literal would be built and then copied
	r.Data, r.Time, r.Seq, r.Tag = item.Data, item.Time, o.seq, int32(item.Attr)
	// Without trailers only samples have times, and file order is all there is.
	if r.Time == 0 || r.Time == math.MaxUint64 || !o.header.Attrs[item.Attr].HasTrailer() {
		o.queue.Deliver(r)
		return o.queue.Err()
	}
	o.latest = max(o.latest, r.Time)
	r.Loose = o.options.UnorderedSamples && item.Type == perfrecord.TypeSample && o.isOrderIndependent(item)
	o.queue.Add(item.Window, &r)
	return o.queue.Err()
}

// isOrderIndependent reports whether a sample means the same whichever others came before it.
// Running totals do not, nor does a sample that must find room to wait for its user chain.
func (o *orderer) isOrderIndependent(sample *perfrecord.Item) bool {
	if o.header.Attrs[sample.Attr].HasReadings() {
		return false
	}
	if o.options.SkipChains {
		return true
	}
	_, waits := deferredCookie(sample.Order, sample.Parts.Chain)
	return !waits
}

// A description says how much of the header is in the recording, which callers
// ask for once for each image and event.
type description struct {
	current  bool // but for the build IDs
	buildIDs int
	known    map[[2]string]bool // paths and their IDs
}

// Recording returns what the log has said about itself so far. Call it again
// after the last event: in pipe mode, names and build IDs can come late.
func (r *Reader) Recording() *process.Recording {
	if !r.described.current {
		r.describe()
	}
	for _, entry := range r.header.BuildIDs[r.described.buildIDs:] {
		r.addBuildID(entry)
	}
	r.described.current, r.described.buildIDs = true, len(r.header.BuildIDs)
	return &r.recording
}

func (r *Reader) describe() {
	h, rec := r.header, &r.recording
	rec.Arch, rec.Host, rec.Release, rec.Start = h.Arch, h.Host, h.Release, h.Start
	rec.CPU = cmp.Or(h.CPUID, h.CPUDesc)
	rec.TicksPerSecond = uint64(time.Second)
	h.BindNames()
	rec.Counters = rec.Counters[:0]
	for _, attr := range h.Attrs {
		rec.Counters = append(rec.Counters, process.Counter{Name: attr.Name(), Unit: unitOf(attr), Mode: attr.Mode()})
		rec.Monotonic = rec.Monotonic || attr.Monotonic
		if !attr.HasTime() && !attr.IsDummy() {
			rec.TicksPerSecond = 0
		}
	}
	if r.ended != nil {
		r.schedule.describe(h, rec.Counters)
	}
}

func unitOf(attr *perfrecord.Attr) process.Unit {
	switch {
	case attr.IsClock(), attr.IsOffCPU():
		return process.Nanoseconds
	case attr.Freq && !attr.HasPeriod():
		return process.Samples
	}
	return process.Events
}

func (r *Reader) addBuildID(entry perfrecord.BuildID) {
	path := strings.TrimSuffix(entry.Path, deletedSuffix)
	switch mode := cpuMode(entry.Misc); {
	case mode == process.GuestKernel || mode == process.GuestUser, len(bytes.Trim(entry.ID, "\x00")) == 0:
		return
	case mode == process.Kernel && isModule(path):
		path = image.ModuleIdentity(path).Path
	case mode == process.Kernel: // it may be named by the path of a vmlinux
		path = image.KernelIdentity("").Path
	}
	if r.recording.BuildIDs == nil {
		r.recording.BuildIDs, r.described.known = make(map[string][]string), make(map[[2]string]bool)
	}
	if id := hex.EncodeToString(entry.ID); !r.described.known[[2]string{path, id}] {
		r.described.known[[2]string{path, id}] = true
		r.recording.BuildIDs[path] = append(r.recording.BuildIDs[path], id)
	}
}

// isModule tells modules from the kernel, and from BPF programs, whose names are bare.
func isModule(name string) bool {
	for _, compression := range []string{".gz", ".xz", ".zst"} {
		name = strings.TrimSuffix(name, compression)
	}
	return strings.HasSuffix(name, ".ko") || strings.HasPrefix(name, "bpf_") ||
		strings.HasPrefix(name, "[") && !strings.HasPrefix(name, kernelMapPrefix)
}
