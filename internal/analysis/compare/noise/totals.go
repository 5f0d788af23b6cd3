package noise

import (
	"cmp"
	"math"
	"slices"
)

// MinTurns is the fewest turns that can show a change.
const MinTurns = 3

// TurnsAgree reports whether the ratios of new to old runs, one for each turn, lie on one side of 1 by
// more than chance. It is Wilcoxon's signed-rank test, at 1/16 for either side or, with three turns, at 1/8.
func TurnsAgree(ratios []float64) bool {
	const level = 1.0 / 16
	n := len(ratios)
	var up, down int
	bySize := func(a, b float64) int { return cmp.Compare(math.Abs(math.Log(a)), math.Abs(math.Log(b))) }
	for i, ratio := range slices.SortedFunc(slices.Values(ratios), bySize) {
		if ratio >= 1 {
			up += i + 1
		}
		if ratio <= 1 {
			down += i + 1
		}
	}
	// The normal approximation, with a continuity correction, decides as the exact test does for few turns.
	mean, deviation := float64(n*(n+1))/4, math.Sqrt(float64(n*(n+1)*(2*n+1))/24)
	dissent := float64(min(up, down))
	return n >= MinTurns && (dissent == 0 || math.Erfc((mean-dissent-0.5)/deviation/math.Sqrt2)/2 <= level)
}

// Fastest estimates what two sets of runs would cost undisturbed. A machine only ever slows
// a run, so that is their minimum. Since more runs have a lower one by chance, it takes the
// same quantile of both: that of the smaller set's minimum, but at least the lowest fifth.
func Fastest(before, after []float64) (old, now float64) {
	part := max(1/float64(min(len(before), len(after))+1), lowPart)
	low := func(values []float64) float64 {
		rank := int(part*float64(len(values)+1) + 1e-9)
		return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
	}
	return low(before), low(after)
}

// lowPart is the quantile that stands for a minimum, where a lone value must not decide.
const lowPart = 0.2

// RankSum returns the deviations by which some values lie above others, in the Mann-Whitney U test.
func RankSum(before, after []float64) float64 {
	var above float64
	for _, b := range before {
		for _, a := range after {
			above += float64(cmp.Compare(a, b)) / 2
		}
	}
	return above / math.Sqrt(float64(len(before)*len(after)*(len(before)+len(after)+1))/12)
}

// MostExplained returns the greatest rise of the total, as a ratio, that a slower machine can explain. A machine
// slows every function, so that is what nearly all of them rose by, and as much again since it slows some more.
// The rare functions have no vote here, since those that were renamed would count as faster.
func (p *Ratios) MostExplained() float64 {
	const uneven, lift = 2, 0.15
	if len(p.votes) == 0 {
		return max(1, p.now.Weight/p.baseline.Weight)
	}
	for i, v := range p.votes { // the low votes are partly those with unlucky counts
		p.votes[i].value += lift * math.Sqrt(v.variance)
	}
	sortVotes(p.votes)
	return math.Exp(uneven * max(0, quantile(p.votes, lowPart).value))
}
