package codec

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// varied has some of everything that the format holds, in one image and one event.
func varied(t testing.TB, samples int) *profile.Profile {
	inlined := profile.Line{Inlined: "add", File: "b.inc", Number: 3, Origin: profile.Origin{File: "b.h", StartLine: 40}}
	b := profiletest.New().Declared("step", "a.c", 7).Declared("step#2", "b.c", 0).Lines("step", inlined, profile.Line{File: "a.c", Number: 9})
	names, random := []string{"main", "step", "step#2", "step+8", "", "[unknown]"}, rand.New(rand.NewPCG(1, 2))
	var at time.Duration
	var frames []string
	for i := range samples {
		if i%7 == 0 {
			b.Event("cycles", process.Events, random.Uint64N(1<<random.IntN(40)))
			b.Thread(random.Int32N(4)-1, random.Int32N(9), names[random.IntN(2)], "app").CPU(random.Int32N(200) - 1)
		}
		frames = append(frames[:random.IntN(len(frames)+1)], names[random.IntN(len(names))])
		at += time.Duration(random.Int64N(1 << random.IntN(36)))
		b.Sample(at, frames...)
	}
	return b.Build(t)
}

type contents struct {
	Timeline *profile.Timeline
	Lines    [][]profile.Line
	Origins  []profile.Origin
	Self     []profile.SelfCost
}

func contentsOf(p *profile.Profile) contents {
	c := contents{Timeline: p.Timeline, Self: p.Events[0].Self}
	for _, l := range p.Locations {
		c.Lines, c.Origins = append(c.Lines, l.Lines), append(c.Origins, l.Func.Origin)
	}
	return c
}

func samplesOf(t *testing.T, p *profile.Profile) (samples []profile.Sample) {
	testenv.Check(t, p.Events[0].EachSample(func(s profile.Sample) { samples = append(samples, s) }))
	return samples
}

func TestAProfileComesBackWhole(t *testing.T) {
	for _, samples := range []int{1, blockSamples, 2*blockSamples + 5} {
		p := varied(t, samples)
		files, err := Encode(p)
		testenv.Check(t, err)
		back, err := Decode(p.Logs, tablesOf(p), files)
		testenv.Check(t, err)
		testenv.Equal(t, "contents", contentsOf(back), contentsOf(p))
		testenv.Equal(t, "the same samples", slices.Equal(samplesOf(t, back), samplesOf(t, p)), true)
	}
}

func TestATimelineOfOtherSamplesIsAnError(t *testing.T) {
	files, err := Encode(varied(t, 100))
	testenv.Check(t, err)
	shorter, err := Encode(varied(t, 99))
	testenv.Check(t, err)
	files.Events[0].Samples = shorter.Events[0].Samples
	p, err := Decode(nil, tablesOf(varied(t, 100)), files)
	testenv.Check(t, err)
	if p.Events[0].EachSample(func(profile.Sample) {}) == nil {
		t.Error("it was read without an error")
	}
}

func TestAStretchOfAStoredTimelineIsThatOfTheWhole(t *testing.T) {
	p := varied(t, 2*blockSamples+5)
	files, err := Encode(p)
	testenv.Check(t, err)
	back, err := Decode(p.Logs, tablesOf(p), files)
	testenv.Check(t, err)
	all := samplesOf(t, p)
	for _, end := range []int{10, blockSamples - 1, blockSamples, blockSamples + 1, 2*blockSamples + 4} {
		from, to := all[end/2].Time, all[end].Time
		stretch, err := profile.ParseTimeRange(from.String() + ".." + to.String())
		testenv.Check(t, err)
		part, err := back.Select(t.Context(), profile.Selection{Time: stretch})
		testenv.Check(t, err)
		var want profile.Cost
		for _, s := range all {
			if from <= s.Time && s.Time < to {
				want.Add(profile.Cost{Samples: 1, Weight: s.Period})
			}
		}
		testenv.Equal(t, stretch.String(), part.Events[0].Kept(), want)
		stored, err := Encode(part)
		testenv.Check(t, err)
		partBack, err := Decode(p.Logs, tablesOf(p), stored)
		testenv.Check(t, err)
		testenv.Equal(t, "stored again", partBack.Events[0].Self, part.Events[0].Self)
	}
}

func TestAnImageKeepsItsFlags(t *testing.T) {
	for _, want := range [][2]bool{{false, false}, {true, false}, {false, true}, {true, true}} {
		var w wire.Writer
		encodeImage(&w, &profile.Image{Inferred: want[0], NamesOnly: want[1]})
		r := wire.NewReader(w)
		img := decodeImage(&r)
		testenv.Check(t, r.Err())
		testenv.Equal(t, "inferred and names only", [2]bool{img.Inferred, img.NamesOnly}, want)
	}
}
