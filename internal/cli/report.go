package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/report"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/text"
)

func viewFlags() []param {
	return []param{
		listFlag("event", "show only the event `NAME`; repeatable"),
		boolFlag("inline", "show inlined functions as frames of their own"),
		boolFlag("no-demangle", "leave C++, Rust and OCaml names mangled"),
	}
}

func (v *values) viewOptions() view.Options {
	return view.Options{Inline: v.Bool("inline"), NoDemangle: v.Bool("no-demangle")}
}

const defaultTreeShare = 1

func reportCommand() *command {
	own := []param{
		textFlag("by", "function", "a row for each `KIND`: image, function, line, address, process, thread, comm or cpu"),
		textFlag("sort", "", "sort by `COST`: self, or total, which is the default with --callers and --callees"),
		boolFlag("tree", "show a call tree; with --callers or --callees, that of one function"),
		textFlag("min-share", "", "fold a tree's branches below `PERCENT` of the whole; by default 1"),
		textFlag("callers", "", "show the callers of `FUNCTION`"),
		textFlag("callees", "", "show what `FUNCTION` calls"),
		listFlag("image", "show only rows of the image `NAME`: a path, a base name or a pattern; repeatable"),
		textFlag("match", "", "show only functions, or threads and processes, that match `REGEXP`"),
		limitFlag(),
	}
	return &command{
		Name: "report", Usage: "show where the cost is", ArgsUsage: "PROFILE",
		Description: examples("SELF is the cost of a row's own code, and TOTAL includes what it calls.\nA log can stand in for the profile.",
			"mkgmon report mkgmon.out", "mkgmon report --by thread --time 50%.. mkgmon.out", "mkgmon report --callers main --format json mkgmon.out"),
		Operands: []param{operand("PROFILE", readsInput)},
		Flags:    inputFlags(slices.Concat(own, outputFlags(), viewFlags(), metricFlags(), sampleSelectionFlags())...),
		Action:   action((*values).reportOptions, runReport),
	}
}

type reportOptions struct {
	text.Report
	tree    bool
	path    string
	input   collect.Options
	events  []string
	metrics metricOptions
	output  output
}

func (v *values) reportOptions() reportOptions {
	o := reportOptions{path: v.operands(1, 1)[0], input: v.inputOptions(), events: v.names("event"), output: v.output(), tree: v.Bool("tree")}
	o.View, o.Selection, o.Images = v.viewOptions(), v.sampleSelection(), v.names("image")
	o.metrics = v.metricOptions()
	o.CallersOf, o.CalleesOf = v.String("callers"), v.String("callees")
	o.By = choice(v, "by", report.ByImage, report.ByFunction, report.ByLine, report.ByAddress,
		report.ByProcess, report.ByThread, report.ByComm, report.ByCPU)
	o.ByTotal = o.CallersOf+o.CalleesOf != ""
	if v.IsSet("sort") {
		o.ByTotal = choice(v, "sort", "self", "total") == "total"
	}
	o.MinShare = defaultTreeShare
	if v.IsSet("min-share") {
		o.MinShare = v.percent("min-share")
	}
	if !o.tree || v.IsSet("limit") { // a tree is kept short by folding
		o.Limit, o.LimitAdvice = o.output.limit, limitAdvice
	}
	if v.IsSet("match") {
		o.Match = v.pattern("match", v.String("match"))
	}
	v.checkReport(&o)
	return o
}

func (v *values) checkReport(o *reportOptions) {
	hasFocus := o.CallersOf+o.CalleesOf != ""
	switch {
	case o.CallersOf != "" && o.CalleesOf != "", hasFocus && o.By == report.ByImage:
		v.failf("give only one of --callers, --callees and --by image")
	case o.By.IsTask() && (hasFocus || len(o.Images) > 0), o.By == report.ByCPU && o.Match != nil:
		v.failf("--by %s has no rows of code; leave out --callers, --callees, --image and --match", o.By)
	case o.tree && (o.By.IsTask() || o.By == report.ByAddress):
		v.failf("--tree is by image, function or line; choose a task's samples with --pid, --tid, --comm or --cpu")
	case o.tree && (o.Match != nil || len(o.Images) > 0 || v.IsSet("sort") && !o.ByTotal):
		v.failf("--tree shows every branch, by total; leave out --match, --image and --sort, and start it with --callees or --callers")
	case o.tree && o.metrics.isWanted:
		v.failf("--tree shows one event at a time; with --metrics, follow calls with --callers or --callees")
	case !o.tree && v.IsSet("min-share"):
		v.failf("--min-share folds a tree; give --tree too")
	}
}

func runReport(ctx context.Context, env *environment, o reportOptions) error {
	// Only debug information shows that two symbols are copies of one function.
	o.input.NoLines = o.By.IsTask() || o.By == report.ByImage
	o.input.NoTimeline = !o.By.NeedsTimeline() && o.Selection.IsAll()
	loaded, events, err := loadEvents(ctx, env, o.path, o.input, o.events, o.Selection)
	if err != nil {
		return err
	}
	p := loaded.Profile
	if !o.input.NoLines && (o.By == report.ByLine || o.View.Inline) {
		warnIfNoLines(env.console, p)
	}
	if o.IsGmon = p.HasKind(profile.Gmon); o.tree || o.ByTotal || o.output.isForScripts() {
		warnIfNoStacks(env.console, p)
	}
	if o.Metrics, err = o.metrics.set(env.console, p, events, false); err != nil {
		return err
	}
	switch {
	case o.tree:
		return reportTree(ctx, env, p, events, o)
	case o.By.IsTask():
		err = reportTasks(ctx, env, p, events, o)
	default:
		err = reportCode(ctx, env, p, events, o)
	}
	if err == nil && o.Metrics == nil && !o.output.isForScripts() && hasUsualRatios(p, events) {
		env.infof("--metrics shows these events side by side, with their ratios.")
	}
	return err
}

func reportTree(ctx context.Context, env *environment, p *profile.Profile, events []*profile.Event, o reportOptions) error {
	sections, err := report.Tree(p, events, o.Options)
	if err != nil {
		return err
	}
	return writeReport(ctx, env, o, sections, o.Tree, func(r report.TreeRow) report.TreeRow { return r })
}

func reportTasks(ctx context.Context, env *environment, p *profile.Profile, events []*profile.Event, o reportOptions) error {
	sections, err := report.Tasks(p, events, o.Options)
	if err != nil {
		return fmt.Errorf("%s: %w", o.path, err)
	}
	switch o.By {
	case report.ByProcess:
		return writeReport(ctx, env, o, sections, o.Tasks, func(r report.TaskRow) report.ProcessRow { return r.ProcessRow })
	case report.ByThread:
		return writeReport(ctx, env, o, sections, o.Tasks, func(r report.TaskRow) report.ThreadRow { return r.ThreadRow })
	case report.ByCPU:
		return writeReport(ctx, env, o, sections, o.Tasks, func(r report.TaskRow) report.CPURow { return report.CPURow{TaskCost: r.TaskCost, CPU: r.CPU} })
	default:
		return writeReport(ctx, env, o, sections, o.Tasks, func(r report.TaskRow) report.CommRow { return r.CommRow })
	}
}

func reportCode(ctx context.Context, env *environment, p *profile.Profile, events []*profile.Event, o reportOptions) error {
	sections, err := report.Code(p, events, o.Options)
	if err != nil {
		return err
	}
	hasRows := func(s report.Section[report.AddressRow]) bool { return len(s.Rows) > 0 }
	if len(events) > 0 && len(o.Images) > 0 && !slices.ContainsFunc(sections, hasRows) {
		env.warnf("no row is left; check the names given to --image and --comm")
	}
	switch {
	case o.By == report.ByAddress:
		return writeReport(ctx, env, o, sections, o.Code, func(r report.AddressRow) report.AddressRow { return r })
	case o.By == report.ByLine && o.IsGmon:
		return writeReport(ctx, env, o, sections, o.Code, func(r report.AddressRow) report.LineCallRow {
			return report.LineCallRow{LineRow: r.LineRow, Calls: r.Calls}
		})
	case o.IsGmon:
		return writeReport(ctx, env, o, sections, o.Code, func(r report.AddressRow) report.CallRow { return report.CallRow{Row: r.Row, Calls: r.Calls} })
	case o.By == report.ByLine:
		return writeReport(ctx, env, o, sections, o.Code, func(r report.AddressRow) report.LineRow { return r.LineRow })
	default:
		return writeReport(ctx, env, o, sections, o.Code, func(r report.AddressRow) report.Row { return r.Row })
	}
}

// writeReport writes each section for people, or else the part of each row that scripts get.
func writeReport[Row, Part any](
	ctx context.Context, env *environment, o reportOptions, sections []report.Section[Row],
	forPeople func(io.Writer, report.Section[Row], int) error, forScripts func(Row) Part,
) error {
	return writeSelectedRows(ctx, env, o.output, o.Selection, report.Rows(sections, forScripts), func(w io.Writer, width int) error {
		return writeSections(w, len(sections), func(i int) error { return forPeople(w, sections[i], width) })
	})
}
