package cli

import (
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
)

func pruneCommand() *command {
	own := []param{
		textFlag("keep-daily", "", "keep the last `N` days that have entries"),
		textFlag("keep-weekly", "", "keep a day of each of the last `N` weeks, which start on Monday"),
		textFlag("keep-monthly", "", "the same for `N` months"),
		textFlag("keep-repeats", "1", "keep up to `N` runs of the same events and programs of each day that is kept"),
		textFlag("keep-trend", "1000", "keep what trend needs of removed entries for the last `N` days that have any"),
		listFlag("label", "prune only entries that have the label `KEY=VALUE`; repeatable"),
		exactLabelsFlag(),
		listFlag("ignore-label", "put entries that differ only in the label `KEY` in one series; repeatable"),
		boolFlag("drop-orphans", "also remove the objects of entries that are missing; no copy may be under way"),
		dryRunFlag(),
	}
	return &command{
		Name: "prune", Usage: "remove the entries that no rule keeps, and list them", ArgsUsage: "-a ARCHIVE --keep-daily N",
		Description: examples("The rules apply to each set of labels on its own. Nothing is removed unless the\narchive looks whole. A removed entry stays in the trend.",
			"mkgmon archive prune -a profiles --keep-daily 30 --keep-weekly 26 --keep-monthly 60"),
		Flags:  archiveFlags(slices.Concat(own, outputFlags())...),
		Action: archiveAction(archive.Pruning, (*values).pruneOptions, runPrune),
	}
}

type pruneOptions struct {
	selection   archive.Selection
	policy      archive.Policy
	removal     removal
	dropOrphans bool
}

func (v *values) pruneOptions() pruneOptions {
	return pruneOptions{archive.Selection{Labels: v.labels(), ExactLabels: v.Bool("exact-labels")}, v.policy(), v.removal(), v.Bool("drop-orphans")}
}

func runPrune(ctx context.Context, env *environment, a *archive.Archive, o pruneOptions) error {
	all, damaged, err := a.History(ctx)
	if err != nil {
		return err
	}
	warnOfDamage(env.console, damaged)
	history, err := o.selection.From(all)
	if err != nil {
		return err
	}
	warnOfFuture(env.console, history...)
	plan, err := a.PlanPrune(ctx, o.policy, history, time.Now(), o.dropOrphans)
	if err != nil {
		return err
	}
	if plan.Orphans > 0 {
		env.warnf("the archive has the objects of %s but no entry, as in a copy that is under way, so they stay; if no entry is to come, add --drop-orphans",
			view.Plural(uint64(plan.Orphans), "profile"))
	}
	expired := withoutPruned(plan.Removed)
	if n := len(plan.Removed) - len(expired); n > 0 {
		env.infof("The totals of %s are older than --keep-trend allows, and leave the trend.", english.Plural(n, "pruned entry", "pruned entries"))
	}
	return carry(ctx, env, a, o.removal, plan, expired, len(withoutPruned(history)))
}

func (v *values) policy() archive.Policy {
	p := archive.Policy{
		Daily: v.count("keep-daily"), Weekly: v.count("keep-weekly"), Monthly: v.count("keep-monthly"),
		Repeats: v.count("keep-repeats"), Trend: v.count("keep-trend"), IgnoredLabels: v.names("ignore-label"),
	}
	if p.Daily == 0 && p.Weekly == 0 && p.Monthly == 0 {
		v.failf("with no rule, every entry would go; give --keep-daily, --keep-weekly or --keep-monthly, above 0")
	}
	if p.Repeats == 0 {
		v.reject("keep-repeats", v.String("keep-repeats"), "give a whole number, 1 or more")
	}
	return p
}

// A removal is how prune and remove go about their work.
type removal struct {
	out    output
	dryRun bool
}

func dryRunFlag() param { return boolFlag("dry-run", "list what would go, and remove nothing") }

func (v *values) removal() removal { return removal{v.output(), v.Bool("dry-run")} }

// carry lists the entries that go, out of total, and removes them.
func carry(ctx context.Context, env *environment, a *archive.Archive, r removal, plan archive.Plan, going []archive.Entry, total int) error {
	verb, change := "Removed", func() error { return a.Apply(ctx, plan) }
	if r.dryRun {
		verb, change = "Would remove", func() error { return nil }
	}
	if err := env.writeAfter(ctx, r.out.path, unlessEmpty(r.out, len(going), entryTable(r.out, going)), change); err != nil {
		return err
	}
	env.infof("%s %d of %d entries, and %s of objects.", verb, len(going), total, humanize.Bytes(uint64(plan.Freed)))
	return nil
}
