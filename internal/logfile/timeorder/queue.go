package timeorder

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/blob"
)

// defaultMemory is how much may wait in a queue before it spills.
const defaultMemory = 32 << 20

// entryBytes is the memory that a waiting record takes beside its data.
const entryBytes = 128

// A Queue is the producer's end of a Stream.
type Queue struct {
	stream   *Stream
	memory   int
	size     batchSize
	halvings int // of size for the next batch, so that the first few come soon
	out      *batch
	free     []*buffer
	err      error

	strict, loose lane // a spilled run is strict, whatever its records were
	pinned        int  // buffers that waiting records point into
	spill         spillFile
}

// Err returns non-nil once the producer should give up.
func (q *Queue) Err() error { return q.err }

// SetLive has records reach the consumer sooner, for a recording that is going on. Its binaries may soon be gone.
func (q *Queue) SetLive() { q.size = liveBatch }

// Add queues a record whose Data w has just shown.
func (q *Queue) Add(w *Window, r *Record) {
	l := &q.strict
	if r.Loose {
		l = &q.loose
	}
	// Copying the whole of a struct that was just built would stall the CPU, for a tenth of a conversion's time.
	to := l.extend(r.key())
	to.Data, to.Time, to.Seq, to.Tag, to.buf = r.Data, r.Time, r.Seq, r.Tag, w.buf
	w.buf.queued++
	if w.buf.queued == 1 {
		q.pinned++
	}
	if q.pinned*bufferSize+(q.strict.waiting+q.loose.waiting)*entryBytes > q.memory {
		q.spillAll()
	}
}

// Deliver sends records, whose Data a window has just shown, ahead of all
// that are waiting.
func (q *Queue) Deliver(records ...Record) {
	q.out.records = append(q.out.records, records...)
	if len(q.out.records) >= q.size.records>>q.halvings {
		q.send()
	}
}

// Release delivers, in order, every waiting record whose time is at most limit.
func (q *Queue) Release(limit uint64) {
	q.merge(key{limit, math.MaxInt64}, true, q.Deliver)
	q.strict.compact()
	q.loose.compact()
}

// merge passes the records that come before end to emit, in order. If loosely
// is set, loose ones go a stretch of a run at a time.
func (q *Queue) merge(end key, loosely bool, emit func(...Record)) {
	q.strict.closeRun()
	q.loose.closeRun()
	for q.err == nil {
		l, bound := &q.strict, key{}
		if fence := earlier(q.strict.head(), end); q.loose.head().before(fence) {
			l = &q.loose
			if loosely {
				bound = fence
			}
		} else if fence == end {
			return
		}
		if l.runs[0].spilled != nil {
			q.emitSpilled(emit)
			continue
		}
		records := l.take(bound, q.size.records)
		emit(records...)
		q.unpin(records)
	}
}

// unpin notes that records no longer wait.
func (q *Queue) unpin(records []Record) {
	for i := range records {
		b := records[i].buf
		b.queued--
		if b.queued == 0 {
			q.pinned--
			if b.retired {
				q.retire(b)
			}
		}
	}
}

func (q *Queue) freeBuffer() *buffer {
	if len(q.free) == 0 {
		return &buffer{data: new([bufferSize]byte)}
	}
	b := q.free[len(q.free)-1]
	q.free, b.retired = q.free[:len(q.free)-1], false
	return b
}

// retire sends b after its last record, so that it comes back when that is consumed.
func (q *Queue) retire(b *buffer) {
	b.retired = true
	if b.queued > 0 {
		return
	}
	q.out.spent = append(q.out.spent, b)
	if len(q.out.spent) >= q.size.buffers>>q.halvings {
		q.send()
	}
}

func (q *Queue) send() {
	if q.err == nil {
		q.stream.full <- q.out // never blocks: it has room for every batch
		select {
		case q.out = <-q.stream.empty:
		case <-q.stream.closed:
			q.out, q.err = &batch{}, errClosed
		}
	}
	q.halvings = max(q.halvings-1, 0)
	q.free = append(q.free, q.out.spent...)
	q.out.records, q.out.spent = q.out.records[:0], q.out.spent[:0]
}

type key struct {
	time uint64
	seq  int64
}

// never comes after the key of any record.
var never = key{math.MaxUint64, math.MaxInt64}

func (r *Record) key() key { return key{r.Time, r.Seq} }

func (a key) before(b key) bool { return a.time < b.time || a.time == b.time && a.seq < b.seq }

func earlier(a, b key) key {
	if a.before(b) {
		return a
	}
	return b
}

// A lane is waiting records, as sorted runs.
type lane struct {
	records []Record // of the runs in memory, in order of arrival
	waiting int      // those of them that have not been taken
	runs    []run    // a heap
	open    int      // where the run that is still growing starts in records
}

// A run is records in order: records[next:end], or a part of the spill file.
// It is small enough to be moved in registers.
type run struct {
	head      key
	next, end int32
	spilled   *Window
}

// head returns the key of the first record that is in a closed run.
func (l *lane) head() key {
	if len(l.runs) == 0 {
		return never
	}
	return l.runs[0].head
}

// extend returns the place for a record with the key k.
func (l *lane) extend(k key) *Record {
	n := len(l.records)
	if n > l.open && k.before(l.records[n-1].key()) {
		l.closeRun()
	}
	if n == cap(l.records) {
		l.records = slices.Grow(l.records, n+1)
	}
	l.records = l.records[:n+1]
	l.waiting++
	return &l.records[n]
}

func (l *lane) closeRun() {
	if l.open < len(l.records) {
		l.push(run{head: l.records[l.open].key(), next: int32(l.open), end: int32(len(l.records))})
	}
	l.open = len(l.records)
}

// take removes the first record of the first run, which is in memory, and those
// that follow it there and come before bound, up to most. They are valid until the lane changes.
func (l *lane) take(bound key, most int) []Record {
	top := l.runs[0]
	rest, n := l.records[top.next:top.end], 1
	for most = min(len(rest), most); n < most && rest[n].key().before(bound); {
		n++
	}
	top.next += int32(n)
	if n < len(rest) {
		top.head = rest[n].key()
		l.replaceTop(top)
	} else {
		l.pop()
	}
	l.waiting -= n
	return rest[:n]
}

// compact reclaims the places of the records that were taken, once they are the majority.
func (l *lane) compact() {
	if l.waiting > len(l.records)/2 {
		return
	}
	runs := l.runs
	slices.SortFunc(runs, func(a, b run) int { return int(a.next - b.next) })
	l.runs = l.runs[:0]
	var kept int32
	for _, r := range runs {
		n := int32(copy(l.records[kept:], l.records[r.next:r.end]))
		r.next, r.end = kept, kept+n
		kept += n
		l.push(r)
	}
	l.records, l.open = l.records[:kept], int(kept)
}

// The heap is written out because container/heap's calls through an interface
// would cost more than the rest of a record's journey.

func (l *lane) push(r run) {
	l.runs = append(l.runs, r)
	for i := len(l.runs) - 1; i > 0 && l.runs[i].head.before(l.runs[(i-1)/2].head); i = (i - 1) / 2 {
		l.runs[i], l.runs[(i-1)/2] = l.runs[(i-1)/2], l.runs[i]
	}
}

func (l *lane) pop() {
	last := l.runs[len(l.runs)-1]
	l.runs = l.runs[:len(l.runs)-1]
	if len(l.runs) > 0 {
		l.replaceTop(last)
	}
}

// replaceTop puts r in the place of the first run.
func (l *lane) replaceTop(r run) {
	heap, hole := l.runs, 0
	for child := 1; child < len(heap); hole, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].head.before(heap[child].head) {
			child++
		}
		if !heap[child].head.before(r.head) {
			break
		}
		heap[hole] = heap[child]
	}
	heap[hole] = r
}

// A spilled record is its time, seq, tag and length, then its data.
const spillHeaderSize = 24

// A spillFile holds sorted runs that did not fit in memory.
type spillFile struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
	record [1]Record // the one being read back
}

func (s *spillFile) close() {
	if s.file != nil {
		_ = s.file.Close() // its contents are no longer wanted
	}
}

// spillAll merges the runs in memory into one run on disk.
func (q *Queue) spillAll() {
	var onDisk []run
	runs := q.strict.runs
	q.strict.runs = runs[:0]
	for _, r := range runs {
		if r.spilled != nil {
			onDisk = append(onDisk, r)
		} else {
			q.strict.push(r)
		}
	}
	if len(onDisk) == 0 {
		q.spill.size = 0 // all that it held has been read
	}
	spilled, err := q.writeRun()
	if err != nil {
		q.err = cmp.Or(q.err, fmt.Errorf("putting records in order: %w; free some space or set TMPDIR to another disk", err))
		return
	}
	q.strict.compact()
	q.loose.compact()
	for _, r := range append(onDisk, spilled) {
		q.strict.push(r)
	}
}

func (q *Queue) writeRun() (run, error) {
	s := &q.spill
	if s.file == nil {
		file, err := blob.TempFile()
		if err != nil {
			return run{}, err
		}
		s.file, s.writer = file, bufio.NewWriterSize(nil, bufferSize)
	}
	start, head := s.size, never
	s.writer.Reset(io.NewOffsetWriter(s.file, start))
	header := make([]byte, spillHeaderSize)
	// The order is exact, since a strict record may yet come between any two.
	q.merge(never, false, func(records ...Record) {
		for _, r := range records {
			head = earlier(head, r.key())
			binary.NativeEndian.PutUint64(header, r.Time)
			binary.NativeEndian.PutUint64(header[8:], uint64(r.Seq))
			binary.NativeEndian.PutUint32(header[16:], uint32(r.Tag))
			binary.NativeEndian.PutUint32(header[20:], uint32(len(r.Data)))
			_, _ = s.writer.Write(header) // Flush reports any error
			_, _ = s.writer.Write(r.Data)
			s.size += int64(spillHeaderSize + len(r.Data))
		}
	})
	return run{head: head, spilled: NewWindow(q, io.NewSectionReader(s.file, start, s.size-start), 0)}, s.writer.Flush()
}

// emitSpilled emits the first strict record, which is on disk.
func (q *Queue) emitSpilled(emit func(...Record)) {
	top := q.strict.runs[0]
	w := top.spilled
	if header := w.Peek(spillHeaderSize); len(header) == spillHeaderSize {
		tag, size := binary.NativeEndian.Uint32(header[16:]), spillHeaderSize+int(binary.NativeEndian.Uint32(header[20:]))
		if whole := w.Peek(size); len(whole) == size {
			q.spill.record[0] = Record{Data: whole[spillHeaderSize:], Time: top.head.time, Seq: top.head.seq, Tag: int32(tag)}
			emit(q.spill.record[:]...)
			w.Advance(size)
		}
	}
	next := w.Peek(spillHeaderSize)
	q.err = cmp.Or(q.err, w.Err())
	if len(next) < spillHeaderSize {
		w.Close()
		q.strict.pop()
		return
	}
	top.head = key{binary.NativeEndian.Uint64(next), int64(binary.NativeEndian.Uint64(next[8:]))}
	q.strict.replaceTop(top)
}
