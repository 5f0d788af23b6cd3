package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/mkgmon/mkgmon/internal/limit"
	"github.com/mkgmon/mkgmon/process"
)

type decompressor struct {
	name, magic string
	open        func(io.Reader) (io.Reader, error)
}

// With one worker the zstd decoder starts no goroutine, and so needs no closing.
var decompressors = []decompressor{
	{"gzip", "\x1f\x8b", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{"zstd", "\x28\xb5\x2f\xfd", func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) }},
	{"xz", "\xfd7zXZ\x00", func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) }},
}

func decompressorFor(head []byte) *decompressor {
	for i, d := range decompressors {
		if bytes.HasPrefix(head, []byte(d.magic)) {
			return &decompressors[i]
		}
	}
	return nil
}

func (l *Log) decompress(d *decompressor, source io.Reader) (io.Reader, error) {
	meter := &limit.Meter{Ratio: l.options.Limits.Of(limit.Expansion)}
	plain, err := d.open(bufio.NewReaderSize(meter.In(source), 64<<10))
	if err != nil {
		return nil, fmt.Errorf("the %s header is damaged (%w); copy the file again", d.name, err)
	}
	return meter.Out(&damageReader{name: d.name, plain: plain}), nil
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
	if d.err != nil && !errors.Is(d.err, io.EOF) && !isReadError && !errors.Is(d.err, errShrank) {
		d.err = &process.DamageError{Cause: fmt.Sprintf("the %s data is cut short or damaged (%v)", d.name, d.err)}
	}
	return n, d.err
}
