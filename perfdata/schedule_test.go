package perfdata_test

import (
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestCountersHaveTheirGroupsLatestTimes(t *testing.T) {
	log := synth.NewPerf(synth.Event{Name: "cycles", HasTotals: true, HasTimes: true}, synth.Event{Name: "instructions"}, synth.PageFaults)
	for i := range uint64(3) {
		log.Take(synth.Sample{Mode: synth.User, PID: 7, Totals: []uint64{i + 1, i + 1}, Enabled: 100 * (i + 1), Running: 40 * (i + 1)})
	}
	_, recording, _ := read(t, log.Bytes())
	var got [][3]time.Duration
	for _, c := range recording.Counters {
		got = append(got, [3]time.Duration{time.Duration(c.Group), c.Enabled, c.Running})
	}
	testenv.Equal(t, "group, enabled and running", got, [][3]time.Duration{{1, 300, 120}, {1, 300, 120}, {}})
}

func TestTheHeaderGivesGroupsThatAreNotReadTogether(t *testing.T) {
	_, recording, _ := read(t, testenv.ReadFile(t, testenv.Shared(t, "corpus", "perf", "quipper-group_desc-4.14.data")))
	testenv.Equal(t, "groups", []int{recording.Counters[0].Group, recording.Counters[1].Group}, []int{1, 1})
}
