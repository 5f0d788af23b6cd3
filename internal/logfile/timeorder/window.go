package timeorder

import (
	"errors"
	"io"
)

// bufferSize holds several of the largest records, and stays in the CPU's cache.
const bufferSize = 256 << 10

// MaxPeek is the most that a Window shows at once. Both log formats give a
// record's length in 16 bits.
const MaxPeek = 128 << 10

// A buffer is recycled once its window has moved on and its last record has
// been consumed.
type buffer struct {
	data    *[bufferSize]byte
	queued  int // records in it that wait for their turn
	retired bool
}

// A Window reads a stream into buffers that records can point into, so that
// no record is copied on its way to the consumer.
type Window struct {
	queue    *Queue
	source   io.Reader
	buf      *buffer
	pos, end int
	offset   int64
	err      error
}

// NewWindow returns a window on source, whose first byte is at offset. With a
// nil queue it reuses one buffer, and records cannot be queued.
func NewWindow(queue *Queue, source io.Reader, offset int64) *Window {
	return &Window{queue: queue, source: source, offset: offset}
}

// Reset moves the window to another source, dropping any unread bytes.
func (w *Window) Reset(source io.Reader, offset int64) {
	w.source, w.offset, w.pos, w.err = source, offset, w.end, nil
}

// Offset returns the position of the next byte.
func (w *Window) Offset() int64 { return w.offset }

// Err returns the error that cut a Peek or Skip short, or nil if that was only
// the end of the source.
func (w *Window) Err() error {
	if errors.Is(w.err, io.EOF) {
		return nil
	}
	return w.err
}

// Peek returns the next n bytes, at most MaxPeek, or fewer at the end of the
// source. Unless they are queued they are valid until the next Peek or Skip.
func (w *Window) Peek(n int) []byte {
	data := w.AtLeast(n)
	n = min(n, len(data))
	return data[:n:n]
}

// AtLeast is Peek, but goes on past n bytes as far as the window has read.
func (w *Window) AtLeast(n int) []byte {
	if w.end-w.pos < n || w.buf == nil {
		w.fill(n)
	}
	return w.buf.data[w.pos:w.end]
}

// Advance moves past n bytes that Peek has shown, and leaves them valid.
func (w *Window) Advance(n int) {
	w.pos += n
	w.offset += int64(n)
}

// Skip moves past n bytes, and reports whether there were that many.
func (w *Window) Skip(n uint64) bool {
	for n > 0 {
		step := len(w.Peek(int(min(n, MaxPeek))))
		if step == 0 {
			return false
		}
		w.Advance(step)
		n -= uint64(step)
	}
	return true
}

// Close gives up the window's buffer.
func (w *Window) Close() {
	if w.buf != nil && w.queue != nil {
		w.queue.retire(w.buf)
	}
	w.buf, w.pos, w.end = nil, 0, 0
}

func (w *Window) fill(n int) {
	if w.buf == nil || w.pos+n > bufferSize {
		w.moveToNewBuffer()
	}
	for w.end-w.pos < n && w.err == nil {
		if w.queue != nil && w.queue.stream.isClosed.Load() {
			w.err = errClosed
			return
		}
		var read int
		read, w.err = w.source.Read(w.buf.data[w.end:])
		w.end += read
	}
}

func (w *Window) moveToNewBuffer() {
	next := w.buf
	if w.queue != nil {
		next = w.queue.freeBuffer()
	} else if next == nil {
		next = &buffer{data: new([bufferSize]byte)}
	}
	unread := 0
	if w.buf != nil {
		unread = copy(next.data[:], w.buf.data[w.pos:w.end])
	}
	w.Close()
	w.buf, w.end = next, unread
}
