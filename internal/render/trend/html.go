package trend

import (
	"embed"
	"io"
	"math"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/render/page"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
	"github.com/mkgmon/mkgmon/process"
)

//go:embed web
var web embed.FS

// bandWidth is the deviations of one night that the noise band reaches to either side.
const bandWidth = 2

// These types are those of web/model.js, which describes their fields.

type pageData struct {
	Verdict  verdict.Summary `json:"verdict"`
	Warnings []string        `json:"warnings"`
	Sections []pageSection   `json:"sections"`
}

type pageSection struct {
	Title   string       `json:"title"`
	Heading string       `json:"heading"`
	Unit    process.Unit `json:"unit"`
	Ignores bool         `json:"ignores"`
	Labels  []string     `json:"labels"`
	Days    int          `json:"days"`
	Gaps    []gap        `json:"gaps"`
	Runs    []pageRun    `json:"runs"`
	Plots   []plot       `json:"plots"`
	Note    string       `json:"note"`
}

type gap struct {
	From int `json:"from"`
	To   int `json:"to"`
	Days int `json:"days"`
}

type pageRun struct {
	Day    int     `json:"day"`
	Date   string  `json:"date"`
	Commit string  `json:"commit"`
	Factor float64 `json:"factor"`
	Judged bool    `json:"judged"`
}

type plot struct {
	Key      string      `json:"key"`
	Function string      `json:"function"`
	Label    string      `json:"label"`
	Image    string      `json:"image"`
	Values   []uint64    `json:"values"`
	Levels   []plotLevel `json:"levels"`
	Steps    []plotStep  `json:"steps"`
	Standing string      `json:"standing"`
	Excuse   string      `json:"excuse"`
}

type plotLevel struct {
	From   int    `json:"from"`
	To     int    `json:"to"`
	Weight uint64 `json:"weight"`
	Low    uint64 `json:"low"`
	High   uint64 `json:"high"`
}

type plotStep struct {
	Change
	Links
	Day    int  `json:"day"`
	Stands bool `json:"stands"`
}

// A Page is the plots of a trend.
type Page struct {
	*trend.Trend
	Title  string
	Filter Filter
	// Warnings are the trend's, as the terminal has them.
	Warnings []string
	// Links is set for a page of a site.
	Links map[StepKey]Links
}

// Write writes a page that needs nothing but itself.
func (pg Page) Write(w io.Writer) error {
	data := pageData{Verdict: safeSummary(verdict.Summarize(pg.Verdict)), Warnings: safetext.Lines(pg.Warnings), Sections: []pageSection{}}
	for _, s := range pg.Sections {
		data.Sections = append(data.Sections, pg.sectionOf(s))
	}
	return page.Page[pageData]{Name: "trend", Files: web}.Write(w, safetext.Line(pg.Title), data)
}

// placeDays returns the place of each day that has a run, on an axis of days.
// A gap that would leave the runs no room is drawn shorter, and is listed.
func placeDays(s *trend.Section) (places []int, shortened []gap) {
	const day, month = 24 * time.Hour, 31
	dateOf := func(i int) time.Time { return s.Entries[s.Days[i][0]].Date.Truncate(day) }
	places, shortened = make([]int, len(s.Days)), []gap{}
	for i := 1; i < len(places); i++ {
		missed := max(0, int(dateOf(i).Sub(dateOf(i-1))/day)-1)
		drawn := min(missed, max(month, len(places)/2))
		places[i] = places[i-1] + drawn + 1
		if drawn < missed {
			shortened = append(shortened, gap{places[i-1] + 1, places[i] - 1, missed})
		}
	}
	return places, shortened
}

func safeSummary(w verdict.Summary) verdict.Summary {
	w.Headline, w.Reasons, w.Notes = safetext.Line(w.Headline), safetext.Lines(w.Reasons), safetext.Lines(w.Notes)
	w.Commands = safetext.Lines(w.Commands)
	return w
}

func (pg Page) sectionOf(s *trend.Section) pageSection {
	shown, note := pg.Filter.Shown(s)
	section := pageSection{Title: safetext.Line(s.Title()), Heading: safetext.Line(heading(s)), Unit: s.Unit, Labels: []string{}, Note: note}
	for key, value := range s.Labels {
		section.Labels = append(section.Labels, safetext.Line(key+"="+value))
	}
	slices.Sort(section.Labels)
	places, gaps := placeDays(s)
	section.Days, section.Gaps = places[len(places)-1]+1, gaps
	section.Ignores = slices.ContainsFunc(s.Functions, func(f *trend.Series) bool { return f.Ignored })
	dayOf, judged := make([]int, len(s.Entries)), slices.Concat(s.Nights...)
	for night, entries := range s.Days {
		day := places[night]
		for _, i := range entries {
			dayOf[i] = day
			_, isJudged := slices.BinarySearch(judged, i)
			e := s.Entries[i]
			section.Runs = append(section.Runs, pageRun{day, dates.Format(e.Date), safetext.Line(e.Commit), math.Round(1e4*s.Factors[i]) / 1e4, isJudged})
		}
	}
	shown[0] = s.Judged // its levels are those of the functions that are not ignored
	var functions []funcname.Function
	for _, f := range shown {
		p := pg.plotOf(s, f, dayOf)
		section.Plots, functions = append(section.Plots, p), append(functions, funcname.Function{Name: p.Function, Image: p.Image})
	}
	labels := funcname.Labels(functions)
	for i, f := range functions {
		section.Plots[i].Label = labels[f].Text
	}
	return section
}

func (pg Page) plotOf(s *trend.Section, f *trend.Series, dayOf []int) plot {
	key := StepKey{Section: s.Title(), Image: f.Image, Function: f.Name}
	p := plot{
		Key: key.Plot(), Function: safetext.Line(f.Name), Image: safetext.Line(f.Image),
		Levels: []plotLevel{}, Steps: []plotStep{},
	}
	recorded := f.Weights(len(s.Entries))
	for _, entry := range slices.Concat(s.Days...) {
		p.Values = append(p.Values, recorded[entry])
	}
	if f.Fit == nil {
		return p
	}
	for _, l := range f.Fit.Levels {
		bound := func(deviations float64) uint64 {
			return compare.Round(f.Fit.Noise.Weight(f.Fit.Noise.Stabilize(l.Weight) + deviations))
		}
		p.Levels = append(p.Levels, plotLevel{
			dayOf[s.Nights[l.From][0]], dayOf[s.Nights[l.To-1][0]], compare.Round(l.Weight), bound(-bandWidth), bound(bandWidth),
		})
	}
	r := f.Rise()
	for i, change := range rowOf(s, f).Changes {
		stands := r != nil && i >= f.Fit.Baseline && change.New > change.Old
		change.Commit, change.PreviousCommit = safetext.Line(change.Commit), safetext.Line(change.PreviousCommit)
		if change.Accepted != nil {
			change.Accepted = new(safetext.Line(*change.Accepted))
		}
		key.Date = change.Date
		p.Steps = append(p.Steps, plotStep{change, pg.Links[key], dayOf[f.Fit.Changes[i].Entry], stands})
	}
	if r != nil {
		p.Standing, p.Excuse = verdict.Change(r.Old, r.New)+" since "+r.Since.Date, verdict.Excuse(r, pg.Verdict.Gate)
	}
	return p
}
