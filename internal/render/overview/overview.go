// Package overview writes the first page of an archive's site: the state of each series, the worst first.
package overview

import (
	"cmp"
	"embed"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/render/page"
	"github.com/mkgmon/mkgmon/internal/render/trend"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

//go:embed web
var web embed.FS

// These keep the page small, whatever the archive holds. A series' trend has the rest.
const (
	mostOfAnOutcome = 5
	mostWarnings    = 3
	longestText     = 300
)

// A Page is the first page.
type Page struct {
	Title    string
	Series   []Series
	Warnings []string
	// IsStale says that no series has had a night of late.
	IsStale bool
}

// A Series is what the page says of one.
type Series struct {
	Name      string
	LastNight time.Time
	// HasStopped says that other series have gone on without it.
	HasStopped bool
	Verdict    compare.Verdict
	Warnings   []string
	// Trend, FlameGraph and Links have the names of its pages, or "" for one that it lacks.
	// A series without a trend has no verdict either.
	Trend, FlameGraph string
	Links             map[trend.StepKey]trend.Links
}

// states are what a series can be in, the worst first.
var states = []string{"regression", "stopped", "undecided", "accepted", "pass"}

var outcomes = map[compare.Outcome]string{compare.Regression: "regression", compare.Undecided: "undecided", compare.Accepted: "accepted"}

// Named returns the rises that the page names: the largest that are regressions, undecided or accepted.
func Named(v compare.Verdict) (named []*compare.Rise) {
	counts := make(map[compare.Outcome]int)
	for _, r := range v.Rises {
		if counts[r.Outcome]++; outcomes[r.Outcome] != "" && counts[r.Outcome] <= mostOfAnOutcome {
			named = append(named, r)
		}
	}
	return named
}

// These fill web/body.html.

type pageData struct {
	Counts   []count
	Warnings []string
	Series   []seriesData
}

type count struct {
	State  string
	Series int
}

type seriesData struct {
	Name, LastNight, Headline, Trend, FlameGraph string
	States                                       []string
	Rises                                        []riseData
	More                                         string
	Warnings                                     []string
}

type riseData struct {
	Outcome, Label, Plot, Change, Night, Event, Commits, Excuse string
	trend.Links
}

// Write writes the page, which has no scripts.
func (p Page) Write(w io.Writer) error {
	data := pageData{Warnings: safetext.Lines(p.Warnings)}
	var newest string
	for _, s := range p.Series {
		described := describe(s)
		data.Series, newest = append(data.Series, described), max(newest, described.LastNight)
	}
	slices.SortStableFunc(data.Series, func(a, b seriesData) int {
		return cmp.Compare(slices.Index(states, a.States[0]), slices.Index(states, b.States[0]))
	})
	for _, state := range states {
		others := slices.DeleteFunc(slices.Clone(data.Series), func(s seriesData) bool { return slices.Contains(s.States, state) })
		if n := len(data.Series) - len(others); n > 0 {
			data.Counts = append(data.Counts, count{state, n})
		}
	}
	if p.IsStale && newest != "" {
		data.Warnings = append(data.Warnings, "No series has a night after "+newest+".")
	}
	return page.Page[pageData]{Name: "overview", Files: web}.WriteStatic(w, safetext.Line(p.Title), data)
}

func short(text string) string { return runewidth.Truncate(safetext.Line(text), longestText, "…") }

func describe(s Series) seriesData {
	data := seriesData{Name: safetext.Line(s.Name), Headline: verdict.Summarize(s.Verdict).Headline, Trend: s.Trend, FlameGraph: s.FlameGraph}
	if !s.LastNight.IsZero() {
		data.LastNight = s.LastNight.UTC().Format(time.DateOnly)
	}
	if s.Trend == "" {
		data.Headline = "Not judged: an entry cannot be read."
	}
	if s.HasStopped {
		data.Headline = "Other series have gone on without it. As of its last night: " + data.Headline
	}
	for _, warning := range s.Warnings[:min(len(s.Warnings), mostWarnings)] {
		data.Warnings = append(data.Warnings, short(warning))
	}
	is := map[string]bool{string(s.Verdict.Answer()): true, "stopped": s.HasStopped}
	unnamed := 0
	for _, r := range s.Verdict.Rises {
		if state := outcomes[r.Outcome]; state != "" {
			is[state] = true
			unnamed++
		}
	}
	is["pass"] = is["pass"] && !s.HasStopped // that was of nights long gone
	data.States = slices.DeleteFunc(slices.Clone(states), func(state string) bool { return !is[state] })
	data.Rises = risesOf(s)
	if more := unnamed - len(data.Rises) + len(s.Warnings) - len(data.Warnings); more > 0 {
		data.More = view.Plural(uint64(more), "more finding")
	}
	return data
}

func risesOf(s Series) (rises []riseData) {
	named := Named(s.Verdict)
	functions := make([]funcname.Function, len(named))
	for i, r := range named {
		functions[i] = funcname.Function{Name: safetext.Line(r.Name), Image: safetext.Line(r.Image)}
	}
	labels := funcname.Labels(functions)
	for i, r := range named {
		key := trend.KeyOf(r)
		night, _, _ := strings.Cut(r.Since.Date, "T")
		rise := riseData{
			Outcome: outcomes[r.Outcome], Label: short(labels[functions[i]].Text), Plot: key.Plot(), Change: verdict.Change(r.Old, r.New),
			Night: night, Event: short(strings.TrimSuffix(r.Event, " ("+s.Name+")")), Excuse: short(verdict.Excuse(r, s.Verdict.Gate)), Links: s.Links[key],
		}
		if r.Since.Commit+r.Since.PreviousCommit != "" {
			rise.Commits = short(verdict.CommitRange(*r.Since))
		}
		rises = append(rises, rise)
	}
	return rises
}
