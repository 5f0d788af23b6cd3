package gprof

import (
	"fmt"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

func TestACountIsASampleOnlyWhereAllWeighTheSame(t *testing.T) {
	for name, c := range map[string]struct {
		unit           process.Unit
		period, weight uint64
		options        Options
		want           string // the weight of a count, the counts in a unit, and the unit
	}{
		"a clock at 4 kHz":             {process.Nanoseconds, 250_000, 1e9, Options{}, "0 4000 seconds"},
		"a rate that is not whole":     {process.Nanoseconds, 300e6, 3e9, Options{}, "100000 10000 seconds"},
		"days of a varying clock":      {process.Nanoseconds, 0, 1e14, Options{}, "10000000 100 seconds"},
		"a fixed period":               {process.Events, 1000, 1e6, Options{}, "0 1 samples"},
		"a varying period":             {process.Events, 0, 1e6, Options{}, "1 1 cycles"},
		"many of them":                 {process.Events, 0, 1e10, Options{}, "10000 100 Mcycles"},
		"samples, as the user asks it": {process.Events, 0, 1e10, Options{CountSamples: true}, "0 1 samples"},
	} {
		e := &profile.Event{Name: "cpu-cycles:u", Unit: c.unit, Period: c.period, Self: []profile.SelfCost{{Cost: profile.Cost{Samples: 1, Weight: c.weight}}}}
		s := scaleOf(e, c.options)
		testenv.Equal(t, name, fmt.Sprint(s.quantum, s.rate, " ", s.dimension), c.want)
	}
}

func TestAScaleFitsItsTotalExceptInOlderFormats(t *testing.T) {
	for name, c := range map[string]struct {
		event     profile.Event
		total     profile.Cost
		want, old string // the total's count, the counts in a unit, and the unit
	}{
		"a short delay":      {profile.Event{Unit: process.Nanoseconds}, profile.Cost{Samples: 3, Weight: 240_000}, "24000 100000000 seconds", "2 10000 seconds"},
		"the shortest":       {profile.Event{Unit: process.Nanoseconds}, profile.Cost{Samples: 1, Weight: 7}, "7 1000000000 seconds", "0 10000 seconds"},
		"all that gprof has": {profile.Event{Period: 5}, profile.Cost{Samples: 1<<32 - 1, Weight: 5<<32 - 5}, "4294967295 1 samples", "4294967295 1 samples"},
		"more":               {profile.Event{Period: 5}, profile.Cost{Samples: 1e13, Weight: 5e13}, "10000000 1 Msamples", "10000000000000 1 samples"},
	} {
		c.event.Self = []profile.SelfCost{{Cost: c.total}}
		for format, want := range map[int]string{FirstWithProgram: c.want, FirstWithProgram - 1: c.old} {
			s := (&Layout{format: format}).scaleOf(&c.event, Options{})
			testenv.Equal(t, fmt.Sprint(name, " in format ", format), fmt.Sprint(s.count(c.total), s.rate, " ", s.dimension), want)
		}
	}
}

func TestRoundingLosesNoWeightOverManyAddresses(t *testing.T) {
	var costs []profile.SelfCost
	for id := range profile.LocationID(5) {
		costs = append(costs, profile.SelfCost{Location: id, Cost: profile.Cost{Samples: 1, Weight: 4}})
	}
	var counts []uint64
	for _, bin := range bins([]uint64{0, 2, 4, 6, 8}, costs, scale{quantum: 10}) {
		counts = append(counts, bin.Count)
	}
	testenv.Equal(t, "counts", counts, []uint64{0, 1, 0, 1, 0})
}
