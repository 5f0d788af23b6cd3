package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/mkgmon/mkgmon/internal/archive"
)

func copyCommand() *command {
	to := pathFlag("to", opensArchive, "", "the `ARCHIVE` to copy to, which is made if need be")
	return &command{
		Name: "copy", Usage: "copy the selected entries that another archive lacks, and list them", ArgsUsage: "-a FROM --to TO",
		Description: examples("Either may be a folder or a bucket. Every object is checked on the way, and\nrunning it again finishes a copy that was cut off.",
			"mkgmon archive copy -a profiles --to backup --since 30d"),
		Flags:  archiveFlags(slices.Concat([]param{to}, outputFlags(), selectionFlags())...),
		Action: action((*values).copyOptions, runCopy),
	}
}

type copyOptions struct {
	from, to  string
	selection archive.Selection
	out       output
}

func (v *values) copyOptions() copyOptions {
	return copyOptions{from: v.location("archive"), to: v.location("to"), selection: v.selection(), out: v.output()}
}

func runCopy(ctx context.Context, env *environment, o copyOptions) error {
	from, err := env.openArchive(ctx, o.from, archive.Reading)
	if err != nil {
		return err
	}
	defer from.Close()
	all, unreadable, err := from.History(ctx)
	if err != nil {
		return err
	}
	entries, err := o.selection.From(all)
	if err != nil {
		return err
	}
	if len(entries) == 0 && !o.selection.IsEmpty() {
		env.warn(archive.ErrNoneSelected)
	}
	if len(o.selection.IDs) > 0 {
		unreadable = nil
	}
	var done archive.CopyResult
	var copied []archive.Entry
	err = env.writeResultOf(ctx, o.out, func() (result, error) {
		to, err := env.openArchive(ctx, o.to, archive.Adding)
		if err != nil {
			return nil, &targetArchiveError{err}
		}
		defer to.Close()
		done, err = from.CopyTo(ctx, to, entries)
		copied = withoutPruned(done.Copied)
		return unlessEmpty(o.out, len(copied), entryTable(o.out, copied)), err
	})
	if err != nil {
		return err
	}
	selected := len(withoutPruned(entries))
	failed := len(slices.DeleteFunc(slices.Clone(done.Damaged), archive.Damage.IsPruned))
	env.infof("Copied %d of %d entries; %s had %d.", len(copied), selected, o.to, selected-len(copied)-failed)
	if n := len(done.Copied) - len(copied); n > 0 {
		env.infof("Copied the totals of %s.", english.Plural(n, "pruned entry", "pruned entries"))
	}
	damaged := slices.Concat(unreadable, done.Damaged)
	if len(damaged) > 0 {
		return fmt.Errorf("damage in %s kept %d of its entries from being copied, the first being %s: %w; mkgmon archive verify lists them",
			from, len(damaged), damaged[0].ID, damaged[0].Cause)
	}
	if len(done.DamagedAcceptances) > 0 {
		return fmt.Errorf("an acceptance of %s was not copied: %w", from, done.DamagedAcceptances[0].Cause)
	}
	return nil
}

// A targetArchiveError is about the archive that --to names, not that of -a.
type targetArchiveError struct{ error }

func (e *targetArchiveError) Unwrap() error { return e.error }
