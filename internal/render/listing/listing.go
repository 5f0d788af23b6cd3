// Package listing writes a function's source and instructions, with their costs,
// as a page. web/types.js describes the data from the scripts' side.
package listing

import (
	"embed"
	"fmt"
	"io"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/page"
	"github.com/mkgmon/mkgmon/process"
)

//go:embed web
var web embed.FS

type pageData struct {
	Facts     []string    `json:"facts"`
	Warnings  []string    `json:"warnings"`
	Functions []function  `json:"functions"` // the listed one first
	Files     []string    `json:"files"`
	Events    []eventData `json:"events"`
	// Columns head the events' costs and the metrics, if the page has those.
	Columns []string `json:"columns,omitempty"`
}

type function struct {
	Name  string `json:"name"`
	Label string `json:"label"`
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
	place
	// Function and Target, which an instruction calls or jumps to, are indexes in pageData.Functions.
	Function int    `json:"function"`
	Target   *int   `json:"target,omitempty"`
	Offset   string `json:"offset,omitempty"` // within Target
	// Calls are the lines at which an instruction is inlined.
	Calls   []place `json:"calls,omitempty"`
	Text    string  `json:"text"`
	Depth   int     `json:"depth,omitempty"`
	Address string  `json:"address,omitempty"`
	Build   string  `json:"build,omitempty"` // where it changes
	Samples uint64  `json:"samples,omitempty"`
	Self    uint64  `json:"self,omitempty"`
	Total   uint64  `json:"total,omitempty"`
	// LineTotal is the total of a line over all the calls at which it is inlined.
	LineTotal uint64   `json:"lineTotal,omitempty"`
	Hot       bool     `json:"hot,omitempty"`
	Cells     []string `json:"cells,omitempty"` // under pageData.Columns
}

type place struct {
	File int    `json:"file"` // an index in pageData.Files
	Line uint32 `json:"line"`
}

// Write writes the page of a function whose samples s chose.
func Write(w io.Writer, r *annotate.Result, s profile.Selection, warnings []string) error {
	b := builder{metrics: r.Metrics}
	b.functions.of(r.Function)
	b.Facts = []string{safetext.Line(r.Image)}
	if !s.IsAll() {
		b.Facts = append(b.Facts, "only "+safetext.Line(s.String()))
	}
	b.Warnings = append(b.Warnings, safetext.Lines(warnings)...)
	if r.Metrics != nil {
		b.Columns, b.Warnings = r.Metrics.Headings(), append(b.Warnings, r.Metrics.Caveats()...)
	}
	var events []*profile.Event
	for _, l := range r.Listings {
		b.add(l)
		events = append(events, l.Event)
	}
	caveats, err := view.Caveats(r.Logs, events, s)
	if err != nil {
		return err
	}
	for _, caveat := range caveats {
		b.Warnings = append(b.Warnings, "the profile "+safetext.Line(caveat))
	}
	b.Files = b.files.names
	named := make([]funcname.Function, len(b.functions.names))
	for i, name := range b.functions.names {
		named[i].Name = name
	}
	labels := funcname.Labels(named)
	for _, f := range named {
		b.Functions = append(b.Functions, function{f.Name, labels[f].Text})
	}
	return page.Page[pageData]{Name: "listing", Files: web}.Write(w, labels[named[0]].Long, b.pageData)
}

type builder struct {
	pageData
	functions, files index
	metrics          *metric.Set
}

// branch is an instruction that ends in the name of its target.
var branch = lazy.Regexp(`^(.*?) <(.+?)(\+0x[0-9a-f]+)?>$`)

func (b *builder) add(l annotate.Listing) {
	e := eventData{Name: safetext.Line(l.Event.Name), Unit: l.Event.Unit, All: l.Event.Kept().Weight, Samples: l.Total.Samples, Weight: l.Total.Weight}
	for _, line := range l.Lines {
		r := b.row(line.Position, line.Source, line.Costs)
		r.Depth, r.Hot, r.LineTotal = line.Depth, line.Hot, l.CostsAt(line).Total.Weight
		e.Lines = append(e.Lines, r)
	}
	for i, instruction := range l.Instructions {
		r := b.row(instruction.Position, instruction.Text, instruction.Costs)
		r.Address, r.Hot = fmt.Sprintf("%#x", instruction.Address), instruction.Hot
		if parts := branch().FindStringSubmatch(r.Text); parts != nil {
			r.Text, r.Target, r.Offset = parts[1], new(b.functions.of(parts[2])), parts[3]
		}
		for _, call := range instruction.InlinedAt {
			r.Calls = append(r.Calls, place{b.files.of(call.File), call.Number})
		}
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
	var cells []string
	if c.HasCost() {
		for column := range b.Columns {
			cells = append(cells, b.metrics.Cell(c.Values, column))
		}
	}
	return row{
		place: place{b.files.of(p.File), p.Number}, Function: b.functions.of(p.Function), Text: strings.Join(betweenTabs, "\t"),
		Samples: c.Self.Samples, Self: c.Self.Weight, Total: c.Total.Weight, Cells: cells,
	}
}

// An index numbers names, so that the page holds each once.
type index struct {
	names   []string
	numbers map[string]int
}

func (x *index) of(name string) int {
	if x.numbers == nil {
		x.numbers = make(map[string]int)
	}
	if _, ok := x.numbers[name]; !ok {
		x.numbers[name], x.names = len(x.names), append(x.names, safetext.Line(name))
	}
	return x.numbers[name]
}
