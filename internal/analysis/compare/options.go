// Package compare says which functions cost more in one set of runs than in
// another, whether that trips a gate, and under which caller it happened.
package compare

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Options say how runs are compared, two sets of them or night after night.
type Options struct {
	Gate Gate
	// Events are those to compare, or none for all.
	Events []string
	View   view.Options
	// Ignore has patterns for the functions that are shown but not judged.
	Ignore []*regexp.Regexp
	// QuietMachine promises that the machine's speed did not vary.
	QuietMachine bool
	// ShowsStacks says that the stacks will be shown, and must be checked even where nothing regressed.
	ShowsStacks bool
}

// LeastSpread returns the spread from run to run that is assumed at least.
func (o Options) LeastSpread() float64 {
	if o.QuietMachine {
		return noise.QuietSpread
	}
	return noise.LeastSpread
}

// countsWork matches the events that count instructions or allocations.
var countsWork = lazy.Regexp(`(?i)\binstructions\b|\binstr?_retired|\bex_ret_instr\b|^alloc[-_](objects|samples|space|size)`)

// HasMachineFactor reports whether an event's cost may depend on the machine's speed.
func (o Options) HasMachineFactor(event string) bool {
	return !o.QuietMachine && !countsWork().MatchString(event) && !profile.IsGauge(event)
}

// An UnmatchedPattern warns of a pattern to ignore that matches nothing.
type UnmatchedPattern struct{ Pattern string }

func (p UnmatchedPattern) Error() string {
	return fmt.Sprintf("no function matches %q, so none is ignored for it", p.Pattern)
}

// Ignored reports for each of a table's functions whether it is ignored.
func (o Options) Ignored(t *match.Table) []bool {
	ignored := make([]bool, len(t.Functions))
	for i, f := range t.Functions {
		ignored[i] = slices.ContainsFunc(o.Ignore, func(pattern *regexp.Regexp) bool { return pattern.MatchString(f.Name) })
	}
	return ignored
}

// An UnmatchedEvent warns of an event that was asked for, and that no run has.
type UnmatchedEvent struct{ Event string }

func (e UnmatchedEvent) Error() string {
	return fmt.Sprintf("no run has the event %q, so that is not compared", e.Event)
}

// An AllIgnored reports an event of which no function is left to judge.
type AllIgnored struct{ Event string }

func (e AllIgnored) Error() string {
	return "every function of " + e.Event + " is ignored, so nothing is left to judge"
}

// Unmatched returns a warning for each event and each pattern to ignore that matches in no table.
func (o Options) Unmatched(tables ...*match.Table) (warnings []error) {
	for _, name := range o.Events {
		matches := func(t *match.Table) bool {
			return slices.ContainsFunc(t.Events, func(e *match.Event) bool { return profile.EventMatches([]string{name}, e.Name) })
		}
		if !slices.ContainsFunc(tables, matches) {
			warnings = append(warnings, UnmatchedEvent{name})
		}
	}
	for _, pattern := range o.Ignore {
		matches := func(t *match.Table) bool {
			return slices.ContainsFunc(t.Functions, func(f match.Function) bool { return pattern.MatchString(f.Name) })
		}
		if !slices.ContainsFunc(tables, matches) {
			warnings = append(warnings, UnmatchedPattern{pattern.String()})
		}
	}
	return warnings
}
