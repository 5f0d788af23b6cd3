package compare

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A Diff compares two sides.
type Diff struct {
	Names [2]string
	// Events are those that both sides have.
	Events   []*EventDiff
	Verdict  Verdict
	Warnings []error

	runs  []Run // the old ones first
	turns []turn
	table *match.Table
	// unsampled are the events that only one side has samples of, though the other recorded them too.
	unsampled []*EventDiff
}

// Sides compares the new side with the old. With normalize, every run is scaled
// to the old side's mean total.
func Sides(sides [2]Side, options Options, normalize bool) (*Diff, error) {
	d := &Diff{Names: [2]string{sides[0].Name, sides[1].Name}, turns: findTurns(sides)}
	options.Gate.IsNormalized = normalize
	for _, unfit := range leaveOutUnfit(&sides) {
		if !unfit.IsLeftOut && options.Gate.IsSet {
			return nil, unfit
		}
		d.Warnings = append(d.Warnings, unfit)
	}
	d.runs = slices.Concat(sides[0].Runs, sides[1].Runs)
	var cpus []string
	matcher := match.New(options.View)
	for _, run := range d.runs {
		matcher.Add(match.OnlyWithClocks(run.Totals, options.Events))
		cpus = append(cpus, run.Totals.CPUs...)
	}
	d.table = matcher.Table()
	d.table.JoinClocks()
	d.Verdict = NewVerdict(options)
	d.Warnings = slices.Concat(d.Warnings, d.table.Warnings, options.Unmatched(d.table), mixedCPUs(cpus))
	if options.Gate.IsSet && len(d.runs) == 2 && reflect.DeepEqual(d.runs[0].Totals, d.runs[1].Totals) {
		d.Warnings = append(d.Warnings, fmt.Errorf("%s and %s have the very same counts, as if they were one recording", d.Names[0], d.Names[1]))
	}

	ignored := options.Ignored(d.table)
	for _, e := range d.table.Events {
		runs := bySide(e, len(sides[0].Runs))
		if len(runs[0]) == 0 || len(runs[1]) == 0 {
			lone := d.loneEvent(e)
			d.Warnings, d.Verdict.Unjudged = append(d.Warnings, lone), append(d.Verdict.Unjudged, lone)
			d.addUnsampled(e, sides, ignored)
			continue
		}
		d.warnOfRuns(e)
		if err := d.add(d.compare(e, runs, ignored, options), options.ShowsStacks); err != nil {
			return nil, err
		}
	}
	if len(d.Events) == 0 {
		return nil, noCommonEvent(sides)
	}
	if !slices.ContainsFunc(d.Events, func(e *EventDiff) bool { return !e.isAllIgnored() }) {
		return nil, AllIgnored{d.Events[0].Name}
	}
	return d, nil
}

func bySide(e *match.Event, oldRuns int) [2][]match.Run {
	first := slices.IndexFunc(e.Runs, func(run match.Run) bool { return run.Index >= oldRuns })
	if first < 0 {
		first = len(e.Runs)
	}
	return [2][]match.Run{e.Runs[:first], e.Runs[first:]}
}

func (d *Diff) loneEvent(e *match.Event) error {
	var names []string
	for _, run := range e.Runs {
		names = append(names, d.runs[run.Index].Name)
	}
	return fmt.Errorf("only %s has the event %s, so that is not compared", strings.Join(names, ", "), e.Name)
}

func (d *Diff) warnOfRuns(e *match.Event) {
	for i, run := range d.runs {
		at := slices.IndexFunc(e.Runs, func(r match.Run) bool { return r.Index == i })
		if at < 0 {
			d.Warnings = append(d.Warnings, fmt.Errorf("%s has no samples of %s, so it is left out of that comparison", run.Name, e.Name))
		} else if IsMuchNameless(&e.Runs[at]) {
			d.Warnings = append(d.Warnings, NamelessRun{run.Name, e.Name, e.Runs[at].Nameless, e.Runs[at].Total})
		}
	}
}

func (d *Diff) add(e *EventDiff, showsStacks bool) error {
	d.Events = append(d.Events, e)
	if e.isAllIgnored() {
		d.Warnings = append(d.Warnings, AllIgnored{e.Name})
		return nil
	}
	if e.isUncountedPair {
		d.Warnings, d.Verdict.Unjudged = append(d.Warnings, UncountedPair{e.Name}), append(d.Verdict.Unjudged, UncountedPair{e.Name})
		return nil
	}
	d.Verdict.Add(e.rises...)
	d.Verdict.Limits = append(d.Verdict.Limits, e.limit)
	regressions := slices.DeleteFunc(slices.Clone(e.rises), func(r *Rise) bool { return r.Outcome != Regression })
	if e.Total.Rise == nil && len(regressions) == 0 && e.doubtful != nil && d.Verdict.Gate.IsSet {
		d.Warnings = append(d.Warnings, *e.doubtful)
	}
	if len(regressions) == 0 && !showsStacks || slices.ContainsFunc(d.runs, func(run Run) bool { return run.Open == nil }) {
		return nil
	}
	parts := d.Parts(e)
	for side, factor := range [2]float64{1, e.Factor} {
		for i, run := range e.sides[side].runs {
			parts[side][i].Scale /= run.factor * factor
		}
	}
	if len(regressions) == 0 { // the first runs show the kinds, and the others need not be read
		parts = [2][]Part{parts[0][:1], parts[1][:1]}
	}
	err := FindCauses(e.Name, regressions, parts)
	if unlike, ok := errors.AsType[UnlikeStacks](err); ok {
		d.Warnings = append(d.Warnings, unlike)
		return nil
	}
	return err
}

func noCommonEvent(sides [2]Side) error {
	err := &NoCommonEvent{Sides: [2]string{sides[0].Name, sides[1].Name}}
	for i, side := range sides {
		for _, e := range side.Runs[0].Totals.Events {
			name := fmt.Sprintf("%s (%s)", e.Name, e.Unit)
			if e.CPUModel != "" {
				name += " of " + e.CPUModel
			}
			err.Events[i] = append(err.Events[i], name)
		}
	}
	return err
}

// A Part is one run's stacks in a comparison.
type Part struct {
	Name string
	Logs []profile.Log
	// Scale makes its weights, summed with those of its side's other parts, the changes' Old or New.
	Scale float64
	// Open reads the stacks, so that one run's are in memory at a time. The view names frames as the changes are named.
	Open func() (*view.View, *profile.Event, error)
}

// NewPart returns the part of one of a table's runs, which has the index i there.
func NewPart(table *match.Table, event *match.Event, i int, run Run, scale float64) Part {
	return Part{run.Name, run.Logs, scale, func() (*view.View, *profile.Event, error) {
		p, err := run.Open()
		if err != nil {
			return nil, nil, err
		}
		stacks := event.EventIn(i, p)
		if stacks == nil {
			return nil, nil, fmt.Errorf("%s has totals of %s, but no samples", run.Name, event.Name)
		}
		return table.View(i, p), stacks, nil
	}}
}

// Parts returns the old runs of an event, and the new. They must have an Open.
func (d *Diff) Parts(e *EventDiff) (parts [2][]Part) {
	for i, side := range e.sides {
		for _, run := range side.runs {
			parts[i] = append(parts[i], NewPart(d.table, e.event, run.Index, d.runs[run.Index], run.scale/float64(len(side.runs))))
		}
	}
	return parts
}
