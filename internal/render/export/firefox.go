package export

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/process"
)

// The Firefox Profiler upgrades every older version of its formats when it loads
// one. This is the "processed" format with shared strings, and its own tables for each thread.
const (
	firefoxProcessedVersion = 57
	firefoxGeckoVersion     = 31
)

// Firefox writes every sample of the timeline as JSON for the Firefox Profiler.
// It holds a few bytes for each sample, and the tables of one thread at a time.
func Firefox(w io.Writer, v *view.View, e *profile.Event) error {
	timeline := v.Profile.Timeline
	if timeline == nil {
		return profile.ErrNoTimeline
	}
	stacks, err := newFirefoxStacks(v, e)
	if err != nil {
		return err
	}
	tracks, err := splitByThread(e, len(timeline.Threads))
	if err != nil {
		return err
	}

	tables := newFirefoxTables(v, stacks)
	f := firefoxWriter{out: jsonStream{out: bufio.NewWriter(w)}, stacks: stacks, tables: tables, event: e}
	f.tidUses, f.pids = make(map[int32]int), make(map[program]string)
	if cpuUseUnit(e) == cyclesUnit {
		f.peakRate = peakRate(tracks)
	}
	f.out.open("", '{')
	writeJSON(&f.out, "meta", newFirefoxMeta(v.Profile, e, tracks))
	f.out.open("threads", '[')
	for i, thread := range timeline.Threads {
		if tracks[i].count > 0 {
			f.writeThread(thread, &tracks[i])
		}
	}
	f.out.close(']')
	writeJSON(&f.out, "libs", tables.libs())
	f.out.open("shared", '{')
	writeJSON(&f.out, "stringArray", append([]string{}, tables.strings.values...))
	f.out.close('}')
	f.out.close('}')
	return f.out.finish()
}

type firefoxWriter struct {
	out    jsonStream
	stacks *firefoxStacks
	tables *firefoxTables
	event  *profile.Event
	// peakRate, if set, bounds each sample's cycles. The profiler draws the highest rate
	// between any two samples as 100%, and two lie close when a thread changes CPU.
	peakRate float64

	tidUses map[int32]int      // how many threads so far had each ID
	pids    map[program]string // as written for its main thread
}

// A program is a process between two execs.
type program struct {
	pid  int32
	name string
}

func (f *firefoxWriter) writeThread(thread profile.Thread, t *track) {
	f.out.open("", '{')
	f.writeIdentity(thread)
	f.out.literal("processType", `"default"`)
	f.out.literal("processStartupTime", "0")
	f.out.literal("processShutdownTime", "null")
	f.out.literal("registerTime", "0")
	f.out.literal("unregisterTime", "null")
	f.out.literal("pausedRanges", "[]")
	f.out.literal("markers", `{"length":0,"data":[],"name":[],"startTime":[],"endTime":[],"phase":[],"category":[]}`)

	f.tables.clear()
	f.writeSamples(t)
	f.tables.write(&f.out)
	f.out.close('}')
}

// writeIdentity numbers an ID that is used again, as after an exec. Of two main
// threads with one PID, the profiler would show only the last.
func (f *firefoxWriter) writeIdentity(t profile.Thread) {
	tid := strconv.Itoa(int(t.TID))
	if uses := f.tidUses[t.TID]; uses == 0 {
		writeJSON(&f.out, "tid", t.TID)
	} else {
		tid += "." + strconv.Itoa(uses)
		writeJSON(&f.out, "tid", tid)
	}
	f.tidUses[t.TID]++
	owner := program{t.PID, t.Process}
	if t.PID == t.TID {
		f.pids[owner] = tid
	}
	writeJSON(&f.out, "pid", cmp.Or(f.pids[owner], strconv.Itoa(int(t.PID))))
	writeJSON(&f.out, "name", cmp.Or(t.Name, "[unknown]"))
	writeJSON(&f.out, "processName", cmp.Or(t.Process, "[unknown]"))
	writeJSON(&f.out, "isMainThread", t.PID == t.TID)
}

func (f *firefoxWriter) writeSamples(t *track) {
	column := func(name string, write func(profile.Sample)) {
		f.out.open(name, '[')
		t.each(write)
		f.out.close(']')
	}
	f.out.open("samples", '{')
	writeJSON(&f.out, "length", t.count)
	column("time", func(s profile.Sample) { f.out.float(milliseconds(s.Time)) })
	column("stack", func(s profile.Sample) { f.out.integer(f.tables.stackRow(f.stacks.leaves[s.Stack])) })
	if hasVaryingDurations(f.event) {
		writeJSON(&f.out, "weightType", "tracing-ms")
		column("weight", func(s profile.Sample) { f.out.float(milliseconds(time.Duration(s.Period))) })
	} else {
		writeJSON(&f.out, "weightType", "samples")
		f.out.literal("weight", "null")
	}
	// Without this the track would look busy between any two samples, however far apart.
	if cpuUseUnit(f.event) != "" {
		before := t.first
		column("threadCPUDelta", func(s profile.Sample) {
			used := float64(s.Period)
			if f.peakRate > 0 {
				used = min(used, math.Round(f.peakRate*float64(s.Time-before)))
			}
			f.out.float(used)
			before = s.Time
		})
	}
	f.out.close('}')
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// A track is the times, stacks and periods of one thread's samples, packed into
// about seven bytes each.
type track struct {
	rows  wire.Writer
	count int
	first time.Duration
	last  profile.Sample
}

// splitByThread returns a track for each of the timeline's threads.
func splitByThread(e *profile.Event, threads int) ([]track, error) {
	tracks := make([]track, threads)
	err := e.EachSample(func(s profile.Sample) { tracks[s.Thread].add(s) })
	return tracks, err
}

func (t *track) add(s profile.Sample) {
	if t.count == 0 {
		t.first = s.Time
	}
	t.rows.Int(int64(s.Time - t.last.Time))
	t.rows.Int(int64(s.Period - t.last.Period))
	t.rows.Uint(uint64(s.Stack))
	t.last = s
	t.count++
}

func (t *track) each(visit func(profile.Sample)) {
	r := wire.NewReader(t.rows)
	var s profile.Sample
	for range t.count {
		s.Time += time.Duration(r.Int())
		s.Period += uint64(r.Int())
		s.Stack = uint32(r.Uint())
		visit(s)
	}
}

type firefoxMeta struct {
	Version          int     `json:"version"`
	ProcessedVersion int     `json:"preprocessedProfileVersion"`
	Product          string  `json:"product"`
	ImportedFrom     string  `json:"importedFrom"`
	Interval         float64 `json:"interval"`
	StartTime        int64   `json:"startTime"`
	System           string  `json:"oscpu,omitempty"`
	CPU              string  `json:"CPUName,omitempty"`
	Host             string  `json:"device,omitempty"`

	Categories   []firefoxCategory `json:"categories"`
	SampleUnits  map[string]string `json:"sampleUnits,omitempty"`
	MarkerSchema []struct{}        `json:"markerSchema"`
	ProcessType  int               `json:"processType"`
	StackWalk    int               `json:"stackwalk"`

	// These keep the profiler from asking any server for names or sources.
	Symbolicated    bool `json:"symbolicated"`
	NoSymbolication bool `json:"symbolicationNotSupported"`
	NotOnSearchfox  bool `json:"sourceCodeIsNotOnSearchfox"`
	OneStackType    bool `json:"usesOnlyOneStackType"`
}

func newFirefoxMeta(p *profile.Profile, e *profile.Event, tracks []track) firefoxMeta {
	meta := firefoxMeta{
		Version: firefoxGeckoVersion, ProcessedVersion: firefoxProcessedVersion, Product: e.Name, ImportedFrom: "mkgmon",
		Interval: milliseconds(usualInterval(e, tracks)), Categories: firefoxCategories, MarkerSchema: []struct{}{}, StackWalk: 1,
		Symbolicated: true, NoSymbolication: true, NotOnSearchfox: true, OneStackType: true,
	}
	unit := cpuUseUnit(e)
	if unit != "" {
		meta.SampleUnits = map[string]string{"time": "ms", "eventDelay": "ms", "threadCPUDelta": unit}
	}
	for _, log := range p.Logs { // a timeline has one
		meta.System, meta.CPU, meta.Host = log.KernelRelease, log.CPU, log.Host
		meta.StartTime = max(log.Recorded.UnixMilli(), 0)
	}
	return meta
}

// usualInterval returns a clock's period, or else the median gap between the
// first samples of the busiest thread.
func usualInterval(e *profile.Event, tracks []track) time.Duration {
	const enoughGaps = 10_000
	if e.Unit == process.Nanoseconds && e.Period != 0 {
		return time.Duration(e.Period)
	}
	var busiest track
	for _, t := range tracks {
		if t.count > busiest.count {
			busiest = t
		}
	}
	var gaps []time.Duration
	before := busiest.first
	busiest.each(func(s profile.Sample) {
		if s.Time > before && len(gaps) < enoughGaps {
			gaps = append(gaps, s.Time-before)
		}
		before = s.Time
	})
	if len(gaps) == 0 {
		return time.Millisecond
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}

// hasVaryingDurations reports whether each sample stands for a time of its own, as time off the CPU does.
func hasVaryingDurations(e *profile.Event) bool {
	return e.Unit == process.Nanoseconds && e.Period == 0
}

func isCPUClock(e *profile.Event) bool {
	return profile.IsCPUClock(e.Name, e.Unit)
}

const cyclesUnit = "variable CPU cycles"

// peakRate returns the most events in a nanosecond that any thread kept up over a run of samples.
func peakRate(tracks []track) (peak float64) {
	run := 1
	for _, t := range tracks {
		const longEnough = 16
		run = max(run, min(t.count-1, longEnough))
	}
	for _, t := range tracks {
		start, seen, events := t.first, 0, 0.0
		t.each(func(s profile.Sample) {
			events += float64(s.Period)
			if seen%run == 0 {
				if s.Time > start {
					peak = max(peak, events/float64(s.Time-start))
				}
				start, events = s.Time, 0
			}
			seen++
		})
	}
	return peak
}

// cpuUseUnit returns the profiler's name for the unit of e's periods, if they measure use of the CPU.
func cpuUseUnit(e *profile.Event) string {
	switch {
	case isCPUClock(e):
		return "ns"
	case strings.Contains(strings.ToLower(e.Name), "cycles") && e.Unit == process.Events:
		return cyclesUnit
	}
	return ""
}

type firefoxCategory struct {
	Name          string    `json:"name"`
	Color         string    `json:"color"`
	Subcategories [1]string `json:"subcategories"`
}

const (
	categoryOther = iota // the profiler needs a grey one
	categoryUser
	categoryKernel
	categoryJIT
)

var firefoxCategories = []firefoxCategory{
	categoryOther:  {"Other", "grey", [1]string{"Other"}},
	categoryUser:   {"User", "yellow", [1]string{"Other"}},
	categoryKernel: {"Kernel", "orange", [1]string{"Other"}},
	categoryJIT:    {"JIT", "green", [1]string{"Other"}},
}

func categoryOf(img *profile.Image) int {
	switch {
	case img == nil:
		return categoryOther
	case img.Kind == image.JIT:
		return categoryJIT
	case img.Kind == image.Kernel, img.Kind == image.Module, img.Kind == image.BPF:
		return categoryKernel
	}
	return categoryUser
}
