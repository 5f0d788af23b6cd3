package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/wire"
)

const (
	// maxColumnBytes bounds a column once it is decompressed.
	maxColumnBytes = 1 << 30
	// maxEncoders is how many files are encoded at once. Each takes a few MiB.
	maxEncoders = 3
)

// The options are constant and valid, so neither constructor can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), maxEncoders)),
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxColumnBytes))
		return d
	})
)

// packColumns compresses each column on its own, since like values compress
// best together, and appends it to out with its length.
func packColumns(out []byte, columns []wire.Writer) []byte {
	for _, column := range columns {
		start := len(out)
		out = compressor().EncodeAll(column, out)
		out = slices.Insert(out, start, binary.AppendUvarint(nil, uint64(len(out)-start))...)
	}
	return out
}

// An unpacker reads what packColumns wrote, into memory that it uses again.
type unpacker struct {
	in      *bufio.Reader
	limit   int // of a column
	packed  bytes.Buffer
	buffers [][]byte
}

func (u *unpacker) unpack(columns []wire.Reader) error {
	if u.buffers == nil {
		u.buffers = make([][]byte, len(columns))
	}
	for i := range columns {
		data, err := u.next(u.buffers[i][:0])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = wire.ErrMalformed
		}
		if err != nil {
			return fmt.Errorf("column %d: %w", i, err)
		}
		u.buffers[i], columns[i] = data, wire.NewReader(data)
	}
	return nil
}

func (u *unpacker) next(buffer []byte) ([]byte, error) {
	size, err := binary.ReadUvarint(u.in)
	if err != nil {
		return nil, err
	}
	if size > 2*uint64(u.limit) {
		return nil, wire.ErrMalformed
	}
	u.packed.Reset()
	if _, err := io.CopyN(&u.packed, u.in, int64(size)); err != nil {
		return nil, err
	}
	data, err := decompressor().DecodeAll(u.packed.Bytes(), buffer)
	if err != nil || len(data) > u.limit {
		return nil, wire.ErrMalformed
	}
	return data, nil
}

// readColumns reads a file that is a single block.
func readColumns(data blob.Blob, columns []wire.Reader) error {
	blocks := 0
	err := eachBlock(data, columns, maxColumnBytes, func() error {
		blocks++
		return nil
	})
	if err == nil && blocks != 1 {
		return wire.ErrMalformed
	}
	return err
}

func columnsErr(columns []wire.Reader) error {
	for i := range columns {
		if err := columns[i].Err(); err != nil {
			return fmt.Errorf("column %d: %w", i, err)
		}
	}
	return nil
}

// A file that may be too long for memory is blocks, each a set of columns.

// A blockWriter compresses one block while the next is filled.
type blockWriter struct {
	spool   *blob.Spool
	packing errgroup.Group
	full    []wire.Writer
	packed  wire.Writer
	blocks  []blob.Blob
}

// flush ends a block, and leaves its columns empty.
func (w *blockWriter) flush(columns []wire.Writer) {
	_ = w.packing.Wait() // finish gets the first error
	if w.full == nil {
		w.full = make([]wire.Writer, len(columns))
	}
	for i := range columns {
		w.full[i], columns[i] = columns[i], w.full[i][:0]
	}
	w.packing.Go(func() error {
		w.packed = packColumns(w.packed[:0], w.full)
		block, err := w.spool.Copy(w.packed)
		w.blocks = append(w.blocks, block)
		return err
	})
}

func (w *blockWriter) finish() (blob.Blob, error) {
	err := w.packing.Wait()
	return blob.Concat(w.blocks...), err
}

// eachBlock fills the columns with one block after another, and calls decode for each.
// Another core unpacks the next block meanwhile.
func eachBlock(data blob.Blob, columns []wire.Reader, limit int, decode func() error) error {
	source, err := data()
	if err != nil {
		return err
	}
	defer source.Close()
	in := bufio.NewReader(source)
	unpackers := [2]unpacker{{in: in, limit: limit}, {in: in, limit: limit}}
	ahead := make([]wire.Reader, len(columns))
	unpacked := make(chan error, 1)
	unpack := func(u *unpacker) {
		_, err := in.Peek(1)
		if err == nil {
			err = u.unpack(ahead)
		}
		unpacked <- err
	}
	unpack(&unpackers[0])
	for turn := 1; ; turn ^= 1 {
		if err := <-unpacked; errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		copy(columns, ahead)
		go unpack(&unpackers[turn])
		if err := decode(); err != nil {
			<-unpacked // before the source is closed
			return err
		}
	}
}
