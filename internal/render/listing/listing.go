// Package listing writes a function's source and instructions, with their costs,
// as a page. web/types.js describes the data from the scripts' side.
package listing

import (
	"embed"
	"fmt"
	"io"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/page"
	"github.com/mkgmon/mkgmon/process"
)

//go:embed web
var web embed.FS

type pageData struct {
	Facts    []string    `json:"facts"`
	Warnings []string    `json:"warnings"`
	Names    []string    `json:"names"`
	Events   []eventData `json:"events"`
}

type eventData struct {
	Name string       `json:"name"`
	Unit process.Unit `json:"unit"`
	// All is the weight of the whole event, and Samples and Weight the function's total.
	All          uint64 `json:"all"`
	Samples      uint64 `json:"samples"`
	Weight       uint64 `json:"weight"`
	Lines        []row  `json:"lines"`
	Instructions []row  `json:"instructions"`
}

// A row is a line or an instruction.
type row struct {
	// Function and File are indexes in pageData.Names.
	Function int    `json:"function"`
	File     int    `json:"file"`
	Line     uint32 `json:"line"`
	Text     string `json:"text"`
	Depth    int    `json:"depth,omitempty"`
	Address  string `json:"address,omitempty"`
	Build    string `json:"build,omitempty"` // where it changes
	Samples  uint64 `json:"samples,omitempty"`
	Self     uint64 `json:"self,omitempty"`
	Total    uint64 `json:"total,omitempty"`
	Hot      bool   `json:"hot,omitempty"`
}

// Write writes the page of a function whose samples s chose.
func Write(w io.Writer, r *annotate.Result, s profile.Selection, warnings []string) error {
	b := builder{indexes: make(map[string]int)}
	b.Facts = []string{safetext.Line(r.Image)}
	if !s.IsAll() {
		b.Facts = append(b.Facts, "only "+safetext.Line(s.String()))
	}
	b.Warnings = append(b.Warnings, safetext.Lines(warnings)...)
	for _, l := range r.Listings {
		b.add(l)
	}
	return page.Page[pageData]{Name: "listing", Files: web}.Write(w, safetext.Line(r.Function), b.pageData)
}

type builder struct {
	pageData
	indexes map[string]int
}

func (b *builder) add(l annotate.Listing) {
	e := eventData{Name: safetext.Line(l.Event.Name), Unit: l.Event.Unit, All: l.Event.Kept().Weight, Samples: l.Total.Samples, Weight: l.Total.Weight}
	for _, line := range l.Lines {
		r := b.row(line.Position, line.Source, line.Costs)
		r.Depth, r.Hot = line.Depth, line.Hot
		e.Lines = append(e.Lines, r)
	}
	for i, instruction := range l.Instructions {
		r := b.row(instruction.Position, instruction.Text, instruction.Costs)
		r.Address, r.Hot = fmt.Sprintf("%#x", instruction.Address), instruction.Hot
		// The first is compared with the last, so a single build is not named.
		before := l.Instructions[(i+len(l.Instructions)-1)%len(l.Instructions)]
		if instruction.BuildID != before.BuildID {
			r.Build = safetext.Line(instruction.BuildID)
		}
		e.Instructions = append(e.Instructions, r)
	}
	b.Events = append(b.Events, e)
}

func (b *builder) row(p annotate.Position, text string, c annotate.Costs) row {
	betweenTabs := strings.Split(text, "\t")
	for i, part := range betweenTabs {
		betweenTabs[i] = safetext.Line(part)
	}
	return row{
		Function: b.index(p.Function), File: b.index(p.File), Line: p.Number, Text: strings.Join(betweenTabs, "\t"),
		Samples: c.Self.Samples, Self: c.Self.Weight, Total: c.Total.Weight,
	}
}

func (b *builder) index(name string) int {
	if i, ok := b.indexes[name]; ok {
		return i
	}
	b.indexes[name], b.Names = len(b.Names), append(b.Names, safetext.Line(name))
	return b.indexes[name]
}
