package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

func verifyCommand() *command {
	return &command{
		Name: "verify", Usage: "read everything, and list the entries that damage affects", ArgsUsage: "-a ARCHIVE",
		Description: examples("The exit status is 1 if any entry is damaged.", "mkgmon archive verify -a profiles"),
		Flags:       archiveFlags(outputFlags()...),
		Action:      archiveAction(archive.Reading, func(v *values) output { return v.output() }, runVerify),
	}
}

// A damageRow's fields are a promise to users' scripts.
type damageRow struct {
	ID     string `json:"id"`
	Date   string `json:"date"`
	Damage string `json:"damage"`
}

func runVerify(ctx context.Context, env *environment, a *archive.Archive, out output) error {
	health, err := a.Verify(ctx)
	if err != nil {
		return err
	}
	var rows []damageRow
	t := table.Text{Columns: []table.Column{{Heading: "ID", Fit: table.Word}, {Heading: "DATE", Fit: table.Word}, {Heading: "DAMAGE", Fit: table.Word}}}
	for _, d := range slices.Concat(health.Damaged, health.DamagedAcceptances) {
		row := damageRow{ID: d.ID, Damage: d.Cause.Error()}
		if !d.Date.IsZero() {
			row.Date = dates.Format(d.Date)
		}
		rows = append(rows, row)
		t.Add(row.ID, row.Date, row.Damage)
	}
	if err := env.write(ctx, out.path, unlessEmpty(out, len(rows), rowsAs(out, rows, t.Write))); err != nil {
		return err
	}
	if len(health.Damaged) > 0 {
		return fmt.Errorf("%d of %d entries are damaged, the first being %s; restore the files from a copy, or add their logs again",
			len(health.Damaged), health.Entries, rows[0].ID)
	}
	if len(rows) > 0 {
		return health.DamagedAcceptances[0].Cause
	}
	env.infof("All %d entries and their %d objects are sound.", health.Entries-health.Pruned, health.Objects)
	if health.Pruned > 0 {
		env.infof("So are the totals of %s.", english.Plural(health.Pruned, "pruned entry", "pruned entries"))
	}
	if health.Unused > 0 {
		env.infof("%d other objects belong to no entry; prune removes them.", health.Unused)
	}
	return nil
}
