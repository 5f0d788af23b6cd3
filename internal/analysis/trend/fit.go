package trend

import (
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/base/dates"
)

const (
	// longestMean is the most nights that make a level surer; beyond them, machines drift.
	longestMean = 30
	// forgivenEvery is the nights in which one outlier is taken for an accident
	// and not for a sign of how much the function varies.
	forgivenEvery = 20
	// placesTried makes the test of a step stricter than that of two given sides,
	// since the step was put where it looks largest.
	placesTried = 5
)

// A fitter finds the levels of the series of one section.
type fitter struct {
	logFactors  []float64 // by night
	leastSpread float64
	totals      []float64 // by night
	leastRatio  float64   // of a step that is reported
	sampling    []float64 // each night's variance by it, against an average run's
}

// A fitting is the work on one series.
type fitting struct {
	*fitter
	Fit
	weights, stabilized []float64 // by night
}

// fit takes a weight for each night, and the weight of one of its samples.
func (f *fitter) fit(weights []float64, period float64, accepted []acceptedStep) *fitting {
	w := &fitting{fitter: f, weights: weights, stabilized: make([]float64, len(weights))}
	w.setNoise(noise.Model{Period: period, Spread: max(f.leastSpread, noise.NeighbourSpread(weights, period))})
	w.Levels = w.partitionAround(accepted)
	if len(w.Levels) > 1 {
		w.setNoise(noise.Model{Period: period, Spread: max(w.Noise.Spread, w.spreadAroundLevels())})
	}
	for i := range w.Levels {
		w.measure(&w.Levels[i])
	}
	w.joinAlikeLevels()
	for i := 1; i < len(w.Levels); i++ {
		if w.Levels[i].reason == "" {
			w.settleBorder(&w.Levels[i-1], &w.Levels[i])
		}
	}
	return w
}

func (w *fitting) setNoise(model noise.Model) {
	w.Noise = model
	for i, weight := range w.weights {
		w.stabilized[i] = model.Stabilize(weight)
	}
}

// spreadAroundLevels sees what neighbours do not: drift, and costs that switch between two states.
func (w *fitting) spreadAroundLevels() float64 {
	distances := make([]float64, len(w.stabilized))
	for _, l := range w.Levels {
		middle := noise.Median(w.stabilized[l.From:l.To])
		for night := l.From; night < l.To; night++ {
			distances[night] = math.Abs(w.stabilized[night] - middle)
		}
	}
	sorted := slices.Sorted(slices.Values(distances))
	farthest := max(outlier, sorted[len(sorted)-2-len(sorted)/forgivenEvery])
	var scatter noise.Scatter
	for _, l := range w.Levels {
		var kept []float64
		for night := l.From; night < l.To; night++ {
			if distances[night] <= farthest {
				kept = append(kept, w.weights[night])
			}
		}
		scatter.Add(kept, w.Noise.Period)
	}
	return scatter.Spread()
}

func (w *fitting) measure(l *Level) {
	middle := noise.Median(w.stabilized[l.From:l.To])
	var sum, count float64
	for night := l.From; night < l.To; night++ {
		if math.Abs(w.stabilized[night]-middle) <= outlier {
			sum += w.weights[night]
			count++
		}
	}
	l.Weight = w.Noise.Weight(middle)
	if count > 0 {
		l.Weight = sum / count
	}
	l.logFactor = noise.Average(w.logFactors[l.From:l.To])
	l.period = w.Noise.Period * noise.Average(w.sampling[l.From:l.To]) / noise.Average(w.sampling)
	l.total = noise.Average(w.totals[l.From:l.To])
}

func (f *Fit) test(from, to Level) noise.Test {
	mean := func(l Level) noise.Mean {
		return noise.Mean{Weight: l.Weight, Period: l.period, Runs: min(l.To-l.From, longestMean)}
	}
	return noise.Test{
		Old: mean(from), New: mean(to), Spread: f.Noise.Spread, Factor: math.Exp(to.logFactor - from.logFactor), Total: from.total * placesTried,
	}
}

// strength is above 1 for two levels that differ significantly, and by enough to report.
func (w *fitting) strength(from, to Level) float64 {
	strength := w.test(from, to).Strength()
	if max(from.Weight, to.Weight) <= w.leastRatio*min(from.Weight, to.Weight) {
		return min(strength, 1)
	}
	return strength
}

// joinAlikeLevels removes the weakest step until all are strong. So a slow creep
// ends as a few steps that are each beyond doubt.
func (w *fitting) joinAlikeLevels() {
	for len(w.Levels) > 1 {
		weakest, least := 0, math.Inf(1)
		for i := range len(w.Levels) - 1 {
			if strength := w.strength(w.Levels[i], w.Levels[i+1]); strength < least {
				weakest, least = i, strength
			}
		}
		if least > 1 {
			return
		}
		w.Levels = slices.Replace(w.Levels, weakest, weakest+2, joined(w.Levels[weakest], w.Levels[weakest+1]))
	}
}

func joined(a, b Level) Level {
	part := float64(b.To-b.From) / float64(b.To-a.From)
	mean := func(ofA, ofB float64) float64 { return ofA + (ofB-ofA)*part }
	return Level{
		From: a.From, To: b.To, reason: a.reason, Weight: mean(a.Weight, b.Weight),
		logFactor: mean(a.logFactor, b.logFactor), total: mean(a.total, b.total), period: mean(a.period, b.period),
	}
}

// distance returns the deviations by which a night lies from a level.
func (w *fitting) distance(night int, l Level) float64 {
	return math.Abs(w.stabilized[night] - w.Noise.Stabilize(l.Weight))
}

// settleBorder gives the nights beside a step to the nearer level. To the partition, an outlier costs the same in both.
func (w *fitting) settleBorder(from, to *Level) {
	for to.To-to.From > minLevel-1 && w.distance(to.From, *from) < w.distance(to.From, *to) {
		to.From++
	}
	for to.From-from.From > minLevel-1 && w.distance(to.From-1, *to) < w.distance(to.From-1, *from) {
		to.From--
	}
	from.To = to.From
}

// sureNight goes from a level's night at a step inwards, by direction, to the first that leaves no doubt.
// That is one at its level or, seen from the other, beyond it; and its neighbour must not be back at the other.
func (w *fitting) sureNight(night, direction int, own, other Level) int {
	for ; own.From <= night+direction && night+direction < own.To; night += direction {
		isLowOutlier := own.Weight < other.Weight && w.weights[night] < own.Weight // no slower program makes one
		isBack := w.distance(night+direction, own) > max(outlier, w.distance(night+direction, other))
		if (w.distance(night, own) <= outlier || isLowOutlier) && !isBack {
			break
		}
	}
	return night
}

// findBaseline reports whether the latest level stands above an earlier one, and
// sets Baseline to the lowest. Of those alike, it is the last.
func (w *fitting) findBaseline() bool {
	latest := len(w.Levels) - 1
	w.Baseline = latest
	for i := latest - 1; i >= 0; i-- {
		lowest := w.Levels[w.Baseline]
		if l := w.Levels[i].raisedTo(lowest); l.Weight < lowest.Weight && w.strength(l, lowest) > 1 {
			w.Baseline = i
		}
	}
	return w.Baseline < latest
}

// isReverted reports whether the newest weight has left the latest level for the baseline.
// A team that reverts a regression need not wait for a new level to form.
func (w *fitting) isReverted(newest float64) bool {
	tonight := w.Noise.Stabilize(newest)
	fall, left := w.Noise.Stabilize(w.latest().Weight)-tonight, tonight-w.Noise.Stabilize(w.Levels[w.Baseline].raisedTo(w.latest()).Weight)
	return left < outlier-1 && (left < fall/3 || left < fall && fall > outlier)
}

// placeChange finds the entry at which one level gives way to the next. That is
// the first of a night, unless the nights around it span several commits and the
// costs clearly change between two of those. If an outlier leaves the night in doubt, the commits cover both.
func (s *Section) placeChange(w *fitting, from, to Level, weightIn func(entry int) float64) Change {
	const clearly = 4 // two deviations, squared
	entries := slices.Concat(s.Nights[to.From-1], s.Nights[to.From])
	costOf := func(split int) (cost float64) {
		for i, entry := range entries {
			level := from
			if i >= split {
				level = to
			}
			cost += loss(w.Noise.Stabilize(weightIn(entry)), w.Noise.Stabilize(level.Weight))
		}
		return cost
	}
	best := len(s.Nights[to.From-1])
	least := costOf(best) - clearly
	for split := 1; split < len(entries); split++ {
		if s.Entries[entries[split-1]].Commit == s.Entries[entries[split]].Commit {
			continue
		}
		if cost := costOf(split); cost < least {
			best, least = split, cost
		}
	}
	good, bad := entries[best-1], entries[best]
	if best == len(s.Nights[to.From-1]) {
		good, bad = slices.Max(s.Nights[w.sureNight(to.From-1, -1, from, to)]), s.Nights[w.sureNight(to.From, 1, to, from)][0]
	}
	return Change{
		Step:  compare.Step{Date: dates.Format(s.Entries[entries[best]].Date), Commit: s.Entries[bad].Commit, PreviousCommit: s.Entries[good].Commit},
		Entry: entries[best], Previous: good, Old: from.Weight, New: to.Weight,
	}
}
