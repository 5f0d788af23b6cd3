package gprof

import (
	"path/filepath"
	"testing"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func histogramOf(t *testing.T, p *profile.Profile, o Options) *Histogram {
	t.Helper()
	histograms, err := layoutOf(t, p, FirstWithProgram).Histograms(p.Events[0], o)
	testenv.Check(t, err)
	return &histograms[0]
}

func TestABSDHistogramOfScatteredCodeCoversTheBusiestPart(t *testing.T) {
	const far = 1 << 40
	low, high := busiestSpan([]gmon.Bin{{Vaddr: 0, Count: 5}, {Vaddr: far, Count: 3}, {Vaddr: far + 8, Count: 3}, {Vaddr: 2 * far, Count: 4}})
	testenv.Equal(t, "span", []uint64{low, high}, []uint64{far, far + 8 + gmon.BinSize})
}

func TestOnlyNarrowBSDCountersLoseCountsAndSaySo(t *testing.T) {
	p := profiletest.New().Stack(70_000, "f").Build(t)
	for o, want := range map[Options]*Loss{
		{}: nil, {BSD: true, WideCounters: true}: nil,
		{BSD: true}: {File: "gmon", Cause: NarrowCounters, Lost: 70_000 - 65_535, Counts: "samples"},
	} {
		loss, err := histogramOf(t, p, o).Write(filepath.Join(t.TempDir(), "gmon"), "gmon")
		testenv.Check(t, err)
		testenv.Equal(t, "loss", loss, want)
	}
}

func TestABranchIsACallOnlyIfItLandsOnAnEntry(t *testing.T) {
	p := profiletest.New().Stack(1, "f").Stack(1, "g").Stack(1, "g+8").Build(t)
	const inF, entry, inG = 0, 1, 2
	p.Locations[entry].Vaddr = p.Locations[entry].Func.Vaddr
	p.Events[0].Branches = []profile.Branch{{From: inF, To: entry, Cost: profile.Cost{Samples: 3}}, {From: inF, To: inG, Cost: profile.Cost{Samples: 50}}}
	testenv.Equal(t, "arcs", histogramOf(t, p, Options{}).file.Arcs, []gmon.Arc{{From: p.Locations[inF].Vaddr, To: p.Locations[entry].Vaddr, Count: 3}})
}
