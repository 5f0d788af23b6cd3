// Package sidebyside writes a page with a function's old lines and instructions beside its new ones.
package sidebyside

import (
	"embed"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/page"
	"github.com/mkgmon/mkgmon/internal/render/text"
)

//go:embed web
var web embed.FS

type pageData struct {
	Sides    []string `json:"sides"`
	Warnings []string `json:"warnings"`
	Tables   []table  `json:"tables"`
}

type table struct {
	Heading string `json:"heading"`
	// HasCalls says that the costs are totals too.
	HasCalls bool  `json:"hasCalls"`
	Rows     []row `json:"rows"`
}

type row struct {
	Sides  [2]*half `json:"sides"`
	Change string   `json:"change"`
	Rose   bool     `json:"rose,omitempty"`
	Edited bool     `json:"edited,omitempty"`
}

type half struct {
	Place string `json:"place"`
	// Inlined is nil for the function's own lines, and for instructions.
	Inlined *inlined `json:"inlined"`
	Text    string   `json:"text"`
	Self    string   `json:"self"`
	Total   string   `json:"total"`
	// Share is of the larger of the function's two totals, from 0 to 1.
	Share float64 `json:"share"`
}

// inlined names the function that a line is of.
type inlined struct {
	Depth int    `json:"depth"`
	Label string `json:"label"`
	Name  string `json:"name"`
}

// Write writes the page of one function, with a comparison for each event. names are those of the two sides.
func Write(w io.Writer, comparisons []*annotate.Comparison, names [2]string, s profile.Selection, warnings []string) error {
	data := pageData{Sides: safetext.Lines(names[:]), Warnings: append([]string{}, safetext.Lines(warnings)...)}
	for _, each := range comparisons {
		c := text.Comparison{Comparison: each, Selection: s}
		data.Tables = append(data.Tables, newTable(c, c.Heading(), c.Lines))
		if len(c.Instructions) > 0 {
			data.Tables = append(data.Tables, newTable(c, c.Event.Name+": instructions", c.Instructions))
		}
	}
	return page.Page[pageData]{Name: "sidebyside", Files: web}.Write(w, safetext.Line(funcname.Abbreviate(comparisons[0].Function)), data)
}

func newTable(c text.Comparison, heading string, pairs []annotate.Pair) table {
	t := table{Heading: safetext.Line(heading), HasCalls: slices.ContainsFunc(pairs, c.HasCalls)}
	whole := float64(max(c.Whole.Total()[0].Weight, c.Whole.Total()[1].Weight, 1))
	functions := make([]funcname.Function, len(pairs))
	for i, p := range pairs {
		functions[i].Name = safetext.Line(p.Either().Function)
	}
	labels := funcname.Labels(functions)
	for at, p := range pairs {
		var callee *inlined
		if p.Depth > 0 {
			callee = &inlined{p.Depth, labels[functions[at]].Text, functions[at].Name}
		}
		self, total := c.Cells(p.Self()), c.Cells(p.Total())
		if !t.HasCalls {
			total = self
		}
		r := row{Change: total[2], Rose: p.Rose, Edited: c.IsByText && p.Depth == 0 && p.IsEdited() && p.Either().Instruction == nil}
		for i, h := range []*annotate.Half{p.Old, p.New} {
			if h != nil {
				r.Sides[i] = &half{placeOf(h), callee, safetext.Line(textOf(p, h)), self[i], total[i], float64(p.Self()[i].Weight) / whole}
			}
		}
		t.Rows = append(t.Rows, r)
	}
	return t
}

func placeOf(h *annotate.Half) string {
	if h.Number == 0 {
		return "?"
	}
	return safetext.Line(fmt.Sprintf("%s:%d", path.Base(h.File), h.Number))
}

func textOf(p annotate.Pair, h *annotate.Half) string {
	source := strings.ReplaceAll(h.Source, "\t", "  ")
	switch {
	case h.Instruction != nil:
		return fmt.Sprintf("%x  %s", h.Instruction.Address, h.Instruction.Text)
	case p.Depth > 0:
		return strings.TrimSpace(source)
	}
	return source
}
