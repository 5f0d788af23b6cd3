// Package blob passes around runs of bytes that need not be in memory.
package blob

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// A Blob opens its bytes for reading, as often as it is called.
type Blob func() (io.ReadCloser, error)

// Bytes returns a Blob of data, which must not change afterwards.
func Bytes(data []byte) Blob {
	return func() (io.ReadCloser, error) { return memory{bytes.NewReader(data), data}, nil }
}

type memory struct {
	*bytes.Reader
	data []byte
}

func (memory) Close() error { return nil }

// ReadAll returns the bytes of b, which must not be modified. It fails if
// there are more than limit.
func (b Blob) ReadAll(limit int64) ([]byte, error) {
	r, err := b()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if m, ok := r.(memory); ok && int64(len(m.data)) <= limit {
		return m.data, nil
	}
	data, err := readAtMost(r, limit+1)
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("larger than the limit of %d bytes", limit)
	}
	return data, nil
}

// readAtMost allocates only once where the size is known.
func readAtMost(r io.Reader, most int64) ([]byte, error) {
	var size int64
	switch r := r.(type) {
	case spooled:
		size = r.Size()
	case *os.File:
		info, err := r.Stat()
		if err != nil {
			return nil, err
		}
		size = info.Size()
	default:
		return io.ReadAll(io.LimitReader(r, most))
	}
	data := bytes.NewBuffer(make([]byte, 0, min(size, most)+bytes.MinRead))
	_, err := data.ReadFrom(io.LimitReader(r, most))
	return data.Bytes(), err
}

// WriteTo copies the bytes of b to w.
func (b Blob) WriteTo(w io.Writer) (int64, error) {
	r, err := b()
	if err != nil {
		return 0, err
	}
	defer r.Close()
	return io.Copy(w, r)
}

// Digest returns the SHA-256 of the bytes of b.
func (b Blob) Digest() ([sha256.Size]byte, error) {
	h := sha256.New()
	_, err := b.WriteTo(h)
	return [sha256.Size]byte(h.Sum(nil)), err
}

// Concat returns a Blob of the parts, one after the other.
func Concat(parts ...Blob) Blob {
	return func() (io.ReadCloser, error) { return &concat{rest: parts}, nil }
}

type concat struct {
	current io.ReadCloser
	rest    []Blob
}

func (c *concat) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if c.current == nil {
			if len(c.rest) == 0 {
				return 0, io.EOF
			}
			next, err := c.rest[0]()
			if err != nil {
				return 0, err
			}
			c.current, c.rest = next, c.rest[1:]
		}
		n, err = c.current.Read(p)
		if errors.Is(err, io.EOF) {
			err = c.Close()
		}
	}
	return n, err
}

func (c *concat) Close() error {
	current := c.current
	c.current = nil
	if current == nil {
		return nil
	}
	return current.Close()
}

// TempFile returns a temporary file that has no name, so that it cannot
// outlive the process however that ends.
func TempFile() (*os.File, error) {
	f, err := os.CreateTemp("", "mkgmon-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Copy is WriteTo without the count.
func (b Blob) Copy(w io.Writer) error {
	_, err := b.WriteTo(w)
	return err
}

// In returns a Blob of a regular file in dir. Its name has slashes. Neither
// ".." nor a link leads out of dir.
func In(dir, name string) Blob {
	return func() (io.ReadCloser, error) {
		file, _, err := openIn(dir, name)
		if err != nil {
			return nil, err
		}
		return file, nil
	}
}

func openIn(dir, name string) (*os.File, os.FileInfo, error) {
	root, err := os.OpenRoot(dir + string(filepath.Separator)) // the separator keeps a FIFO from blocking
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(filepath.FromSlash(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, errors.Join(fmt.Errorf("%s is not a regular file", name), file.Close())
	}
	return file, info, nil
}

// WithoutBOM removes the byte order mark that some editors add.
func WithoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }
