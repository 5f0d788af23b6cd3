package companion

import (
	"debug/elf"
	"io"
	"slices"
	"sort"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// A SourceFunc is what one profile knows of a function's source.
type SourceFunc struct {
	Entry, End uint64 // its cells
	Name       string
	// Label tells it from its namesakes, if it has any.
	Label string
	// Lines are by cell, from Entry on. Each holds until the next. There may be none.
	Lines []SourceLine
}

// A SourceLine is where the code of a line starts. File is not empty.
type SourceLine struct {
	Cell   uint64
	File   string
	Number uint32
}

// shownName puts the label after "@", where gprof's demangler stops.
func (f SourceFunc) shownName() string {
	if f.Label == "" {
		return nameForGprof(f.Name)
	}
	return nameForGprof(f.Name) + "@" + safetext.Line(f.Label)
}

// maxLineSpan bounds .text, of which gprof -l looks up every byte twice.
const maxLineSpan = 512 << 20

// WithSource returns a companion in which gprof also finds the functions' lines
// and labels. They are in order of address, and none is below codeStart.
//
// A build's companion is stored once for all its profiles, while these differ
// from one to the next. So they are an addition, which [WithoutSource] takes off.
func WithSource(companion blob.Blob, codeStart uint64, funcs []SourceFunc) blob.Blob {
	return func() (io.ReadCloser, error) {
		s, err := newSourceWriter(companion, likelyBytes(funcs))
		if err != nil {
			return nil, err
		}
		return blob.Bytes(s.add(codeStart, funcs))()
	}
}

// Of returns the companion of a program that has only these functions. They are
// in order of address, and there is at least one.
func Of(target symtab.Target, funcs []SourceFunc) blob.Blob {
	table := &symtab.Table{Target: target, Funcs: make([]symtab.Func, len(funcs))}
	for i, f := range funcs {
		table.Funcs[i] = symtab.Func{Vaddr: f.Entry, Size: f.End - f.Entry, Name: f.Name}
	}
	return WithSource(blob.Bytes(Build(table)), funcs[0].Entry, funcs)
}

func (s *sourceWriter) add(codeStart uint64, funcs []SourceFunc) []byte {
	for _, f := range funcs {
		if f.Label != "" {
			s.rename(f)
		}
	}
	lined := slices.DeleteFunc(slices.Clone(funcs), func(f SourceFunc) bool { return len(f.Lines) == 0 || f.End-codeStart > maxLineSpan })
	if len(lined) > 0 {
		s.setText(Span{codeStart, lined[len(lined)-1].End})
		s.addSection(".debug_abbrev", append(s.out, debugAbbrev...))
		s.addSection(".debug_info", s.appendDebugInfo(s.out, lined))
		s.addSection(".debug_line", s.appendDebugLine(s.out, lined))
	}
	s.sections[sectionNames].Off, s.sections[sectionNames].Size = uint64(len(s.out)), uint64(len(s.sectionNames))
	s.out = append(s.out, s.sectionNames...)
	s.undo.save(0, s.out[:s.headerSize()])
	s.writeHeaders(s.sections, s.sectionNames)
	return s.undo.appendTo(s.out)
}

// A sourceWriter appends to a copy of a companion, and notes what it overwrites.
type sourceWriter struct {
	elfWriter
	sections     []elf.Section64
	sectionNames string
	undo         undo
}

// likelyBytes is about what the functions add to a companion.
func likelyBytes(funcs []SourceFunc) (n int) {
	const perFunc, perLine = 40, 8
	for _, f := range funcs {
		n += len(f.Name) + perFunc + perLine*len(f.Lines)
	}
	return n
}

func newSourceWriter(bare blob.Blob, room int) (*sourceWriter, error) {
	companion, err := bare.ReadAll(MaxBytes)
	if err != nil {
		return nil, err
	}
	file, err := openCompanion(companion)
	if err != nil {
		return nil, err
	}
	s := &sourceWriter{sectionNames: sectionNameTable, undo: undo{size: len(companion)}}
	s.Target, s.order = symtab.Target{Class: file.Class, Data: file.Data, Machine: file.Machine}, wire.OrderOf(file.ByteOrder)
	for _, h := range file.Sections {
		s.sections = append(s.sections, elf.Section64{
			Type: uint32(h.Type), Flags: uint64(h.Flags), Off: h.Offset, Size: h.FileSize, Link: h.Link, Info: h.Info, Entsize: h.Entsize,
		})
	}
	strtab := s.sections[sectionStrtab].Off
	if strtab > uint64(len(companion)) || strtab < uint64(s.symbolAt(firstGlobal)) {
		return nil, errNotCompanion
	}
	s.strtab = int(strtab)
	s.out = append(make([]byte, 0, len(companion)+room), companion...)
	return s, nil
}

func (s *sourceWriter) symbolAt(index int) int { return s.headerSize() + index*s.symbolSize() }

// replaceSymbol takes the arguments of elfWriter.symbol.
func (s *sourceWriter) replaceSymbol(index int, name uint32, info byte, section uint16, at Span) {
	s.at = s.symbolAt(index)
	s.undo.save(s.at, s.out[s.at:][:s.symbolSize()])
	s.symbol(name, info, section, at)
}

// rename stretches the table of names to the end of the file, where it adds one.
func (s *sourceWriter) rename(f SourceFunc) {
	count := (s.strtab - s.symbolAt(firstGlobal)) / s.symbolSize()
	index := sort.Search(count, func(i int) bool { return s.symbolValue(s.symbolAt(firstGlobal+i)) >= f.Entry })
	if index == count {
		return
	}
	s.replaceSymbol(firstGlobal+index, s.name(f.shownName()), globalFunc, sectionCode, Span{f.Entry, f.End})
	s.sections[sectionStrtab].Size = uint64(len(s.out) - s.strtab)
}

// setText moves .text, the only section in which gprof looks for lines, and its one symbol.
func (s *sourceWriter) setText(text Span) {
	s.sections[sectionText].Addr, s.sections[sectionText].Size = text.Start, text.End-text.Start
	name := s.order.U32(s.out[s.symbolAt(coverSymbol):])
	s.replaceSymbol(coverSymbol, name, localFunc, sectionText, Span{text.Start, External(s.Target) + 2*cellSize})
}

// addSection takes s.out with the section's data appended.
func (s *sourceWriter) addSection(name string, out []byte) {
	s.sections = append(s.sections, elf.Section64{Type: uint32(elf.SHT_PROGBITS), Off: uint64(len(s.out)), Size: uint64(len(out) - len(s.out))})
	s.sectionNames += name + "\x00"
	s.out = out
}
