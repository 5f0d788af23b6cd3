package trend

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// widestMachine bounds the spread of the factor, so that no machine hides a tripling.
const widestMachine = 0.2

// findFactors sets Factors for the judged runs.
func (s *Section) findFactors(runs []*match.Run, ignored []bool) {
	s.followMachine(runs, ignored)
	s.keepProgramsPart()

	typical := noise.Median(s.nightlyFactors())
	for _, run := range runs {
		s.Factors[run.Index] /= typical
	}
}

func (s *Section) nightlyFactors() []float64 {
	return s.byNight(func(entry int) float64 { return s.Factors[entry] })
}

// keepProgramsPart takes out of the factors each lasting change that is too great
// for a machine, so that it shows in the functions.
func (s *Section) keepProgramsPart() {
	nightly := s.nightlyFactors()
	spread := min(max(noise.NeighbourSpread(nightly, 0), noise.LeastSpread), widestMachine)
	stabilized := make([]float64, len(nightly))
	for i, factor := range nightly {
		stabilized[i] = math.Log(factor) / spread
	}
	for night, part := range programsParts(nightly, partition(stabilized)) {
		for _, entry := range s.Nights[night] {
			s.Factors[entry] /= part
		}
	}
}

// byNight returns, for each night, the median of a value of its entries.
func (s *Section) byNight(value func(entry int) float64) []float64 {
	nightly := make([]float64, len(s.Nights))
	var repeats []float64
	for i, night := range s.Nights {
		repeats = repeats[:0]
		for _, entry := range night {
			repeats = append(repeats, value(entry))
		}
		nightly[i] = noise.Median(repeats)
	}
	return nightly
}

// atLastCommit returns the median of a value of the latest night's entries of its last commit.
// So a job that is run again after a revert is not outvoted by that day's earlier runs.
func (s *Section) atLastCommit(value func(entry int) float64) float64 {
	night := s.Nights[len(s.Nights)-1]
	var repeats []float64
	for _, entry := range night {
		if s.Entries[entry].Commit == s.Entries[night[len(night)-1]].Commit {
			repeats = append(repeats, value(entry))
		}
	}
	return noise.Median(repeats)
}

const (
	// windowRuns is about how many runs share their baseline costs. Over a long
	// series every function changes or goes, so no baseline holds for all of it.
	windowRuns = 16
	// leastVoter is the share below which functions vote only together.
	leastVoter = 0.0005
)

// A window is some successive runs, and their baseline costs.
type window struct {
	runs  []*match.Run
	total noise.Mean
	// voters are indexes of functions. Each has its weight in every run, and their median.
	voters   []int
	weights  [][]float64
	baseline []float64
}

// followMachine sets each run's factor against the baseline costs of its window,
// and each window's against the one before. Runs are never chained one to the
// next: the factor of one against many is slightly biased, which would add up.
func (s *Section) followMachine(runs []*match.Run, ignored []bool) {
	var ratios noise.Ratios
	var previous *window
	windows, factor := make([]*window, max(1, len(runs)/windowRuns)), 1.0
	_ = parallel.For(context.Background(), runtime.GOMAXPROCS(0), len(windows), func(i int) error {
		windows[i] = s.windowOf(runs[i*len(runs)/len(windows):(i+1)*len(runs)/len(windows)], ignored)
		return nil
	})
	for _, current := range windows {
		if previous != nil {
			factor *= previous.factorOf(current, &ratios)
		}
		for at, run := range current.runs {
			ratios.Start(current.total, s.totalOf(run))
			for voter, baseline := range current.baseline {
				ratios.Add(baseline, current.weights[voter][at])
			}
			s.Factors[run.Index] = factor * ratios.Factor()
		}
		previous = current
	}
}

func (s *Section) totalOf(run *match.Run) noise.Mean {
	return noise.Mean{Weight: s.totals[run.Index], Period: s.periods[run.Index], Runs: 1}
}

func (s *Section) windowOf(runs []*match.Run, ignored []bool) *window {
	var totals, periods []float64
	sums := make([]float64, len(ignored))
	for _, run := range runs {
		total := s.totalOf(run)
		totals, periods = append(totals, total.Weight), append(periods, total.Period)
		for function, cost := range run.Costs() {
			sums[function] += float64(cost.Weight)
		}
	}
	w := &window{runs: runs, total: noise.Mean{Weight: noise.Median(totals), Period: noise.Median(periods), Runs: len(runs)}}
	weightsOf := make([][]float64, len(ignored))
	for function, sum := range sums {
		if !ignored[function] && sum > leastVoter*w.total.Weight*float64(len(runs)) {
			weightsOf[function] = make([]float64, len(runs))
			w.voters = append(w.voters, function)
			w.weights = append(w.weights, weightsOf[function])
		}
	}
	for at, run := range runs {
		for function, cost := range run.Costs() {
			if weights := weightsOf[function]; weights != nil {
				weights[at] += float64(cost.Weight)
			}
		}
	}
	for _, weights := range w.weights {
		w.baseline = append(w.baseline, noise.Median(weights))
	}
	return w
}

func (w *window) factorOf(next *window, ratios *noise.Ratios) float64 {
	ratios.Start(w.total, next.total)
	for voter, function := range w.voters {
		if other, ok := slices.BinarySearch(next.voters, function); ok {
			ratios.Add(w.baseline[voter], next.baseline[other])
		}
	}
	return ratios.Factor()
}

// A regime is the nights in which a program as a whole did the same work, as far
// as that can be told from a machine's speed.
type regime struct {
	part    float64   // the program's, of the factor
	factors []float64 // of its nights
	first   float64   // the height of its first level
}

// programsParts returns, for each night's factor, the part that is the program's doing.
func programsParts(factors []float64, levels []Level) []float64 {
	parts := make([]float64, 0, len(factors))
	current := &regime{part: 1, first: noise.Median(factors[:levels[0].To])}
	regimes := []*regime{current}
	for i, l := range levels {
		nights := factors[l.From:l.To]
		height := noise.Median(nights)
		if i > 0 {
			if change := current.changeTo(nights); change != 1 {
				current = &regime{part: current.part * change, first: height}
				regimes = append(regimes, current)
			} else {
				current = nearestRegime(regimes, height)
			}
		}
		current.factors = append(current.factors, nights...)
		parts = append(parts, slices.Repeat([]float64{current.part}, len(nights))...)
	}
	// A team that reverts a regression need not wait for a new level to form.
	if tonight := len(factors) - 1; !noise.IsMachine(factors[tonight] / noise.Median(current.factors)) {
		parts[tonight] = min(parts[tonight], nearestRegime(regimes, factors[tonight]).part)
	}
	return parts
}

// changeTo returns the factor by which a level's nights differ from the regime, or 1
// if a machine may have done that. A rise by small steps counts whole.
func (e *regime) changeTo(nights []float64) float64 {
	height := noise.Median(nights)
	for _, before := range []float64{noise.Median(e.factors), min(e.first, height)} {
		isLone := len(nights) < minLevel && (noise.IsMachine(nights[0]/before) || noise.IsMachine(nights[1]/before))
		if !noise.IsMachine(height/before) && !isLone {
			return height / before
		}
	}
	return 1
}

// nearestRegime lets a program go back to an earlier regime, by less than it left it.
func nearestRegime(regimes []*regime, height float64) *regime {
	distance := func(e *regime) float64 { return math.Abs(math.Log(height / noise.Median(e.factors))) }
	return slices.MinFunc(regimes, func(a, b *regime) int { return cmp.Compare(distance(a), distance(b)) })
}
