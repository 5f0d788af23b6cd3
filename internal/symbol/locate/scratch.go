package locate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/stage"
)

// The most bytes that are unpacked, of one file and in all.
const (
	maxUnpacked = 4 << 30
	maxScratch  = 64 << 30
)

// A scratch holds files that have to be unpacked before they can be mapped.
type scratch struct {
	mu      sync.Mutex
	dir     string
	remove  func()
	origins map[string]string
	// tarballs has a Folder for each list of tarballs that was unpacked.
	tarballs sync.Map
	size     atomic.Int64
}

// put stores a file, and returns its path. origin is what messages call it.
func (s *scratch) put(origin string, content io.Reader) (string, error) {
	if s.size.Load() > maxScratch {
		return "", fmt.Errorf("the files unpacked so far pass the limit of %d bytes", int64(maxScratch))
	}
	file, err := s.newPath(origin)
	if err != nil {
		return "", err
	}
	out, err := os.Create(file)
	if err != nil {
		return "", err
	}
	size, err := io.Copy(out, io.LimitReader(content, maxUnpacked+1))
	s.size.Add(size)
	if size > maxUnpacked {
		err = fmt.Errorf("larger than the limit of %d bytes", int64(maxUnpacked))
	}
	return file, errors.Join(err, out.Close())
}

func (s *scratch) newPath(origin string) (_ string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		s.dir, s.remove, err = stage.Scratch()
		if err != nil {
			return "", err
		}
		s.origins = make(map[string]string)
	}
	file := filepath.Join(s.dir, strconv.Itoa(len(s.origins)))
	s.origins[file] = origin
	return file, nil
}

func (s *scratch) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir != "" {
		s.remove()
	}
}

// NameOf returns what to call a file in a message.
func (l *Locator) NameOf(file string) string {
	file = l.scratch.nameOf(file)
	for _, folder := range l.options.Folders {
		file = folder.files.scratch.nameOf(file)
	}
	if member, ok := strings.CutPrefix(file, l.options.Tarball.Dir+"/"); ok && l.options.Tarball.Dir != "" {
		return l.options.Tarball.Name + ":" + member
	}
	return file
}

func (s *scratch) nameOf(file string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.origins[file], file)
}

// unpackModule returns the path of a module's plain content. perf's cache keeps
// a compressed one under the name "elf", so only the content tells.
func (s *search) unpackModule(file string) (string, error) {
	if s.Kind != image.Module || strings.HasSuffix(file, ".ko") {
		return file, nil
	}
	f, err := OpenRegular(file)
	if err != nil {
		return file, err
	}
	defer f.Close()
	head := make([]byte, decompress.MagicSize)
	n, _ := f.ReadAt(head, 0) // a short file is not compressed
	method := decompress.Of(head[:n])
	if method == nil {
		return file, nil
	}
	plain, err := method.Open(f, s.options.Limits)
	if err != nil {
		return file, err
	}
	return s.scratch.put(file, plain)
}
