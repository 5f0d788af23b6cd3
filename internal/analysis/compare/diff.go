package compare

import (
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A Run is one recording of a program.
type Run struct {
	Name   string
	Totals totals.Totals
	// Profile may be nil, and a regression then has no cause.
	Profile *profile.Profile
}

// NewRun returns the run of a profile.
func NewRun(name string, p *profile.Profile, options view.Options) Run {
	if options.Inline {
		return Run{name, totals.OfInlined(p), p}
	}
	return Run{name, totals.Of(p), p}
}

func (r Run) isIncomplete() bool {
	return r.Profile != nil && slices.ContainsFunc(r.Profile.Logs, func(l profile.Log) bool { return !l.Complete })
}

// A Side is the old runs or the new: one or more, of one version of a program.
type Side struct {
	Name string
	Runs []Run
}

// A Diff compares two sides.
type Diff struct {
	Names [2]string
	// Events are those that both sides have.
	Events   []*EventDiff
	Verdict  Verdict
	Warnings []error

	runs  []Run // the old ones first
	table *match.Table
	views []*view.View // by run, as they are needed
}

// Sides compares the new side with the old. With normalize, every run is scaled
// to the old side's mean total.
func Sides(sides [2]Side, options Options, normalize bool) (*Diff, error) {
	d := &Diff{Names: [2]string{sides[0].Name, sides[1].Name}, runs: slices.Concat(sides[0].Runs, sides[1].Runs)}
	matcher := match.New(options.View)
	for _, run := range d.runs {
		matcher.Add(run.Totals.Only(options.Events))
	}
	d.table, d.views = matcher.Table(), make([]*view.View, len(d.runs))
	d.Verdict.Gate = options.Gate
	d.Warnings = slices.Concat(d.table.Warnings, options.Unmatched(d.table), mixedCPUs(d.runs))
	for _, run := range sides[1].Runs {
		if run.isIncomplete() {
			d.Warnings = append(d.Warnings, IncompleteRun{run.Name})
		}
	}

	ignored := options.Ignored(d.table)
	for _, e := range d.table.Events {
		runs := bySide(e, len(sides[0].Runs))
		if len(runs[0]) == 0 || len(runs[1]) == 0 {
			d.Warnings = append(d.Warnings, d.loneEvent(e))
			continue
		}
		d.warnOfRuns(e)
		if err := d.add(newEventDiff(e, runs, d.table.Functions, ignored, options, normalize)); err != nil {
			return nil, err
		}
	}
	if len(d.Events) == 0 {
		return nil, noCommonEvent(sides)
	}
	if len(d.Verdict.Limits) == 0 {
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

func (d *Diff) loneEvent(e *match.Event) LoneEvent {
	lone := LoneEvent{Event: e.Name}
	for _, run := range e.Runs {
		lone.Runs = append(lone.Runs, d.runs[run.Index].Name)
	}
	return lone
}

func (d *Diff) warnOfRuns(e *match.Event) {
	for i, run := range d.runs {
		at := slices.IndexFunc(e.Runs, func(r match.Run) bool { return r.Index == i })
		if at < 0 {
			d.Warnings = append(d.Warnings, MissingEvent{run.Name, e.Name})
		} else if IsMuchNameless(&e.Runs[at]) {
			d.Warnings = append(d.Warnings, NamelessRun{run.Name, e.Name, e.Runs[at].Nameless, e.Runs[at].Total})
		}
	}
}

func (d *Diff) add(e *EventDiff) error {
	d.Events = append(d.Events, e)
	if e.isAllIgnored() {
		d.Warnings = append(d.Warnings, AllIgnored{e.Name})
		return nil
	}
	d.Verdict.Add(e.rises...)
	d.Verdict.Limits = append(d.Verdict.Limits, e.limit)
	if d.Verdict.Gate.IsWorthAWarning(e.Factor) {
		d.Warnings = append(d.Warnings, UniformRise{Event: e.Name, Factor: e.Factor})
	}
	regressions := slices.DeleteFunc(slices.Clone(e.rises), func(r *Rise) bool { return r.Outcome != Regression })
	if len(regressions) == 0 && e.doubtful != nil && d.Verdict.Gate.IsSet {
		d.Warnings = append(d.Warnings, *e.doubtful)
	}
	if len(regressions) == 0 || slices.ContainsFunc(d.runs, func(run Run) bool { return run.Profile == nil }) {
		return nil
	}
	parts := d.Parts(e)
	for side, factor := range [2]float64{1, e.Factor} {
		for i, run := range e.sides[side].runs {
			parts[side][i].Scale /= run.factor * factor
		}
	}
	return FindCauses(regressions, parts)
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

// A Part is one run's stacks in a comparison. Its frames are named as the changes are.
type Part struct {
	View  *view.View
	Event *profile.Event
	// Scale makes its weights, summed with those of its side's other parts, the changes' Old or New.
	Scale float64
}

// Parts returns the old runs of an event, and the new. They must have profiles.
func (d *Diff) Parts(e *EventDiff) (parts [2][]Part) {
	for i, side := range e.sides {
		for _, run := range side.runs {
			p := d.runs[run.Index].Profile
			if d.views[run.Index] == nil {
				d.views[run.Index] = d.table.View(run.Index, p)
			}
			parts[i] = append(parts[i], Part{d.views[run.Index], e.event.EventIn(run.Index, p), run.scale / float64(len(side.runs))})
		}
	}
	return parts
}
