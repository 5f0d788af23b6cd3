package annotate

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// A tally counts each stack once, however often the stack passes through its code.
type tally struct {
	byEvent []eventTally // up to the last that has samples
}

type eventTally struct {
	self, total profile.Cost
	lastStack   int
}

func (t *tally) isSampled() bool { return len(t.byEvent) > 0 }

func (t *tally) of(event int) eventTally {
	if event < len(t.byEvent) {
		return t.byEvent[event]
	}
	return eventTally{}
}

func (t *tally) add(event, stack int, cost profile.Cost) {
	for len(t.byEvent) <= event {
		t.byEvent = append(t.byEvent, eventTally{})
	}
	if e := &t.byEvent[event]; e.lastStack != stack {
		e.lastStack = stack
		e.total.Add(cost)
	}
}

func (l *Listing) costsOf(t *tally) Costs {
	return Costs{t.of(l.column).self, t.of(l.column).total, l.metrics.Values(func(event int) profile.Cost { return t.of(event).self })}
}

// charges are the tallies that a location's samples go to.
type charges struct {
	self   []*tally // of the location's own code
	around []*tally // of the calls in which that is inlined
}

func chargesOf(root *node, path []position, byPosition map[position]*tally) *charges {
	c, at := &charges{self: []*tally{&root.tally}}, root
	for depth, p := range path {
		at = at.child(p)
		key := position{file: p.file, line: p.line}
		if byPosition[key] == nil {
			byPosition[key] = &tally{}
		}
		if depth == len(path)-1 {
			c.self = append(c.self, &at.tally, byPosition[key])
		} else {
			c.around = append(c.around, &at.tally, byPosition[key])
		}
	}
	return c
}

func count(e *profile.Event, column int, byLocation []*charges) error {
	var stack int
	var depths []int // where the latest stack is in the function
	return e.EachStack(func(s profile.Stack) {
		stack++
		shared, _ := slices.BinarySearch(depths, s.Shared)
		depths = depths[:shared]
		for depth := s.Shared; depth < len(s.Frames); depth++ {
			if byLocation[s.Frames[depth]] != nil {
				depths = append(depths, depth)
			}
		}
		for _, depth := range depths {
			c := byLocation[s.Frames[depth]]
			for _, t := range c.self {
				t.add(column, stack, s.Cost)
			}
			for _, t := range c.around {
				t.add(column, stack, s.Cost)
			}
		}
		if c := byLocation[s.Leaf()]; c != nil {
			for _, t := range c.self {
				t.byEvent[column].self.Add(s.Cost)
			}
		}
	})
}
