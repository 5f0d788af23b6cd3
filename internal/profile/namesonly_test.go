package profile_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

func TestProfilesOfNamesAloneAddUpByName(t *testing.T) {
	a, b, c := []string{"main;work", "main;"}, []string{"main;alloc", "main;work"}, []string{"zeta", "main;[unknown]"}
	whole := profiletest.Names(t, slices.Concat(a, b, c)...)
	testenv.Equal(t, "stacks", profiletest.Folded(t, whole), map[string]uint64{"main;work": 2, "main;alloc": 1, "main;[unknown]": 2, "zeta": 1})

	first := profiletest.Names(t, a...)
	sum := sumOf(t, profiletest.Names(t, c...), sumOf(t, profiletest.Names(t, b...), first))
	testenv.Equal(t, "the sum's stacks", profiletest.Folded(t, sum), profiletest.Folded(t, whole))
	testenv.Equal(t, "images", len(sum.Images), 1)
	testenv.Equal(t, "the table", tableOf(t, sum), tableOf(t, whole))
	testenv.Equal(t, "an input", tableOf(t, first), tableOf(t, profiletest.Names(t, a...)))
	testenv.Equal(t, "an input's stacks", profiletest.Folded(t, first), map[string]uint64{"main;work": 1, "main;[unknown]": 1})
}

func TestMadeUpAddressesNeverMeetRealOnes(t *testing.T) {
	addressed := profiletest.New().Event("samples", process.Events, 1).Stack(3, "other").Build(t)
	named := withImage(t, profiletest.Names(t, "main"), func(img *profile.Image) {
		img.BuildID, img.System = addressed.Images[0].BuildID, addressed.Images[0].System
	})
	sum := sumOf(t, addressed, named)
	testenv.Equal(t, "images", len(sum.Images), 2)
	testenv.Equal(t, "stacks", profiletest.Folded(t, sum), map[string]uint64{"main": 1, "other": 3})
}

func TestNamedLocationsDifferByOriginAndLine(t *testing.T) {
	img, b := &profile.Image{Path: "app", NamesOnly: true}, profile.NewBuilder(leastBudget)
	d := &profile.Draft{Images: []*profile.Image{img}, Comms: []string{""}, Events: []profile.DraftEvent{{Kept: true}}}
	for i, at := range []profile.Line{{File: "b.c", Number: 7}, {File: "a.c", Number: 9}, {File: "a.c", Number: 2}, {File: "a.c", Number: 9}} {
		f := &profile.Function{Name: "step", Origin: profile.Origin{File: at.File, StartLine: 1}}
		d.Locations = append(d.Locations, profile.Location{Image: img, Func: f, Lines: []profile.Line{at}})
		b.AddStack(0, profile.Stack{Frames: []profile.LocationID{profile.LocationID(i)}, Cost: profile.Cost{Samples: 1 << i}})
	}
	p, err := b.Build(t.Context(), d)
	testenv.Check(t, err)
	var got []string
	for _, self := range p.Events[0].Self {
		l := p.Locations[self.Location]
		got = append(got, fmt.Sprint(l.Func.Name, " ", l.Func.File, " ", l.Func.Namesake, l.Lines[0].Number, self.Samples))
	}
	testenv.Equal(t, "name, file, rank, line and samples", got, []string{"step a.c 1 2 4", "step a.c 1 9 10", "step b.c 2 7 1"})
}
