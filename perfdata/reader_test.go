package perfdata_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/perfdata"
	"github.com/mkgmon/mkgmon/process"
)

const kernelStart = 0xffffffff81000000

// read returns a log's events, with slices of their own, and what ended it.
func read(t *testing.T, log []byte) ([]process.Event, *process.Recording, error) {
	t.Helper()
	return readWith(t, log, perfdata.Options{})
}

func readWith(t *testing.T, log []byte, options perfdata.Options) ([]process.Event, *process.Recording, error) {
	t.Helper()
	r, err := perfdata.NewReader(bytes.NewReader(log), int64(len(log)), options)
	testenv.Check(t, err)
	defer r.Close()
	var events []process.Event
	for {
		var e process.Event
		if err := r.Next(&e); err != nil {
			return events, r.Recording(), err
		}
		e.KernelChain, e.UserChain, e.Calls = slices.Clone(e.KernelChain), slices.Clone(e.UserChain), slices.Clone(e.Calls)
		events = append(events, e)
	}
}

func sampledPCs(events []process.Event) (pcs []uint64) {
	for _, e := range events {
		if e.Kind == process.Sample {
			pcs = append(pcs, e.PC)
		}
	}
	return pcs
}

func TestEventsComeInTimeOrder(t *testing.T) {
	log := synth.NewPerf().At(30).Sample(7, 3).At(10).Sample(7, 1).Round().At(40).Sample(7, 4).At(20).Sample(7, 2).Round()
	for mode, data := range map[string][]byte{"file": log.Bytes(), "pipe": log.Pipe()} {
		events, recording, err := read(t, data)
		testenv.Equal(t, mode, sampledPCs(events), []uint64{1, 2, 3, 4})
		testenv.Equal(t, mode, recording.Counters, []process.Counter{{Name: "cpu-clock", Unit: process.Nanoseconds}})
		if !errors.Is(err, io.EOF) {
			t.Errorf("%s: ended with %v", mode, err)
		}
	}
}

func TestUnorderedSamplesStayOnTheirSideOfOtherEvents(t *testing.T) {
	log := synth.NewPerf().At(10).Sample(7, 1).At(30).Sample(7, 3).At(70).Sample(7, 7).
		At(20).Sample(7, 2).At(50).Exec(7, "next").At(60).Sample(7, 6).Round()
	events, _, _ := readWith(t, log.Bytes(), perfdata.Options{UnorderedSamples: true})
	exec := slices.IndexFunc(events, func(e process.Event) bool { return e.Kind == process.Exec })
	testenv.Equal(t, "before the exec", slices.Sorted(slices.Values(sampledPCs(events[:exec]))), []uint64{1, 2, 3})
	testenv.Equal(t, "after it", slices.Sorted(slices.Values(sampledPCs(events[exec:]))), []uint64{6, 7})
}

func TestSamplesThatWaitForAChainAreNeverUnordered(t *testing.T) {
	log := synth.NewPerf()
	for _, time := range []uint64{10, 40, 20, 30} {
		log.At(time).KernelSample(7, kernelStart+time, synth.DeferredFrames, 99)
	}
	events, _, _ := readWith(t, log.Bytes(), perfdata.Options{UnorderedSamples: true})
	testenv.Equal(t, "samples", sampledPCs(events), []uint64{kernelStart + 10, kernelStart + 20, kernelStart + 30, kernelStart + 40})
}

func TestEveryCutGivesTheWholeRecordsBeforeIt(t *testing.T) {
	log := synth.NewPerf()
	var ends []int
	for pc := range uint64(4) {
		ends = append(ends, len(log.Sample(7, pc).Pipe()))
	}
	for cut := ends[0]; cut < ends[3]; cut++ {
		events, _, err := read(t, log.Pipe()[:cut])
		whole, isBoundary := slices.BinarySearch(ends, cut)
		if isBoundary {
			whole++
		} else if damage, ok := errors.AsType[*process.DamageError](err); !ok || damage.Offset != int64(ends[whole-1]) {
			t.Fatalf("cut at %d: ended with %v, want damage at offset %#x", cut, err, ends[whole-1])
		}
		if len(events) != whole {
			t.Fatalf("cut at %d: %d events, want %d", cut, len(events), whole)
		}
	}
}

func TestDeferredUserChainJoinsItsSamples(t *testing.T) {
	events, _, _ := read(t, synth.NewPerf().
		KernelSample(7, kernelStart, synth.DeferredFrames, 99).KernelSample(8, kernelStart+1, synth.DeferredFrames, 98).
		Deferred(7, 99, synth.UserFrames, 0x10, 0x20).Bytes())
	testenv.Equal(t, "samples", sampledPCs(events), []uint64{kernelStart, kernelStart + 1})
	testenv.Equal(t, "kernel chain", events[0].KernelChain, []uint64{kernelStart})
	testenv.Equal(t, "user chain", events[0].UserChain, []uint64{0x10, 0x20})
	testenv.Equal(t, "user chain that never came", events[1].UserChain, nil)
}

func TestBranchesAreCallsOrAStack(t *testing.T) {
	const anyBranch, callStack = 1 << 3, 1 << 11
	s := synth.Sample{Mode: synth.User, PC: 0x99, Chain: []uint64{synth.UserFrames, 0x99}, Branches: [][2]uint64{{0x50, 0x90}, {0x10, 0x40}}}
	events, _, _ := read(t, synth.NewPerf(synth.Event{BranchType: anyBranch}).Take(s).Bytes())
	testenv.Equal(t, "calls", events[0].Calls, []process.Branch{{From: 0x50, To: 0x90}, {From: 0x10, To: 0x40}})
	events, _, _ = read(t, synth.NewPerf(synth.Event{BranchType: callStack}).Take(s).Bytes())
	testenv.Equal(t, "LBR stack", events[0].UserChain, []uint64{0x99, 0x51, 0x11})
}

func TestLossesAndFutureRecordsAreCounted(t *testing.T) {
	events, recording, _ := read(t, synth.NewPerf().Lost(5).Record(60, 0, 7, make([]byte, 24)).Sample(7, 1).Bytes())
	testenv.Equal(t, "samples", sampledPCs(events), []uint64{1})
	testenv.Equal(t, "lost", recording.LostRecords, 5)
	testenv.Equal(t, "skipped", recording.Skipped, map[string]uint64{"unknown type": 1})
}

func TestReadingASampleDoesNotAllocate(t *testing.T) {
	log := synth.NewPerf()
	for i := range 200_000 {
		log.Sample(7, 1, 2, 3)
		if i%1000 == 0 {
			log.Round()
		}
	}
	r, err := perfdata.NewPipeReader(bytes.NewReader(log.Pipe()), perfdata.Options{})
	testenv.Check(t, err)
	defer r.Close()
	var e process.Event
	if n := testing.AllocsPerRun(1000, func() {
		for range 100 {
			_ = r.Next(&e)
		}
	}); n > 0 || e.PC != 1 {
		t.Errorf("%v allocations for 100 samples, the last at %#x", n, e.PC)
	}
}

func TestFilterDropsAreNotLost(t *testing.T) {
	const lostSamples, toFilter = 13, 0x8000
	count := func(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
	_, recording, _ := read(t, synth.NewPerf().Record(lostSamples, 0, 7, count(7)).Record(lostSamples, toFilter, 7, count(5000)).Bytes())
	testenv.Equal(t, "lost", recording.LostSamples, 7)
	testenv.Equal(t, "dropped", recording.FilterDrops, 5000)
}

func TestTheRecordingNamesItsMachine(t *testing.T) {
	log := synth.NewPerf().Sample(7, 1)
	log.CPUID = "GenuineIntel-6-55-4"
	for mode, data := range map[string][]byte{"file": log.Bytes(), "pipe": log.Pipe()} {
		_, recording, _ := read(t, data)
		testenv.Equal(t, mode, []string{recording.Host, recording.CPU}, []string{log.Host, log.CPUID})
		testenv.Equal(t, mode, recording.TicksPerSecond, 1e9)
	}
}

func TestAThreadsHeaderIsIncompleteOnlyWithoutItsRecords(t *testing.T) {
	start := func() *synth.Perf {
		log := synth.NewPerf(synth.CPUClock, offCPU).Map(7, 0x1000, 0x1000, "/bin/app")
		log.FromThreads = true
		return log
	}
	for name, c := range map[string]struct {
		log      *synth.Perf
		complete bool
	}{
		"the file data alone":         {start(), false},
		"the same, with off-CPU sums": {start().Take(asleep(7, 7, 1, 0x1010)), false},
		"after perf inject":           {start().Sample(7, 0x1010), true},
		"the same, with no sample":    {start().Exit(7), true},
	} {
		_, _, err := read(t, c.log.Bytes())
		testenv.Equal(t, name, errors.Is(err, io.EOF), c.complete)
	}
}
