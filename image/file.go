package image

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"

	"golang.org/x/exp/mmap"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

const maxNoteBytes = 1 << 20

// A File is an ELF file opened for reading. It holds a memory mapping and no
// file descriptor. Its methods are safe for concurrent use, Close excepted.
type File struct {
	// ELF gives the headers and reads the sections. A file that shrinks while
	// it is open makes reads fail; it does not crash the program.
	ELF *elf.File
	// BuildID is the GNU build ID in lower-case hex, or "" if there is none.
	BuildID string

	mapped *mmap.ReaderAt
	path   string
	info   fs.FileInfo
}

// Open maps the ELF file at path. It refuses anything but a regular file,
// since opening a FIFO or a device can block for ever.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", path)
	}
	mapped, err := mmap.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{mapped: mapped, path: path, info: info}
	if err := f.parse(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: not a usable ELF file: %w", path, err), mapped.Close())
	}
	return f, nil
}

func (f *File) parse() (err error) {
	// debug/elf documents that malformed input can make it panic.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed headers: %v", cause)
		}
	}()
	f.ELF, err = elf.NewFile(f)
	if err != nil {
		return err
	}
	f.BuildID = f.findBuildID()
	return nil
}

// ReadAt reads the file's bytes, as [io.ReaderAt] does.
func (f *File) ReadAt(p []byte, off int64) (n int, err error) {
	if len(p) >= largeRead && f.readUnmapped(p, off) {
		return len(p), nil
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			n, err = 0, errors.New("the file shrank while it was being read")
		}
	}()
	return f.mapped.ReadAt(p, off)
}

// largeRead is the size from which a read goes past the mapping, whose pages
// would count as the program's memory beside their copy.
const largeRead = 512 << 10

// readUnmapped reports false unless the mapped file is still at its path, and fills p.
func (f *File) readUnmapped(p []byte, off int64) bool {
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !os.SameFile(info, f.info) || info.Size() != f.Size() {
		return false
	}
	_, err = file.ReadAt(p, off)
	return err == nil
}

// Size returns the length of the file in bytes.
func (f *File) Size() int64 { return int64(f.mapped.Len()) }

// Close unmaps the file.
func (f *File) Close() error { return f.mapped.Close() }

// findBuildID looks in sections first: the program headers of a separate debug
// file point at bytes that it no longer has.
func (f *File) findBuildID() string {
	for _, s := range f.ELF.Sections {
		if s.Type == elf.SHT_NOTE {
			if id := f.buildIDIn(s.Offset, s.FileSize); id != "" {
				return id
			}
		}
	}
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_NOTE {
			if id := f.buildIDIn(p.Off, p.Filesz); id != "" {
				return id
			}
		}
	}
	return ""
}

func (f *File) buildIDIn(fileOff, size uint64) string {
	notes, err := io.ReadAll(io.NewSectionReader(f, int64(fileOff), int64(min(size, maxNoteBytes))))
	if err != nil {
		return ""
	}
	return wire.BuildID(notes, f.ELF.ByteOrder)
}
