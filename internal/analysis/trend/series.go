package trend

import (
	"cmp"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A Series is a function's self cost entry by entry.
type Series struct {
	match.Function
	Ignored bool
	// Fit is nil for a series with too few nights or samples to judge.
	Fit *Fit

	// points leaves out the entries without samples: most, for generated names.
	points   []point
	sum      profile.Cost
	accepted []acceptedStep
}

type point struct {
	entry  int
	weight uint64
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

func (s *Series) add(entry int, cost profile.Cost) {
	s.sum.Add(cost)
	if last := len(s.points) - 1; last >= 0 && s.points[last].entry == entry {
		s.points[last].weight += cost.Weight
	} else {
		s.points = append(s.points, point{entry, cost.Weight})
	}
}

// Weights returns the recorded weight of each of so many entries.
func (s *Series) Weights(entries int) []uint64 {
	weights := make([]uint64, entries)
	for _, p := range s.points {
		weights[p.entry] = p.weight
	}
	return weights
}

// WeightIn returns the recorded weight of one entry.
func (s *Series) WeightIn(entry int) uint64 {
	i, ok := slices.BinarySearchFunc(s.points, entry, func(p point, entry int) int { return cmp.Compare(p.entry, entry) })
	if !ok {
		return 0
	}
	return s.points[i].weight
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
