package symbol

import (
	"errors"
	"fmt"

	"github.com/mkgmon/mkgmon/internal/base/radix"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/gopclntab"
	"github.com/mkgmon/mkgmon/internal/symbol/lines"
)

// AddLines sets the Lines of all the image's locations that have any, and the
// origins of their functions; or none, with a warning.
func (r *Resolver) AddLines(named *Named, locations []*profile.Location) {
	if named.files.DWARF == "" && !named.isGo || len(locations) == 0 {
		return
	}
	if err := guard(func() error { return r.readLines(named, locations) }); errors.Is(err, errors.ErrUnsupported) {
		named.Note.warn(fmt.Errorf("no source lines: %w", err))
	} else if err != nil {
		named.Note.warn(fmt.Errorf("no source lines, since its debug data is damaged: %w", err))
	}
}

func (r *Resolver) readLines(named *Named, locations []*profile.Location) error {
	table, err := named.Image.Table()
	if err != nil {
		return err
	}
	order := make([]radix.Item, 0, len(locations))
	for i, l := range locations {
		if vaddr, _, ok := table.Locate(l.Anchor, l.Offset); ok {
			order = append(order, radix.Item{Key: vaddr, Index: i})
		}
	}
	order = radix.Sort(order)
	vaddrs := make([]uint64, len(order))
	for i, item := range order {
		vaddrs[i] = item.Key
	}
	found, err := r.positions(named, table, vaddrs)
	if err != nil {
		return err
	}
	for i, position := range found {
		locations[order[i].Index].Lines = position.Lines
	}
	origins := originsOf(table, vaddrs, found)
	for vaddr, origin := range named.Image.Origins { // which other logs share
		if _, known := origins[vaddr]; !known {
			origins[vaddr] = origin
		}
	}
	named.Image.Origins = origins
	return nil
}

// originsOf takes each function's origin from the first of its addresses that has one.
func originsOf(table *symtab.Table, vaddrs []uint64, found []lines.Position) map[uint64]profile.Origin {
	origins := make(map[uint64]profile.Origin)
	var done uint64
	for i, vaddr := range vaddrs {
		if vaddr < done || found[i].Origin.File == "" {
			continue
		}
		if at, ok := table.Find(vaddr); ok {
			f := table.Funcs[at]
			origins[f.Vaddr], done = found[i].Origin, f.Vaddr+f.Size
		}
	}
	return origins
}

// positions takes Go code from Go's own table, as its runtime does, and the rest from DWARF.
func (r *Resolver) positions(named *Named, table *symtab.Table, vaddrs []uint64) ([]lines.Position, error) {
	found := make([]lines.Position, len(vaddrs))
	var inGo func(vaddr uint64) bool
	if named.isGo {
		f, release, err := r.Open(named.files.Image)
		if err != nil {
			return nil, err
		}
		defer release()
		goTable, err := gopclntab.Read(f)
		if err != nil && named.files.DWARF == "" {
			return nil, err
		}
		if err == nil && (goTable.HasStartLines() || named.files.DWARF == "") {
			found, inGo = goTable.Positions(vaddrs), goTable.Covers
		}
	}
	var rest []uint64
	var restAt []int
	for i, vaddr := range vaddrs {
		if inGo == nil || !inGo(vaddr) {
			rest, restAt = append(rest, vaddr), append(restAt, i)
		}
	}
	if len(rest) == 0 || named.files.DWARF == "" {
		return found, nil
	}
	described, err := r.readDWARF(named, table, rest)
	for i, position := range described {
		found[restAt[i]] = position
	}
	return found, err
}
