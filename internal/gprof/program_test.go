package gprof_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/analysis/report"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

type graph = map[string]testenv.GprofEntry

// writeProgram returns the folder that has the two files.
func writeProgram(t *testing.T, p *profile.Profile, o gprof.Options) string {
	t.Helper()
	o.CountSamples = true
	program, err := gprof.NewProgram(p, p.Events[0], o)
	testenv.Check(t, err)
	return write(t, program)
}

func write(t *testing.T, program *gprof.Program) string {
	t.Helper()
	symbols, err := program.Symbols.ReadAll(1 << 24)
	testenv.Check(t, err)
	dir := filepath.Dir(testenv.WriteFile(t, t.TempDir(), gprof.SymbolsName, symbols))
	loss, err := program.Write(filepath.Join(dir, gprof.GmonName), gprof.GmonName)
	testenv.Check(t, err)
	testenv.Equal(t, "loss", loss, nil)
	return dir
}

func graphOf(t *testing.T, p *profile.Profile, o gprof.Options) graph {
	t.Helper()
	return testenv.GprofGraph(t, writeProgram(t, p, o), "gprof", gprof.SymbolsName, gprof.GmonName)
}

func entry(self, total uint64) testenv.GprofEntry {
	return testenv.GprofEntry{Self: self, Total: total}
}

// randomProgram has functions that call later ones, in several images and with
// nameless code between. With recursion, a few call an earlier one.
func randomProgram(t *testing.T, random *rand.Rand, recursion bool) *profile.Profile {
	const functions = 40
	images, b := []string{"/bin/app!", "/lib/a.so!", "/lib/b.so!", "[jit-7]!", "[kernel]!"}, profiletest.New()
	for range 150 {
		var frames []string
		for f := random.IntN(4); f < functions && (frames == nil || random.IntN(8) > 0); {
			frames = append(frames, fmt.Sprintf("%sf%d+%d", images[f%len(images)], f, 2*random.IntN(3)))
			for random.IntN(4) == 0 {
				frames = append(frames, []string{"", "/lib/a.so![unknown]", "/lib/gone.so![unknown]"}[random.IntN(3)])
			}
			if recursion && f%13 == 12 && random.IntN(2) == 0 {
				f -= random.IntN(4)
			} else {
				f += 1 + random.IntN(6)
			}
		}
		if random.IntN(10) == 0 {
			frames = slices.Insert(frames, 0, "[truncated]")
		}
		b.Stack(1+random.Uint64N(1<<random.IntN(19)), frames...)
	}
	return b.Build(t)
}

func TestGprofsTotalsAreThoseOfReport(t *testing.T) {
	for seed := range uint64(16) {
		recursion := seed%2 == 1
		p := randomProgram(t, rand.New(rand.NewPCG(seed, 27)), recursion)
		got := graphOf(t, p, gprof.Options{BSD: seed%4 >= 2})
		sections, err := report.Code(p, p.Events, report.Options{By: report.ByFunction})
		testenv.Check(t, err)
		var inCycles int
		var self uint64
		for _, row := range sections[0].Rows {
			switch e := got[row.Function]; {
			case row.Function == "[unknown]":
			case e.InCycle:
				inCycles++
				testenv.Equal(t, fmt.Sprint("seed ", seed, ": self of ", row.Function), e.Self, row.Samples)
			default:
				testenv.Equal(t, fmt.Sprint("seed ", seed, ": ", row.Function), e, entry(row.Samples, row.TotalSamples))
			}
		}
		for name, e := range got {
			self += e.Self
			if e.InCycle && !recursion {
				t.Errorf("seed %d: %s is in a cycle, and the program has none", seed, name)
			}
		}
		testenv.Equal(t, "all samples", self, p.Events[0].Kept().Samples)
		if recursion && (inCycles == 0 || inCycles > 20) {
			t.Errorf("seed %d: %d functions are in cycles, which tests little", seed, inCycles)
		}
	}
}

func TestEntriesOfTheWholeProgram(t *testing.T) {
	const irq, libc = "[kernel]!asm_common_interrupt", "/lib/libc.so![unknown]"
	for name, c := range map[string]struct {
		stacks *profiletest.Builder
		want   graph
	}{
		"only a function that is also called gets a stand-in caller": {
			profiletest.New().Stack(1, "main", "f").Stack(9, "f"),
			graph{"main": entry(0, 1), "f": entry(10, 10), "[no caller]": entry(0, 9)},
		},
		"samples without stacks": {
			profiletest.New().Stack(1, "f").Stack(2, ""),
			graph{"f": entry(1, 1), "[unknown]": entry(2, 2)},
		},
		"nameless code has an entry for each caller": {
			profiletest.New().Stack(1, libc, "main", libc, libc).Stack(2, libc, "main", "f", libc),
			graph{
				"[unknown]@libc.so": entry(0, 3), "main": entry(0, 3), "f": entry(0, 2),
				"[unknown]@libc.so#2": entry(2, 2), "[unknown]@libc.so#3": entry(1, 1),
			},
		},
		"an interrupt's entry is one, but where another interrupt's code calls it": {
			profiletest.New().Stack(1, "main", irq, "[kernel]!disk", "[kernel]!wake").Stack(2, "main", "f", irq).
				Stack(4, "main", "[kernel]!wake", irq, "[kernel]!net"),
			graph{
				"main": entry(0, 7), "f": entry(0, 2), "disk": entry(0, 1), "wake": entry(1, 5), "net": entry(4, 4),
				"asm_common_interrupt": entry(2, 3), "asm_common_interrupt#2": entry(0, 4),
			},
		},
		"namesakes say where they are": {
			profiletest.New().Stack(1, "step").Stack(2, "step#2").Stack(3, "/a/l.so!step").Stack(4, "/b/l.so!step").Stack(5, "/k.so!step").
				Declared("step", "/s/a.c", 1).Declared("step#2", "/s/b.c", 1),
			graph{
				"step@app:a.c": entry(1, 1), "step@app:b.c": entry(2, 2),
				"step@/a/l.so": entry(3, 3), "step@/b/l.so": entry(4, 4), "step@k.so": entry(5, 5),
			},
		},
		"code that was compiled again is one function": {
			profiletest.New().Stack(1, "[jit-7]!hot").Stack(2, "[jit-7]!hot#2"),
			graph{"hot": entry(3, 3)},
		},
	} {
		testenv.Equal(t, name, graphOf(t, c.stacks.Build(t), gprof.Options{}), c.want)
	}
}

func TestAnInterruptInAFaultMakesNoCycle(t *testing.T) {
	for _, name := range []string{
		"asm_sysvec_apic_timer_interrupt", "handle_exception", "el1h_64_irq", "__irq_svc", "decrementer_common_virt",
		"ext_int_handler", "Xtimerint_pti", "Xipi_intr_bitmap_handler", "__restore_rt", "runtime.sigtramp", "runtime.sigtramp.abi0",
	} {
		enter := "[kernel]!" + name
		p := profiletest.New().Stack(1, "main", enter, "[kernel]!fault").Stack(2, "main", enter, "[kernel]!fault", enter, "[kernel]!tick").Build(t)
		testenv.Equal(t, name, graphOf(t, p, gprof.Options{}),
			graph{"main": entry(0, 3), name: entry(0, 3), "fault": entry(1, 3), name + "#2": entry(0, 2), "tick": entry(2, 2)})
	}
}

func TestAStackWithoutWeightTakesNoShareOfItsCallee(t *testing.T) {
	b := profiletest.New().Event("misses", process.Events, 0)
	p := b.Weighted(5, 0, "main", "idle", "f").Weighted(1, 3, "main", "busy", "f").Build(t)
	program, err := gprof.NewProgram(p, p.Events[0], gprof.Options{})
	testenv.Check(t, err)
	got := testenv.GprofGraph(t, write(t, program), "gprof", gprof.SymbolsName, gprof.GmonName)
	testenv.Equal(t, "misses", got, graph{"main": entry(0, 3), "busy": entry(0, 3), "f": entry(3, 3)})
}

func TestSharesHoldPastWhatACounterHolds(t *testing.T) {
	p := profiletest.New().Stack(7e12, "main", "a", "c").Stack(2e12, "main", "b", "c").Stack(1e12, "main", "b").Build(t)
	for _, bsd := range []bool{false, true} {
		testenv.Equal(t, "millions of samples", graphOf(t, p, gprof.Options{BSD: bsd}),
			graph{"main": entry(0, 1e7), "a": entry(0, 7e6), "b": entry(1e6, 3e6), "c": entry(9e6, 9e6)})
	}
}

func TestASumHasOneEntryForAFunctionOfSeveralBuildsOrOfNamesAlone(t *testing.T) {
	sum, err := profile.Merge(t.Context(), profile.DefaultStackBudget,
		profiletest.New().Stack(1, "main", "f").Build(t), profiletest.New().Stack(2, "g").Stack(4, "main", "f").Build(t))
	testenv.Check(t, err)
	testenv.Equal(t, "builds", len(sum.Images), 2)
	testenv.Equal(t, "two builds", graphOf(t, sum, gprof.Options{}), graph{"main": entry(0, 5), "f": entry(5, 5), "g": entry(2, 2)})

	names := profiletest.Names(t, "main;f;g", "main;g", "main;[unknown]", "main")
	testenv.Equal(t, "names alone", graphOf(t, names, gprof.Options{}),
		graph{"main": entry(1, 4), "f": entry(0, 1), "g": entry(2, 2), "[unknown]@app": entry(1, 1)})
}

func TestEachLineOfTheWholeProgramHasOneRow(t *testing.T) {
	line := func(file string, number uint32) profile.Line { return profile.Line{File: file, Number: number} }
	p := profiletest.New().Stack(200_000, "f").Stack(2, "f+2").Stack(4, "f+4").Stack(8, "f+6").Stack(16, "f+2", "/l.so!g").Stack(32, "[kernel]!k").
		Lines("f", line("/s/a.c", 5)).Lines("f+2", line("/s/a.c", 6)).Lines("f+4", line("/s/a.c", 5)).Lines("/l.so!g", line("/s/l.c", 9)).
		Declared("f", "/s/a.c", 3).Build(t)
	for _, bsd := range []bool{false, true} {
		dir := writeProgram(t, p, gprof.Options{BSD: bsd})
		testenv.Equal(t, "lines", testenv.GprofLineCounts(t, filepath.Join(dir, gprof.SymbolsName), filepath.Join(dir, gprof.GmonName)),
			map[string]uint64{"f (a.c:5)": 200_004, "f (a.c:6)": 2, "f ([unknown]:1)": 8, "g (l.c:9)": 16, "k": 32})
		calls := testenv.Run(t, dir, "gprof", "-b", "-l", "-q", gprof.SymbolsName, gprof.GmonName)
		testenv.Contains(t, strings.Join(strings.Fields(calls), " "), "16/16 f (a.c:6 @")
	}
}

func TestAProgramWithTooManyArcsKeepsItsCounts(t *testing.T) {
	const functions = 501
	b := profiletest.New()
	for i := range functions * functions {
		b.Stack(1, fmt.Sprint("f", i/functions), fmt.Sprint("f", i%functions))
	}
	p, dir := b.Build(t), t.TempDir()
	program, err := gprof.NewProgram(p, p.Events[0], gprof.Options{CountSamples: true})
	testenv.Check(t, err)
	data, loss, err := program.Encode(gprof.GmonName)
	testenv.Check(t, err)
	testenv.Equal(t, "cause", loss.Cause, gprof.TooManyArcs)
	symbols, err := program.Symbols.ReadAll(1 << 24)
	testenv.Check(t, err)
	counts := testenv.GprofCounts(t, testenv.WriteFile(t, dir, gprof.SymbolsName, symbols), testenv.WriteFile(t, dir, gprof.GmonName, data))
	testenv.Equal(t, "samples", slices.Collect(maps.Values(counts)), slices.Repeat([]uint64{functions}, functions))
}
