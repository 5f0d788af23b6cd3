package symbol

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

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
