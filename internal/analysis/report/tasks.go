package report

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// ErrNoCPUs is the answer to a report by CPU of a log that did not record them.
var ErrNoCPUs = errors.New("the samples do not say which CPU they are from")

// Tasks returns the sections by process, thread, comm or CPU. The most costly rows come first.
func Tasks(p *profile.Profile, events []*profile.Event, o Options) ([]Section[TaskRow], error) {
	if o.By.NeedsTimeline() && p.Timeline == nil {
		return nil, profile.ErrNoTimeline
	}
	count := map[By]func(*profile.Profile, []*profile.Event) ([]task, error){
		ByProcess: byProcess, ByThread: byThread, ByComm: byComm, ByCPU: byCPU,
	}[o.By]
	var sections []Section[TaskRow]
	for _, group := range o.Metrics.Tables(events) {
		tasks, err := count(p, group)
		if err != nil {
			return nil, err
		}
		tasks = slices.DeleteFunc(tasks, func(t task) bool { return t.eventCosts == nil || o.Match != nil && !o.Match.MatchString(t.Comm) })
		slices.SortStableFunc(tasks, func(a, b task) int {
			return cmp.Or(cmp.Compare(b.weight(o.Metrics.Leads()), a.weight(o.Metrics.Leads())), cmp.Compare(a.CPU, b.CPU))
		})
		s := Section[TaskRow]{Event: group[0], Whole: group[0].Kept()}
		tasks, s.Omitted = view.Limit(tasks, o.Limit)
		for _, t := range tasks {
			t.TaskCost = TaskCost{s.Event.Name, t.cost(0).Samples, t.cost(0).Weight, s.Event.Unit, o.Metrics.Values(t.cost)}
			s.Rows = append(s.Rows, t.TaskRow)
		}
		sections = append(sections, s)
	}
	if o.By == ByCPU && onlyUnknownCPUs(Rows(sections, func(r TaskRow) int32 { return r.CPU })) {
		return nil, ErrNoCPUs
	}
	return sections, nil
}

func onlyUnknownCPUs(cpus []int32) bool { return len(cpus) > 0 && slices.Max(cpus) < 0 }

// A task is a row that is being counted.
type task struct {
	TaskRow
	eventCosts
}

// eventCosts are by event, up to the last that has samples.
type eventCosts []profile.Cost

func (c *eventCosts) add(event int, cost profile.Cost) {
	for len(*c) <= event {
		*c = append(*c, profile.Cost{})
	}
	(*c)[event].Add(cost)
}

func (c *eventCosts) cost(event int) profile.Cost {
	if event < len(*c) {
		return (*c)[event]
	}
	return profile.Cost{}
}

// weight sums the first events.
func (c *eventCosts) weight(events int) (sum uint64) {
	for event := range events {
		sum += c.cost(event).Weight
	}
	return sum
}

func byComm(p *profile.Profile, events []*profile.Event) ([]task, error) {
	tasks := make([]task, len(p.Comms))
	for i, comm := range p.Comms {
		tasks[i].Comm = comm
	}
	for i, e := range events {
		if err := e.EachStack(func(s profile.Stack) { tasks[s.Comm].add(i, s.Cost) }); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

func byCPU(_ *profile.Profile, events []*profile.Event) ([]task, error) {
	var tasks []task
	indexes := make(map[int32]int)
	for event, e := range events {
		err := e.EachSample(func(s profile.Sample) {
			i, ok := indexes[s.CPU]
			if !ok {
				i = len(tasks)
				indexes[s.CPU], tasks = i, append(tasks, task{TaskRow: TaskRow{CPU: s.CPU}})
			}
			tasks[i].add(event, profile.Cost{Samples: 1, Weight: s.Period})
		})
		if err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

func byThread(p *profile.Profile, events []*profile.Event) ([]task, error) {
	return groupThreads(p, events, func(t profile.Thread) profile.Thread { return t })
}

func byProcess(p *profile.Profile, events []*profile.Event) ([]task, error) {
	return groupThreads(p, events, func(t profile.Thread) profile.Thread { return profile.Thread{PID: t.PID, Name: t.Process} })
}

// groupThreads has a row for each PID and TID that shown gives. Where the system
// used those twice, the row has both names, as a selection by number has both.
func groupThreads(p *profile.Profile, events []*profile.Event, shown func(profile.Thread) profile.Thread) ([]task, error) {
	threads := make([]eventCosts, len(p.Timeline.Threads))
	for i, e := range events {
		if err := e.EachSample(func(s profile.Sample) { threads[s.Thread].add(i, profile.Cost{Samples: 1, Weight: s.Period}) }); err != nil {
			return nil, err
		}
	}
	var tasks []task
	for i, thread := range p.Timeline.Threads {
		if threads[i] == nil {
			continue
		}
		t := shown(thread)
		if last := len(tasks) - 1; last < 0 || tasks[last].PID != t.PID || tasks[last].TID != t.TID {
			tasks = append(tasks, task{})
		}
		row := &tasks[len(tasks)-1]
		row.PID, row.TID, row.Comm, row.Process = t.PID, t.TID, addName(row.Comm, t.Name), addName(row.Process, t.Process)
		for event, cost := range threads[i] {
			row.add(event, cost)
		}
	}
	return tasks, nil
}

func addName(names, name string) string {
	const separator = ", "
	switch {
	case names == "":
		return name
	case strings.Contains(separator+names+separator, separator+name+separator):
		return names
	}
	return names + separator + name
}
