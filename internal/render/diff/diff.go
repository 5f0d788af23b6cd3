// Package diff shows how the self cost of functions differs between two sets of runs.
package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/render/table"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
	"github.com/mkgmon/mkgmon/process"
)

// A Row is a function's change. Its fields are a promise to users' scripts.
type Row struct {
	Event        string       `json:"event"`
	Image        string       `json:"image"`
	Function     string       `json:"function"`
	Old          uint64       `json:"old"`
	New          uint64       `json:"new"`
	Significant  bool         `json:"significant"`
	OldSamples   uint64       `json:"old_samples"`
	NewSamples   uint64       `json:"new_samples"`
	Unit         process.Unit `json:"unit"`
	Adjusted     uint64       `json:"adjusted"`
	SmallestRise uint64       `json:"smallest_rise"`
	verdict.RowFields
}

// Fields are what JSON has beside the rows.
type Fields struct {
	Gate   verdict.Summary `json:"gate"`
	Totals []Row           `json:"totals"`
}

func rowOf(e *compare.EventDiff, c compare.Change) Row {
	return Row{
		e.Name, c.Image, c.Function, c.Old, c.New, c.Significant, c.OldSamples, c.NewSamples, e.Unit,
		c.Adjusted, c.SmallestRise, verdict.FieldsOf(c.Rise, c.Ignored),
	}
}

// Rows returns up to limit rows of each event, or all for 0, the largest change first.
func Rows(d *compare.Diff, limit int) (rows []Row) {
	for _, e := range d.Events {
		shown, _ := view.Limit(e.Functions, limit)
		for _, c := range shown {
			rows = append(rows, rowOf(e, c))
		}
	}
	size := func(r Row) uint64 { return max(r.Old, r.New) - min(r.Old, r.New) }
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a.Event, b.Event)) })
	return rows
}

// FieldsOf returns the gate's verdict and the total of each event.
func FieldsOf(d *compare.Diff) Fields {
	fields := Fields{Gate: verdict.Gate(d.Verdict)}
	for _, e := range d.Events {
		fields.Totals = append(fields.Totals, rowOf(e, e.Total))
	}
	return fields
}

// Heading sums up an event in one line.
func Heading(e *compare.EventDiff) string {
	heading := fmt.Sprintf("%s: %s to %s, %s", e.Name, view.Weight(e.Total.Old, e.Unit), view.Weight(e.Total.New, e.Unit), view.Change(e.Total.Old, e.Total.New))
	if e.Scale != 1 {
		heading += fmt.Sprintf(" (NEW is scaled by %.3g)", e.Scale)
	} else if e.Total.Significant {
		heading += ", significant"
	}
	if e.Runs != [2]int{1, 1} {
		heading += fmt.Sprintf("; means of %d and %d runs", e.Runs[0], e.Runs[1])
		if r := e.Recorded; r.Turns > 0 {
			heading += "; " + verdict.Change(r.Old, r.New) + " in the median turn"
		} else if e.Scale == 1 {
			heading += "; " + verdict.Change(r.Old, r.New) + " between the fastest"
		}
	}
	if percent := math.Round(100 * (e.Factor - 1)); percent != 0 {
		heading += fmt.Sprintf("; most functions differ by %+.0f%%, which may be the machine", percent)
	}
	return heading
}

// Report returns the comparison for people, with up to limit rows of each event.
func Report(d *compare.Diff, limit int, limitAdvice string) verdict.Report {
	report := verdict.Report{Verdict: d.Verdict}
	for _, e := range d.Events {
		shown, omitted := view.Limit(e.Functions, limit)
		t := verdict.Table{Heading: Heading(e), Note: table.More(omitted, limitAdvice), Columns: []table.Column{
			{Heading: "OLD"}, {Heading: "NEW"}, {Heading: "CHANGE"}, {Heading: "SIGNIFICANT", Fit: table.Word},
			{Heading: "FUNCTION", Fit: table.Name}, {Heading: "IMAGE", Fit: table.Path},
		}}
		for _, c := range shown {
			t.Rows = append(t.Rows, []string{
				view.Weight(c.Old, e.Unit), view.Weight(c.New, e.Unit), view.Change(c.Old, c.New), significance(c), c.Function, c.Image,
			})
			if c.Significant {
				t.Changed = append(t.Changed, t.Rows[len(t.Rows)-1])
			}
		}
		report.Tables = append(report.Tables, t)
	}
	return report
}

func significance(c compare.Change) string {
	switch {
	case c.Ignored:
		return "ignored"
	case c.Significant:
		return "yes"
	}
	return ""
}
