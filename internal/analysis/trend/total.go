package trend

import (
	"cmp"
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/base/dates"
)

const (
	// leastSide and comparedNights are the fewest and the most nights on either side of a step in the recorded total.
	leastSide, comparedNights = minLevel - 1, 12
	// likely and sure are the deviations of a rank test from which a step is undecided, and can be a regression.
	likely, sure = 1.5, 2
)

// recordedTotals are a section's nights with no machine factor divided out. That
// factor absorbs a rise that is spread over most functions, which is looked for here.
type recordedTotals struct {
	*Section
	ignored   []bool
	hasFactor bool
	// totals, by entry, and nightly count the accepted cost of functions as if it had always been there.
	totals, nightly []float64
	// start is the night of the total's latest accepted step. Earlier ones are not looked at.
	start int
}

// A recordedStep is a rise of the fastest nights' total.
type recordedStep struct {
	night    int // the first after it
	old, now float64
	// adjusted is the rise as a ratio, less what a machine can explain. It is 0 unless that is a regression.
	adjusted float64
	baseline []noise.Mean
}

func (s *Section) recordedTotals(ignored []bool, o compare.Options) recordedTotals {
	t := recordedTotals{Section: s, ignored: ignored, hasFactor: o.HasMachineFactor(s.Name), totals: slices.Clone(s.totals)}
	for night, entries := range s.Nights {
		for _, entry := range entries {
			t.totals[entry] += s.acceptedBetween(night, len(s.Nights)-1) * s.Factors[entry]
		}
	}
	t.nightly = s.byNight(func(entry int) float64 { return t.totals[entry] })
	for _, step := range s.Judged.accepted {
		t.start = max(t.start, step.night)
	}
	return t
}

// judgeRecordedTotal is for a section in which nothing regressed. If the total rose all the same, and
// no machine explains that, it leaves the rise in the costs and judges again. Else the rise is undecided.
func (s *Section) judgeRecordedTotal(ignored []bool, o compare.Options) {
	t := s.recordedTotals(ignored, o)
	step, ok := t.largestStep(o.Gate.Limit())
	if ok && t.place(&step) && step.adjusted > 0 {
		if t.hasFactor {
			end := len(s.Nights)
			s.leaveIn(t.totals, step, [2]int{max(t.start, step.night-comparedNights), step.night}, [2]int{max(step.night, end-comparedNights), end})
		}
		s.judge(o, noise.QuietSpread)
		if s.hasRegression() {
			return
		}
		if slices.Max(s.acceptedCost) > 0 { // the factors may have hidden it until now
			t = s.recordedTotals(ignored, o)
			if step, ok = t.largestStep(o.Gate.Limit()); ok {
				t.place(&step)
			}
		}
	}
	if !ok {
		step, ok = t.tonightsStep(o.Gate.Limit())
	}
	if ok {
		s.leaveUndecided(step)
	}
}

func (s *Section) leaveUndecided(step recordedStep) {
	last, first := s.Nights[step.night-1], s.Entries[s.Nights[step.night][0]]
	s.undecidedNight = step.night
	s.undecided = &compare.Rise{
		Event: s.Title(), Unit: s.Unit, Function: s.Judged.Function, Outcome: compare.Undecided,
		Old: step.old, New: step.now, OldTotal: step.old, Shown: [2]uint64{compare.Round(step.old), compare.Round(step.now)},
		Since: &compare.Step{Date: dates.Format(first.Date), Commit: first.Commit, PreviousCommit: s.Entries[last[len(last)-1]].Commit},
	}
}

// largestStep compares the latest nights with each earlier stretch. Of the rises
// over the limit, it returns the largest that is the program's, or else the largest.
func (t recordedTotals) largestStep(limit float64) (largest recordedStep, ok bool) {
	end, newest := len(t.nightly), t.atLastCommit(func(entry int) float64 { return t.totals[entry] })
	for night := t.start + leastSide; night <= end-leastSide; night++ {
		first, latest := max(t.start, night-comparedNights), max(night, end-comparedNights)
		before, after := t.nightly[first:night], t.nightly[latest:]
		step, deviations := recordedStep{night: night}, noise.RankSum(before, after)
		step.old, step.now = noise.Fastest(before, after)
		if len(before) < minLevel { // too few to tell a lucky night
			step.old, deviations = slices.Max(before), min(deviations, sure)
		}
		if step.old == 0 || min(step.now, newest) <= step.old*limit || deviations < likely {
			continue
		}
		step.baseline = t.fasterHalf(first, night)
		adjusted := t.adjusted(step.baseline, t.fasterHalf(latest, end))
		if adjusted > limit && (!t.hasFactor || adjusted > noise.Drift && deviations > sure) {
			step.adjusted = adjusted
		}
		if !ok || cmp.Or(cmp.Compare(step.adjusted, largest.adjusted), cmp.Compare(step.now/step.old, largest.now/largest.old)) > 0 {
			largest, ok = step, true
		}
	}
	return largest, ok
}

// tonightsStep reports a latest night that is over the limit against nine in ten of those before it.
// It may be an accident, or the first night of a step.
func (t recordedTotals) tonightsStep(limit float64) (step recordedStep, ok bool) {
	night := len(t.nightly) - 1
	before := slices.Sorted(slices.Values(t.nightly[max(t.start, night-comparedNights):night]))
	if len(before) == 0 {
		return step, false
	}
	return recordedStep{night: night, old: noise.Median(before), now: t.nightly[night]}, t.nightly[night] > before[len(before)-1-len(before)/10]*limit
}

// fasterHalf returns the mean cost of each function, and then of the total, in the faster half of some nights.
func (t recordedTotals) fasterHalf(from, to int) []noise.Mean {
	entries := slices.Concat(t.Nights[from:to]...)
	slices.SortFunc(entries, func(a, b int) int { return cmp.Compare(t.totals[a], t.totals[b]) })
	entries = entries[:(len(entries)+1)/2]
	means, count := make([]noise.Mean, len(t.ignored)+1), float64(len(entries))
	total := &means[len(t.ignored)]
	for _, entry := range entries {
		for function, cost := range t.runs[entry].Costs() {
			means[function].Weight += float64(cost.Weight) / count
		}
		total.Weight += t.totals[entry] / count
		total.Period += t.periods[entry] / count
		total.Runs++
	}
	return means
}

// adjusted returns the ratio of two totals, less what a machine can explain.
func (t recordedTotals) adjusted(baseline, now []noise.Mean) float64 {
	ratio := now[len(t.ignored)].Weight / baseline[len(t.ignored)].Weight
	if t.hasFactor {
		ratio /= noise.RatiosOf(baseline, now, t.ignored).MostExplained()
	}
	return ratio
}

// place moves a step to where the fewest nights lie on its wrong side. A slow night before it
// does not count as risen if the machine explains it. It reports whether tonight has risen.
func (t recordedTotals) place(step *recordedStep) (isStanding bool) {
	var lead, most int // of the nights that have not risen
	end := len(t.nightly)
	for night := max(t.start, step.night-comparedNights); night < end; night++ {
		if night >= t.start+leastSide && night <= end-leastSide && lead > most {
			step.night, most = night, lead
		}
		isStanding = t.nightly[night] > math.Sqrt(step.old*step.now) &&
			(step.adjusted == 0 || t.adjusted(step.baseline, t.fasterHalf(night, night+1)) > math.Sqrt(step.adjusted))
		if isStanding {
			lead--
		} else {
			lead++
		}
	}
	return isStanding
}

// leaveIn changes the factors from a step on, so that dividing by them leaves its rise between two stretches of nights.
func (s *Section) leaveIn(totals []float64, step recordedStep, before, after [2]int) {
	adjusted := s.byNight(func(entry int) float64 { return totals[entry] / s.Factors[entry] })
	left := noise.Median(adjusted[after[0]:after[1]]) / noise.Median(adjusted[before[0]:before[1]])
	if absorbed := step.now / step.old / left; absorbed > 1 {
		for _, entry := range slices.Concat(s.Nights[step.night:]...) {
			s.Factors[entry] /= absorbed
		}
	}
}

// leaveInAccepted keeps the factors from hiding the total's accepted steps.
func (s *Section) leaveInAccepted() {
	nightly := s.byNight(func(entry int) float64 { return s.totals[entry] })
	for _, accepted := range s.Judged.accepted {
		if accepted.earliest == 0 {
			continue
		}
		step := recordedStep{night: accepted.night}
		before, after := [2]int{max(0, accepted.earliest-comparedNights), accepted.earliest}, [2]int{step.night, min(accepted.end, step.night+comparedNights)}
		step.old, step.now = noise.Fastest(nightly[before[0]:before[1]], nightly[after[0]:after[1]])
		if step.old > 0 {
			s.leaveIn(s.totals, step, before, after)
		}
	}
}
