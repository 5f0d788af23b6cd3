package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/diff"
	"github.com/mkgmon/mkgmon/internal/render/flamegraph"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

func diffCommand() *command {
	own := []param{
		repeatsFlag("old"), repeatsFlag("new"),
		boolFlag("normalize", "scale NEW to the total of OLD, for runs of unequal length"),
		limitFlag(),
	}
	return &command{
		Name: "diff", Usage: "show which functions cost more or less than before", ArgsUsage: "OLD NEW",
		Description: examples("Self costs are compared by name, across rebuilds. A change is significant if\n"+
			"neither the machine's speed nor the noise between runs explains it. Three runs\nof each side, recorded by turns, tell a slower program from a slower machine.",
			"mkgmon diff --fail-over 10 monday.out tuesday.out"),
		Operands: []param{operand("OLD or NEW", readsInput)},
		Flags:    inputFlags(slices.Concat(own, outputFlags(formatMarkdown, formatFlameGraph), viewFlags(), metricFlags(), gateFlags(), sampleSelectionFlags())...),
		Action:   action((*values).diffOptions, runDiff),
	}
}

func repeatsFlag(side string) param {
	return pathListFlag(side, readsInput, "take `PROFILE` as a run of "+strings.ToUpper(side)+"; repeatable")
}

// sides returns the old runs and the new. An operand stands for a side that no flag gives.
func (v *values) sides() [2][]string {
	sides := [2][]string{v.StringSlice("old"), v.StringSlice("new")}
	var missing []int
	for i, side := range sides {
		if len(side) == 0 {
			missing = append(missing, i)
		}
	}
	if len(missing) < len(sides) && v.NArg() != len(missing) {
		v.failf("give OLD and NEW, or put --old or --new before each run, as in --old a --old b --new c --new d")
	}
	operands := v.operands(len(missing), len(missing))
	for i, side := range missing {
		sides[side] = operands[i : i+1]
	}
	v.checkStdinIsNamedOnce(slices.Concat(sides[0], sides[1]))
	return sides
}

func (v *values) checkStdinIsNamedOnce(all []string) {
	if stdin := slices.Index(all, "-"); stdin >= 0 && slices.Contains(all[stdin+1:], "-") {
		v.failf("standard input can be read only once; name - once")
	}
}

type diffOptions struct {
	sides     [2][]string
	input     collect.Options
	selection profile.Selection
	compare   compare.Options
	// readingFlags are those that annotate needs to see the same samples.
	readingFlags []string
	metrics      metricOptions
	output       output
}

func (v *values) diffOptions() diffOptions {
	o := diffOptions{
		sides: v.sides(), input: v.inputOptions(), selection: v.sampleSelection(), compare: v.compareOptions(),
		readingFlags: v.repeat(inputFlags(slices.Concat(viewFlags(), sampleSelectionFlags())...)),
		metrics:      v.metricOptions(), output: v.output(formatMarkdown, formatFlameGraph),
	}
	o.compare.View, o.compare.ShowsStacks = v.viewOptions(), o.output.format == formatFlameGraph
	if o.metrics.isWanted && o.output.format == formatFlameGraph {
		v.failf("the flame graph of a difference shows one event at a time; leave out --metrics, or choose another --format")
	}
	o.input.NoTimeline = o.selection.IsAll()
	return o
}

func runDiff(ctx context.Context, env *environment, o diffOptions) (err error) {
	var sides [2]compare.Side
	for i, operands := range o.sides {
		if sides[i], err = loadSide(ctx, env, operands, o); err != nil {
			return err
		}
	}
	d, err := compare.Sides(sides, o.compare, o.compare.Gate.IsNormalized)
	if err != nil {
		return err
	}
	d.Verdict.Commands = commandsAfterDiff(d.Verdict, o.sides, o.readingFlags)
	if o.metrics.isWanted {
		return finishJoined(ctx, env, d, o)
	}
	return comparison[diff.Fields, diff.Row]{
		verdict: d.Verdict, warnings: d.Warnings,
		fields: func() diff.Fields { return diff.FieldsOf(d) },
		rows:   func() []diff.Row { return diff.Rows(d, o.output.limit) },
		report: func() verdict.Report { return diff.Report(d, o.output.limit, limitAdvice) },
		page:   func(w io.Writer) error { return writeDiffGraph(w, d, o.selection) },
	}.finish(ctx, env, o.output)
}

func finishJoined(ctx context.Context, env *environment, d *compare.Diff, o diffOptions) error {
	j, err := d.Join(o.metrics.own)
	if err != nil {
		return err
	}
	return comparison[diff.Fields, diff.JoinedRow]{
		verdict: d.Verdict, warnings: slices.Concat(d.Warnings, j.Set.Warnings),
		fields: func() diff.Fields { return diff.FieldsOf(d) },
		rows:   func() []diff.JoinedRow { return diff.JoinedRows(j, o.output.limit) },
		report: func() verdict.Report { return diff.JoinedReport(d, j, o.output.limit, limitAdvice) },
	}.finish(ctx, env, o.output)
}

func loadSide(ctx context.Context, env *environment, operands []string, o diffOptions) (compare.Side, error) {
	side := compare.Side{Name: strings.Join(operands, ", ")}
	for _, operand := range operands {
		runs, err := loadRuns(ctx, env, operand, o, len(side.Runs) == 0)
		if err != nil {
			return side, err
		}
		side.Runs = append(side.Runs, runs...)
	}
	return side, nil
}

// loadRuns returns the selected samples of each run that an operand names. A side's
// first profile stays in memory, and so does a stream's. The others are read again if their stacks are needed.
func loadRuns(ctx context.Context, env *environment, operand string, o diffOptions, startsSide bool) ([]compare.Run, error) {
	named, err := input.Resolve(ctx, input.Source{Name: operand}, env.inputOptions(o.input))
	if err != nil {
		return nil, err
	}
	runs := make([]compare.Run, len(named))
	for i, each := range named {
		open := func() (*profile.Profile, error) {
			loaded, err := env.readAndWarn(ctx, each, o.input)
			if err != nil {
				return nil, err
			}
			warnOfMissedThreads(env.console, each.Name, loaded.Profile, o.selection)
			return input.Select(ctx, each.Name, loaded.Profile, o.selection)
		}
		p, err := open()
		if err != nil {
			return nil, err
		}
		runs[i] = compare.NewRun(each.Name, p, o.compare.View)
		date, from := dateFrom(input.FileTime(each.Name), p.Logs)
		runs[i].Date = date
		if each.Entry != nil {
			runs[i].Entry = each.Entry.ID
			if from != fromLog {
				runs[i].Date = each.Entry.Date
			}
		}
		if (i > 0 || !startsSide) && !input.IsReadOnce(operand) {
			runs[i].Open = func() (*profile.Profile, error) {
				defer func(was bool) { env.quiet = was }(env.quiet)
				env.quiet = true // its warnings were given
				return open()
			}
		}
	}
	return runs, nil
}

func writeDiffGraph(w io.Writer, d *compare.Diff, s profile.Selection) error {
	return flamegraph.Difference{Diff: d, Selection: s, Warnings: allAdvised(d.Warnings)}.Write(w)
}
