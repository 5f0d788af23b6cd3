package trend

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
	"github.com/mkgmon/mkgmon/process"
)

// A Row is a function's trend. Its fields, and those below, are a promise to users' scripts.
type Row struct {
	Event       string         `json:"event"`
	Image       string         `json:"image"`
	Function    string         `json:"function"`
	Values      values         `json:"values"`
	RegressedOn *string        `json:"regressed_on"`
	Labels      archive.Labels `json:"labels"`
	Unit        process.Unit   `json:"unit"`
	Changes     []Change       `json:"changes"`
	verdict.RowFields
}

// A Change is a step in a function's cost.
type Change struct {
	Date string `json:"date"`
	// Percent is null for a rise from nothing.
	Percent        *float64 `json:"percent"`
	Commit         string   `json:"commit"`
	PreviousCommit string   `json:"previous_commit"`
	Old            uint64   `json:"old"`
	New            uint64   `json:"new"`
	// Accepted is the reason, or null.
	Accepted *string `json:"accepted"`
}

// String returns the change for a TSV cell.
func (c Change) String() string {
	text := c.Date + " " + view.Change(c.Old, c.New)
	if c.Accepted != nil {
		text += " accepted"
	}
	return text
}

// Fields are what JSON has beside the rows.
type Fields struct {
	Gate verdict.Summary `json:"gate"`
	// Entries are in the order of the values, series by series.
	Entries []Entry `json:"entries"`
	Totals  []Row   `json:"totals"`
}

// An Entry is what one of each row's values is from.
type Entry struct {
	ID     string         `json:"id"`
	Date   string         `json:"date"`
	Commit string         `json:"commit"`
	Labels archive.Labels `json:"labels"`
}

// values are a weight for each entry. They are spelled out only as each row is
// written, since with generated names nearly all are 0.
type values struct {
	series  *trend.Series
	entries int
}

func (v values) String() string {
	var text strings.Builder
	for i, weight := range v.series.Weights(v.entries) {
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(strconv.FormatUint(weight, 10))
	}
	return text.String()
}

func (v values) MarshalJSON() ([]byte, error) { return json.Marshal(v.series.Weights(v.entries)) }

// Rows returns a row for each function that the filter shows.
func Rows(t *trend.Trend, filter Filter) (rows []Row) {
	for _, s := range t.Sections {
		shown, _ := view.Limit(filter.matching(s), filter.Limit)
		rows = slices.Grow(rows, len(shown))
		for _, f := range shown {
			rows = append(rows, rowOf(s, f))
		}
	}
	return rows
}

func rowOf(s *trend.Section, f *trend.Series) Row {
	row := Row{
		Event: s.Name, Image: f.Image, Function: f.Name, Values: values{f, len(s.Entries)}, Labels: s.Labels, Unit: s.Unit,
		Changes: []Change{}, RowFields: verdict.FieldsOf(f.Rise(), f.Ignored),
	}
	if r := f.Rise(); r != nil {
		row.RegressedOn = &r.Since.Date
	}
	for _, c := range f.Changes() {
		change := Change{Date: c.Date, Commit: c.Commit, PreviousCommit: c.PreviousCommit, Old: compare.Round(c.Old), New: compare.Round(c.New)}
		if change.Old > 0 {
			change.Percent = new(verdict.Percent(100 * (c.New/c.Old - 1)))
		}
		if c.Accepted != "" {
			change.Accepted = &c.Accepted
		}
		row.Changes = append(row.Changes, change)
	}
	return row
}

// FieldsOf returns the gate's verdict, the entries and the total of each section.
func FieldsOf(t *trend.Trend) Fields {
	fields := Fields{Gate: verdict.Gate(t.Verdict), Entries: []Entry{}, Totals: []Row{}}
	for i, s := range t.Sections {
		fields.Totals = append(fields.Totals, rowOf(s, s.Total))
		if i > 0 && s.Entries[0].ID == t.Sections[i-1].Entries[0].ID { // another event of the same series
			continue
		}
		for _, e := range s.Entries {
			fields.Entries = append(fields.Entries, Entry{e.ID, dates.Format(e.Date), e.Commit, e.Labels})
		}
	}
	return fields
}
