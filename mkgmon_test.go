package mkgmon_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

var demo = []string{"testdata/demo/perf.data"}

func convert(t *testing.T, logs []string, options ...mkgmon.Option) *mkgmon.Profile {
	t.Helper()
	p, err := mkgmon.Convert(t.Context(), logs, append(options, mkgmon.WithSearch("testdata/demo"))...)
	testenv.Check(t, err)
	return p
}

func onlyEvent(p *mkgmon.Profile) mkgmon.Event { return slices.Collect(p.Events())[0] }

func selfCosts(p *mkgmon.Profile) map[mkgmon.Function]mkgmon.Cost {
	return maps.Collect(onlyEvent(p).Functions())
}

func stackSamples(t *testing.T, e mkgmon.Event) (samples uint64) {
	for stack, err := range e.Stacks() {
		testenv.Equal(t, "the error", err, nil)
		samples += stack.Cost.Samples
	}
	return samples
}

func TestStacksAndFunctionsAccountForEverySample(t *testing.T) {
	p := convert(t, demo)
	leaves := make(map[mkgmon.Function]mkgmon.Cost)
	var samples uint64
	for stack, err := range onlyEvent(p).Stacks() {
		testenv.Check(t, err)
		leaf := stack.Functions[len(stack.Functions)-1]
		leaves[leaf] = mkgmon.Cost{Samples: leaves[leaf].Samples + stack.Cost.Samples, Weight: leaves[leaf].Weight + stack.Cost.Weight}
		samples += stack.Cost.Samples
	}
	testenv.Equal(t, "the stacks' leaves", leaves, selfCosts(p))
	testenv.Equal(t, "samples", samples, onlyEvent(p).Total.Samples)
	for range onlyEvent(p).Stacks() {
		break // which would panic if the iterator went on
	}
}

func TestAWrittenProfileOpensTheSameAndIsNotReplaced(t *testing.T) {
	p, dir := convert(t, demo), t.TempDir()
	_, err := p.Write(t.Context(), dir)
	testenv.Check(t, err)
	opened, err := mkgmon.Open(dir)
	testenv.Check(t, err)
	testenv.Equal(t, "functions", selfCosts(opened), selfCosts(p))
	if _, err := p.Write(t.Context(), dir); err == nil {
		t.Error("a second Write replaced the first")
	}

	testenv.Check(t, os.RemoveAll(dir))
	for _, err = range onlyEvent(opened).Stacks() {
		continue
	}
	if err == nil {
		t.Error("the stacks of a removed profile ended without an error")
	}
}

func TestConversionsRunAtOnce(t *testing.T) {
	shared := convert(t, demo)
	want, event := selfCosts(shared), onlyEvent(shared)
	var running sync.WaitGroup
	for range 4 {
		running.Go(func() {
			testenv.Equal(t, "a profile of its own", selfCosts(convert(t, demo)), want)
			testenv.Equal(t, "the shared profile", selfCosts(shared), want)
			testenv.Equal(t, "the shared event's stacks", stackSamples(t, event), event.Total.Samples)
		})
	}
	running.Wait()
}

func TestACutLogGivesItsSamplesAndAWarning(t *testing.T) {
	log := testenv.ReadFile(t, demo[0])
	p := convert(t, []string{"-"}, mkgmon.WithInput(bytes.NewReader(log[:len(log)/2])), mkgmon.WithoutStacks())
	first := p.Warnings()[0]
	testenv.Equal(t, "the first warning", []string{string(first.Kind), first.Path}, []string{string(mkgmon.IncompleteLog), "-"})
	if onlyEvent(p).Total.Samples == 0 {
		t.Error("no sample was kept")
	}
}

func TestWithoutStacksEverySampleIsStillInOne(t *testing.T) {
	event := onlyEvent(convert(t, demo, mkgmon.WithoutStacks(), mkgmon.WithProgress(nil)))
	testenv.Equal(t, "samples", stackSamples(t, event), 493)
}

func TestTheInputMustBeGivenAndIsReadOnce(t *testing.T) {
	_, err := mkgmon.Convert(t.Context(), []string{"-"})
	testenv.Contains(t, fmt.Sprint(err), "WithInput")
	_, err = mkgmon.Convert(t.Context(), []string{"-", "-"}, mkgmon.WithInput(bytes.NewReader(testenv.ReadFile(t, demo[0]))))
	testenv.Contains(t, fmt.Sprint(err), "only once")
}

func TestEventsKeptApartByCPUModelAreWarnedOf(t *testing.T) {
	on := func(model string) *profile.Profile {
		p := profiletest.New().Log(profile.Log{Kind: "pmclog", CPU: model, Complete: true}).Event("event-row-0x6a", process.Events, 1).Stack(1, "f").Build(t)
		p.Events[0].CPUModel = model
		return p
	}
	sum, err := profile.Merge(t.Context(), profile.DefaultStackBudget, on("amd"), on("intel"))
	testenv.Check(t, err)
	dir := t.TempDir()
	_, err = profdir.Target{Path: dir}.Write(t.Context(), profdir.Dir{Profile: sum})
	testenv.Check(t, err)
	opened, err := mkgmon.Open(dir)
	testenv.Check(t, err)
	testenv.Contains(t, fmt.Sprint(opened.Warnings()), "amd and intel are kept apart")
}

func TestProgressEndsAtTheWholeLog(t *testing.T) {
	var last mkgmon.Progress
	convert(t, demo, mkgmon.WithProgress(func(p mkgmon.Progress) { last = p }))
	size := int64(len(testenv.ReadFile(t, demo[0])))
	testenv.Equal(t, "the last report", last, mkgmon.Progress{Read: size, Total: size})
}

func TestErrorsCanBeToldApart(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := mkgmon.Convert(cancelled, demo); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled conversion: %v", err)
	}
	if _, err := mkgmon.Convert(t.Context(), []string{"absent"}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a log that is not there: %v", err)
	}
}

// A stall is a stream's end that never comes. Reaching it cancels the conversion.
type stall struct {
	cancel context.CancelFunc
	until  <-chan struct{}
}

func (s stall) Read([]byte) (int, error) {
	s.cancel()
	<-s.until
	return 0, io.EOF
}

func TestConvertReturnsWhenItsContextEndsOnAStalledStream(t *testing.T) {
	file, pipe := testenv.ReadFile(t, demo[0]), synth.NewPerf(synth.CPUClock)
	for pc := range uint64(2000) {
		pipe.Sample(7, pc)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(pipe.Pipe())
	testenv.Check(t, errors.Join(err, w.Flush()))
	for name, start := range map[string][]byte{"nothing": nil, "a file": file[:len(file)/2], "pipe mode": pipe.Pipe(), "gzip": packed.Bytes()} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := mkgmon.Convert(ctx, []string{"-"}, mkgmon.WithInput(io.MultiReader(bytes.NewReader(start), stall{cancel, t.Context().Done()})))
		testenv.Equal(t, name+" is cancelled", errors.Is(err, context.Canceled), true)
	}
}

func TestConvertReturnsWhenItsContextEndsOnAFIFOWithNoWriter(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	testenv.Check(t, syscall.Mkfifo(fifo, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := mkgmon.Convert(ctx, []string{fifo})
	testenv.Equal(t, "it timed out", errors.Is(err, context.DeadlineExceeded), true)
}

func TestTheLibraryOpensLogsProfilesAndEntries(t *testing.T) {
	dir, nights := t.TempDir(), t.TempDir()
	_, err := convert(t, demo).Write(t.Context(), dir)
	testenv.Check(t, err)
	stored, err := profdir.Open(dir)
	testenv.Check(t, err)
	a, err := archive.Open(t.Context(), nights, archive.Adding)
	testenv.Check(t, err)
	_, err = a.Add(t.Context(), archive.Night{Dir: stored, Date: time.Now()})
	a.Close()
	testenv.Check(t, err)

	names := []string{demo[0], dir, nights + "@latest"}
	for _, name := range names {
		p, err := mkgmon.Open(name)
		testenv.Check(t, err)
		testenv.Equal(t, name, stackSamples(t, onlyEvent(p)), 493)
	}
	testenv.Equal(t, "the sum", stackSamples(t, onlyEvent(convert(t, names))), 3*493)
}

func TestAnEmptySysrootIsNotThisMachine(t *testing.T) {
	_, err := mkgmon.Convert(t.Context(), demo, mkgmon.WithSysroot(""))
	testenv.Contains(t, fmt.Sprint(err), "WithSysroot")
}
