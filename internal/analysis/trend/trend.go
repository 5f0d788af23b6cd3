// Package trend follows the self cost of functions over an archive's entries,
// and finds the nights and commits at which it changed.
package trend

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A Source holds entries, as an archive does.
type Source interface {
	EachTotals(ctx context.Context, entries []archive.Entry, visit func(i int, t totals.Totals) error) error
	Profile(ctx context.Context, e archive.Entry) (profdir.Dir, error)
}

// A Trend is the sections of some series of entries, and the gate's verdict on all.
type Trend struct {
	Sections []*Section
	Verdict  compare.Verdict
	Warnings []error
}

// Read returns the trend of each series' events, in which the accepted steps are no regressions.
func Read(ctx context.Context, source Source, all []archive.Series, options compare.Options, accepted ...archive.Acceptance) (*Trend, error) {
	t := &Trend{Verdict: compare.NewVerdict(options)}
	options.Gate = options.Gate.WithDefaultShare(compare.DefaultMinShare)
	var tables []*match.Table
	for _, series := range all {
		matcher := match.New(options.View)
		cpus := make([][]string, len(series.Entries))
		err := source.EachTotals(ctx, series.Entries, func(i int, stored totals.Totals) error {
			cpus[i] = stored.CPUs
			matcher.Add(stored.Only(options.Events))
			return nil
		})
		if err != nil {
			return nil, err
		}
		table := matcher.Table()
		tables = append(tables, table)
		t.warnOfMatching(table.Warnings)
		t.warnOfProcessors(series, cpus)
		ignored := options.Ignored(table)
		for _, event := range table.Events {
			s := newSection(series, event, table, ignored, options, accepted)
			t.add(s)
			if err := s.findCauses(ctx, source, table, event); err != nil {
				t.Warnings = append(t.Warnings, fmt.Errorf("%s: a regression is shown without its callers: %w", s.Title(), err))
			}
		}
	}
	t.noteUnjudged()
	t.Warnings = append(t.Warnings, options.Unmatched(tables...)...)
	if len(t.Sections) > 0 && !slices.ContainsFunc(t.Sections, func(s *Section) bool { return s.Judged.sum.Samples > 0 }) {
		return nil, compare.AllIgnored{Event: t.Sections[0].Title()}
	}
	return t, context.Cause(ctx)
}

// noteUnjudged keeps the sections that are judged from passing for the others,
// but for those that ended a week or more before the latest night that is judged.
func (t *Trend) noteUnjudged() {
	const week = 7 * 24 * 60 * 60
	var latest int64
	for _, s := range t.Sections {
		if s.CanJudge() {
			latest = max(latest, s.lastDay(s.Nights))
		}
	}
	for _, s := range t.Sections {
		if s.unjudged != nil && s.lastDay(s.Days) > latest-week {
			t.Verdict.Unjudged = append(t.Verdict.Unjudged, s.unjudged)
		}
	}
}

// warnOfMatching keeps the newest few, since an image may be renamed every night.
func (t *Trend) warnOfMatching(warnings []error) {
	const most = 3
	if len(warnings) > most {
		older := len(warnings) - most
		warnings = append(slices.Clone(warnings[older:]), fmt.Errorf("images were renamed or replaced %s before that", view.Plural(uint64(older), "time")))
	}
	t.Warnings = append(t.Warnings, warnings...)
}

// warnOfProcessors tells of the latest change of processor in a series.
func (t *Trend) warnOfProcessors(series archive.Series, cpus [][]string) {
	var later int
	for i, models := range slices.Backward(cpus) {
		if len(models) == 0 {
			continue
		}
		if later > 0 && !slices.Equal(models, cpus[later]) {
			first, what := series.Entries[later], "the processor"
			if len(first.Labels) > 0 {
				what += " of " + first.Labels.String()
			}
			t.Warnings = append(t.Warnings, fmt.Errorf("%s changed on %s from %s to %s, on which unchanged code may cost more or less",
				what, dates.Format(first.Date), strings.Join(models, " and "), strings.Join(cpus[later], " and ")))
			return
		}
		later = i
	}
}

func (t *Trend) add(s *Section) {
	t.Sections = append(t.Sections, s)
	t.Warnings = append(t.Warnings, s.warnings...)
	if s.CanJudge() {
		t.Verdict.Add(s.Rises()...)
		t.Verdict.Limits = append(t.Verdict.Limits, s.limit)
	}
}

// entriesAround returns an entry from before a series' rise, and one from its largest
// step since. They are the nearest that prune has left their stacks.
func (s *Section) entriesAround(f *Fit) (pair [2]int, ok bool) {
	size := func(c Change) float64 {
		if c.Accepted != "" {
			return 0
		}
		return c.New - c.Old
	}
	largest := slices.MaxFunc(f.Changes[f.Baseline:], func(a, b Change) int { return cmp.Compare(size(a), size(b)) })
	good := slices.Concat(s.Nights[f.Levels[f.Baseline].From:]...)
	bad := slices.DeleteFunc(slices.Clone(good), func(i int) bool { return i < largest.Entry || s.Entries[i].IsPruned() })
	good = slices.DeleteFunc(good, func(i int) bool { return i > f.Changes[f.Baseline].Previous || s.Entries[i].IsPruned() })
	if len(good) == 0 || len(bad) == 0 {
		return pair, false
	}
	return [2]int{good[len(good)-1], bad[0]}, true
}

// findCauses compares, for each regression, the stacks of the entries around it.
func (s *Section) findCauses(ctx context.Context, source Source, table *match.Table, event *match.Event) error {
	var pairs [][2]int
	byPair := make(map[[2]int][]*compare.Rise)
	for _, f := range s.All() {
		if r := f.Rise(); r != nil && r.Outcome == compare.Regression {
			pair, ok := s.entriesAround(f.Fit)
			if !ok {
				continue
			}
			r.Entries = [2]string{s.Entries[pair[0]].ID, s.Entries[pair[1]].ID}
			if byPair[pair] == nil {
				pairs = append(pairs, pair)
			}
			byPair[pair] = append(byPair[pair], r)
		}
	}
	for _, pair := range pairs {
		var parts [2][]compare.Part
		for side, entry := range pair {
			run := compare.Run{Name: "entry " + s.Entries[entry].ID, Open: func() (*profile.Profile, error) {
				dir, err := source.Profile(ctx, s.Entries[entry])
				return dir.Profile, err
			}}
			parts[side] = []compare.Part{compare.NewPart(table, event, entry, run, 1/s.Factors[entry])}
		}
		if err := compare.FindCauses(s.Name, byPair[pair], parts); err != nil {
			return err
		}
	}
	return nil
}
