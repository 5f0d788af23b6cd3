package profile

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// Table loads the image's function table.
func (img *Image) Table() (*symtab.Table, error) {
	table, err := img.Symbols()
	if err != nil {
		return nil, fmt.Errorf("symbols of %s: %w", img.Path, err)
	}
	return table, nil
}

// LacksFile reports whether the image has a file that would name it, and that was not found.
func (img *Image) LacksFile() bool { return !img.Status.Found() && img.Kind != image.Memory }

// LocationsByImage returns the part of p.Locations that each image has.
// Locations in no image are under nil.
func (p *Profile) LocationsByImage() map[*Image][]Location {
	parts := make(map[*Image][]Location, len(p.Images)+1)
	for start, end := 0, 0; start < len(p.Locations); start = end {
		img := p.Locations[start].Image
		for end < len(p.Locations) && p.Locations[end].Image == img {
			end++
		}
		parts[img] = p.Locations[start:end]
	}
	return parts
}

// bind gives each location its function and addresses. It holds only as many
// tables at a time as there are cores.
func (p *Profile) bind(locate symtab.Locator) error {
	locations := p.LocationsByImage()
	functions := make([][]*Function, len(p.Images))
	err := parallel.For(context.Background(), runtime.GOMAXPROCS(0), len(p.Images), func(i int) (err error) {
		functions[i], err = p.Images[i].bind(locations[p.Images[i]], locate)
		return err
	})
	p.Functions = append(bindUnmapped(locations[nil]), slices.Concat(functions...)...)
	for id, f := range p.Functions {
		f.ID = id
	}
	return err
}

func (img *Image) bind(locations []Location, locate symtab.Locator) ([]*Function, error) {
	table, err := img.Table()
	if err != nil {
		return nil, err
	}
	img.Target, img.FuncCount = table.Target, len(table.Funcs)
	img.IsGo = img.Kind != image.Kernel && slices.ContainsFunc(table.Funcs, func(f symtab.Func) bool { return f.Name == "runtime.main" })
	img.CodeEnd = 0
	if n := len(table.Funcs); n > 0 {
		img.CodeEnd = table.Funcs[n-1].Vaddr + table.Funcs[n-1].Size
	}

	var list []*Function
	nameless, byIndex := len(table.Funcs), make([]*Function, len(table.Funcs)+1)
	for i := range locations {
		l := &locations[i]
		l.Vaddr = l.Offset
		index := nameless
		if vaddr, at, ok := locate(table, l.Anchor, l.Offset); ok {
			l.Vaddr = vaddr
			if at >= 0 {
				index = at
			}
		}
		if byIndex[index] == nil {
			f := &Function{Name: symtab.Unknown, Image: img}
			if index != nameless {
				symbol := table.Funcs[index]
				// The clone lets the table's other names be collected.
				f.Name, f.Vaddr, f.Size = strings.Clone(symbol.Name), symbol.Vaddr, symbol.Size
			}
			byIndex[index], list = f, append(list, f)
		}
		l.Func = byIndex[index]
	}
	named := rankNamesakes(table, byIndex, list)
	if img.Trimmed = nil; img.isTrimmed(table) {
		img.Trimmed = trim(table, named) // with the namesakes, so that the ranks stay
	}
	return list, nil
}

// bindOrigins gives each function its origin, and drops those of the others.
func (p *Profile) bindOrigins() {
	known := make(map[*Image]map[uint64]Origin, len(p.Images))
	for _, img := range p.Images {
		known[img], img.Origins = img.Origins, make(map[uint64]Origin)
	}
	for _, f := range p.Functions {
		if origin := known[f.Image][f.Vaddr]; f.Size > 0 && origin != (Origin{}) {
			f.Origin, f.Image.Origins[f.Vaddr] = origin, origin
		}
	}
}

func bindUnmapped(locations []Location) []*Function {
	var list []*Function
	byName := make(map[string]*Function)
	for i := range locations {
		name := symtab.Unknown
		if locations[i].Reason == Truncated {
			name = "[truncated]"
		}
		if byName[name] == nil {
			byName[name] = &Function{Name: name}
			list = append(list, byName[name])
		}
		locations[i].Func = byName[name]
	}
	return list
}

// rankNamesakes takes the functions that are used, by their index in the table and as a list.
// It returns the index of every function that has the name of one.
func rankNamesakes(table *symtab.Table, byIndex, used []*Function) (named []int) {
	counts := make(map[string]int, len(used))
	var mayBeUsed [1 << 16]bool // few of a table's names are, and hashing them all is slow
	for _, f := range used {
		counts[f.Name], mayBeUsed[quickHash(f.Name)] = 0, true
	}
	for i, symbol := range table.Funcs {
		if !mayBeUsed[quickHash(symbol.Name)] {
			continue
		}
		if count, ok := counts[symbol.Name]; ok {
			counts[symbol.Name], named = count+1, append(named, i)
			if f := byIndex[i]; f != nil {
				f.Namesake = count + 1
			}
		}
	}
	for _, f := range used {
		if counts[f.Name] == 1 {
			f.Namesake = 0
		}
	}
	return named
}

// quickHash is a hash of a name's length and three of its bytes.
func quickHash(name string) uint16 {
	n := len(name)
	if n == 0 {
		return 0
	}
	const golden = 0x9e3779b1
	return uint16((uint32(n)<<24 | uint32(name[n/4])<<16 | uint32(name[n/2])<<8 | uint32(name[n-1])) * golden >> 16)
}
