package trend

import (
	"cmp"
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/base/dates"
)

const (
	// comparedNights is the most nights on either side of a step in the recorded total.
	comparedNights = 12
	// likely and sure are the deviations of a rank test from which a step is undecided, and can be a regression.
	likely, sure = 1.5, 2
)

// recordedTotals are a section's nights with no machine factor divided out. That
// factor absorbs a rise that is spread over most functions, which is looked for here.
type recordedTotals struct {
	*Section
	runs      map[int]*match.Run // by entry
	ignored   []bool
	hasFactor bool
	nightly   []float64
}

// A recordedStep is a rise of the fastest nights' total.
type recordedStep struct {
	night    int // the first after it
	old, now float64
	// adjusted is the rise as a ratio, less what a machine can explain. It is 0 unless that is a regression.
	adjusted float64
	baseline []noise.Mean
}

// judgeRecordedTotal is for a section in which nothing regressed. If the total rose all the same, and
// no machine explains that, it leaves the rise in the costs and judges again. Else the rise is undecided.
func (s *Section) judgeRecordedTotal(runs []*match.Run, ignored []bool, o compare.Options) {
	t := recordedTotals{s, make(map[int]*match.Run), ignored, o.HasMachineFactor(s.Name), s.byNight(func(entry int) float64 { return s.totals[entry] })}
	for _, run := range runs {
		t.runs[run.Index] = run
	}
	step, ok := t.largestStep(o.Gate.Limit())
	if !ok {
		return
	}
	if isStanding := t.place(&step); isStanding && step.adjusted > 0 {
		t.leaveIn(step)
		s.judge(o, noise.QuietSpread)
		if s.hasRegression() {
			return
		}
	}
	last, first := s.Nights[step.night-1], s.Entries[s.Nights[step.night][0]]
	s.undecided = &compare.Rise{
		Event: s.Title(), Unit: s.Unit, Function: s.Judged.Function, Outcome: compare.Undecided,
		Old: step.old, New: step.now, OldTotal: step.old, Shown: [2]uint64{compare.Round(step.old), compare.Round(step.now)},
		Since: &compare.Step{Date: dates.Format(first.Date), Commit: first.Commit, PreviousCommit: s.Entries[last[len(last)-1]].Commit},
	}
}

// largestStep compares the latest nights with each earlier stretch. Of the rises
// over the limit, it returns the largest that is the program's, or else the largest.
func (t recordedTotals) largestStep(limit float64) (largest recordedStep, ok bool) {
	end := len(t.nightly)
	for night := minLevel; night <= end-(minLevel-1); night++ {
		first, latest := max(0, night-comparedNights), max(night, end-comparedNights)
		before, after := t.nightly[first:night], t.nightly[latest:]
		step, deviations := recordedStep{night: night}, noise.RankSum(before, after)
		step.old, step.now = noise.Fastest(before, after)
		if step.old == 0 || min(step.now, t.nightly[end-1]) <= step.old*limit || deviations < likely {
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

// fasterHalf returns the mean cost of each function, and then of the total, in the faster half of some nights.
func (t recordedTotals) fasterHalf(from, to int) []noise.Mean {
	entries := slices.Concat(t.Nights[from:to]...)
	slices.SortFunc(entries, func(a, b int) int { return cmp.Compare(t.totals[a], t.totals[b]) })
	entries = entries[:(len(entries)+1)/2]
	means, count := make([]noise.Mean, len(t.ignored)+1), float64(len(entries))
	total := &means[len(t.ignored)]
	for _, entry := range entries {
		for _, cell := range t.runs[entry].Cells {
			means[cell.Function].Weight += float64(cell.Weight) / count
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
	for night := max(0, step.night-comparedNights); night < end; night++ {
		if night >= minLevel && night <= end-(minLevel-1) && lead > most {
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

// leaveIn changes the factors from a step on, so that dividing by them leaves its rise.
func (t recordedTotals) leaveIn(step recordedStep) {
	adjusted := t.byNight(func(entry int) float64 { return t.totals[entry] / t.Factors[entry] })
	before := noise.Median(adjusted[max(0, step.night-comparedNights):step.night])
	after := noise.Median(adjusted[max(step.night, len(adjusted)-comparedNights):])
	if absorbed := step.now / step.old / (after / before); t.hasFactor && absorbed > 1 {
		for _, entry := range slices.Concat(t.Nights[step.night:]...) {
			t.Factors[entry] /= absorbed
		}
	}
}
