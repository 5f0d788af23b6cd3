package profile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// A build is what makes two images one. A build ID settles it; without one,
// only equal function tables show that the addresses mean the same.
type build struct{ path, buildID, system, tableDigest string }

func buildOf(img *Image) build {
	return build{path: img.Path, buildID: img.BuildID, system: img.System}
}

// joinImages fills p.Images, and returns the index of each draft image in it.
func (p *Profile) joinImages(drafted []*Image) (map[*Image]int, error) {
	copies, groups := make(map[build]int), make(map[build][]*Image)
	for _, img := range drafted {
		copies[buildOf(img)]++
	}
	for _, img := range drafted {
		key := buildOf(img)
		if img.BuildID == "" && copies[key] > 1 {
			table, err := img.Table()
			if err != nil {
				return nil, err
			}
			key.tableDigest = table.Digest()
		}
		groups[key] = append(groups[key], img)
	}
	builds := slices.SortedFunc(maps.Keys(groups), func(a, b build) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.buildID, b.buildID),
			cmp.Compare(a.system, b.system), cmp.Compare(a.tableDigest, b.tableDigest))
	})
	indexes := make(map[*Image]int)
	for i, key := range builds {
		sum, err := joinCopies(groups[key])
		if err != nil {
			return nil, err
		}
		for _, img := range groups[key] {
			indexes[img] = i
		}
		p.Images = append(p.Images, sum)
	}
	return indexes, nil
}

// joinCopies returns the best of several copies of one build. Each field takes a
// maximum, which is what makes merging independent of order.
func joinCopies(copies []*Image) (*Image, error) {
	sum := *copies[0]
	sum.Origins = make(map[uint64]Origin)
	for _, img := range copies[1:] {
		sum.Kind, sum.File = max(sum.Kind, img.Kind), max(sum.File, img.File)
		sum.Status, sum.Inferred = sum.Status.better(img.Status), sum.Inferred || img.Inferred
	}
	if len(copies) == 1 || sum.BuildID == "" { // the tables are equal
		return &sum, nil
	}
	var best *symtab.Table
	for _, img := range copies {
		table, err := img.Table()
		if err != nil {
			return nil, err
		}
		if best == nil || outranks(table, best) {
			best, sum.Symbols = table, img.Symbols
		}
	}
	return &sum, nil
}

// outranks is a total order. It gives CompareNames no locations, since those
// depend on which profiles were added up first.
func outranks(a, b *symtab.Table) bool {
	if lead := CompareNames(a, b, nil); lead != 0 {
		return lead > 0
	}
	return !a.Equal(b) && a.Digest() > b.Digest()
}

func (img *Image) addOrigins(origins map[uint64]Origin) {
	for vaddr, origin := range origins {
		if compareOrigins(origin, img.Origins[vaddr]) > 0 {
			img.Origins[vaddr] = origin
		}
	}
}
