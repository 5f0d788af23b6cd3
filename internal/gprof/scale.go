package gprof

import (
	"math"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/process"
)

const (
	// minTotalCount keeps a rounding error out of gprof's percentages.
	minTotalCount = 10_000
	// maxTotalCount keeps weighted files small: each 65535 in a bin costs a record.
	maxTotalCount = 1 << 26
)

// A scale turns an event's costs into gmon counts.
type scale struct {
	// quantum is the weight of one count, or 0 if each sample is one count.
	quantum   uint64
	rate      uint32
	dimension string
	// unweighted makes the quantum a number of samples.
	unweighted bool
}

func (layout *Layout) scaleOf(e *profile.Event, o Options) scale {
	if layout.format < FirstWithProgram {
		return scaleOf(e, o)
	}
	return scaleOf(e, o).fitted(e.Kept())
}

func scaleOf(e *profile.Event, o Options) scale {
	const second = 1e9
	total := e.Kept().Weight
	switch isClock := e.Unit == process.Nanoseconds; {
	case o.CountSamples, total == 0, !isClock && e.Period != 0:
		return scale{rate: 1, dimension: "samples"}
	case isClock:
		// The rate is a whole number, so it cannot express every period.
		if exact := second / float64(max(e.Period, 1)); e.Period != 0 && math.Abs(math.Round(exact)/exact-1) < 1e-4 {
			return scale{rate: uint32(math.Round(exact)), dimension: "seconds"}
		}
		s := scale{quantum: 1e5, dimension: "seconds"}
		for s.quantum < second && total/s.quantum > maxTotalCount {
			s.quantum *= 10
		}
		s.rate = uint32(second / s.quantum)
		return s
	}
	return weightedScale(total, nounOf(e.Name))
}

// fitted returns a finer scale for a very short time, and a coarser one for more
// samples than gprof's counters hold, as when folded stacks count bytes or nanoseconds.
func (s scale) fitted(total profile.Cost) scale {
	if s.dimension == "samples" && total.Samples > math.MaxUint32 {
		s = weightedScale(total.Samples, s.dimension)
		s.unweighted = true
	}
	for s.dimension == "seconds" && s.quantum > 1 && s.count(total) < minTotalCount {
		s.quantum, s.rate = s.quantum/10, s.rate*10
	}
	return s
}

// weightedScale picks the finest quantum that gprof's two decimals show exactly.
func weightedScale(total uint64, noun string) scale {
	for _, s := range []scale{
		{quantum: 1, rate: 1, dimension: noun},
		{quantum: 1e4, rate: 100, dimension: "M" + noun}, {quantum: 1e6, rate: 1, dimension: "M" + noun},
		{quantum: 1e7, rate: 100, dimension: "G" + noun}, {quantum: 1e9, rate: 1, dimension: "G" + noun},
	} {
		if total/s.quantum <= maxTotalCount {
			return s
		}
	}
	return scale{quantum: 1e12, rate: 1, dimension: "T" + noun}
}

// nounOf returns a word for what an event counts that fits gprof's column heads.
func nounOf(event string) string {
	for _, noun := range []string{"misses", "faults", "cycles", "switches", "branches", "loads", "stores"} {
		if strings.Contains(strings.ToLower(event), noun) {
			return noun
		}
	}
	return "events"
}

// count returns the nearest count to c.
func (s scale) count(c profile.Cost) uint64 { return s.round(s.amount(c)) }

// amount returns the part of c that counts follow.
func (s scale) amount(c profile.Cost) uint64 {
	if s.quantum == 0 || s.unweighted {
		return c.Samples
	}
	return c.Weight
}

// round returns the nearest count to an amount.
func (s scale) round(n uint64) uint64 {
	if s.quantum == 0 {
		return n
	}
	return n/s.quantum + (n%s.quantum+s.quantum/2)/s.quantum
}

// countsAre names what one count is.
func (s scale) countsAre() string {
	if s.quantum == 0 {
		return "samples"
	}
	return "weighted counts"
}
