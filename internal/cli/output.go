package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

// A format is a value of --format.
type format string

const (
	formatText format = "text"
	formatTSV  format = "tsv"
	formatJSON format = "json"
)

// defaultRows is how many rows a table for people has, unless the user says.
const defaultRows = 40

// An output is where and how a command prints its result.
type output struct {
	format format
	path   string
	limit  int
}

func outputFlags(otherFormats ...format) []param {
	usage := "print as `FORMAT`: text, tsv, json"
	for _, other := range otherFormats {
		usage += ", " + string(other)
	}
	return []param{textFlag("format", "text", usage), pathFlag("output o", writesFile, "-", "write to `FILE`")}
}

func limitFlag() param {
	return textFlag("limit n", "", fmt.Sprintf("show `N` rows of each event, or all for 0; text shows %d, TSV and JSON all", defaultRows))
}

func (v *values) output(otherFormats ...format) output {
	o := output{
		format: choice(v, "format", append([]format{formatText, formatTSV, formatJSON}, otherFormats...)...),
		path:   v.path("output"), limit: v.count("limit"),
	}
	if !v.IsSet("limit") && !o.isForScripts() {
		o.limit = defaultRows
	}
	return o
}

func (o output) isForScripts() bool { return o.format == formatTSV || o.format == formatJSON }

// writeRows writes rows for scripts, or else calls forPeople.
func writeRows[Row any](ctx context.Context, env *environment, o output, rows []Row, forPeople func(w io.Writer, width int) error) error {
	return env.write(ctx, o.path, rowsAs(o, rows, forPeople))
}

func rowsAs[Row any](o output, rows []Row, forPeople result) result {
	return func(w io.Writer, width int) error {
		switch o.format {
		case formatJSON:
			return table.JSON(w, rows)
		case formatTSV:
			return table.TSV(w, rows)
		default:
			return forPeople(w, width)
		}
	}
}

// writeSections calls write for each of n sections, with a blank line between.
func writeSections(w io.Writer, n int, write func(i int) error) error {
	for i := range n {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := write(i); err != nil {
			return err
		}
	}
	return nil
}

// writeResultOf is write for a result that comes of changing something else. The
// output is opened first, so that one which cannot be written changes nothing.
func (env *environment) writeResultOf(ctx context.Context, o output, work func() (result, error)) error {
	return env.write(ctx, o.path, func(w io.Writer, width int) error {
		write, err := work()
		if err != nil {
			return err
		}
		return write(w, width)
	})
}

// A result writes what a command prints. It gets the terminal's width, or 0.
type result = func(w io.Writer, width int) error

// descriptorName matches a name for an open file, which others may be appending to.
var descriptorName = lazy.Regexp(`^/(dev/stderr|dev/fd/\d+|proc/self/fd/\d+)$`)

// write writes a file whole or not at all, or to standard output for "-".
func (env *environment) write(ctx context.Context, path string, write result) error {
	return env.writeAfter(ctx, path, write, func() error { return nil })
}

// writeAfter is write for a command that also changes something else, in first.
// If either fails, neither has replaced anything. A file is as private as each of sources.
func (env *environment) writeAfter(ctx context.Context, path string, write result, first func() error, sources ...string) error {
	if err := env.checkOutput(path); err != nil {
		return err
	}
	var err error
	switch {
	case isStdout(path):
		err = writeStream(env.stdout.Writer, write)
	case isStream(path):
		err = appendTo(path, write)
	default:
		return stage.FileAfter(ctx, path, func(w io.Writer) error { return write(w, 0) }, func() error {
			if err := env.checkOutput(path); err != nil { // write may have found inputs, or made an archive
				return err
			}
			return first()
		}, sources...)
	}
	if err != nil {
		return err
	}
	return first()
}

func isStdout(path string) bool { return path == "-" || path == "/dev/stdout" }

// checkOutput asks the guard, which may know more inputs than the command line told it.
func (env *environment) checkOutput(path string) error {
	if isStdout(path) {
		return env.guard.checkStream(env.stdout.Writer)
	}
	if err := env.guard.check(path); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// isStream reports a path that is written in place, such as a device or a FIFO.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() || descriptorName().MatchString(path))
}

func appendTo(path string, write result) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	err = writeStream(file, write)
	return errors.Join(err, file.Close())
}

// writeStream ends early, and well, once the reader has seen enough.
func writeStream(w io.Writer, write result) error {
	stream := &pipe{Writer: w}
	buffered := bufio.NewWriterSize(stopping{stream}, 64<<10)
	err := write(buffered, terminalWidth(w))
	if flushErr := buffered.Flush(); err == nil {
		err = flushErr
	}
	if errors.Is(err, errReaderGone) {
		return nil
	}
	return err
}

var errReaderGone = errors.New("nobody reads the output")

// A pipe drops what its reader has left without, so that the work goes on and
// its own failures decide the exit status.
type pipe struct {
	io.Writer
	isBroken bool
}

func (p *pipe) Write(data []byte) (int, error) {
	n, err := p.Writer.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		p.isBroken = true
		return len(data), nil
	}
	return n, err
}

// stopping is for work that is nothing but writing.
type stopping struct{ *pipe }

func (s stopping) Write(data []byte) (int, error) {
	if s.isBroken {
		return 0, errReaderGone
	}
	return s.pipe.Write(data)
}
