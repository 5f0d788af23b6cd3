package symbol

import (
	"debug/elf"
	"errors"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// An imageTable is the functions of an image, with what their symbols say of them.
type imageTable struct {
	*symtab.Table
	origins map[uint64]profile.Origin
	// stripped reports that it lacks the local functions.
	stripped bool
}

// elfFiles are an image's open files. Only code is never nil.
type elfFiles struct {
	code, symbols, debug *image.File
	system               string
}

func (f elfFiles) table(kind image.Kind) (imageTable, error) {
	code := f.code.ELF
	if code.Type == elf.ET_REL && kind != image.Module {
		return imageTable{}, errors.New("it is an object file, which cannot have been run")
	}
	t := imageTable{Table: &symtab.Table{Target: symtab.Target{Class: code.Class, Data: code.Data, Machine: code.Machine}}}
	t.Segments, t.Anchors = elflayout.Segments(code), elflayout.Anchors(code)

	list, stripped, err := f.symbolsOfCode()
	if err != nil {
		return imageTable{}, err
	}
	t.stripped = stripped
	if kind == image.Kernel {
		list.addKernelAnchors(t.Anchors)
	}
	list, err = appendPLT(list, f.code)
	t.Funcs, t.origins = list.funcs()
	return t, err
}

// symbolsOfCode returns what the symbol tables have. partial reports that nothing
// has the local functions.
func (f elfFiles) symbolsOfCode() (list candidates, partial bool, err error) {
	if f.symbols == nil {
		list, err = f.appendExported(nil)
		if err != nil {
			return nil, false, err
		}
		return f.appendWhatStripLeft(list.sized())
	}
	linked, err := elflayout.ReadSymbols(f.symbols, elf.SHT_SYMTAB)
	if err != nil {
		return nil, false, err
	}
	hasLocals := elflayout.HasLocalFuncs(f.symbols.ELF)
	// A stripped table can lack exported symbols, as can a stripped copy of a debug file's.
	mayLackExports := !hasLocals || f.symbols != f.code && !elflayout.HasDWARF(f.symbols.ELF)
	needsDynamic := mayLackExports && !linked.HasAllExports(f.code.ELF)
	list = appendCode(nil, &linked, f.symbols.ELF, f.system)
	if needsDynamic {
		list, err = f.appendExported(list)
	}
	if err != nil || hasLocals {
		return list, false, err
	}
	if lostLocals(&linked) {
		list = list.sized()
	}
	return f.appendWhatStripLeft(list)
}

func (f elfFiles) appendExported(list candidates) (candidates, error) {
	dynamic, err := elflayout.ReadSymbols(f.code, elf.SHT_DYNSYM)
	if err != nil {
		return nil, err
	}
	return appendCode(list, &dynamic, f.code.ELF, f.system), nil
}

// kernelAnchor reports whether perf measures kernel addresses from the symbol name.
func kernelAnchor(name string) (image.Anchor, bool) {
	if name == "_stext" {
		return image.KernelStext, true
	}
	return image.KernelText, name == "_text"
}

func (list candidates) addKernelAnchors(anchors map[image.Anchor]uint64) {
	for i := range list {
		if anchor, ok := kernelAnchor(list[i].name); ok {
			anchors[anchor] = list[i].vaddr
		}
	}
}

// ReadTable returns the functions of an executable that has a symbol table.
func ReadTable(path string) (*symtab.Table, error) {
	f, err := image.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	table, err := elfFiles{code: f, symbols: f, system: "linux"}.table(image.Binary)
	return table.Table, err
}
