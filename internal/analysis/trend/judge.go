package trend

import (
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
)

// leastFitted is the percentage of the total below which a function's steps are
// not looked for. Most functions are below it, and none of them matters.
const leastFitted = 0.05

// judge fits each series that has samples enough, and puts its rise before the gate.
// The total is taken to vary by totalSpread at least.
func (s *Section) judge(o compare.Options, totalSpread float64) {
	testable := slices.DeleteFunc(slices.Clone(s.Functions), func(f *Series) bool { return !s.isTestable(f, min(leastFitted, *o.Gate.MinShare)) })
	f := &fitter{
		logFactors:  s.byNight(func(entry int) float64 { return math.Log(s.Factors[entry]) }),
		totals:      s.byNight(func(entry int) float64 { return s.totals[entry] / s.Factors[entry] }),
		sampling:    s.samplingByNight(),
		leastSpread: o.LeastSpread(), leastRatio: min(noise.Drift, o.Gate.Limit()),
	}
	if o.Gate.IsNormalized { // the factors are the traffic's, and scale a sample's weight with the rest
		clear(f.logFactors)
	}
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		group.Go(func() {
			for i := worker; i < len(testable); i += workers {
				s.fit(testable[i], f, nil)
			}
		})
	}
	group.Wait()
	f.leastSpread = totalSpread
	s.acceptedCost = s.acceptedByNight(testable)
	s.fit(s.Judged, f, s.acceptedCost)
	s.Total.Fit, testable = s.Judged.Fit, append(testable, s.Judged)

	nets := make(map[[2]int]float64)
	for _, series := range testable {
		if r := series.Rise(); r != nil {
			r.OldTotal = s.Judged.Fit.weightAt(series.Fit.lastGoodNight())
			r.Net = s.netOf(series.Fit, nets)
			r.TotalAtMost = max(r.Net, s.Judged.Fit.standing()-r.OldTotal-s.acceptedBetween(series.Fit.lastGoodNight(), len(s.Nights)-1)) + s.margin(series)
			o.Gate.Judge(r)
		}
	}
	s.findDetectionLimit(testable, o.Gate, o.HasMachineFactor(s.Name))
}

// isTestable reports whether two entries, enough for a level, each have a few
// samples of a function and some percent of their total.
func (s *Section) isTestable(f *Series, percent float64) bool {
	least, count := noise.Testable/2*noise.MeanPeriod(f.sum, s.Total.sum), 0
	for entry, weight := range f.points {
		if weight > 0 && float64(weight) >= max(least, s.totals[entry]*percent/100) {
			count++
		}
	}
	return count >= minLevel-1
}

// fit takes the accepted cost that a series has from others, as measureAccepted does.
func (s *Section) fit(series *Series, f *fitter, inherited []float64) {
	recorded := series.Weights(len(s.Entries))
	adjusted := func(entry int) float64 { return float64(recorded[entry]) / s.Factors[entry] }
	w := f.fit(s.byNight(adjusted), noise.MeanPeriod(series.sum, s.Total.sum)*noise.Average(f.sampling), slices.Concat(series.accepted, s.Judged.accepted))
	w.acceptSeen(series.accepted)
	w.measureAccepted(inherited)
	for i := 1; i < len(w.Levels); i++ {
		change := s.placeChange(w, w.Levels[i-1], w.Levels[i], adjusted)
		change.Accepted = s.reasonFor(w, series, w.Levels[i-1], w.Levels[i])
		w.Changes = append(w.Changes, change)
	}
	if w.findBaseline() && !w.isReverted(s.atLastCommit(adjusted)) {
		before, after := w.Levels[w.Baseline], w.latest()
		w.Rise = s.riseOf(series, before.Weight, after.Weight, &w.Changes[w.Baseline].Step)
		w.Rise.AcceptedPart = max(0, after.accepted-before.accepted)
		w.Rise.New -= w.Rise.AcceptedPart
	}
	series.Fit = new(w.Fit)
}

func (s *Section) riseOf(f *Series, before, after float64, since *compare.Step) *compare.Rise {
	return &compare.Rise{
		Event: s.Title(), Unit: s.Unit, Function: f.Function, IsIgnored: f.Ignored,
		Old: before, New: after, Shown: [2]uint64{compare.Round(before), compare.Round(after)}, Since: since,
	}
}

// samplingByNight returns each night's sampling variance, as a part of an average
// run's. The median of many repeats has half as much again as their mean.
func (s *Section) samplingByNight() []float64 {
	baseline := noise.MeanPeriod(s.Total.sum, s.Total.sum)
	parts := s.byNight(func(entry int) float64 { return s.periods[entry] / baseline })
	for i, night := range s.Nights {
		parts[i] *= min(1, math.Pi/2/float64(len(night)))
	}
	return parts
}

// findDetectionLimit says what could be seen of a step that has lasted minLevel nights.
func (s *Section) findDetectionLimit(testable []*Series, gate compare.Gate, hasFactor bool) {
	latest := func(f *Series) Level { return f.Fit.latest() }
	test := func(f *Series) noise.Test {
		return f.Fit.test(latest(f), Level{To: minLevel, logFactor: latest(f).logFactor, period: latest(f).period})
	}
	costliest := s.Judged
	for _, f := range testable {
		if f != s.Judged && !f.Ignored && (costliest == s.Judged || latest(f).Weight > latest(costliest).Weight) {
			costliest = f
		}
	}
	s.limit = gate.DetectionLimit(s.Title(), costliest.Name, test(costliest), test(s.Judged), hasFactor)
}

// Rises returns those that still stand, accepted or not.
func (s *Section) Rises() (rises []*compare.Rise) {
	for _, f := range s.All() {
		if r := s.Standing(f); r != nil {
			rises = append(rises, r)
		}
		rises = append(rises, s.AcceptedRises(f)...)
	}
	return rises
}

func (s *Section) hasRegression() bool {
	return slices.ContainsFunc(s.Rises(), func(r *compare.Rise) bool { return r.Outcome == compare.Regression })
}

// All returns the total, and then the functions.
func (s *Section) All() []*Series { return append([]*Series{s.Total}, s.Functions...) }

// lastGoodNight keeps a night away from the step, which other series may place a night off.
func (f *Fit) lastGoodNight() int { return f.Levels[f.Baseline].To - 2 }

// margin returns by how much a series' rise may be understated: by the noise of
// the shortest level, and by as much as its latest level lags behind a creep.
func (s *Section) margin(series *Series) float64 {
	const nights = minLevel - 1
	f := series.Fit
	test := f.test(f.Levels[f.Baseline], f.latest())
	test.Old.Runs, test.New.Runs = nights, nights
	recorded := series.Weights(len(s.Entries))
	nightly := s.byNight(func(entry int) float64 { return float64(recorded[entry]) / s.Factors[entry] })
	return test.Margin() + max(0, noise.Average(nightly[len(nightly)-nights:])-f.latest().Weight)
}

// netOf returns what all changes together added to the total while a series
// rose, or since then if that is less.
func (s *Section) netOf(f *Fit, known map[[2]int]float64) float64 {
	between := func(before, after int) float64 {
		key := [2]int{before, after}
		if _, ok := known[key]; !ok {
			known[key] = s.netBetween(before, after) - s.acceptedBetween(before, after)
		}
		return known[key]
	}
	risen := f.Baseline + 1
	for f.Levels[risen].Weight < f.Rise.New {
		risen++
	}
	return min(between(f.lastGoodNight(), f.Levels[risen].From+1), between(f.lastGoodNight(), len(s.Nights)-1))
}

func (s *Section) acceptedBetween(before, after int) float64 {
	return s.acceptedCost[after] - s.acceptedCost[before]
}

// netBetween sums the steps between two nights, and the cost of functions too
// small for steps that only one of the nights has, as diff does.
func (s *Section) netBetween(before, after int) (net float64) {
	first, second := s.Nights[before][0], s.Nights[after][0]
	then, now := s.weightsIn(first), s.weightsIn(second)
	for i, f := range s.byIndex {
		switch {
		case f == nil || f.Ignored:
		case len(f.Changes()) > 0 && after == len(s.Nights)-1:
			net += f.Fit.standing() - f.Fit.weightAt(before)
		case len(f.Changes()) > 0:
			net += f.Fit.weightAt(after) - f.Fit.weightAt(before)
		case then[i] == 0 || now[i] == 0:
			net += float64(now[i])/s.Factors[second] - float64(then[i])/s.Factors[first]
		}
	}
	return net
}

// weightsIn returns the recorded weights of one entry, in the order of byIndex.
func (s *Section) weightsIn(entry int) []uint64 {
	weights := make([]uint64, len(s.byIndex))
	for function, cost := range s.runs[entry].Costs() {
		weights[function] += cost.Weight
	}
	return weights
}
