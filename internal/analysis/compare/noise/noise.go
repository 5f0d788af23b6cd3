// Package noise is the one model by which diff and trend tell a change from chance.
//
// A run's costs are its program's, times a factor for how fast the machine was.
// With that divided out, a function's cost still varies: by sampling error, which
// is known, and by a spread from run to run, which is measured.
package noise

import (
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
)

const (
	// LeastSpread is assumed even where less is measured: runs that are close in
	// time share a state of the machine that later ones will not.
	LeastSpread = 0.05
	// QuietSpread takes its place on a machine that runs nothing else.
	QuietSpread = 0.02
	// Drift is the ratio by which a machine can slow some functions for nights on end.
	Drift = 1.1
	// Testable is the samples below which no change can be significant.
	Testable = 10

	// falseAlarmRate is the chance that any function of a comparison looks
	// changed, in either direction, if the model holds.
	falseAlarmRate = 0.01
	// unevenness is how far a function may be from following the machine factor,
	// as a part of that: a slow machine slows some code more than other.
	unevenness = 0.2
	// leastRecorded is the part of a change that must show in the recorded costs.
	// Without it, speeding up most functions would make the others look slower.
	leastRecorded = 0.25
)

// critical returns the deviations that a change must pass in a function with
// such a share of the total. Many are tested at once, so the rate of false
// alarms is divided among them (Bonferroni's correction). Dividing it by share
// keeps a long tail from blunting the test of the functions that matter.
func critical(share float64) float64 {
	const leastShare, mostShare = 1e-5, 0.25
	return math.Sqrt2 * math.Erfcinv(falseAlarmRate*min(max(share, leastShare), mostShare))
}

// MeanPeriod returns the weight that one of a function's samples stands for. It
// is at least the event's mean: a few light samples do not show that heavy ones
// are rare.
func MeanPeriod(c, event profile.Cost) float64 {
	return max(float64(c.Weight)/float64(max(c.Samples, 1)), float64(event.Weight)/float64(max(event.Samples, 1)), 1)
}

// A Model says how a weight w varies: its variance is Period×w + (Spread×w)².
type Model struct{ Period, Spread float64 }

// Stabilize is a variance-stabilizing transformation: it maps a weight
// to a scale on which the deviation is 1 everywhere. That is
// a square root for few samples, and a logarithm for many. The added sample
// keeps a count of none from looking exact.
func (m Model) Stabilize(weight float64) float64 {
	return 2 / m.Spread * math.Asinh(m.Spread*math.Sqrt(weight/m.Period+1))
}

// Weight is the inverse of Stabilize.
func (m Model) Weight(stabilized float64) float64 {
	root := math.Sinh(max(stabilized, 0)*m.Spread/2) / m.Spread
	return max(0, m.Period*(root*root-1))
}

// A Mean is a function's cost over some runs, with the machine factor divided out.
type Mean struct {
	Weight float64
	Period float64 // of one sample of one run
	Runs   int
}

// A Test compares two means of one function.
type Test struct {
	Old, New Mean
	// Spread is that of a single run.
	Spread float64
	// Factor is what was divided out of New, beyond what was of Old.
	Factor float64
	// Total is the weight of all functions. The less of it a function has, the stricter its test.
	Total float64
}

func (t Test) critical(newWeight float64) float64 {
	return critical(max(t.Old.Weight, newWeight) / max(t.Total, 1))
}

// model describes either mean, such that their difference has the right variance.
func (t Test) model() Model {
	oldPart, newPart := 1/float64(t.Old.Runs), 1/float64(t.New.Runs)
	spread := math.Hypot(t.Spread*math.Sqrt(oldPart+newPart), unevenness*math.Log(t.Factor))
	return Model{Period: (t.Old.Period*oldPart + t.New.Period*newPart) / 2, Spread: spread / math.Sqrt2}
}

// Strength is above 1 if the means differ significantly. It is 0 if the
// difference comes only of dividing by the factor.
func (t Test) Strength() float64 {
	change, recorded := t.New.Weight-t.Old.Weight, t.New.Weight*t.Factor-t.Old.Weight
	if change == 0 || recorded/change < leastRecorded {
		return 0
	}
	m := t.model()
	return math.Abs(m.Stabilize(t.New.Weight)-m.Stabilize(t.Old.Weight)) / math.Sqrt2 / t.critical(t.New.Weight)
}

// SmallestRise returns about what Old's weight must gain for that to be significant.
func (t Test) SmallestRise() float64 {
	m, risen := t.model(), t.Old.Weight
	for range 2 { // the threshold itself depends a little on the risen weight
		risen = m.Weight(m.Stabilize(t.Old.Weight) + t.critical(risen)*math.Sqrt2)
	}
	return risen - t.Old.Weight
}

// Margin returns two deviations of the difference between the means.
func (t Test) Margin() float64 {
	variance := func(m Mean) float64 { return (m.Period + t.Spread*t.Spread*m.Weight) * m.Weight / float64(m.Runs) }
	return 2 * math.Sqrt(variance(t.Old)+variance(t.New))
}

// medianSquare is the median of the square of a standard normal variable.
const medianSquare = 0.455

// A Scatter measures a function's spread from the runs around their means.
type Scatter struct {
	excess  float64 // the sum of squared relative distances, less sampling error
	Freedom int     // the degrees of it
}

// Add takes the weights of runs that should be equal, and the period of their samples.
func (s *Scatter) Add(weights []float64, period float64) {
	mean := Average(weights)
	if mean < Testable*period || len(weights) < 2 { // sampling error would drown the spread
		return
	}
	for _, w := range weights {
		s.excess += (w/mean - 1) * (w/mean - 1)
	}
	s.excess -= float64(len(weights)-1) * period / mean
	s.Freedom += len(weights) - 1
}

// Spread returns the spread, widened since a few runs can understate it.
func (s *Scatter) Spread() float64 {
	const doubt = 3
	if s.excess <= 0 {
		return 0
	}
	freedom := float64(s.Freedom)
	return math.Sqrt(s.excess / freedom * (1 + doubt/freedom))
}

// NeighbourSpread measures a spread from each weight's distance to the next, so
// that steps and outliers do not count.
func NeighbourSpread(weights []float64, period float64) float64 {
	variances := make([]float64, 0, len(weights))
	for i := 1; i < len(weights); i++ {
		if mean := (weights[i-1] + weights[i]) / 2; mean > 0 {
			distance := (weights[i] - weights[i-1]) / mean
			variances = append(variances, distance*distance/2/medianSquare-period/mean)
		}
	}
	if len(variances) == 0 {
		return 0
	}
	return math.Sqrt(max(0, nth(variances, (len(variances)-1)/2)))
}

// Average returns the mean of one value or more.
func Average(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// Median returns the median of one value or more.
func Median(values []float64) float64 {
	if len(values) == 1 {
		return values[0]
	}
	values = slices.Clone(values)
	lower := nth(values, (len(values)-1)/2)
	return (lower + slices.Min(values[len(values)/2:])) / 2
}

// nth is quickselect: it returns the value that sorting would put at index n, and moves no smaller one after it.
func nth(values []float64, n int) float64 {
	for first, last := 0, len(values)-1; first < last; {
		pivot, i, j := values[n], first, last
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		if j < n {
			first = i
		}
		if n < i {
			last = j
		}
	}
	return values[n]
}
