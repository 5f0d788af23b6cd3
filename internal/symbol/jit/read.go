// Package jit reads the files in which language runtimes name the code that
// they generate: perf-PID.map and jit-PID.dump.
package jit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/symbol/hextext"
)

// The layout is that of Linux's tools/perf/Documentation/jitdump-specification.txt.
const (
	dumpMagic        = 0x4A695444
	dumpHeaderSize   = 40
	recordHeaderSize = 16
	flagOwnClock     = 1 // times are cycle counts

	recordLoad      = 0
	recordMove      = 1
	recordUnwinding = 4 // of the code that is loaded next

	loadFieldsSize      = 40
	moveFieldsSize      = 48
	unwindingFieldsSize = 24
	// maxRecordSize is as much of a record as is looked at. The code itself, which
	// ends a load, is never needed.
	maxRecordSize = 256 << 10
	maxNameSize   = 64 << 10
)

// Read reads a jitdump file or a map file, whichever r holds. It returns the
// code that it could read even with an error.
func Read(r io.Reader) ([]Code, error) {
	in := bufio.NewReaderSize(r, 2*maxRecordSize)
	header, _ := in.Peek(dumpHeaderSize) // any error comes again on reading
	for _, order := range []wire.Order{{}, {Big: true}} {
		if len(header) == dumpHeaderSize && order.U32(header) == dumpMagic {
			d := dumpReader{Order: order, in: in, timed: order.U64(header[32:])&flagOwnClock == 0, loads: make(map[uint64]int)}
			err := d.read(int(order.U32(header[8:])))
			return d.code, err
		}
	}
	return readMap(in)
}

type dumpReader struct {
	wire.Order
	in     *bufio.Reader
	timed  bool
	code   []Code
	loads  map[uint64]int // the position in code, by the runtime's own index
	frames []byte         // for the next load
}

func (d *dumpReader) read(headerSize int) error {
	var offset int64
	for size := headerSize; len(d.code) <= maxPieces; {
		skipped, _ := d.in.Discard(size)
		if skipped < size {
			return fmt.Errorf("offset %#x: the file is cut short", offset)
		}
		offset += int64(size)
		head, err := d.in.Peek(recordHeaderSize)
		if len(head) == 0 && errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("offset %#x: the file is cut short", offset)
		}
		size = int(d.U32(head[4:]))
		if size < recordHeaderSize {
			return fmt.Errorf("offset %#x: not a record", offset)
		}
		record, _ := d.in.Peek(min(size, maxRecordSize)) // a short one fails at Discard
		d.take(record)
	}
	return errTooManyPieces
}

func (d *dumpReader) take(record []byte) {
	var c Code
	switch kind, body := d.U32(record), record[recordHeaderSize:]; {
	case kind == recordLoad && len(body) > loadFieldsSize:
		name, _, whole := bytes.Cut(body[loadFieldsSize:min(len(body), maxNameSize)], []byte{0})
		if !whole && len(body) < maxNameSize {
			return
		}
		c = Code{Start: d.U64(body[16:]), Size: d.U64(body[24:]), Name: string(name), Frames: d.frames}
		d.loads[d.U64(body[32:])], d.frames = len(d.code), nil
	case kind == recordMove && len(body) >= moveFieldsSize:
		if i, ok := d.loads[d.U64(body[40:])]; ok {
			c = d.code[i]
		}
		c.Start, c.Size = d.U64(body[24:]), d.U64(body[32:])
	case kind == recordUnwinding && len(body) >= unwindingFieldsSize:
		d.frames = d.framesIn(body)
		return
	default:
		return
	}
	if d.timed {
		c.Time = d.U64(record[8:])
	}
	d.code = append(d.code, c)
}

// framesIn leaves out the search table, which runtimes write after the entries.
// Code that keeps a frame pointer gets only that table.
func (d *dumpReader) framesIn(body []byte) []byte {
	size, tableSize, data := d.U64(body), d.U64(body[8:]), body[unwindingFieldsSize:]
	if size <= tableSize || size-tableSize > uint64(len(data)) {
		return nil
	}
	return bytes.Clone(data[:size-tableSize])
}

// The limits of one file.
const (
	maxPieces  = 20_000_000
	maxMapSize = 2 << 30
)

var errTooManyPieces = fmt.Errorf("it names more than the limit of %d pieces of code", maxPieces)

// Code is one piece of generated code.
type Code struct {
	Start, Size uint64
	Name        string
	// Time is when it was loaded, on CLOCK_MONOTONIC, or 0 if that is not known.
	Time uint64
	// Frames is its .eh_frame section, if the runtime wrote one.
	Frames []byte
}

// FramesAddr returns the address that the pointers in c.Frames are relative to.
func (c *Code) FramesAddr() uint64 { return c.Start + (c.Size+7)&^7 }

// readMap reads lines of "START SIZE name". It returns the code that it could
// read even with an error, which then says what was left out.
func readMap(r io.Reader) ([]Code, error) {
	var code []Code
	var number, bad, firstBad int
	text, err := hextext.Read(r, maxMapSize)
	for line := range strings.Lines(text) {
		number, line = number+1, strings.TrimSpace(line)
		if c, ok := parseMapLine(line); ok {
			code = append(code, c)
		} else if line != "" && line[0] != '#' {
			bad++
			if bad == 1 {
				firstBad = number
			}
		}
		if len(code) > maxPieces {
			return nil, errTooManyPieces
		}
	}
	if bad > 0 {
		return code, fmt.Errorf("%d lines, the first being line %d, are not \"START SIZE name\" in hex and were skipped", bad, firstBad)
	}
	return code, err
}

func parseMapLine(line string) (c Code, ok bool) {
	var startOK, sizeOK bool
	c.Start, line, startOK = hextext.Number(line)
	c.Size, c.Name, sizeOK = hextext.Number(line)
	return c, startOK && sizeOK && c.Name != ""
}
