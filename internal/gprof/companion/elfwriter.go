package companion

import (
	"debug/elf"
	"math"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// An elfWriter builds a file in this order: header, symbols, their names, the
// exact table, the sections' names and headers. Room is left for the first two,
// so that symbols and names can be written side by side.
type elfWriter struct {
	symtab.Target
	order  wire.Order
	out    []byte
	at     int // where the next field goes
	strtab int
}

func (w *elfWriter) headerSize() int  { return 40 + 3*w.WordSize() }
func (w *elfWriter) symbolSize() int  { return 8 + 2*w.WordSize() }
func (w *elfWriter) sectionSize() int { return 16 + 6*w.WordSize() }

// put writes each value in size bytes.
func (w *elfWriter) put(size int, values ...uint64) {
	for _, v := range values {
		w.order.Put(w.out[w.at:], size, v)
		w.at += size
	}
}

func (w *elfWriter) name(s string) uint32 {
	offset := uint32(len(w.out) - w.strtab)
	w.out = append(append(w.out, s...), 0)
	return offset
}

func (w *elfWriter) symbol(name uint32, info byte, section uint16, at Span) {
	word, infoAt, valueAt := 8, 4, 8
	if w.Class == elf.ELFCLASS32 {
		word, infoAt, valueAt = 4, 12, 4
	}
	entry := w.out[w.at:]
	w.order.Put(entry, 4, uint64(name))
	entry[infoAt] = info
	w.order.Put(entry[infoAt+2:], 2, uint64(section))
	w.order.Put(entry[valueAt:], word, at.Start)
	w.order.Put(entry[valueAt+word:], word, at.End-at.Start)
	w.at += w.symbolSize()
}

// symbolValue returns the address of the symbol whose entry is at that offset.
func (w *elfWriter) symbolValue(at int) uint64 {
	return w.order.Word(w.out[at+w.WordSize():], w.WordSize())
}

func (w *elfWriter) finish(exact []byte) []byte {
	const code = uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR)
	codeSize := min(External(w.Target)+2*cellSize, math.MaxInt64) // debug/elf refuses more, and gprof does not look
	symbols, strtab, exactAt, namesAt := uint64(w.headerSize()), uint64(w.strtab), uint64(len(w.out)), uint64(len(w.out)+len(exact))
	sections := []elf.Section64{
		sectionText: {Type: uint32(elf.SHT_NOBITS), Flags: code, Size: cellSize},
		sectionCode: {Type: uint32(elf.SHT_NOBITS), Flags: code, Size: codeSize},
		sectionSymtab: {
			Type: uint32(elf.SHT_SYMTAB), Off: symbols, Size: strtab - symbols, Link: sectionStrtab, Info: firstGlobal, Entsize: uint64(w.symbolSize()),
		},
		sectionStrtab: {Type: uint32(elf.SHT_STRTAB), Off: strtab, Size: exactAt - strtab},
		sectionExact:  {Type: uint32(elf.SHT_PROGBITS), Off: exactAt, Size: uint64(len(exact))},
		sectionNames:  {Type: uint32(elf.SHT_STRTAB), Off: namesAt, Size: uint64(len(sectionNameTable))},
	}
	w.out = append(append(w.out, exact...), sectionNameTable...)
	w.writeHeaders(sections, sectionNameTable)
	return w.out
}

// writeHeaders appends the sections' headers, and fills in that of the file.
// names has those of the sections, in order.
func (w *elfWriter) writeHeaders(sections []elf.Section64, names string) {
	headers, word := (len(w.out)+7)&^7, w.WordSize()
	w.out = append(w.out, make([]byte, headers-len(w.out)+len(sections)*w.sectionSize())...)

	w.at = headers
	name := 0
	for _, s := range sections {
		w.put(4, uint64(name), uint64(s.Type))
		w.put(word, s.Flags, s.Addr, s.Off, s.Size)
		w.put(4, uint64(s.Link), uint64(s.Info))
		w.put(word, s.Addralign, s.Entsize)
		name += strings.IndexByte(names[name:], 0) + 1
	}

	copy(w.out, append([]byte(elf.ELFMAG), byte(w.Class), byte(w.Data), byte(elf.EV_CURRENT)))
	w.at = elf.EI_NIDENT
	w.put(2, uint64(elf.ET_EXEC), uint64(w.Machine))
	w.put(4, uint64(elf.EV_CURRENT))
	w.put(word, 0, 0, uint64(headers)) // entry point, program headers, section headers
	w.put(4, 0)                        // flags
	w.put(2, uint64(w.headerSize()), 0, 0, uint64(w.sectionSize()), uint64(len(sections)), sectionNames)
}
