package logfile

import (
	"context"
	"io"
	"io/fs"
	"os"
)

// cancellable returns a reader of what produce writes, which fails once ctx ends.
// A read of just any source cannot be interrupted, so produce runs on a goroutine
// of its own, and ends when that read does.
func cancellable(ctx context.Context, path string, produce func(io.Writer) error) io.Reader {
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
		context.AfterFunc(ctx, func() { _ = fifo.Close() }) // it was only read
		return copyOf(fifo)(w)
	}
}
