package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/process"
)

// A sizedFile is a file that must keep the size that it had when it was opened.
// One that shrinks would otherwise pass for a log that was always short.
type sizedFile struct {
	file     *os.File
	size     int64
	progress *atomic.Int64
}

var errShrank = errors.New("the file shrank while it was being read; run again when nothing is writing it")

func (l *Log) openFile(path string) (sizedFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return sizedFile{}, err
	}
	l.closers = append(l.closers, file)
	info, err := file.Stat()
	if err != nil {
		return sizedFile{}, err
	}
	return sizedFile{file, info.Size(), l.options.Progress}, nil
}

func (f sizedFile) whole() *io.SectionReader { return io.NewSectionReader(f, 0, f.size) }

func (f sizedFile) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.file.ReadAt(p, off)
	if f.progress != nil {
		f.progress.Add(int64(n))
	}
	if errors.Is(err, io.EOF) {
		err = errShrank
	}
	return n, err
}

// Files returns the paths at which the log at path may have a file.
func Files(path string) []string {
	return append(threadFiles(path), path, filepath.Join(path, "data"))
}

// threadFiles returns the files data.N in dir, in order of N.
func threadFiles(dir string) []string {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil // reading a FIFO as a directory could block
	}
	entries, _ := os.ReadDir(dir) // an unreadable one is reported when its data is opened
	var paths []string
	for _, entry := range entries {
		if n, ok := strings.CutPrefix(entry.Name(), "data."); ok && n != "" && strings.Trim(n, "0123456789") == "" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return paths
}

// spool keeps what came before any damage to the compression.
func (l *Log) spool(stream io.Reader) error {
	file, err := blob.TempFile()
	if err != nil {
		return err
	}
	l.closers = append(l.closers, file)
	size, err := io.Copy(file, stream)
	if damage, ok := errors.AsType[*process.DamageError](err); ok {
		l.Damage = fmt.Errorf("offset %#x: %s", size, damage.Cause)
	} else if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Path == file.Name() {
		return fmt.Errorf("copying it to a temporary file: %w; free some space or set TMPDIR to another disk", pathErr.Err)
	} else if err != nil {
		return err
	}
	l.File = io.NewSectionReader(file, 0, size)
	return nil
}

// A damageReader reports a decompressor's faults as damage to the log, which
// costs only what follows. Its first error is final.
type damageReader struct {
	name  string
	plain io.Reader
	err   error
}

func (d *damageReader) Read(p []byte) (n int, err error) {
	if d.err != nil {
		return 0, d.err
	}
	n, d.err = d.plain.Read(p)
	_, isReadError := errors.AsType[*fs.PathError](d.err)
	_, isLimit := errors.AsType[*limit.Error](d.err)
	if d.err != nil && !errors.Is(d.err, io.EOF) && !isReadError && !isLimit && !errors.Is(d.err, errShrank) {
		d.err = &process.DamageError{Cause: fmt.Sprintf("the %s data is cut short or damaged (%v)", d.name, d.err)}
	}
	return n, d.err
}
