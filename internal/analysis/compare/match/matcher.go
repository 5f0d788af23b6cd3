// Package match recognises a function from one run to the next, though it was
// rebuilt, renumbered or moved to a file of another name.
//
// A Matcher takes the runs' totals one at a time and keeps each name once. Its
// Table then decides, over all runs at once, which images are one program and
// which symbols are one function.
package match

import (
	"path"
	"slices"
	"strings"
	"unique"

	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/wire"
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

// A symbol is a name and an origin, in whichever images and runs have them.
type symbol struct {
	profile.Origin
	namesake uint32
	older    int32 // the symbol of the same name before this one, plus one
	convention
	// The fields above are compared for every cell, and so lie together.
	shown string // demangled, and without the suffix of a clone
	funcname.Key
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
		run := m.newRun(e, t.Folded)
		parts = append(parts, run.parts...)
		samples += run.Total.Samples
		key := e.EventKey
		key.Name = strings.TrimSuffix(key.Name, "@"+e.CPUModel) // as in a sum of several models
		m.events = withRun(m.events, key, run)
	}
	m.parts = append(m.parts, parts)
	m.samples = append(m.samples, samples)
}

func (m *Matcher) newRun(e *totals.Event, isFolded bool) Run {
	run := Run{Index: len(m.parts), Uncounted: e.Uncounted, name: e.Name, model: e.CPUModel}
	if run.Total, run.Nameless = e.Sum(); e.Uncounted {
		run.Total.Samples, run.Nameless.Samples = 0, run.nominalShare(run.Nameless)
	}
	var costs wire.Writer
	for _, img := range e.Images {
		key, cells := withInjectedAsJIT(img.ImageKey), make([]cell, len(img.Functions))
		d := conventionOf(key, isFolded)
		for i, f := range img.Functions {
			cells[i].symbol = m.symbolID(f.Identity, d)
			if e.Uncounted {
				f.Samples = run.nominalShare(f.Cost)
				run.Total.Samples += f.Samples
			}
			costs.Uint(f.Samples)
			costs.Uint(f.Weight - f.Samples*e.Period)
		}
		run.parts, costs = append(run.parts, part{m.imageID(key), cells, slices.Clone(costs), e.Period}), costs[:0]
	}
	return run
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
	s.File = unique.Make(s.File).Value() // a copy, which the symbols of one file share
	s.Key = funcname.KeyOf(s.shown)
	if m.options.NoDemangle && funcname.Demangle(whole) != whole { // it is matched all the same, but never shown by its stem
		s.Key = funcname.KeyOf(funcname.Demangle(whole))
		s.Variant, s.Numbered = whole, true
	}
	m.symbols = append(m.symbols, s)
	m.byName[name] = int32(len(m.symbols))
	return int32(len(m.symbols) - 1)
}
