package match

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile/namesake"
)

// A member is a cell of a family that may be several functions.
type member struct {
	sighting
	*symbol
	cell *Cell
	// build is equal for the sightings of one build, and is lower for newer ones.
	build int
	share float64 // of the run's samples
}

// split gives each function of the doubtful families an entry of its own.
func (t *Table) split(doubtful []bool) {
	for id, members := range t.membersOf(doubtful) {
		if len(members) == 0 {
			continue
		}
		program := t.Functions[id].Image
		ids := make(map[Function]int32)
		var lineages []*lineage
		for _, v := range followVariants(members) {
			lineages = append(lineages, followNumbers(v.members)...)
		}
		for _, line := range lineages {
			for i, label := range labelNamesakes(line.members) {
				label += line.label
				f := Function{Image: program, Name: line.members[len(line.members)-1].shown + label, label: label}
				if _, ok := ids[f]; !ok {
					ids[f] = t.addRelative(int32(id), f, len(ids) == 0)
				}
				line.members[i].cell.Function = ids[f]
			}
		}
	}
}

// addRelative returns the index of a function of a family. The first takes the family's.
func (t *Table) addRelative(family int32, f Function, isFirst bool) int32 {
	if isFirst {
		t.Functions[family] = f
		return family
	}
	t.isSplit[family] = true
	t.Functions = append(t.Functions, f)
	return int32(len(t.Functions) - 1)
}

// membersOf returns the members of each doubtful family, the oldest first.
func (t *Table) membersOf(doubtful []bool) [][]member {
	m := t.matcher
	members := make([][]member, len(doubtful))
	builds := make(map[sighting]int)
	for run, parts := range m.parts {
		for _, part := range parts {
			here := sighting{int32(run), part.image}
			build := here
			if m.images[part.image].BuildID != "" {
				build.run = 0
			}
			if _, ok := builds[build]; !ok {
				builds[build] = -len(builds)
			}
			for i := range part.cells {
				if cell := &part.cells[i]; doubtful[cell.Function] {
					share := float64(cell.Samples) / float64(max(m.samples[run], 1))
					members[cell.Function] = append(members[cell.Function], member{here, &m.symbols[cell.symbol], cell, builds[build], share})
				}
			}
		}
	}
	return members
}

// labelNamesakes returns a label for each member, as namesake.TellApart does. If a
// run has only the namesakes' sum, that is all that can be followed.
func labelNamesakes(members []member) []string {
	labels := make([]string, len(members))
	if slices.ContainsFunc(members, func(m member) bool { return m.isFolded }) {
		return labels
	}
	var distinct []namesake.Definition
	indexes := make(map[namesake.Definition]int)
	definition := func(m member) namesake.Definition {
		return namesake.Definition{Build: m.build, Origin: m.Origin, Namesake: int(m.namesake)}
	}
	for _, m := range members {
		if _, ok := indexes[definition(m)]; !ok {
			indexes[definition(m)] = len(distinct)
			distinct = append(distinct, definition(m))
		}
	}
	distinctLabels := namesake.TellApart(distinct)
	for i, m := range members {
		labels[i] = distinctLabels[indexes[definition(m)]]
	}
	return labels
}
