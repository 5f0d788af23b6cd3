package cli

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
	show "github.com/mkgmon/mkgmon/internal/render/trend"
	"github.com/mkgmon/mkgmon/internal/site"
)

func publishCommand() *command {
	return &command{
		Name: "publish", Usage: "write a static site: the state of each series, its trend, and what changed", ArgsUsage: "-a ARCHIVE -o DIR",
		Description: examples("The site starts at index.html, and opens from the folder or any file server. Running\n"+
			"it again rewrites only what changed, and leaves your own files alone. It judges as\ntrend does, but a regression does not change its exit status.",
			"mkgmon archive publish -a profiles --fail-over 10 -o site"),
		Flags:  archiveFlags(append(publishingFlags(), pathFlag("output o", writesDir, "", "write the site in `DIR`"))...),
		Action: archiveAction(archive.Reading, (*values).publishOptions, runPublish),
	}
}

// publishingFlags are judgingFlags without the exit status.
func publishingFlags() []param {
	flags := slices.DeleteFunc(judgingFlags(), func(p param) bool { return p.name == "fail-undecided" })
	flags[slices.IndexFunc(flags, func(p param) bool { return p.name == "fail-over" })].usage = "count only a regression of more than `PERCENT`"
	return flags
}

type publishOptions struct {
	judging
	dir, location string
	judgingFlags  []string // as they were given, but for those that choose a series
	recipe        []string
}

func (v *values) publishOptions() publishOptions {
	v.required("output")
	o := publishOptions{judging: v.judging(), dir: v.path("output"), location: v.path("archive")}
	o.judgingFlags = v.repeat(slices.DeleteFunc(publishingFlags(), func(p param) bool { return p.name == "label" }))
	// A page is no different for another selection of the same entries.
	o.recipe = v.repeat(slices.DeleteFunc(publishingFlags(), func(p param) bool { return p.heading == selectionFlags()[0].heading }))
	o.isStrict = false // the site says what is amiss
	if o.dir == "-" {
		v.reject("output", "-", "a site is a folder, and cannot go to standard output")
	}
	return o
}

func runPublish(ctx context.Context, env *environment, a *archive.Archive, o publishOptions) error {
	first := filepath.Join(o.dir, site.FirstPage)
	if err := env.checkOutput(first); err != nil {
		return err
	}
	raiseAllowance(publishAllowance)
	h, err := readHistory(ctx, env, a, o.judging)
	if err != nil {
		return err
	}
	if len(h.series) == 0 && !o.selection.IsEmpty() { // a slip must not empty the site
		return archive.ErrNoneSelected
	}
	if err := checkEvents(ctx, h); err != nil {
		return err
	}
	s := site.Site{
		Title: filepath.Base(o.location), Location: o.location, Now: time.Now(),
		Archive: a, Series: h.series, Accepted: h.accepted, Options: h.options,
		Filter: show.Filter{Limit: defaultRows, LimitAdvice: "mkgmon archive trend --limit 0 shows all"},
		Recipe: append([]string{version()}, o.recipe...), Commands: o.commandsAfter, Advised: allAdvised,
	}
	for _, d := range h.damaged {
		s.Warnings = append(s.Warnings, leftOut(d))
	}
	if h.fragmented != nil {
		env.warn(h.fragmented)
		s.Warnings = append(s.Warnings, h.fragmented)
	}
	result, err := s.Publish(ctx, o.dir)
	if err != nil {
		return err
	}
	env.warnAll(result.Warnings)
	env.infof("Wrote %s and removed %d. The site starts at %s.", view.Plural(uint64(result.Written), "page"), result.Removed, first)
	if len(result.Unjudged) > 0 {
		env.warnAll(result.Unjudged[1:])
		return result.Unjudged[0]
	}
	return nil
}

// checkEvents refuses an --event that no entry has, before a page is replaced by an empty one.
func checkEvents(ctx context.Context, h history) error {
	if len(h.options.Events) == 0 {
		return nil
	}
	found, absent := errors.New("found"), absentEvent(h.options)
	for _, series := range h.series {
		err := h.archive.EachTotals(ctx, series.Entries, func(_ int, t totals.Totals) error {
			if len(t.Only(h.options.Events).Events) > 0 {
				return found
			}
			return nil
		})
		switch {
		case errors.Is(err, found):
			return nil
		case is[*archive.EntryError](err): // that entry may have it, and so may another series
			absent = err
		case err != nil:
			return err
		}
	}
	return absent
}

// commandsAfter returns commands that accept a regression in this series and no other.
func (o publishOptions) commandsAfter(series archive.Series, v compare.Verdict) []string {
	flags, labels := slices.Clone(o.judgingFlags), maps.Clone(series.Labels)
	maps.Copy(labels, o.selection.Labels)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		flags = append(flags, "--label", key+"="+labels[key])
	}
	if !o.mixLabels && len(o.ignoredLabels) == 0 && !o.selection.ExactLabels {
		flags = append(flags, "--exact-labels")
	}
	return commandsAfterTrend(v, o.location, flags)
}
