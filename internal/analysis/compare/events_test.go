package compare

import (
	"errors"
	"fmt"
	"testing"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

func diffOfProfiles(t *testing.T, o Options, before, after *profiletest.Builder) (*Diff, error) {
	side := func(b *profiletest.Builder) Side { return Side{Runs: []Run{NewRun("run", b.Build(t), view.Options{})}} }
	return Sides([2]Side{side(before), side(after)}, o, false)
}

func TestPprofsCPUIsComparedWithAClockOfPerf(t *testing.T) {
	timed := func(event string, samples uint64, stack ...string) *profiletest.Builder {
		return profiletest.New().Event(event, process.Nanoseconds, 1000).Stack(samples, stack...)
	}
	for _, c := range []struct {
		before, after, want string
		only                []string
	}{
		{"cpu-clock", "cpu", "cpu-clock", nil},
		{"cpu", "task-clock:u", "task-clock:u", nil},
		{"cpu", "cpu-clock:u", "cpu-clock:u", []string{"cpu-clock"}},
	} {
		d, err := diffOfProfiles(t, Options{Events: c.only}, timed(c.before, 1000, "main", "g", "f"), timed(c.after, 3000, "f"))
		testenv.Check(t, err)
		e := d.Events[0]
		testenv.Equal(t, "the event", fmt.Sprint(e.Name, " ", e.Total.OldSamples, e.Total.NewSamples), c.want+" 1000 3000")
		testenv.Equal(t, "warnings", d.Warnings, []error{UnlikeStacks{c.want}})
	}
	_, err := diffOfProfiles(t, Options{}, timed("cpu", 1, "f"), timed("offcpu-time", 1, "f"))
	testenv.Contains(t, fmt.Sprint(err), "no event is common")
}

func TestARecordedEventWithoutSamplesCountsAsZeroInAMetric(t *testing.T) {
	run := func(faults uint64, recorded ...string) *profiletest.Builder {
		log := profile.Log{Complete: true, Counters: map[string][]profile.Counter{"cycles": {{}}}}
		for _, name := range recorded {
			log.Counters[name] = []profile.Counter{{}}
		}
		b := profiletest.New().Log(log).Event("cycles", process.Events, 1).Stack(100, "f")
		if faults > 0 {
			b.Event("faults", process.Events, 1).Stack(faults, "f")
		}
		return b
	}
	own, err := metric.ParseDefinition("x = faults / cycles")
	testenv.Check(t, err)
	join := func(before, after *profiletest.Builder) (*Joined, error) {
		d, err := diffOfProfiles(t, Options{}, before, after)
		testenv.Check(t, err)
		return d.Join([]metric.Definition{own})
	}
	for _, faults := range [][2]uint64{{0, 50}, {50, 0}, {0, 0}} {
		j, err := join(run(faults[0], "faults"), run(faults[1], "faults"))
		testenv.Check(t, err)
		for side, values := range j.Functions[0].Values {
			testenv.Equal(t, fmt.Sprint(faults), *values.Metrics["x"], float64(faults[side])/100)
		}
		testenv.Contains(t, errors.Join(j.Set.Warnings...).Error(), "counts as 0")
	}
	_, err = join(run(0), run(50, "faults"))
	testenv.Contains(t, fmt.Sprint(err), `no event "faults"`)
}
