// Package text writes reports and annotated listings for people to read.
package text

import (
	"fmt"
	"io"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/report"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

// A Report writes the sections that its options gave.
type Report struct {
	report.Options
	Selection profile.Selection
	// LimitAdvice says how to see the rows past the limit.
	LimitAdvice string
	// IsGmon puts calls in the place of totals, which need stacks.
	IsGmon bool
}

// Code writes a section by image, function, line or address.
func (r Report) Code(w io.Writer, s report.Section[report.AddressRow], width int) error {
	var t columns[report.AddressRow]
	if !r.IsGmon || r.CallersOf+r.CalleesOf == "" {
		r.addCosts(&t, s)
	}
	if r.IsGmon && r.By != report.ByAddress {
		t.add("CALLS", table.Number, func(row report.AddressRow) string { return view.Count(row.Calls) })
	}
	if r.By == report.ByAddress {
		t.add("ADDRESS", table.Number, func(row report.AddressRow) string { return row.Address })
	}
	if r.By == report.ByLine || r.By == report.ByAddress {
		t.add("LINE", table.Path, func(row report.AddressRow) string { return position(row.File, row.Line) })
	}
	if r.By != report.ByImage {
		t.add("FUNCTION", table.Name, func(row report.AddressRow) string { return row.Function })
	}
	t.add("IMAGE", table.Path, func(row report.AddressRow) string { return row.Image })
	return t.write(w, r.heading(s.Event, s.Whole), s.Rows, table.More(s.Omitted, r.LimitAdvice), width)
}

func (r Report) addCosts(t *columns[report.AddressRow], s report.Section[report.AddressRow]) {
	t.add("SELF%", table.Number, func(row report.AddressRow) string { return view.Percent(row.Weight, s.Whole.Weight) })
	if r.Metrics == nil {
		t.add("SELF", table.Number, func(row report.AddressRow) string { return view.Weight(row.Weight, row.Unit) })
	}
	if !r.IsGmon {
		t.add("TOTAL%", table.Number, func(row report.AddressRow) string { return view.Percent(row.TotalWeight, s.Whole.Weight) })
	}
	if r.Metrics != nil {
		t.addMetrics(r.Metrics, func(row report.AddressRow) metric.Values { return row.Values })
		return
	}
	if !r.IsGmon {
		t.add("TOTAL", table.Number, func(row report.AddressRow) string { return view.Weight(row.TotalWeight, row.Unit) })
	}
	if !s.Event.Uncounted {
		t.add("SAMPLES", table.Number, func(row report.AddressRow) string { return view.Count(row.Samples) })
	}
}

// Tasks writes a section by process, thread, comm or CPU.
func (r Report) Tasks(w io.Writer, s report.Section[report.TaskRow], width int) error {
	var t columns[report.TaskRow]
	t.add("SELF%", table.Number, func(row report.TaskRow) string { return view.Percent(row.Weight, s.Whole.Weight) })
	if r.Metrics == nil {
		t.add("SELF", table.Number, func(row report.TaskRow) string { return view.Weight(row.Weight, row.Unit) })
		t.add("SAMPLES", table.Number, func(row report.TaskRow) string { return view.Count(row.Samples) })
	} else {
		t.addMetrics(r.Metrics, func(row report.TaskRow) metric.Values { return row.Values })
	}
	pid, comm := func(row report.TaskRow) string { return number(row.PID) }, func(row report.TaskRow) string { return row.Comm }
	switch r.By {
	case report.ByProcess:
		t.add("PID", table.Number, pid)
		t.add("PROCESS", table.Name, comm)
	case report.ByThread:
		t.add("PID", table.Number, pid)
		t.add("TID", table.Number, func(row report.TaskRow) string { return number(row.TID) })
		t.add("THREAD", table.Name, comm)
		t.add("PROCESS", table.Name, func(row report.TaskRow) string { return row.Process })
	case report.ByCPU:
		t.add("CPU", table.Number, func(row report.TaskRow) string { return number(row.CPU) })
	default:
		t.add("COMM", table.Name, comm)
	}
	return t.write(w, r.heading(s.Event, s.Whole), s.Rows, table.More(s.Omitted, r.LimitAdvice), width)
}

// Tree writes a call tree.
func (r Report) Tree(w io.Writer, s report.Section[report.TreeRow], width int) error {
	var t columns[report.TreeRow]
	t.add("TOTAL%", table.Number, func(row report.TreeRow) string { return view.Percent(row.TotalWeight, s.Whole.Weight) })
	t.add("TOTAL", table.Number, func(row report.TreeRow) string { return view.Weight(row.TotalWeight, row.Unit) })
	if r.CallersOf == "" {
		t.add("SELF%", table.Number, func(row report.TreeRow) string { return percentOrBlank(row.Weight, s.Whole.Weight) })
	}
	if r.By != report.ByImage {
		t.add("IMAGE", table.Path, func(row report.TreeRow) string { return baseName(row.Image) })
	}
	t.add(strings.ToUpper(string(r.By)), table.Name, func(row report.TreeRow) string { return indent(row.Depth) + r.nodeName(row) })
	return t.write(w, r.heading(s.Event, s.Whole), s.Rows, table.More(s.Omitted, r.LimitAdvice), width)
}

func (r Report) nodeName(row report.TreeRow) string {
	switch {
	case row.Folded > 0:
		return fmt.Sprintf("(%s folded, under %g%% each)", view.Count(uint64(row.Folded)), r.MinShare)
	case r.By == report.ByImage:
		return row.Image
	case r.By == report.ByLine:
		return row.Function + " at " + position(baseName(row.File), row.Line)
	}
	return row.Function
}

// indent gives a depth as a number where spaces would leave no room for the name.
func indent(depth int) string {
	const deepest = 16
	if depth > deepest {
		return fmt.Sprintf("%*d: ", 2*deepest, depth)
	}
	return strings.Repeat("  ", depth)
}

func (r Report) heading(e *profile.Event, whole profile.Cost) string {
	heading := e.Name + ": " + view.Cost(whole, e.Unit)
	if e.Uncounted {
		heading = e.Name + ": " + view.Amount(whole.Weight, e.Unit)
	}
	switch {
	case r.IsGmon && r.CallersOf != "":
		return "calls of " + r.CallersOf + ", by caller"
	case r.IsGmon && r.CalleesOf != "":
		return "calls from " + r.CalleesOf + ", by callee"
	case r.IsGmon && e.Filtered.Samples == 0:
		return heading + " (no totals, since a gmon.out has no stacks)"
	case r.CallersOf != "":
		return heading + " in and below " + r.CallersOf + ", by caller" + selected(r.Selection)
	case r.CalleesOf != "":
		return heading + " in and below " + r.CalleesOf + ", by callee" + selected(r.Selection)
	case e.Filtered.Samples > 0:
		return heading + selected(r.Selection) + fmt.Sprintf(" (%s more were filtered out)", view.Count(e.Filtered.Samples))
	}
	return heading + selected(r.Selection)
}

func selected(s profile.Selection) string {
	if s.IsAll() {
		return ""
	}
	return ", for " + s.String()
}
