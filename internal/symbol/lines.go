package symbol

import (
	"cmp"

	"github.com/mkgmon/mkgmon/internal/gopclntab"
	"github.com/mkgmon/mkgmon/internal/lines"
	"github.com/mkgmon/mkgmon/internal/locate"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/radix"
	"github.com/mkgmon/mkgmon/internal/symtab"
)

// addLines sets the Lines of all the locations that have any, or of none.
func (r *Resolver) addLines(files locate.Files, layout *symtab.Table, locations []*profile.Location) error {
	f, release, err := r.Open(cmp.Or(files.DWARF, files.Image))
	if err != nil {
		return err
	}
	defer release()
	if files.DWARF == "" && !gopclntab.In(f.ELF) {
		return nil
	}

	order := make([]radix.Item, 0, len(locations))
	for i, l := range locations {
		if vaddr, ok := layout.Vaddr(l.Anchor, l.Offset); ok {
			order = append(order, radix.Item{Key: vaddr, Index: i})
		}
	}
	order = radix.Sort(order)
	vaddrs := make([]uint64, len(order))
	for i, item := range order {
		vaddrs[i] = item.Key
	}

	var found [][]profile.Line
	if files.DWARF != "" {
		found, err = lines.Find(f, vaddrs)
	} else if table, tableErr := gopclntab.Read(f); tableErr == nil {
		found = table.Lines(vaddrs)
	} else {
		err = tableErr
	}
	for i := 0; i < len(found) && err == nil; i++ {
		locations[order[i].Index].Lines = found[i]
	}
	return err
}
