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
	runs    []run   // a heap
	open    int     // where the run that is still growing starts in entries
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
	n := len(q.entries)
	if n > q.open && r.key().before(q.entries[n-1].key()) {
		q.closeRun()
	}
	if n == cap(q.entries) {
		q.entries = slices.Grow(q.entries, 1)
	}
	q.entries = q.entries[:n+1]
	// Copying the whole of a struct that was just built would stall the CPU, for a tenth of a conversion's time.
	e := &q.entries[n]
	e.Data, e.Time, e.Seq, e.Tag, e.buf = r.Data, r.Time, r.Seq, r.Tag, w.buf
	if w.buf.queued++; w.buf.queued == 1 {
		q.pinned++
	}
	if q.waiting++; q.pinned*bufferSize+q.waiting*entryBytes > q.memory {
		q.spillAll()
	}
}

// Deliver sends a record, whose Data a window has just shown, ahead of all
// that are waiting.
func (q *Queue) Deliver(r *Record) {
	if q.out.records = append(q.out.records, *r); len(q.out.records) >= batchRecords {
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
	if q.open < len(q.entries) {
		q.push(run{head: q.entries[q.open].key(), next: int32(q.open), end: int32(len(q.entries))})
	}
	q.open = len(q.entries)
}

// merge passes the records up to last to emit, in order.
func (q *Queue) merge(last key, emit func(*Record)) {
	for len(q.runs) > 0 && !last.before(q.runs[0].head) && q.err == nil {
		top := q.runs[0]
		var more bool
		if top.spilled != nil {
			top.head, more = q.emitSpilled(top, emit)
		} else {
			e := &q.entries[top.next]
			emit(&e.Record)
			q.unpin(e.buf)
			top.next++
			if more = top.next < top.end; more {
				top.head = q.entries[top.next].key()
			}
		}
		if !more {
			top, q.runs = q.runs[len(q.runs)-1], q.runs[:len(q.runs)-1]
		}
		replaceTop(q.runs, top)
	}
}

// unpin notes that a record in b no longer waits.
func (q *Queue) unpin(b *buffer) {
	q.waiting--
	if b.queued--; b.queued == 0 {
		if q.pinned--; b.retired {
			q.retire(b)
		}
	}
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
	q.entries, q.open = q.entries[:kept], int(kept)
}

// The heap is written out because container/heap's calls through an interface
// would cost more than the rest of a record's journey.

func (q *Queue) push(r run) {
	q.runs = append(q.runs, r)
	for i := len(q.runs) - 1; i > 0 && q.runs[i].head.before(q.runs[(i-1)/2].head); i = (i - 1) / 2 {
		q.runs[i], q.runs[(i-1)/2] = q.runs[(i-1)/2], q.runs[i]
	}
}

// replaceTop puts r in the place of the heap's first run.
func replaceTop(heap []run, r run) {
	hole := 0
	for child := 1; child < len(heap); hole, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].head.before(heap[child].head) {
			child++
		}
		if !heap[child].head.before(r.head) {
			break
		}
		heap[hole] = heap[child]
	}
	if hole < len(heap) {
		heap[hole] = r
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
