package gprof

import (
	"cmp"
	"slices"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// A Layout gives each location of a profile the counter, or cell, that it has in
// every gmon file and in the companion's lines.
type Layout struct {
	profile *profile.Profile
	cells   []uint64 // by location
	// spans has the cells of each function, by its ID. Nameless code has only a Start.
	spans   []companion.Span
	extents map[*profile.Image]companion.Span // from an image's first function to its last
	// functions has the locations of each image's functions. It is nil if there are to be no lines.
	functions map[*profile.Image][][]profile.LocationID
	format    int
}

// The versions of the profile's format that changed gprof's files. A profile of
// an earlier one gets the files that it was first written with.
const (
	firstWithLines    = 2
	firstWithTrimming = 3
	// FirstWithProgram also has arcs that bridge other images, and fitted scales.
	FirstWithProgram = 3
)

// IsTrimmed reports whether an image's companion has its trimmed table, in a version of the profile's format.
func IsTrimmed(img *profile.Image, format int) bool {
	return img.Trimmed != nil && format >= firstWithTrimming
}

// NewLayout returns the layout that p has in a version of the profile's format.
func NewLayout(p *profile.Profile, format int) (*Layout, error) {
	layout := &Layout{
		profile: p, cells: make([]uint64, len(p.Locations)), spans: make([]companion.Span, len(p.Functions)),
		extents: make(map[*profile.Image]companion.Span), format: format,
	}
	locations := p.LocationsByImage()
	cells := layout.cells[len(locations[nil]):]
	for _, img := range p.Images {
		load := img.Table
		if IsTrimmed(img, format) {
			load = img.Trimmed.Load
		}
		table, err := load()
		if err != nil {
			return nil, err
		}
		layout.extents[img] = layout.place(table, locations[img], cells)
		cells = cells[len(locations[img]):]
	}
	if format >= firstWithLines {
		layout.placeLines()
	}
	return layout, nil
}

// place stores in out the cell of each of an image's locations, and returns the image's extent.
func (layout *Layout) place(table *symtab.Table, locations []profile.Location, out []uint64) companion.Span {
	cells := companion.NewCells(table)
	for i := len(locations) - 1; i >= 0; i-- { // so that nameless code starts at its first location
		l := &locations[i]
		span := &layout.spans[l.Func.ID]
		if l.Func.Size == 0 {
			out[i] = cells.Nowhere()
			if vaddr, ok := table.Vaddr(l.Anchor, l.Offset); ok {
				out[i] = cells.Of(vaddr)
			}
			span.Start = out[i]
			continue
		}
		if span.End == 0 {
			index, _ := table.Find(l.Vaddr)
			*span = cells.Func(index)
		}
		out[i] = span.Clamp(l.Vaddr)
	}
	return cells.Extent()
}

// placeLines keeps lines apart as well as functions.
func (layout *Layout) placeLines() {
	layout.functions = make(map[*profile.Image][][]profile.LocationID)
	for _, ids := range layout.byFunction() {
		if f := layout.profile.Locations[ids[0]].Func; f.Size > 0 {
			layout.separateLines(layout.spans[f.ID], ids)
			layout.functions[f.Image] = append(layout.functions[f.Image], ids)
		}
	}
}

// entryOf returns an address that gprof takes for the function at a location. To
// gprof each gap between functions is a function of its own.
func (layout *Layout) entryOf(id profile.LocationID) uint64 {
	l := &layout.profile.Locations[id]
	if l.Func.Size == 0 && l.Image.FuncCount > 0 {
		return layout.cells[id]
	}
	return layout.spans[l.Func.ID].Start
}

// byFunction returns the locations of each function, in order of address.
func (layout *Layout) byFunction() [][]profile.LocationID {
	locations := layout.profile.Locations
	counts := make([]int, len(layout.profile.Functions))
	for id := range locations {
		counts[locations[id].Func.ID]++
	}
	lists, room := make([][]profile.LocationID, len(counts)), make([]profile.LocationID, len(locations))
	for f, count := range counts {
		lists[f], room = room[:0:count], room[count:]
	}
	for id := range locations {
		list := &lists[locations[id].Func.ID]
		*list = append(*list, profile.LocationID(id))
	}
	for _, list := range lists { // they are sorted already, unless two anchors reach one function
		slices.SortStableFunc(list, func(a, b profile.LocationID) int { return cmp.Compare(locations[a].Vaddr, locations[b].Vaddr) })
	}
	return slices.DeleteFunc(lists, func(list []profile.LocationID) bool { return len(list) == 0 })
}

// separateLines moves the first of two lines that share a cell down by one, or
// at the function's entry the second up. Nothing leaves the function, so two
// lines still share a cell if it has fewer than they need.
func (layout *Layout) separateLines(function companion.Span, ids []profile.LocationID) {
	cells := layout.cells
	apart := func(i int) uint64 { // how far location i must be from the next
		if lineAt(layout.profile, ids[i]) == lineAt(layout.profile, ids[i+1]) {
			return 0
		}
		return gmon.BinSize
	}
	for i := len(ids) - 2; i >= 0; i-- {
		if next := cells[ids[i+1]]; cells[ids[i]] >= next {
			cells[ids[i]] = next - min(apart(i), next-function.Start)
		}
	}
	for i := range len(ids) - 1 {
		if before := cells[ids[i]]; cells[ids[i+1]] <= before {
			cells[ids[i+1]] = min(before+apart(i), function.End-gmon.BinSize)
		}
	}
}

type sourceLine struct {
	file   string
	number uint32
}

// lineAt returns a location's innermost line, or zero if it has none.
func lineAt(p *profile.Profile, id profile.LocationID) sourceLine {
	lines := p.Locations[id].Lines
	if len(lines) == 0 || lines[0].File == "" || lines[0].Number == 0 {
		return sourceLine{}
	}
	return sourceLine{lines[0].File, lines[0].Number}
}
