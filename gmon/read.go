package gmon

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"golang.org/x/exp/mmap"
)

// ReadFile reads a file of either format. It adds up records that cover the
// same addresses, and leaves out bins that are zero.
func ReadFile(path string, target Target) (*Profile, error) {
	file, err := mmap.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var p *Profile
	fault := guard(path, func() { p, err = read(io.NewSectionReader(file, 0, int64(file.Len())), target) })
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return p, errors.Join(fault, err)
}

// Sniff reports whether a file that starts with head is a gmon.out file.
func Sniff(head []byte) bool { return len(targetsOf(head)) > 0 }

// targetsOf returns those that a file's header allows.
func targetsOf(head []byte) (targets []Target) {
	for _, size := range []int{8, 4} {
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			has := func(at int, version uint32) bool { return len(head) >= at+4 && order.Uint32(head[at:]) == version }
			if bytes.HasPrefix(head, []byte(gnuMagic)) && has(len(gnuMagic), gnuVersion) || has(2*size+4, bsdVersion) {
				targets = append(targets, Target{size, order})
			}
		}
	}
	return targets
}

// Decode is ReadFile for a file in memory, whose target is the one that it can be read with.
func Decode(data []byte) (*Profile, error) {
	var faults []string
	for _, target := range targetsOf(data) {
		p, err := read(bytes.NewReader(data), target)
		if err == nil {
			return p, nil
		}
		faults = append(faults, fmt.Sprintf("with %d-bit words, %v", 8*target.WordSize, err))
	}
	return nil, fmt.Errorf("not a whole gmon.out file (%s); copy it again", strings.Join(faults, "; "))
}

type decoder struct {
	Target
	in     *bufio.Reader
	offset int64
	counts map[uint64]uint64
	err    error
}

func read(r io.Reader, target Target) (*Profile, error) {
	d := decoder{Target: target, in: bufio.NewReader(r), counts: make(map[uint64]uint64)}
	p := &Profile{Target: target}
	magic, _ := d.in.Peek(len(gnuMagic))
	if string(magic) == gnuMagic {
		d.readGNU(p)
	} else {
		d.readBSD(p)
	}
	if d.err != nil {
		return nil, d.err
	}
	for _, vaddr := range slices.Sorted(maps.Keys(d.counts)) {
		p.Bins = append(p.Bins, Bin{vaddr, d.counts[vaddr]})
	}
	return p, nil
}

func (d *decoder) readGNU(p *Profile) {
	version := d.Order.Uint32(d.next(gnuHeaderSize)[4:])
	if version != gnuVersion {
		d.fail("unknown version %d; is the byte order right?", version)
	}
	for d.more() {
		switch tag := d.next(1)[0]; tag {
		case tagHistogram:
			low, high, bins := d.uint(d.WordSize), d.uint(d.WordSize), d.uint(4)
			rate := uint32(d.uint(4))
			dimension, _, _ := strings.Cut(string(d.next(dimensionSize + 1)[:dimensionSize]), "\x00")
			if p.BinWidth > 0 && (rate != p.Rate || dimension != p.Dimension) {
				d.fail("its histograms differ in their rate or dimension")
			}
			p.Rate, p.Dimension = rate, dimension
			d.readCounters(p, low, high, bins, 2)
		case tagBlocks: // counts of basic blocks, which no compiler writes any more
			for n := d.uint(4); n > 0 && d.err == nil; n-- {
				d.next(2 * d.WordSize)
			}
		case tagArc:
			p.Arcs = append(p.Arcs, Arc{d.uint(d.WordSize), d.uint(d.WordSize), d.uint(4)})
		default:
			d.fail("unknown record tag %d", tag)
		}
	}
}

func (d *decoder) readBSD(p *Profile) {
	p.Format, p.Low, p.High = BSD, d.uint(d.WordSize), d.uint(d.WordSize)
	size, version := d.uint(4), d.uint(4)
	p.Rate = uint32(d.uint(4))
	counterSize, counterType := 2, d.uint(4)
	// MinGW leaves whatever was in memory in the type and in the spare bytes.
	if spare := d.uint(8); spare == 0 && (counterType == 32 || counterType == 64) {
		p.Format, counterSize = BSDWide, int(counterType/8)
	}
	if version != bsdVersion || size < uint64(d.bsdHeaderSize()) {
		d.fail("not a gmon.out file of this word size and byte order")
		return
	}
	d.readCounters(p, p.Low, p.High, (size-uint64(d.bsdHeaderSize()))/uint64(counterSize), counterSize)
	for d.more() {
		p.Arcs = append(p.Arcs, Arc{d.uint(d.WordSize), d.uint(d.WordSize), d.uint(d.WordSize)})
	}
}

func (d *decoder) readCounters(p *Profile, low, high, bins uint64, size int) {
	if bins == 0 {
		return
	}
	if high <= low {
		d.fail("a histogram ends at %#x, which is not after its start", high)
		return
	}
	if p.BinWidth == 0 {
		p.Low = low
	}
	p.Low, p.High, p.BinWidth = min(p.Low, low), max(p.High, high), max(p.BinWidth, (high-low-1)/bins+1)
	for i := uint64(0); i < bins && d.err == nil; i++ {
		if count := d.uint(size); count > 0 {
			d.counts[low+binOffset(i, bins, high-low)] += count
		}
	}
}

// binOffset returns where bin i starts, in a histogram that covers so many bytes.
func binOffset(i, bins, span uint64) uint64 {
	// glibc rounds the number of its 4-byte bins up, and fills them by profil's
	// scale, which has 16 bits. Dividing evenly would be off by up to three bins.
	if excess := 4*bins - span; 0 < excess && excess < 16 && excess < bins {
		scale := uint64(float32(2*bins) / float32(span) * (1 << 16))
		return 2 * ((i<<16 + scale - 1) / scale)
	}
	high, low := bits.Mul64(i, span)
	offset, _ := bits.Div64(high, low, bins)
	return offset
}

func (d *decoder) more() bool {
	_, err := d.in.Peek(1)
	return d.err == nil && err == nil
}

// next returns n bytes, which are zeros once anything has failed.
func (d *decoder) next(n int) []byte {
	field, _ := d.in.Peek(n)
	if len(field) < n {
		d.fail("the file is cut short")
	}
	if d.err != nil {
		return zeros[:n]
	}
	_, _ = d.in.Discard(n) // they are in the buffer
	d.offset += int64(n)
	return field
}

func (d *decoder) uint(size int) uint64 {
	switch field := d.next(size); size {
	case 2:
		return uint64(d.Order.Uint16(field))
	case 4:
		return uint64(d.Order.Uint32(field))
	default:
		return d.Order.Uint64(field)
	}
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("offset %#x: %s", d.offset, fmt.Sprintf(format, args...))
	}
}
