package verdict

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

// A Report is a comparison for people to read.
type Report struct {
	Verdict compare.Verdict
	Tables  []Table
}

// A Table is the rows of one event.
type Table struct {
	Heading string
	Columns []table.Column
	Rows    [][]string
	// Changed has those of the rows that changed significantly.
	Changed [][]string
	// Note follows the rows.
	Note string
}

// NextSteps stands before a verdict's commands.
const NextSteps = "What to run next:"

// WriteText writes the verdict, and then the tables within width columns.
func (r Report) WriteText(w io.Writer, width int) error {
	if len(r.Tables) == 0 {
		return nil
	}
	if _, err := fmt.Fprintln(w, strings.Join(safetext.Lines(Lines(r.Verdict)), "\n- ")); err != nil {
		return err
	}
	if len(r.Verdict.Commands) > 0 {
		fmt.Fprintf(w, "\n%s\n  %s\n", NextSteps, strings.Join(safetext.Lines(r.Verdict.Commands), "\n  "))
	}
	for _, t := range r.Tables {
		text := table.Text{Columns: t.Columns, Note: t.Note}
		for _, row := range t.Rows {
			text.Add(slices.Clone(row)...)
		}
		fmt.Fprintf(w, "\n%s\n", safetext.Line(t.Heading))
		if err := text.Write(w, width); err != nil {
			return err
		}
	}
	return nil
}
