package blob

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
)

// defaultMemory is enough for the stacks of a usual profile.
const defaultMemory = 4 << 20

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
