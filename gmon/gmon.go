// Package gmon writes and reads gmon.out files, the input of gprof.
//
// A histogram is written through a shared memory mapping, in 16-bit counters
// that saturate. In the GNU format the excess is carried into further records,
// which gprof adds up, so no count is lost.
package gmon

import "encoding/binary"

// Format is the layout of a file.
type Format uint8

// The formats.
const (
	// GNU is the tagged format of GNU gprof. It is sparse, and has units.
	GNU Format = iota
	// BSD is the 4.4BSD format, which both GNU and FreeBSD gprof read. It is one
	// dense array, whose counters stop at 65535.
	BSD
	// BSDWide is BSD with 64-bit counters. Only FreeBSD gprof reads it; GNU gprof
	// prints nonsense.
	BSDWide
)

// BinSize is the bytes of code that one counter covers. It is gprof's finest unit.
const BinSize = 2

// Target is the word size (4 or 8) and byte order of a file. The file records
// neither: gprof takes them from the ELF file that it is given.
type Target struct {
	WordSize int
	Order    binary.ByteOrder
}

// A Profile is the contents of a file.
type Profile struct {
	Format Format
	Target Target
	// Rate is the counts in one unit; gprof prints each count divided by it.
	Rate uint32
	// Dimension names the unit, in at most 15 bytes. BSD files have none.
	Dimension string
	// Low and High are the addresses that the histogram covers, High excluded. A GNU file is written without them.
	Low, High uint64
	// BinWidth is the most bytes that a bin covers in a file that was read.
	BinWidth uint64
	// Bins are in order of address. Several may fall on one counter.
	Bins []Bin
	Arcs []Arc
}

// A Bin is a count at an address.
type Bin struct{ Vaddr, Count uint64 }

// An Arc is a count of calls from an address to a function.
type Arc struct{ From, To, Count uint64 }

const (
	gnuMagic      = "gmon"
	gnuVersion    = 1
	gnuHeaderSize = 20
	tagHistogram  = 0
	tagArc        = 1
	tagBlocks     = 2
	dimensionSize = 15

	bsdVersion = 0x00051879
)

func (t Target) gnuHistogramHeaderSize() int { return 1 + 2*t.WordSize + 8 + dimensionSize + 1 }
func (t Target) bsdHeaderSize() int          { return 2*t.WordSize + 24 }
