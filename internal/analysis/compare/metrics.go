package compare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/base/errlist"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// Joined is a comparison with its events side by side.
type Joined struct {
	// Set has the new side's columns, and the warnings of both.
	Set *metric.Set
	// Events are the set's, and Lead is the first.
	Events    []*EventDiff
	Lead      *EventDiff
	Functions []JoinedChange // by the change in Lead, the largest first
}

// A JoinedChange is a function's change in the first event, with its values on each side.
type JoinedChange struct {
	Change
	Values [2]metric.Values
	// IsChanged reports a significant change in any event, and Reason is then metric.Reason.
	IsChanged bool
	Reason    string
}

// Join puts the events side by side, with the usual ratios and the user's own.
func (d *Diff) Join(own []metric.Definition) (*Joined, error) {
	events := slices.Concat(d.Events, d.unsampled)
	sets, err := d.metricSets(events, own)
	if err != nil {
		return nil, err
	}
	j := &Joined{Set: sets[1]}
	for _, column := range j.Set.Events {
		j.Events = append(j.Events, events[column.Index])
	}
	j.Lead = j.Events[0]
	for _, e := range d.unsampled {
		j.Set.Warnings = append(j.Set.Warnings, fmt.Errorf("one side has no samples of %s, so it counts as 0 there", e.Name))
	}
	j.Set.Warnings = errlist.AppendNew(j.Set.Warnings, sets[0].Warnings...)
	if !j.Set.GivesReasons() {
		j.Set.Warnings = append(j.Set.Warnings, errors.New("to tell more instructions from slower ones, both sides need instructions and cycles"))
	}
	changes := make(map[match.Function][]Change)
	for i, e := range j.Events {
		for _, c := range e.Functions {
			f := match.Function{Image: c.Image, Name: c.Function}
			if changes[f] == nil {
				changes[f] = slices.Repeat([]Change{{Image: c.Image, Function: c.Function, Ignored: c.Ignored}}, len(j.Set.Events))
			}
			changes[f][i] = c
		}
	}
	sizes := make(map[match.Function]uint64)
	for f, byEvent := range changes {
		j.Functions = append(j.Functions, j.join(byEvent, sets))
		for _, c := range byEvent[:j.Set.Leads()] {
			sizes[f] += c.Size()
		}
	}
	size := func(c *JoinedChange) uint64 { return sizes[match.Function{Image: c.Image, Name: c.Function}] }
	slices.SortFunc(j.Functions, func(a, b JoinedChange) int {
		return cmp.Or(cmp.Compare(size(&b), size(&a)), largestFirst(a.Change, b.Change))
	})
	return j, nil
}

// addUnsampled takes an event that one side lacks. Those of that side's runs that recorded it cost nothing.
func (d *Diff) addUnsampled(e *match.Event, sides [2]Side, ignored []bool) {
	runs := bySide(e, len(sides[0].Runs))
	lacking, first := 0, 0
	if len(runs[0]) > 0 {
		lacking, first = 1, len(sides[0].Runs)
	}
	runs[lacking] = nil
	for i, run := range sides[lacking].Runs {
		if slices.ContainsFunc(run.Logs, func(l profile.Log) bool { return len(l.CountersOf(e.Name)) > 0 }) && !run.hasSamplesOf(e.Name) {
			runs[lacking] = append(runs[lacking], match.Run{Index: first + i})
		}
	}
	if len(runs[lacking]) > 0 {
		d.unsampled = append(d.unsampled, d.compare(e, runs, ignored, Options{QuietMachine: true}))
	}
}

// hasSamplesOf disregards the CPU model after an event's name.
func (r Run) hasSamplesOf(event string) bool {
	plain := func(name string) string { name, _, _ = strings.Cut(name, "@"); return name }
	return slices.ContainsFunc(r.Totals.Events, func(e totals.Event) bool { return plain(e.Name) == plain(event) })
}

// neverSampled returns the events that were recorded, and of which no run has a sample.
func (d *Diff) neverSampled() (names []string) {
	for _, run := range d.runs {
		for _, log := range run.Logs {
			names = slices.AppendSeq(names, maps.Keys(log.Counters))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return slices.ContainsFunc(d.runs, func(r Run) bool { return r.hasSamplesOf(name) })
	})
}

// metricSets returns one for each side, which may have been recorded in another way.
func (d *Diff) metricSets(compared []*EventDiff, own []metric.Definition) (sets [2]*metric.Set, err error) {
	for side := range sets {
		var events []metric.Event
		runs := make(map[int]bool)
		for i, e := range compared {
			both := profile.Cost{Samples: e.Total.OldSamples + e.Total.NewSamples} // so that both sets have one order
			events = append(events, metric.Event{Name: e.Name, Unit: e.Unit, Cost: both, Uncounted: e.isUncounted(), Runs: e.Runs[side], Index: i})
			for _, run := range e.sides[side].runs {
				runs[run.Index] = true
			}
		}
		var logs []profile.Log
		for i, run := range d.runs {
			if runs[i] {
				logs = append(logs, run.Logs...)
			}
		}
		if sets[side], err = metric.New(events, logs, own, d.neverSampled()...); err != nil {
			return sets, err
		}
	}
	return sets, nil
}

// join scales every event as normalizing did the first, or it would even out the ratios.
func (j *Joined) join(byEvent []Change, sets [2]*metric.Set) JoinedChange {
	joined, sides := JoinedChange{Change: byEvent[0]}, [2]metric.Side{{Set: sets[0]}, {Set: sets[1]}}
	for i, c := range byEvent {
		e := j.Events[i]
		if scale := j.Lead.Scale; e.Scale != scale {
			c.New = Round(float64(c.New) * scale / e.Scale)
		}
		sides[0].Costs = append(sides[0].Costs, profile.Cost{Samples: c.OldSamples * uint64(e.Runs[0]), Weight: c.Old})
		sides[1].Costs = append(sides[1].Costs, profile.Cost{Samples: c.NewSamples * uint64(e.Runs[1]), Weight: c.New})
		joined.IsChanged = joined.IsChanged || c.Significant
	}
	for i, side := range sides {
		joined.Values[i] = side.Set.Values(func(event int) profile.Cost { return side.Costs[event] })
	}
	if joined.IsChanged {
		joined.Reason = metric.Reason(sides)
	}
	return joined
}
