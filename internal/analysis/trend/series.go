package trend

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A Series is a function's self cost entry by entry.
type Series struct {
	match.Function
	Ignored bool
	// Fit is nil for a series with too few nights or samples to judge.
	Fit *Fit

	// packed has all points but the last, each as its weight and the distance to the next entry.
	packed     wire.Writer
	lastEntry  int
	lastWeight uint64
	sum        profile.Cost
	accepted   []acceptedStep
}

// A Fit is the partition that describes a series.
type Fit struct {
	Levels []Level
	// Changes has one for each level but the first.
	Changes []Change
	// Noise is that of one night.
	Noise noise.Model
	// Rise is nil unless the series stands significantly above an earlier level, by more than is accepted.
	Rise *compare.Rise
	// Baseline is the index of that level, and so of the change that began the rise.
	Baseline int
}

// A Level is the nights between two changes.
type Level struct {
	From, To int // indexes in Section.Nights; To is exclusive
	// Weight is their mean, with the machine factor divided out and without outliers.
	Weight float64

	logFactor, total, period float64 // their means
	// reason is why the step to this level is accepted, and accepted is the part of Weight that is.
	reason   string
	accepted float64
}

// A Change is a significant step from one level to the next.
type Change struct {
	compare.Step
	// Entry is the first at the new level, and Previous the last at the old.
	Entry, Previous int
	Old, New        float64
	// Accepted is the reason for which the step is accepted, or "".
	Accepted string
}

// add takes the entries in order.
func (s *Series) add(entry int, cost profile.Cost) {
	s.sum.Add(cost)
	if entry != s.lastEntry {
		s.packed.Uint(s.lastWeight)
		s.packed.Len(entry - s.lastEntry)
		s.lastEntry, s.lastWeight = entry, 0
	}
	s.lastWeight += cost.Weight
}

// points yields the first entry, and each later one that has samples, with its weight.
func (s *Series) points(yield func(entry int, weight uint64) bool) {
	for r, entry := wire.NewReader(s.packed), 0; r.Left() > 0; entry += int(r.Uint()) {
		if !yield(entry, r.Uint()) {
			return
		}
	}
	yield(s.lastEntry, s.lastWeight)
}

// Weights returns the recorded weight of each of so many entries.
func (s *Series) Weights(entries int) []uint64 {
	weights := make([]uint64, entries)
	for entry, weight := range s.points {
		weights[entry] = weight
	}
	return weights
}

// Rise returns the rise that still stands, or nil.
func (s *Series) Rise() *compare.Rise {
	if s.Fit == nil {
		return nil
	}
	return s.Fit.Rise
}

// Changes returns the series' steps, up and down.
func (s *Series) Changes() []Change {
	if s.Fit == nil {
		return nil
	}
	return s.Fit.Changes
}

func (s *Series) standingRise() float64 {
	if r := s.Rise(); r != nil {
		return r.New - r.Old
	}
	return 0
}

// weightAt returns the level of a night.
func (f *Fit) weightAt(night int) float64 {
	return f.Levels[slices.IndexFunc(f.Levels, func(l Level) bool { return night < l.To })].Weight
}

func (f *Fit) latest() Level { return f.Levels[len(f.Levels)-1] }

// standing returns the level of tonight, which after a revert is the baseline again.
func (f *Fit) standing() float64 {
	if f.Rise == nil {
		return f.Levels[f.Baseline].Weight
	}
	return f.latest().Weight
}
