package cli

import (
	"context"
	"io"
	"regexp"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/render/table"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

const formatMarkdown format = "markdown"

// gateFlags are those that diff and archive trend share.
func gateFlags() []param {
	return under("The gate:",
		textFlag("fail-over", "", "exit with 3 for a regression of more than `PERCENT`"),
		boolFlag("fail-undecided", "exit with 3 also if the verdict is undecided: the machine may be the cause, or runs are missing"),
		textFlag("gate", "total", "the `MODE`: total judges the whole program, and any counts each function's rise too"),
		textFlag("min-share", "", "count a rise if it adds `PERCENT` to the total, and no smaller one"),
		listFlag("ignore", "do not judge the functions that match `REGEXP`; repeatable"),
		boolFlag("quiet-machine", "put no change down to the machine, so that a rise of all functions alike counts"),
	)
}

// compareOptions returns what gateFlags, --event and --normalize set.
func (v *values) compareOptions() compare.Options {
	o := compare.Options{Events: v.names("event"), QuietMachine: v.Bool("quiet-machine")}
	o.Gate = compare.Gate{IsSet: v.IsSet("fail-over"), FailOver: max(v.percent("fail-over"), 0)}
	o.Gate.JudgesTotal, o.Gate.FailsUndecided = choice(v, "gate", "total", "any") == "total", v.Bool("fail-undecided")
	o.Gate.IsNormalized = v.Bool("normalize")
	if o.Gate.IsNormalized && !v.IsSet("gate") { // the totals are equal, and only functions can rise
		o.Gate.JudgesTotal = false
	}
	if o.Gate.FailsUndecided && !o.Gate.IsSet {
		v.failf("--fail-undecided needs a limit; add --fail-over PERCENT")
	}
	if v.IsSet("min-share") {
		o.Gate.MinShare = new(v.percent("min-share"))
	}
	for _, text := range v.StringSlice("ignore") {
		o.Ignore = append(o.Ignore, v.pattern("ignore", text))
	}
	return o
}

func (v *values) pattern(flag, text string) *regexp.Regexp {
	pattern, err := regexp.Compile(text)
	if err != nil {
		v.failf("--%s: %w", flag, err)
	}
	return pattern
}

// A comparison is the result of diff or archive trend, in each form that they share.
type comparison[Fields, Row any] struct {
	verdict  compare.Verdict
	warnings []error
	fields   func() Fields
	rows     func() []Row
	report   func() verdict.Report
	page     func(io.Writer) error
}

// finish prints the comparison, and returns the gate's error if it tripped.
func (c comparison[Fields, Row]) finish(ctx context.Context, env *environment, o output) error {
	env.warnAll(c.warnings)
	if err := env.write(ctx, o.path, func(w io.Writer, width int) error { return c.write(w, o.format, width) }); err != nil {
		return err
	}
	isUnseen := o.format == formatTSV || o.path != "-" // then a job's log should say what to do, or why it did not trip
	if c.verdict.Tripped() {
		if isUnseen && len(c.verdict.Commands) > 0 {
			env.infof("%s", verdict.NextSteps)
			for _, line := range c.verdict.Commands {
				env.infof("  %s", line)
			}
		}
		return gatef("--fail-over: %s rose by more than %g%%", verdict.OneLine(c.verdict), c.verdict.Gate.FailOver)
	}
	if c.verdict.Gate.IsSet && isUnseen {
		for _, line := range verdict.Lines(c.verdict) {
			env.infof("%s", line)
		}
	}
	if c.verdict.Gate.FailsUndecided && c.verdict.Answer() == compare.AnswerUndecided {
		return gatef("--fail-undecided: the verdict is undecided")
	}
	return nil
}

func (c comparison[Fields, Row]) write(w io.Writer, f format, width int) error {
	switch f {
	case formatJSON:
		return table.JSONWith(w, c.fields(), c.rows())
	case formatTSV:
		return table.TSV(w, c.rows())
	case formatText:
		return c.report().WriteText(w, width)
	case formatMarkdown:
		return c.report().WriteMarkdown(w, allAdvised(c.warnings))
	default:
		return c.page(w)
	}
}

func allAdvised(warnings []error) []string {
	messages := make([]string, len(warnings))
	for i, warning := range warnings {
		messages[i] = advised(warning)
	}
	return messages
}
