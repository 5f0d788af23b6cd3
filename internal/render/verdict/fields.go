package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
)

// Gate returns a verdict as JSON has it, with whole names. It has reasons only if it tripped.
func Gate(v compare.Verdict) Summary {
	summary := quoter(verbatim).summarize(v, verbatim)
	if !summary.Tripped {
		summary.Reasons, summary.Notes = []string{}, append(summary.Reasons, summary.Notes...)
	}
	return summary
}

// RowFields are what the rows of diff and trend say of the gate. They are a promise to users' scripts.
type RowFields struct {
	Ignored bool `json:"ignored"`
	// Regression is true for a rise that trips a gate, if one is set.
	Regression bool       `json:"regression"`
	Cause      *Cause     `json:"cause"`
	RisenLine  *RisenLine `json:"risen_line"`
}

// A RisenLine is the line that holds most of a regression.
type RisenLine struct {
	File    string  `json:"file"`
	Line    uint32  `json:"line"`
	Percent float64 `json:"percent"`
}

func (l *RisenLine) String() string { return fmt.Sprintf("%s:%d", l.File, l.Line) }

// A Cause is compare.Cause, as rows have it.
type Cause struct {
	Function string   `json:"function"`
	Callers  []string `json:"callers"`
	Percent  float64  `json:"percent"`
	Old      uint64   `json:"old"`
	New      uint64   `json:"new"`
}

// String returns the callers, the outermost first, for a TSV cell.
func (c *Cause) String() string {
	if len(c.Callers) == 0 {
		return c.Function
	}
	names := slices.Clone(c.Callers)
	slices.Reverse(names)
	return strings.Join(names, ";")
}

// FieldsOf takes a row's rise, or nil.
func FieldsOf(r *compare.Rise, ignored bool) RowFields {
	fields := RowFields{Ignored: ignored, Regression: r != nil && r.Outcome == compare.Regression}
	if r != nil && r.Cause != nil {
		c := r.Cause
		fields.Cause = &Cause{c.Function, append([]string{}, c.Callers...), Percent(c.Share), compare.Round(c.Old), compare.Round(c.New)}
	}
	if r != nil && r.Line != nil {
		fields.RisenLine = &RisenLine{r.Line.File, r.Line.Number, Percent(r.Line.Share)}
	}
	return fields
}

// Percent rounds a percentage to the digit that text shows.
func Percent(percent float64) float64 { return math.Round(10*percent) / 10 }
