package export

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func readPprof(t *testing.T, p *profile.Profile) *pprof.Profile {
	t.Helper()
	read, err := pprof.Parse(strings.NewReader(exported(t, Pprof, p)))
	testenv.Check(t, err)
	return read
}

func TestPprofHasEachThreadsPartOfEveryStack(t *testing.T) {
	p, samples := randomProfile(t, 6)
	for _, p := range []*profile.Profile{p, p.WithoutTimeline()} {
		got := counts{}
		for _, s := range readPprof(t, p).Sample {
			stack := s.Label["comm"][0]
			for _, l := range slices.Backward(s.Location) {
				stack += ";" + l.Line[0].Function.Name
			}
			got[stack] += uint64(s.Value[1])
			testenv.Equal(t, "weight", s.Value[1], s.Value[0]*int64(p.Events[0].Period))
		}
		testenv.Equal(t, "weights", got, foldedWeights(samples, p.Events[0].Period))
	}
}

func TestPprofLabelsThreadsThatShareAStack(t *testing.T) {
	p := profiletest.New().Thread(7, 8, "pool", "server").Sample(0, "f").Sample(3*time.Second, "f").
		Thread(7, 9, "pool", "server").Sample(time.Second, "f").Build(t)
	labelled := func(p *profile.Profile) (all []string) {
		for _, s := range readPprof(t, p).Sample {
			all = append(all, fmt.Sprint(s.Value[0], s.Label, s.NumLabel))
		}
		return all
	}
	testenv.Equal(t, "with a timeline", labelled(p), []string{
		"2 map[comm:[pool] process:[server] thread:[pool]] map[pid:[7] tid:[8]]",
		"1 map[comm:[pool] process:[server] thread:[pool]] map[pid:[7] tid:[9]]",
	})
	testenv.Equal(t, "without", labelled(p.WithoutTimeline()), []string{"3 map[comm:[pool]] map[]"})
	testenv.Equal(t, "duration", time.Duration(readPprof(t, p).DurationNanos), 3*time.Second)
}

func TestPprofHasWhatGosCompilerReads(t *testing.T) {
	p := profiletest.New().Stack(1, "/a/lib.so!idle").Stack(2, "main.main").Declared("main.main", "m.go", 10).Lines("main.main",
		profile.Line{Inlined: "main.add", File: "add.go", Number: 4, Origin: profile.Origin{File: "add.go", StartLine: 3}},
		profile.Line{File: "m.go", Number: 12}).Build(t)
	read := readPprof(t, p)
	var types, lines []string
	for _, s := range read.SampleType {
		types = append(types, s.Type+"/"+s.Unit)
	}
	for _, l := range read.Sample[1].Location[0].Line {
		lines = append(lines, fmt.Sprintf("%s %s:%d from %d", l.Function.Name, l.Function.Filename, l.Line, l.Function.StartLine))
	}
	testenv.Equal(t, "sample types", types, []string{"samples/count", "cpu-clock/nanoseconds"})
	testenv.Equal(t, "lines", lines, []string{"main.add add.go:4 from 3", "main.main m.go:12 from 10"})
	testenv.Equal(t, "the main program", read.Mapping[0].File, "/bin/app")
}

func TestThreadSharesAreSummedWhenTheyFillTheirRoom(t *testing.T) {
	p, _ := randomProfile(t, 7)
	roomy, _, err := threadShares(p.Events[0], initialShares)
	testenv.Check(t, err)
	cramped, _, err := threadShares(p.Events[0], 1)
	testenv.Check(t, err)
	if !slices.Equal(cramped, roomy) {
		t.Errorf("got %v, want %v", cramped, roomy)
	}
}
