// Package gopclntab reads the function table that the Go linker leaves in every
// binary, stripped or not. debug/gosym has the names; this package adds what
// that lacks: where the text starts, and inlined calls.
package gopclntab

import (
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// The first word of the table, by the first Go version that writes it.
const (
	magic118 = 0xfffffff0
	magic120 = 0xfffffff1
)

// Word positions in the table's header, after its first 8 bytes.
const (
	headerFuncCount = 0
	headerNames     = 3
	headerUnits     = 4
	headerFiles     = 5
	headerPCs       = 6
	headerFuncs     = 7
	headerWords     = 8
)

// Word positions in the runtime's moduledata, which starts with the table's address.
const (
	moduleNames     = 1
	moduleText      = 22
	moduleFuncData  = 40
	moduleAddedWith = 2 // words that Go 1.20 added before moduleFuncData
	moduleWords     = 41
)

// A Table is the function table of a Go binary.
type Table struct {
	wire.Order
	binary         *image.File
	data           []byte
	magic          uint32
	wordSize       int
	text, funcData uint64
}

// In reports whether f has a table.
func In(f *elf.File) bool { return section(f) != nil }

func section(f *elf.File) *elf.Section {
	for _, name := range []string{".gopclntab", ".data.rel.ro.gopclntab"} {
		if s := f.Section(name); s != nil && s.Type != elf.SHT_NOBITS {
			return s
		}
	}
	return nil
}

var errMalformed = errors.New("the Go function table is malformed")

// Read reads the table of f, which must have one.
func Read(f *image.File) (*Table, error) {
	s := section(f.ELF)
	data, err := elflayout.Data(f, s)
	if err != nil {
		return nil, err
	}
	if len(data) < 8+headerWords*8 || data[7] != 4 && data[7] != 8 {
		return nil, errMalformed
	}
	t := &Table{Order: wire.OrderOf(f.ELF.ByteOrder), binary: f, data: data, wordSize: int(data[7])}
	t.magic = t.U32(data)
	if !t.isRelative() {
		return t, nil
	}
	// debug/gosym allocates for this count without checking it.
	if t.header(headerFuncCount) > uint64(len(data))/8 {
		return nil, errMalformed
	}
	if err := t.findModule(s.Addr); err != nil {
		return nil, err
	}
	return t, nil
}

// isRelative reports whether addresses are offsets from the start of the text.
func (t *Table) isRelative() bool { return t.magic == magic118 || t.magic == magic120 }

func (t *Table) header(word int) uint64 { return t.Word(t.data[8+word*t.wordSize:], t.wordSize) }

// findModule looks for moduledata, which has no symbol in a stripped binary.
// The text section will not do for the start of the text: cgo puts C code first.
func (t *Table) findModule(tableAddr uint64) error {
	for _, name := range []string{".go.module", ".noptrdata"} {
		data, err := t.relocated(t.binary.ELF.Section(name))
		if err != nil {
			return err
		}
		for ; len(data) >= moduleWords*t.wordSize; data = data[t.wordSize:] {
			word := func(i int) uint64 { return t.Word(data[i*t.wordSize:], t.wordSize) }
			if word(0) != tableAddr || word(moduleNames) != tableAddr+t.header(headerNames) {
				continue
			}
			t.text, t.funcData = word(moduleText), word(moduleFuncData)
			if t.magic == magic118 {
				t.funcData = word(moduleFuncData - moduleAddedWith)
			}
			return nil
		}
	}
	return errors.New("the Go function table has no module data")
}

// relocated returns a section's bytes with its pointers filled in, which lld
// leaves to the loader.
func (t *Table) relocated(s *elf.Section) ([]byte, error) {
	const relaSize = 24
	data, err := elflayout.Data(t.binary, s)
	if len(data) < 8 || t.wordSize != 8 {
		return data, err
	}
	relocations, err := elflayout.Data(t.binary, t.binary.ELF.Section(".rela.dyn"))
	for ; len(relocations) >= relaSize; relocations = relocations[relaSize:] {
		at, symbol := t.U64(relocations)-s.Addr, t.U64(relocations[8:])>>32
		if at <= uint64(len(data)-8) && symbol == 0 {
			copy(data[at:], relocations[16:relaSize])
		}
	}
	return data, err
}

// Funcs returns the functions, in order of address.
func (t *Table) Funcs() ([]symtab.Func, error) {
	table, err := gosym.NewTable(nil, gosym.NewLineTable(t.data, t.text))
	if err != nil {
		return nil, err
	}
	funcs := make([]symtab.Func, len(table.Funcs))
	for i, f := range table.Funcs {
		funcs[i] = symtab.Func{Vaddr: f.Entry, Size: f.End - min(f.Entry, f.End), Name: f.Name}
	}
	return slices.DeleteFunc(funcs, func(f symtab.Func) bool { return f.Size == 0 }), nil
}

// from returns the table's bytes from an offset in one of its parts, or none.
func (t *Table) from(part int, offset uint64) []byte {
	size := uint64(len(t.data))
	return t.data[min(min(t.header(part), size)+offset, size):]
}

// u32 reads item i of an array, or gives 0 past its end.
func (t *Table) u32(b []byte, i int) uint32 {
	if i < 0 || i >= len(b)/4 {
		return 0
	}
	return t.U32(b[4*i:])
}

// A pcValue is an entry of one of the runtime's pc-value tables. The value holds for
// offsets below end, from the function's entry.
type pcValue struct {
	end   uint32
	value int32
}

type pcValueTable []pcValue

func (s pcValueTable) at(offset uint32) int32 {
	i := sort.Search(len(s), func(i int) bool { return s[i].end > offset })
	if i == len(s) {
		return -1
	}
	return s[i].value
}

// decode reads a pc-value table, which is pairs of deltas to the value and to the address.
func (t *Table) decode(out pcValueTable, offset, funcSize uint32) pcValueTable {
	out = out[:0]
	data, quantum, current := t.from(headerPCs, uint64(offset)), uint32(t.data[6]), pcValue{value: -1}
	for offset != 0 && len(out) <= int(funcSize) {
		change, n := binary.Varint(data)
		if n <= 0 || change == 0 && len(out) > 0 {
			break
		}
		advance, m := binary.Uvarint(data[n:])
		if m <= 0 {
			break
		}
		current = pcValue{current.end + uint32(advance)*quantum, current.value + int32(change)}
		out, data = append(out, current), data[n+m:]
	}
	return out
}

func (t *Table) funcFields() int {
	if t.magic == magic118 {
		return funcFields118
	}
	return funcFields118 + 1
}

// funcAt returns the _func of the function that holds an offset in the text, or nil.
func (t *Table) funcAt(offset uint32) (f []byte, entry, end uint32) {
	index, count := t.from(headerFuncs, 0), int(t.header(headerFuncCount))
	i := sort.Search(count+1, func(i int) bool { return t.u32(index, 2*i) > offset }) - 1
	f = t.from(headerFuncs, uint64(t.u32(index, 2*i+1)))
	if i < 0 || i == count || len(f) < 4*t.funcFields() {
		return nil, 0, 0
	}
	return f, t.u32(index, 2*i), t.u32(index, 2*i+2)
}

// IsFrameless reports whether the function at vaddr has put nothing on the stack.
// It can be called after the binary is closed.
func (t *Table) IsFrameless(vaddr uint64) bool {
	offset := vaddr - t.text
	if !t.isRelative() || offset > math.MaxUint32 {
		return false
	}
	f, entry, end := t.funcAt(uint32(offset))
	return f != nil && t.decode(nil, t.u32(f, funcFrameSizes), end-entry).at(uint32(offset)-entry) == 0
}

// IsCompiled reports whether the function at vaddr is plain Go: not assembly, which
// may switch stacks or be the outermost frame.
func (t *Table) IsCompiled(vaddr uint64) bool {
	if !t.Covers(vaddr) {
		return false
	}
	const flagsFromEnd = 3
	f, _, _ := t.funcAt(uint32(vaddr - t.text))
	return f != nil && f[4*t.funcFields()-flagsFromEnd] == 0
}

// Size returns the bytes that the table holds.
func (t *Table) Size() int { return len(t.data) }
