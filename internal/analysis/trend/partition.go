package trend

import (
	"math"
	"slices"
)

const (
	// minLevel is the nights that a level lasts. The latest may have one fewer,
	// so that a regression is reported on its second night.
	minLevel = 3
	// outlier is the deviations beyond which a night costs no more, so that a lone
	// one is cheaper than the steps to it and back.
	outlier = 3
	// penalty is less than two outliers cost, and more than one.
	penalty = 12
	// gridStep is the distance between the heights that are tried, in deviations.
	gridStep = 0.5
)

func loss(value, height float64) float64 {
	squared := (value - height) * (value - height)
	if squared > outlier*outlier {
		return outlier * outlier
	}
	return squared
}

// partition divides minLevel values or more, each with a deviation of 1, into
// the levels whose loss and steps together cost least.
//
// A capped cost has no running sums, but only a few heights are worth trying. So
// it keeps, for each height, the best partition so far that ends on it.
func partition(values []float64) []Level {
	type ending struct {
		cost  float64
		start int // of the last level
	}
	never := ending{cost: math.Inf(1)}
	heights := heightsOf(values)
	onHeight := slices.Repeat([]ending{never}, len(heights))
	best := slices.Repeat([]ending{never}, len(values)+1) // of the first so many values
	best[0] = ending{cost: -penalty}

	for end := minLevel; end <= len(values); end++ {
		a, b, c := values[end-3], values[end-2], values[end-1]
		for i, height := range heights {
			e := onHeight[i]
			if step := best[end-3].cost + penalty; step < e.cost {
				if cost := step + loss(a, height) + loss(b, height); cost < e.cost {
					e = ending{cost, end - 3}
				}
			}
			e.cost += loss(c, height)
			onHeight[i] = e
			if e.cost < best[end].cost {
				best[end] = e
			}
		}
	}
	n := len(values)
	short := ending{best[n-2].cost + penalty + 2*loss(values[n-1], (values[n-2]+values[n-1])/2), n - 2}
	if short.cost < best[n].cost {
		best[n] = short
	}

	var levels []Level
	for end := n; end > 0; end = best[end].start {
		levels = append(levels, Level{From: best[end].start, To: end})
	}
	slices.Reverse(levels)
	return levels
}

// heightsOf returns the values, rounded to the gridStep and each once.
func heightsOf(values []float64) []float64 {
	var heights []float64
	for _, value := range values {
		height := math.Round(value/gridStep) * gridStep
		if at, found := slices.BinarySearch(heights, height); !found {
			heights = slices.Insert(heights, at, height)
		}
	}
	return heights
}
