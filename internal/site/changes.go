package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/errlist"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/render/flamegraph"
	"github.com/mkgmon/mkgmon/internal/render/overview"
	"github.com/mkgmon/mkgmon/internal/render/sidebyside"
	plots "github.com/mkgmon/mkgmon/internal/render/trend"
)

// These bound the changes of a series that get pages, since each takes two whole profiles.
const (
	mostChanges = 20
	// leastShare is of the total. In a year, noise alone makes many smaller steps.
	leastShare = 0.01
)

// A change is a step of a function or of the total, with an entry from before it and one from after.
type change struct {
	plots.StepKey
	event   string
	entries [2]archive.Entry
}

// changesOf returns the steps that the first page names, then the newest of the large ones on the trend's.
func (s *seriesPages) changesOf(t *trend.Trend) []change {
	named := overview.Named(t.Verdict)
	rank := make(map[plots.StepKey]int)
	for i, r := range named {
		rank[plots.KeyOf(r)] = len(named) - i
	}
	var all []change
	for _, section := range t.Sections {
		totals := section.Judged.Weights(len(section.Entries))
		shown, _ := s.Filter.Shown(section)
		for _, f := range shown {
			var dates []string
			for _, c := range f.Changes() {
				if math.Abs(c.New-c.Old) >= leastShare*float64(totals[c.Entry]) {
					dates = append(dates, c.Date)
				}
			}
			if r := section.Standing(f); r != nil && rank[plots.KeyOf(r)] > 0 && !slices.Contains(dates, r.Since.Date) {
				dates = append(dates, r.Since.Date)
			}
			for _, date := range dates {
				if entries, ok := section.Around(f, date); ok {
					all = append(all, change{plots.StepKey{Section: section.Title(), Image: f.Image, Function: f.Name, Date: date}, section.Name, entries})
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b change) int { return cmp.Or(rank[b.StepKey]-rank[a.StepKey], cmp.Compare(b.Date, a.Date)) })
	return all[:min(len(all), mostChanges)]
}

// publishChanges writes the differential flame graph of each change, and its function's lines.
func (s *seriesPages) publishChanges(ctx context.Context, t *trend.Trend) (map[plots.StepKey]plots.Links, error) {
	changes := s.changesOf(t)
	pairOf := func(c change) string { return c.entries[0].ID + c.entries[1].ID }
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(pairOf(a), pairOf(b)) })
	links := make(map[plots.StepKey]plots.Links)
	var load loader
	for i, c := range changes {
		if i == 0 || pairOf(c) != pairOf(changes[i-1]) {
			load = s.loaderOf(ctx, c.entries)
		}
		name := func(kind string, parts ...string) string {
			return fmt.Sprintf("%s-%.10s-%s", c.entries[1].Date.UTC().Format(time.DateOnly), digest(append(parts, pairOf(c), c.event)...), kind)
		}
		var l plots.Links
		var err error
		l.Difference, err = s.putOf(ctx, name("diff"), "the difference", c.entries[:], func(w io.Writer) error { return s.writeDifference(w, c, load) })
		if err == nil && c.Image != "" && c.Function != symtab.Unknown {
			l.Lines, err = s.putOf(ctx, name("lines", c.Image, c.Function), "the lines of "+c.Function+" in the entry", c.entries[:],
				func(w io.Writer) error { return s.writeLines(w, c, load) })
		}
		if err != nil {
			return nil, err
		}
		links[c.StepKey] = l
	}
	return links, nil
}

// A loader compares two entries, and puts an event first.
type loader func(o compare.Options, event string) (*compare.Diff, error)

// loaderOf reads the entries once, when they are first needed.
func (s *seriesPages) loaderOf(ctx context.Context, entries [2]archive.Entry) loader {
	read := sync.OnceValues(func() (profiles [2]*profile.Profile, err error) {
		for i, e := range entries {
			dir, err := s.Archive.Profile(ctx, e)
			if err != nil {
				return profiles, err
			}
			profiles[i] = dir.Profile
		}
		return profiles, nil
	})
	return func(o compare.Options, event string) (*compare.Diff, error) {
		profiles, err := read()
		if err != nil {
			return nil, err
		}
		var sides [2]compare.Side
		for i, p := range profiles {
			name := s.nameOf(entries[i])
			sides[i] = compare.Side{Name: name, Runs: []compare.Run{compare.NewRun(name, p, o.View)}}
		}
		d, err := compare.Sides(sides, o, o.Gate.IsNormalized)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(d.Events, func(e *compare.EventDiff) bool { return e.Name == event }); i > 0 {
			d.Events[0], d.Events[i] = d.Events[i], d.Events[0]
		}
		return d, nil
	}
}

func (s *seriesPages) writeDifference(w io.Writer, c change, load loader) error {
	o := s.Options
	o.ShowsStacks = true
	o.Gate.IsSet = false // the gate judged all nights, and knows what is accepted: two of them must not speak for it
	d, err := load(o, c.event)
	if err != nil {
		return err
	}
	return flamegraph.Difference{Diff: d, Warnings: s.Advised(d.Warnings)}.Write(w)
}

var errNoCode = errors.New("the entry does not keep its code")

func (s *seriesPages) writeLines(w io.Writer, c change, load loader) error {
	d, err := load(compare.Options{Events: s.Options.Events, View: view.Options{Inline: true}}, c.event)
	if err != nil {
		return err
	}
	o := annotate.Options{
		Function: c.Function, Images: view.ImageFilter{c.Image}, Sources: annotate.Sources{KeptOnly: true},
		CodeIsOptional: true, OpenCode: func(*profile.Image) (annotate.Code, error) { return nil, errNoCode },
	}
	options := func(int, string, *profile.Profile) annotate.Options { return o }
	comparisons, warnings, err := d.Lines(options)
	if annotate.IsAbsent(err) { // the image has been renamed since
		o.Images = nil
		comparisons, warnings, err = d.Lines(options)
	}
	if err != nil {
		return err
	}
	return sidebyside.Write(w, comparisons, d.Names, profile.Selection{}, errlist.Messages(warnings))
}
