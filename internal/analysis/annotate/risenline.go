package annotate

import (
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A RisenLine is the line that holds most of the rise in a function's self cost.
type RisenLine struct {
	File   string
	Number uint32
	// Share is its percentage of the rise.
	Share float64
}

// LineWeights add up one function's self weight by line, over old runs and new.
// What is inlined at a line counts for that line.
type LineWeights struct{ sides [2]sideWeights }

// sideWeights are numbered as in the side's first run.
type sideWeights struct {
	body
	file   string
	byLine map[int]float64 // 0 for code that has no line in the file
}

// AddLineWeights adds a run to a side of those functions that of returns weights for.
// The only source that it reads is what the profile keeps.
func AddLineWeights(side int, v *view.View, e *profile.Event, scale float64, of func(view.FrameID) *LineWeights) {
	runs, texts := make(map[*LineWeights]*sideWeights), make(map[*profile.Image]map[string]map[int]string)
	for _, self := range e.Self {
		id, img := v.Leaf(self.Location), v.Profile.Locations[self.Location].Image
		w := of(id)
		if w == nil {
			continue
		}
		lines := v.LinesAt(self.Location)
		line, run := lines[len(lines)-1], runs[w]
		if run == nil {
			if _, ok := texts[img]; !ok {
				texts[img], _ = keptSource(v.Profile, []*profile.Image{img}) // without it, lines are paired by distance
			}
			f := v.Frames[id]
			run = &sideWeights{body: body{start: int(f.StartLine), text: keptText(texts[img][f.Source])}, file: f.Source, byLine: make(map[int]float64)}
			runs[w] = run
		}
		if line.File != run.file {
			line.Number = 0
		} else if line.Number > 0 {
			run.coded = append(run.coded, int(line.Number))
		}
		run.byLine[int(line.Number)] += scale * float64(self.Weight)
	}
	for w, run := range runs {
		if sum := &w.sides[side]; sum.byLine == nil {
			*sum = *run
		} else {
			run.addTo(sum.byLine, sum.body, 1)
		}
	}
}

// addTo adds the weights under the numbers that they have in another version, or under negative ones if they have none.
func (s *sideWeights) addTo(sums map[int]float64, other body, sign float64) {
	counterpart, _ := pairLines(s.body, other)
	for _, number := range slices.Sorted(maps.Keys(s.byLine)) {
		to := min(number, -number)
		if number > 0 && counterpart(number) > 0 {
			to = counterpart(number)
		}
		sums[to] += sign * s.byLine[number]
	}
}

// Risen returns nil unless all other lines together rose by less than half of the
// function's rise. Falls do not offset those, since cost that only moved to another line is one of each.
func (w *LineWeights) Risen() *RisenLine {
	old, now := &w.sides[0], &w.sides[1]
	if old.byLine == nil || now.byLine == nil { // all of a new function is new
		return nil
	}
	rises := maps.Clone(now.byLine)
	old.addTo(rises, now.body, -1)
	var net, gross float64
	var top int
	for _, number := range slices.Sorted(maps.Keys(rises)) {
		net, gross = net+rises[number], gross+max(rises[number], 0)
		if rises[number] > rises[top] {
			top = number
		}
	}
	if top <= 0 || gross-rises[top] >= net/2 {
		return nil
	}
	return &RisenLine{now.file, uint32(top), min(100, 100*rises[top]/net)}
}
