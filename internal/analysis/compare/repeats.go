package compare

import (
	"math"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// repeats are one side's runs of an event. Each has a weight for every function
// and, after those, for the total of the functions that are not ignored.
type repeats struct {
	runs []repeat
	// sums has the cost of each in all runs, as recorded, and all that of every function.
	sums []profile.Cost
	all  profile.Cost
}

type repeat struct {
	match.Run
	weights []float64 // times scale
	scale   float64   // 1 unless normalized
	factor  float64   // the machine's, against the side's typical run
}

// newRepeats scales each run to the total scaleTo, unless that is 0.
func newRepeats(runs []match.Run, ignored []bool, scaleTo float64) *repeats {
	total := len(ignored)
	r := &repeats{sums: make([]profile.Cost, total+1)}
	for _, run := range runs {
		each := repeat{Run: run, weights: make([]float64, total+1), scale: 1, factor: 1}
		if scaleTo > 0 && run.Total.Weight > 0 {
			each.scale = scaleTo / float64(run.Total.Weight)
		}
		add := func(i int, cost profile.Cost) {
			each.weights[i] += float64(cost.Weight) * each.scale
			r.sums[i].Add(cost)
		}
		for function, cost := range run.Costs() {
			add(int(function), cost)
			if !ignored[function] {
				add(total, cost)
			}
		}
		r.all.Add(run.Total)
		r.runs = append(r.runs, each)
	}
	return r
}

func (r *repeats) total() int { return len(r.sums) - 1 }

// average returns the mean of a value of each run.
func (r *repeats) average(value func(*repeat) float64) float64 {
	var sum float64
	for i := range r.runs {
		sum += value(&r.runs[i])
	}
	return sum / float64(len(r.runs))
}

// recorded returns a function's mean weight, whatever the machine did.
func (r *repeats) recorded(function int) float64 {
	return r.average(func(run *repeat) float64 { return run.weights[function] })
}

// mean returns a function's cost as if each run were divided by its factor, and by another.
func (r *repeats) mean(function int, factor float64) noise.Mean {
	// Where sampling rates differ, the coarse runs decide the mean's error, though they have few of the samples.
	scale := r.average(func(run *repeat) float64 { return noise.MeanPeriod(run.Total, run.Total) * run.scale / run.factor })
	scale /= noise.MeanPeriod(r.all, r.all)
	return noise.Mean{
		Weight: r.average(func(run *repeat) float64 { return run.weights[function] / run.factor }) / factor,
		Period: noise.MeanPeriod(r.sums[function], r.all) * scale / factor,
		Runs:   len(r.runs),
	}
}

// scatter adds how the runs of a function lie around their mean.
func (r *repeats) scatter(function int, s *noise.Scatter) {
	weights := make([]float64, len(r.runs))
	for i, run := range r.runs {
		weights[i] = run.weights[function] / run.factor
	}
	s.Add(weights, r.mean(function, 1).Period)
}

// findFactors sets each run's factor, so that their median is 1.
func (r *repeats) findFactors(ignored []bool) {
	if len(r.runs) == 1 {
		return
	}
	baseline, logs := r.means(), make([]float64, len(r.runs))
	for i, run := range r.runs {
		alone := &repeats{runs: []repeat{run}, sums: r.sums, all: r.all}
		logs[i] = math.Log(noise.RatiosOf(baseline, alone.means(), ignored).Factor())
	}
	typical := noise.Median(logs)
	for i := range r.runs {
		r.runs[i].factor = math.Exp(logs[i] - typical)
	}
}

// means returns the mean of each function, and then of the total.
func (r *repeats) means() []noise.Mean {
	means := make([]noise.Mean, len(r.sums))
	for function := range means {
		means[function] = r.mean(function, 1)
	}
	return means
}

// totals returns the total of each run, as recorded.
func (r *repeats) totals() []float64 {
	totals := make([]float64, len(r.runs))
	for i, run := range r.runs {
		totals[i] = run.weights[r.total()]
	}
	return totals
}

// turnRatios returns the new total over the old, for each turn of which both runs are compared.
func turnRatios(sides [2]*repeats, runs []Run, turns []turn) (ratios []float64) {
	var byDate [2]map[int64]float64
	for i, side := range sides {
		byDate[i] = make(map[int64]float64)
		for _, run := range side.runs {
			byDate[i][runs[run.Index].Date.UnixNano()] = run.weights[side.total()]
		}
	}
	for _, t := range turns {
		if before, after := byDate[0][t[0]], byDate[1][t[1]]; before > 0 && after > 0 {
			ratios = append(ratios, after/before)
		}
	}
	return ratios
}
