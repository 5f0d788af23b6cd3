package stage

import (
	"bufio"
	"context"
	"io"
	"os"
)

// File writes the regular file at path with write, in place of any that is there.
func File(ctx context.Context, path string, write func(io.Writer) error) error {
	return FileAfter(ctx, path, write, func() error { return nil })
}

// FileAfter is File for a command with two outputs. It calls first once the
// file is written and synced, and gives the file its name only if that succeeds.
func FileAfter(ctx context.Context, path string, write func(io.Writer) error, first func() error) error {
	o, err := begin(path)
	if err != nil {
		return err
	}
	defer o.close()
	if err := checkReplaceable(o.target); err != nil {
		return writeError(path, err)
	}
	if err := o.writeFile(write); err != nil {
		return o.withUserPath(err)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := first(); err != nil {
		return err
	}
	return o.publish(func() error {
		if err := os.Rename(o.staged(), o.target); err != nil {
			return writeError(path, err)
		}
		return nil
	})
}

func (o *output) writeFile(write func(io.Writer) error) error {
	file, err := os.OpenFile(o.staged(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer file.Close() // the sync has reported what closing could
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := copyAccess(o.target, o.staged()); err != nil {
		return err
	}
	return Sync(file)
}
