package match

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

var (
	// version finds what tells releases or copies of one file apart.
	version = lazy.Regexp(`[-_][0-9a-f]{16}\b|[-_.]v?\d+(\.\d+)*\b|\d+(\.\d+)+|\d{6,}`)
	// injected is the name that perf inject --jit gives each compiled function.
	injected = lazy.Regexp(`/jitted-\d+-\d+\.so$`)
)

// withInjectedAsJIT returns the key under which an image is matched.
func withInjectedAsJIT(key totals.ImageKey) totals.ImageKey {
	if strings.Contains(key.Path, "/jitted-") && injected().MatchString(key.Path) {
		return totals.ImageKey{Path: totals.JITPath, Kind: image.JIT}
	}
	return key
}

// programs groups the paths that hold one program or library in different runs.
// Each path leads towards the newest of its group.
type programs struct {
	newer   map[string]string
	lastRun map[string]int
}

// newest returns the path that stands for a path's group.
func (p programs) newest(imagePath string) string {
	next, ok := p.newer[imagePath]
	if !ok {
		return imagePath
	}
	p.newer[imagePath] = p.newest(next)
	return p.newer[imagePath]
}

func (p programs) join(a, b string) {
	a, b = p.newest(a), p.newest(b)
	switch {
	case a == b:
	case p.lastRun[a] < p.lastRun[b], p.lastRun[a] == p.lastRun[b] && a < b:
		p.newer[a] = b
	default:
		p.newer[b] = a
	}
}

// findPrograms takes the images of each run, oldest first.
func findPrograms(runs [][]totals.ImageKey) programs {
	p := programs{newer: make(map[string]string), lastRun: make(map[string]int)}
	runsWith := make(map[string]int)
	paths := make([][]string, len(runs))
	for run, images := range runs {
		for _, img := range images {
			paths[run] = append(paths[run], img.Path)
		}
		slices.Sort(paths[run])
		paths[run] = slices.Compact(paths[run])
		for _, imagePath := range paths[run] {
			p.lastRun[imagePath] = run
			runsWith[imagePath]++
		}
	}
	p.joinVersions(paths)

	byBuild := make(map[string]string)
	for _, img := range slices.Concat(runs...) {
		// A path that every run has is matched already, and stays apart from its copies.
		if img.BuildID == "" || runsWith[img.Path] == len(runs) {
			continue
		}
		if other, ok := byBuild[img.BuildID]; ok {
			p.join(other, img.Path)
		}
		byBuild[img.BuildID] = img.Path
	}
	return p
}

// keyLevels tell images apart more and more finely: by name without its version,
// then by folder too, then with the version.
const keyLevels = 3

func pathKeys(imagePath string) [keyLevels]string {
	if strings.HasPrefix(imagePath, "[") {
		return [keyLevels]string{imagePath, imagePath, imagePath}
	}
	folder, name := path.Split(imagePath)
	folder, plain := version().ReplaceAllString(folder, ""), version().ReplaceAllString(name, "")
	return [keyLevels]string{plain, folder + plain, folder + name}
}

// joinVersions goes by the coarsest key that keeps apart the images which any
// one run has side by side.
func (p programs) joinVersions(runs [][]string) {
	keys := make(map[string][keyLevels]string, len(p.lastRun))
	for imagePath := range p.lastRun {
		keys[imagePath] = pathKeys(imagePath)
	}
	levels := make(map[string]int)
	for level := range keyLevels - 1 {
		for _, paths := range runs {
			seen := make(map[string]string)
			for _, imagePath := range paths {
				k := keys[imagePath]
				if other, ok := seen[k[level]]; ok && other != k[keyLevels-1] {
					levels[k[0]] = level + 1
				}
				seen[k[level]] = k[keyLevels-1]
			}
		}
	}
	byKey := make(map[string]string)
	for imagePath, k := range keys {
		key := k[levels[k[0]]]
		if other, ok := byKey[key]; ok {
			p.join(other, imagePath)
		}
		byKey[key] = imagePath
	}
}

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
		for cell, cost := range part.withCosts {
			share := float64(cost.Samples) / float64(max(m.samples[run], 1))
			c.share += share
			c.byStem[m.symbols[cell.symbol].Stem] += share
		}
		byPath[path] = c
	}
	all := slices.SortedFunc(maps.Values(byPath), func(a, b content) int { return strings.Compare(a.path, b.path) })
	return slices.DeleteFunc(all, func(c content) bool { return c.share < leastRenamed })
}
