package mkgmon

import (
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

type countedStacks struct {
	profile.Stacks
	read *int
}

func (c countedStacks) Walk(yield func(profile.Stack) bool) error {
	return c.Stacks.Walk(func(s profile.Stack) bool {
		*c.read++
		return yield(s)
	})
}

func TestABreakStopsTheReadingOfStacks(t *testing.T) {
	converted, err := Open("testdata/demo/perf.data")
	testenv.Check(t, err)
	dir := t.TempDir()
	_, err = converted.Write(t.Context(), dir)
	testenv.Check(t, err)
	stored, err := Open(dir)
	testenv.Check(t, err)
	for _, p := range []*Profile{converted, stored} {
		event, read := slices.Collect(p.Events())[0], 0
		event.samples.Stacks = countedStacks{event.samples.Stacks, &read}
		for range event.Stacks() {
			break
		}
		testenv.Equal(t, "the stacks read", read, 1)
	}
}
