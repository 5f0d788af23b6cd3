package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// spreadShare is the part of the total, in percent, from which functions'
// significant changes make that of the total significant too.
const spreadShare = 3 * DefaultMinShare

// An EventDiff compares one event of two sides.
type EventDiff struct {
	totals.EventKey
	// Runs counts those of each side.
	Runs [2]int
	// Turns counts those that the sides took, or is 0.
	Turns int
	// Recorded is the change of the total with no factor divided out: in the median turn, or between the fastest runs.
	Recorded *Rise
	// Scale is what normalizing multiplied the new weights by, on average.
	Scale float64
	// Factor is how much slower the new side's machine is taken to have been.
	Factor float64
	// Total is judged by the functions that are not ignored.
	Total     Change
	Functions []Change // the largest first

	event *match.Event
	sides [2]*repeats
	// ratios has the new total over the old, for each turn. If they agree, the machine did not make the difference.
	ratios     []float64
	turnsAgree bool
	rises      []*Rise
	limit      DetectionLimit
	// doubtful is the largest rise that would be a regression on a quiet machine, or nil.
	doubtful        *DoubtfulRise
	isUncountedPair bool
}

func (d *Diff) compare(event *match.Event, runs [2][]match.Run, ignored []bool, o Options) *EventDiff {
	normalize := o.Gate.IsNormalized
	e := &EventDiff{EventKey: event.EventKey, Runs: [2]int{len(runs[0]), len(runs[1])}, event: event}
	var scaleTo float64
	if normalize {
		for _, run := range runs[0] {
			scaleTo += float64(run.Total.Weight) / float64(len(runs[0]))
		}
	}
	e.sides = [2]*repeats{newRepeats(runs[0], ignored, scaleTo), newRepeats(runs[1], ignored, scaleTo)}
	e.Scale = e.sides[1].average(func(run *repeat) float64 { return run.scale })

	hasFactor := o.HasMachineFactor(e.Name) && !normalize
	if ratios := turnRatios(e.sides, d.runs, d.turns); len(ratios) >= noise.MinTurns && !normalize {
		e.ratios, e.Turns, e.turnsAgree = ratios, len(ratios), noise.TurnsAgree(ratios)
	}
	j := newJudge(e.sides, ignored, hasFactor, o.LeastSpread())
	if e.turnsAgree {
		j.factor = 1
	}
	e.Factor = j.factor
	for i, f := range d.table.Functions {
		if e.sides[0].sums[i].Samples > 0 || e.sides[1].sums[i].Samples > 0 {
			c := j.change(i)
			c.Image, c.Function, c.Ignored = f.Image, f.Name, ignored[i]
			e.Functions = append(e.Functions, c)
		}
	}
	slices.SortFunc(e.Functions, largestFirst)
	e.findTotal(j)

	gate := o.Gate.WithDefaultShare(defaultMinShare(min(e.Runs[0], e.Runs[1])))
	e.judgeTotal(gate, hasFactor)
	e.judgeFunctions(gate)
	e.findDetectionLimit(gate, hasFactor)
	e.addIgnored()
	if e.isUncounted() {
		e.forgetCounts()
	}
	return e
}

func (e *EventDiff) isUncounted() bool {
	return slices.ContainsFunc(e.event.Runs, func(run match.Run) bool { return run.Uncounted })
}

// forgetCounts takes back what rests on nominal samples alone: their
// number and, in one pair of runs, which shows no noise, every finding.
func (e *EventDiff) forgetCounts() {
	e.isUncountedPair = e.Runs == [2]int{1, 1}
	forget := func(c *Change) {
		if c.OldSamples, c.NewSamples = 0, 0; e.isUncountedPair {
			c.Significant, c.Rise = false, nil
		}
	}
	forget(&e.Total)
	for i := range e.Functions {
		forget(&e.Functions[i])
	}
}

func (e *EventDiff) isAllIgnored() bool {
	return !slices.ContainsFunc(e.Functions, func(c Change) bool { return !c.Ignored })
}

// defaultMinShare falls as repeats show which small functions are steady.
func defaultMinShare(repeats int) float64 {
	const enough, least = 4, 1
	if repeats <= enough {
		return DefaultMinShare
	}
	return max(least, DefaultMinShare*enough*enough/float64(repeats*repeats))
}

func newJudge(sides [2]*repeats, ignored []bool, hasFactor bool, leastSpread float64) *judge {
	if hasFactor {
		sides[0].findFactors(ignored)
		sides[1].findFactors(ignored)
	}
	votes := noise.RatiosOf(sides[0].means(), sides[1].means(), ignored)
	factor := votes.Factor()
	j := &judge{sides: sides, factor: 1, least: leastSpread, across: votes.Spread(factor)}
	j.oldTotal = sides[0].mean(sides[0].total(), 1).Weight
	if hasFactor && noise.IsMachine(factor) {
		j.factor = factor
	}
	return j
}

func (e *EventDiff) findTotal(j *judge) {
	e.Total = j.change(e.sides[0].total())
	e.Total.Function = TotalName
	change, least := e.Total.adjustedChange(), e.Total.test.Old.Weight*spreadShare/100
	if e.Total.New > e.Total.Old && min(change, e.net(0)) > least {
		e.Total.Significant = true
	}
}

// addIgnored completes the total, once that is judged.
func (e *EventDiff) addIgnored() {
	for _, c := range e.Functions {
		if c.Ignored {
			e.Total.Old += c.Old
			e.Total.New += c.New
			e.Total.Adjusted += c.Adjusted
			e.Total.OldSamples += c.OldSamples
			e.Total.NewSamples += c.NewSamples
		}
	}
}

// net sums the significant changes of at least some weight, and those of the
// functions that only one side has: inlining empties many that are each too small to tell.
func (e *EventDiff) net(least float64) (sum float64) {
	for i := range e.Functions {
		c := &e.Functions[i]
		isOneSided := min(c.Old, c.New) == 0 && (c.Significant || e.Runs[0] == e.Runs[1])
		if !c.Ignored && (isOneSided || c.Significant && math.Abs(c.adjustedChange()) >= least) {
			sum += c.adjustedChange()
		}
	}
	return sum
}

// riseOf returns a change as the gate takes it.
func (e *EventDiff) riseOf(c *Change) *Rise {
	return &Rise{
		Event: e.Name, Unit: e.Unit, Function: match.Function{Image: c.Image, Name: c.Function}, IsIgnored: c.Ignored,
		Old: c.test.Old.Weight, New: c.test.New.Weight, Shown: [2]uint64{c.Old, c.New}, OldTotal: e.Total.test.Old.Weight,
	}
}

// judgeTotal takes the best evidence that the total rose: turns that agree, then a rise
// that the machine factor leaves, and last the recorded costs, which decide nothing.
func (e *EventDiff) judgeTotal(gate Gate, hasFactor bool) {
	r := e.riseOf(&e.Total)
	recorded := *r
	recorded.Old, recorded.New = noise.Fastest(e.sides[0].totals(), e.sides[1].totals())
	if e.Turns > 0 && (e.turnsAgree || noise.Median(e.ratios) > gate.Limit() || recorded.New <= recorded.Old*gate.Limit()) {
		recorded.Old, recorded.Turns = noise.Median(e.sides[0].totals()), e.Turns
		recorded.New = recorded.Old * noise.Median(e.ratios)
	}
	recorded.OldTotal, recorded.Shown = recorded.Old, [2]uint64{Round(recorded.Old), Round(recorded.New)}
	e.Recorded = &recorded
	isOver := recorded.New > recorded.Old*gate.Limit() && !gate.IsNormalized
	switch {
	case e.turnsAgree:
		r = &recorded
		e.Total.Significant = e.Total.Significant || isOver
	case !hasFactor && isOver && e.Total.isBeyondQuietNoise():
		e.Total.Significant = true
	}
	isRise := e.Total.Significant && r.New > r.Old
	if isRise {
		gate.Judge(r)
	}
	switch {
	case isRise && r.Outcome == Regression:
	case isOver:
		r, isRise = &recorded, true
		r.Outcome = Undecided
	case float64(e.Total.New) > float64(e.Total.Old)*gate.Limit() && !gate.IsNormalized: // only some runs are slower
		r, isRise = e.riseOf(&e.Total), true
		r.Turns, r.IsMean = e.Turns, true
		r.Old, r.New, r.OldTotal = float64(e.Total.Old), float64(e.Total.New), float64(e.Total.Old)
		r.Outcome = Undecided
	}
	if isRise {
		e.Total.Rise, e.rises = r, append(e.rises, r)
	}
}

func (e *EventDiff) judgeFunctions(gate Gate) {
	// A garbage collector's small functions rise and fall together by chance. So
	// small changes excuse a rise only if they leave half as much of it as large ones may.
	net := min(e.net(e.Total.test.Old.Weight*min(*gate.MinShare, DefaultMinShare)/100), 2*e.net(0))
	for i := range e.Functions {
		c := &e.Functions[i]
		if !c.Significant && !c.isBeyondQuietNoise() || c.adjustedChange() <= 0 {
			continue
		}
		r := e.riseOf(c)
		r.Net = net
		if !c.Significant { // net has only what is significant
			r.Net += c.adjustedChange()
		}
		r.TotalAtMost = max(r.Net, e.Total.adjustedChange()) + c.test.Margin()
		if e.turnsAgree {
			r.TotalAtMost = max(r.Net, r.OldTotal*(noise.Median(e.ratios)-1))
		}
		gate.Judge(r)
		if c.Significant {
			c.Rise, e.rises = r, append(e.rises, r)
		} else if r.Outcome == Regression && e.doubtful == nil {
			e.doubtful = &DoubtfulRise{e.Name, c.Function, c.Old, c.New}
		}
	}
}

func (e *EventDiff) findDetectionLimit(gate Gate, hasFactor bool) {
	costliest := &e.Total
	for i := range e.Functions {
		if c := &e.Functions[i]; !c.Ignored && (costliest == &e.Total || c.Old > costliest.Old) {
			costliest = c
		}
	}
	e.limit = gate.DetectionLimit(e.Name, costliest.Function, costliest.test, e.Total.test, hasFactor)
	if e.Turns > 0 {
		e.limit.Uniform = 100 * (gate.Limit() - 1)
	}
}

// A Change is a function's self cost on two sides.
type Change struct {
	Image, Function string
	// Old and New are mean weights of a run as recorded, or as normalized.
	Old, New               uint64
	OldSamples, NewSamples uint64
	// Adjusted is what New would be on a machine as fast as the old side's.
	Adjusted uint64
	// SmallestRise is the weight that Old would have had to gain to be significant.
	SmallestRise uint64
	// Significant changes have the sign of New-Old.
	Significant bool
	Ignored     bool
	// Rise is the gate's finding, for a significant rise or an undecided one.
	Rise *Rise

	test noise.Test
}

// Size returns how far the weight moved, in either direction.
func (c *Change) Size() uint64 { return max(c.Old, c.New) - min(c.Old, c.New) }

// largestFirst orders changes by size.
func largestFirst(a, b Change) int {
	return cmp.Or(cmp.Compare(b.Size(), a.Size()), cmp.Compare(a.Image, b.Image), cmp.Compare(a.Function, b.Function))
}

// adjustedChange returns how far the weight moved with the machine factor divided out.
func (c *Change) adjustedChange() float64 { return c.test.New.Weight - c.test.Old.Weight }

// isBeyondQuietNoise reports whether the change would be significant with the spread of a quiet machine.
func (c *Change) isBeyondQuietNoise() bool {
	test := c.test
	test.Spread = noise.QuietSpread
	return test.Strength() > 1
}

// A judge tests the functions of one event.
type judge struct {
	sides    [2]*repeats
	oldTotal float64
	factor   float64
	// least is the spread that every function is taken to have, and across is
	// the one that the functions show between the sides.
	least, across float64
}

// aboveTypical widens the spread across functions, since half of them vary more than that.
const aboveTypical = 1.2

func (j *judge) change(function int) Change {
	before, after := j.sides[0], j.sides[1]
	var own noise.Scatter
	before.scatter(function, &own)
	after.scatter(function, &own)
	test := noise.Test{
		Old: before.mean(function, 1), New: after.mean(function, j.factor),
		Spread: max(j.least, j.across*aboveTypical, own.Spread()), Factor: j.factor, Total: j.oldTotal,
	}
	c := Change{
		Old: Round(before.recorded(function)), OldSamples: perRun(before.sums[function].Samples, before),
		New: Round(after.recorded(function)), NewSamples: perRun(after.sums[function].Samples, after),
		SmallestRise: Round(test.SmallestRise()), test: test,
	}
	if len(before.runs)+len(after.runs) == 2 && after.runs[0].scale == 1 { // exact, even past a float's precision
		c.Old, c.New = before.sums[function].Weight, after.sums[function].Weight
	}
	c.Adjusted = Round(test.New.Weight)
	c.Significant = test.Strength() > 1 && (c.New > c.Old) == (c.adjustedChange() > 0)
	return c
}

func perRun(sum uint64, r *repeats) uint64 {
	runs := uint64(len(r.runs))
	return sum/runs + (sum%runs+runs/2)/runs
}

// Round returns the whole weight that is nearest to an estimate.
func Round(weight float64) uint64 {
	if weight >= math.MaxUint64 {
		return math.MaxUint64
	}
	return uint64(math.Round(max(weight, 0)))
}
