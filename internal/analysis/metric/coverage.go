package metric

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// coverage says how much of the work an event saw.
type coverage struct {
	// copies is how often it saw the work: once for each run, and each group that has it.
	copies float64
	// scale makes its weights comparable with the other events'.
	scale float64
}

// describe adds to each event what its name and the logs say.
func (s *Set) describe(logs []profile.Log) {
	cores, names, mostCopies := make(map[string]bool), make(map[string]int), 0.0
	for i := range s.Events {
		e := &s.Events[i]
		e.spelling = parseName(e.Name)
		e.cover(logs)
		mostCopies = max(mostCopies, e.copies)
		names[e.Name]++
		if e.core != "" {
			cores[e.core] = true
		}
	}
	for i := range s.Events {
		e := &s.Events[i]
		e.scale *= mostCopies / e.copies
		if len(cores) == 1 && !strings.HasPrefix(e.core, "cpu_") { // the PMU of a CPU that is not hybrid
			e.core = ""
		}
		if names[e.Name] > 1 {
			e.Name += fmt.Sprintf(" (%s)", e.Unit)
		}
	}
}

func (e *Event) cover(logs []profile.Log) {
	var enabled, running float64
	for _, log := range logs {
		if len(log.Counters) == 0 { // of a sum in an older format: it is taken to have every event
			e.copies++
		}
		for _, c := range log.CountersOf(e.Name) {
			e.copies++
			enabled, running = enabled+float64(c.Enabled), running+float64(c.Running)
			if e.mode == "" {
				e.mode = c.Mode
			}
		}
	}
	e.copies, e.scale = max(e.copies/float64(max(e.Runs, 1)), 1), 1
	// The kernel's times are a few percent apart even where no counter waited.
	const slack = 0.05
	if running > 0 && math.Abs(enabled-running) > slack*enabled {
		e.scale = enabled / running
	}
}

// warnOfRecording says what the metrics assume of the way that their events were recorded.
func (s *Set) warnOfRecording(logs []profile.Log) {
	var undescribed, apart, repeated, unsure, scaled, uncounted []string
	for _, m := range s.Metrics {
		if slices.ContainsFunc(m.Expression.divisors(), func(i int) bool { return s.Events[i].Uncounted }) {
			uncounted = append(uncounted, m.Name)
		}
		events := m.Expression.events()
		if len(events) == 1 && s.Events[events[0]].scale != 1 {
			e := &s.Events[events[0]]
			s.warnf("%s: %s is multiplied by %.3g, since it did not count in all runs or all the time", m.Name, e.Name, e.scale)
		}
		for _, i := range events {
			a, b := &s.Events[events[0]], &s.Events[i]
			switch {
			case a == b:
			case len(logs) > 1 && slices.ContainsFunc(logs, func(l profile.Log) bool { return len(l.Counters) == 0 }):
				undescribed = append(undescribed, m.Name)
			case slices.ContainsFunc(logs, func(l profile.Log) bool { return !sameRun(l, a, b) }):
				apart = append(apart, m.Name)
			case a.copies != b.copies:
				repeated = append(repeated, m.Name)
			case a.scale != b.scale:
				scaled = append(scaled, m.Name)
			}
			if a != b && slices.ContainsFunc(logs, func(l profile.Log) bool { return mayTakeTurns(l, a, b) }) {
				unsure = append(unsure, m.Name)
			}
		}
	}
	warn := func(metrics []string, text string) {
		if len(metrics) > 0 {
			s.warnf("%s: %s", strings.Join(slices.Compact(metrics), ", "), text)
		}
	}
	warn(undescribed, "a sum in an older format does not say which runs have which event, so each is taken to have all; if not, merge the runs again")
	warn(apart, "the events are from separate runs, so their means are divided; that assumes the same build, work and machine in each run")
	warn(repeated, "an event was recorded more than once, and its cost adds those up, so their mean is divided")
	warn(scaled, "the counters were multiplexed, so the weights are scaled by their running times before they are divided")
	warn(uncounted, "the divisor has no counts of samples, so the ratio of a small row may rest on few")
	warn(unsure, "the ratios may be off if the counters were multiplexed, since no group or running times are on record; use perf record -e '{a,b}'")
}

// sameRun reports whether a log has both events or neither.
func sameRun(l profile.Log, a, b *Event) bool {
	return (len(l.CountersOf(a.Name)) > 0) == (len(l.CountersOf(b.Name)) > 0)
}

// mayTakeTurns reports whether two events may have counted for unknown, unequal
// parts of a log. hwpmc does not multiplex, and perf keeps a group together.
func mayTakeTurns(l profile.Log, a, b *Event) bool {
	if l.Kind != "perf" && (l.Kind != profile.Pprof || !a.isKnownHardware() && !b.isKnownHardware()) {
		return false
	}
	ofA, ofB := l.CountersOf(a.Name), l.CountersOf(b.Name)
	isGrouped := slices.ContainsFunc(ofA, func(x profile.Counter) bool {
		return x.Group != 0 && slices.ContainsFunc(ofB, func(y profile.Counter) bool { return x.Group == y.Group })
	})
	isUntimed := func(e *Event, counters []profile.Counter) bool {
		isTracepoint := strings.Contains(e.base, ":")
		return !e.is(software) && !isTracepoint && !slices.ContainsFunc(counters, func(c profile.Counter) bool { return c.Running > 0 })
	}
	hasBoth := len(l.Counters) == 0 || len(ofA) > 0 && len(ofB) > 0
	return hasBoth && !isGrouped && (isUntimed(a, ofA) || isUntimed(b, ofB))
}
