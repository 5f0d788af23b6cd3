package match

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A Table is the self cost of each function in each run.
type Table struct {
	// Functions may include some that no cell refers to.
	Functions []Function
	Events    []*Event
	// Warnings say where the matching is a guess, or failed.
	Warnings []error

	matcher  *Matcher
	programs programs
	// families has the index in Functions of each family's first function.
	families map[family]int32
	isSplit  map[int32]bool // the families that have more than that one
}

// A Function goes by its newest name, and the newest path of its image.
type Function struct {
	Image string
	// Name ends in a label where two functions have the same.
	Name  string
	label string
}

// A family is the symbols of a program whose names differ at most in what
// belongs to one build. Nearly always it is one function.
type family struct{ program, stem string }

// Table matches the runs that were added. No more can be added afterwards.
func (m *Matcher) Table() *Table {
	t := &Table{matcher: m, programs: findPrograms(m.imagesByRun()), families: make(map[family]int32), isSplit: make(map[int32]bool)}
	t.Warnings = m.joinRenamed(t.programs)
	for _, e := range m.events {
		events, warning := e.apartByModel()
		t.Events = append(t.Events, events...)
		if warning != nil {
			t.Warnings = append(t.Warnings, warning)
		}
	}
	t.split(t.findFamilies())
	return t
}

func (m *Matcher) imagesByRun() [][]totals.ImageKey {
	runs := make([][]totals.ImageKey, len(m.parts))
	for run, parts := range m.parts {
		for _, part := range parts {
			runs[run] = append(runs[run], m.images[part.image])
		}
	}
	return runs
}

// An imageInRun is one image in one run.
type imageInRun struct{ run, image int32 }

// findFamilies makes one function of each family. It returns which may be several.
func (t *Table) findFamilies() (ambiguous []bool) {
	type lastSeen struct {
		imageInRun
		symbol int32
	}
	m := t.matcher
	var last []lastSeen
	familyOf := make([]int32, len(m.symbols)) // the latest of each symbol, plus one; it spares most lookups
	for run, parts := range m.parts {
		for _, part := range parts {
			program, here := t.programs.newest(m.images[part.image].Path), imageInRun{int32(run), part.image}
			for i := range part.cells {
				cell := &part.cells[i]
				s, id := &m.symbols[cell.symbol], familyOf[cell.symbol]-1
				if id < 0 || t.Functions[id].Image != program {
					id = t.family(program, s)
					familyOf[cell.symbol] = id + 1
				}
				if int(id) == len(last) {
					last = append(last, lastSeen{here, cell.symbol})
					ambiguous = append(ambiguous, false)
				}
				if s.namesake != 0 {
					ambiguous[id] = true
				} else if last[id].symbol != cell.symbol {
					other := &m.symbols[last[id].symbol]
					ambiguous[id] = ambiguous[id] || other.shown != s.shown || last[id].imageInRun == here && other.Origin != s.Origin
				}
				cell.function, last[id] = id, lastSeen{here, cell.symbol}
			}
		}
	}
	return ambiguous
}

func (t *Table) family(program string, s *symbol) int32 {
	key := family{program, s.Stem}
	id, ok := t.families[key]
	if !ok {
		id = int32(len(t.Functions))
		t.families[key] = id
		t.Functions = append(t.Functions, Function{Image: program, Name: s.shown})
	}
	return id
}

// Follow returns what the table calls a function that went by another name or path in
// some of the runs, of which the last counts most. If none has it, that is the function itself.
func (t *Table) Follow(then Function, runs []int) Function {
	m := t.matcher
	for _, run := range slices.Backward(runs) {
		for _, part := range m.parts[run] {
			if m.images[part.image].Path != then.Image {
				continue
			}
			for _, cell := range part.cells {
				if f, name := t.Functions[cell.function], m.symbols[cell.symbol].shown; name == then.Name || name+f.label == then.Name {
					return f
				}
			}
		}
	}
	return then
}

// View returns a view of a run's profile whose frames are named as the table's
// functions are.
func (t *Table) View(run int, p *profile.Profile) *view.View {
	functions := t.sampledIn(run)
	v := view.New(p, t.matcher.options)
	names := make([]view.NewName, len(v.Frames))
	for i := range p.Locations {
		l := &p.Locations[i]
		frames := v.At(profile.LocationID(i))
		for depth, id := range frames {
			if names[id].Image != "" {
				continue
			}
			identity := totals.IdentityAt(l)
			if depth > 0 {
				identity = totals.IdentityOfInlined(l.Lines[len(frames)-1-depth])
			}
			f := t.find(functions, withInjectedAsJIT(totals.KeyOf(l.Image)), identity, v.Label(id))
			names[id] = view.NewName{Image: f.Image, Function: f.Name, Label: f.label}
		}
	}
	v.Rename(names)
	return v
}

type sampledSymbol struct {
	program string
	symbol  int32
}

// sampled has the functions of one run's cells.
type sampled struct {
	bySymbol map[sampledSymbol]int32
	byName   map[[2]string]int32 // the program, and the name in this run
	has      map[int32]bool
}

func (t *Table) sampledIn(run int) sampled {
	s := sampled{make(map[sampledSymbol]int32), make(map[[2]string]int32), make(map[int32]bool)}
	for _, part := range t.matcher.parts[run] {
		for _, cell := range part.cells {
			program, name := t.Functions[cell.function].Image, t.matcher.symbols[cell.symbol].shown
			s.bySymbol[sampledSymbol{program, cell.symbol}] = cell.function
			s.byName[[2]string{program, name}], s.has[cell.function] = cell.function, true
		}
	}
	return s
}

// find names a symbol, which may be only a caller and so in no cell. The label
// is that which tells it from its namesakes in its own profile.
func (t *Table) find(run sampled, img totals.ImageKey, identity totals.Identity, label string) Function {
	program := t.programs.newest(img.Path)
	symbolID := t.matcher.symbolID(identity, conventionOf(img, false))
	if id, ok := run.bySymbol[sampledSymbol{program, symbolID}]; ok {
		return t.Functions[id]
	}
	s := &t.matcher.symbols[symbolID]
	if id, ok := run.byName[[2]string{program, s.shown}]; ok && t.Functions[id].label == "" { // a clone or another tier
		return t.Functions[id]
	}
	goesByStem := !s.Numbered || s.compiler == funcname.JIT // whose numbers may differ in every run
	id, isKnown := t.families[family{program, s.Stem}]
	switch {
	case isKnown && !t.isSplit[id] && !run.has[id] && (goesByStem || t.Functions[id].Name == s.shown):
		return t.Functions[id]
	case goesByStem:
		return Function{Image: program, Name: s.Stem + label, label: label}
	}
	return Function{Image: program, Name: s.shown + label, label: label}
}
