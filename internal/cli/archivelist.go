package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/table"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
)

func listCommand() *command {
	return &command{
		Name: "list", Usage: "list entries, the oldest first", ArgsUsage: "-a ARCHIVE",
		Description: examples("An entry whose log was cut short is marked incomplete. NAMED is the share of its\nsamples that have a function. SIZE counts what it shares with other entries too.\nThe marks code and source say what --keep stored.", "mkgmon archive list -a profiles --since 7d --label host=web1"),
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
	details, err := a.Details(ctx, entries)
	if err != nil {
		return err
	}
	t := entryText(entries, []table.Column{{Heading: "NAMED"}, {Heading: "SIZE"}})
	rows := make([]listRow, len(entries))
	for i, d := range details {
		rows[i] = listRow{entryRow: entryRowOf(entries[i]), Pinned: d.IsPinned, Bytes: d.Bytes, Kept: append([]profile.ExcerptKind{}, entries[i].Kept...)}
		var named string
		if d.Damage != nil {
			env.warn(d.Damage)
		} else if d.Samples > 0 {
			rows[i].Named, named = new(verdict.Percent(100*float64(d.Samples-d.Nameless)/float64(d.Samples))), view.Percent(d.Samples-d.Nameless, d.Samples)
		}
		var marks []string
		if d.IsPinned {
			marks = append(marks, "pinned")
		}
		for _, kind := range entries[i].Kept {
			marks = append(marks, string(kind))
		}
		t.add(entries[i], []string{named, humanize.Bytes(uint64(d.Bytes))}, marks)
	}
	return env.write(ctx, o.output.path, rowsAs(o.output, rows, t.Write))
}

// A listRow's fields are a promise to users' scripts.
type listRow struct {
	entryRow
	Pinned bool  `json:"pinned"`
	Bytes  int64 `json:"bytes"`
	// Named is a percentage of the samples, or null if there are none.
	Named *float64              `json:"named"`
	Kept  []profile.ExcerptKind `json:"kept"`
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

func entryRowOf(e archive.Entry) entryRow {
	return entryRow{e.ID, dates.Format(e.Date), e.Labels, e.Samples, e.Complete, e.Commit}
}

func entryTable(out output, entries []archive.Entry) result {
	t, rows := entryText(entries, nil), make([]entryRow, len(entries))
	for i, e := range entries {
		rows[i] = entryRowOf(e)
		t.add(e, nil, nil)
	}
	return rowsAs(out, rows, t.Write)
}

// A textOfEntries is a table of entries for people.
type textOfEntries struct {
	table.Text
	hasCommits bool
}

// entryText returns an empty table, with further columns after the samples.
func entryText(entries []archive.Entry, further []table.Column) *textOfEntries {
	t := &textOfEntries{hasCommits: slices.ContainsFunc(entries, func(e archive.Entry) bool { return e.Commit != "" })}
	t.Columns = append([]table.Column{{Heading: "ID", Fit: table.Word}, {Heading: "DATE", Fit: table.Word}, {Heading: "SAMPLES"}}, further...)
	if t.hasCommits {
		t.Columns = append(t.Columns, table.Column{Heading: "COMMIT", Fit: table.Name})
	}
	t.Columns = append(t.Columns, table.Column{Heading: "LABELS", Fit: table.Name}, table.Column{Fit: table.Word})
	return t
}

func (t *textOfEntries) add(e archive.Entry, further, marks []string) {
	cells := append([]string{e.ID, dates.Format(e.Date), view.Count(e.Samples)}, further...)
	if t.hasCommits {
		cells = append(cells, e.Commit)
	}
	if !e.Complete {
		marks = append(marks, "incomplete")
	}
	t.Add(append(cells, e.Labels.String(), strings.Join(marks, ", "))...)
}

// unlessEmpty gives people no heading over no rows. Scripts always get their table.
func unlessEmpty(out output, rows int, write result) result {
	if rows == 0 && !out.isForScripts() {
		return func(io.Writer, int) error { return nil }
	}
	return write
}
