package collect

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// reusedPID has a shell that becomes cc, and then ld under the same PID.
func reusedPID() []byte {
	return synth.NewPerf().Exec(1, "sh").
		At(1000).Sample(1, 0x10).Fork(1, 7).
		At(2000).Sample(7, 0x10).Exec(7, "cc").
		At(3000).Take(synth.Sample{Mode: synth.User, PID: 7, CPU: 3, PC: 0x10, Period: 5}).Exit(7).Fork(1, 7).Exec(7, "ld").
		At(5000).Sample(7, 0x10).Bytes()
}

func timelineOf(t *testing.T, options Options) (*profile.Profile, []string) {
	options.Stdin = bytes.NewReader(reusedPID())
	result, err := Logs(t.Context(), []string{"-"}, options)
	testenv.Check(t, err)
	p := result.Profile
	var comms, rows []string
	testenv.Check(t, p.Events[0].EachStack(func(s profile.Stack) { comms = append(comms, p.Comms[s.Comm]) }))
	testenv.Check(t, p.Events[0].EachSample(func(s profile.Sample) {
		rows = append(rows, fmt.Sprint(s.Time, " ", comms[s.Stack], " ", p.Timeline.Threads[s.Thread], s.CPU, s.Period))
	}))
	return p, rows
}

func TestTheTimelineKeepsTheProgramsOfAPIDApart(t *testing.T) {
	_, rows := timelineOf(t, Options{})
	testenv.Equal(t, "samples", rows, []string{
		"0s sh {1 1 sh sh} 0 1000000", "1ms sh {7 7 sh sh} 0 1000000", "2ms cc {7 7 cc cc} 3 5", "4ms ld {7 7 ld ld} 0 1000000",
	})
}

func TestFilteredSamplesStillBoundTheTimeline(t *testing.T) {
	p, rows := timelineOf(t, Options{Filter: Filter{Selection: profile.Selection{CPUs: []int32{3}}}})
	testenv.Equal(t, "samples", rows, []string{"2ms cc {7 7 cc cc} 3 5"})
	testenv.Equal(t, "timeline", *p.Timeline, profile.Timeline{Threads: []profile.Thread{{PID: 7, TID: 7, Name: "cc", Process: "cc"}}, Duration: 4 * time.Millisecond})
}

func TestATimeIsCutFromEachLogThoughNoTimelineIsKept(t *testing.T) {
	path := testenv.WriteFile(t, t.TempDir(), "perf.data", reusedPID())
	secondHalf, err := profile.ParseTimeRange("50%..")
	testenv.Check(t, err)
	for name, options := range map[string]Options{"two logs": {}, "no timeline": {NoTimeline: true}, "no stacks": {NoStacks: true}} {
		paths := []string{path}
		if name == "two logs" {
			paths = append(paths, path)
		}
		options.Filter.Time = secondHalf
		result, err := Logs(t.Context(), paths, options)
		testenv.Check(t, err)
		e, each := result.Profile.Events[0], uint64(2*len(paths))
		testenv.Equal(t, name, []uint64{e.Kept().Samples, e.Filtered.Samples}, []uint64{each, each})
		testenv.Equal(t, name, result.Profile.Timeline, nil)
	}
}

func TestStampsBecomeNanoseconds(t *testing.T) {
	for _, c := range []struct {
		rate, stamp uint64
		want        time.Duration
	}{{1e9, 5, 5}, {3e9, 3e18, 1e18}, {0, 5, 0}, {1e9, 1<<64 - 1, 0}, {1, 1 << 60, 0}} {
		clock := clock{recording: &process.Recording{TicksPerSecond: c.rate}}
		testenv.Equal(t, fmt.Sprint(c), clock.time(c.stamp), c.want)
	}
}

func TestSamplesWithoutATimeAmongOthersAreCounted(t *testing.T) {
	const unusable = 1<<63/1000 + 1 // microseconds
	for first, want := range map[uint64]string{
		1000:     "[-: it gives no usable time for 2 of its samples, which the timeline puts at time 0]",
		unusable: "[]", // the whole timeline has no times, and says so itself
	} {
		log := synth.NewPerf().At(first).Map(1, 0, 0x1000, "/app").At(first).Sample(1, 0x10).At(unusable).Sample(1, 0x10).Sample(1, 0x10).Bytes()
		result, err := Logs(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(log)})
		testenv.Check(t, err)
		testenv.Equal(t, "warnings", fmt.Sprint(result.Warnings), want)
	}
}

func TestAProcessesNameKeepsItsNamedThreads(t *testing.T) {
	rename := append(binary.LittleEndian.AppendUint64(nil, 8<<32|7), "pool\x00\x00\x00\x00"...)
	log := synth.NewPerf().Exec(7, "sh").Sample(7, 0x10).Exec(7, "app").Sample(7, 0x10).Exec(9, "other").Sample(9, 0x10).
		Thread(7, 8).Record(3, synth.User, 7, rename).Take(synth.Sample{Mode: synth.User, PID: 7, TID: 8, PC: 0x10, Period: 1}).Bytes()
	whole := convertLog(t, log, Filter{})
	for comm, want := range map[string]uint64{"app": 2, "pool": 1, "sh": 1} {
		selected, err := whole.Select(t.Context(), profile.Selection{Comms: []string{comm}})
		testenv.Check(t, err)
		testenv.Equal(t, comm+" in the profile", selected.Events[0].Kept().Samples, want)
		testenv.Equal(t, comm+" in the log", convertLog(t, log, Filter{Selection: profile.Selection{Comms: []string{comm}}}).Events[0].Kept().Samples, want)
	}
}
