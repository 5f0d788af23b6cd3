package annotate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A node is a line, with the lines of the code that is inlined at it. The root
// is the whole function.
type node struct {
	tally
	children map[position]*node
}

func (n *node) child(p position) *node {
	if n.children == nil {
		n.children = make(map[position]*node)
	}
	if n.children[p] == nil {
		n.children[p] = &node{}
	}
	return n.children[p]
}

// ContextLines is how many lines without cost are worth showing beside one with.
const ContextLines = 2

func (f *function) addLines(l *Listing, root *node, home string, files *sourceFiles) {
	var add func(parent *node, depth int)
	add = func(parent *node, depth int) {
		for _, p := range parent.inOrder(home) {
			n := parent.children[p]
			line := Line{Position: f.position(files, p, n.isSampled()), Depth: depth, ShortName: f.view.ShortName(p.frame), Costs: l.costsOf(&n.tally)}
			line.Hot = l.isHot(line.Self, n.totalOutsideInlined(l.column))
			if frame := &f.view.Frames[p.frame]; frame.Source == p.file {
				line.Start = int(frame.StartLine)
			}
			l.Lines = append(l.Lines, line)
			add(n, depth+1)
		}
	}
	add(root, 0)
}

// totalOutsideInlined keeps a hot line from making each call around it hot.
func (n *node) totalOutsideInlined(event int) profile.Cost {
	rest := n.of(event).total
	for _, child := range n.children {
		rest.Weight -= min(rest.Weight, child.of(event).total.Weight)
	}
	return rest
}

// dropUnsampled removes the lines that only other events or other samples have.
func (n *node) dropUnsampled() {
	maps.DeleteFunc(n.children, func(_ position, child *node) bool { return !child.isSampled() })
	for _, child := range n.children {
		child.dropUnsampled()
	}
}

// inOrder puts the function's own file first, and code without a line last.
func (n *node) inOrder(home string) []position {
	rank := func(p position) int {
		switch {
		case p.line == 0:
			return 2
		case p.file != home:
			return 1
		}
		return 0
	}
	return slices.SortedFunc(maps.Keys(n.children), func(a, b position) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.frame, b.frame), cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
}

// homeFile returns the file that declares the function, or else has most of its lines.
func (f *function) homeFile(root *node) string {
	lines, home := make(map[string]int), ""
	for _, p := range root.inOrder("") {
		if p.file == f.frame().Source && p.file != "" {
			return p.file
		}
		lines[p.file]++
		if home == "" || p.file != "" && lines[p.file] > lines[home] {
			home = p.file
		}
	}
	return home
}

// addColdLines fills in the function's text, from its first line to a little
// past the last that has a cost. Its end is not recorded.
func (f *function) addColdLines(root *node, home string, text sourceText) {
	var numbers []int
	for p := range root.children {
		if p.file == home && p.line > 0 {
			numbers = append(numbers, int(p.line))
		}
	}
	if len(numbers) == 0 {
		return
	}
	start := 0
	if home == f.frame().Source {
		start = int(f.frame().StartLine)
	}
	for number, last := text.extent(start, numbers); number <= last; number++ {
		root.child(position{f.id, home, uint32(number)})
	}
}

// extent returns the lines to show of a function that has code on some. Its start is 0 if unknown.
func (t sourceText) extent(start int, numbers []int) (first, last int) {
	first, last = max(slices.Min(numbers)-ContextLines, 1), min(slices.Max(numbers), t.count)
	if start > 0 {
		first = min(start, slices.Min(numbers))
	}
	for end := min(last+ContextLines, t.count); last < end && !endsFunction(t.line(last)); {
		last++
	}
	return first, last
}

func endsFunction(line string) bool {
	return strings.HasPrefix(line, "}") || strings.HasSuffix(line, "}") && line == strings.TrimSpace(line)
}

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

// list counts the events' samples on the function's lines, and on its instructions.
// It returns a listing for each that has some. All have the same rows.
func (f *function) list(events []*profile.Event, metrics *metric.Set, files *sourceFiles, code []Instruction) ([]Listing, error) {
	var root node
	instructions, indexes := make([]tally, len(code)), indexByAddress(code)
	byLocation, byPosition := make([]*charges, len(f.view.Profile.Locations)), make(map[position]*tally)
	for _, id := range f.locations {
		c := chargesOf(&root, f.positions[id], byPosition)
		l := &f.view.Profile.Locations[id]
		if i, ok := indexes[codeAddress{l.Image, l.Vaddr}]; ok {
			c.self = append(c.self, &instructions[i])
		}
		byLocation[id] = c
	}
	for column, e := range events {
		if err := count(e, column, byLocation); err != nil {
			return nil, err
		}
	}
	home := f.homeFile(&root)
	root.dropUnsampled()
	f.addColdLines(&root, home, files.lines(home))

	var listings []Listing
	for column, e := range events {
		l := Listing{Event: e, byPosition: byPosition, column: column, metrics: metrics}
		if l.Costs = l.costsOf(&root.tally); l.Total.Samples == 0 {
			continue
		}
		f.addLines(&l, &root, home, files)
		for i, instruction := range code {
			instruction.Costs = l.costsOf(&instructions[i])
			instruction.Hot = l.isHot(instruction.Self, instruction.Total)
			l.Instructions = append(l.Instructions, instruction)
		}
		listings = append(listings, l)
	}
	return listings, nil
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
