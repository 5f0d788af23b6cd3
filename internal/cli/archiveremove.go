package cli

import (
	"context"
	"slices"

	"github.com/mkgmon/mkgmon/internal/archive"
)

func removeCommand() *command {
	return &command{
		Name: "remove", Usage: "remove the selected entries, and list them", ArgsUsage: "-a ARCHIVE --id ID",
		Description: examples("Something must be selected. An entry that cannot be read is selected by --id alone.\nEntries leave the trend too, also pruned ones, and ingest does not bring them back.",
			"mkgmon archive remove -a profiles --date yesterday --label host=web1 --dry-run"),
		Flags:  archiveFlags(slices.Concat([]param{dryRunFlag()}, outputFlags(), selectionFlags())...),
		Action: archiveAction(archive.Pruning, (*values).removeOptions, runRemove),
	}
}

type removeOptions struct {
	selection archive.Selection
	removal   removal
}

func (v *values) removeOptions() removeOptions {
	o := removeOptions{v.selection(), v.removal()}
	if o.selection.IsEmpty() {
		v.failf("with no selection, every entry would go; give --id, --date, --since, --until, --commit or --label")
	}
	return o
}

func runRemove(ctx context.Context, env *environment, a *archive.Archive, o removeOptions) error {
	s := o.selection
	all, damaged, err := a.History(ctx)
	if err != nil {
		return err
	}
	if len(s.IDs) > 0 && s.Since.IsZero() && s.Before.IsZero() {
		for _, d := range damaged {
			all = append(all, d.Entry)
		}
	} else {
		warnOfDamage(env.console, damaged)
	}
	going, err := s.From(all)
	if err != nil {
		return err
	}
	if len(going) == 0 {
		return archive.ErrNoneSelected
	}
	plan, err := a.PlanRemoval(ctx, going)
	if err != nil {
		return err
	}
	return carry(ctx, env, a, o.removal, plan, going, len(all))
}
