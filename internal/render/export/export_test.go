package export

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

type (
	counts   = map[string]uint64
	exporter = func(io.Writer, *view.View, *profile.Event) error
)

func ofOne(write func(io.Writer, *view.View, []*profile.Event) error) exporter {
	return func(w io.Writer, v *view.View, e *profile.Event) error { return write(w, v, []*profile.Event{e}) }
}

var exporters = map[string]exporter{"folded": Folded, "pprof": ofOne(Pprof), "firefox": Firefox, "callgrind": Callgrind, "callgraph": ofOne(Callgraph)}

// exported returns the export of a profile's first event, with inlined frames.
func exported(t *testing.T, write exporter, p *profile.Profile) string {
	t.Helper()
	var out strings.Builder
	testenv.Check(t, write(&out, view.New(p, view.Options{Inline: true}), p.Events[0]))
	return out.String()
}

// A timedStack is a sample of a synthetic profile, in the terms that readers of exports see.
type timedStack struct {
	thread string
	at     time.Duration
	frames []string // outermost first
}

// randomProfile has recursion, functions that are sometimes outermost, several
// addresses in each function, and names of which one starts another.
func randomProfile(t *testing.T, seed uint64) (*profile.Profile, []timedStack) {
	t.Helper()
	random, b := rand.New(rand.NewPCG(seed, 0)), profiletest.New()
	names := []string{"a", "a.cold", "ab", "b", "main"}
	var samples []timedStack
	for tid := range int32(3) {
		thread := fmt.Sprint("worker", tid)
		b.Thread(10, 10+tid, thread, "app")
		for i := range 200 {
			sample := timedStack{thread: thread, at: time.Duration(i)*time.Millisecond + time.Duration(tid)}
			var frames []string
			for range 1 + random.IntN(6) {
				name := names[random.IntN(len(names))]
				sample.frames, frames = append(sample.frames, name), append(frames, fmt.Sprintf("%s+%d", name, random.IntN(3)))
			}
			b.Sample(sample.at, frames...)
			samples = append(samples, sample)
		}
	}
	return b.Build(t), samples
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestEveryExportReportsAFailedWrite(t *testing.T) {
	p, _ := randomProfile(t, 1)
	for name, write := range exporters {
		if write(failingWriter{}, view.New(p, view.Options{}), p.Events[0]) == nil {
			t.Errorf("%s reported no error", name)
		}
	}
}

func TestEveryExportTakesAnEventWithoutSamples(t *testing.T) {
	p, _ := randomProfile(t, 1)
	for name, write := range exporters {
		var out strings.Builder
		testenv.Check(t, write(&out, view.New(p, view.Options{}), &profile.Event{Name: "none"}))
		if strings.Contains(out.String(), "main") {
			t.Errorf("%s has another event's function:\n%s", name, &out)
		}
	}
}

func TestTwoFunctionsOfOneNameStayApart(t *testing.T) {
	p := profiletest.New().Thread(1, 1, "app", "app").Sample(0, "main", "step").Sample(1, "main", "step#2").
		Declared("step", "/src/a.c", 3).Declared("step#2", "/src/b.c", 3).Build(t)
	for _, write := range []exporter{Folded, Firefox, Callgrind} {
		testenv.Contains(t, exported(t, write, p), "step (a.c)", "step (b.c)")
	}
	testenv.Contains(t, exported(t, ofOne(Callgraph), p), "step_(a.c)", "step_(b.c)")
	testenv.Contains(t, readPprof(t, p).String(), "step (a.c)", "step (b.c)")
}
