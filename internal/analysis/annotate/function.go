package annotate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A function is the one that is being listed, with its parts and clones.
type function struct {
	view *view.View // by function, with what is inlined
	id   view.FrameID
	// positions has the positions of each of its locations, from the function inwards.
	positions map[profile.LocationID][]position
	locations []profile.LocationID // the keys of positions, in order
}

// A position is a line of the function, or of one that is inlined in it.
type position struct {
	frame view.FrameID
	file  string
	line  uint32
}

func (f *function) frame() *view.Frame { return &f.view.Frames[f.id] }

func (f *function) name() string { return f.frame().Function }

// newFunction takes the locations in a symbol and, if inlinedToo, those where it is inlined in another.
func newFunction(v *view.View, frame view.FrameID, inlinedToo bool) *function {
	f := &function{view: v, id: frame, positions: make(map[profile.LocationID][]position)}
	for i := range f.view.Profile.Locations {
		id := profile.LocationID(i)
		frames := f.view.At(id)
		start := slices.Index(frames, f.id)
		if start < 0 || start > 0 && !inlinedToo {
			continue
		}
		f.locations = append(f.locations, id)
		for depth, line := range f.view.LinesAt(id)[start:] {
			f.positions[id] = append(f.positions[id], position{frames[start+depth], line.File, line.Number})
		}
	}
	return f
}

// symbols returns those that hold the function's code, by build and address.
func (f *function) symbols() []*profile.Function {
	var symbols []*profile.Function
	for _, id := range f.locations {
		if symbol := f.view.Profile.Locations[id].Func; !slices.Contains(symbols, symbol) {
			symbols = append(symbols, symbol)
		}
	}
	return symbols
}

// warnings returns the warnings that follow from the profile alone.
func (f *function) warnings() []error {
	var warnings []error
	builds, hasLines := make(map[*profile.Image]bool), false
	for id, path := range f.positions {
		builds[f.view.Profile.Locations[id].Image] = true
		hasLines = hasLines || path[0].file != ""
	}
	if !hasLines {
		warnings = append(warnings, &NoLinesWarning{f.name()})
	} else if len(builds) > 1 {
		warnings = append(warnings, fmt.Errorf("%s is from %d builds, whose costs are added by line number even if the source changed", f.name(), len(builds)))
	}
	return warnings
}

// find looks among the symbols first, as a report shows them, and then among
// what is inlined too.
func find(v *view.View, events []*profile.Event, o Options) (*function, error) {
	mayBeMeant := func(id view.FrameID) bool {
		f := &v.Frames[id]
		return o.Images.Keeps(f.Image) && (o.only == nil || *o.only == Candidate{f.Function, f.Image})
	}
	named, _ := v.Find(o.Function, mayBeMeant)
	// Most names fit one function, which was sampled itself. That needs no look at the stacks.
	if len(named) == 1 && isSampled(v, events, named[0]) {
		id, _ := v.Join(v.WithParts(named))
		return newFunction(v, id, o.View.Inline), nil
	}
	asSymbol, withInlined, err := countSamples(v, events)
	if err != nil {
		return nil, err
	}
	matches := func(samples []uint64) []view.FrameID {
		isEligible := func(id view.FrameID) bool { return samples[id] > 0 && mayBeMeant(id) }
		found, _ := v.Find(o.Function, isEligible)
		return preferUnlabelled(v, found, v.Name(o.Function))
	}
	found, samples := matches(asSymbol), asSymbol
	inlinedToo := o.View.Inline || len(found) == 0
	if inlinedToo {
		found, samples = matches(withInlined), withInlined
	}
	switch {
	case len(found) == 0 && len(named) > 0:
		return nil, &UnsampledError{v.Frames[named[0]].Function}
	case len(found) == 0:
		return nil, &NotFoundError{o.Function, candidates(v, similar(v, o.Function, withInlined), withInlined)}
	}
	if id, ok := v.Join(v.WithParts(found)); ok {
		return newFunction(v, id, inlinedToo), nil
	}
	return nil, &AmbiguousError{o.Function, candidates(v, found, samples)}
}

func isSampled(v *view.View, events []*profile.Event, symbol view.FrameID) bool {
	return slices.ContainsFunc(events, func(e *profile.Event) bool {
		return slices.ContainsFunc(e.Self, func(s profile.SelfCost) bool { return v.At(s.Location)[0] == symbol })
	})
}

// preferUnlabelled serves a function that has no label although its namesakes in
// the image do. Nothing but its bare name can choose it.
func preferUnlabelled(v *view.View, found []view.FrameID, name string) []view.FrameID {
	i := slices.IndexFunc(found, func(id view.FrameID) bool { return v.Frames[id].Function == name })
	if i < 0 || slices.ContainsFunc(found, func(id view.FrameID) bool { return v.Frames[id].Image != v.Frames[found[i]].Image }) {
		return found
	}
	return found[i : i+1]
}

// countSamples returns for each frame the samples that have it on their stack:
// as a symbol, and in any way.
func countSamples(v *view.View, events []*profile.Event) (asSymbol, withInlined []uint64, err error) {
	asSymbol, withInlined = make([]uint64, len(v.Frames)), make([]uint64, len(v.Frames))
	// A location within a recursion counts more than once, which does for a ranking.
	byLocation := make([]uint64, len(v.Profile.Locations))
	for _, e := range events {
		err := e.EachStack(func(s profile.Stack) {
			for _, id := range s.Frames {
				byLocation[id] += s.Samples
			}
		})
		if err != nil {
			return nil, nil, err
		}
	}
	for id, samples := range byLocation {
		frames := v.At(profile.LocationID(id))
		asSymbol[frames[0]] += samples
		for _, frame := range frames {
			withInlined[frame] += samples
		}
	}
	return asSymbol, withInlined, nil
}

func similar(v *view.View, name string, samples []uint64) []view.FrameID {
	var ids []view.FrameID
	for id := range v.Frames {
		if samples[id] > 0 && strings.Contains(strings.ToLower(v.Frames[id].Function), strings.ToLower(name)) {
			ids = append(ids, view.FrameID(id))
		}
	}
	return ids
}

// candidates puts the busiest first.
func candidates(v *view.View, ids []view.FrameID, samples []uint64) []Candidate {
	slices.SortStableFunc(ids, func(a, b view.FrameID) int { return cmp.Compare(samples[b], samples[a]) })
	list := make([]Candidate, len(ids))
	for i, id := range ids {
		list[i] = Candidate{v.Frames[id].Function, v.Frames[id].Image}
	}
	return list
}
