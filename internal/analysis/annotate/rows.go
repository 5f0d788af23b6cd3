package annotate

import (
	"encoding/hex"
	"fmt"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/process"
)

// A LineRow is the cost of a source line. Its fields are a promise to users' scripts.
type LineRow struct {
	Event        string       `json:"event"`
	Function     string       `json:"function"`
	File         string       `json:"file"`
	Line         uint32       `json:"line"`
	Text         string       `json:"text"`
	Samples      uint64       `json:"samples"`
	Weight       uint64       `json:"weight"`
	TotalSamples uint64       `json:"total_samples"`
	TotalWeight  uint64       `json:"total_weight"`
	Unit         process.Unit `json:"unit"`
	metric.Values
}

// An InstructionRow is a LineRow whose Text is an instruction.
type InstructionRow struct {
	LineRow
	Address string `json:"address"`
	Bytes   string `json:"bytes"`
	Source  string `json:"source"`
	BuildID string `json:"build_id"`
}

func (l *Listing) row(p Position, text string, c Costs) LineRow {
	return LineRow{
		Event: l.Event.Name, Unit: l.Event.Unit, Function: p.Function, File: p.File, Line: p.Number, Text: text,
		Samples: c.Self.Samples, Weight: c.Self.Weight, TotalSamples: c.Total.Samples, TotalWeight: c.Total.Weight, Values: c.Values,
	}
}

// CostsAt returns a line's costs over all the calls at which it is inlined.
func (l *Listing) CostsAt(line Line) Costs {
	if t := l.byPosition[position{file: line.File, line: line.Number}]; t != nil {
		return l.costsOf(t)
	}
	return line.Costs
}

// distinctLines gives a line that is inlined at several calls its whole cost under the first.
func (l *Listing) distinctLines() (lines []Line) {
	listed := make(map[position]bool)
	for _, line := range l.Lines {
		if key := (position{file: line.File, line: line.Number}); !listed[key] {
			listed[key], line.Costs = true, l.CostsAt(line)
			lines = append(lines, line)
		}
	}
	return lines
}

// LineRows returns a row for each distinct source line of each listing.
func (r *Result) LineRows() []LineRow {
	var rows []LineRow
	for _, l := range r.Listings {
		for _, line := range l.distinctLines() {
			rows = append(rows, l.row(line.Position, line.Source, line.Costs))
		}
	}
	return rows
}

// InstructionRows returns a row for each instruction of each listing.
func (r *Result) InstructionRows() []InstructionRow {
	var rows []InstructionRow
	for _, l := range r.Listings {
		for _, i := range l.Instructions {
			rows = append(rows, InstructionRow{
				LineRow: l.row(i.Position, i.Text, i.Costs),
				Address: fmt.Sprintf("%#x", i.Address), Bytes: hex.EncodeToString(i.Bytes), Source: i.Source, BuildID: i.BuildID,
			})
		}
	}
	return rows
}
