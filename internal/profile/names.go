package profile

import (
	"cmp"

	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// A Lead says by how much one table's names are better than another's. It is
// negative if they are worse, and 0 if neither is better.
type Lead int

// The leads.
const (
	MoreFunctions Lead = 1 + iota // it names as many of the locations, and has more functions
	MoreLocations                 // it names more of the locations
)

// CompareNames is the one rule for which of two tables of an image has the better
// names. Merging, symbolizing and adding a night to an archive again all follow it.
func CompareNames(a, b *symtab.Table, locations []Location) Lead {
	if order := cmp.Compare(countNamed(a, locations), countNamed(b, locations)); order != 0 {
		return Lead(order) * MoreLocations
	}
	return Lead(cmp.Compare(len(a.Funcs), len(b.Funcs))) * MoreFunctions
}

func countNamed(table *symtab.Table, locations []Location) (named int) {
	for i := range locations {
		vaddr, hasVaddr := table.Vaddr(locations[i].Anchor, locations[i].Offset)
		if _, inFunc := table.Find(vaddr); hasVaddr && inFunc {
			named++
		}
	}
	return named
}
