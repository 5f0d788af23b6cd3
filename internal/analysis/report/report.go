// Package report says where a profile's cost is: in which code, in which task,
// or under which callers.
package report

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// By says what a row is.
type By string

// The kinds of row.
const (
	ByImage    By = "image"
	ByFunction By = "function"
	ByLine     By = "line"
	ByAddress  By = "address"

	ByProcess By = "process"
	ByThread  By = "thread"
	ByComm    By = "comm"
	ByCPU     By = "cpu"
)

// IsTask reports whether the rows say where code ran, and not which code did.
func (by By) IsTask() bool { return slices.Contains([]By{ByProcess, ByThread, ByComm, ByCPU}, by) }

// NeedsTimeline reports whether stacks alone cannot give the rows.
func (by By) NeedsTimeline() bool { return by.IsTask() && by != ByComm }

// Options say which rows a report has.
type Options struct {
	By By
	// View.By is ignored.
	View   view.Options
	Images view.ImageFilter
	// Match keeps the rows whose function it matches, or else their image or name.
	Match *regexp.Regexp
	// CallersOf or CalleesOf names a function whose neighbours are the rows.
	CallersOf, CalleesOf string
	// ByTotal sorts by the cost with callees, and not by a row's own.
	ByTotal bool
	// MinShare is the percentage below which a tree folds its branches.
	MinShare float64
	// Limit is the most rows of each section, unless it is 0.
	Limit int
	// Metrics, if set, joins its events in one section. A tree ignores it.
	Metrics *metric.Set
}

// A Section is the report of one event, or of several side by side.
type Section[Row any] struct {
	// Event is the first, which the rows' samples and weights are of.
	Event *profile.Event
	// Whole is what percentages are of: all the stacks, or those with the function.
	Whole profile.Cost
	Rows  []Row
	// Omitted counts the rows past Options.Limit.
	Omitted int
}

// Rows returns what part takes from each row of each section.
func Rows[Row, Part any](sections []Section[Row], part func(Row) Part) []Part {
	var rows []Part
	for _, s := range sections {
		rows = slices.Grow(rows, len(s.Rows))
		for _, row := range s.Rows {
			rows = append(rows, part(row))
		}
	}
	return rows
}

func (o *Options) view(p *profile.Profile) *view.View {
	options := o.View
	options.By = view.ByFunction
	if o.By == ByImage || o.By == ByLine {
		options.By = view.By(o.By)
	}
	return view.New(p, options)
}

// A NoFunctionError says that the function whose neighbours were asked for is not there.
type NoFunctionError struct{ Name string }

func (e *NoFunctionError) Error() string {
	return fmt.Sprintf("no stack has a function named %q", e.Name)
}

// An AmbiguousError says that a name is the end of several others.
type AmbiguousError struct {
	Name      string
	Functions []string
}

func (e *AmbiguousError) Error() string {
	const most = 10
	return fmt.Sprintf("%q could be %d functions, such as %s", e.Name, len(e.Functions), strings.Join(e.Functions[:min(most, len(e.Functions))], ", "))
}

// focus says which frames are the function whose neighbours are wanted. It is nil if none's are.
func (o *Options) focus(v *view.View) ([]bool, error) {
	name := o.CallersOf + o.CalleesOf
	if name == "" {
		return nil, nil
	}
	found, closeness := v.Find(name, func(view.FrameID) bool { return true })
	if len(found) == 0 {
		return nil, &NoFunctionError{name}
	}
	focus, bareNames := make([]bool, len(v.Frames)), make(map[string]bool)
	for _, id := range found {
		bareNames[v.ParsedName(id).Bare()] = true
	}
	for _, id := range v.WithParts(found) {
		focus[id] = true
	}
	if len(bareNames) > 1 && closeness > funcname.WithoutTypes {
		return nil, &AmbiguousError{name, slices.Sorted(maps.Keys(bareNames))}
	}
	return focus, nil
}
