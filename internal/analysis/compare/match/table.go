package match

import "github.com/mkgmon/mkgmon/internal/profile/totals"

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

// A sighting is one image in one run.
type sighting struct{ run, image int32 }

// findFamilies makes one function of each family. It returns which may be several.
func (t *Table) findFamilies() (doubtful []bool) {
	type lastSeen struct {
		sighting
		symbol int32
	}
	m := t.matcher
	var last []lastSeen
	familyOf := make([]int32, len(m.symbols)) // the latest of each symbol, plus one; it spares most lookups
	for run, parts := range m.parts {
		for _, part := range parts {
			program, here := t.programs.newest(m.images[part.image].Path), sighting{int32(run), part.image}
			for i := range part.cells {
				cell := &part.cells[i]
				s, id := &m.symbols[cell.symbol], familyOf[cell.symbol]-1
				if id < 0 || t.Functions[id].Image != program {
					id = t.family(program, s)
					familyOf[cell.symbol] = id + 1
				}
				if int(id) == len(last) {
					last = append(last, lastSeen{here, cell.symbol})
					doubtful = append(doubtful, false)
				}
				if s.namesake != 0 {
					doubtful[id] = true
				} else if last[id].symbol != cell.symbol {
					other := &m.symbols[last[id].symbol]
					doubtful[id] = doubtful[id] || other.shown != s.shown || last[id].sighting == here && other.Origin != s.Origin
				}
				cell.Function, last[id] = id, lastSeen{here, cell.symbol}
			}
		}
	}
	return doubtful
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
