package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/export"
	"github.com/mkgmon/mkgmon/internal/render/flamegraph"
)

const (
	formatGprof      format = "gprof"
	formatPprof      format = "pprof"
	formatFirefox    format = "firefox"
	formatFolded     format = "folded"
	formatFlameGraph format = "flamegraph"
	formatCallgrind  format = "callgrind"
	formatCallgraph  format = "callgraph"
)

// oneEventExports are the formats that hold a single event.
var oneEventExports = map[format]func(io.Writer, *view.View, *profile.Event) error{
	formatFirefox: export.Firefox, formatFolded: export.Folded, formatCallgrind: export.Callgrind,
}

func exportCommand() *command {
	own := []param{
		textFlag("format", "", "write as `FORMAT`: gprof, flamegraph, firefox, pprof, folded, callgrind or callgraph"),
		pathFlag("output o", writesFile, "-", "write to `FILE`, which for gprof is a folder"),
		boolFlag("no-timeline", "leave out threads and times, for a smaller flame graph or pprof file"),
	}
	return &command{
		Name: "export", Usage: "write a flame graph, or a profile for another tool", ArgsUsage: "--format FORMAT -o FILE PROFILE",
		Description: examples("flamegraph is one HTML file that needs no network. firefox is for the Firefox Profiler.\n"+
			"pprof also serves go build -pgo. callgraph is the text of pmcstat -G.\n"+
			"gprof writes gmon.out and program.sym, in the profile's own unit and format unless flags say otherwise.\n"+
			"gprof, firefox, folded and callgrind hold one event: the busiest, unless --event names it.\n"+
			"pprof holds the busiest, or each that --event names.",
			"mkgmon export --format flamegraph -o flame.html mkgmon.out",
			"mkgmon export --format gprof --comm app -o app.gprof mkgmon.out",
			"mkgmon export --format pprof --time 50%.. -o late.pb.gz mkgmon.out"),
		Operands: []param{operand("PROFILE", readsInput)},
		Flags:    inputFlags(slices.Concat(own, metricFlags(), viewFlags(), sampleSelectionFlags(), gmonFlags())...),
		Action:   action((*values).exportOptions, runExport),
	}
}

type exportOptions struct {
	path, file string
	format     format
	input      collect.Options
	events     []string
	view       view.Options
	selection  profile.Selection
	noTimeline bool
	metrics    metricOptions
	gmon       func(gprof.Options) gprof.Options
	report     flamegraph.Command
}

func (v *values) exportOptions() exportOptions {
	o := exportOptions{
		path: v.operands(1, 1)[0], input: v.inputOptions(), events: v.names("event"), view: v.viewOptions(), file: v.path("output"),
		selection: v.sampleSelection(), noTimeline: v.Bool("no-timeline"), report: v.reportCommandLine(), gmon: v.gmonOptions(),
		format: choice(v, "format", formatGprof, formatFlameGraph, formatFirefox, formatPprof, formatFolded, formatCallgrind, formatCallgraph),
	}
	if o.format == formatPprof && o.file == "-" && terminalWidth(v.env.stdout) > 0 {
		v.failf("a pprof profile is not text; name a file with -o")
	}
	if o.format == formatGprof && isStdout(o.file) {
		v.failf("gprof reads two files; name a folder for them with -o")
	}
	if o.format == formatGprof && o.view.Inline {
		v.failf("gprof's files have no inlined functions; leave out --inline, and see their lines with gprof -l")
	}
	if o.format != formatGprof && slices.ContainsFunc(gmonFlags(), func(flag param) bool { return v.IsSet(flag.name) }) {
		v.failf("--unit, --gmon-format and --wide-counters need --format gprof")
	}
	if o.metrics = v.metricOptions(); o.metrics.isWanted && o.format != formatFlameGraph {
		v.failf("--metrics and --metric need --format flamegraph; pprof holds each event that --event names")
	}
	if o.format == formatFirefox && o.noTimeline {
		v.failf("the firefox format is a timeline; leave out --no-timeline")
	}
	return o
}

func runExport(ctx context.Context, env *environment, o exportOptions) error {
	loaded, events, err := loadEvents(ctx, env, o.path, o.input, o.events, o.selection)
	if err != nil {
		return err
	}
	p := loaded.Profile
	if o.view.Inline {
		warnIfNoLines(env.console, p)
	}
	if o.format != formatGprof {
		warnIfNoStacks(env.console, p)
	}
	if o.noTimeline {
		p = p.WithoutTimeline()
	}
	if o.format == formatFirefox {
		if err := checkTimes(env.console, o.path, p); err != nil {
			return err
		}
	}
	if o.format == formatPprof && lacksGoStartLines(p) {
		env.warnf("go build -pgo will refuse this, since the profile lacks the first lines of its Go functions; " +
			"convert the log again without --no-lines or --no-stacks, or run mkgmon symbolize on an older profile")
	}
	events = o.eventsThatFit(env.console, events)
	held := events
	if len(events) == 0 {
		held = []*profile.Event{{Name: "none"}}
	}
	if o.format == formatGprof {
		return exportGprof(ctx, env, o.file, p, held[0], o.gmon(loaded.Options))
	}
	v := view.New(p, o.frames())
	if o.format == formatFolded || o.format == formatPprof {
		for _, e := range held {
			if err := v.LabelAcrossImages(e); err != nil {
				return err
			}
		}
	}
	return env.write(ctx, o.file, func(w io.Writer, _ int) error {
		switch writeOne := oneEventExports[o.format]; {
		case writeOne != nil:
			return writeOne(w, v, held[0])
		case o.format == formatPprof:
			return export.Pprof(w, v, held)
		case o.format == formatCallgraph:
			return export.Callgraph(w, v, events)
		}
		return writeFlameGraph(env.console, w, o, v, events)
	})
}

// eventsThatFit puts the busiest first, and leaves out those that the format does not hold.
func (o exportOptions) eventsThatFit(con *console, events []*profile.Event) []*profile.Event {
	slices.SortStableFunc(events, func(a, b *profile.Event) int { return cmp.Compare(b.Kept().Samples, a.Kept().Samples) })
	switch {
	case len(events) < 2:
	case o.format == formatPprof && o.events == nil:
		con.warnf("this is %s, the busiest of %d events; name each that you want with --event", events[0].Name, len(events))
		return events[:1]
	case oneEventExports[o.format] != nil || o.format == formatGprof:
		con.warnf("%s holds one event, so this is %s, the busiest of %d; choose with --event", o.format, events[0].Name, len(events))
		return events[:1]
	}
	return events
}

// frames adds the inlined functions that a format's readers count on.
func (o exportOptions) frames() view.Options {
	options := o.view
	options.Inline = options.Inline || o.format == formatFirefox
	options.InlineGo = o.format == formatPprof
	return options
}

// checkTimes is for a format that shows nothing but the timeline.
func checkTimes(con *console, path string, p *profile.Profile) error {
	if p.Timeline == nil {
		return fmt.Errorf("%s: %w", path, profile.ErrNoTimeline)
	}
	if p.Timeline.Duration == 0 && slices.ContainsFunc(p.Events, func(e *profile.Event) bool { return e.Kept().Samples > 1 }) {
		con.warnf("%s does not say when its samples were taken, so all are at time 0", path)
	}
	return nil
}

func lacksGoStartLines(p *profile.Profile) bool {
	isGo := func(img *profile.Image) bool { return img != nil && img.IsGo }
	return slices.ContainsFunc(p.Images, isGo) &&
		!slices.ContainsFunc(p.Functions, func(f *profile.Function) bool { return isGo(f.Image) && f.StartLine != 0 })
}

func writeFlameGraph(con *console, w io.Writer, o exportOptions, v *view.View, events []*profile.Event) error {
	set, err := o.metrics.set(con, v.Profile, events, true)
	if err != nil {
		return err
	}
	o.report.Profile = safetext.ShellWord(o.path)
	return flamegraph.Graph{Title: filepath.Base(o.path), View: v, Events: events, Selection: o.selection, Command: o.report, Metrics: set}.Write(w)
}

// reportCommandLine returns the report that reads, names and chooses samples as this command does.
func (v *values) reportCommandLine() flamegraph.Command {
	command := flamegraph.Command{Choices: make(map[string]string)}
	var others []param
	for _, flag := range inputFlags(slices.Concat(viewFlags(), sampleSelectionFlags())...) {
		name := flag.name
		if !v.IsSet(name) {
			continue
		}
		switch name {
		case "event": // the page has its own
		case "time":
			command.Choices[name] = safetext.ShellWord(v.String(name))
		case "pid", "tid":
			command.Choices[name] = safetext.ShellWord(strings.Join(v.StringSlice(name), ","))
		default:
			others = append(others, flag)
		}
	}
	command.Start = commandLine("report", v.repeat(others))
	return command
}
