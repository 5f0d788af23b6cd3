package cli

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/base/errlist"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/listing"
	"github.com/mkgmon/mkgmon/internal/render/text"
	"github.com/mkgmon/mkgmon/internal/symbol"
)

func annotateCommand() *command {
	own := []param{
		boolFlag("asm", "list the instructions, which needs the binary or kept code"),
		sourceFlag(),
		pathListFlag("old", readsInput, "show the costs in the older `PROFILE` beside these, line against line; repeatable"),
		pathListFlag("old-source", readsPath, "look for its source files under `DIR`; repeatable"),
		boolFlag("normalize", "scale these costs to its total, as diff does"),
		listFlag("image", "mean the function in the image `NAME`: a path, a base name or a pattern"),
		listFlag("event", "show only the event `NAME`; repeatable"),
		boolFlag("inline", "count the copies of the function that are inlined in others too"),
		boolFlag("no-demangle", "leave C++, Rust and OCaml names mangled"),
	}
	return &command{
		Name: "annotate", Usage: "show the cost of a function's lines or instructions", ArgsUsage: "PROFILE FUNCTION",
		Description: examples("Percentages are of the function with all that it calls, and > marks what is hot\nor, with --old, where the cost rose.\n"+
			"Without the source, files, lines and costs are still shown. html is a page with both source\nand instructions.",
			"mkgmon annotate mkgmon.out main"),
		Operands: []param{operand("PROFILE", readsInput), operand("FUNCTION", noPath)},
		Flags:    inputFlags(slices.Concat(own, metricFlags(), outputFlags(formatHTML), sampleSelectionFlags())...),
		Action:   action((*values).annotateOptions, runAnnotate),
	}
}

type annotateOptions struct {
	annotate.Options
	path       string
	old        []string
	oldSources annotate.Sources
	normalize  bool
	asm        bool
	input      collect.Options
	events     []string
	metrics    metricOptions
	selection  profile.Selection
	output     output
}

func (v *values) annotateOptions() annotateOptions {
	operands := v.operands(2, 2)
	o := annotateOptions{
		path: operands[0], asm: v.Bool("asm"), input: v.inputOptions(), events: v.names("event"), selection: v.sampleSelection(), output: v.output(formatHTML),
	}
	o.Function, o.View, o.Images = operands[1], v.viewOptions(), v.names("image")
	o.metrics, o.normalize = v.metricOptions(), v.Bool("normalize")
	o.Sources, o.oldSources, o.old = v.sources("source"), v.sources("old-source"), v.StringSlice("old")
	o.input.NoTimeline, o.CodeIsOptional = o.selection.IsAll(), !o.asm
	switch {
	case len(o.old) == 0 && (v.IsSet("old-source") || o.normalize):
		v.failf("--old-source and --normalize are for comparing with the profile that --old names; add that, or leave them out")
	case len(o.old) > 0 && o.metrics.isWanted:
		v.failf("--old shows one event at a time; leave out --metrics and --metric")
	}
	v.checkStdinIsNamedOnce(append([]string{o.path}, o.old...))
	return o
}

func runAnnotate(ctx context.Context, env *environment, o annotateOptions) error {
	if len(o.old) > 0 {
		return runAnnotateOld(ctx, env, o)
	}
	defer env.keepTarball(&o.input.Locate)()
	loaded, events, err := loadEvents(ctx, env, o.path, o.input, o.events, o.selection)
	if err != nil {
		return err
	}
	p := loaded.Profile
	if o.Metrics, err = o.metrics.set(env.console, p, events, o.output.format == formatHTML); err != nil {
		return err
	}
	var resolver *symbol.Resolver
	if o.wantsCode() {
		if resolver, err = symbol.NewResolver(ctx, o.input.Locate); err != nil {
			return err
		}
		defer resolver.Close()
	}
	result, err := annotate.Make(p, events, o.optionsFor(ctx, env, resolver, p, latestDate(loaded)))
	if err != nil {
		return err
	}
	env.guard.reads(result.Files...)
	env.warnAll(slices.DeleteFunc(slices.Clone(result.Warnings), o.isNeedless))
	if o.output.format == formatHTML {
		return env.write(ctx, o.output.path, func(w io.Writer, _ int) error {
			return listing.Write(w, result, o.selection, errlist.Messages(result.Warnings))
		})
	}
	return writeAnnotation(ctx, env, o, result)
}

// wantsCode is also true of a page, which has the instructions even unasked.
func (o annotateOptions) wantsCode() bool { return o.asm || o.output.format == formatHTML }

// isNeedless reports a warning about lines, when instructions are listed.
func (o annotateOptions) isNeedless(warning error) bool {
	return o.asm && (is[*annotate.NoLinesWarning](warning) || is[*annotate.PairedByDistanceWarning](warning))
}

// optionsFor completes the options for one profile, whose date is as in builtBefore.
func (o annotateOptions) optionsFor(ctx context.Context, env *environment, resolver *symbol.Resolver, p *profile.Profile, date time.Time) annotate.Options {
	o.Sources.BuiltBefore = builtBefore(p, date)
	if o.wantsCode() {
		o.OpenCode = func(img *profile.Image) (annotate.Code, error) { return openCode(ctx, env, resolver, p, img) }
	}
	return o.Options
}

func openCode(ctx context.Context, env *environment, resolver *symbol.Resolver, p *profile.Profile, img *profile.Image) (annotate.Code, error) {
	code, err := resolver.Code(ctx, p, img)
	for _, step := range code.Note.Trace {
		env.verbosef("%s: %s", img.Path, step)
	}
	if err != nil {
		return nil, err
	}
	if img.Status != profile.Verified {
		env.warnf("%s: the log has no build ID for it, so nothing proves that these instructions are the ones that ran", img.Path)
	}
	return code, nil
}

func writeAnnotation(ctx context.Context, env *environment, o annotateOptions, result *annotate.Result) error {
	forPeople := func(write func(io.Writer, annotate.Listing, int) error) func(io.Writer, int) error {
		return func(w io.Writer, width int) error {
			return writeSections(w, len(result.Listings), func(i int) error { return write(w, result.Listings[i], width) })
		}
	}
	if o.Metrics != nil { // each listing has every event
		result.Listings = result.Listings[:min(1, len(result.Listings))]
	}
	a := text.Annotation{Result: result, Selection: o.selection}
	if o.asm {
		return writeSelectedRows(ctx, env, o.output, o.selection, result.InstructionRows(), forPeople(a.Instructions))
	}
	return writeSelectedRows(ctx, env, o.output, o.selection, result.LineRows(), forPeople(a.Source))
}
