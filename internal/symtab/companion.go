package symtab

import (
	"debug/elf"
	"encoding/binary"
	"math"
	"strings"

	"github.com/mkgmon/mkgmon/internal/safetext"
)

// The sections of a companion. gprof needs one named .text and walks every
// byte of it, so that one is tiny and the functions are in .code.
const (
	sectionText = iota + 1
	sectionCode
	sectionSymtab
	sectionStrtab
	sectionExact
	sectionCount
)

const exactSectionName = ".mkgmon"

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// ByteOrder returns the order of the target's integers.
func (t Target) ByteOrder() binary.ByteOrder { return t.order() }

func (t Target) order() byteOrder {
	if t.Data == elf.ELFDATA2MSB {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// WordSize returns the bytes in one of the target's addresses.
func (t Target) WordSize() int {
	if t.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

// Companion returns an ELF file that holds nothing but the table. gprof drops
// local names that have a dot, ignores sizes and loses the highest symbol, so
// here every function is global, every gap has a name, and a sentinel ends the
// list. [Parse] gives the table back.
func (t *Table) Companion() []byte {
	cells := t.Cells()
	nameBytes := 0
	for _, f := range t.Funcs {
		nameBytes += len(f.Name) + 1
	}
	w := elfWriter{Target: t.Target, order: t.Target.order()}
	w.strtab = append(make([]byte, 0, nameBytes+256), 0)
	w.out = make([]byte, w.headerSize(), nameBytes+len(t.Funcs)*(2*w.symbolSize()+4)+1024)

	// Parse expects the exact names first, in order.
	for _, f := range t.Funcs {
		w.name(strings.ReplaceAll(f.Name, "\x00", "?"))
	}
	unknown, external := w.name(Unknown), t.Target.External()
	global := elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC)
	w.symbol(0, 0, 0, span{})
	// gprof drops this symbol, but it keeps BFD's lookup cache valid: without it,
	// loading takes quadratic time.
	w.symbol(w.name("$cover"), elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC), sectionText, span{0, external + 2*cellSize})
	exactName := uint32(1)
	for i, f := range t.Funcs {
		if gap := cells.gapBefore(i); gap.start < gap.end {
			w.symbol(unknown, global, sectionCode, gap)
		}
		name := exactName
		if shown := nameForGprof(f.Name); shown != f.Name {
			name = w.name(shown)
		}
		w.symbol(name, global, sectionCode, cells.spans[i])
		exactName += uint32(len(f.Name)) + 1
	}
	w.symbol(unknown, global, sectionCode, cells.gapBefore(len(t.Funcs)))
	w.symbol(w.name("[external]"), global, sectionCode, span{external, external + cellSize})
	w.symbol(w.name("[end]"), global, sectionCode, span{external + cellSize, external + 2*cellSize})
	return w.finish(t.encodeExact())
}

// nameForGprof returns a name that gprof will show, and that is safe to print.
func nameForGprof(name string) string {
	switch name {
	case "":
		return Unknown
	case "mcount", "_mcount", "__mcount", "__mcount_internal", "_gprof_mcount", "__mcleanup":
		return name + "." // gprof hides its own profiling routines
	}
	return safetext.Line(name)
}

// An elfWriter builds a file in this order: header, symbols, names, the exact
// table, section headers.
type elfWriter struct {
	Target
	order       byteOrder
	out, strtab []byte
}

func (w *elfWriter) headerSize() int  { return 40 + 3*w.WordSize() }
func (w *elfWriter) symbolSize() int  { return 8 + 2*w.WordSize() }
func (w *elfWriter) sectionSize() int { return 16 + 6*w.WordSize() }

func (w *elfWriter) u16(v uint16) { w.out = w.order.AppendUint16(w.out, v) }
func (w *elfWriter) u32(v uint32) { w.out = w.order.AppendUint32(w.out, v) }

func (w *elfWriter) words(values ...uint64) {
	for _, v := range values {
		if w.Class == elf.ELFCLASS32 {
			w.u32(uint32(v))
		} else {
			w.out = w.order.AppendUint64(w.out, v)
		}
	}
}

func (w *elfWriter) name(s string) uint32 {
	offset := uint32(len(w.strtab))
	w.strtab = append(append(w.strtab, s...), 0)
	return offset
}

func (w *elfWriter) symbol(name uint32, info byte, section uint16, at span) {
	w.u32(name)
	if w.Class == elf.ELFCLASS32 {
		w.words(at.start, at.end-at.start)
	}
	w.out = append(w.out, info, 0)
	w.u16(section)
	if w.Class != elf.ELFCLASS32 {
		w.words(at.start, at.end-at.start)
	}
}

func (w *elfWriter) finish(exact []byte) []byte {
	const code, firstGlobal = elf.SHF_ALLOC | elf.SHF_EXECINSTR, 2
	codeSize := min(w.External()+2*cellSize, math.MaxInt64) // debug/elf refuses more, and gprof does not look
	symtab, strtab := uint64(w.headerSize()), uint64(len(w.out))
	sections := [sectionCount]elf.Section64{
		sectionText: {Name: w.name(".text"), Type: uint32(elf.SHT_NOBITS), Flags: uint64(code), Size: cellSize},
		sectionCode: {Name: w.name(".code"), Type: uint32(elf.SHT_NOBITS), Flags: uint64(code), Size: codeSize},
		sectionSymtab: {
			Name: w.name(".symtab"), Type: uint32(elf.SHT_SYMTAB), Off: symtab, Size: strtab - symtab,
			Link: sectionStrtab, Info: firstGlobal, Entsize: uint64(w.symbolSize()),
		},
		sectionStrtab: {Name: w.name(".strtab"), Type: uint32(elf.SHT_STRTAB), Off: strtab},
		sectionExact:  {Name: w.name(exactSectionName), Type: uint32(elf.SHT_PROGBITS), Size: uint64(len(exact))},
	}
	sections[sectionStrtab].Size = uint64(len(w.strtab))
	sections[sectionExact].Off = strtab + uint64(len(w.strtab))
	w.out = append(append(w.out, w.strtab...), exact...)
	w.out = append(w.out, make([]byte, -len(w.out)&7)...)

	sectionHeaders := uint64(len(w.out))
	for _, s := range sections {
		w.u32(s.Name)
		w.u32(s.Type)
		w.words(s.Flags, s.Addr, s.Off, s.Size)
		w.u32(s.Link)
		w.u32(s.Info)
		w.words(s.Addralign, s.Entsize)
	}

	file := w.out
	w.out = append(file[:0], elf.ELFMAG...) // the header goes in the space left for it
	w.out = append(w.out, byte(w.Class), byte(w.Data), byte(elf.EV_CURRENT), 0, 0, 0, 0, 0, 0, 0, 0, 0)
	w.u16(uint16(elf.ET_EXEC))
	w.u16(uint16(w.Machine))
	w.u32(uint32(elf.EV_CURRENT))
	w.words(0, 0, sectionHeaders) // entry point, program headers, section headers
	w.u32(0)                      // flags
	for _, v := range []int{w.headerSize(), 0, 0, w.sectionSize(), sectionCount, sectionStrtab} {
		w.u16(uint16(v))
	}
	return file
}
