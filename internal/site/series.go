package site

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/errlist"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/flamegraph"
	"github.com/mkgmon/mkgmon/internal/render/overview"
	plots "github.com/mkgmon/mkgmon/internal/render/trend"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

// seriesPages makes the pages of one series.
type seriesPages struct {
	*publisher
	series archive.Series
	// past leaves out the entries that are dated in the future, unless all are.
	past        archive.Series
	title, stem string // the stem starts the names of its files

	summary  overview.Series
	failures []error
	unread   error // why there is no trend
}

var notInAName = lazy.Regexp(`[^a-z0-9]+`)

func newSeriesPages(p *publisher, series archive.Series) *seriesPages {
	s := &seriesPages{publisher: p, series: series, past: series, title: cmp.Or(series.Labels.String(), "without labels")}
	if future := slices.IndexFunc(series.Entries, func(e archive.Entry) bool { return e.IsFuture(p.Now) }); future > 0 {
		s.past.Entries = series.Entries[:future]
	}
	words := strings.Trim(notInAName().ReplaceAllString(strings.ToLower(series.Labels.String()), "-"), "-")
	s.stem = fmt.Sprintf("%.40s-%.10s", cmp.Or(words, "series"), digest(fmt.Sprintf("%q", map[string]string(series.Labels))))
	s.summary.Name = s.title
	if last := s.past.Entries[len(s.past.Entries)-1]; !last.IsFuture(p.Now) {
		s.summary.LastNight = last.Date
	}
	return s
}

func (s *seriesPages) publish(ctx context.Context) error {
	t, err := trend.Read(ctx, s.Archive, []archive.Series{s.series}, s.Options, s.Accepted...)
	if _, isAllIgnored := errors.AsType[compare.AllIgnored](err); isAllIgnored {
		t = &trend.Trend{Warnings: []error{err}}
	} else if _, isUnread := errors.AsType[*archive.EntryError](err); isUnread {
		return s.publishUnjudged(ctx, err)
	} else if err != nil {
		return err
	}
	t.Verdict.Commands = s.Commands(s.series, t.Verdict)
	links, err := s.publishChanges(ctx, t)
	if err != nil {
		return err
	}
	if s.summary.FlameGraph, err = s.publishLatest(ctx); err != nil {
		return err
	}
	s.summary.Trend, s.summary.Verdict, s.summary.Links = s.stem+"-trend.html", t.Verdict, links
	s.summary.Warnings = s.Advised(slices.Concat(t.Warnings, s.failures))
	return s.put(ctx, s.summary.Trend, plots.Page{Title: "Trend of " + s.title, Trend: t, Filter: s.Filter, Warnings: s.summary.Warnings, Links: links}.Write)
}

// publishUnjudged gives no trend, since one without the unreadable entry might pass where the gate would not.
func (s *seriesPages) publishUnjudged(ctx context.Context, cause error) (err error) {
	s.unread = fmt.Errorf("the series %s is not judged: %w", s.title, cause)
	s.summary.FlameGraph, err = s.publishLatest(ctx)
	s.summary.Warnings = s.Advised(append([]error{cause}, s.failures...))
	return err
}

// putOf is put for a page of some entries' stacks, which are read only if it is out of date. It returns
// the page's name, or "" if that cannot be made: one damaged entry must not hold up the whole site.
func (s *seriesPages) putOf(ctx context.Context, name, what string, entries []archive.Entry, render func(io.Writer) error) (string, error) {
	name = s.stem + "-" + name + ".html"
	parts := slices.Concat(s.Recipe, []string{s.Title, s.Location})
	for _, e := range entries {
		parts = append(parts, e.Checksum)
	}
	madeOf := digest(parts...)
	if isThere, err := s.folder.keep(name, madeOf); isThere || err != nil {
		return name, err
	}
	var html bytes.Buffer
	if err := render(&html); err != nil {
		failure := fmt.Errorf("the site lacks %s of %s: %v", what, s.nameOf(entries[len(entries)-1]), err) //nolint:errorlint // the advice for the cause is about other commands
		// Several changes may share a difference.
		s.failures = errlist.AppendNew(s.failures, failure)
		return "", context.Cause(ctx)
	}
	return name, s.write(ctx, name, madeOf, html.Bytes())
}

// nameOf is what pages call an entry.
func (s *seriesPages) nameOf(e archive.Entry) string {
	name := strings.TrimSpace(s.series.Labels.String() + " " + e.Date.UTC().Format(time.DateOnly))
	if e.Commit != "" {
		name += " (" + verdict.ShortCommit(e.Commit) + ")"
	}
	return name
}

// publishLatest writes the flame graph of what ARCHIVE@latest names: the last run, with its repeats.
func (s *seriesPages) publishLatest(ctx context.Context) (string, error) {
	whole := slices.DeleteFunc(slices.Clone(s.series.Entries), archive.Entry.IsPruned)
	latest, _ := archive.Selector{Which: "latest"}.From(whole, s.Now) // it fails only by finding none
	if len(latest) == 0 {
		return "", nil
	}
	return s.putOf(ctx, "latest", "the flame graph", latest, func(w io.Writer) error {
		sum := profile.Sum{StackBudget: profile.DefaultStackBudget}
		for _, e := range latest {
			dir, err := s.Archive.Profile(ctx, e)
			if err != nil {
				return err
			}
			if err := sum.Add(ctx, dir.Profile); err != nil {
				return err
			}
		}
		p, err := sum.Total(ctx)
		if err != nil {
			return err
		}
		events := slices.DeleteFunc(slices.Clone(p.Events), func(e *profile.Event) bool { return !profile.EventMatches(s.Options.Events, e.Name) })
		slices.SortStableFunc(events, func(a, b *profile.Event) int { return cmp.Compare(b.Kept().Samples, a.Kept().Samples) })
		// Only a single entry has a timeline, beside which the command is shown.
		report := flamegraph.Command{Start: "mkgmon report", Choices: map[string]string{}, Profile: safetext.ShellWord(s.Location + "@" + latest[0].ID)}
		return flamegraph.Graph{Title: s.nameOf(latest[0]), View: view.New(p, view.Options{}), Events: events, Command: report}.Write(w)
	})
}
