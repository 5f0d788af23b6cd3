package match

import (
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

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
			program, name := t.Functions[cell.Function].Image, t.matcher.symbols[cell.symbol].shown
			s.bySymbol[sampledSymbol{program, cell.symbol}] = cell.Function
			s.byName[[2]string{program, name}], s.has[cell.Function] = cell.Function, true
		}
	}
	return s
}

// find names a symbol, which may be only a caller and so in no cell. The label
// is that which tells it from its namesakes in its own profile.
func (t *Table) find(run sampled, img totals.ImageKey, identity totals.Identity, label string) Function {
	program := t.programs.newest(img.Path)
	symbolID := t.matcher.symbolID(identity, dialectOf(img, false))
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
