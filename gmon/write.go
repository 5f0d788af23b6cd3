package gmon

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"runtime/debug"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// tileSize is the code that one GNU record covers. The grid never changes,
	// because gprof refuses to add records that overlap in part.
	tileSize    = 512
	binsPerTile = tileSize / BinSize

	// maxBinCount is where gprof's sum of a bin's records wraps.
	maxBinCount = math.MaxUint32
	// maxArcRecords bounds the records that one arc is split over.
	maxArcRecords = 256
)

// WriteFile writes p to a new file at path. It returns how much of the bins'
// counts did not fit: in a BSD file, whatever passes a counter or lies outside
// [Low, High); in a GNU file, only what passes 2^32-1 in one bin.
func WriteFile(path string, p *Profile) (lost uint64, err error) {
	return write(p, func(size int, fill func([]byte)) error { return writeMapped(path, size, fill) })
}

// Encode returns the bytes that [WriteFile] would write, and what that would lose.
func Encode(p *Profile) (file []byte, lost uint64, err error) {
	lost, err = write(p, func(size int, fill func([]byte)) error {
		file = make([]byte, size)
		fill(file)
		return nil
	})
	return file, lost, err
}

// An output makes room for size zero bytes, and lets fill change them in place.
type output func(size int, fill func([]byte)) error

func write(p *Profile, to output) (lost uint64, err error) {
	w := p.Target.WordSize
	if w != 4 && w != 8 || p.Target.Order == nil {
		return 0, errors.New("gmon: the target needs a byte order and a word size of 4 or 8")
	}
	if p.Format == GNU {
		return writeGNU(p, to)
	}
	return writeBSD(p, to)
}

// saturate returns the part of n that fits below limit, and the rest.
func saturate(n, limit uint64) (fits, excess uint64) {
	fits = min(n, limit)
	return fits, n - fits
}

// A tile is the counts of tileSize bytes of code.
type tile struct {
	low      uint64
	counters []Bin // one for each that has a bin
	most     uint64
	lost     uint64
}

// records returns how many records the tile's highest count needs.
func (t *tile) records() int { return max(1, int((t.most+math.MaxUint16-1)/math.MaxUint16)) }

// tiles yields the tiles that bins touch, or one empty tile: gprof needs a histogram.
func tiles(bins []Bin) iter.Seq[*tile] {
	return func(yield func(*tile) bool) {
		var t tile
		for i, bin := range bins {
			if low := bin.Vaddr &^ (tileSize - 1); i == 0 || low != t.low {
				if i > 0 && !yield(&t) {
					return
				}
				t = tile{low: low, counters: t.counters[:0]}
			}
			t.add(bin.Vaddr&^(BinSize-1), bin.Count)
		}
		yield(&t)
	}
}

func (t *tile) add(vaddr, count uint64) {
	at := len(t.counters)
	for at > 0 && t.counters[at-1].Vaddr >= vaddr {
		at--
	}
	if at == len(t.counters) || t.counters[at].Vaddr != vaddr {
		t.counters = slices.Insert(t.counters, at, Bin{Vaddr: vaddr})
	}
	sum := &t.counters[at].Count
	fits, excess := saturate(count, maxBinCount-*sum)
	*sum += fits
	t.most, t.lost = max(t.most, *sum), t.lost+excess
}

// splitArcs spreads counts above limit over several arcs, which gprof adds up.
func splitArcs(arcs []Arc, limit uint64) []Arc {
	if !slices.ContainsFunc(arcs, func(arc Arc) bool { return arc.Count > limit }) {
		return arcs
	}
	split := make([]Arc, 0, len(arcs))
	for _, arc := range arcs {
		for n, excess := 0, arc.Count; n == 0 || excess > 0 && n < maxArcRecords; n++ {
			arc.Count, excess = saturate(excess, limit)
			split = append(split, arc)
		}
	}
	return split
}

func writeGNU(p *Profile, to output) (lost uint64, err error) {
	arcs := splitArcs(p.Arcs, math.MaxUint32)
	size := gnuHeaderSize + len(arcs)*(1+2*p.Target.WordSize+4)
	for t := range tiles(p.Bins) {
		size += t.records() * (p.Target.gnuHistogramHeaderSize() + 2*binsPerTile)
		lost += t.lost
	}
	return lost, to(size, func(file []byte) {
		out := encoder{p.Target, file}
		copy(out.next(4), gnuMagic)
		out.u32(gnuVersion)
		out.next(12)
		for t := range tiles(p.Bins) {
			for range t.records() {
				out.tileRecord(p, t)
			}
		}
		for _, arc := range arcs {
			out.next(1)[0] = tagArc
			out.words(arc.From, arc.To)
			out.u32(uint32(arc.Count))
		}
	})
}

// tileRecord writes what fits of t's counts, and leaves the excess in t.
func (e *encoder) tileRecord(p *Profile, t *tile) {
	e.next(1)[0] = tagHistogram
	e.words(t.low, t.low+tileSize)
	e.u32(binsPerTile)
	e.u32(p.Rate)
	copy(e.next(dimensionSize), p.Dimension)
	copy(e.next(1), p.Dimension) // the abbreviation
	counters := e.next(2 * binsPerTile)
	for i, c := range t.counters {
		t.counters[i].Count = e.add(counters[(c.Vaddr-t.low)/BinSize*2:][:2], c.Count)
	}
}

func writeBSD(p *Profile, to output) (lost uint64, err error) {
	counterSize, counterType := 2, uint32(0)
	if p.Format == BSDWide {
		counterSize, counterType = 8, 64
	}
	low := p.Low &^ (BinSize - 1)
	bins := max(1, (p.High-low+BinSize-1)/BinSize)
	if p.High < low || bins > uint64((math.MaxInt32-p.Target.bsdHeaderSize())/counterSize) {
		return 0, fmt.Errorf("gmon: a BSD histogram cannot cover %#x to %#x", p.Low, p.High)
	}
	arcs := splitArcs(p.Arcs, math.MaxUint64>>(65-8*p.Target.WordSize)) // a signed long
	histogramEnd := p.Target.bsdHeaderSize() + int(bins)*counterSize
	err = to(histogramEnd+len(arcs)*3*p.Target.WordSize, func(file []byte) {
		out := encoder{p.Target, file}
		out.words(low, low+bins*BinSize)
		for _, field := range []uint32{uint32(histogramEnd), bsdVersion, p.Rate, counterType, 0, 0} {
			out.u32(field)
		}
		counters := out.next(int(bins) * counterSize)
		for _, bin := range p.Bins {
			index := (bin.Vaddr - low) / BinSize
			if index < bins {
				lost += out.add(counters[int(index)*counterSize:][:counterSize], bin.Count)
			} else {
				lost += bin.Count
			}
		}
		for _, arc := range arcs {
			out.words(arc.From, arc.To, arc.Count)
		}
	})
	return lost, err
}

// An encoder fills a zeroed buffer from the front.
type encoder struct {
	Target
	rest []byte
}

func (e *encoder) next(n int) []byte {
	field := e.rest[:n]
	e.rest = e.rest[n:]
	return field
}

func (e *encoder) u32(v uint32) { e.Order.PutUint32(e.next(4), v) }

func (e *encoder) words(values ...uint64) {
	for _, v := range values {
		if e.WordSize == 4 {
			e.u32(uint32(v))
		} else {
			e.Order.PutUint64(e.next(8), v)
		}
	}
}

// add adds n to a saturating counter of 2 or 8 bytes, and returns the excess.
func (e *encoder) add(counter []byte, n uint64) uint64 {
	if len(counter) == 8 {
		old := e.Order.Uint64(counter)
		fits, excess := saturate(n, math.MaxUint64-old)
		e.Order.PutUint64(counter, old+fits)
		return excess
	}
	old := e.Order.Uint16(counter)
	fits, excess := saturate(n, uint64(math.MaxUint16-old))
	e.Order.PutUint16(counter, old+uint16(fits))
	return excess
}

// writeMapped is the output to a new file.
func writeMapped(path string, size int, fill func([]byte)) (err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := reserve(file, size); err != nil {
		return err
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return &os.PathError{Op: "mmap", Path: path, Err: err}
	}
	return errors.Join(guard(path, func() { fill(mapping) }), unix.Munmap(mapping))
}

var zeros [256 << 10]byte

// reserve writes the file out, so that a full disk is an error here and not a
// signal later. That works on every file system, which fallocate does not.
func reserve(file *os.File, size int) error {
	for ; size > 0; size -= len(zeros) {
		if _, err := file.Write(zeros[:min(size, len(zeros))]); err != nil {
			return err
		}
	}
	return nil
}

// guard runs access, and turns a fault on the mapped file into an error. It can
// still happen: the file may shrink, or a copy-on-write disk may fill.
func guard(path string, access func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
			err = fmt.Errorf("%s: the disk filled up, or the file shrank, while it was in use", path)
		} else if cause != nil {
			panic(cause)
		}
	}()
	access()
	return nil
}
