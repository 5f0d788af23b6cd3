// Package annotate spreads one function's cost over its source lines and its
// instructions. The costs come from the profile; source files and binaries only
// add the text.
package annotate

import (
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Options say which function to list, and what to show of it.
type Options struct {
	// View.Inline also counts the copies of the function that are inlined in others.
	View     view.Options
	Function string
	Images   view.ImageFilter
	Sources  Sources
	// OpenCode, if set, is asked for the machine code of each build that has the function.
	OpenCode func(*profile.Image) (Code, error)
	// Metrics, if set, gives each listing the lines and the costs of all its events.
	Metrics *metric.Set
	// CodeIsOptional makes it a warning, and no error, that the instructions cannot be had.
	CodeIsOptional bool

	only *Candidate // the function, if another run has settled which is meant
}

// A Result is a function's listing for each event in which it has samples.
type Result struct {
	Function, Image string
	Listings        []Listing
	// Metrics are those of the options.
	Metrics *metric.Set
	// Logs are the profile's.
	Logs []profile.Log
	// Files are the source files that were read.
	Files []string
	// Warnings say what is missing or in doubt.
	Warnings []error

	files *sourceFiles
	build string // its ID, if it has one
	start uint32 // the function's first line
}

// A Listing is a function's cost in one event.
type Listing struct {
	Event *profile.Event
	// Costs are those of the whole function. Self includes what is inlined in it.
	Costs
	// Lines are in source order. The code inlined at a line follows it, one level deeper.
	Lines []Line
	// Instructions are in order of address. There are none without Options.OpenCode.
	Instructions []Instruction

	byPosition map[position]*tally
	column     int // the index of Event in a tally
	metrics    *metric.Set
}

// Costs are what was sampled in some code, and that with all that it calls.
type Costs struct {
	Self, Total profile.Cost
	metric.Values
}

// IsSampled reports whether there is any cost to show.
func (c Costs) IsSampled() bool { return c.Total.Samples > 0 || c.HasCost() }

// A Position is a line of source.
type Position struct {
	Function string // the listed function, or one inlined in it
	File     string // as recorded; "" if unknown
	Number   uint32
	Source   string // the line's text; "" if the file was not found
}

// A Line is a source line. Its total includes the code inlined at it.
type Line struct {
	Position
	Depth int // how many inlined calls it is within
	// ShortName is Function without parameters and template arguments.
	ShortName string
	Costs
	Hot bool
	// Start is the first line of Function, or 0 if that is not in File.
	Start int
}

// An Instruction is a machine instruction.
type Instruction struct {
	BuildID string
	Address uint64 // at link time
	Bytes   []byte
	Text    string // in GNU syntax, with the name of what it calls or jumps to
	// Position is that of the innermost inlined function.
	Position
	// InlinedAt has the calls at which that is inlined, from the inside out.
	InlinedAt []profile.Line
	Costs
	Hot bool

	image *profile.Image
}

// hotShare is the percentage of the function's cost from which a row is hot.
const hotShare = 10

// isHot goes by the function's own code, and also by what that calls.
func (l *Listing) isHot(self, total profile.Cost) bool {
	return view.Share(self.Weight, l.Self.Weight) >= hotShare && view.Share(self.Weight, l.Total.Weight) >= 1 ||
		view.Share(total.Weight, l.Total.Weight) >= hotShare
}

// Make lists a function.
func Make(p *profile.Profile, events []*profile.Event, o Options) (*Result, error) {
	return makeIn(view.New(p, view.Options{By: view.ByFunction, Inline: true, NoDemangle: o.View.NoDemangle}), events, o)
}

func makeIn(v *view.View, events []*profile.Event, o Options) (*Result, error) {
	f, err := find(v, events, o)
	if err != nil {
		return nil, err
	}
	files, err := f.sourceFiles(o.Sources)
	if err != nil {
		return nil, err
	}
	var code []Instruction
	var warnings []error
	if o.OpenCode != nil {
		code, warnings, err = f.disassemble(o.OpenCode, files)
		if err != nil && o.CodeIsOptional {
			warnings = []error{fmt.Errorf("the page has no instructions: %v", err)} //nolint:errorlint // the advice for the cause is about --asm
		} else if err != nil {
			return nil, err
		}
	}
	result := &Result{Function: f.name(), Image: f.frame().Image, Logs: v.Profile.Logs, Metrics: o.Metrics, files: files, start: f.frame().StartLine}
	if img := f.symbols()[0].Image; img != nil {
		result.build = img.BuildID
	}
	for _, group := range o.Metrics.Tables(events) {
		listings, err := f.list(group, o.Metrics, files, code)
		if err != nil {
			return nil, err
		}
		result.Listings = append(result.Listings, listings...)
	}
	result.Files, result.Warnings = files.read, slices.Concat(warnings, f.warnings(), files.warnings())
	return result, nil
}
