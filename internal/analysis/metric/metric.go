// Package metric puts the costs of several events side by side, and divides them.
package metric

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/errlist"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/process"
)

// MinSamples is how many a divisor needs. Its standard error is then under a quarter.
const MinSamples = 20

// An Event is a column of costs.
type Event struct {
	Name string
	Unit process.Unit
	// Cost is that of all the chosen samples.
	profile.Cost
	// Uncounted is as in profile.Event.
	Uncounted bool
	// Runs is how many runs the costs are a mean of, or 0 for a sum.
	Runs int
	// Index is its place among the events that the set was made of.
	Index int

	spelling
	coverage
}

// A Metric is a column that follows from the costs.
type Metric struct {
	Name       string
	Expression *Expression
}

// A Set is the columns of a table.
type Set struct {
	// Events start with the one that best stands for time, which rows are ranked by.
	Events  []Event
	Metrics []Metric
	// Warnings say which ratios are left out, and why others may be off.
	Warnings []error

	leads int
	// unsampled are the events that were recorded, and have no sample at all.
	unsampled []Event
}

// Of returns the set of some events of a profile.
func Of(p *profile.Profile, events []*profile.Event, own []Definition) (*Set, error) {
	s := &Set{unsampled: unsampledOf(p)}
	for i, e := range events {
		// What a conversion filtered out whole did not cost nothing: its cost is unknown.
		if e.Kept().Samples > 0 || slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return len(l.CountersOf(e.Name)) > 0 }) {
			s.Events = append(s.Events, Event{Name: e.Name, Unit: e.Unit, Cost: e.Kept(), Uncounted: e.Uncounted, Index: i})
		}
	}
	return s.withMetrics(p.Logs, own)
}

func unsampledOf(p *profile.Profile) (events []Event) {
	isKnown := make(map[string]bool)
	for _, e := range p.Events {
		isKnown[e.Name], isKnown[strings.TrimSuffix(e.Name, "@"+e.CPUModel)] = true, true
	}
	for _, log := range p.Logs {
		for _, name := range slices.Sorted(maps.Keys(log.Counters)) {
			if !isKnown[name] {
				events, isKnown[name] = append(events, Event{Name: name, spelling: parseName(name)}), true
			}
		}
	}
	return events
}

// New returns the usual ratios that the events allow, and then the user's own, in which the unsampled events count as 0.
func New(events []Event, logs []profile.Log, own []Definition, unsampled ...string) (*Set, error) {
	s := &Set{Events: slices.Clone(events)}
	for _, name := range unsampled {
		s.unsampled = append(s.unsampled, Event{Name: name, spelling: parseName(name)})
	}
	return s.withMetrics(logs, own)
}

func (s *Set) withMetrics(logs []profile.Log, own []Definition) (*Set, error) {
	s.describe(logs)
	s.order()
	var defined []Metric
	for _, d := range own {
		metrics, err := s.define(d)
		if err != nil {
			return nil, err
		}
		defined = append(defined, metrics...)
	}
	for _, m := range s.usual() {
		if !slices.ContainsFunc(defined, func(own Metric) bool { return own.Name == m.Name }) {
			s.Metrics = append(s.Metrics, m)
		}
	}
	s.Metrics = append(s.Metrics, defined...)
	s.warnOfRecording(logs)
	return s, nil
}

func (s *Set) order() {
	if len(s.Events) == 0 {
		return
	}
	isTime := func(e Event) int {
		switch {
		case e.is(cycles):
			return 2
		case e.is(clocks):
			return 1
		}
		return 0
	}
	byTime := func(a, b Event) int {
		return cmp.Or(cmp.Compare(isTime(b), isTime(a)), cmp.Compare(b.Samples, a.Samples))
	}
	lead := slices.MinFunc(s.Events, byTime)
	isOther := func(e Event) bool { return e.base != lead.base || e.Unit != lead.Unit }
	leads := slices.DeleteFunc(slices.Clone(s.Events), isOther)
	slices.SortStableFunc(leads, byTime)
	s.leads, s.Events = len(leads), slices.Concat(leads, slices.DeleteFunc(s.Events, func(e Event) bool { return !isOther(e) }))
}

// Leads counts the columns of the first event: a hybrid CPU has one for each kind of core.
func (s *Set) Leads() int {
	if s == nil {
		return 1
	}
	return s.leads
}

// Tables returns the events of each table: the set's in one, taken from those that
// it was made of, or for a nil set each event alone.
func (s *Set) Tables(events []*profile.Event) [][]*profile.Event {
	if s == nil {
		return slices.Collect(slices.Chunk(events, 1))
	}
	var joined []*profile.Event
	for _, e := range s.Events {
		joined = append(joined, events[e.Index])
	}
	return slices.Collect(slices.Chunk(joined, max(len(joined), 1)))
}

// Values are what a row has in a set's columns. The fields are a promise to users' scripts.
type Values struct {
	// Costs are self weights as recorded, by event.
	Costs map[string]uint64 `json:"costs,omitzero"`
	// Metrics are nil where the samples support no value.
	Metrics map[string]*float64 `json:"metrics,omitzero"`
}

// Values returns those of a row, given its cost in each event. A nil set has none.
func (s *Set) Values(costOf func(event int) profile.Cost) Values {
	if s == nil {
		return Values{}
	}
	v := Values{make(map[string]uint64, len(s.Events)), make(map[string]*float64, len(s.Metrics))}
	for i := range s.Events {
		v.Costs[s.Events[i].Name] = costOf(i).Weight
	}
	for _, m := range s.Metrics {
		v.Metrics[m.Name] = nil
		if value, _ := m.Expression.evaluate(costOf); !math.IsNaN(value) && !math.IsInf(value, 0) {
			v.Metrics[m.Name] = &value
		}
	}
	return v
}

// HasCost reports whether any event was sampled in the row.
func (v Values) HasCost() bool {
	for _, weight := range v.Costs {
		if weight > 0 {
			return true
		}
	}
	return false
}

// Headings returns the name of each event, and then of each metric.
func (s *Set) Headings() (headings []string) {
	for _, e := range s.Events {
		headings = append(headings, safetext.Line(e.Name))
	}
	for _, m := range s.Metrics {
		headings = append(headings, safetext.Line(m.Name))
	}
	return headings
}

// Cell formats a row's value under one of the headings. A row without cost is blank.
func (s *Set) Cell(v Values, column int) string {
	switch {
	case !v.HasCost():
		return ""
	case column < len(s.Events):
		return view.Weight(v.Costs[s.Events[column].Name], s.Events[column].Unit)
	}
	return Format(v.Metrics[s.Metrics[column-len(s.Events)].Name])
}

// Format formats a metric's value for people.
func Format(value *float64) string {
	const whole = 99.95 // which three digits round to 100
	switch {
	case value == nil:
		return "-"
	case math.Abs(*value) >= whole:
		return fmt.Sprintf("%.0f", *value)
	}
	return fmt.Sprintf("%#.3g", *value)
}

// Caveats returns the warnings for a page, whose reader may not have seen the terminal.
func (s *Set) Caveats() []string { return safetext.Lines(errlist.Messages(s.Warnings)) }

func (s *Set) warnf(format string, args ...any) {
	s.Warnings = errlist.AppendNew(s.Warnings, fmt.Errorf(format, args...))
}
