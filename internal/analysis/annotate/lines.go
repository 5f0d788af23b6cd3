package annotate

import (
	"cmp"
	"maps"
	"slices"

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
