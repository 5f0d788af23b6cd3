// Package match recognises a function from one run to the next, though it was
// rebuilt, renumbered or moved to a file of another name.
//
// A Matcher takes the runs' totals one at a time and keeps each name once. Its
// Table then decides, over all runs at once, which images are one program and
// which symbols are one function.
package match

import (
	"path"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A Matcher gathers runs, the oldest first.
type Matcher struct {
	options view.Options
	namer   *view.View
	events  []*Event

	images   []totals.ImageKey
	imageIDs map[totals.ImageKey]int32
	symbols  []symbol
	byName   map[string]int32 // the newest symbol of each name, plus one

	// By run:
	parts   [][]part
	samples []uint64
}

// A part is the cells of one image in one event of a run.
type part struct {
	image int32
	cells []Cell
}

// A symbol is a name and an origin, in whichever images and runs have them.
type symbol struct {
	profile.Origin
	funcname.Key
	shown    string // demangled, and without the suffix of a clone
	namesake uint32
	older    int32 // the symbol of the same name before this one, plus one
	convention
}

// A convention says how a symbol was made, and so what is incidental in it.
type convention struct {
	compiler funcname.Compiler
	isFolded bool // from totals that kept neither clones nor namesakes apart
}

// New returns a Matcher that formats names as a view with these options does.
func New(options view.Options) *Matcher {
	return &Matcher{
		options: options, namer: view.New(&profile.Profile{}, options),
		imageIDs: make(map[totals.ImageKey]int32), byName: make(map[string]int32),
	}
}

// Add takes the next run. It keeps nothing of t.
func (m *Matcher) Add(t totals.Totals) {
	var parts []part
	var samples uint64
	for i := range t.Events {
		e := &t.Events[i]
		run := Run{Index: len(m.parts), Cells: make([]Cell, 0, countFunctions(e)), name: e.Name, model: e.CPUModel}
		run.Total, run.Nameless = e.Sum()
		for _, img := range e.Images {
			key, start := withInjectedAsJIT(img.ImageKey), len(run.Cells)
			d := conventionOf(key, t.Folded)
			for _, f := range img.Functions {
				run.Cells = append(run.Cells, Cell{symbol: m.symbolID(f.Identity, d), Cost: f.Cost})
			}
			parts = append(parts, part{m.imageID(key), run.Cells[start:]})
		}
		if e.Uncounted {
			run.assumeSamples()
		}
		samples += run.Total.Samples
		key := e.EventKey
		key.Name = strings.TrimSuffix(key.Name, "@"+e.CPUModel) // as in a sum of several models
		m.events = withRun(m.events, key, run)
	}
	m.parts = append(m.parts, parts)
	m.samples = append(m.samples, samples)
}

func countFunctions(e *totals.Event) (n int) {
	for _, img := range e.Images {
		n += len(img.Functions)
	}
	return n
}

func conventionOf(key totals.ImageKey, isFolded bool) convention {
	if isFolded { // clones have lost their suffixes already, as JIT code never had any
		return convention{funcname.JIT, true}
	}
	return convention{compiler: view.CompilerOf(key)}
}

func (m *Matcher) imageID(key totals.ImageKey) int32 {
	id, ok := m.imageIDs[key]
	if !ok {
		id = int32(len(m.images))
		m.imageIDs[key] = id
		m.images = append(m.images, key)
	}
	return id
}

func (m *Matcher) symbolID(f totals.Identity, d convention) int32 {
	switch {
	case d.compiler == funcname.JIT:
		f = totals.Identity{Name: f.Name}
	case f.Namesake == 0: // a build folder that changes nightly must not make each symbol new
		_, f.File = path.Split(f.File)
	}
	newest := m.byName[f.Name]
	for id := newest; id != 0; id = m.symbols[id-1].older {
		if s := &m.symbols[id-1]; s.Origin == f.Origin && s.namesake == f.Namesake && s.convention == d {
			return id - 1
		}
	}
	name := strings.Clone(f.Name) // f's is a piece of all the run's names
	whole := funcname.Whole(name, d.compiler)
	if strings.HasSuffix(f.File, "asm") { // stored nights may have NASM's "function.label" as a function
		whole, _, _ = strings.Cut(whole, ".")
	}
	s := symbol{Origin: f.Origin, shown: m.namer.Name(whole), namesake: f.Namesake, older: newest, convention: d}
	s.File = strings.Clone(s.File)
	s.Key = funcname.KeyOf(s.shown)
	if m.options.NoDemangle && funcname.Demangle(whole) != whole { // it is matched all the same, but never shown by its stem
		s.Key = funcname.KeyOf(funcname.Demangle(whole))
		s.Variant, s.Numbered = whole, true
	}
	m.symbols = append(m.symbols, s)
	m.byName[name] = int32(len(m.symbols))
	return int32(len(m.symbols) - 1)
}
