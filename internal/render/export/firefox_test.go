package export

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// firefoxProfile is the part of the format that the tests follow.
type firefoxProfile struct {
	Meta    firefoxMeta
	Libs    []firefoxLib
	Shared  struct{ StringArray []string }
	Threads []struct {
		Name, ProcessName, PID string
		TID                    json.RawMessage
		IsMainThread           bool
		Samples                struct {
			Time, Weight, ThreadCPUDelta []float64
			Stack                        []int
			WeightType                   string
		}
		StackTable struct {
			Frame  []int
			Prefix []*int
		}
		FrameTable    struct{ Func, Line, InlineDepth, Category []int }
		FuncTable     struct{ Name, Resource []int }
		ResourceTable struct{ Lib []int }
	}
}

func readFirefox(t *testing.T, p *profile.Profile) (read firefoxProfile) {
	t.Helper()
	testenv.Check(t, json.Unmarshal([]byte(exported(t, Firefox, p)), &read))
	return read
}

// frames returns the rows in a thread's frame table of one of its samples, outermost first.
func (p firefoxProfile) frames(t *testing.T, thread, sample int) (rows []int) {
	t.Helper()
	table := p.Threads[thread].StackTable
	for row := &p.Threads[thread].Samples.Stack[sample]; row != nil; row = table.Prefix[*row] {
		prefix := table.Prefix[*row]
		if prefix != nil && *prefix >= *row {
			t.Fatalf("stack %d comes before its prefix", *row)
		}
		rows = append(rows, table.Frame[*row])
	}
	slices.Reverse(rows)
	return rows
}

func (p firefoxProfile) function(thread, frame int) string {
	tables := p.Threads[thread]
	return p.Shared.StringArray[tables.FuncTable.Name[tables.FrameTable.Func[frame]]]
}

func TestFirefoxHasEverySampleWithItsThreadTimeAndStack(t *testing.T) {
	p, want := randomProfile(t, 8)
	read := readFirefox(t, p)
	var got []timedStack
	for i, thread := range read.Threads {
		for j, at := range thread.Samples.Time {
			sample := timedStack{thread: thread.Name, at: time.Duration(math.Round(at * 1e6))}
			for _, frame := range read.frames(t, i, j) {
				sample.frames = append(sample.frames, read.function(i, frame))
			}
			got = append(got, sample)
		}
	}
	testenv.Equal(t, "samples", fmt.Sprint(got), fmt.Sprint(want))
}

func TestFirefoxTablesHaveEveryColumnOfTheFormatAtTheirLength(t *testing.T) {
	p, _ := randomProfile(t, 9)
	var read struct{ Threads []map[string]json.RawMessage }
	testenv.Check(t, json.Unmarshal([]byte(exported(t, Firefox, p)), &read))
	for name, columns := range map[string]string{
		"samples":       "stack time threadCPUDelta",
		"markers":       "data name startTime endTime phase category",
		"stackTable":    "frame prefix",
		"frameTable":    "address inlineDepth category subcategory func nativeSymbol innerWindowID line column",
		"funcTable":     "name isJS relevantForJS resource fileName lineNumber columnNumber",
		"nativeSymbols": "libIndex address name functionSize",
		"resourceTable": "lib name host type",
	} {
		var table map[string]json.RawMessage
		testenv.Check(t, json.Unmarshal(read.Threads[1][name], &table))
		for column := range strings.FieldsSeq(columns) {
			var cells []json.RawMessage
			testenv.Check(t, json.Unmarshal(table[column], &cells))
			testenv.Equal(t, name+"."+column, fmt.Sprint(len(cells)), string(table["length"]))
		}
	}
}

func TestFirefoxFramesHaveLinesInliningAndCategories(t *testing.T) {
	p := profiletest.New().Thread(1, 1, "app", "app").Sample(0, "", "main", "[jit-1]!hot", "[kernel]!fault").
		Lines("main", profile.Line{Inlined: "add", File: "add.h", Number: 4}, profile.Line{File: "m.c", Number: 12}).Build(t)
	read := readFirefox(t, p)
	thread := read.Threads[0]
	var got []string
	for _, row := range read.frames(t, 0, 0) {
		frames, lib := thread.FrameTable, "nothing"
		resource := thread.FuncTable.Resource[frames.Func[row]]
		if resource >= 0 {
			lib = read.Libs[thread.ResourceTable.Lib[resource]].Path
		}
		got = append(got, fmt.Sprintf("%s:%d depth %d, %s in %s",
			read.function(0, row), frames.Line[row], frames.InlineDepth[row], read.Meta.Categories[frames.Category[row]].Name, lib))
	}
	testenv.Equal(t, "frames", got, []string{
		"[unknown]:0 depth 0, Other in nothing", "main:12 depth 0, User in /bin/app", "add:4 depth 1, User in /bin/app",
		"hot:0 depth 0, JIT in [jit-1]", "fault:0 depth 0, Kernel in [kernel]",
	})
}

func TestFirefoxGivesAReusedThreadIDATrackOfItsOwn(t *testing.T) {
	p := profiletest.New().Thread(7, 7, "sh", "sh").Sample(0, "f").Thread(7, 7, "cc", "cc").Sample(1, "f").Thread(7, 8, "</x>\x1b", "cc").Sample(2, "f").
		Thread(7, 9, "job", "sh").Sample(3, "f").Thread(10, 9, "job", "ld").Sample(4, "f").Build(t)
	var tracks []string
	for _, thread := range readFirefox(t, p).Threads {
		tracks = append(tracks, fmt.Sprintf("%s %s %s %t", thread.PID, thread.TID, thread.Name, thread.IsMainThread))
	}
	testenv.Equal(t, "tracks", tracks, []string{"7 7 cc true", `7.1 "7.1" sh true`, "7 8 </x>\x1b false", "7.1 9 job false", `10 "9.1" job false`})
}

func TestFirefoxWeighsSamplesOnlyByTheirOwnDurations(t *testing.T) {
	b := profiletest.New().Thread(1, 1, "app", "app").Event("cycles", process.Events, 1000)
	counted := readFirefox(t, b.Sample(0, "f").Sample(2*time.Millisecond, "f").Sample(4*time.Millisecond, "f").Sample(time.Second, "f").Build(t))
	testenv.Equal(t, "weights", counted.Threads[0].Samples.Weight, nil)
	testenv.Equal(t, "interval", counted.Meta.Interval, 2)

	p := profiletest.New().Thread(1, 1, "app", "app").Event("offcpu-time", process.Nanoseconds, 2_500_000).Sample(0, "f").Build(t)
	p.Events[0].Period = 0 // as if they varied
	timed := readFirefox(t, p).Threads[0].Samples
	testenv.Equal(t, "weights", fmt.Sprint(timed.WeightType, timed.Weight), "tracing-ms[2.5]")
}

func TestFirefoxScalesCyclesByASustainedRate(t *testing.T) {
	b := profiletest.New().Thread(1, 1, "app", "app").Event("cycles", process.Events, 1_000_000)
	for i := range 40 {
		b.Sample(time.Duration(i)*time.Millisecond, "f")
	}
	samples := readFirefox(t, b.Sample(20*time.Millisecond+time.Microsecond, "f").Sample(time.Second, "f").Build(t)).Threads[0].Samples
	var rates []float64
	for i := 1; i < len(samples.Time); i++ {
		rates = append(rates, samples.ThreadCPUDelta[i]/(samples.Time[i]-samples.Time[i-1]))
	}
	if busy, asleep := rates[0]/slices.Max(rates), rates[len(rates)-1]/slices.Max(rates); busy < 0.9 || asleep > 0.01 {
		t.Errorf("the track's height is %.2f when busy, and %.2f when asleep", busy, asleep)
	}
}

func TestFirefoxNeedsATimeline(t *testing.T) {
	p := profiletest.New().Stack(1, "f").Build(t)
	if err := Firefox(io.Discard, view.New(p, view.Options{}), p.Events[0]); !errors.Is(err, profile.ErrNoTimeline) {
		t.Errorf("the error is %v", err)
	}
}
