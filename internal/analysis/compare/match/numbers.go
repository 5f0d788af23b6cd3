package match

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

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
		for end < len(members) && members[end].sighting == members[start].sighting {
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

// byPosition returns the functions of one sighting, in the order of their numbers.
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
