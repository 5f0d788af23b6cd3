package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

func acceptCommand() *command {
	own := []param{
		textFlag("reason", "", "the `TEXT` that the trend shows with the step"),
		boolFlag("all", "take every standing regression, in place of FUNCTION"),
		boolFlag("undo", "take the acceptances back"),
	}
	return &command{
		Name: "accept", Usage: "accept standing regressions, so that the gate judges from the new level", ArgsUsage: "-a ARCHIVE --reason TEXT FUNCTION...",
		Description: examples("It finds the steps that trend finds with the same flags, in every selected series.\n"+
			"Their part of the total's rise is accepted too. For a rise that is spread, name 'the total'.",
			"mkgmon archive accept -a profiles --reason 'checks its input now' --all"),
		Operands: []param{operand("FUNCTION", noPath)},
		Flags:    archiveFlags(slices.Concat(own, outputFlags(), judgingFlags())...),
		Action:   archiveAction(archive.Amending, (*values).acceptOptions, runAccept),
	}
}

type acceptOptions struct {
	judging
	functions []string // none for all
	reason    string
	undo      bool
	output    output
}

func (v *values) acceptOptions() acceptOptions {
	const longestReason = 1000
	o := acceptOptions{v.judging(), v.operands(0, -1), strings.TrimSpace(v.String("reason")), v.Bool("undo"), v.output()}
	if v.Bool("all") == (len(o.functions) > 0) {
		v.failf("name the functions or give --all, but not both; mkgmon archive trend shows what has regressed")
	}
	if !o.undo {
		v.required("reason")
	}
	if !isOneLine(o.reason) || utf8.RuneCountInString(o.reason) > longestReason {
		v.failf("--reason must be one line of text, of at most %d characters", longestReason)
	}
	return o
}

func runAccept(ctx context.Context, env *environment, a *archive.Archive, o acceptOptions) error {
	o.isStrict = true
	h, err := readHistory(ctx, env, a, o.judging)
	if err != nil {
		return err
	}
	t, err := h.judge(ctx)
	if err != nil {
		return err
	}
	verb, change, find := "Accepted", a.Accept, stepsToAccept
	switch {
	case o.undo:
		verb, change, find = "Took back", a.Undo, stepsToUndo
	case len(o.functions) == 0:
		find = func(t *trend.Trend, o acceptOptions) ([]archive.Acceptance, error) { return allSteps(ctx, h, t, o) }
	}
	steps, err := find(t, o)
	if err != nil {
		return err
	}
	if err := env.writeAfter(ctx, o.output.path, acceptanceTable(o.output, steps), func() error { return change(ctx, steps...) }); err != nil {
		return err
	}
	if len(steps) == 0 {
		env.infof("That is accepted already; to give another reason, first run this with --undo.")
	} else {
		env.infof("%s %s.", verb, view.Plural(uint64(len(steps)), "step"))
	}
	return nil
}

// A trendRow is a function, or the total, in one section.
type trendRow struct {
	section *trend.Section
	*trend.Series
}

func (r trendRow) hasRisen() bool { return r.section.Standing(r.Series) != nil }

func (r trendRow) isAccepted() bool { return len(r.Acceptances()) > 0 }

func trendRows(t *trend.Trend, keep func(trendRow) bool) (rows []trendRow) {
	for _, s := range t.Sections {
		for _, f := range s.All() {
			if row := (trendRow{s, f}); keep(row) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func namesOf(rows []trendRow) (names []string) {
	seen := make(map[string]bool)
	for _, row := range rows {
		if !seen[row.Name] {
			names, seen[row.Name] = append(names, row.Name), true
		}
	}
	return names
}

// findRows returns the rows that fit a name most closely. Of those, the eligible ones must be of one function.
func findRows(t *trend.Trend, typed string, isEligible func(trendRow) bool) ([]trendRow, error) {
	typed = funcname.Demangle(strings.TrimSpace(typed))
	rows := trendRows(t, func(r trendRow) bool { return r.Name == typed })
	if len(rows) == 0 {
		query, closest := funcname.NewQuery(typed), funcname.NoMatch
		closeness := func(r trendRow) funcname.Closeness { return query.Match(r.Name, funcname.Native) }
		rows = trendRows(t, func(r trendRow) bool {
			fit := closeness(r)
			closest = min(closest, fit)
			return fit != funcname.NoMatch
		})
		rows = slices.DeleteFunc(rows, func(r trendRow) bool { return closeness(r) != closest })
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("no selected entry has samples in a function %q; %s", typed, describeRises(t))
	}
	rows = slices.DeleteFunc(rows, func(r trendRow) bool { return !isEligible(r) })
	if names := namesOf(rows); len(names) > 1 {
		return nil, fmt.Errorf("%q may mean %s; give a whole name", typed, listSome(names, ""))
	}
	return rows, nil
}

func describeRises(t *trend.Trend) string {
	risen, accepted := namesOf(trendRows(t, trendRow.hasRisen)), namesOf(trendRows(t, trendRow.isAccepted))
	text := "risen: " + listSome(risen, "nothing")
	if len(accepted) > 0 {
		text += "; accepted: " + listSome(accepted, "")
	}
	if !slices.ContainsFunc(t.Sections, (*trend.Section).CanJudge) {
		text += fmt.Sprintf(", since it takes %d nights to judge a series", trend.MinNights)
	}
	others := namesOf(trendRows(t, func(r trendRow) bool {
		return r.Image != "" && !slices.Contains(risen, r.Name) && !slices.Contains(accepted, r.Name)
	}))
	return text + "; other functions: " + listSome(others, "none")
}

// namedRows returns the eligible rows of each function that the user named, of which there must be some.
func namedRows(t *trend.Trend, functions []string, isEligible func(trendRow) bool, lack string) (all []trendRow, err error) {
	for _, typed := range functions {
		rows, err := findRows(t, typed, isEligible)
		if err != nil {
			return nil, err
		}
		if len(rows) == 0 {
			return nil, fmt.Errorf("%s has %s; %s", typed, lack, describeRises(t))
		}
		all = append(all, slices.DeleteFunc(rows, func(r trendRow) bool { return slices.Contains(all, r) })...)
	}
	return all, nil
}

func acceptRows(rows []trendRow, reason string) (steps []archive.Acceptance) {
	for _, r := range rows {
		steps = append(steps, r.section.Accept(r.Series, reason, time.Now())...)
	}
	return steps
}

// stepsToAccept returns none for a function that is accepted already, so that a job can retry.
func stepsToAccept(t *trend.Trend, o acceptOptions) ([]archive.Acceptance, error) {
	rows, err := namedRows(t, o.functions, func(r trendRow) bool { return r.hasRisen() || r.isAccepted() }, "no standing rise")
	return acceptRows(rows, o.reason), err
}

// redRows returns the functions of a section that regressed, and its total if that is red beyond them.
func redRows(s *trend.Section, gate compare.Gate) (rows []trendRow) {
	var explained float64
	for _, f := range s.Functions {
		if r := f.Rise(); r != nil && r.Outcome == compare.Regression {
			rows, explained = append(rows, trendRow{s, f}), explained+r.New-r.Old
		}
	}
	r := s.Standing(s.Total)
	isRed := r != nil && (r.Outcome == compare.Regression || r.Outcome == compare.Undecided && gate.FailsUndecided)
	if isRed && (len(rows) == 0 || r.New-explained > r.Old*gate.Limit()) {
		rows = append(rows, trendRow{s, s.Total})
	}
	return rows
}

// allSteps accepts what is red and judges again, since one regression can hide another.
func allSteps(ctx context.Context, h history, t *trend.Trend, o acceptOptions) (steps []archive.Acceptance, err error) {
	const maxRounds = 10
	for range maxRounds {
		var more []archive.Acceptance
		for _, s := range t.Sections {
			more = append(more, acceptRows(redRows(s, o.compare.Gate), o.reason)...)
		}
		if len(more) == 0 {
			break
		}
		steps, h.accepted = append(steps, more...), append(h.accepted, more...)
		if t, err = h.judge(ctx); err != nil {
			return nil, err
		}
	}
	if len(steps) == 0 && len(trendRows(t, trendRow.isAccepted)) == 0 {
		return nil, fmt.Errorf("no regression stands; %s", describeRises(t))
	}
	return steps, nil
}

func stepsToUndo(t *trend.Trend, o acceptOptions) (steps []archive.Acceptance, err error) {
	rows := trendRows(t, trendRow.isAccepted)
	if len(o.functions) > 0 {
		rows, err = namedRows(t, o.functions, trendRow.isAccepted, "no accepted step")
	} else if len(rows) == 0 {
		err = fmt.Errorf("no step is accepted; %s", describeRises(t))
	}
	for _, r := range rows {
		steps = append(steps, r.Acceptances()...)
	}
	return steps, err
}

// An acceptanceRow's fields are a promise to users' scripts.
type acceptanceRow struct {
	Date     string         `json:"date"`
	Event    string         `json:"event"`
	Labels   archive.Labels `json:"labels"`
	Image    string         `json:"image"`
	Function string         `json:"function"`
	Reason   string         `json:"reason"`
}

func acceptanceTable(out output, steps []archive.Acceptance) result {
	t := table.Text{Columns: []table.Column{
		{Heading: "STEP", Fit: table.Word}, {Heading: "EVENT", Fit: table.Word}, {Heading: "LABELS", Fit: table.Name},
		{Heading: "FUNCTION", Fit: table.Name}, {Heading: "REASON", Fit: table.Name},
	}}
	rows := make([]acceptanceRow, len(steps))
	for i, c := range steps {
		rows[i] = acceptanceRow{dates.Format(c.Date), c.Event, c.Labels, c.Image, c.Function, c.Reason}
		t.Add(rows[i].Date, c.Event, c.Labels.String(), c.Function, c.Reason)
	}
	return unlessEmpty(out, len(rows), rowsAs(out, rows, t.Write))
}
