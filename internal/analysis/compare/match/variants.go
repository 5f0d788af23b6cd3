package match

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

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
