package profile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// isTrimmed reports whether a profile directory keeps only part of the image's table.
// That of kallsyms, which has no segments, would be nine tenths of an ordinary
// profile. It takes a build ID to show that two parts are of one table.
func (img *Image) isTrimmed(table *symtab.Table) bool {
	return img.Kind == image.Kernel && img.BuildID != "" && len(table.Segments) == 0 && len(table.Funcs) > 0
}

// trim returns the table with the functions at those indexes, and with the first and the last, which bound the code.
func trim(table *symtab.Table, indexes []int) *symtab.Table {
	part := &symtab.Table{Target: table.Target, Anchors: table.Anchors}
	for _, i := range slices.Compact(slices.Concat([]int{0}, indexes, []int{len(table.Funcs) - 1})) {
		f := table.Funcs[i]
		f.Name = strings.Clone(f.Name) // which lets the other names be collected
		part.Funcs = append(part.Funcs, f)
	}
	return part
}

// fillGaps returns table with those functions of part for which it has room. A vmlinux
// and a kallsyms count addresses from different places, which an anchor of both relates.
func fillGaps(table, part *symtab.Table) *symtab.Table {
	for _, anchor := range []image.Anchor{image.KernelText, image.KernelStext, image.LoadBase} {
		to, isOurs := table.Anchors[anchor]
		from, isTheirs := part.Anchors[anchor]
		if !isOurs || !isTheirs {
			continue
		}
		filled := *table
		filled.Funcs = slices.Clip(table.Funcs)
		for _, f := range part.Funcs {
			f.Vaddr += to - from
			if next, inFunc := table.Find(f.Vaddr); !inFunc && (next == len(table.Funcs) || table.Funcs[next].Vaddr-f.Vaddr >= f.Size) {
				filled.Funcs = append(filled.Funcs, f)
			}
		}
		if len(filled.Funcs) > len(table.Funcs) {
			slices.SortFunc(filled.Funcs, func(a, b symtab.Func) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
			return &filled
		}
		break
	}
	return table
}
