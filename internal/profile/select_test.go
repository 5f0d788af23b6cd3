package profile_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

func timeRange(t *testing.T, text string) profile.TimeRange {
	t.Helper()
	r, err := profile.ParseTimeRange(text)
	testenv.Check(t, err)
	return r
}

func TestTimeRangesAsPeopleTypeThem(t *testing.T) {
	const ms, end = time.Millisecond, time.Duration(math.MaxInt64)
	for text, want := range map[string][2]time.Duration{
		"1.5s..3s": {1500 * ms, 3000 * ms}, "1.5 S .. 3 s": {1500 * ms, 3000 * ms}, "1.5..3": {1500 * ms, 3000 * ms}, "1-3s": {1000 * ms, 3000 * ms},
		"200ms..": {200 * ms, end}, "..1m30s": {0, 90_000 * ms}, "..": {0, end}, "0..200ms": {0, 200 * ms},
		"50%-100%": {5000 * ms, end}, "12.5%..25%": {1250 * ms, 2500 * ms}, "1s..50%": {1000 * ms, 5000 * ms},
	} {
		from, to := timeRange(t, text).In(10 * time.Second)
		testenv.Equal(t, text, [2]time.Duration{from, to}, want)
	}
	for text, want := range map[string]string{
		"": "FROM..TO", "2s": "FROM..TO", "-2s": "FROM..TO", "-1s..2s": "FROM..TO", "1,5s..2s": "FROM..TO", "1...5": "FROM..TO", "nan%..": "FROM..TO",
		"10..20ms": "unit", "10-20%": "unit", "3s..1s": "after it starts", "50%..50%": "after it starts", "..101%": "100%",
	} {
		if _, err := profile.ParseTimeRange(text); err == nil {
			t.Errorf("%q was accepted", text)
		} else {
			testenv.Contains(t, err.Error(), want)
		}
	}
}

func FuzzParseTimeRange(f *testing.F) {
	for _, text := range []string{"1.5s..3s", "50%-100%", "..2", "1h2m.."} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := profile.ParseTimeRange(text)
		if err != nil {
			return
		}
		if from, to := r.In(time.Hour); from < 0 || to < 0 {
			t.Errorf("%q is from %v to %v", text, from, to)
		}
		if again := timeRange(t, r.String()); again != r {
			t.Errorf("%q is shown as %q, which means %q", text, r, again)
		}
	})
}

func busyServer(t *testing.T) *profile.Profile {
	return profiletest.New().
		Thread(7, 7, "server", "server").CPU(0).Sample(0, "main").Sample(4*time.Second, "main").
		Thread(7, 8, "worker", "server").CPU(1).Sample(time.Second, "work").Sample(2*time.Second, "work").Sample(3*time.Second, "work", "stall").
		Thread(9, 9, "cron", "cron").CPU(2).Sample(2*time.Second, "tick").Build(t)
}

func TestASelectionKeepsWhatMeetsAllItsParts(t *testing.T) {
	p := busyServer(t)
	for _, c := range []struct {
		profile.Selection
		spelled string
		samples uint64
	}{
		{profile.Selection{}, "", 6},
		{profile.Selection{Time: timeRange(t, "..50%")}, "time ..50%", 2},
		{profile.Selection{Time: timeRange(t, "50%-100%")}, "time 50%..100%", 4},
		{profile.Selection{PIDs: []int32{7}}, "process 7", 5},
		{profile.Selection{TIDs: []int32{9, 8, 3}}, "thread 3,8-9", 4},
		{profile.Selection{Comms: []string{"cron,server", "cron", "server"}}, "comm cron,server", 6},
		{profile.Selection{Time: timeRange(t, "2s..4s"), CPUs: []int32{0, 1}, Comms: []string{"worker"}}, "time 2s..4s, CPU 0-1, comm worker", 2},
	} {
		selected, err := p.Select(t.Context(), c.Selection)
		testenv.Check(t, err)
		testenv.Check(t, p.CheckSelected(c.Selection, selected.Events))
		e := selected.Events[0]
		testenv.Equal(t, "spelling", c.String(), c.spelled)
		testenv.Equal(t, c.spelled, [2]uint64{e.Kept().Samples, e.Filtered.Samples}, [2]uint64{c.samples, 6 - c.samples})
	}
}

func TestASelectionOfNothingSaysWhatThereIs(t *testing.T) {
	p := busyServer(t)
	s := profile.Selection{Time: timeRange(t, "9s.."), PIDs: []int32{1}, TIDs: []int32{1}, CPUs: []int32{5}, Comms: []string{"x"}}
	selected, err := p.Select(t.Context(), s)
	testenv.Check(t, err)
	testenv.Equal(t, "error", p.CheckSelected(s, selected.Events).Error(), "no sample matches time 9s.., process 1, thread 1, CPU 5, comm x; "+
		"the recording lasts 4s; its processes are 7 (server), 9 (cron); its threads are 8 (worker), 7 (server), 9 (cron); "+
		"its comms are worker, server, cron; its CPUs are 0-2")
}

func TestOnlyNamesCanBeSelectedWithoutATimeline(t *testing.T) {
	p := busyServer(t).WithoutTimeline()
	selected, err := p.Select(t.Context(), profile.Selection{Comms: []string{"worker"}})
	testenv.Check(t, err)
	testenv.Equal(t, "samples", selected.Events[0].Kept().Samples, 3)
	_, err = p.Select(t.Context(), profile.Selection{TIDs: []int32{8}})
	testenv.Equal(t, "needs a timeline", errors.Is(err, profile.ErrNoTimeline), true)

	timeless := profiletest.New().Thread(7, 7, "app", "app").Sample(0, "a").Sample(0, "b").Build(t)
	_, err = timeless.Select(t.Context(), profile.Selection{Time: timeRange(t, "50%..")})
	testenv.Equal(t, "needs times", errors.Is(err, profile.ErrNoTimes), true)
}

func TestASelectionMayMissOnlyTheWantedEvent(t *testing.T) {
	p := profiletest.New().Thread(7, 7, "app", "app").Sample(0, "main").
		Event("page-faults", process.Events, 1).Thread(7, 8, "pager", "app").Sample(1, "touch").Build(t)
	s := profile.Selection{TIDs: []int32{7}}
	selected, err := p.Select(t.Context(), s)
	testenv.Check(t, err)
	testenv.Check(t, p.CheckSelected(s, selected.Events))
	testenv.Equal(t, "error", p.CheckSelected(s, selected.Events[1:]).Error(), "no sample of page-faults matches thread 7; its threads are 8 (pager)")
}
