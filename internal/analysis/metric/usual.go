package metric

import (
	"slices"

	"github.com/mkgmon/mkgmon/process"
)

// usual returns instructions per cycle, and the rates of misses.
func (s *Set) usual() []Metric {
	metrics := s.ratios("ipc", 1, instructions, cycles)
	for _, kind := range missKinds {
		metrics = slices.Concat(metrics, s.ratios(kind.name+"_miss_rate", 1, kind.misses, kind.tries), s.ratios(kind.name+"_mpki", 1000, kind.misses, instructions))
	}
	return metrics
}

// ratios returns one for each domain that has both roles.
func (s *Set) ratios(name string, factor float64, dividend, divisor role) []Metric {
	pairs, obstacle := s.pairs(dividend, divisor)
	if len(pairs) == 0 && obstacle != "" {
		s.warnf("there is no %s, since %s", name, obstacle)
	}
	var metrics []Metric
	for _, pair := range pairs {
		above := s.operand(pair[0])
		above.Value *= factor
		metrics = append(metrics, Metric{s.qualified(name, pair[1], len(pairs)), &Expression{Op: "/", Left: above, Right: s.operand(pair[1])}})
	}
	return metrics
}

// pairs returns the events of two roles that can be divided, and why some others cannot.
func (s *Set) pairs(dividend, divisor role) (pairs [][2]int, obstacle string) {
	divisors := s.having(divisor)
	for _, a := range s.having(dividend) {
		for _, b := range divisors {
			if why := s.obstacle(a, b); why != "" {
				obstacle = why
			} else {
				pairs = append(pairs, [2]int{a, b})
			}
		}
	}
	return pairs, obstacle
}

// having returns the first event of a role in each domain.
func (s *Set) having(r role) (events []int) {
	seen := make(map[domain]bool)
	for i, e := range s.Events {
		if e.is(r) && !seen[e.domain] {
			events, seen[e.domain] = append(events, i), true
		}
	}
	return events
}

// obstacle says why the ratio of two events would mislead, or is "".
func (s *Set) obstacle(i, j int) string {
	a, b := &s.Events[i], &s.Events[j]
	switch {
	case a.mode != b.mode:
		code := map[string]string{"": "all code", "u": "user code", "k": "kernel code"}
		return a.Name + " counts " + code[a.mode] + " and " + b.Name + " " + code[b.mode]
	case a.core != b.core:
		return a.Name + " and " + b.Name + " do not count on the same cores"
	case a.Unit == process.Samples || b.Unit == process.Samples:
		return "the log does not say how many events a sample stands for, in " + a.Name + " or in " + b.Name
	}
	return ""
}

// qualified tells a metric of one event's domain from its siblings, as in ipc:cpu_core or ipc:u.
func (s *Set) qualified(name string, event, siblings int) string {
	e := &s.Events[event]
	if siblings > 1 && e.core != "" {
		name += ":" + e.core
	}
	if siblings > 1 && e.mode != "" && slices.ContainsFunc(s.Events, func(other Event) bool { return other.mode != e.mode }) {
		name += ":" + e.mode
	}
	return name
}
