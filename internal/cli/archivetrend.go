package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/input"
	show "github.com/mkgmon/mkgmon/internal/render/trend"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

const formatHTML format = "html"

func trendCommand() *command {
	own := []param{
		listFlag("event", "show only the event `NAME`; repeatable"),
		textFlag("match", "", "show only functions that match `REGEXP`; the gate still judges all"),
		listFlag("ignore-label", "put entries that differ only in the label `KEY` in one series; repeatable"),
		boolFlag("mix-labels", "put all selected entries in one series, whatever their labels"),
		limitFlag(),
	}
	return &command{
		Name: "trend", Usage: "show each function's self cost night by night, and when it changed", ArgsUsage: "-a ARCHIVE",
		Description: examples("A regression is a step up that has lasted two nights and still stands. Judging\n"+
			"starts on the seventh night. The entries of one day are repeats of that night.",
			"mkgmon archive trend -a profiles --since 60d --format html -o trend.html"),
		Flags:  archiveFlags(slices.Concat(own, outputFlags(formatMarkdown, formatHTML), gateFlags(), selectionFlags())...),
		Action: archiveAction(archive.Reading, (*values).trendOptions, runTrend),
	}
}

type trendOptions struct {
	title         string
	selection     archive.Selection
	ignoredLabels []string
	mixLabels     bool
	compare       compare.Options
	filter        show.Filter
	output        output
}

func (v *values) trendOptions() trendOptions {
	o := trendOptions{
		title: "Trend of " + filepath.Base(v.String("archive")), selection: v.selection(), compare: v.compareOptions(),
		ignoredLabels: v.names("ignore-label"), mixLabels: v.Bool("mix-labels"), output: v.output(formatMarkdown, formatHTML),
	}
	o.filter.Limit, o.filter.LimitAdvice = o.output.limit, limitAdvice
	if v.IsSet("match") {
		o.filter.Match = v.pattern("match", v.String("match"))
	}
	return o
}

func runTrend(ctx context.Context, env *environment, a *archive.Archive, o trendOptions) error {
	entries, err := trendEntries(ctx, env, a, o)
	if err != nil {
		return err
	}
	all := archive.BySeries(entries, func(key string) bool { return o.mixLabels || slices.Contains(o.ignoredLabels, key) })
	if len(all) > 1 {
		env.infof("The entries have %d sets of labels, and each is a series of its own; see --label, --ignore-label and --mix-labels.", len(all))
	}
	fragmented := trend.CheckLabels(all)
	if fragmented != nil && o.compare.Gate.IsSet {
		return fragmented
	}
	t, err := trend.Read(ctx, a, all, o.compare)
	if err != nil {
		return err
	}
	if fragmented != nil {
		t.Warnings = append(slices.DeleteFunc(t.Warnings, is[trend.TooYoung]), fragmented)
	}
	if len(t.Sections) == 0 {
		if err := explainEmptyTrend(env.console, len(entries), o.compare); err != nil {
			return err
		}
	}
	return comparison[show.Fields, show.Row]{
		verdict: t.Verdict, warnings: t.Warnings,
		fields: func() show.Fields { return show.FieldsOf(t) },
		rows:   func() []show.Row { return show.Rows(t, o.filter) },
		report: func() verdict.Report { return show.Report(t, o.filter) },
		page:   func(w io.Writer) error { return show.WriteHTML(w, o.title, t, o.filter, allAdvised(t.Warnings)) },
	}.finish(ctx, env, o.output)
}

// trendEntries returns the selected entries, with the pruned ones. A gate fails if an unreadable one may be among them.
func trendEntries(ctx context.Context, env *environment, a *archive.Archive, o trendOptions) ([]archive.Entry, error) {
	all, damaged, err := a.History(ctx)
	if err != nil {
		return nil, err
	}
	if err := input.CheckNoneIsHidden(damaged, !o.compare.Gate.IsSet || len(o.selection.IDs) > 0); err != nil {
		return nil, fmt.Errorf("the gate cannot judge: %w", err)
	}
	warnOfDamage(env.console, damaged)
	entries, err := o.selection.From(all)
	warnOfFuture(env.console, entries...)
	return entries, err
}

func explainEmptyTrend(con *console, entries int, o compare.Options) error {
	nothingSelected := errors.New("no entry with samples is selected; mkgmon archive list shows the entries")
	switch {
	case entries > 0 && len(o.Events) > 0:
		return fmt.Errorf("no selected entry has the event %q; leave out --event to see those that there are", o.Events[0])
	case o.Gate.IsSet: // a mistyped label must not pass the gate
		return nothingSelected
	}
	con.warn(nothingSelected)
	return nil
}
