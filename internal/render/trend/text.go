package trend

import (
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/render/table"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

const maxSparkWidth = 30

// Report returns the trend for people.
func Report(t *trend.Trend, filter Filter) verdict.Report {
	report := verdict.Report{Verdict: t.Verdict}
	for _, s := range t.Sections {
		shown, note := filter.Shown(s)
		section := verdict.Table{Heading: heading(s), Note: note, Columns: []table.Column{
			{Heading: "TREND", Fit: table.Word}, {Heading: "LATEST"}, {Heading: "REGRESSED", Fit: table.Word},
			{Heading: "FUNCTION", Fit: table.Name}, {Heading: "IMAGE", Fit: table.Path},
		}}
		for _, f := range shown {
			recorded, lastDay := f.Weights(len(s.Entries)), s.Days[len(s.Days)-1]
			latest := view.Weight(recorded[lastDay[len(lastDay)-1]], s.Unit)
			section.Rows = append(section.Rows, []string{sparkline(s, recorded), latest, regressed(s, f), f.Name, f.Image})
			if f.Rise() != nil {
				section.Changed = append(section.Changed, section.Rows[len(section.Rows)-1])
			}
		}
		report.Tables = append(report.Tables, section)
	}
	return report
}

func heading(s *trend.Section) string {
	entries := slices.Concat(s.Days...)
	nights := view.Plural(uint64(len(s.Days)), "night")
	if len(entries) > len(s.Days) {
		nights += " of " + view.Plural(uint64(len(entries)), "run") + " in all"
	}
	return fmt.Sprintf("%s: %s, %s to %s", s.Title(), nights, dates.Format(s.Entries[entries[0]].Date), dates.Format(s.Entries[entries[len(entries)-1]].Date))
}

func regressed(s *trend.Section, f *trend.Series) string {
	r, accepted := f.Rise(), s.AcceptedRises(f)
	switch {
	case f.Ignored:
		return "ignored"
	case r == nil && len(accepted) > 0:
		r = accepted[len(accepted)-1]
		return r.Since.Date + " " + verdict.Change(r.Old, r.New) + " accepted"
	case r == nil:
		return ""
	}
	return r.Since.Date + " " + verdict.Change(r.Old, r.New)
}

// sparkline shows the recorded costs. It is scaled from zero, so that noise looks as small as it is.
func sparkline(s *trend.Section, recorded []uint64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	var means []float64
	for days := range slices.Chunk(s.Days, (len(s.Days)+maxSparkWidth-1)/maxSparkWidth) {
		var weights []float64
		for _, entry := range slices.Concat(days...) {
			weights = append(weights, float64(recorded[entry]))
		}
		means = append(means, noise.Average(weights))
	}
	line, top := make([]rune, len(means)), max(slices.Max(means), 1e-9)
	for i, mean := range means {
		line[i] = bars[int(mean/top*float64(len(bars)-1)+0.5)]
	}
	return string(line)
}
