package metric

import (
	"math"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// A Side is a row's costs in an old or a new profile. Both sets have the same events.
type Side struct {
	Set   *Set
	Costs []profile.Cost
}

// A factor is the logarithm of a change, and the variance that sampling gives it.
type factor struct{ log, variance float64 }

func (f factor) over(g factor) factor { return factor{f.log - g.log, f.variance + g.variance} }

func (f factor) isClear() bool {
	return math.IsInf(f.log, 0) || !math.IsInf(f.variance, 1) && f.log*f.log > 4*f.variance
}

// change returns the factor between the sides in the sum of some events, and the samples of the smaller side.
func change(sides [2]Side, events ...int) (f factor, least uint64) {
	var weights [2]float64
	var samples [2]uint64
	for i, side := range sides {
		for _, e := range events {
			weights[i] += side.Set.Events[e].scale * float64(side.Costs[e].Weight)
			samples[i] += samplesOf(side.Costs[e], side.Set.Events[e].Uncounted)
		}
	}
	return factor{math.Log(weights[1] / weights[0]), 1/float64(samples[0]) + 1/float64(samples[1])}, min(samples[0], samples[1])
}

// timePairs returns the events of instructions, each with the one of its time.
func (s *Set) timePairs() [][2]int {
	pairs, _ := s.pairs(instructions, cycles)
	if len(pairs) == 0 {
		pairs, _ = s.pairs(instructions, clocks)
	}
	return pairs
}

// GivesReasons reports whether the set has the events that Reason needs.
func (s *Set) GivesReasons() bool { return len(s.timePairs()) > 0 }

// Reason says why a row's time changed, which is its instructions times the time
// of each: "more instructions" or "fewer instructions", "slower" or "faster", or
// one of each. It is "" if the samples cannot tell.
func Reason(sides [2]Side) string {
	// Instructions add up over kinds of core. Their speed is taken on the busiest.
	var counted, timed []int
	var speed factor
	var support uint64
	for _, pair := range sides[1].Set.timePairs() {
		counted, timed = append(counted, pair[0]), append(timed, pair[1])
		work, ofWork := change(sides, pair[0])
		time, ofTime := change(sides, pair[1])
		if n := min(ofWork, ofTime); n > support {
			speed, support = time.over(work), n
		}
	}
	work, _ := change(sides, counted...)
	if time, _ := change(sides, timed...); support == 0 && (!math.IsInf(time.log, 0) || time.log != work.log) {
		return "" // one event missed a row that is neither new nor gone
	}
	var reasons []string
	add := func(f, other factor, up, down string) {
		isLarger, isMinor := math.Abs(f.log) > math.Abs(other.log), math.Abs(f.log) < math.Abs(other.log)/4
		switch {
		case isMinor || !f.isClear() && (!isLarger || support < MinSamples):
		case f.log > 0:
			reasons = append(reasons, up)
		default:
			reasons = append(reasons, down)
		}
	}
	add(work, speed, "more instructions", "fewer instructions")
	add(speed, work, "slower", "faster")
	return strings.Join(reasons, ", ")
}
