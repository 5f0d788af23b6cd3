package blob

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
)

// defaultMemory is enough for the stacks of a usual profile.
const defaultMemory = 2 << 20

// A Spool stores blobs in memory while they are few, and then in one temporary
// file, which goes when the last Blob that uses it is collected. The zero value
// is ready to use, also concurrently.
type Spool struct {
	// Memory is how many bytes it keeps before it turns to disk, if not the default.
	Memory int64

	mu       sync.Mutex
	inMemory int64
	file     *os.File
	fileSize int64
}

// Put stores data, which must not change afterwards.
func (s *Spool) Put(data []byte) (Blob, error) {
	if s.reserve(cap(data)) {
		return Bytes(data), nil
	}
	return s.write(data)
}

// Copy stores data, and lets the caller use it again.
func (s *Spool) Copy(data []byte) (Blob, error) {
	if s.reserve(len(data)) {
		return Bytes(slices.Clone(data)), nil
	}
	return s.write(data)
}

// reserve reports whether so many more bytes may stay in memory.
func (s *Spool) reserve(size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inMemory+int64(size) > cmp.Or(s.Memory, defaultMemory) {
		return false
	}
	s.inMemory += int64(size)
	return true
}

func (s *Spool) write(data []byte) (Blob, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		var err error
		s.file, err = TempFile()
		if err != nil {
			return nil, err
		}
	}
	file, start, size := s.file, s.fileSize, int64(len(data))
	if _, err := file.WriteAt(data, start); err != nil {
		return nil, fmt.Errorf("%w; free some space or set TMPDIR to another disk", err)
	}
	s.fileSize += size
	return func() (io.ReadCloser, error) { return spooled{io.NewSectionReader(file, start, size)}, nil }, nil
}

// spooled reads one blob of a Spool's file.
type spooled struct{ *io.SectionReader }

func (spooled) Close() error { return nil }

const copyBufferSize = 128 << 10

// copyBuffers keeps thousands of small blobs from each leaving a buffer to collect.
var copyBuffers = sync.Pool{New: func() any { return new([copyBufferSize]byte) }}

// WriteTo hides w's ReadFrom, which would bring a buffer of its own.
func (s spooled) WriteTo(w io.Writer) (int64, error) {
	buffer := copyBuffers.Get().(*[copyBufferSize]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, s.SectionReader, buffer[:])
}

// chunkSize is how much of a recording is held in memory at once.
const chunkSize = 1 << 20

// Record stores what write writes, however long it is.
func (s *Spool) Record(write func(io.Writer) error) (Blob, error) {
	r := recorder{spool: s}
	if err := write(&r); err != nil {
		return nil, err
	}
	if err := r.flush(); err != nil {
		return nil, err
	}
	return Concat(r.chunks...), nil
}

type recorder struct {
	spool   *Spool
	pending []byte
	chunks  []Blob
}

func (r *recorder) Write(p []byte) (int, error) {
	r.pending = append(r.pending, p...)
	if len(r.pending) < chunkSize {
		return len(p), nil
	}
	return len(p), r.flush()
}

func (r *recorder) flush() error {
	chunk, err := r.spool.Put(r.pending)
	r.chunks, r.pending = append(r.chunks, chunk), nil
	return err
}

// A Tape is records that are written once and then read in order, any number of
// times. It lies in a Spool, in segments of whole records, so that a reader
// holds one segment and never meets half a record.
type Tape struct {
	spool    *Spool
	segments []segment
}

type segment struct {
	data Blob
	size int
}

// NewTape returns an empty tape in s.
func (s *Spool) NewTape() *Tape { return &Tape{spool: s} }

// Append adds a copy of records as one segment.
func (t *Tape) Append(records []byte) error {
	if len(records) == 0 {
		return nil
	}
	data, err := t.spool.Copy(records)
	if err != nil {
		return err
	}
	t.segments = append(t.segments, segment{data, len(records)})
	return nil
}

// Len returns the number of segments.
func (t *Tape) Len() int { return len(t.segments) }

// Read returns segment i, in buffer if that is large enough.
func (t *Tape) Read(i int, buffer []byte) ([]byte, error) {
	s := t.segments[i]
	r, err := s.data()
	if err != nil {
		return nil, err
	}
	buffer = slices.Grow(buffer[:0], s.size)[:s.size]
	_, err = io.ReadFull(r, buffer)
	return buffer, errors.Join(err, r.Close())
}
