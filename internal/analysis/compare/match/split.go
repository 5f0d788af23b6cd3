package match

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile/namesake"
)

// A member is a cell of a family that may be several functions.
type member struct {
	imageInRun
	*symbol
	cell *cell
	// build is equal for the runs of one build, and is lower for newer ones.
	build int
	share float64 // of the run's samples
}

// split gives each function of the ambiguous families an entry of its own.
func (t *Table) split(ambiguous []bool) {
	for id, members := range t.membersOf(ambiguous) {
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
				line.members[i].cell.function = ids[f]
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

// membersOf returns the members of each ambiguous family, the oldest first.
func (t *Table) membersOf(ambiguous []bool) [][]member {
	m := t.matcher
	members := make([][]member, len(ambiguous))
	builds := make(map[imageInRun]int)
	for run, parts := range m.parts {
		for _, part := range parts {
			here := imageInRun{int32(run), part.image}
			build := here
			if m.images[part.image].BuildID != "" {
				build.run = 0
			}
			if _, ok := builds[build]; !ok {
				builds[build] = -len(builds)
			}
			for cell, cost := range part.withCosts {
				if ambiguous[cell.function] {
					share := float64(cost.Samples) / float64(max(m.samples[run], 1))
					members[cell.function] = append(members[cell.function], member{here, &m.symbols[cell.symbol], cell, builds[build], share})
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

// maxVariantPairs bounds the work of pairing one run's variants. Beyond it, only equal ones match.
const maxVariantPairs = 1 << 20

// A variant is the members of a family that have one folder, set of types or
// version, or that have had several in turn.
type variant struct {
	members []member
	builds  map[int]bool
	words   []string // of the newest text
}

// followVariants groups a family's members, which are in order of run. Variants
// that any build has side by side are different functions, as in a/index.js and
// b/index.js. Otherwise a new variant continues the one that is most like it.
func followVariants(members []member) []*variant {
	var all, known []*variant
	byText := make(map[string]*variant)
	for _, m := range members {
		v := byText[m.Variant]
		if v == nil {
			v = &variant{builds: make(map[int]bool), words: strings.FieldsFunc(m.Variant, func(r rune) bool { return strings.ContainsRune("/ ;", r) })}
			byText[m.Variant], all = v, append(all, v)
		}
		v.members, v.builds[m.build] = append(v.members, m), true
	}
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].members[0].run == all[0].members[0].run {
			n++
		}
		known, all = append(known, continueVariants(known, all[:n])...), all[n:]
	}
	return known
}

// continueVariants joins added variants to known ones, the closest first, and returns the rest.
func continueVariants(known, added []*variant) []*variant {
	if len(known)*len(added) > maxVariantPairs {
		return added
	}
	type pair struct {
		known, added *variant
		distance     int
	}
	var pairs []pair
	for _, k := range known {
		for _, a := range added {
			pairs = append(pairs, pair{k, a, distance(k.words, a.words)})
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.distance, b.distance) })
	for _, p := range pairs {
		if p.added.members != nil && !p.known.sharesBuild(p.added) {
			maps.Copy(p.known.builds, p.added.builds)
			p.known.members, p.known.words = append(p.known.members, p.added.members...), p.added.words
			p.added.members = nil
		}
	}
	return slices.DeleteFunc(added, func(v *variant) bool { return v.members == nil })
}

func (v *variant) sharesBuild(other *variant) bool {
	for build := range other.builds {
		if v.builds[build] {
			return true
		}
	}
	return false
}

// distance counts the words of a and b between the start and the end that they share.
func distance(a, b []string) int {
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	return len(a) + len(b)
}

const (
	// sameNumberBonus favours a function that kept its number over one that costs the same.
	sameNumberBonus = 2
	// maxAligned bounds the work of one alignment. Beyond it, only equal numbers match.
	maxAligned = 1 << 16
	// replacedLabel marks a function that is gone, and whose number another has now.
	replacedLabel = " (replaced)"
)

// A lineage is one function of a family, under each number that it has had.
type lineage struct {
	members []member
	label   string
	// As last seen:
	position string
	share    float64
}

// followNumbers sorts a family's members into functions. Code that is added or
// removed shifts the numbers of its neighbours, but keeps their order. So where
// a build has numbers not seen before, it is aligned with the known functions
// in order, such that as much cost as possible stays where it was.
func followNumbers(members []member) []*lineage {
	var all []*lineage
	current := make(map[string]*lineage) // by position
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(a.image, b.image)) })
	for start, end := 0, 0; start < len(members); start = end {
		for end < len(members) && members[end].imageInRun == members[start].imageInRun {
			end++
		}
		seen := byPosition(members[start:end])
		isRebuilt := start > 0 && members[start-1].build != members[start].build
		if isRebuilt && slices.ContainsFunc(seen, func(l *lineage) bool { return current[l.position] == nil }) {
			renumber(current, seen)
		}
		for _, l := range seen {
			if known, ok := current[l.position]; ok {
				known.members = append(known.members, l.members...)
				known.share = l.share
			} else {
				current[l.position] = l
				all = append(all, l)
			}
		}
	}
	return all
}

// byPosition returns the functions of one image in one run, in the order of their numbers.
func byPosition(members []member) []*lineage {
	found := make(map[string]*lineage)
	for _, m := range members {
		position := m.Position
		if found[position] == nil {
			found[position] = &lineage{position: position}
		}
		found[position].members = append(found[position].members, m)
		found[position].share += m.share
	}
	return inOrder(found)
}

func inOrder(byPosition map[string]*lineage) []*lineage {
	return slices.SortedFunc(maps.Values(byPosition), func(a, b *lineage) int { return strings.Compare(a.position, b.position) })
}

// renumber moves the known functions to the positions at which they are now seen.
func renumber(current map[string]*lineage, seen []*lineage) {
	if len(current)*len(seen) > maxAligned {
		return
	}
	known := inOrder(current)
	pairs := align(known, seen)
	for _, pair := range pairs {
		delete(current, pair[0].position)
	}
	for _, l := range seen {
		if stale, ok := current[l.position]; ok {
			stale.label = replacedLabel
			delete(current, l.position)
		}
	}
	for _, pair := range pairs {
		pair[0].position = pair[1].position
		current[pair[0].position] = pair[0]
	}
}

// align pairs functions without changing their order, as a diff does lines.
func align(known, seen []*lineage) (pairs [][2]*lineage) {
	gain := func(a, b *lineage) float64 {
		if a.position == b.position {
			return sameNumberBonus * min(a.share, b.share)
		}
		return min(a.share, b.share)
	}
	// best[i][j] is the most that known[i:] and seen[j:] can gain.
	best := make([][]float64, len(known)+1)
	best[len(known)] = make([]float64, len(seen)+1)
	for i, a := range slices.Backward(known) {
		best[i] = make([]float64, len(seen)+1)
		for j, b := range slices.Backward(seen) {
			best[i][j] = max(best[i+1][j+1]+gain(a, b), best[i+1][j], best[i][j+1])
		}
	}
	for i, j := 0, 0; i < len(known) && j < len(seen); {
		switch best[i][j] {
		case best[i+1][j]:
			i++
		case best[i][j+1]:
			j++
		default:
			pairs = append(pairs, [2]*lineage{known[i], seen[j]})
			i, j = i+1, j+1
		}
	}
	return pairs
}
