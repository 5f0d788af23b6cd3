// Package logfile opens a log wherever it is and however it is wrapped: a file,
// a directory or a stream, plain or compressed. It tells the kind of log from
// the content.
package logfile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/process"
)

// A Log is an open log. Exactly one of File and Pipe is set.
type Log struct {
	Kind Kind
	File *io.SectionReader
	// Pipe is a pipe-mode perf log, or any Other file. It can only be read once, in order.
	Pipe io.Reader
	// Threads are the files data.0, data.1 and so on of a perf directory.
	Threads []io.Reader
	// Damage is why File holds less than the compressed log did, or nil.
	Damage error

	options Options
	closers []io.Closer
	cancel  context.CancelFunc
}

// Options says how to open logs.
type Options struct {
	Stdin  io.Reader // the log named "-"
	Limits limit.Set
	// Progress, if set, counts the bytes read from the log's files.
	Progress *atomic.Int64
	// IsOther, if set, reports whether the caller reads a file that starts so and is no log.
	IsOther func(head []byte) bool
}

// Open opens the log at path. Errors do not repeat the path. Reading a stream
// fails once ctx ends, even if its writer has stalled.
func Open(ctx context.Context, path string, options Options) (*Log, error) {
	l := &Log{options: options}
	ctx, l.cancel = context.WithCancel(ctx)
	if err := l.open(ctx, path); err != nil {
		_ = l.Close() // it was only read
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
			err = pathErr.Err
		}
		return nil, err
	}
	return l, nil
}

// Close closes the log's files.
func (l *Log) Close() error {
	l.cancel()
	var err error
	for _, c := range l.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

// Size returns the bytes that reading the log at path will count as progress,
// or 0 if that is not known.
func Size(path string) int64 {
	var size int64
	for _, name := range Files(path) {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
	}
	return size
}

func (l *Log) open(ctx context.Context, path string) error {
	if path == "-" {
		return l.openStream(Stream(ctx, path, l.options.Stdin))
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return l.openDirectory(ctx, path)
	}
	if !info.Mode().IsRegular() {
		return l.openStream(Stream(ctx, path, nil))
	}
	file, err := l.openFile(path)
	if err != nil {
		return err
	}
	head := make([]byte, min(sniffBytes, file.size))
	if _, err := file.ReadAt(head, 0); err != nil {
		return err
	}
	if decompress.Of(head) != nil {
		return l.openStream(cancellable(ctx, path, copyOf(file.whole())))
	}
	if l.Kind, _, err = l.options.kindOf(head); l.Kind == Other {
		l.Pipe = cancellable(ctx, path, copyOf(file.whole()))
	} else {
		l.File = file.whole()
	}
	return err
}

func (l *Log) openDirectory(ctx context.Context, dir string) error {
	if err := l.open(ctx, filepath.Join(dir, "data")); errors.Is(err, fs.ErrNotExist) {
		return errors.New("a directory, but not one from perf record: it has no file named data; name a log in it")
	} else if err != nil {
		return err
	}
	for i, path := range threadFiles(dir) {
		if l.Damage == nil && filepath.Base(path) != "data."+strconv.Itoa(i) { // all after a gap are out of step
			l.Damage = fmt.Errorf("the file data.%d is missing from the directory", i)
		}
		file, err := l.openFile(path)
		if err != nil {
			return err
		}
		l.Threads = append(l.Threads, file.whole())
	}
	return nil
}

// openStream reads a pipe-mode log as it comes. Any other needs to seek, so it
// is copied to a temporary file.
func (l *Log) openStream(source io.Reader) error {
	stream := bufio.NewReader(source)
	head, err := stream.Peek(sniffBytes)
	if method := decompress.Of(head); method != nil {
		plain, openErr := method.Open(stream, l.options.Limits)
		if openErr != nil {
			return openErr
		}
		stream = bufio.NewReader(&damageReader{name: method.Name, plain: plain})
		head, err = stream.Peek(sniffBytes)
	}
	if len(head) == 0 && !errors.Is(err, io.EOF) {
		return err
	}
	kind, isPipe, err := l.options.kindOf(head)
	if err != nil {
		return err
	}
	l.Kind = kind
	if isPipe {
		l.Pipe = stream
		return nil
	}
	return l.spool(stream)
}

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
	entries, _ := os.ReadDir(dir) // a file has none, and an unreadable folder is reported when its data is opened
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

// Stream returns the bytes of a file or a pipe, or of stdin for "-". Reading fails once ctx ends.
func Stream(ctx context.Context, path string, stdin io.Reader) io.ReadCloser {
	if path == "-" {
		return cancellable(ctx, path, copyOf(stdin))
	}
	return cancellable(ctx, path, copyOfFIFO(ctx, path))
}

// cancellable returns a reader of what produce writes, which fails once ctx ends.
// A read of just any source cannot be interrupted, so produce runs on a goroutine
// of its own, and ends when that read does.
func cancellable(ctx context.Context, path string, produce func(io.Writer) error) io.ReadCloser {
	r, w := io.Pipe()
	// A PathError is a failure to read, where any other could pass for damage to the log.
	context.AfterFunc(ctx, func() { w.CloseWithError(&fs.PathError{Op: "read", Path: path, Err: context.Cause(ctx)}) })
	go func() {
		if err := produce(w); ctx.Err() == nil {
			w.CloseWithError(err)
		}
	}()
	return r
}

func copyOf(source io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	}
}

// copyOfFIFO opens it too, since that waits for a writer.
func copyOfFIFO(ctx context.Context, path string) func(io.Writer) error {
	return func(w io.Writer) error {
		fifo, err := os.Open(path)
		if err != nil {
			return err
		}
		defer fifo.Close()
		context.AfterFunc(ctx, func() { _ = fifo.Close() }) // it was only read
		return copyOf(fifo)(w)
	}
}
