package cli

import (
	"context"
	"slices"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

func extractCommand() *command {
	return &command{
		Name: "extract", Usage: "restore an entry as a profile directory, or the sum of several", ArgsUsage: "-a ARCHIVE -o DIR",
		Description: examples("One entry comes back byte for byte. Several are merged.", "mkgmon archive extract -a profiles --date yesterday -o night.out"),
		Flags:       archiveFlags(slices.Concat(targetFlags(""), []param{budgetFlag()}, selectionFlags(), gmonFlags())...),
		Action:      archiveAction(archive.Reading, (*values).extractOptions, runExtract),
	}
}

type extractOptions struct {
	selection   archive.Selection
	target      target
	gmon        func(profdir.Options) profdir.Options
	stackBudget int64
}

func (v *values) extractOptions() extractOptions {
	return extractOptions{v.selection(), v.target(), v.gmonOptions(), v.byteSize("stack-budget", minStackBudget)}
}

func runExtract(ctx context.Context, env *environment, a *archive.Archive, o extractOptions) error {
	entries, err := entriesToExtract(ctx, env, a, o.selection)
	if err != nil {
		return err
	}
	if err := o.target.Check(); err != nil {
		return err
	}
	if len(entries) > 1 {
		env.infof("Merging %d entries.", len(entries))
	}
	return writeSum(ctx, env, o.target, len(entries), func(i int) (profdir.Dir, error) { return a.Profile(ctx, entries[i]) }, o.stackBudget, o.gmon)
}

func entriesToExtract(ctx context.Context, env *environment, a *archive.Archive, s archive.Selection) ([]archive.Entry, error) {
	all, damaged, err := a.Entries(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := s.From(all)
	isSingledOut := err == nil && (len(s.IDs) > 0 || len(entries) == 1 && !s.Before.IsZero())
	if err := input.CheckNoneIsHidden(damaged, isSingledOut); err != nil {
		return nil, err
	}
	warnOfDamage(env.console, damaged)
	if err == nil && len(entries) == 0 {
		err = archive.ErrNoneSelected
	}
	return entries, err
}
