package cli

import (
	"context"
	"io"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

func listCommand() *command {
	return &command{
		Name: "list", Usage: "list entries, the oldest first", ArgsUsage: "-a ARCHIVE",
		Description: examples("An entry whose log was cut short is marked incomplete.", "mkgmon archive list -a profiles --since 7d --label host=web1"),
		Flags:       archiveFlags(slices.Concat(outputFlags(), selectionFlags())...),
		Action:      archiveAction(archive.Reading, (*values).listOptions, runList),
	}
}

type listOptions struct {
	selection archive.Selection
	output    output
}

func (v *values) listOptions() listOptions { return listOptions{v.selection(), v.output()} }

func runList(ctx context.Context, env *environment, a *archive.Archive, o listOptions) error {
	entries, err := selectedEntries(ctx, env, a, o.selection)
	if err != nil {
		return err
	}
	return env.write(ctx, o.output.path, entryTable(o.output, entries))
}

// An entryRow's fields are a promise to users' scripts.
type entryRow struct {
	ID       string         `json:"id"`
	Date     string         `json:"date"`
	Labels   archive.Labels `json:"labels"`
	Samples  uint64         `json:"samples"`
	Complete bool           `json:"complete"`
	Commit   string         `json:"commit"`
}

func entryTable(out output, entries []archive.Entry) result {
	t := table.Text{Columns: []table.Column{{Heading: "ID", Fit: table.Word}, {Heading: "DATE", Fit: table.Word}, {Heading: "SAMPLES"}}}
	hasCommits := slices.ContainsFunc(entries, func(e archive.Entry) bool { return e.Commit != "" })
	if hasCommits {
		t.Columns = append(t.Columns, table.Column{Heading: "COMMIT", Fit: table.Name})
	}
	t.Columns = append(t.Columns, table.Column{Heading: "LABELS", Fit: table.Name}, table.Column{Fit: table.Word})

	rows := make([]entryRow, len(entries))
	for i, e := range entries {
		rows[i] = entryRow{e.ID, dates.Format(e.Date), e.Labels, e.Samples, e.Complete, e.Commit}
		cells := []string{e.ID, rows[i].Date, view.Count(e.Samples)}
		if hasCommits {
			cells = append(cells, e.Commit)
		}
		mark := ""
		if !e.Complete {
			mark = "incomplete"
		}
		t.Add(append(cells, e.Labels.String(), mark)...)
	}
	return rowsAs(out, rows, t.Write)
}

// unlessEmpty gives people no heading over no rows. Scripts always get their table.
func unlessEmpty(out output, rows int, write result) result {
	if rows == 0 && !out.isForScripts() {
		return func(io.Writer, int) error { return nil }
	}
	return write
}
