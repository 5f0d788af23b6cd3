package noise

import (
	"cmp"
	"math"
	"slices"
)

const (
	// MachineLimit is the most that a machine is taken to vary. A greater factor,
	// in either direction, is the program's doing.
	MachineLimit = 1.8

	// heaviestVote keeps a few hot functions from passing for the machine.
	heaviestVote = 0.05
	// tie is the part of the middle votes' weight with which other votes rival them.
	tie = 0.7
	// agreeing is the deviations within which a vote is averaged into the factor.
	agreeing = 2.5
	// preciseVariance is the most sampling error with which a vote shows the spread.
	preciseVariance = 0.02
	// widestSpread bounds the spread across functions. More means that many changed.
	widestSpread = 0.08
)

// IsMachine reports whether a factor is one that a machine can cause.
func IsMachine(factor float64) bool { return factor < MachineLimit && factor > 1/MachineLimit }

// Ratios has the ratio by which each function of a run differs from a baseline.
type Ratios struct {
	baseline, now Mean // of the total
	// rest is the cost of the functions that are too rare to vote alone.
	restBase, restNow float64
	votes             []vote
}

type vote struct {
	value    float64 // the logarithm of the ratio
	weight   float64
	variance float64 // of the value, by sampling error
}

// RatiosOf takes the mean of each function, and then of the total, in a baseline and now.
func RatiosOf(baseline, now []Mean, ignored []bool) *Ratios {
	var p Ratios
	p.Start(baseline[len(ignored)], now[len(ignored)])
	for function, isIgnored := range ignored {
		if !isIgnored {
			p.Add(baseline[function].Weight, now[function].Weight)
		}
	}
	return &p
}

// Start empties the ratios, and takes the two totals.
func (p *Ratios) Start(baseline, now Mean) {
	*p = Ratios{baseline: baseline, now: now, restBase: baseline.Weight, restNow: now.Weight, votes: p.votes[:0]}
}

// Add takes one function's weights.
func (p *Ratios) Add(baseline, now float64) {
	// Choosing by one side alone would favour its lucky counts.
	if baseline < p.baseline.Period || now < p.now.Period || baseline/p.baseline.Period+now/p.now.Period < Testable {
		return
	}
	p.restBase -= baseline
	p.restNow -= now
	p.votes = append(p.votes, vote{
		value:    math.Log(now / baseline),
		weight:   min(math.Sqrt(baseline/p.baseline.Weight*now/p.now.Weight), heaviestVote),
		variance: p.baseline.Period/baseline/float64(p.baseline.Runs) + p.now.Period/now/float64(p.now.Runs),
	})
}

// Factor adds the rare functions, and returns the factor that most functions agree on. If
// they are split, as two functions can be, it is the one nearer to 1.
func (p *Ratios) Factor() float64 {
	p.Add(p.restBase, p.restNow)
	if len(p.votes) == 0 {
		return 1
	}
	sortVotes(p.votes)
	middle := p.around(quantile(p.votes, 0.5))
	chosen := p.center()
	for _, part := range []float64{0.25, 0.75} {
		other := p.around(quantile(p.votes, part))
		if !agree(other, middle) && other.weight >= tie*middle.weight && math.Abs(other.value) < math.Abs(chosen) {
			chosen = other.value
		}
	}
	return math.Exp(chosen)
}

// center returns the mean of the votes that agree with the median. It leaves out
// one function's weight at either end, so that among a few functions the one that
// rose does not pass a part of its rise to the machine.
func (p *Ratios) center() float64 {
	const slight = 1e-9
	median, all := quantile(p.votes, 0.5), weightOf(p.votes)
	var below, sum, weight float64
	for _, v := range p.votes {
		inner := min(below+v.weight, all-heaviestVote) - max(below, heaviestVote)
		if inner > slight && agree(v, median) {
			sum += inner * v.value
			weight += inner
		}
		below += v.weight
	}
	if weight == 0 { // of two middle votes, the one nearer to no change
		return min(max(0, quantile(p.votes, 0.45).value), quantile(p.votes, 0.55).value)
	}
	return sum / weight
}

// around returns the mean and the weight of the votes that agree with one.
func (p *Ratios) around(center vote) vote {
	var sum, weight float64
	for _, v := range p.votes {
		if agree(v, center) {
			sum += v.weight * v.value
			weight += v.weight
		}
	}
	return vote{value: sum / weight, weight: weight}
}

func agree(v, with vote) bool {
	distance := v.value - with.value
	return distance*distance < agreeing*agreeing*(2*LeastSpread*LeastSpread+v.variance)
}

// Spread returns the spread of either side that would scatter the functions around
// the factor as they are. The farthest is left out, since it may be the change.
func (p *Ratios) Spread(factor float64) float64 {
	var variances []vote
	for _, v := range p.votes {
		if distance := v.value - math.Log(factor); v.variance <= preciseVariance {
			variances = append(variances, vote{value: distance*distance/medianSquare - v.variance, weight: v.weight})
		}
	}
	if len(variances) < 2 {
		return 0
	}
	sortVotes(variances)
	typical := quantile(variances[:len(variances)-1], 0.5).value
	return min(math.Sqrt(max(0, typical)/2), widestSpread)
}

func sortVotes(votes []vote) {
	slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.value, b.value) })
}

func weightOf(votes []vote) (sum float64) {
	for _, v := range votes {
		sum += v.weight
	}
	return sum
}

// quantile returns the vote below which a part of the sorted votes' weight lies.
func quantile(votes []vote, part float64) vote {
	left := part * weightOf(votes)
	for _, v := range votes {
		left -= v.weight
		if left <= 0 {
			return v
		}
	}
	return votes[len(votes)-1]
}
