package timeorder

import (
	"math"
	"slices"
)

// defaultMemory is how much may wait in a queue before it spills.
const defaultMemory = 32 << 20

// entryBytes is the memory that a waiting record takes beside its data.
const entryBytes = 128

// A Queue is the producer's end of a Stream.
type Queue struct {
	stream *Stream
	memory int
	out    *batch
	free   []*buffer
	err    error

	entries []entry // of the runs in memory, in order of arrival
	waiting int     // entries that have not been released
	pinned  int     // buffers that those point into
	runs    []run   // a heap, but for the open run
	open    run     // the run that is growing, at the end of entries
	spill   spillFile
}

type entry struct {
	Record
	buf *buffer
}

type key struct {
	time uint64
	seq  int64
}

// set copies field by field. Copying the whole of a struct that was just built
// stalls the CPU, for a tenth of a conversion's time.
func (r *Record) set(from *Record) {
	r.Data, r.Time, r.Seq, r.Tag = from.Data, from.Time, from.Seq, from.Tag
}

func (r *Record) key() key { return key{r.Time, r.Seq} }

func (a key) before(b key) bool { return a.time < b.time || a.time == b.time && a.seq < b.seq }

// A run is records in order: entries[next:end], or a part of the spill file.
// It is small enough to be moved in registers.
type run struct {
	head      key
	next, end int32
	spilled   *Window
}

// Err returns non-nil once the producer should give up.
func (q *Queue) Err() error { return q.err }

// Add queues a record whose Data w has just shown.
func (q *Queue) Add(w *Window, r *Record) {
	if q.open.next < q.open.end && r.key().before(q.entries[q.open.end-1].key()) {
		q.closeRun()
	}
	if q.open.next == q.open.end {
		q.open = run{head: r.key(), next: int32(len(q.entries)), end: int32(len(q.entries))}
	}
	q.entries = append(q.entries, entry{})
	added := &q.entries[len(q.entries)-1]
	added.set(r)
	added.buf = w.buf
	q.open.end++
	q.waiting++
	if w.buf.queued++; w.buf.queued == 1 {
		q.pinned++
	}
	if q.pinned*bufferSize+q.waiting*entryBytes > q.memory {
		q.spillAll()
	}
}

// Deliver sends a record, whose Data a window has just shown, ahead of all
// that are waiting.
func (q *Queue) Deliver(r *Record) {
	q.out.records = append(q.out.records, Record{})
	if q.out.records[len(q.out.records)-1].set(r); len(q.out.records) >= batchRecords {
		q.send()
	}
}

// Release delivers, in order, every waiting record whose time is at most limit.
func (q *Queue) Release(limit uint64) {
	q.closeRun()
	q.merge(key{limit, math.MaxInt64}, q.Deliver)
	q.compact()
}

func (q *Queue) closeRun() {
	if q.open.next < q.open.end {
		q.push(q.open)
	}
	q.open = run{}
}

// merge passes the records up to last to emit, in order.
func (q *Queue) merge(last key, emit func(*Record)) {
	for len(q.runs) > 0 && !last.before(q.runs[0].head) && q.err == nil {
		top := &q.runs[0]
		var more bool
		if top.spilled != nil {
			more = q.emitSpilled(top, emit)
		} else {
			more = q.emitEntry(top, emit)
		}
		if !more {
			*top = q.runs[len(q.runs)-1]
			q.runs = q.runs[:len(q.runs)-1]
		}
		q.siftDown()
	}
}

func (q *Queue) emitEntry(r *run, emit func(*Record)) (more bool) {
	e := &q.entries[r.next]
	emit(&e.Record)
	q.waiting--
	if e.buf.queued--; e.buf.queued == 0 {
		if q.pinned--; e.buf.retired {
			q.retire(e.buf)
		}
	}
	if r.next++; r.next == r.end {
		return false
	}
	r.head = q.entries[r.next].key()
	return true
}

// compact reclaims the entries of released records, once they are the majority.
func (q *Queue) compact() {
	if q.waiting > len(q.entries)/2 {
		return
	}
	runs := q.runs
	slices.SortFunc(runs, func(a, b run) int { return int(a.next - b.next) })
	q.runs = q.runs[:0]
	var kept int32
	for _, r := range runs {
		n := int32(copy(q.entries[kept:], q.entries[r.next:r.end]))
		r.next, r.end = kept, kept+n
		kept += n
		q.push(r)
	}
	q.entries = q.entries[:kept]
}

// The heap is written out because container/heap's calls through an interface
// would cost more than the rest of a record's journey.

func (q *Queue) push(r run) {
	q.runs = append(q.runs, r)
	for i := len(q.runs) - 1; i > 0 && q.runs[i].head.before(q.runs[(i-1)/2].head); i = (i - 1) / 2 {
		q.runs[i], q.runs[(i-1)/2] = q.runs[(i-1)/2], q.runs[i]
	}
}

func (q *Queue) siftDown() {
	for i, child := 0, 1; child < len(q.runs); i, child = child, 2*child+1 {
		if child+1 < len(q.runs) && q.runs[child+1].head.before(q.runs[child].head) {
			child++
		}
		if !q.runs[child].head.before(q.runs[i].head) {
			return
		}
		q.runs[i], q.runs[child] = q.runs[child], q.runs[i]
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
	if b.retired = true; b.queued > 0 {
		return
	}
	if q.out.spent = append(q.out.spent, b); len(q.out.spent) >= batchBuffers {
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
	q.free = append(q.free, q.out.spent...)
	q.out.records, q.out.spent = q.out.records[:0], q.out.spent[:0]
}
