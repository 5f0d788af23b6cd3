package match

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

const (
	// leastRenamed is the share of a run that an image must have for its renaming to matter.
	leastRenamed = 0.02
	// leastLikeness is the share of their cost that two images must have in
	// functions of the same names, to be taken for one.
	leastLikeness = 0.5
	// leastUnmatched is the share from which images that come and go deserve a warning.
	leastUnmatched = 0.2
)

// A RenamedImage warns that two images were matched by their functions alone.
type RenamedImage struct{ Old, New string }

func (r RenamedImage) Error() string {
	return fmt.Sprintf("%s is taken for %s under a new name, since they have the same functions", r.New, r.Old)
}

// A ReplacedImage warns of images that may be one program, but were not matched.
type ReplacedImage struct{ Old, New string }

func (r ReplacedImage) Error() string {
	return fmt.Sprintf("%s is gone and %s is new, and their functions differ, so each function counts as gone or new", r.Old, r.New)
}

// A content is an image's cost in one run, as shares of the run's samples.
type content struct {
	path   string
	share  float64
	byStem map[string]float64
}

func (c content) likeness(other content) float64 {
	var likeness float64
	for stem, share := range c.byStem {
		if otherShare, ok := other.byStem[stem]; ok && stem != symtab.Unknown {
			likeness += (share/c.share + otherShare/other.share) / 2
		}
	}
	return likeness
}

// joinRenamed matches each image that ends with one that starts in the next run
// and has the same functions.
func (m *Matcher) joinRenamed(p programs) (warnings []error) {
	firstRun := make(map[string]int)
	for run := range slices.Backward(m.parts) {
		for _, part := range m.parts[run] {
			firstRun[p.newest(m.images[part.image].Path)] = run
		}
	}
	for run := 1; run < len(m.parts); run++ {
		gone := m.contents(p, run-1, func(path string) bool { return p.lastRun[path] == run-1 })
		for _, added := range m.contents(p, run, func(path string) bool { return firstRun[path] == run }) {
			best := mostLike(gone, added)
			switch {
			case best < 0:
			case gone[best].likeness(added) >= leastLikeness:
				p.join(gone[best].path, added.path)
				warnings = append(warnings, RenamedImage{gone[best].path, added.path})
				gone = slices.Delete(gone, best, best+1)
			case min(gone[best].share, added.share) >= leastUnmatched:
				warnings = append(warnings, ReplacedImage{gone[best].path, added.path})
			}
		}
	}
	return warnings
}

// mostLike returns an index in candidates, or -1. Of those alike, it is the costliest.
func mostLike(candidates []content, c content) int {
	best, most := -1, 0.0
	for i, candidate := range candidates {
		likeness := candidate.likeness(c)
		if best < 0 || likeness > most || likeness == most && candidate.share > candidates[best].share {
			best, most = i, likeness
		}
	}
	return best
}

// contents returns the wanted files of a run that cost enough to matter.
func (m *Matcher) contents(p programs, run int, wanted func(path string) bool) []content {
	byPath := make(map[string]content)
	for _, part := range m.parts[run] {
		path := p.newest(m.images[part.image].Path)
		if strings.HasPrefix(path, "[") || !wanted(path) {
			continue
		}
		c, ok := byPath[path]
		if !ok {
			c = content{path: path, byStem: make(map[string]float64)}
		}
		for _, cell := range part.cells {
			share := float64(cell.Samples) / float64(max(m.samples[run], 1))
			c.share += share
			c.byStem[m.symbols[cell.symbol].Stem] += share
		}
		byPath[path] = c
	}
	all := slices.SortedFunc(maps.Values(byPath), func(a, b content) int { return strings.Compare(a.path, b.path) })
	return slices.DeleteFunc(all, func(c content) bool { return c.share < leastRenamed })
}
