package collect

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// convertLog gives the log none of this machine's files.
func convertLog(t *testing.T, log []byte, filter Filter) *profile.Profile {
	t.Helper()
	result, err := Logs(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(log), Filter: filter, Locate: locate.Options{Sysroot: t.TempDir()}})
	testenv.Check(t, err)
	return result.Profile
}

func TestASampleGoesToWhatWasMappedWhenItWasTaken(t *testing.T) {
	const module = 0xffffffffc0000000
	log := synth.NewPerf().
		Map(7, 0x1000, 0x1000, "/old").Sample(7, 0x1010).Map(7, 0x1000, 0x1000, "/new").Sample(7, 0x1010).Exec(7, "sh").Sample(7, 0x1010).
		Map(-1, module, 0x1000, "/first.ko").KernelSample(7, module).Map(-1, module, 0x1000, "/second.ko").KernelSample(7, module)
	p, samples := convertLog(t, log.Bytes(), Filter{}), make(map[string]uint64)
	for _, self := range p.Events[0].Self {
		if l := p.Locations[self.Location]; l.Image == nil {
			samples[l.Reason] += self.Samples
		} else {
			samples[l.Image.Path] += self.Samples
		}
	}
	testenv.Equal(t, "samples", samples, map[string]uint64{"/old": 1, "/new": 1, profile.NoMapping: 1, "[first]": 1, "[second]": 1})
}

func TestAnEventHasAPeriodOnlyIfEverySampleHasIt(t *testing.T) {
	for periods, want := range map[[3]uint64]uint64{{5, 5, 5}: 5, {5, 6, 5}: 0, {6, 5, 5}: 0} {
		log := synth.NewPerf()
		for _, period := range periods {
			log.Take(synth.Sample{Mode: synth.User, Period: period})
		}
		testenv.Equal(t, fmt.Sprint(periods), convertLog(t, log.Bytes(), Filter{}).Events[0].Period, want)
	}
}

func TestEveryFilterMustKeepASampleAndTheRestAreCounted(t *testing.T) {
	log := synth.NewPerf(synth.CPUClock, synth.PageFaults).Exec(7, "app").Exec(8, "db")
	for i, s := range []synth.Sample{{PID: 7}, {PID: 7, CPU: 1}, {PID: 8}, {PID: 8, Event: 1}} {
		s.Mode, s.Period = synth.User, 1<<i // so that a sum says which were kept
		log.Take(s)
	}
	for want, filter := range map[uint64]Filter{
		0b1111: {}, 0b0011: {Selection: profile.Selection{Comms: []string{"app"}}}, 0b1100: {Selection: profile.Selection{TIDs: []int32{8}}}, 0b1000: {Events: []string{"page-faults"}},
		0b0001: {Selection: profile.Selection{PIDs: []int32{7}, CPUs: []int32{0}}},
	} {
		var kept, filtered uint64
		for _, e := range convertLog(t, log.Bytes(), filter).Events {
			kept, filtered = kept+e.Kept().Weight, filtered+e.Filtered.Weight
		}
		testenv.Equal(t, fmt.Sprint(filter), []uint64{kept, filtered}, []uint64{want, 0b1111 - want})
	}
}

func TestDamageToALogOrToItsCompressionMakesItIncomplete(t *testing.T) {
	log := synth.NewPerf().Sample(7, 1).Lost(3).Sample(7, 2)
	packed := []byte(testenv.Run(t, "", "gzip", "-c", testenv.WriteFile(t, t.TempDir(), "log", log.Bytes())))
	for name, c := range map[string]struct {
		data  []byte
		fault string
	}{
		"whole": {packed, ""}, "without its checksum": {packed[:len(packed)-4], "gzip data is cut short"},
		"cut short": {log.Pipe()[:len(log.Pipe())-4], "the log is cut short"},
	} {
		got := convertLog(t, c.data, Filter{}).Logs[0]
		testenv.Equal(t, name, fmt.Sprint(got.Complete, got.LostRecords), fmt.Sprint(c.fault == "", 3))
		testenv.Contains(t, got.Fault, c.fault)
	}
}
