package gprof_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// writeForGprof returns the companion and the gmon file of a profile's only image.
func writeForGprof(t *testing.T, b *profiletest.Builder) (symbols, gmon string) {
	t.Helper()
	p := b.Build(t)
	layout, err := gprof.NewLayout(p, gprof.FirstWithProgram)
	testenv.Check(t, err)
	table, err := p.Images[0].Table()
	testenv.Check(t, err)
	file, err := layout.WithSource(p.Images[0], blob.Bytes(companion.Build(table))).ReadAll(1 << 20)
	testenv.Check(t, err)
	symbols = testenv.WriteFile(t, t.TempDir(), "app.sym", file)
	histograms, err := layout.Histograms(p.Events[0], gprof.Options{CountSamples: true})
	testenv.Check(t, err)
	_, err = histograms[0].Write(symbols+".gmon", "")
	testenv.Check(t, err)
	return symbols, symbols + ".gmon"
}

func TestGprofPutsEverySampleOnItsLineAndInItsFunction(t *testing.T) {
	random, b := rand.New(rand.NewPCG(1, 2)), profiletest.New()
	byLine, byFunction := map[string]uint64{}, map[string]uint64{}
	for f := range 20 {
		name := fmt.Sprintf("f%d", f)
		b.Declared(name, "/src/a.c", 1000)
		// Instructions of one byte and more, so that lines meet within a counter.
		for at := 0; at < 60; at += 1 + random.IntN(4) {
			frame, samples := fmt.Sprintf("%s+%d", name, at), 1+random.Uint64N(99)
			line := profile.Line{File: []string{"/src/a.c", "/src/b.h"}[random.IntN(2)], Number: 1 + 90*random.Uint32N(4)}
			where := fmt.Sprintf("%s (%s:%d)", name, filepath.Base(line.File), line.Number)
			switch {
			case f == 7:
				where = name
			case at > 0 && random.IntN(9) == 0:
				where = name + " ([unknown]:1)"
			default:
				b.Lines(frame, line)
			}
			b.Stack(samples, frame)
			byLine[where] += samples
			byFunction[name] += samples
		}
	}
	symbols, gmon := writeForGprof(t, b)
	testenv.Equal(t, "by line", testenv.GprofLineCounts(t, symbols, gmon), byLine)
	testenv.Equal(t, "by function", testenv.GprofCounts(t, symbols, gmon), byFunction)
}

func TestGprofKeepsNamesakesApart(t *testing.T) {
	b := profiletest.New().Stack(1, "step").Stack(2, "step#2").Stack(4, "step#3").Stack(8, "_ZL4walkv").Stack(16, "_ZL4walkv#2").
		Declared("step", "/src/a.c", 3).Declared("step#2", "b.c", 0).Declared("_ZL4walkv", "a.cc", 0).Declared("_ZL4walkv#2", "b.cc", 0).
		Lines("step", profile.Line{File: "/src/a.c", Number: 4})
	symbols, gmon := writeForGprof(t, b)
	testenv.Equal(t, "rows", testenv.GprofCounts(t, symbols, gmon),
		map[string]uint64{"step@a.c": 1, "step@b.c": 2, "step@#3": 4, "_ZL4walkv@a.cc": 8, "_ZL4walkv@b.cc": 16})
	testenv.Contains(t, testenv.Run(t, "", "gprof", "-b", "-p", "-l", symbols, gmon), "walk()@a.cc", "walk()@b.cc", "step@a.c (a.c:4 @")
}

func TestGprofGivesACallItsOwnLine(t *testing.T) {
	// The call's last byte and the instruction after it are in one counter.
	b := profiletest.New().Stack(3, "main+4", "work").Stack(5, "main+5").Declared("main", "a.c", 1).
		Lines("main+4", profile.Line{File: "a.c", Number: 10}).Lines("main+5", profile.Line{File: "a.c", Number: 11})
	symbols, gmon := writeForGprof(t, b)
	graph := testenv.Run(t, "", "gprof", "-b", "-q", "-l", symbols, gmon)
	if !regexp.MustCompile(`3/3 +main \(a.c:10 `).MatchString(graph) {
		t.Errorf("line 10 is not the caller:\n%s", graph)
	}
}
