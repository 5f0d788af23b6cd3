// Package logfile opens a log wherever it is and however it is wrapped: a file,
// a directory or a stream, plain or compressed. It tells the kind of log from
// the content.
package logfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
)

// A Log is an open log. Exactly one of File and Pipe is set.
type Log struct {
	Kind Kind
	File *io.SectionReader
	// Pipe is a pipe-mode perf log that can only be read once, in order.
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
		return l.openStream(cancellable(ctx, path, copyOf(l.options.Stdin)))
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return l.openDirectory(ctx, path)
	}
	if !info.Mode().IsRegular() {
		return l.openStream(cancellable(ctx, path, copyOfFIFO(ctx, path)))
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
	l.File = file.whole()
	l.Kind, _, err = kindOf(head)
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
	kind, isPipe, err := kindOf(head)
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
