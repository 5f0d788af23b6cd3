package timeorder

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/mkgmon/mkgmon/internal/blob"
)

// A spilled record is its time, seq, tag and length, then its data.
const spillHeaderSize = 24

// A spillFile holds sorted runs that did not fit in memory.
type spillFile struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
	record Record // the one being read back
}

func (s *spillFile) close() {
	if s.file != nil {
		_ = s.file.Close() // its contents are no longer wanted
	}
}

// spillAll merges the runs in memory into one run on disk.
func (q *Queue) spillAll() {
	q.closeRun()
	var onDisk []run
	runs := q.runs
	q.runs = q.runs[:0]
	for _, r := range runs {
		if r.spilled != nil {
			onDisk = append(onDisk, r)
		} else {
			q.push(r)
		}
	}
	if len(onDisk) == 0 {
		q.spill.size = 0 // all that it held has been read
	}
	spilled, err := q.writeRun()
	if err != nil {
		q.err = cmp.Or(q.err, fmt.Errorf("putting records in order: %w; free some space or set TMPDIR to another disk", err))
		return
	}
	q.entries, q.open = q.entries[:0], 0
	for _, r := range append(onDisk, spilled) {
		q.push(r)
	}
}

func (q *Queue) writeRun() (run, error) {
	s := &q.spill
	if s.file == nil {
		var err error
		if s.file, err = blob.TempFile(); err != nil {
			return run{}, err
		}
		s.writer = bufio.NewWriterSize(nil, bufferSize)
	}
	start, head := s.size, q.runs[0].head
	s.writer.Reset(io.NewOffsetWriter(s.file, start))
	header := make([]byte, spillHeaderSize)
	q.merge(key{math.MaxUint64, math.MaxInt64}, func(r *Record) {
		binary.NativeEndian.PutUint64(header, r.Time)
		binary.NativeEndian.PutUint64(header[8:], uint64(r.Seq))
		binary.NativeEndian.PutUint32(header[16:], uint32(r.Tag))
		binary.NativeEndian.PutUint32(header[20:], uint32(len(r.Data)))
		_, _ = s.writer.Write(header) // Flush reports any error
		_, _ = s.writer.Write(r.Data)
		s.size += int64(spillHeaderSize + len(r.Data))
	})
	return run{head: head, spilled: NewWindow(q, io.NewSectionReader(s.file, start, s.size-start), 0)}, s.writer.Flush()
}

// emitSpilled emits the first record of r, and returns the key of the next.
func (q *Queue) emitSpilled(r run, emit func(*Record)) (head key, more bool) {
	w := r.spilled
	if header := w.Peek(spillHeaderSize); len(header) == spillHeaderSize {
		tag, size := binary.NativeEndian.Uint32(header[16:]), spillHeaderSize+int(binary.NativeEndian.Uint32(header[20:]))
		if whole := w.Peek(size); len(whole) == size {
			q.spill.record = Record{whole[spillHeaderSize:], r.head.time, r.head.seq, int32(tag)}
			emit(&q.spill.record)
			w.Advance(size)
		}
	}
	next := w.Peek(spillHeaderSize)
	if q.err = cmp.Or(q.err, w.Err()); len(next) < spillHeaderSize {
		w.Close()
		return key{}, false
	}
	return key{binary.NativeEndian.Uint64(next), int64(binary.NativeEndian.Uint64(next[8:]))}, true
}
