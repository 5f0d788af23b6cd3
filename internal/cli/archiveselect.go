package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
)

func selectionFlags() []param {
	return under("Selecting entries:",
		listFlag("id", "the entry `ID`, or the start of it; repeatable"),
		textFlag("date", "", "entries of `DATE`: an ISO date or time, yesterday, or an age such as 7d"),
		textFlag("since", "", "entries from `DATE` on"),
		textFlag("until", "", "entries up to and including `DATE`"),
		textFlag("commit", "", "entries of the commit `REV`, or the start of its hash"),
		listFlag("label", "entries that have the label `KEY=VALUE`; repeatable"),
		exactLabelsFlag(),
	)
}

func exactLabelsFlag() param {
	return boolFlag("exact-labels", "only entries with no other labels than those of --label: one series")
}

// span returns the zero Span for a flag that was not given.
func (v *values) span(flag string) dates.Span {
	if !v.IsSet(flag) {
		return dates.Span{}
	}
	span, err := dates.Parse(v.String(flag), time.Now())
	if err != nil {
		v.failf("--%s %w", flag, err)
	}
	return span
}

func (v *values) labels() archive.Labels { return v.pairs("label", "KEY=VALUE", strings.Cut) }

func (v *values) selection() archive.Selection {
	s := archive.Selection{Labels: v.labels(), ExactLabels: v.Bool("exact-labels"), Since: v.span("since").Start, Before: v.span("until").End}
	for _, id := range v.StringSlice("id") {
		s.IDs = append(s.IDs, strings.ToLower(strings.TrimSpace(id)))
	}
	s.Commit = strings.TrimSpace(v.String("commit"))
	if v.IsSet("date") {
		if v.IsSet("since") || v.IsSet("until") {
			v.failf("give --date, or --since and --until, but not both")
		}
		s.Since, s.Before = v.span("date").Start, v.span("date").End
	}
	if !s.Before.IsZero() && !s.Since.Before(s.Before) {
		v.failf("--since is later than --until; swap them")
	}
	return s
}

// selectedEntries returns those that are picked, and warns of any that cannot be read.
func selectedEntries(ctx context.Context, env *environment, a *archive.Archive, s archive.Selection) ([]archive.Entry, error) {
	all, damaged, err := a.Entries(ctx)
	if err != nil {
		return nil, err
	}
	warnOfDamage(env.console, damaged)
	entries, err := s.From(all)
	warnOfFuture(env.console, entries...)
	return entries, err
}

func warnOfDamage(con *console, damaged []archive.Damage) {
	for _, d := range damaged {
		con.warn(leftOut(d))
	}
}

func leftOut(d archive.Damage) error {
	return fmt.Errorf("entry %s is left out: %v; run mkgmon archive verify", d.ID, d.Cause) //nolint:errorlint // it has its advice
}

func warnOfFuture(con *console, entries ...archive.Entry) {
	for _, e := range entries {
		if e.IsFuture(time.Now()) {
			con.warnf("entry %s is dated %s, which is in the future; if that is a slip, run mkgmon archive remove --id %[1]s", e.ID, dates.Format(e.Date))
		}
	}
}

// selectSome fails unless an entry is selected, and then says what there is.
func selectSome(s archive.Selection, all []archive.Entry) ([]archive.Entry, error) {
	entries, err := s.From(all)
	if err == nil && len(entries) == 0 {
		err = archive.ErrNoneSelected
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, describeEntries(all))
	}
	return entries, nil
}

func describeEntries(all []archive.Entry) string {
	var parts []string
	for _, series := range archive.BySeries(all, nil) {
		first, newest := series.Entries[0], series.Entries[len(series.Entries)-1]
		text := fmt.Sprintf("%s from %s to %s", english.Plural(len(series.Entries), "entry", "entries"), dates.Format(first.Date), dates.Format(newest.Date))
		if len(series.Labels) > 0 {
			text += " with " + series.Labels.String()
		}
		if newest.Commit != "" {
			newest.ID += ", of commit " + newest.Commit
		}
		parts = append(parts, text+" (the newest is "+newest.ID+")")
	}
	return "the archive has " + listSome(parts, "no entries")
}

// listSome lists the first few of some things.
func listSome(all []string, none string) string {
	const most = 12
	switch {
	case len(all) == 0:
		return none
	case len(all) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(all[:most], ", "), len(all)-most)
	}
	return english.WordSeries(all, "and")
}

func withoutPruned(history []archive.Entry) []archive.Entry {
	return slices.DeleteFunc(slices.Clone(history), archive.Entry.IsPruned)
}
