package symtab

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"unsafe"
	"weak"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// AppendAddresses appends the table's segments, its anchors, and the bounds of
// its functions. Stored profiles have these bytes.
func (t *Table) AppendAddresses(out []byte) []byte {
	w := wire.Writer(slices.Grow(out, 4*len(t.Funcs)+64))
	w.Len(len(t.Segments))
	for _, s := range t.Segments {
		w.Uint(s.FileOff)
		w.Uint(s.Vaddr)
		w.Uint(s.Size)
	}
	w.Len(len(t.Anchors))
	for _, anchor := range slices.Sorted(maps.Keys(t.Anchors)) {
		w.Uint(uint64(anchor))
		w.Uint(t.Anchors[anchor])
	}
	w.Len(len(t.Funcs))
	var end uint64
	for _, f := range t.Funcs {
		w.Uint(f.Vaddr - end)
		w.Uint(f.Size)
		end = f.Vaddr + f.Size
	}
	return w
}

// AppendNames appends the functions' names as an ELF string table. A NUL within
// a name becomes "?".
func (t *Table) AppendNames(out []byte) []byte {
	size := 1
	for _, f := range t.Funcs {
		size += len(f.Name) + 1
	}
	out = append(slices.Grow(out, size), 0)
	for _, f := range t.Funcs {
		out = append(append(out, strings.ReplaceAll(f.Name, "\x00", "?")...), 0)
	}
	return out
}

// Decode undoes AppendAddresses and AppendNames. The table's names point into
// strtab, which must not change afterwards.
func Decode(target Target, addresses, strtab []byte) (*Table, error) {
	t, r := &Table{Target: target}, wire.NewReader(addresses)
	for range r.Len() {
		t.Segments = append(t.Segments, Segment{r.Uint(), r.Uint(), r.Uint()})
	}
	for range r.Len() {
		if t.Anchors == nil {
			t.Anchors = make(map[image.Anchor]uint64)
		}
		anchor := image.Anchor(r.Index(int(image.Unanchored)))
		t.Anchors[anchor] = r.Uint()
	}
	t.Funcs = slices.Grow(t.Funcs, r.Len())
	_, names, _ := strings.Cut(unsafe.String(unsafe.SliceData(strtab), len(strtab)), "\x00")
	for end := uint64(0); r.Left() > 0; {
		f := Func{Vaddr: end + r.Uint(), Size: r.Uint()}
		var named bool
		f.Name, names, named = strings.Cut(names, "\x00")
		if !named || f.Vaddr < end {
			r.Fail()
		}
		t.Funcs = append(t.Funcs, f)
		end = f.Vaddr + f.Size
	}
	return t, r.Err()
}

// Digest returns a SHA-256 of all that the table holds.
func (t *Table) Digest() string {
	sum := sha256.Sum256(t.AppendNames(t.AppendAddresses(fmt.Append(nil, t.Target))))
	return string(sum[:])
}

// Store encodes the table into spool, so that it need not stay in memory.
func (t *Table) Store(spool *blob.Spool) (Loader, error) {
	data := t.AppendAddresses(nil)
	target, namesAt := t.Target, len(data)
	stored, err := spool.Put(t.AppendNames(data))
	return Cached(func() (*Table, error) {
		data, err := stored.ReadAll(math.MaxInt64 - 1)
		if err != nil {
			return nil, err
		}
		return Decode(target, data[:namesAt], data[namesAt:])
	}), err
}

// Cached returns a Loader that calls load again only if the garbage collector has taken the last table.
func Cached(load Loader) Loader {
	var mu sync.Mutex
	var last weak.Pointer[Table]
	return func() (table *Table, err error) {
		mu.Lock()
		defer mu.Unlock()
		if table = last.Value(); table == nil {
			table, err = load()
			last = weak.Make(table)
		}
		return table, err
	}
}
