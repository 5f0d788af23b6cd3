// Package table writes rows as aligned text, TSV or JSON. Text from a log stays
// text in each.
package table

import (
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/mkgmon/mkgmon/internal/base/safetext"
)

// A Fit says how a column is aligned, and how it gives way on a narrow terminal.
type Fit uint8

// The fits.
const (
	Number Fit = iota // to the right, never cut
	Word              // to the left, never cut
	Name              // loses its end
	Path              // loses its start
)

// A Column is a column of a Text.
type Column struct {
	Heading string
	Fit     Fit
}

const (
	gap      = "  "
	ellipsis = "…"
	// minCutWidth is what a column keeps, even if the table then does not fit.
	minCutWidth = 10
	// maxPadWidth keeps one huge name from spreading every row.
	maxPadWidth = 80
)

// A Text is a table for people to read.
type Text struct {
	Columns []Column
	// Note is a line that follows the rows.
	Note string
	rows [][]string
}

// Add adds a row, with a cell for each column.
func (t *Text) Add(cells ...string) {
	for i, cell := range cells {
		cells[i] = safetext.Line(cell)
	}
	t.rows = append(t.rows, cells)
}

// Write writes the table within width columns, or uncut if width is 0.
func (t *Text) Write(w io.Writer, width int) error {
	var headings []string
	for _, c := range t.Columns {
		headings = append(headings, c.Heading)
	}
	rows := append([][]string{headings}, t.rows...)
	widths := t.widths(rows, width)
	var out strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = t.Columns[i].Fit.apply(cell, widths[i], width > 0)
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, gap), " ") + "\n")
	}
	if t.Note != "" {
		out.WriteString(t.Note + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (t *Text) widths(rows [][]string, most int) []int {
	widths, total := make([]int, len(t.Columns)), len(gap)*(len(t.Columns)-1)
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], runewidth.StringWidth(row[i]))
		}
		widths[i] = min(widths[i], max(most, maxPadWidth))
		total += widths[i]
	}
	for ; most > 0 && total > most; total-- {
		widest := -1
		for i, c := range t.Columns {
			if c.Fit >= Name && widths[i] > minCutWidth && (widest < 0 || c.Fit.slack(widths[i]) > t.Columns[widest].Fit.slack(widths[widest])) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

// slack makes a path give way before a name, since its end alone says enough.
func (f Fit) slack(width int) int {
	if f == Path {
		return 2 * width
	}
	return width
}

func (f Fit) apply(cell string, width int, mayCut bool) string {
	switch excess := runewidth.StringWidth(cell) - width; {
	case f == Number:
		return runewidth.FillLeft(cell, width)
	case excess > 0 && mayCut && f == Name:
		cell = runewidth.Truncate(cell, width, ellipsis)
	case excess > 0 && mayCut && f == Path:
		cell = runewidth.TruncateLeft(cell, excess+1, ellipsis)
	}
	return runewidth.FillRight(cell, width)
}

// More returns a Note on the rows that a limit left out, if any. The advice says how to see them.
func More(rows int, advice string) string {
	if rows == 0 {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("%d more rows; %s", rows, advice), "; ")
}
