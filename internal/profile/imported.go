package profile

import (
	"cmp"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// The Log.Kind of each profile that another tool wrote.
const (
	Gmon   = "gmon"
	Pprof  = "pprof"
	Folded = "folded"
)

// NoComm is the process name of the stacks whose input gives none.
const NoComm = "[no process]"

// A Call is how often a program called a function from one place, by its own count.
type Call struct {
	From, To LocationID // To is the function's entry
	Count    uint64
}

// joinCalls sorts the calls, and adds up those with the same ends.
func joinCalls(calls []Call) []Call {
	compare := func(a, b Call) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }
	slices.SortFunc(calls, compare)
	var joined []Call
	for _, c := range calls {
		if last := len(joined) - 1; last >= 0 && compare(joined[last], c) == 0 {
			joined[last].Count += c.Count
		} else {
			joined = append(joined, c)
		}
	}
	return joined
}

// HasKind reports whether any of the profile's inputs is of that Log.Kind.
func (p *Profile) HasKind(kind string) bool {
	return slices.ContainsFunc(p.Logs, func(l Log) bool { return l.Kind == kind })
}

var gauges = lazy.Regexp(`(?i)inuse|in_use|(^|[-_])live([-_]|$)|^heap[-_]|^(goroutines?|goroutineleak|threadcreate|threads?)$`)

// IsGauge reports whether an event of that name is a level at one moment, such
// as the heap in use. Its sum over several moments is no level.
func IsGauge(event string) bool { return gauges().MatchString(event) }
