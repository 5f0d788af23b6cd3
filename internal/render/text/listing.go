package text

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

// An Annotation writes the listings of a function.
type Annotation struct {
	*annotate.Result
	Selection profile.Selection
}

// A listingRow is a line, an instruction, or a remark between them.
type listingRow struct {
	annotate.Costs
	hot                  bool
	address, place, text string
}

// Source writes a listing's lines. Those far from any cost are folded.
func (a Annotation) Source(w io.Writer, l annotate.Listing, width int) error {
	var rows []listingRow
	var margin string // what the latest line of the function itself starts with
	for i := 0; i < len(l.Lines); i++ {
		if cold := coldStretch(l.Lines, i); cold > 1 {
			rows = append(rows, listingRow{place: "…", text: view.Plural(uint64(cold), "line") + " without samples"})
			i += cold - 1
			continue
		}
		line := l.Lines[i]
		text := expandTabs(line.Source)
		code := strings.TrimLeft(text, " ")
		if line.Depth == 0 {
			margin = text[:len(text)-len(code)]
		} else {
			text = margin + strings.Repeat("| ", line.Depth) + code
		}
		if line.Depth > 0 && startsInlinedCall(l.Lines, i) {
			rows = append(rows, listingRow{text: margin + strings.Repeat("| ", line.Depth-1) + "+ inlined " + line.ShortName})
		}
		rows = append(rows, listingRow{Costs: line.Costs, hot: line.Hot, place: position(baseName(line.File), line.Number), text: text})
	}
	t := a.costColumns(l)
	t.add("LINE", table.Path, func(row listingRow) string { return row.place })
	t.add("SOURCE", table.Name, func(row listingRow) string { return row.text })
	return t.write(w, a.heading(l), rows, "", width)
}

// coldStretch returns how many lines from start on can be folded. The first line never is.
func coldStretch(lines []annotate.Line, start int) int {
	end := start
	for ; start > 0 && end < len(lines); end++ {
		near := lines[max(end-annotate.ContextLines, 0):min(end+annotate.ContextLines+1, len(lines))]
		if slices.ContainsFunc(near, annotate.Line.IsSampled) {
			break
		}
	}
	return end - start
}

// startsInlinedCall reports whether a line is the first of its function under its call.
func startsInlinedCall(lines []annotate.Line, i int) bool {
	for _, before := range slices.Backward(lines[:i]) {
		if before.Depth <= lines[i].Depth {
			return before.Depth < lines[i].Depth || before.Function != lines[i].Function
		}
	}
	return true
}

// Instructions writes all of a listing's instructions, each run of them under its source line.
func (a Annotation) Instructions(w io.Writer, l annotate.Listing, width int) error {
	var rows []listingRow
	var last annotate.Instruction
	for i, instruction := range l.Instructions {
		if i > 0 && instruction.BuildID != last.BuildID || i == 0 && instruction.BuildID != l.Instructions[len(l.Instructions)-1].BuildID {
			rows = append(rows, listingRow{text: "build " + instruction.BuildID})
		}
		if source := strings.TrimSpace(expandTabs(instruction.Source)); source != "" && instruction.Position != last.Position {
			rows = append(rows, listingRow{text: source})
		}
		rows = append(rows, listingRow{
			Costs: instruction.Costs, hot: instruction.Hot, address: fmt.Sprintf("%#x", instruction.Address),
			place: position(baseName(instruction.File), instruction.Number), text: "    " + instruction.Text,
		})
		last = instruction
	}
	t := a.costColumns(l)
	t.add("LINE", table.Path, func(row listingRow) string { return row.place })
	t.add("ADDRESS", table.Number, func(row listingRow) string { return row.address })
	t.add("CODE", table.Name, func(row listingRow) string { return row.text })
	return t.write(w, a.heading(l), rows, "", width)
}

// costColumns give shares of the function's total, so that the two can be compared.
func (a Annotation) costColumns(l annotate.Listing) *columns[listingRow] {
	t := &columns[listingRow]{}
	t.add("", table.Word, func(row listingRow) string {
		if row.hot {
			return ">"
		}
		return ""
	})
	t.add("SELF%", table.Number, func(row listingRow) string { return percentOrBlank(row.Self.Weight, l.Total.Weight) })
	t.add("TOTAL%", table.Number, func(row listingRow) string { return percentOrBlank(row.Total.Weight, l.Total.Weight) })
	if a.Metrics != nil {
		t.addMetrics(a.Metrics, func(row listingRow) metric.Values { return row.Values })
		return t
	}
	t.add("SAMPLES", table.Number, func(row listingRow) string {
		if row.Self.Samples == 0 {
			return ""
		}
		return view.Count(row.Self.Samples)
	})
	return t
}

func (a Annotation) heading(l annotate.Listing) string {
	heading := fmt.Sprintf("%s: %s in and below %s, %s of all%s", l.Event.Name, view.Cost(l.Total, l.Event.Unit), a.Function,
		view.Percent(l.Total.Weight, l.Event.Kept().Weight), selected(a.Selection))
	if file := l.Lines[0].File; file != "" {
		return heading + "; " + file + " in " + a.Image
	}
	return heading + "; in " + a.Image
}

func expandTabs(line string) string {
	const tabWidth = 4
	var out strings.Builder
	column := 0
	for {
		before, after, found := strings.Cut(line, "\t")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		column += runewidth.StringWidth(before)
		spaces := tabWidth - column%tabWidth
		out.WriteString(strings.Repeat(" ", spaces))
		line, column = after, column+spaces
	}
}
