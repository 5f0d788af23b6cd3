package profile

import (
	"cmp"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// The locations of a NamesOnly image lie one after another, from firstAddress on.
const firstAddress, addressStep = 0x1000, 4

// A madeUpTable is the table of a NamesOnly image, and what it is made from.
type madeUpTable struct {
	symtab.Table
	origins   map[uint64]Origin
	locations []*Location
}

// assignAddresses makes up a table for each NamesOnly image of the drafts, and
// gives its locations addresses in that. Copies of one image get one table, so a
// sum joins their functions by name. From then on they are like any other image.
func assignAddresses(drafts []*Draft) {
	tables := make(map[build]*madeUpTable)
	for _, d := range drafts {
		replaced := make(map[*Image]*Image)
		for i, old := range d.Images {
			if !old.NamesOnly {
				continue
			}
			t := tables[buildOf(old)]
			if t == nil {
				t = &madeUpTable{Table: *symtab.Nameless(), origins: make(map[uint64]Origin)}
				tables[buildOf(old)] = t
			}
			img := *old
			img.Status, img.Symbols, img.Origins = Verified, t.Load, t.origins
			d.Images[i], replaced[old] = &img, &img
		}
		for i := 0; len(replaced) > 0 && i < len(d.Locations); i++ {
			if l := &d.Locations[i]; replaced[l.Image] != nil {
				l.Image = replaced[l.Image]
				t := tables[buildOf(l.Image)]
				t.locations = append(t.locations, l)
			}
		}
	}
	for _, t := range tables {
		t.fill()
	}
}

// fill orders the locations by function and then by lines, so that the addresses
// do not depend on the order of the drafts. Nameless code is left in a gap.
func (t *madeUpTable) fill() {
	nameless := &Function{Name: symtab.Unknown}
	for _, l := range t.locations {
		if l.Func == nil || l.Func.Name == "" || l.Func.Name == symtab.Unknown {
			l.Func = nameless
		}
	}
	byFunction := func(a, b *Location) int {
		return cmp.Or(cmp.Compare(a.Func.Name, b.Func.Name), compareOrigins(a.Func.Origin, b.Func.Origin))
	}
	slices.SortFunc(t.locations, func(a, b *Location) int { return cmp.Or(byFunction(a, b), compareLines(a.Lines, b.Lines)) })
	end := uint64(firstAddress)
	for i, l := range t.locations {
		isEntry := i == 0 || byFunction(t.locations[i-1], l) != 0
		if isEntry && l.Func != nameless {
			t.Funcs, t.origins[end] = append(t.Funcs, symtab.Func{Vaddr: end, Name: l.Func.Name}), l.Func.Origin
		}
		if isEntry || !slices.Equal(t.locations[i-1].Lines, l.Lines) {
			end += addressStep
		}
		l.Anchor, l.Offset = image.AddressZero, end-addressStep
		if l.Func != nameless {
			last := &t.Funcs[len(t.Funcs)-1]
			last.Size = end - last.Vaddr
		}
	}
	t.locations = nil
}
