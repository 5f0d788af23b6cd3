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

// Tasks returns a section for each event, by process, thread, comm or CPU. The
// most costly rows come first.
func Tasks(p *profile.Profile, events []*profile.Event, o Options) ([]Section[TaskRow], error) {
	if o.By.NeedsTimeline() && p.Timeline == nil {
		return nil, profile.ErrNoTimeline
	}
	count := map[By]func(*profile.Profile, *profile.Event) ([]TaskRow, error){
		ByProcess: byProcess, ByThread: byThread, ByComm: byComm, ByCPU: byCPU,
	}[o.By]
	var sections []Section[TaskRow]
	for _, e := range events {
		rows, err := count(p, e)
		if err != nil {
			return nil, err
		}
		rows = slices.DeleteFunc(rows, func(r TaskRow) bool { return r.Samples == 0 || o.Match != nil && !o.Match.MatchString(r.Comm) })
		for i := range rows {
			rows[i].Event, rows[i].Unit = e.Name, e.Unit
		}
		slices.SortStableFunc(rows, func(a, b TaskRow) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.CPU, b.CPU)) })
		s := Section[TaskRow]{Event: e, Whole: e.Kept()}
		s.Rows, s.Omitted = view.Limit(rows, o.Limit)
		sections = append(sections, s)
	}
	if o.By == ByCPU && onlyUnknownCPUs(Rows(sections, func(r TaskRow) int32 { return r.CPU })) {
		return nil, ErrNoCPUs
	}
	return sections, nil
}

func onlyUnknownCPUs(cpus []int32) bool { return len(cpus) > 0 && slices.Max(cpus) < 0 }

func (c *TaskCost) add(samples, weight uint64) {
	c.Samples += samples
	c.Weight += weight
}

func byComm(p *profile.Profile, e *profile.Event) ([]TaskRow, error) {
	rows := make([]TaskRow, len(p.Comms))
	for i, comm := range p.Comms {
		rows[i].Comm = comm
	}
	return rows, e.EachStack(func(s profile.Stack) { rows[s.Comm].add(s.Samples, s.Weight) })
}

func byCPU(_ *profile.Profile, e *profile.Event) ([]TaskRow, error) {
	var rows []TaskRow
	indexes := make(map[int32]int)
	err := e.EachSample(func(s profile.Sample) {
		i, ok := indexes[s.CPU]
		if !ok {
			i = len(rows)
			indexes[s.CPU], rows = i, append(rows, TaskRow{CPU: s.CPU})
		}
		rows[i].add(1, s.Period)
	})
	return rows, err
}

func byThread(p *profile.Profile, e *profile.Event) ([]TaskRow, error) {
	return groupThreads(p, e, func(t profile.Thread) profile.Thread { return t })
}

func byProcess(p *profile.Profile, e *profile.Event) ([]TaskRow, error) {
	return groupThreads(p, e, func(t profile.Thread) profile.Thread { return profile.Thread{PID: t.PID, Name: t.Process} })
}

// groupThreads has a row for each PID and TID that shown gives. Where the system
// used those twice, the row has both names, as a selection by number has both.
func groupThreads(p *profile.Profile, e *profile.Event, shown func(profile.Thread) profile.Thread) ([]TaskRow, error) {
	costs := make([]TaskCost, len(p.Timeline.Threads))
	err := e.EachSample(func(s profile.Sample) { costs[s.Thread].add(1, s.Period) })
	var rows []TaskRow
	for i, thread := range p.Timeline.Threads {
		if costs[i].Samples == 0 {
			continue
		}
		t := shown(thread)
		if last := len(rows) - 1; last < 0 || rows[last].PID != t.PID || rows[last].TID != t.TID {
			rows = append(rows, TaskRow{})
		}
		row := &rows[len(rows)-1]
		row.PID, row.TID, row.Comm, row.Process = t.PID, t.TID, addName(row.Comm, t.Name), addName(row.Process, t.Process)
		row.add(costs[i].Samples, costs[i].Weight)
	}
	return rows, err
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
