package cli

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/errlist"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/sidebyside"
	"github.com/mkgmon/mkgmon/internal/render/text"
	"github.com/mkgmon/mkgmon/internal/symbol"
)

// runAnnotateOld matches events, images and names as diff does, so that a name from a verdict means the same here.
func runAnnotateOld(ctx context.Context, env *environment, o annotateOptions) (err error) {
	var sides [2]compare.Side
	var options [2]annotateOptions
	var resolvers [2]*symbol.Resolver
	dates := make(map[string]time.Time) // by the name of a run
	matching := compare.Options{Events: o.events, View: view.Options{Inline: true, NoDemangle: o.View.NoDemangle}}
	for i, operands := range [2][]string{o.old, {o.path}} {
		options[i] = o
		defer env.keepTarball(&options[i].input.Locate)()
		if sides[i], err = loadSide(ctx, env, operands, diffOptions{input: o.input, selection: o.selection, compare: matching}); err != nil {
			return err
		}
		for _, run := range sides[i].Runs {
			dates[run.Name] = run.Date
		}
		if !o.wantsCode() {
			continue
		}
		if resolvers[i], err = symbol.NewResolver(ctx, options[i].input.Locate); err != nil {
			return err
		}
		defer resolvers[i].Close()
	}
	if len(o.oldSources.Dirs) > 0 {
		options[0].Sources = o.oldSources
	}
	d, err := compare.Sides(sides, matching, o.normalize)
	if err != nil {
		return err
	}
	comparisons, warnings, err := d.Lines(func(side int, run string, p *profile.Profile) annotate.Options {
		return options[side].optionsFor(ctx, env, resolvers[side], p, dates[run])
	})
	if err != nil {
		return err
	}
	for _, c := range comparisons {
		env.guard.reads(c.Files...)
	}
	warnings = slices.DeleteFunc(warnings, o.isNeedless)
	env.warnAll(warnings)
	if o.output.format == formatHTML {
		return env.write(ctx, o.output.path, func(w io.Writer, _ int) error {
			return sidebyside.Write(w, comparisons, d.Names, o.selection, errlist.Messages(warnings))
		})
	}
	return writeComparisons(ctx, env, o, comparisons)
}

func writeComparisons(ctx context.Context, env *environment, o annotateOptions, comparisons []*annotate.Comparison) error {
	forPeople := func(write func(text.Comparison, io.Writer, int) error) func(io.Writer, int) error {
		return func(w io.Writer, width int) error {
			return writeSections(w, len(comparisons), func(i int) error {
				return write(text.Comparison{Comparison: comparisons[i], Selection: o.selection}, w, width)
			})
		}
	}
	if o.asm {
		return writeSelectedRows(ctx, env, o.output, o.selection, annotate.InstructionPairRows(comparisons), forPeople(text.Comparison.Code))
	}
	return writeSelectedRows(ctx, env, o.output, o.selection, annotate.LinePairRows(comparisons), forPeople(text.Comparison.Source))
}
