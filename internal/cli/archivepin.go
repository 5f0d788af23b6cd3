package cli

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/mkgmon/mkgmon/internal/archive"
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
