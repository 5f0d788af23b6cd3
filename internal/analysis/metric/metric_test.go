package metric

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// eventsOf reads "cycles=200 instructions=100:7" as weights, each of 100 samples unless a number follows.
func eventsOf(text string) (events []Event) {
	for _, word := range strings.Fields(text) {
		at := strings.LastIndexByte(word, '=')
		e := Event{Name: word[:at], Unit: process.Events, Cost: profile.Cost{Samples: 100}}
		_, _ = fmt.Sscanf(word[at+1:], "%d:%d", &e.Weight, &e.Samples) // the samples may be missing
		events = append(events, e)
	}
	return events
}

// metricsOf returns the values for a row that has all the cost, and the warnings.
func metricsOf(events []Event, logs []profile.Log, expression string) (values, warnings string, err error) {
	var own []Definition
	if expression != "" {
		own = []Definition{{"x", expression}}
	}
	s, err := New(events, logs, own)
	if err != nil {
		return "", "", err
	}
	row := s.Values(func(i int) profile.Cost { return s.Events[i].Cost })
	var words []string
	for _, m := range s.Metrics {
		words = append(words, m.Name+"="+Format(row.Metrics[m.Name]))
	}
	return strings.Join(words, " "), fmt.Sprint(errors.Join(s.Warnings...)), nil
}

const noWarning = "<nil>"

func TestMetricsFollowFromTheNames(t *testing.T) {
	const hybrid = "cpu_atom/cycles/P=100 cpu_atom/instructions/P=50 cpu_core/cycles:P/=100 cpu_core/instructions:P/=300"
	for _, c := range []struct{ events, expression, want, warning string }{
		{"cycles=200 instructions=300", "", "ipc=1.50", noWarning},
		{"cycles=200:19 instructions=300", "", "ipc=-", noWarning},
		{"cycles=200:20 instructions=0:0", "", "ipc=0.00", noWarning},
		{"cycles:ppu=200 cpu/instructions,period=9/u=300", "", "ipc=1.50", noWarning},
		{"cycles/period=9/=200 armv8_pmuv3_0/inst_retired/=300", "", "ipc=1.50", noWarning},
		{"CPU_CLK_UNHALTED_CORE=200 inst_retired.any_p=100 LLC-MISSES=2 llc_reference=8", "", "ipc=0.500 cache_miss_rate=0.250 cache_mpki=20.0", noWarning},
		{"BR_PRED=50 BR_MIS_PRED=5 L1-dcache-loads=10 L1-dcache-load-misses=5", "", "branch_miss_rate=0.100 l1d_miss_rate=0.500", noWarning},
		{hybrid, "cycles / instructions", "ipc:cpu_atom=0.500 ipc:cpu_core=3.00 x:cpu_atom=2.00 x:cpu_core=0.333", noWarning},
		{"cycles:k=100 cycles:u=100 instructions:k=50 instructions:u=200", "", "ipc:k=0.500 ipc:u=2.00", noWarning},
		{"cycles:k=100 instructions:u=200", "", "", "no ipc, since instructions:u counts user code and cycles:k kernel code"},
		{"cycles=100 instructions,usr=200", "", "", "user code and cycles all code"},
		{"cpu_atom/cycles/=100 cpu_core/instructions/=200", "", "", "do not count on the same cores"},
		{"a:k=100 b:u=200", "b:u/a", "x=2.00", "x may mislead, since b:u counts user code"},
		{"cpu_atom/a/=100 cpu_core/a/=200", "cpu_core/a//cpu_atom/a/", "x=2.00", "do not count on the same cores"},
		{"loads=400 load-misses=100", "100*load-misses/LOADS", "x=25.0", noWarning},
		{"a=400 b=100 a-b=7", "a-b + (a - b) * -1e-2", "x=4.00", noWarning},
		{"cpu/event=0x3c,umask=1/=10 9p:call=30", "9p:call / cpu/event=0x3c,umask=1/", "x=3.00", noWarning},
		{"hits=30:15 misses=10:5", "misses / (hits + misses)", "x=0.250", noWarning},
		{"a=30 b=10:5", "a / (2 * b) + 1", "x=-", noWarning},
		{"a=30 b=10", "a / (b - b)", "x=-", noWarning},
		{"a=400 b=100 a-b=7", `"a"-'b' + "a-b"`, "x=307", noWarning},
		{"a:ppu=30 a:ppk=5 cpu/b,period=9/u=10", "a:u / cpu/b/", "x=3.00", noWarning},
		{hybrid, "cpu_core/cycles/ / cpu_core/instructions/", "ipc:cpu_atom=0.500 ipc:cpu_core=3.00 x=0.333", noWarning},
		{"cpu_atom/a/=100 cpu_core/a/=200 cpu_core/b/=50", "b / a", "x=0.250", noWarning},
		{"cycles:u_event=200 instructions:u_event=100", "cycles / instructions", "ipc=0.500 x=2.00", noWarning},
	} {
		got, warnings, err := metricsOf(eventsOf(c.events), nil, c.expression)
		testenv.Check(t, err)
		testenv.Equal(t, c.events, got, c.want)
		testenv.Contains(t, warnings, c.warning)
	}
}

func TestCountsOfSamplesGiveNoUsualRatio(t *testing.T) {
	events := eventsOf("cycles=100 instructions=100")
	events[0].Unit = process.Samples
	got, warnings, err := metricsOf(events, nil, "")
	testenv.Check(t, err)
	testenv.Equal(t, "metrics", got, "")
	testenv.Contains(t, warnings, "how many events a sample stands for")
}

func TestUncountedDivisorNeedsOnlyItsWeight(t *testing.T) {
	for text, want := range map[string]string{"objects=20:1 bytes=640:1": "x=32.0", "objects=19:1 bytes=640:1": "x=-"} {
		events := eventsOf(text)
		events[0].Uncounted = true
		got, warnings, err := metricsOf(events, nil, "bytes / objects")
		testenv.Check(t, err)
		testenv.Equal(t, text, got, want)
		testenv.Contains(t, warnings, "x: the divisor has no counts of samples")
	}
}

func TestScalingOfASingleEventIsTold(t *testing.T) {
	logs := []profile.Log{{Counters: map[string][]profile.Counter{"misses": {{Enabled: 8, Running: 4}}}}}
	got, warnings, err := metricsOf(eventsOf("misses=100"), logs, "64 * misses")
	testenv.Check(t, err)
	testenv.Equal(t, "metrics", got, "x=12800")
	testenv.Contains(t, warnings, "misses is multiplied by 2,")
}

func TestWrongDefinitionsSayWhy(t *testing.T) {
	for expression, want := range map[string]string{
		"a / cache-misses": `no event "cache-misses"; choose from: a, b:p, b:pp`, "a:k": `no event "a:k"`, "a % 2": "+ - * /",
		"c-d/a": `no event "c-d";`, "cpu/c/u / a": `no event "cpu/c/u"`, "1k * a": `no event "1k"`, "a / 1,000": "+ - * /",
		"a // 2": "+ - * /", "a(2)": "+ - * /", "a a": "+ - * /", "*a": "+ - * /", "1e999": "too large", "a / b": "fit several events",
	} {
		_, _, err := metricsOf(eventsOf("a=1 b:p=1 b:pp=1"), nil, expression)
		if _, ok := errors.AsType[*DefinitionError](err); !ok {
			t.Fatalf("%s gives %v", expression, err)
		}
		testenv.Contains(t, err.Error(), want)
	}
}

func TestRatiosAllowForTheWayOfRecording(t *testing.T) {
	type counters = []profile.Counter
	log := func(kind string, ofCycles, ofInstructions counters) []profile.Log {
		return []profile.Log{{Kind: kind, Counters: map[string]counters{"cycles": ofCycles, "instructions": ofInstructions}}}
	}
	plain, grouped := counters{{}}, counters{{Group: 1}}
	for name, c := range map[string]struct {
		logs          []profile.Log
		want, warning string
	}{
		"a group":       {log("perf", grouped, grouped), "ipc=1.00", noWarning},
		"hwpmc":         {log("pmclog", plain, plain), "ipc=1.00", noWarning},
		"pprof":         {log(profile.Pprof, plain, plain), "ipc=1.00", "may be off"},
		"no group":      {log("perf", plain, plain), "ipc=1.00", "may be off"},
		"two groups":    {log("perf", grouped, counters{{Group: 2}}), "ipc=1.00", "may be off"},
		"format 2":      {[]profile.Log{{Kind: "perf"}}, "ipc=1.00", "may be off"},
		"an older sum":  {[]profile.Log{{Kind: "pmclog"}, {Kind: "pmclog"}}, "ipc=1.00", "merge the runs again"},
		"running times": {log("perf", counters{{Enabled: 8, Running: 4}}, counters{{Enabled: 8, Running: 2}}), "ipc=2.00", "scaled by their running times"},
		"cycles twice":  {log("perf", counters{{Group: 1}, {Group: 3}}, grouped), "ipc=2.00", "more than once"},
		"unnamed mode":  {log("perf", counters{{Mode: "k"}}, counters{{Mode: "u"}}), "", "there is no ipc"},
		"separate runs": {slices.Concat(log("perf", plain, nil), log("perf", plain, nil), log("perf", nil, plain)), "ipc=2.00", "the same build, work and machine"},
	} {
		got, warnings, err := metricsOf(eventsOf("cycles=100 instructions=100"), c.logs, "")
		testenv.Check(t, err)
		testenv.Equal(t, name, got, c.want)
		testenv.Contains(t, warnings, c.warning)
	}
}

func TestReasonTellsMoreInstructionsFromSlowerOnes(t *testing.T) {
	side := func(text string) Side {
		s, err := New(eventsOf(text), nil, nil)
		testenv.Check(t, err)
		return Side{s, []profile.Cost{s.Events[0].Cost, s.Events[1].Cost}}
	}
	const before, none = "cycles=1000:1000 instructions=1000:1000", "cycles=0:0 instructions=0:0"
	for _, c := range [][3]string{
		{before, "cycles=2000:2000 instructions=2050:2050", "more instructions"},
		{before, "cycles=2000:2000 instructions=1020:1020", "slower"},
		{before, "cycles=4000:4000 instructions=2000:2000", "more instructions, slower"},
		{before, "cycles=1000:1000 instructions=500:500", "fewer instructions, slower"},
		{before, "cycles=500:500 instructions=1000:1000", "faster"},
		{none, before, "more instructions"},
		{before, none, "fewer instructions"},
		{"cycles=100:100 instructions=2:2", "cycles=200:200 instructions=3:3", ""},
		{"cycles=100:100 instructions=0:0", "cycles=200:200 instructions=1:1", ""},
	} {
		testenv.Equal(t, c[0]+" to "+c[1], Reason([2]Side{side(c[0]), side(c[1])}), c[2])
	}
}

func FuzzDefinition(f *testing.F) {
	f.Add("x = 100 * load-misses / (cpu_core/cycles/u + -1e3)", "cpu_atom/cycles:u/")
	f.Fuzz(func(t *testing.T, text, name string) {
		d, err := ParseDefinition(text)
		if err != nil {
			return
		}
		s, err := New(append(eventsOf("load-misses=5 cpu_core/cycles/u=9"), Event{Name: name}), nil, []Definition{d})
		if err != nil {
			return
		}
		for _, value := range s.Values(func(i int) profile.Cost { return s.Events[i].Cost }).Metrics {
			if value != nil && (math.IsNaN(*value) || math.IsInf(*value, 0)) {
				t.Errorf("%s gives %v, which JSON cannot hold", text, *value)
			}
		}
	})
}
