package elflayout

import (
	"debug/elf"
	"errors"
	"io"
	"iter"
	"strings"
	"unsafe"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// Symbols is a symbol table, read in place: debug/elf would allocate every name
// and keep every variable.
type Symbols struct {
	order   wire.Order
	entries []byte
	names   string
	is64    bool
}

// A Symbol is an entry of such a table.
type Symbol struct {
	Value, Size uint64
	Section     uint16
	Info        uint8
	nameAt      uint32
}

// ReadSymbols returns an empty table if f has none of that type.
func ReadSymbols(f *image.File, kind elf.SectionType) (Symbols, error) {
	return ReadSymbolsWithin(f.Size(), f.ELF, kind)
}

// ReadSymbolsWithin is ReadSymbols for any file of that size.
func ReadSymbolsWithin(fileSize int64, f *elf.File, kind elf.SectionType) (Symbols, error) {
	t := Symbols{order: wire.OrderOf(f.ByteOrder), is64: f.Class == elf.ELFCLASS64}
	section := f.SectionByType(kind)
	if section == nil {
		return t, nil
	}
	if int(section.Link) >= len(f.Sections) {
		return t, errors.New("the symbol table has no names")
	}
	names, err := dataWithin(fileSize, f.Sections[section.Link])
	if err != nil {
		return t, err
	}
	t.names = unsafe.String(unsafe.SliceData(names), len(names)) // nothing else has these bytes
	t.entries, err = dataWithin(fileSize, section)
	return t, err
}

// Len returns the number of symbols.
func (t *Symbols) Len() int {
	if t.is64 {
		return len(t.entries) / elf.Sym64Size
	}
	return len(t.entries) / elf.Sym32Size
}

// At returns symbol i.
func (t *Symbols) At(i int) Symbol {
	o := t.order
	if t.is64 {
		b := t.entries[i*elf.Sym64Size:][:elf.Sym64Size]
		return Symbol{nameAt: o.U32(b), Info: b[4], Section: o.U16(b[6:]), Value: o.U64(b[8:]), Size: o.U64(b[16:])}
	}
	b := t.entries[i*elf.Sym32Size:][:elf.Sym32Size]
	return Symbol{nameAt: o.U32(b), Value: uint64(o.U32(b[4:])), Size: uint64(o.U32(b[8:])), Info: b[12], Section: o.U16(b[14:])}
}

// Name returns a symbol's name, which keeps all the others in memory.
func (t *Symbols) Name(s Symbol) string {
	name := t.names[min(int(s.nameAt), len(t.names)):]
	if end := strings.IndexByte(name, 0); end >= 0 {
		return name[:end]
	}
	return ""
}

// HasLocalFuncs reports whether f has a symbol table with local functions, which strip -x removes.
func HasLocalFuncs(f *elf.File) bool {
	section := f.SectionByType(elf.SHT_SYMTAB)
	if section == nil {
		return false
	}
	// Local symbols come first, and a function is nearly always among the first few.
	t := Symbols{order: wire.OrderOf(f.ByteOrder), is64: f.Class == elf.ELFCLASS64}
	chunk := make([]byte, 64*elf.Sym64Size)
	for entries := section.Open(); ; {
		n, err := io.ReadFull(entries, chunk)
		t.entries = chunk[:n]
		for i := range t.Len() {
			if info := t.At(i).Info; elf.ST_BIND(info) != elf.STB_LOCAL {
				return false
			} else if elf.ST_TYPE(info) == elf.STT_FUNC {
				return true
			}
		}
		if err != nil {
			return false
		}
	}
}

// HasAllExports reports whether t has every symbol that a library exports. A linker
// defines the same global symbols in both of a library's tables, and strip defines
// no new ones, so their numbers tell. A program defines more than it exports.
func (t *Symbols) HasAllExports(library *elf.File) bool {
	isProgram := interpreter(library) != nil
	exports, ok := countExports(library)
	return ok && !isProgram && t.countDefinedGlobals() == exports
}

// countDefinedGlobals reads two fields of each symbol, which is much quicker than At.
func (t *Symbols) countDefinedGlobals() (n uint64) {
	size, infoAt := elf.Sym32Size, 12
	if t.is64 {
		size, infoAt = elf.Sym64Size, 4
	}
	for at := infoAt; at+4 <= len(t.entries); at += size {
		fields := t.entries[at : at+4] // Info, Other and Section
		isDefined := fields[2]|fields[3] != 0
		if isDefined && elf.ST_BIND(fields[0]) != elf.STB_LOCAL {
			n++
		}
	}
	return n
}

// countExports need not read the dynamic symbols: the exported ones come last, and
// the second word of GNU's hash table is the index of the first.
func countExports(f *elf.File) (uint64, bool) {
	dynamic, hashes := f.SectionByType(elf.SHT_DYNSYM), f.SectionByType(elf.SHT_GNU_HASH)
	if dynamic == nil || hashes == nil || dynamic.Entsize == 0 {
		return 0, false
	}
	var header [8]byte
	_, err := io.ReadFull(hashes.Open(), header[:])
	return dynamic.Size/dynamic.Entsize - uint64(f.ByteOrder.Uint32(header[4:])), err == nil
}

// A Relocation says what is to be stored at an address, or at an offset in a
// section of a relocatable file.
type Relocation struct {
	At     uint64
	Type   uint32
	Symbol int
	// Addend is 0 in an SHT_REL section, which leaves it in the place itself.
	Addend uint64
}

// IsRelocations reports whether a section holds relocations.
func IsRelocations(s *elf.Section) bool { return s.Type == elf.SHT_RELA || s.Type == elf.SHT_REL }

// Relocations returns those in a section of f.
func Relocations(f *image.File, s *elf.Section) (iter.Seq[Relocation], error) {
	order, word, typeBits := wire.OrderOf(f.ELF.ByteOrder), 8, 32
	if f.ELF.Class == elf.ELFCLASS32 {
		word, typeBits = 4, 8
	}
	size := 2 * word
	if s.Type == elf.SHT_RELA {
		size += word
	}
	data, err := Data(f, s)
	return func(yield func(Relocation) bool) {
		for rest := data; len(rest) >= size; rest = rest[size:] {
			info := order.Word(rest[word:], word)
			r := Relocation{At: order.Word(rest, word), Type: uint32(info & (1<<typeBits - 1)), Symbol: int(info >> typeBits)}
			if s.Type == elf.SHT_RELA {
				r.Addend = order.Word(rest[2*word:], word)
			}
			if !yield(r) {
				return
			}
		}
	}, err
}
