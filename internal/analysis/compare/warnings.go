package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A NoCommonEvent error reports sides that cannot be compared.
type NoCommonEvent struct {
	Sides  [2]string
	Events [2][]string
}

func (e *NoCommonEvent) Error() string {
	format := func(side int) string {
		if len(e.Events[side]) == 0 {
			return e.Sides[side] + " has none"
		}
		return e.Sides[side] + " has " + strings.Join(e.Events[side], ", ")
	}
	return fmt.Sprintf("no event is common: %s, and %s", format(0), format(1))
}

// IsMuchNameless reports whether so much of a run has no names that it spoils a comparison.
func IsMuchNameless(run *match.Run) bool {
	const percent = 20
	return view.Share(run.Nameless.Weight, run.Total.Weight) > percent
}

// A NamelessRun warns of a run that IsMuchNameless.
type NamelessRun struct {
	Run, Event      string
	Nameless, Total profile.Cost
}

func (w NamelessRun) Error() string {
	return fmt.Sprintf("THIS COMPARISON IS UNRELIABLE: %s of %s in %s has no function names",
		view.Percent(w.Nameless.Weight, w.Total.Weight), w.Event, w.Run)
}

// An UnfitRun is one that cannot be judged. Unless it is left out, it is an error under a gate.
type UnfitRun struct {
	Run, Why  string
	IsLeftOut bool
}

func (w UnfitRun) Error() string {
	if w.IsLeftOut {
		return fmt.Sprintf("%s %s, so it is left out, and its side's other runs are compared", w.Run, w.Why)
	}
	return fmt.Sprintf("this comparison cannot be judged: %s %s, and no other run can take its place", w.Run, w.Why)
}

// A DoubtfulRise warns of a rise that only the noise between runs keeps from tripping a gate.
type DoubtfulRise struct {
	Event, Function string
	Old, New        uint64
}

func (w DoubtfulRise) Error() string {
	return fmt.Sprintf("%s rose in %s (%s), but a shared machine can do as much by chance, so that is not counted",
		w.Function, w.Event, view.Change(w.Old, w.New))
}

// UnlikeStacks warns of runs whose stacks were not recorded in the same way.
type UnlikeStacks struct{ Event string }

func (w UnlikeStacks) Error() string {
	return "the runs' stacks of " + w.Event + " are of unlike kinds: some have no callers, or far fewer, so only self costs can be compared"
}

func mixedCPUs(models []string) []error {
	slices.Sort(models)
	models = slices.Compact(models)
	if len(models) < 2 {
		return nil
	}
	return []error{fmt.Errorf("the runs are from different processors, on which unchanged code may cost more or less: %s", strings.Join(models, ", "))}
}

// An UncountedPair warns of an event whose noise nothing shows.
type UncountedPair struct{ Event string }

func (w UncountedPair) Error() string {
	return w.Event + " has no counts of samples, so one pair of runs does not show its noise; give repeats of each side, or archive it night after night"
}
