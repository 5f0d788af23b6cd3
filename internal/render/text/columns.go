package text

import (
	"fmt"
	"io"
	"path"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

// columns are those of a table, each with the way to its cell in a row.
type columns[Row any] struct {
	table table.Text
	cells []func(Row) string
}

func (c *columns[Row]) add(heading string, fit table.Fit, cell func(Row) string) {
	c.table.Columns, c.cells = append(c.table.Columns, table.Column{Heading: heading, Fit: fit}), append(c.cells, cell)
}

func (c *columns[Row]) addMetrics(set *metric.Set, valuesOf func(Row) metric.Values) {
	for column, heading := range set.Headings() {
		c.add(heading, table.Number, func(row Row) string { return set.Cell(valuesOf(row), column) })
	}
}

func (c *columns[Row]) write(w io.Writer, heading string, rows []Row, note string, width int) error {
	if _, err := fmt.Fprintln(w, safetext.Line(heading)); err != nil {
		return err
	}
	for _, row := range rows {
		cells := make([]string, len(c.cells))
		for i, cell := range c.cells {
			cells[i] = cell(row)
		}
		c.table.Add(cells...)
	}
	c.table.Note = note
	return c.table.Write(w, width)
}

func position(file string, line uint32) string {
	if file == "" {
		return "?"
	}
	return fmt.Sprintf("%s:%d", file, line)
}

func baseName(file string) string {
	_, name := path.Split(file)
	return name
}

// number formats a PID, TID or CPU, which is negative if it was not recorded.
func number(n int32) string {
	if n < 0 {
		return "?"
	}
	return fmt.Sprint(n)
}

func percentOrBlank(part, whole uint64) string {
	if part == 0 {
		return ""
	}
	return view.Percent(part, whole)
}
