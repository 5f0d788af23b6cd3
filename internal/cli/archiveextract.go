package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/profdir"
)

func extractCommand(con *console) *cli.Command {
	return &cli.Command{
		Name: "extract", Usage: "restore an entry as a profile directory, or the sum of several", ArgsUsage: "-a ARCHIVE -o DIR",
		Description: examples("One entry comes back byte for byte. Several are merged.", "mkgmon archive extract -a profiles --date yesterday -o night.out"),
		Flags:       archiveFlags(slices.Concat(targetFlags(""), []cli.Flag{budgetFlag()}, selectionFlags(), gmonFlags())...),
		Action: action(func(v *values) func(context.Context) error {
			_, selection, t, gmon := v.operands(0, 0), v.selection(), v.target(), v.gmonOptions()
			dir, budget := v.String("archive"), v.byteSize("stack-budget", minStackBudget)
			return v.inArchive(archive.Reading, func(ctx context.Context, a *archive.Archive) error {
				entries, err := con.selected(a, selection)
				if err = cmp.Or(err, t.check(dir)); err != nil {
					return err
				}
				if len(entries) == 0 {
					return errors.New("no entry is selected; mkgmon archive list shows them")
				}
				if len(entries) > 1 {
					con.infof("Merging %d entries.", len(entries))
				}
				return con.writeSum(ctx, t, len(entries), func(i int) (profdir.Dir, error) { return a.Profile(entries[i]) }, budget, gmon)
			})
		}),
	}
}
