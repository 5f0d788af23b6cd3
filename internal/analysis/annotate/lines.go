package annotate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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

func (f *function) addLines(l *Listing, root *node, files *sourceFiles) {
	home := f.homeFile(root)
	var add func(parent *node, depth int)
	add = func(parent *node, depth int) {
		for _, p := range parent.inOrder(home) {
			n := parent.children[p]
			line := Line{Position: files.position(p, n.Total.Samples > 0), Depth: depth, ShortName: f.view.ShortName(p.frame), Costs: n.Costs}
			line.Hot = l.isHot(n.Self, n.totalOutsideInlined())
			l.Lines = append(l.Lines, line)
			add(n, depth+1)
		}
	}
	root.dropUnsampled()
	f.addColdLines(root, home, files.lines(home))
	add(root, 0)
}

// totalOutsideInlined keeps a hot line from making each call around it hot.
func (n *node) totalOutsideInlined() profile.Cost {
	rest := n.Total
	for _, child := range n.children {
		rest.Weight -= min(rest.Weight, child.Total.Weight)
	}
	return rest
}

// dropUnsampled removes the lines that only other events or other samples have.
func (n *node) dropUnsampled() {
	maps.DeleteFunc(n.children, func(_ position, child *node) bool { return child.Total.Samples == 0 })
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
	first, last := max(slices.Min(numbers)-ContextLines, 1), min(slices.Max(numbers), text.count)
	if start := int(f.frame().StartLine); home == f.frame().Source && start > 0 {
		first = min(start, slices.Min(numbers))
	}
	for end := min(last+ContextLines, text.count); last < end && !endsFunction(text.line(last)); {
		last++
	}
	for number := first; number <= last; number++ {
		root.child(position{f.id, home, uint32(number)})
	}
}

func endsFunction(line string) bool {
	return strings.HasPrefix(line, "}") || strings.HasSuffix(line, "}") && line == strings.TrimSpace(line)
}

// A tally counts each stack once, however often the stack passes through its code.
type tally struct {
	Costs
	lastStack int
}

func (t *tally) add(stack int, cost profile.Cost) {
	if t.lastStack != stack {
		t.lastStack = stack
		t.Total.Add(cost)
	}
}

// charges are the tallies that a location's samples go to.
type charges struct {
	self   []*tally // of the location's own code
	around []*tally // of the calls in which that is inlined
}

// list counts an event's samples on the function's lines, and on its instructions.
func (f *function) list(e *profile.Event, files *sourceFiles, code []Instruction) (Listing, error) {
	listing := Listing{Event: e, byPosition: make(map[position]*tally)}
	var root node
	instructions, indexes := make([]tally, len(code)), indexByAddress(code)
	byLocation := make([]*charges, len(f.view.Profile.Locations))
	for _, id := range f.locations {
		c := listing.chargesOf(&root, f.positions[id])
		l := &f.view.Profile.Locations[id]
		if i, ok := indexes[codeAddress{l.Image, l.Vaddr}]; ok {
			c.self = append(c.self, &instructions[i])
		}
		byLocation[id] = c
	}
	if err := count(e, byLocation); err != nil {
		return Listing{}, err
	}

	listing.Costs = root.Costs
	f.addLines(&listing, &root, files)
	for i, instruction := range code {
		instruction.Costs = instructions[i].Costs
		instruction.Hot = listing.isHot(instruction.Self, instruction.Total)
		listing.Instructions = append(listing.Instructions, instruction)
	}
	return listing, nil
}

func (l *Listing) chargesOf(root *node, path []position) *charges {
	c, at := &charges{self: []*tally{&root.tally}}, root
	for depth, p := range path {
		at = at.child(p)
		key := position{file: p.file, line: p.line}
		if l.byPosition[key] == nil {
			l.byPosition[key] = &tally{}
		}
		if depth == len(path)-1 {
			c.self = append(c.self, &at.tally, l.byPosition[key])
		} else {
			c.around = append(c.around, &at.tally, l.byPosition[key])
		}
	}
	return c
}

func count(e *profile.Event, byLocation []*charges) error {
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
				t.add(stack, s.Cost)
			}
			for _, t := range c.around {
				t.add(stack, s.Cost)
			}
		}
		if c := byLocation[s.Leaf()]; c != nil {
			for _, t := range c.self {
				t.Self.Add(s.Cost)
			}
		}
	})
}
