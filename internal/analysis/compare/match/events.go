package match

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
	"github.com/mkgmon/mkgmon/process"
)

// An Event is one counter, in the runs that have it.
// Its name ends in a CPU model where the runs' models give it different meanings.
type Event struct {
	totals.EventKey
	Runs []Run
}

// A Run is the costs of one event in one run.
type Run struct {
	Index           int // among the runs that were added
	Total, Nameless profile.Cost
	// Uncounted reports that the input had no counts of samples. Its Samples are then nominal.
	Uncounted bool

	name, model string // of the event in the run's profile
	parts       []part
}

// Costs yields self costs by index in Table.Functions, in no order. A function may have several.
func (r *Run) Costs() iter.Seq2[int32, profile.Cost] {
	return func(yield func(int32, profile.Cost) bool) {
		for i := range r.parts {
			for cell, cost := range r.parts[i].withCosts {
				if !yield(cell.function, cost) {
					return
				}
			}
		}
	}
}

// A part is the cells of one image in one event of a run.
type part struct {
	image int32
	cells []cell
	// costs are varints, since a long trend has millions: each cell's samples, and its weight less so many periods.
	costs  []byte
	period uint64
}

// A cell is a symbol that has some self cost.
type cell struct {
	function int32 // index in Table.Functions
	symbol   int32
}

func (p *part) withCosts(yield func(*cell, profile.Cost) bool) {
	r := wire.NewReader(p.costs)
	for i := range p.cells {
		samples := r.Uint()
		if !yield(&p.cells[i], profile.Cost{Samples: samples, Weight: samples*p.period + r.Uint()}) {
			return
		}
	}
}

// nominalSamples is what a run without counts is taken to have. It is so many that
// the spread between repeats or nights decides, and so few that a speck is not judged.
const nominalSamples = 10_000

// nominalShare returns a cost's share of nominalSamples.
func (r *Run) nominalShare(c profile.Cost) uint64 {
	return uint64(math.Ceil(nominalSamples * float64(c.Weight) / float64(max(r.Total.Weight, 1))))
}

func withRun(events []*Event, key totals.EventKey, run Run) []*Event {
	i := slices.IndexFunc(events, func(e *Event) bool { return e.EventKey == key })
	if i < 0 {
		return append(events, &Event{EventKey: key, Runs: []Run{run}})
	}
	events[i].Runs = append(events[i].Runs, run)
	return events
}

// cpuTime is what pprof and gmon files call time on the CPU.
var cpuTime = totals.EventKey{Name: "cpu", Unit: process.Nanoseconds}

// OnlyWithClocks is t.Only, where the name of a CPU clock also chooses the event that JoinClocks joins to it.
func OnlyWithClocks(t totals.Totals, events []string) totals.Totals {
	only := t.Only(events)
	wantsClock := slices.ContainsFunc(events, func(name string) bool { return profile.IsCPUClock(name, process.Nanoseconds) })
	if e := t.Find(cpuTime); e != nil && wantsClock && only.Find(cpuTime) == nil {
		only.Events = append(only.Events, *e)
	}
	return only
}

// JoinClocks makes one event of perf's CPU clock and the "cpu" of pprof and gmon files, unless a run has both.
func (t *Table) JoinClocks() {
	at := slices.IndexFunc(t.Events, func(e *Event) bool {
		return e.EventKey == cpuTime
	})
	if at < 0 {
		return
	}
	for _, e := range t.Events {
		runs := slices.Concat(e.Runs, t.Events[at].Runs)
		slices.SortFunc(runs, func(a, b Run) int { return a.Index - b.Index })
		if profile.IsCPUClock(e.Name, e.Unit) && len(runs) == len(slices.CompactFunc(runs, func(a, b Run) bool { return a.Index == b.Index })) {
			e.Runs, t.Events = runs, slices.Delete(t.Events, at, at+1)
			return
		}
	}
}

// EventIn returns the event that e stands for in the profile of one of its runs, or nil.
func (e *Event) EventIn(run int, p *profile.Profile) *profile.Event {
	name := e.Runs[slices.IndexFunc(e.Runs, func(r Run) bool { return r.Index == run })].name
	i := slices.IndexFunc(p.Events, func(other *profile.Event) bool { return other.Name == name && other.Unit == e.Unit })
	if i < 0 {
		return nil
	}
	return p.Events[i]
}

// A ModelsDiffer warns of an event that is known only by its number, which
// means something else on each CPU model.
type ModelsDiffer struct {
	Event  string
	Models []string
}

func (m ModelsDiffer) Error() string {
	return fmt.Sprintf("%s is known only by its number, which means something else on each CPU model, so it is not compared between %s",
		m.Event, strings.Join(m.Models, " and "))
}

// A ModelUnknown warns that such an event is compared with runs that do not name their model.
type ModelUnknown struct{ Event string }

func (m ModelUnknown) Error() string {
	return m.Event + " is known only by its number, and not every run names its CPU model; on another model it is another event"
}

// apartByModel returns the event, or one for each CPU model if it has several.
func (e *Event) apartByModel() (events []*Event, warning error) {
	var models []string
	for _, run := range e.Runs {
		models = append(models, run.model)
	}
	slices.Sort(models)
	models = slices.Compact(models)
	hasUnknown := models[0] == ""
	if hasUnknown {
		models = models[1:]
	}
	if len(models) < 2 {
		if hasUnknown && len(e.Runs) > 1 && (len(models) == 1 || strings.HasPrefix(e.Name, "event-row-")) {
			warning = ModelUnknown{e.Name}
		}
		return []*Event{e}, warning
	}
	for _, run := range e.Runs {
		key := e.EventKey
		if run.model != "" {
			key.Name += "@" + run.model
		}
		events = withRun(events, key, run)
	}
	return events, ModelsDiffer{e.Name, models}
}
