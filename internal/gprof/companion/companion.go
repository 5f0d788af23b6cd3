// Package companion builds and parses the ELF file that gprof reads in place of
// a binary. A profile directory keeps each image's table of functions in one.
package companion

import (
	"debug/elf"

	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// The sections of a companion. gprof needs one named .text and walks every
// byte of it, so that one is tiny and the functions are in .code.
const (
	sectionText = iota + 1
	sectionCode
	sectionSymtab
	sectionStrtab
	sectionExact
	sectionNames
	sectionCount
)

const (
	exactSectionName = ".mkgmon"
	sectionNameTable = "\x00.text\x00.code\x00.symtab\x00.strtab\x00" + exactSectionName + "\x00.shstrtab\x00"
)

// The symbols start with a null one and then these.
const coverSymbol, firstGlobal = 1, 2

var localFunc, globalFunc = elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC), elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC)

// Build returns an ELF file that holds nothing but the table. gprof drops
// local names that have a dot, ignores sizes and loses the highest symbol, so
// here every function is global, every gap has a name, and a sentinel ends the
// list. [Parse] gives the table back.
func Build(t *symtab.Table) []byte {
	const ownSymbols, ownBytes = 5, 1024
	cells, exact := NewCells(t), t.AppendAddresses(nil)
	symbols, nameBytes := ownSymbols+len(t.Funcs), 0
	for i, f := range t.Funcs {
		gap := cells.gapBefore(i)
		if gap.Start < gap.End {
			symbols++
		}
		nameBytes += len(f.Name) + 1
	}
	w := elfWriter{Target: t.Target, order: wire.OrderOf(t.Target.ByteOrder())}
	w.at = w.headerSize()
	w.strtab = w.at + symbols*w.symbolSize()
	w.out = make([]byte, w.strtab, w.strtab+nameBytes+len(exact)+ownBytes)

	// Parse expects the exact names first, in order.
	w.out = t.AppendNames(w.out)
	unknown, external := w.name(symtab.Unknown), External(t.Target)
	w.symbol(0, 0, 0, Span{})
	// gprof drops this symbol, but it keeps BFD's lookup cache valid: without it,
	// loading takes quadratic time.
	w.symbol(w.name("$cover"), localFunc, sectionText, Span{0, external + 2*cellSize})
	exactName := 1
	for i, f := range t.Funcs {
		gap := cells.gapBefore(i)
		if gap.Start < gap.End {
			w.symbol(unknown, globalFunc, sectionCode, gap)
		}
		name := uint32(exactName)
		shown := nameForGprof(f.Name)
		if shown != f.Name {
			name = w.name(shown)
		}
		w.symbol(name, globalFunc, sectionCode, cells.Func(i))
		exactName += len(f.Name) + 1
	}
	w.symbol(unknown, globalFunc, sectionCode, cells.gapBefore(len(t.Funcs)))
	w.symbol(w.name("[external]"), globalFunc, sectionCode, Span{external, external + cellSize})
	w.symbol(w.name("[end]"), globalFunc, sectionCode, Span{external + cellSize, external + 2*cellSize})
	return w.finish(exact)
}

// TableOnly returns a companion without ELF symbols, which takes half the space.
// [Parse] reads it, and gprof does not.
func TableOnly(t *symtab.Table) []byte {
	w := elfWriter{Target: t.Target, order: wire.OrderOf(t.Target.ByteOrder())}
	w.strtab = w.headerSize()
	w.out = t.AppendNames(make([]byte, w.strtab))
	return w.finish(t.AppendAddresses(nil))
}

// nameForGprof returns a name that gprof will show, and that is safe to print.
func nameForGprof(name string) string {
	switch name {
	case "":
		return symtab.Unknown
	case "mcount", "_mcount", "__mcount", "__mcount_internal", "_gprof_mcount", "__mcleanup":
		return name + "." // gprof hides its own profiling routines
	}
	return safetext.Line(name)
}
