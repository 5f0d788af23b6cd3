package locate

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// The bounds of the cache of mapped files. A mapping needs no file descriptor.
const (
	maxOpenFiles = 32
	maxOpenBytes = 16 << 20
)

// Open returns the ELF file at path, which is valid until release is called. A
// small file that a search has just judged is still mapped when its names are read.
func (l *Locator) Open(path string) (f *image.File, release func(), err error) {
	return l.files.Get(path, func() (*image.File, error) { return image.Open(path) })
}

// An openFile is an ELF file that a search is looking at.
type openFile struct {
	*image.File
	// readable is the path that it can be opened by again.
	readable string
	release  func()
}

// open returns the ELF file at path, or nil.
func (s *search) open(path string) *openFile {
	if path == "" || s.tried[path] || s.complete() {
		return nil
	}
	s.tried[path] = true
	f, err := s.openWhole(path)
	switch {
	case err == nil:
		return f
	case isAbsent(err):
		s.tracef("%s: not there", path)
	case isAOut(path):
		s.warn(&AOutError{s.NameOf(path)})
	default:
		s.warn(&FileError{s.NameOf(path), withoutPath(err)})
	}
	return nil
}

// openWhole opens an ELF file that was not cut short. Its errors leave out the
// path, which may be that of a scratch file.
func (s *search) openWhole(path string) (*openFile, error) {
	readable, err := s.unpackModule(path)
	if err != nil {
		return nil, err
	}
	f, release, err := s.Open(readable)
	if err != nil {
		if cause, hasPath := strings.CutPrefix(err.Error(), readable+": "); hasPath {
			return nil, errors.New(cause)
		}
		return nil, err
	}
	if err := elflayout.CheckWhole(f); err != nil {
		release()
		return nil, err
	}
	return &openFile{f, readable, release}, nil
}

func isAOut(path string) bool {
	const impure, pure, paged, compact = 0o407, 0o410, 0o413, 0o314
	f, err := OpenRegular(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var head [4]byte
	_, err = io.ReadFull(f, head[:])
	magics := []int{impure, pure, paged, compact}
	return err == nil && (slices.Contains(magics, int(head[1])<<8|int(head[0])) || slices.Contains(magics, int(head[2])<<8|int(head[3])))
}

// OpenRegular opens a file that is not a FIFO or a device, which could block.
func OpenRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, &FileError{path, errors.New("not a regular file")}
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// exists reports whether there is a regular file at path, and traces the answer.
func (s *search) exists(path string) bool {
	if path == "" {
		return false
	}
	f, err := OpenRegular(path)
	switch {
	case err == nil:
		s.tracef("%s: used", s.NameOf(path))
		return f.Close() == nil
	case isAbsent(err):
		s.tracef("%s: not there", path)
	default:
		s.warn(&FileError{s.NameOf(path), withoutPath(err)})
	}
	return false
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if fileErr, ok := errors.AsType[*FileError](err); ok {
		return fileErr.Err
	}
	return err
}
