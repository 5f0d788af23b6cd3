package cli

import (
	"testing"

	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestARefusedLogNamesTheFlagThatMendsIt(t *testing.T) {
	s := emptyScene(t)
	testenv.WriteFile(t, ".", "future", synth.NewPMC(pmcrecord.Format{Major: 11, WordSize: 8}).Bytes())
	testenv.WriteFile(t, ".", "two-events", synth.NewPerf(synth.CPUClock, synth.PageFaults).Sample(7, 1).Bytes())
	testenv.WriteFile(t, ".", "tar", []byte(testenv.Run(t, ".", "tar", "-cf", "-", "-C", testenv.Testdata("demo"), "demo")))
	for line, want := range map[string]string{
		"report future":                    "; if its records are like one of those, name it with --pmc-version",
		"dump --pmc-version 3 future":      "version 3; name the right one with --pmc-version",
		"report --max-events 1 two-events": "the limit of 1 events; if it is sound, raise --max-events",
		"report tar":                       "pass it to --search",
	} {
		testenv.Contains(t, s.run(line).stderr, want)
	}
}

func TestOneRowOfTwoCPUModelsIsNeverOneEventInSilence(t *testing.T) {
	s := emptyScene(t)
	for name, cpuid := range map[string]string{"intel": "GenuineIntel-6-4D-8", "amd": "AuthenticAMD-25-11-1"} {
		log := synth.NewPMCOn(pmcrecord.Format{Major: 10, WordSize: 8}, synth.Machine{CPUID: cpuid}, 1).
			Allocate(synth.PMCCounter, 0x6a).KernelSample(0, 1)
		testenv.WriteFile(t, ".", name, log.Bytes())
		s.succeed("archive add -a nights --date 2026-03-01 --label host=" + name + " " + name)
	}
	for _, line := range []string{"convert -f -o p intel amd", "merge -f -o p intel amd", "archive extract -a nights --date 2026-03-01 -f -o p"} {
		testenv.Contains(t, s.succeed(line).stderr,
			"event-row-0x6a@AuthenticAMD-25-11: 1 sample", "event-row-0x6a@GenuineIntel-6-4D: 1 sample", "kept apart", "--rename-event")
	}
	testenv.Contains(t, s.succeed("convert -f -o p --rename-event event-row-0x6a=cycles intel amd").stderr, "cycles: 2 samples")
}
