package symbol

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfo"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/gopclntab"
	"github.com/mkgmon/mkgmon/internal/symbol/lines"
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
		return f.appendStrippedFuncs(list.sized())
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
	if wasStrippedOfLocals(&linked) {
		list = list.sized()
	}
	return f.appendStrippedFuncs(list)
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

// appendCode appends the symbols of f that name code.
func appendCode(list candidates, t *elflayout.Symbols, f *elf.File, system string) candidates {
	addrs := elflayout.SectionAddrs(f, system)
	ends := make([]uint64, len(addrs)) // 0 for a section that is not loaded code
	for i, s := range f.Sections {
		if elflayout.IsCode(s) && addrs[i] != elflayout.NotLoaded {
			ends[i] = addrs[i] + s.Size
		}
	}
	list = append(make(candidates, 0, len(list)+t.Len()), list...)
	var file *string // of the local symbols that follow
	firstOfFile := len(list)
	for i := range t.Len() {
		s := t.At(i)
		if elf.ST_TYPE(s.Info) == elf.STT_FILE {
			file, firstOfFile = sourceFile(t.Name(s)), len(list)
		}
		if int(s.Section) >= len(ends) || ends[s.Section] == 0 {
			continue
		}
		bind := elf.ST_BIND(s.Info)
		c := candidate{vaddr: s.Value, size: s.Size, name: t.Name(s), weak: bind == elf.STB_WEAK, global: bind == elf.STB_GLOBAL}
		kind := elf.ST_TYPE(s.Info)
		c.isFunc, c.isLabel = kind == elf.STT_FUNC, kind == elf.STT_NOTYPE && bind == elf.STB_LOCAL
		switch {
		case c.name == "":
			continue
		case kind == elf.STT_FUNC && f.Machine == elf.EM_ARM:
			c.vaddr &^= 1 // the Thumb bit
		case kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC:
		case kind != elf.STT_NOTYPE || c.name[0] == '$' || strings.HasPrefix(c.name, ".L"): // $x and the like mark kinds of code
			continue
		}
		if f.Type == elf.ET_REL {
			c.vaddr += addrs[s.Section]
		}
		if c.size == 0 {
			c.size, c.unsized = ends[s.Section]-min(ends[s.Section], c.vaddr), true
		}
		if callee, ok := calleeOfStub(c.name); ok {
			c.name, c.weak, c.global = callee+"@plt", true, false // appendPLT knows its size, on the machines that it reads
		} else if bind == elf.STB_LOCAL {
			c.file = file
		}
		list = append(list, c)
	}
	// gold puts the symbols that it made local, from any file, after the last file's.
	if f.Section(".note.gnu.gold-version") != nil {
		for i := firstOfFile; i < len(list); i++ {
			list[i].file = nil
		}
	}
	return list
}

// calleeOfStub reads the symbols that mold alone gives to PLT stubs.
func calleeOfStub(name string) (string, bool) {
	return strings.CutSuffix(strings.TrimSuffix(name, "got"), "$plt")
}

// sourceFile returns nil for the STT_FILE names that are no source's, and may
// change with every build: objects, Rust's code generation units, LTO's and Go's.
func sourceFile(name string) *string {
	const longestExtension = len(".cppm")
	extension := path.Ext(name)
	if len(extension) < 2 || len(extension) > longestExtension || extension == ".o" || extension == ".go" || strings.Contains(name, "-cgu.") {
		return nil
	}
	return new(strings.Clone(path.Base(name)))
}

// appendStrippedFuncs looks elsewhere for the functions of an image whose symbol
// table lacks the local ones, or is gone. partial reports that they were not found.
func (f elfFiles) appendStrippedFuncs(list candidates) (_ candidates, partial bool, err error) {
	switch mini := f.code.ELF.Section(".gnu_debugdata"); {
	case mini != nil:
		list, err = appendMiniDebugInfo(list, mini, f.system)
		if err != nil {
			return nil, false, fmt.Errorf(".gnu_debugdata: %w", err)
		}
	case gopclntab.In(f.code.ELF):
		list, err = appendGoFuncs(list, f.code)
	case f.debug != nil:
		list = appendDWARFFuncs(list, f.debug, f.system)
	default:
		partial = true
	}
	return list, partial, err
}

// sized drops the symbols without a size. Once some symbols are lost, the next
// symbol no longer marks where an unsized one ends.
func (list candidates) sized() candidates {
	return slices.DeleteFunc(list, func(c candidate) bool { return c.unsized })
}

var startUpFiles = map[string]bool{"crtstuff.c": true, "crtbegin.c": true}

// wasStrippedOfLocals tells a table after strip -x from that of a program without
// local functions. C's start-up code always has some, and strip keeps its STT_FILE symbol.
func wasStrippedOfLocals(table *elflayout.Symbols) bool {
	for i := range table.Len() {
		s := table.At(i)
		if elf.ST_BIND(s.Info) != elf.STB_LOCAL { // those come first
			break
		}
		if elf.ST_TYPE(s.Info) == elf.STT_FILE && startUpFiles[table.Name(s)] {
			return true
		}
	}
	return false
}

// appendMiniDebugInfo reads an ELF file of local symbols that is kept, compressed, in a section.
func appendMiniDebugInfo(list candidates, section *elf.Section, system string) (candidates, error) {
	const maxSize = 256 << 20
	plain, err := decompress.Plain(section.Open(), limit.Set{})
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(plain, maxSize))
	if err != nil {
		return nil, err
	}
	inner, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	table, err := elflayout.ReadSymbolsWithin(int64(len(data)), inner, elf.SHT_SYMTAB)
	if err != nil {
		return nil, err
	}
	return appendCode(list, &table, inner, system), nil
}

func appendGoFuncs(list candidates, f *image.File) (candidates, error) {
	table, err := gopclntab.Read(f)
	if err != nil {
		return nil, err
	}
	funcs, err := table.Funcs()
	for _, fn := range funcs {
		list = append(list, candidate{vaddr: fn.Vaddr, size: fn.Size, name: fn.Name, global: true})
	}
	return list, err
}

// appendDWARFFuncs adds the functions that only DWARF has, as after ld -x.
// If that is damaged, reading its lines says so.
func appendDWARFFuncs(list candidates, f *image.File, system string) candidates {
	debug, err := debuginfo.Read(f, system)
	if err != nil {
		return list
	}
	named := make(map[uint64]bool, len(list))
	for _, c := range list {
		named[c.vaddr] = true
	}
	low, high := elflayout.Code(f.ELF, system)
	for _, fn := range lines.Funcs(debug) {
		if !named[fn.Vaddr] && low <= fn.Vaddr && fn.Vaddr < high {
			list = append(list, candidate{vaddr: fn.Vaddr, size: min(fn.Size, high-fn.Vaddr), name: fn.Name})
		}
	}
	return list
}

// appendPLT appends a candidate for each stub in f. Stubs have no symbols. Each
// jumps through a slot, and the slot's relocation names the function.
func appendPLT(list candidates, f *image.File) (candidates, error) {
	stubs, err := elflayout.Stubs(f)
	if len(stubs) == 0 {
		return list, err
	}
	names, err := slotNames(f, stubs, list)
	for _, s := range stubs {
		if name := names[s.Slot]; name != "" {
			list = append(list, candidate{vaddr: s.Vaddr, size: s.Size, name: name + "@plt", global: true})
		}
	}
	return list, err
}

// slotNames returns the function that is put in each stub's slot. The relocation
// of an IFUNC has no symbol, only the address of its resolver.
func slotNames(f *image.File, stubs []elflayout.Stub, known candidates) (map[uint64]string, error) {
	dynamic, err := elflayout.ReadSymbols(f, elf.SHT_DYNSYM)
	if err != nil {
		return nil, err
	}
	names, choosers := make(map[uint64]string, len(stubs)), make(map[uint64][]uint64)
	for _, s := range stubs {
		names[s.Slot] = ""
	}
	for _, section := range f.ELF.Sections {
		if section.Flags&elf.SHF_ALLOC == 0 || !elflayout.IsRelocations(section) {
			continue
		}
		relocations, err := elflayout.Relocations(f, section)
		if err != nil {
			return nil, err
		}
		for r := range relocations {
			if _, wanted := names[r.At]; wanted && r.Symbol == 0 && r.Addend != 0 {
				choosers[r.Addend] = append(choosers[r.Addend], r.At)
			} else if wanted && r.Symbol < dynamic.Len() {
				names[r.At] = dynamic.Name(dynamic.At(r.Symbol))
			}
		}
	}
	if len(choosers) > 0 {
		named := slices.DeleteFunc(slices.Clone(known), func(c candidate) bool { return choosers[c.vaddr] == nil })
		for chooser := range named.best() {
			for _, slot := range choosers[chooser.vaddr] {
				names[slot], _, _ = strings.Cut(chooser.name, "@")
			}
		}
	}
	return names, nil
}
