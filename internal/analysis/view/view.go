// Package view turns a profile's locations into the frames that people see:
// demangled, one for each function, and with or without inlined functions.
// Reports and exports share it, and so agree.
package view

import (
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// By says what makes two locations one frame.
type By string

// The groupings.
const (
	ByImage    By = "image"
	ByFunction By = "function"
	ByLine     By = "line"
)

// Options say how locations are shown. The zero value shows demangled symbols.
type Options struct {
	By By
	// Inline makes each inlined function a frame of its own.
	Inline bool
	// InlineGo does so only in Go programs.
	InlineGo   bool
	NoDemangle bool
}

// A Frame is an image, a function or a line, by Options.By. No two frames of a
// view have the same Image, Function, File and Line.
type Frame struct {
	Image string
	// Function ends in a label where two functions have one name: "step (a.c)".
	Function string
	File     string // with Line, set only by ByLine
	Line     uint32
	Kind     image.Kind
	Compiler funcname.Compiler

	// Symbol is the function's name as recorded; of several, the first.
	Symbol string
	// Source and StartLine say where the function is declared, if that is known.
	Source    string
	StartLine uint32
}

// A FrameID is an index in View.Frames.
type FrameID int32

// A View is a profile as Options show it.
type View struct {
	Profile *profile.Profile
	Frames  []Frame

	options   Options
	demangled map[string]string
	labels    map[FrameID]string
	// The frames of location i, outermost first, are chains[starts[i]:starts[i+1]].
	chains []FrameID
	starts []uint32
}

// New returns a view of p.
func New(p *profile.Profile, options Options) *View {
	return Together([]*profile.Profile{p}, options)[0]
}

// Together returns a view of each profile. A function has the same name in all.
func Together(profiles []*profile.Profile, options Options) []*View {
	demangled := make(map[string]string)
	builders := make([]*builder, len(profiles))
	for i, p := range profiles {
		builders[i] = newBuilder(&View{Profile: p, options: options, demangled: demangled})
	}
	labelNamesakes(builders)
	views := make([]*View, len(profiles))
	for i, b := range builders {
		views[i] = b.finish()
	}
	return views
}

// At returns the frames of a location, outermost first. There is at least one.
func (v *View) At(id profile.LocationID) []FrameID { return v.chains[v.starts[id]:v.starts[id+1]] }

// Leaf returns the innermost frame of a location.
func (v *View) Leaf(id profile.LocationID) FrameID { return v.chains[v.starts[id+1]-1] }

// EachChain calls visit for each of the event's stacks, with its frames,
// outermost first. They are valid during the call, and visit may change them.
func (v *View) EachChain(e *profile.Event, visit func(profile.Stack, []FrameID)) error {
	var frames []FrameID
	onePerLocation := len(v.chains) == len(v.Profile.Locations)
	return e.EachStack(func(s profile.Stack) {
		frames = frames[:0]
		for _, id := range s.Frames {
			if onePerLocation {
				frames = append(frames, v.chains[id])
			} else {
				frames = append(frames, v.At(id)...)
			}
		}
		visit(s, frames)
	})
}

// LinesAt returns a position for each frame that At returns in a view by
// function. Each lies in that frame's own source, or is zero if unknown.
func (v *View) LinesAt(id profile.LocationID) []profile.Line {
	lines := slices.Clone(v.Profile.Locations[id].Lines)
	slices.Reverse(lines)
	return append(lines, profile.Line{})[:len(v.At(id))]
}

// A NewName is what Rename calls a frame. Function includes the label.
type NewName struct{ Image, Function, Label string }

// Rename gives each frame of a view by function a new name, and joins those
// that then have the same.
func (v *View) Rename(names []NewName) {
	var frames []Frame
	ids, renumbered := make(map[[2]string]FrameID), make([]FrameID, len(names))
	v.labels = make(map[FrameID]string)
	for old, name := range names {
		key := [2]string{name.Image, name.Function}
		id, ok := ids[key]
		if !ok {
			id = FrameID(len(frames))
			f := v.Frames[old]
			f.Image, f.Function = name.Image, name.Function
			frames = append(frames, f)
			ids[key] = id
		}
		if name.Label != "" {
			v.labels[id] = name.Label
		}
		renumbered[old] = id
	}
	for i, id := range v.chains {
		v.chains[i] = renumbered[id]
	}
	v.Frames = frames
}

// Limit returns the first rows of a table, or all if limit is 0, and how many it left out.
func Limit[Row any](rows []Row, limit int) (shown []Row, omitted int) {
	if limit == 0 || len(rows) <= limit {
		return rows, 0
	}
	return rows[:limit], len(rows) - limit
}
