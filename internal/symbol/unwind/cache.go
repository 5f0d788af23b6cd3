package unwind

import (
	"math"
	"sync/atomic"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/symbol/jit"
	"github.com/mkgmon/mkgmon/process"
)

// The bounds of the caches.
const (
	maxTables     = 256
	maxTableBytes = 64 << 20
	maxHeldTables = 32
	maxJITRows    = 1 << 19
	maxRowBytes   = 16 << 20
)

// tables are those of one log's images. They are safe for concurrent use, while the images stay as they are.
type tables struct {
	images *image.Set
	find   func(image.ID) Sources
	found  parallel.Memo[image.ID, Sources]
	cache  *image.Cache[image.ID, *table]
	// rows has the last address of each hash that any goroutine has asked for.
	rows *[1 << rowBits]atomic.Pointer[addressedRow]
}

func newTables(images *image.Set, find func(image.ID) Sources) *tables {
	return &tables{
		images: images, find: find, cache: image.NewCache[image.ID, *table](maxTables, maxTableBytes),
		rows: new([1 << rowBits]atomic.Pointer[addressedRow]),
	}
}

// A rowFinder is one goroutine's way to the tables. It keeps what it has had from
// them, so that a frame takes no lock.
type rowFinder struct {
	*tables
	sources map[image.ID]Sources
	held    map[image.ID]*table
	release []func()

	jitRows  map[jitAddress]*row
	recent   *[1 << recentBits]addressedRow // spares most callers the large table
	distinct rowSet
	scratch  row
}

const recentBits, rowBits = 12, 17

type addressedRow struct {
	at  fileAddress
	row *row // nil where there is no data
}

type fileAddress struct {
	offset uint64
	image  image.ID
	anchor uint32
}

// A jitAddress tells apart the pieces of generated code that have had one address.
type jitAddress struct {
	code *jit.Code
	pc   uint64
}

func newRowFinder(shared *tables) rowFinder {
	return rowFinder{
		tables: shared, sources: make(map[image.ID]Sources), held: make(map[image.ID]*table),
		jitRows: make(map[jitAddress]*row), recent: new([1 << recentBits]addressedRow),
	}
}

// rowAt returns nil and Complete if the image is there, but does not describe the instruction.
func (f *rowFinder) rowAt(region *process.Region, pc, time uint64, a *arch) (*row, Cause) {
	at := fileAddress{pc - region.Bias, region.Image, uint32(region.Anchor)}
	recent := &f.recent[at.offset%(1<<recentBits)]
	if recent.at == at && recent.row != nil {
		return recent.row, Complete
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	shared := &f.rows[(at.offset^uint64(at.image)<<32)*goldenRatio>>(64-rowBits)]
	if known := shared.Load(); known != nil && known.at == at {
		*recent = *known
		return known.row, Complete
	}
	if f.images.Identity(region.Image).Kind == image.JIT { // without tables, runtimes keep frame pointers
		return f.jitRowAt(f.sourcesOf(region.Image), pc, time, a), Complete
	}
	t := f.tableOf(region.Image)
	if t == nil {
		return nil, NoImage
	}
	r := f.keep(t.rowAt(region.Anchor, at.offset, &f.scratch))
	*recent = addressedRow{at, r} // or two addresses of one hash would keep replacing each other
	shared.Store(new(*recent))
	return r, Complete
}

// jitRowAt returns nil unless the code that was at pc came with an .eh_frame of its own.
func (f *rowFinder) jitRowAt(sources Sources, pc, time uint64, a *arch) *row {
	if sources.JIT == nil {
		return nil
	}
	if !sources.Timed {
		time = math.MaxUint64 // as for names, the last wins
	}
	code := sources.JIT.CodeAt(pc, time)
	if code == nil || code.Frames == nil {
		return nil
	}
	r, seen := f.jitRows[jitAddress{code, pc}]
	if seen {
		return r
	}
	if e, ok := newCFISection(code.Frames, code.FramesAddr(), true, a.format).find(pc); ok {
		e.rowAt(pc, &f.scratch)
		r = &f.scratch
	}
	r = f.keep(r)
	f.jitRows[jitAddress{code, pc}] = r
	return r
}

// keep makes room for one more address, and returns a lasting copy of its row, which may be nil.
func (f *rowFinder) keep(r *row) *row {
	if len(f.jitRows) >= maxJITRows || f.distinct.bytes >= maxRowBytes {
		for i := range f.rows {
			f.rows[i].Store(nil)
		}
		clear(f.jitRows)
		f.distinct = rowSet{}
	}
	if r == nil {
		return nil
	}
	return f.distinct.share(r)
}

// tableOf returns nil for an image whose file is missing or not the recorded one.
// A table is valid until the next call.
func (f *rowFinder) tableOf(id image.ID) *table {
	if t, ok := f.held[id]; ok {
		return t
	}
	if len(f.held) == maxHeldTables {
		for _, release := range f.release {
			release()
		}
		clear(f.held)
		f.release = f.release[:0]
	}
	f.held[id] = nil
	sources := f.sourcesOf(id)
	if sources.Code == "" {
		return nil
	}
	t, release, err := f.cache.Get(id, func() (*table, error) { return readTable(f.images.Identity(id).Kind, sources) })
	if err == nil {
		f.held[id], f.release = t, append(f.release, release)
	}
	return t
}

func (f *rowFinder) sourcesOf(id image.ID) Sources {
	sources, ok := f.sources[id]
	if !ok {
		sources, _ = f.found.Get(id, func() (Sources, error) { return f.find(id), nil })
		f.sources[id] = sources
	}
	return sources
}
