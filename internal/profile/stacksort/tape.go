package stacksort

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// maxSegmentBytes makes the system calls for a tape too few to matter.
const maxSegmentBytes = 64 << 10

// A recordWriter puts records on a tape, and remembers the first failure.
type recordWriter struct {
	wire.Writer
	tape         *blob.Tape
	segmentBytes int
	err          error
}

func newRecordWriter(spool *blob.Spool, segmentBytes int) recordWriter {
	return recordWriter{tape: spool.NewTape(), segmentBytes: segmentBytes}
}

func (w *recordWriter) endRecord() {
	if len(w.Writer) >= w.segmentBytes {
		w.flush()
	}
}

func (w *recordWriter) flush() {
	if w.err == nil {
		w.err = w.tape.Append(w.Writer)
	}
	w.Writer = w.Writer[:0]
}

func (w *recordWriter) finish() (*blob.Tape, error) {
	w.flush()
	w.Writer = nil
	return w.tape, w.err
}

// A recordReader reads what a recordWriter wrote.
type recordReader struct {
	wire.Reader
	tape    *blob.Tape
	segment int // the next to be read
	buffer  []byte
	err     error
}

// more reports whether a record follows. If not, see r.err.
func (r *recordReader) more() bool { return r.Left() > 0 || r.nextSegment() }

func (r *recordReader) nextSegment() bool {
	if r.segment == r.tape.Len() {
		return false
	}
	r.buffer, r.err = r.tape.Read(r.segment, r.buffer)
	r.Reader = wire.NewReader(r.buffer)
	r.segment++
	return r.err == nil
}

// A tapedStack is one of a sorted sequence. A tape has only the words in which
// its key differs from the one before, as they lie in memory, since a tape never
// outlives the process.
type tapedStack struct {
	key    []uint32 // these words, then the frames
	shared int      // words of the key
	Count
}

const (
	keyEvent = iota
	keyComm
	keyFrames
)

func bytesOf(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), wordBytes*len(words))
}

func (w *recordWriter) writeStack(s *tapedStack) {
	out := binary.LittleEndian.AppendUint32(w.Writer, uint32(s.shared<<16|len(s.key)))
	out = binary.LittleEndian.AppendUint64(out, s.Samples)
	out = binary.LittleEndian.AppendUint64(out, s.Weight)
	out = append(out, bytesOf(s.key[s.shared:])...)
	w.Writer = out
	w.endRecord()
}

// readStack replaces s, whose key must be that of the stack before.
func (r *recordReader) readStack(s *tapedStack) {
	header := r.Bytes(4 + 8 + 8)
	sizes := binary.LittleEndian.Uint32(header)
	shared, words := int(sizes>>16), int(uint16(sizes))
	if words > cap(s.key) {
		s.key = slices.Grow(s.key, words)
	}
	s.key, s.shared = s.key[:words], shared
	s.Samples, s.Weight = binary.LittleEndian.Uint64(header[4:]), binary.LittleEndian.Uint64(header[12:])
	added := bytesOf(s.key[shared:])
	copy(added, r.Bytes(len(added)))
}

// commonPrefix returns the number of frames with which both a and b start.
func commonPrefix(a, b []uint32) int {
	n := min(len(a), len(b))
	a, b = a[:n], b[:n]
	for i := range a {
		if a[i] != b[i] {
			return i
		}
	}
	return n
}

// Sorted is the distinct stacks of one event, in order.
type Sorted struct {
	Tape *blob.Tape // for NewReader
	Len  int
	// Self has the count of each frame as a leaf. It is valid until the next event begins.
	Self []Count
}

// A Reader reads sorted stacks.
type Reader struct {
	records recordReader
	stack   tapedStack
}

// NewReader returns a Reader that is before the first stack of the tape.
func NewReader(tape *blob.Tape) *Reader { return &Reader{records: recordReader{tape: tape}} }

// Next moves to the next stack, and reports whether there is one. If not, see Err.
func (r *Reader) Next() bool {
	more := r.records.more()
	if more {
		r.records.readStack(&r.stack)
	}
	return more
}

// Stack returns the current stack, and how many frames it shares with the one
// before. The frames are valid until Next is called.
func (r *Reader) Stack() (comm uint32, frames []uint32, shared int, count Count) {
	s := &r.stack
	return s.key[keyComm], s.key[keyFrames:], max(s.shared-keyFrames, 0), s.Count
}

// Err returns the failure of the temporary file, if any.
func (r *Reader) Err() error { return r.records.err }

// A Writer stores stacks that are in order already, one event after another.
type Writer struct {
	spool   *blob.Spool
	records recordWriter
	self    []Count
	next    tapedStack
	last    tapedStack // which is not yet written, since an equal one may follow
	count   uint32
}

// NewWriter returns a Writer of stacks whose frames are below frameCount.
func NewWriter(frameCount int) *Writer {
	w := &Writer{spool: new(blob.Spool), self: make([]Count, frameCount)}
	w.records = newRecordWriter(w.spool, maxSegmentBytes)
	return w
}

// Add adds a stack as Reader.Stack describes it, and returns its index.
func (w *Writer) Add(comm uint32, frames []uint32, shared int, count Count) uint32 {
	s := &w.next
	if shared == 0 {
		s.key = append(s.key[:0], 0, comm)
	}
	s.key, s.shared, s.Count = append(s.key[:keyFrames+shared], frames[shared:]...), keyFrames+shared, count
	if shared == 0 {
		s.shared = commonPrefix(w.last.key, s.key)
	}
	return w.add(s)
}

// add takes the stacks in order, adds up equal ones, and returns the index that s has.
func (w *Writer) add(s *tapedStack) uint32 {
	last := &w.last
	if s.shared == len(s.key) {
		last.Add(s.Count)
		return w.count - 1
	}
	w.writeLast()
	last.key, last.shared, last.Count = append(last.key[:s.shared], s.key[s.shared:]...), s.shared, s.Count
	w.count++
	return w.count - 1
}

func (w *Writer) writeLast() {
	if w.count == 0 {
		clear(w.self)
		return
	}
	w.self[w.last.key[len(w.last.key)-1]].Add(w.last.Count)
	w.records.writeStack(&w.last)
}

// Finish returns the stacks that were added since the last call.
func (w *Writer) Finish() (Sorted, error) {
	w.writeLast()
	tape, err := w.records.finish()
	sorted := Sorted{tape, int(w.count), w.self}
	w.records, w.last, w.count = newRecordWriter(w.spool, maxSegmentBytes), tapedStack{}, 0
	return sorted, err
}
