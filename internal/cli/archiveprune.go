package cli

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/mkgmon/mkgmon/internal/archive"
)

func pruneCommand(con *console) *cli.Command {
	own := []cli.Flag{
		textFlag("keep-daily", "", "keep the newest entry of each of the last `N` days that have entries"),
		textFlag("keep-weekly", "", "the same for `N` weeks, which start on Monday"),
		textFlag("keep-monthly", "", "the same for `N` months"),
		listFlag("label", "prune only entries that have the label `KEY=VALUE`; repeatable"),
		boolFlag("dry-run", "list what would go, and remove nothing"),
	}
	return &cli.Command{
		Name: "prune", Usage: "remove the entries that no rule keeps, and list them", ArgsUsage: "-a ARCHIVE --keep-daily N",
		Description: examples("The rules apply to each set of labels on its own.",
			"mkgmon archive prune -a profiles --keep-daily 30 --keep-weekly 26 --keep-monthly 60"),
		Flags: archiveFlags(slices.Concat(own, outputFlags())...),
		Action: action(func(v *values) func(context.Context) error {
			_, selection, out, dryRun := v.operands(0, 0), archive.Selection{Labels: v.labels()}, v.output(), v.Bool("dry-run")
			policy := archive.Policy{Daily: v.count("keep-daily"), Weekly: v.count("keep-weekly"), Monthly: v.count("keep-monthly")}
			if policy == (archive.Policy{}) {
				v.failf("with no rule, every entry would go; give --keep-daily, --keep-weekly or --keep-monthly, above 0")
			}
			access, verb := archive.Pruning, "Removed"
			if dryRun {
				access, verb = archive.Reading, "Would remove"
			}
			return v.inArchive(access, func(ctx context.Context, a *archive.Archive) error {
				entries, err := con.selected(a, selection)
				if err != nil {
					return err
				}
				expired := policy.Expired(entries)
				plan, err := a.Plan(ctx, expired)
				if err == nil && (len(expired) > 0 || out.isForScripts()) {
					err = con.writeEntries(ctx, out, expired) // first, so that a failure here has changed nothing
				}
				if err == nil && !dryRun {
					err = a.Prune(plan)
				}
				if err == nil {
					con.infof("%s %d of %d entries, and %s of objects.", verb, len(expired), len(entries), humanize.Bytes(uint64(plan.Freed)))
				}
				return err
			})
		}),
	}
}
