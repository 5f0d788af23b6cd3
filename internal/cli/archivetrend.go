package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/archive"
	show "github.com/mkgmon/mkgmon/internal/render/trend"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

const formatHTML format = "html"

func trendCommand() *command {
	own := []param{
		textFlag("match", "", "show only functions that match `REGEXP`; the gate still judges all"),
		limitFlag(),
	}
	return &command{
		Name: "trend", Usage: "show each function's self cost night by night, and when it changed", ArgsUsage: "-a ARCHIVE",
		Description: examples("A regression is a step up that has lasted two nights and still stands. Judging\n"+
			"starts on the seventh night. The entries of one day are repeats of that night.",
			"mkgmon archive trend -a profiles --since 60d --format html -o trend.html"),
		Flags:  archiveFlags(slices.Concat(own, outputFlags(formatMarkdown, formatHTML), judgingFlags())...),
		Action: archiveAction(archive.Reading, (*values).trendOptions, runTrend),
	}
}

type trendOptions struct {
	judging
	title, location string
	judgingFlags    []string // as they were given
	filter          show.Filter
	output          output
}

func (v *values) trendOptions() trendOptions {
	o := trendOptions{
		judging: v.judging(), judgingFlags: v.repeat(judgingFlags()), location: v.path("archive"),
		title: "Trend of " + filepath.Base(v.String("archive")), output: v.output(formatMarkdown, formatHTML),
	}
	o.filter.Limit, o.filter.LimitAdvice = o.output.limit, limitAdvice
	if v.IsSet("match") {
		o.filter.Match = v.pattern("match", v.String("match"))
	}
	return o
}

func runTrend(ctx context.Context, env *environment, a *archive.Archive, o trendOptions) error {
	h, err := readHistory(ctx, env, a, o.judging)
	if err != nil {
		return err
	}
	t, err := h.judge(ctx)
	if err != nil {
		return err
	}
	t.Verdict.Commands = commandsAfterTrend(t.Verdict, o.location, o.judgingFlags)
	if len(t.Sections) == 0 {
		if err := explainEmptyTrend(env.console, len(h.series), o.compare); err != nil {
			return err
		}
	}
	return comparison[show.Fields, show.Row]{
		verdict: t.Verdict, warnings: t.Warnings,
		fields: func() show.Fields { return show.FieldsOf(t) },
		rows:   func() []show.Row { return show.Rows(t, o.filter) },
		report: func() verdict.Report { return show.Report(t, o.filter) },
		page:   show.Page{Title: o.title, Trend: t, Filter: o.filter, Warnings: allAdvised(t.Warnings)}.Write,
	}.finish(ctx, env, o.output)
}

func explainEmptyTrend(con *console, series int, o compare.Options) error {
	nothingSelected := errors.New("no entry with samples is selected; mkgmon archive list shows the entries")
	switch {
	case series > 0 && len(o.Events) > 0:
		return absentEvent(o)
	case o.Gate.IsSet:
		return nothingSelected
	}
	con.warn(nothingSelected)
	return nil
}

func absentEvent(o compare.Options) error {
	return fmt.Errorf("no selected entry has the event %q; leave out --event to see those that there are", o.Events[0])
}
