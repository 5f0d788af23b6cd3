package mkgmon

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/process"
)

// A Profile is the samples of one or more logs, with their names. It never
// changes, and needs no closing.
type Profile struct{ result *input.Result }

// Write stores the profile as a new directory, with its gmon files for gprof. The
// directory appears whole or not at all, and replaces nothing but an empty one.
// The warnings name any gmon file that could not hold all its counts.
func (p *Profile) Write(ctx context.Context, dir string) ([]Warning, error) {
	losses, err := profdir.Target{Path: dir}.Write(ctx, profdir.Dir{Profile: p.result.Profile})
	var warnings []Warning
	for _, loss := range losses {
		warnings = append(warnings, Warning{OtherWarning, dir, loss.Error()})
	}
	return warnings, err
}

// Events returns the things that were counted, by name.
func (p *Profile) Events() iter.Seq[Event] {
	model := p.result.Profile
	names := sync.OnceValue(func() *view.View { return view.New(model, view.Options{}) })
	return func(yield func(Event) bool) {
		for _, e := range model.Events {
			if !yield(Event{Name: e.Name, Unit: e.Unit, Total: Cost(e.Kept()), samples: e, names: names}) {
				return
			}
		}
	}
}

// An Event is the samples of one counter, such as cpu-clock. Only [Profile.Events] makes one.
type Event struct {
	Name string
	Unit process.Unit // of weights
	// Total is the sum over its functions, and also over its stacks.
	Total Cost

	samples *profile.Event
	names   func() *view.View
}

// A Cost is a number of samples, and the sum of their periods.
type Cost struct{ Samples, Weight uint64 }

// A Function is a symbol of an executable, a library or the kernel. Equal values
// are the same function, so it can be the key of a map.
type Function struct {
	// Name is demangled, and ends in its file where two functions of an image have
	// one name. All the code of an image that has no name is "[unknown]".
	Name string
	// Image is the recorded path, "[kernel]", or "[unknown]" for code in no image.
	Image string
	// File and Line are where it is declared. They are zero if that is not known.
	File string
	Line int
}

func functionOf(f *view.Frame) Function {
	return Function{Name: f.Function, Image: f.Image, File: f.Source, Line: int(f.StartLine)}
}

// Functions returns each sampled function with the cost of its own code, the heaviest first.
func (e Event) Functions() iter.Seq2[Function, Cost] {
	return func(yield func(Function, Cost) bool) {
		names := e.names()
		costs := make([]profile.Cost, len(names.Frames))
		var sampled []view.FrameID
		for _, self := range e.samples.Self {
			id := names.Leaf(self.Location)
			if costs[id].Samples == 0 {
				sampled = append(sampled, id)
			}
			costs[id].Add(self.Cost)
		}
		slices.SortStableFunc(sampled, func(a, b view.FrameID) int { return cmp.Compare(costs[b].Weight, costs[a].Weight) })
		for _, id := range sampled {
			if !yield(functionOf(&names.Frames[id]), Cost(costs[id])) {
				return
			}
		}
	}
}

// A Stack is the samples that share a process name and a chain of addresses. So
// two stacks can have the same functions.
type Stack struct {
	Process string
	// Functions has the outermost caller first, and the sampled function last.
	// The slice is the caller's to keep.
	Functions []Function
	Cost      Cost
}

// Stacks returns every stack, without holding them all in memory. If reading them
// fails, the last pair has the error.
func (e Event) Stacks() iter.Seq2[Stack, error] {
	return func(yield func(Stack, error) bool) {
		names := e.names()
		err := e.samples.WalkStacks(func(s profile.Stack) bool {
			functions := make([]Function, 0, len(s.Frames))
			for _, location := range s.Frames {
				for _, id := range names.At(location) {
					functions = append(functions, functionOf(&names.Frames[id]))
				}
			}
			return yield(Stack{names.Profile.Comms[s.Comm], functions, Cost(s.Cost)}, nil)
		})
		if err != nil {
			yield(Stack{}, err)
		}
	}
}
