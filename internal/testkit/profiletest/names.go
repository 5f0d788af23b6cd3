package profiletest

import (
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// Names returns a profile of names alone, in the image /bin/app. It has one
// sample for each stack, whose frames are joined by ";", the outermost first.
func Names(t testing.TB, stacks ...string) *profile.Profile {
	t.Helper()
	img := &profile.Image{Path: "/bin/app", NamesOnly: true}
	b, d := profile.NewBuilder(profile.DefaultStackBudget), &profile.Draft{
		Images: []*profile.Image{img}, Comms: []string{"app"},
		Events: []profile.DraftEvent{{Name: "samples", Unit: process.Events, Kept: true, Period: 1}},
	}
	for _, text := range stacks {
		stack := profile.Stack{Cost: profile.Cost{Samples: 1, Weight: 1}}
		for name := range strings.SplitSeq(text, ";") {
			stack.Frames = append(stack.Frames, profile.LocationID(len(d.Locations)))
			d.Locations = append(d.Locations, profile.Location{Image: img, Func: &profile.Function{Name: name}})
		}
		b.AddStack(0, stack)
	}
	p, err := b.Build(t.Context(), d)
	testenv.Check(t, err)
	return p
}

// Folded returns the samples of each stack of a profile's first event, in the terms of Names.
func Folded(t testing.TB, p *profile.Profile) map[string]uint64 {
	t.Helper()
	counts := make(map[string]uint64)
	err := p.Events[0].EachStack(func(s profile.Stack) {
		var names []string
		for _, id := range s.Frames {
			names = append(names, p.Locations[id].Func.Name)
		}
		counts[strings.Join(names, ";")] += s.Samples
	})
	testenv.Check(t, err)
	return counts
}
