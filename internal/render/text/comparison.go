package text

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

// A Comparison writes a function's old costs beside its new ones.
type Comparison struct {
	*annotate.Comparison
	Selection profile.Selection
}

// Source writes the lines. Those far from any cost and any edit are folded.
func (c Comparison) Source(w io.Writer, width int) error {
	type row struct {
		annotate.Pair
		sign, text string
	}
	var rows []row
	isShown := func(p annotate.Pair) bool {
		return p.Total() != [2]profile.Cost{} || c.IsByText && p.Depth == 0 && p.IsEdited()
	}
	folded := 0
	for i, p := range c.Lines {
		if i > 0 && !slices.ContainsFunc(c.Lines[max(i-annotate.ContextLines, 0):min(i+annotate.ContextLines+1, len(c.Lines))], isShown) {
			folded++
			continue
		}
		if folded > 0 {
			rows, folded = append(rows, row{text: "… " + view.Plural(uint64(folded), "line") + " without samples"}), 0
		}
		textOf := func(h *annotate.Half) string {
			if p.Depth == 0 {
				return expandTabs(h.Source)
			}
			return strings.Repeat("| ", p.Depth) + p.ShortName + ": " + strings.TrimSpace(expandTabs(h.Source))
		}
		sign := ""
		switch {
		case !c.IsByText || p.Depth > 0 || !p.IsEdited():
		case p.New == nil:
			sign = "-"
		case p.Old != nil:
			rows = append(rows, row{sign: "-", text: textOf(p.Old)})
			fallthrough
		default:
			sign = "+"
		}
		rows = append(rows, row{p, sign, textOf(p.Either())})
	}
	t := &columns[row]{}
	addChange(t, c, c.Lines, func(r row) annotate.Pair { return r.Pair })
	t.add("OLD LINE", table.Path, func(r row) string { return placeOf(r.Old) })
	t.add("LINE", table.Path, func(r row) string { return placeOf(r.New) })
	t.add("", table.Word, func(r row) string { return r.sign })
	t.add("SOURCE", table.Name, func(r row) string { return r.text })
	return t.write(w, c.Heading(), rows, "", width)
}

// Code writes both listings, side by side.
func (c Comparison) Code(w io.Writer, width int) error {
	code := func(h *annotate.Half) string {
		if h == nil {
			return ""
		}
		return fmt.Sprintf("%x %s", h.Instruction.Address, h.Instruction.Text)
	}
	t := &columns[annotate.Pair]{}
	addChange(t, c, c.Instructions, func(p annotate.Pair) annotate.Pair { return p })
	t.add("OLD LINE", table.Path, func(p annotate.Pair) string { return placeOf(p.Old) })
	t.add("OLD CODE", table.Name, func(p annotate.Pair) string { return code(p.Old) })
	t.add("LINE", table.Path, func(p annotate.Pair) string { return placeOf(p.New) })
	t.add("CODE", table.Name, func(p annotate.Pair) string { return code(p.New) })
	return t.write(w, c.Heading(), c.Instructions, "", width)
}

// addChange adds the totals only where they say more than the self costs.
func addChange[Row any](t *columns[Row], c Comparison, pairs []annotate.Pair, pairOf func(Row) annotate.Pair) {
	t.add("", table.Word, func(r Row) string {
		if pairOf(r).Rose {
			return ">"
		}
		return ""
	})
	add := func(heading string, costsOf func(annotate.Pair) [2]profile.Cost) {
		for i, name := range []string{"OLD " + heading, "NEW " + heading, "CHANGE"} {
			t.add(name, table.Number, func(r Row) string { return c.Cells(costsOf(pairOf(r)))[i] })
		}
	}
	add("SELF", annotate.Pair.Self)
	if slices.ContainsFunc(pairs, c.HasCalls) {
		add("TOTAL", annotate.Pair.Total)
	}
}

// Cells returns an old cost, a new one and their change, which are blank where there is none.
func (c Comparison) Cells(costs [2]profile.Cost) (cells [3]string) {
	for i, cost := range costs {
		if cost.Weight > 0 {
			cells[i], cells[2] = view.Weight(cost.Weight, c.Event.Unit), view.Change(costs[0].Weight, costs[1].Weight)
		}
	}
	return cells
}

func placeOf(h *annotate.Half) string {
	if h == nil {
		return ""
	}
	return position(baseName(h.File), h.Number)
}

// Heading says how the whole function changed.
func (c Comparison) Heading() string {
	self, total := c.Whole.Self(), c.Whole.Total()
	change := func(costs [2]profile.Cost) string {
		return fmt.Sprintf("from %s to %s (%s)", view.Weight(costs[0].Weight, c.Event.Unit), view.Weight(costs[1].Weight, c.Event.Unit),
			view.Change(costs[0].Weight, costs[1].Weight))
	}
	heading := fmt.Sprintf("%s: %s went %s", c.Event.Name, c.Function, change(self))
	if c.HasCalls(c.Whole) {
		heading += ", and with its callees " + change(total)
	}
	return heading + selected(c.Selection) + "; in " + c.Image
}
