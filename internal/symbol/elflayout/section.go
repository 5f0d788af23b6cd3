package elflayout

import (
	"bufio"
	"debug/elf"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"

	"github.com/mkgmon/mkgmon/image"
)

// maxSection is the most bytes that are read of one section, once decompressed.
const maxSection = 2<<30 - 1

// maxExpansion is above what zlib can reach, and far above what zstd does on code.
const maxExpansion = 1100

// Data returns the bytes of a section of f, decompressed, or nil for no section.
func Data(f *image.File, s *elf.Section) ([]byte, error) { return NewStream(f, s).UpTo(maxSection) }

// dataWithin is Data for a section of any file of that size.
func dataWithin(fileSize int64, s *elf.Section) ([]byte, error) {
	return newStream(fileSize, s, func() (io.Reader, error) { return s.Open(), nil }).UpTo(maxSection)
}

// A Stream is a section that is decompressed no further than has been asked for.
// It is safe for concurrent use, while its file is open.
type Stream struct {
	name string
	size int

	mu    sync.Mutex
	plain io.Reader // nil if there is no section, or it cannot be opened
	data  []byte
	err   error
}

// NewStream returns that of a section of f, which is empty for no section.
func NewStream(f *image.File, s *elf.Section) *Stream {
	return newStream(f.Size(), s, func() (io.Reader, error) { return decompressed(f, s) })
}

func newStream(fileSize int64, s *elf.Section, open func() (io.Reader, error)) *Stream {
	if s == nil || s.Type == elf.SHT_NOBITS {
		return &Stream{}
	}
	plain, err := open()
	if err != nil {
		return &Stream{err: fmt.Errorf("section %s: %w", s.Name, err)}
	}
	if err := checkInFile(fileSize, s); err != nil {
		return &Stream{err: err}
	}
	if s.Size > maxSection || s.Size/maxExpansion > s.FileSize {
		return &Stream{err: fmt.Errorf("section %s claims %d bytes, which is past the limit", s.Name, s.Size)}
	}
	return &Stream{name: s.Name, size: int(s.Size), plain: plain}
}

func decompressed(f *image.File, s *elf.Section) (io.Reader, error) {
	if s.Flags&elf.SHF_COMPRESSED == 0 {
		return s.Open(), nil // which also sets the Size of a .zdebug section
	}
	stored := bufio.NewReaderSize(io.NewSectionReader(f, int64(s.Offset), int64(s.FileSize)), 64<<10)
	header, _ := stored.Peek(map[elf.Class]int{elf.ELFCLASS32: 12, elf.ELFCLASS64: 24}[f.ELF.Class]) // debug/elf has read it
	if len(header) == 0 || elf.CompressionType(f.ELF.ByteOrder.Uint32(header)) != elf.COMPRESS_ZLIB {
		return s.Open(), nil
	}
	_, _ = stored.Discard(len(header))
	return zlib.NewReader(stored) // which is twice as fast as debug/elf's
}

// Size returns the bytes of the whole section.
func (s *Stream) Size() int { return s.size }

// UpTo returns the first n bytes, or all if there are fewer. What was read before makes no difference to it.
func (s *Stream) UpTo(n uint64) ([]byte, error) {
	end := int(min(n, uint64(s.size)))
	return s.read(end, end)
}

// ReadAhead decompresses the section until stop is closed. UpTo reports any error.
func (s *Stream) ReadAhead(stop <-chan struct{}) {
	const step = 64 << 10
	for end := step; end-step < s.size; end += step {
		select {
		case <-stop:
			return
		default:
			_, _ = s.read(min(end, s.size), s.size)
			runtime.Gosched() // so that it fills the gaps in other work, and does not end before them
		}
	}
}

// read makes room for so many bytes, if it has to read any.
func (s *Stream) read(end, room int) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := len(s.data); known < end && s.err == nil {
		if cap(s.data) < room {
			s.data = append(make([]byte, 0, room), s.data...)
		}
		n, err := io.ReadFull(s.plain, s.data[known:end])
		if s.data = s.data[:known+n]; err != nil {
			s.err = fmt.Errorf("section %s: %w", s.name, err)
		}
	}
	if len(s.data) < end || s.plain == nil {
		return nil, s.err
	}
	return slices.Clip(s.data[:end]), nil
}
