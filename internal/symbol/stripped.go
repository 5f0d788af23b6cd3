package symbol

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfo"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/gopclntab"
	"github.com/mkgmon/mkgmon/internal/symbol/lines"
)

// appendWhatStripLeft serves an image whose symbol table has no local functions,
// or is gone. partial reports that nothing else has them either.
func (f elfFiles) appendWhatStripLeft(list candidates) (_ candidates, partial bool, err error) {
	switch mini := f.code.ELF.Section(".gnu_debugdata"); {
	case mini != nil:
		list, err = appendMiniDebugInfo(list, mini, f.system)
		if err != nil {
			return nil, false, fmt.Errorf(".gnu_debugdata: %w", err)
		}
	case gopclntab.In(f.code.ELF):
		list, err = appendGoFuncs(list, f.code)
	case f.debug != nil:
		list = appendDescribedFuncs(list, f.debug, f.system)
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

// lostLocals tells a table that strip -x has been at from that of a program with
// no local functions. C's start-up code always has some, and its file's name stays.
func lostLocals(table *elflayout.Symbols) bool {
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

// appendDescribedFuncs adds the functions that only DWARF has, as after ld -x.
// If that is damaged, reading its lines says so.
func appendDescribedFuncs(list candidates, f *image.File, system string) candidates {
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
