package flamegraph

import (
	"io"
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/diff"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

// A Difference is the page of a comparison. It judges nothing itself, so it cannot disagree with the text.
type Difference struct {
	*compare.Diff
	// Selection is what chose the samples of every run.
	Selection profile.Selection
	// Warnings are the comparison's, as the terminal has them.
	Warnings []string
}

type verdictData struct {
	Lines   []string `json:"lines"` // the headline first
	Tripped bool     `json:"tripped"`
}

type differenceData struct {
	Heading  string      `json:"heading"`
	Old      packedCosts `json:"old"`
	OldScale float64     `json:"oldScale"`
	NewScale float64     `json:"newScale"`
	Changes  packed      `json:"changes"`
}

type change struct {
	Frame   view.FrameID `json:"frame"`
	Old     uint64       `json:"old"`
	New     uint64       `json:"new"`
	Verdict string       `json:"verdict"`
	Ignored bool         `json:"ignored,omitempty"`
}

// Write writes the page.
func (d Difference) Write(w io.Writer) error {
	data, frames := pageData{Facts: selectionFacts(d.Selection)}, newFrameTable()
	data.Verdict = &verdictData{safetext.Lines(verdict.Lines(d.Verdict)), d.Verdict.Tripped()}
	data.Warnings = safetext.Lines(d.Warnings)
	for _, e := range d.Events {
		var sides [2]side
		trie := view.NewTrie()
		for i, parts := range d.Parts(e) {
			var err error
			if sides[i], err = d.addSide(trie, parts, frames); err != nil {
				return err
			}
			for _, warning := range warningsOf(d.Names[i], sides[i].caveats) {
				if !slices.Contains(data.Warnings, warning) {
					data.Warnings = append(data.Warnings, warning)
				}
			}
		}
		event, err := packDifference(e, trie, sides[0], sides[1], frames)
		if err != nil {
			return err
		}
		data.Events = append(data.Events, event)
	}
	return data.write(w, d.Names[0]+" → "+d.Names[1], frames)
}

// packDifference puts both sides in one tree. Its stacks are not rooted at their
// processes, whose names change with a version and play no part in a comparison.
func packDifference(e *compare.EventDiff, trie *view.Trie, before, after side, frames *frameTable) (eventData, error) {
	tree, stackCount := packTree(trie, &before.stacks, &after.stacks)

	changes := make([]change, len(e.Functions))
	for i, c := range e.Functions {
		changes[i] = change{frames.functions[functionKey{c.Image, c.Function}], c.Old, c.New, verdictOf(c), c.Ignored}
	}
	packedChanges, err := packJSON(changes)
	return eventData{
		Name: safetext.Line(e.Name), Unit: e.Unit, HasStacks: before.hasStacks || after.hasStacks, Tree: tree, Costs: after.stacks.packCosts(stackCount),
		Difference: &differenceData{safetext.Line(diff.Heading(e)), before.stacks.packCosts(stackCount), before.scale, after.scale, packedChanges},
	}, err
}

// A side is the stacks of some runs, and what their weights must be multiplied by.
type side struct {
	stacks    stackList
	scale     float64
	hasStacks bool
	caveats   []string // of all the logs, and of the first run
}

func (d Difference) addSide(trie *view.Trie, parts []compare.Part, frames *frameTable) (side, error) {
	// Weights are whole numbers, and runs may be scaled unlike the first.
	const fraction = 1 << 8
	s := side{scale: parts[0].Scale / fraction}
	var path []view.FrameID
	sums := make(map[int32]profile.Cost) // by node, since repeats have mostly the same stacks
	for i, part := range parts {
		v, event, err := part.Open()
		if err != nil {
			return side{}, err
		}
		s.caveats = append(s.caveats, view.LogCaveats(part.Logs)...)
		if i == 0 {
			events := []*profile.Event{event}
			caveats, err := view.Caveats(nil, events, d.Selection)
			if err != nil {
				return side{}, err
			}
			s.caveats = slices.Concat(s.caveats, caveats, view.ImageCaveats(v.Profile, events))
		}
		functions, factor := frames.of(v), part.Scale/s.scale
		err = v.EachChain(event, func(stack profile.Stack, chain []view.FrameID) {
			path = functions.translate(path[:0], chain)
			s.hasStacks = s.hasStacks || len(stack.Frames) > 1
			node := trie.Insert(path)
			sum := sums[node]
			sum.Add(profile.Cost{Samples: stack.Samples, Weight: uint64(math.Round(float64(stack.Weight) * factor))})
			sums[node] = sum
		})
		if err != nil {
			return side{}, err
		}
	}
	for node, sum := range sums { // the list's order does not reach the page
		s.stacks.add(node, sum)
	}
	return s, nil
}

func verdictOf(c compare.Change) string {
	switch {
	case !c.Significant:
		return "noise"
	case c.Old == 0:
		return "appeared"
	case c.New == 0:
		return "vanished"
	case c.New > c.Old:
		return "grew"
	default:
		return "shrank"
	}
}
