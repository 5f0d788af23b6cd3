package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// ErrNoTimes is the answer of a timeline without times to a question about them.
var ErrNoTimes = errors.New("the log does not say when its samples were taken")

// A Selection chooses the samples that meet all of its parts. An empty part
// accepts any sample, so the zero value chooses all.
type Selection struct {
	Time             TimeRange
	PIDs, TIDs, CPUs []int32
	Comms            []string // of threads or their processes, as CommMatches takes them
}

// IsAll reports whether nothing is left out.
func (s Selection) IsAll() bool { return !s.NeedsTimeline() && len(s.Comms) == 0 }

// NeedsTimeline reports whether stacks alone cannot say what is selected.
func (s Selection) NeedsTimeline() bool {
	return !s.Time.IsWhole() || len(s.PIDs)+len(s.TIDs)+len(s.CPUs) > 0
}

// String describes the selection for people, as in "1s..2s, thread 7".
func (s Selection) String() string {
	var parts []string
	add := func(kind string, items []string) {
		if len(items) > 0 {
			parts = append(parts, kind+" "+strings.Join(items, ","))
		}
	}
	if !s.Time.IsWhole() {
		parts = append(parts, "time "+s.Time.String())
	}
	add("process", formatRanges(s.PIDs))
	add("thread", formatRanges(s.TIDs))
	add("CPU", formatRanges(s.CPUs))
	// A list such as "a,b" is wanted both whole and in parts.
	add("comm", slices.DeleteFunc(slices.Clone(s.Comms), func(name string) bool {
		first, _, isList := strings.Cut(name, ",")
		return isList && slices.Contains(s.Comms, strings.TrimSpace(first))
	}))
	return strings.Join(parts, ", ")
}

// formatRanges formats 0, 1, 2 and 7 as "0-2" and "7".
func formatRanges(numbers []int32) []string {
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
	var runs []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[n-1]+1 {
			n++
		}
		run := fmt.Sprint(numbers[0])
		if n > 1 {
			run += fmt.Sprint("-", numbers[n-1])
		}
		runs, numbers = append(runs, run), numbers[n:]
	}
	return runs
}

// Select returns the profile of the selected samples, in which the others count
// as filtered. It may have none: see CheckSelected.
func (p *Profile) Select(ctx context.Context, s Selection) (*Profile, error) {
	if s.IsAll() {
		return p, nil
	}
	samples, err := s.sampleTest(p)
	if err != nil {
		return nil, err
	}
	end := time.Duration(math.MaxInt64)
	if p.Timeline != nil {
		_, end = s.Time.In(p.Timeline.Duration)
	}
	return keeper{Profile: p, end: end, stacks: s.stackTest(p), samples: samples, anyStack: s.threadsOfProcesses(p)}.keepAll(ctx)
}

// threadsOfProcesses says which threads are wanted for their process's name, if any are.
// A main thread's stacks have that name, as it was at the time.
func (s Selection) threadsOfProcesses(p *Profile) []bool {
	if len(s.Comms) == 0 || p.Timeline == nil {
		return nil
	}
	wanted := make([]bool, len(p.Timeline.Threads))
	for i, t := range p.Timeline.Threads {
		wanted[i] = t.TID != t.PID && CommMatches(s.Comms, t.Process)
	}
	if !slices.Contains(wanted, true) {
		return nil
	}
	return wanted
}

// MayMissThreads reports whether p has names that may be those of a wanted
// process's threads. In a Linux log, only the timeline says whose a thread is.
func (s Selection) MayMissThreads(p *Profile) bool {
	return p.Timeline == nil && slices.ContainsFunc(p.Logs, func(l Log) bool { return l.Kind == "perf" }) &&
		slices.ContainsFunc(p.Comms, func(comm string) bool { return !CommMatches(s.Comms, comm) })
}

// stackTest returns nil if any stack will do.
func (s Selection) stackTest(p *Profile) func(Stack) bool {
	if len(s.Comms) == 0 {
		return nil
	}
	wanted := make([]bool, len(p.Comms))
	for i, comm := range p.Comms {
		wanted[i] = CommMatches(s.Comms, comm)
	}
	return func(stack Stack) bool { return wanted[stack.Comm] }
}

// sampleTest returns nil if any sample will do.
func (s Selection) sampleTest(p *Profile) (func(Sample) bool, error) {
	switch {
	case !s.NeedsTimeline():
		return nil, nil
	case p.Timeline == nil:
		return nil, ErrNoTimeline
	case !s.Time.IsWhole() && p.Timeline.Duration == 0 && keptSamples(p.Events) > 1:
		return nil, ErrNoTimes
	}
	hasPID, hasTID, hasCPU := memberTest(s.PIDs), memberTest(s.TIDs), memberTest(s.CPUs)
	wanted := make([]bool, len(p.Timeline.Threads))
	for i, t := range p.Timeline.Threads {
		wanted[i] = hasPID(t.PID) && hasTID(t.TID)
	}
	from, to := s.Time.In(p.Timeline.Duration)
	return func(sample Sample) bool {
		return from <= sample.Time && sample.Time < to && wanted[sample.Thread] && (len(s.CPUs) == 0 || hasCPU(sample.CPU))
	}, nil
}

// memberTest accepts any number if none is listed.
func memberTest(numbers []int32) func(int32) bool {
	sorted := slices.Sorted(slices.Values(numbers))
	return func(n int32) bool {
		_, found := slices.BinarySearch(sorted, n)
		return found || len(sorted) == 0
	}
}

func keptSamples(events []*Event) uint64 {
	var n uint64
	for _, e := range events {
		n += e.Kept().Samples
	}
	return n
}

// A NothingSelectedError says what a profile has, in the terms of a selection
// that matches none of it.
type NothingSelectedError struct {
	Selection Selection
	Events    []string // those that were asked about, unless all were
	Duration  time.Duration
	// The lists have the busiest first.
	Processes, Threads, Comms []string
	CPUs                      []int32 // empty if they were not recorded
}

// CheckSelected takes some or all events of what s chose from p. It returns a
// *NothingSelectedError if they have no samples, though they have some in p.
func (p *Profile) CheckSelected(s Selection, selected []*Event) error {
	part := *p
	part.Events = slices.DeleteFunc(slices.Clone(p.Events), func(e *Event) bool {
		_, isWanted := slices.BinarySearchFunc(selected, e, compareEvents)
		return !isWanted
	})
	if keptSamples(selected) > 0 || keptSamples(part.Events) == 0 {
		return nil
	}
	none := &NothingSelectedError{Selection: s}
	if len(selected) < len(p.Events) {
		for _, e := range selected {
			none.Events = append(none.Events, e.Name)
		}
	}
	if err := none.describe(&part); err != nil {
		return err
	}
	return none
}

func (e *NothingSelectedError) describe(p *Profile) error {
	comms := make(map[string]uint64)
	for _, event := range p.Events {
		if err := event.EachStack(func(s Stack) { comms[p.Comms[s.Comm]] += s.Samples }); err != nil {
			return err
		}
	}
	e.Comms = busiestFirst(comms)
	if p.Timeline == nil {
		return nil
	}
	return e.describeTimeline(p)
}

func (e *NothingSelectedError) describeTimeline(p *Profile) error {
	samples, cpus := make([]uint64, len(p.Timeline.Threads)), make(map[int32]uint64)
	for _, event := range p.Events {
		err := event.EachSample(func(s Sample) {
			samples[s.Thread]++
			if s.CPU >= 0 {
				cpus[s.CPU]++
			}
		})
		if err != nil {
			return err
		}
	}
	processes, threads := make(map[string]uint64), make(map[string]uint64)
	for i, t := range p.Timeline.Threads {
		if samples[i] > 0 {
			processes[fmt.Sprintf("%d (%s)", t.PID, t.Process)] += samples[i]
			threads[fmt.Sprintf("%d (%s)", t.TID, t.Name)] += samples[i]
		}
	}
	e.Duration = p.Timeline.Duration
	e.Processes, e.Threads, e.CPUs = busiestFirst(processes), busiestFirst(threads), busiestFirst(cpus)
	return nil
}

func busiestFirst[K cmp.Ordered](samples map[K]uint64) []K {
	return slices.SortedFunc(maps.Keys(samples), func(a, b K) int {
		return cmp.Or(cmp.Compare(samples[b], samples[a]), cmp.Compare(a, b))
	})
}

// LacksCPUs reports whether the selection asks for CPUs that were not recorded.
func (e *NothingSelectedError) LacksCPUs() bool { return len(e.Selection.CPUs) > 0 && len(e.CPUs) == 0 }

func (e *NothingSelectedError) Error() string {
	s, subject := e.Selection, "no sample"
	if len(e.Events) > 0 {
		subject += " of " + formatList(e.Events)
	}
	parts := []string{subject + " matches " + s.String()}
	if !s.Time.IsWhole() {
		parts = append(parts, fmt.Sprint("the recording lasts ", e.Duration.Round(time.Microsecond)))
	}
	if len(s.PIDs) > 0 {
		parts = append(parts, "its processes are "+formatList(e.Processes))
	}
	if len(s.TIDs) > 0 {
		parts = append(parts, "its threads are "+formatList(e.Threads))
	}
	if len(s.Comms) > 0 {
		parts = append(parts, "its comms are "+formatList(e.Comms))
	}
	if e.LacksCPUs() {
		parts = append(parts, "its samples do not say which CPU they are from")
	} else if len(s.CPUs) > 0 {
		parts = append(parts, "its CPUs are "+formatList(formatRanges(e.CPUs)))
	}
	return strings.Join(parts, "; ")
}

func formatList(items []string) string {
	const most = 8
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// EventMatches reports whether name is one of the wanted events, or none is
// wanted. They may lack perf's PMU and modifiers: "cycles" means "cpu_core/cycles/u" too.
func EventMatches(wanted []string, name string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(w string) bool { return eventMatches(w, name) })
}

func eventMatches(wanted, name string) bool {
	wanted, name = strings.ToLower(strings.TrimSpace(wanted)), strings.ToLower(name)
	_, afterPMU, _ := strings.Cut(name, "/")
	return slices.ContainsFunc([]string{name, afterPMU}, func(name string) bool {
		rest, ok := strings.CutPrefix(name, wanted)
		return ok && wanted != "" && (rest == "" || strings.ContainsAny(rest[:1], ":/,"+modelSeparator))
	})
}

// ThreadComm returns the Comm of a FreeBSD thread that has a name of its own,
// as top -H spells it. Linux gives such a thread's name alone.
func ThreadComm(process, thread string) string { return process + "{" + thread + "}" }

// CommMatches reports whether comm is one of the wanted process names, or none
// is wanted. A name may be given whole though the kernel cut it short, and
// either part of a ThreadComm will do.
func CommMatches(wanted []string, comm string) bool {
	if len(wanted) == 0 || nameMatches(wanted, comm) {
		return true
	}
	process, rest, _ := strings.Cut(comm, "{")
	thread, isThreadComm := strings.CutSuffix(rest, "}")
	return isThreadComm && (nameMatches(wanted, process) || nameMatches(wanted, thread))
}

func nameMatches(wanted []string, name string) bool {
	const linuxMax, freeBSDMax = 15, 19
	return slices.ContainsFunc(wanted, func(w string) bool {
		return w == name || (len(name) == linuxMax || len(name) == freeBSDMax) && strings.HasPrefix(w, name)
	})
}
