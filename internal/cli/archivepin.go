package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/input"
)

func pinCommand() *command {
	return &command{
		Name: "pin", Usage: "keep the selected entries from prune and remove, and list them", ArgsUsage: "-a ARCHIVE --id ID",
		Description: examples("Something must be selected. Pins travel with copy, and archive list shows them.",
			"mkgmon archive pin -a profiles --commit 3f9c2ab", "mkgmon archive pin -a profiles --commit 3f9c2ab --undo"),
		Flags:  archiveFlags(slices.Concat([]param{boolFlag("undo", "leave the entries to prune again")}, outputFlags(), selectionFlags())...),
		Action: archiveAction(archive.Amending, (*values).pinOptions, runPin),
	}
}

type pinOptions struct {
	selection archive.Selection
	undo      bool
	output    output
}

func (v *values) pinOptions() pinOptions {
	return pinOptions{v.selection(), v.Bool("undo"), v.output()}
}

func runPin(ctx context.Context, env *environment, a *archive.Archive, o pinOptions) error {
	all, damaged, err := a.Entries(ctx)
	if err != nil {
		return err
	}
	if o.selection.IsEmpty() {
		return usagef("nothing is selected; give --id, --date, --since, --until, --commit or --label; %s", describeEntries(all))
	}
	if err := input.CheckNoneIsHidden(damaged, len(o.selection.IDs) > 0); err != nil {
		return err
	}
	for _, d := range damaged {
		if o.undo { // so that it can be removed
			all = append(all, d.Entry)
		}
	}
	entries, err := selectSome(o.selection, all)
	if err != nil {
		return err
	}
	verb, change := "Pinned", a.Pin
	if o.undo {
		verb, change = "Unpinned", a.Unpin
	}
	if err := env.writeAfter(ctx, o.output.path, entryTable(o.output, entries), func() error { return change(ctx, entries...) }); err != nil {
		return err
	}
	env.infof("%s %s.", verb, english.Plural(len(entries), "entry", "entries"))
	return nil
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
