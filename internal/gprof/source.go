package gprof

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// noLine is shown for code without a line in a function that has some, which
// gprof would otherwise add to the line before. It takes line 0 for none.
var noLine = sourceLine{symtab.Unknown, 1}

// WithSource returns the file that gprof reads for an image: its companion, with
// the lines of the profile's locations and labels for namesakes.
func (layout *Layout) WithSource(img *profile.Image, bare blob.Blob) blob.Blob {
	funcs := layout.sourceOf(img)
	if len(funcs) == 0 {
		return bare
	}
	return companion.WithSource(bare, layout.extents[img].Start, funcs)
}

func (layout *Layout) sourceOf(img *profile.Image) []companion.SourceFunc {
	funcs := make([]companion.SourceFunc, 0, len(layout.functions[img]))
	labels := layout.labels(img)
	for _, ids := range layout.functions[img] {
		f := layout.profile.Locations[ids[0]].Func
		source := companion.SourceFunc{Entry: layout.spans[f.ID].Start, End: layout.spans[f.ID].End, Name: f.Name, Label: labels[f], Lines: layout.linesOf(f, ids)}
		if source.Label != "" || len(source.Lines) > 0 {
			funcs = append(funcs, source)
		}
	}
	slices.SortFunc(funcs, func(a, b companion.SourceFunc) int { return cmp.Compare(a.Entry, b.Entry) })
	return funcs
}

func (layout *Layout) linesOf(f *profile.Function, ids []profile.LocationID) []companion.SourceLine {
	if !slices.ContainsFunc(ids, func(id profile.LocationID) bool { return lineAt(layout.profile, id) != sourceLine{} }) {
		return nil
	}
	lines := make([]companion.SourceLine, 0, len(ids)+1)
	entry, last := layout.spans[f.ID].Start, sourceLine{}
	add := func(cell uint64, line sourceLine) {
		if line != last && (len(lines) == 0 || cell > lines[len(lines)-1].Cell) {
			lines, last = append(lines, companion.SourceLine{Cell: cell, File: line.file, Number: line.number}), line
		}
	}
	if layout.cells[ids[0]] > entry && f.File != "" && f.StartLine != 0 {
		add(entry, sourceLine{f.File, f.StartLine})
	}
	for _, id := range ids {
		add(layout.cells[id], cmp.Or(lineAt(layout.profile, id), noLine))
	}
	lines[0].Cell = entry
	return lines
}

// labels returns the file, or failing that the rank, of each function that has
// a namesake in the profile.
func (layout *Layout) labels(img *profile.Image) map[*profile.Function]string {
	byName := make(map[string][]*profile.Function)
	for _, ids := range layout.functions[img] {
		// A runtime compiles one function many times, and a library has several stubs for one.
		f := layout.profile.Locations[ids[0]].Func
		if f.Namesake != 0 && img.Kind != image.JIT && !strings.HasSuffix(f.Name, "@plt") {
			byName[f.Name] = append(byName[f.Name], f)
		}
	}
	labels := make(map[*profile.Function]string)
	for _, namesakes := range byName {
		if len(namesakes) == 1 {
			continue
		}
		inFile := make(map[string]int)
		for _, f := range namesakes {
			inFile[path.Base(f.File)]++
		}
		for _, f := range namesakes {
			labels[f] = path.Base(f.File)
			if f.File == "" || inFile[labels[f]] > 1 {
				labels[f] = fmt.Sprintf("#%d", f.Namesake)
			}
		}
	}
	return labels
}
