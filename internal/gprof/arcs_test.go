package gprof

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

type arcEnds struct {
	image    string
	from, to uint64
}

func layoutOf(t *testing.T, p *profile.Profile, format int) *Layout {
	t.Helper()
	layout, err := NewLayout(p, format)
	testenv.Check(t, err)
	return layout
}

// arcsOneByOne walks every stack whole.
func arcsOneByOne(t *testing.T, p *profile.Profile, bridges bool) map[arcEnds]uint64 {
	counts := make(map[arcEnds]uint64)
	testenv.Check(t, p.Events[0].EachStack(func(s profile.Stack) {
		img, seen := p.Locations[s.Leaf()].Image, make(map[[2]*profile.Function]bool)
		if bridges {
			s.Frames = slices.DeleteFunc(slices.Clone(s.Frames), func(id profile.LocationID) bool { return p.Locations[id].Image != img })
		}
		for i := len(s.Frames) - 1; img != nil && i >= 0 && p.Locations[s.Frames[i]].Image == img; i-- {
			caller, callee := profile.Location{Vaddr: companion.External(img.Target)}, p.Locations[s.Frames[i]].Func
			if i > 0 && p.Locations[s.Frames[i-1]].Image == img {
				caller = p.Locations[s.Frames[i-1]]
			}
			pair, samples := [2]*profile.Function{caller.Func, callee}, s.Samples
			if seen[pair] {
				samples = 0
			}
			seen[pair] = true
			counts[arcEnds{img.Path, caller.Vaddr, callee.Vaddr}] += samples
		}
	}))
	for ends, count := range counts {
		counts[ends] = max(count, 1)
	}
	return counts
}

func TestArcsCountEachPairOfFunctionsOnceInASample(t *testing.T) {
	names := []string{"f", "f+8", "g", "g+8", "h", "f", "g", "/lib!k", "/lib!k+8", ""}
	for seed := range uint64(20) {
		b, random := profiletest.New(), rand.New(rand.NewPCG(seed, 1))
		var frames []string
		for range 300 {
			frames = frames[:random.IntN(len(frames)+1)]
			for range 1 + random.IntN(6) {
				frames = append(frames, names[random.IntN(len(names))])
			}
			b.Stack(1+random.Uint64N(9), frames...)
		}
		p, format := b.Build(t), FirstWithProgram-int(seed%2)
		histograms, err := layoutOf(t, p, format).Histograms(p.Events[0], Options{})
		testenv.Check(t, err)
		got := make(map[arcEnds]uint64)
		for _, h := range histograms {
			for _, a := range h.file.Arcs {
				got[arcEnds{h.Image.Path, a.From, a.To}] += a.Count
			}
		}
		testenv.Equal(t, "arcs", got, arcsOneByOne(t, p, format == FirstWithProgram))
	}
}

func TestAnImageWithTooManyArcsKeepsItsCounts(t *testing.T) {
	const functions = 501
	b, names := profiletest.New(), make([]string, functions)
	for i := range names {
		names[i] = fmt.Sprint("f", i)
	}
	for _, caller := range names {
		for _, callee := range names {
			b.Stack(1, caller, callee)
		}
	}
	p := b.Build(t)
	histograms, err := layoutOf(t, p, FirstWithProgram).Histograms(p.Events[0], Options{})
	testenv.Check(t, err)
	loss, err := histograms[0].Write(filepath.Join(t.TempDir(), "gmon"), "gmon")
	testenv.Check(t, err)
	testenv.Equal(t, "cause", loss.Cause, TooManyArcs)
	testenv.Equal(t, "arcs", len(histograms[0].file.Arcs), 1)
	testenv.Equal(t, "samples of a function", histograms[0].file.Bins[9].Count, functions)
}
