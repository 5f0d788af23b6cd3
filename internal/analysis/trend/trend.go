// Package trend follows the self cost of functions over an archive's entries,
// and finds the nights and commits at which it changed.
package trend

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/archive"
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

// Read returns the trend of each series' events.
func Read(ctx context.Context, source Source, all []archive.Series, options compare.Options) (*Trend, error) {
	t := &Trend{Verdict: compare.Verdict{Gate: options.Gate}}
	options.Gate = options.Gate.WithDefaultShare(compare.DefaultMinShare)
	var tables []*match.Table
	for _, series := range all {
		matcher := match.New(options.View)
		err := source.EachTotals(ctx, series.Entries, func(_ int, stored totals.Totals) error {
			matcher.Add(stored.Only(options.Events))
			return nil
		})
		if err != nil {
			return nil, err
		}
		table := matcher.Table()
		tables = append(tables, table)
		t.warnOfMatching(table.Warnings)
		ignored := options.Ignored(table)
		for _, event := range table.Events {
			s := newSection(series, event, table.Functions, ignored, options)
			t.add(s)
			if err := s.findCauses(ctx, source, table, event); err != nil {
				t.Warnings = append(t.Warnings, NoCause{s.Title(), err})
			}
		}
	}
	t.Warnings = append(t.Warnings, options.Unmatched(tables...)...)
	if len(t.Sections) > 0 && !slices.ContainsFunc(t.Sections, func(s *Section) bool { return s.Judged.sum.Samples > 0 }) {
		return nil, compare.AllIgnored{Event: t.Sections[0].Title()}
	}
	return t, context.Cause(ctx)
}

// warnOfMatching keeps the newest few, since an image may be renamed every night.
func (t *Trend) warnOfMatching(warnings []error) {
	const most = 3
	if len(warnings) > most {
		warnings = append(slices.Clone(warnings[len(warnings)-most:]), MoreGuesses{len(warnings) - most})
	}
	t.Warnings = append(t.Warnings, warnings...)
}

func (t *Trend) add(s *Section) {
	t.Sections = append(t.Sections, s)
	t.Warnings = append(t.Warnings, s.warnings...)
	if s.CanJudge() {
		t.Verdict.Add(s.rises()...)
		t.Verdict.Limits = append(t.Verdict.Limits, s.limit)
	}
}

// findCauses compares, for each regression, the stacks of the last good entry
// with those of the entry at its largest step since.
func (s *Section) findCauses(ctx context.Context, source Source, table *match.Table, event *match.Event) error {
	var pairs [][2]int
	byPair := make(map[[2]int][]*compare.Rise)
	for _, f := range s.All() {
		if r := f.Rise(); r != nil && r.Outcome == compare.Regression {
			largest := slices.MaxFunc(f.Fit.Changes[f.Fit.Baseline:], func(a, b Change) int { return cmp.Compare(a.New-a.Old, b.New-b.Old) })
			pair := [2]int{f.Fit.Changes[f.Fit.Baseline].Previous, largest.Entry}
			if byPair[pair] == nil {
				pairs = append(pairs, pair)
			}
			byPair[pair] = append(byPair[pair], r)
		}
	}
	for _, pair := range pairs {
		var parts [2][]compare.Part
		for side, entry := range pair {
			dir, err := source.Profile(ctx, s.Entries[entry])
			if err != nil {
				return err
			}
			stacks := event.EventIn(entry, dir.Profile)
			if stacks == nil {
				return fmt.Errorf("entry %s has totals of the event, but no samples", s.Entries[entry].ID)
			}
			parts[side] = []compare.Part{{View: table.View(entry, dir.Profile), Event: stacks, Scale: 1 / s.Factors[entry]}}
		}
		if err := compare.FindCauses(byPair[pair], parts); err != nil {
			return err
		}
	}
	return nil
}
