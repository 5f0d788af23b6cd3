package diff

import (
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/render/table"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

// A JoinedRow is a Row of the first event, with the new side's values and the old one's.
type JoinedRow struct {
	Row
	metric.Values
	OldCosts   map[string]uint64   `json:"old_costs"`
	OldMetrics map[string]*float64 `json:"old_metrics"`
	Reason     string              `json:"reason"`
}

// JoinedRows returns up to limit rows, or all for 0.
func JoinedRows(j *compare.Joined, limit int) (rows []JoinedRow) {
	shown, _ := view.Limit(j.Functions, limit)
	for _, c := range shown {
		rows = append(rows, JoinedRow{rowOf(j.Lead, c.Change), c.Values[1], c.Values[0].Costs, c.Values[0].Metrics, c.Reason})
	}
	return rows
}

// JoinedReport is Report with one table for all events.
func JoinedReport(d *compare.Diff, j *compare.Joined, limit int, limitAdvice string) verdict.Report {
	shown, omitted := view.Limit(j.Functions, limit)
	t := verdict.Table{Note: table.More(omitted, limitAdvice), Columns: []table.Column{{Heading: "OLD"}, {Heading: "NEW"}}}
	var headings []string
	for _, e := range j.Events {
		headings = append(headings, Heading(e))
	}
	for _, heading := range j.Set.Headings() {
		t.Columns = append(t.Columns, table.Column{Heading: heading})
	}
	t.Heading = strings.Join(headings, ". ")
	t.Columns = slices.Concat(t.Columns, []table.Column{
		{Heading: "SIGNIFICANT", Fit: table.Word}, {Heading: "REASON", Fit: table.Word}, {Heading: "FUNCTION", Fit: table.Name}, {Heading: "IMAGE", Fit: table.Path},
	})
	for _, c := range shown {
		before, after := c.Values[0], c.Values[1]
		row := []string{view.Weight(c.Old, j.Lead.Unit), view.Weight(c.New, j.Lead.Unit)}
		for _, e := range j.Set.Events {
			row = append(row, view.Change(before.Costs[e.Name], after.Costs[e.Name]))
		}
		for _, m := range j.Set.Metrics {
			row = append(row, metric.Format(before.Metrics[m.Name])+" to "+metric.Format(after.Metrics[m.Name]))
		}
		t.Rows = append(t.Rows, append(row, significance(c.Change), c.Reason, c.Function, c.Image))
		if c.IsChanged {
			t.Changed = append(t.Changed, t.Rows[len(t.Rows)-1])
		}
	}
	return verdict.Report{Verdict: d.Verdict, Tables: []verdict.Table{t}}
}
