package compare

import (
	"cmp"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

const (
	// maxCallers bounds how far a rise is followed outwards.
	maxCallers = 8
	// most is the part of a rise that one caller must hold to be followed.
	most = 2.0 / 3
	// narrower is the most that a caller may keep of the old cost, to be worth naming.
	narrower = 0.8
)

// A Cause says where in the call graph a regression arose.
type Cause struct {
	// Callers are those under which a function rose, the innermost first. The total has none.
	Callers []string
	// Share is the percentage of the rise that lies under them, or under Function.
	Share float64
	// Function is the last caller or, for the total, the narrowest function that
	// holds its rise in its callees. Old and New are its inclusive weights.
	Function string
	Old, New float64
}

// weights are an old one and a new one.
type weights [2]float64

func (w weights) rise() float64 { return w[1] - w[0] }

// A node is what the stacks say of one function.
type node struct {
	name            string
	self, inclusive weights
	depth           int
	lastStack       int         // a recursive function counts once in each
	callers         *callerTree // only for a function that regressed
}

// A callerTree is a function's self cost by caller, and by theirs.
type callerTree struct {
	*node
	weights
	callers []*callerTree
	byNode  map[*node]*callerTree
}

// FindCauses sets the cause of each of one event's regressions, where the stacks
// of the old parts and the new show one.
func FindCauses(regressions []*Rise, parts [2][]Part) error {
	g := callGraph{byName: make(map[[2]string]*node)}
	for _, r := range regressions {
		g.node(r.Function).callers = &callerTree{}
	}
	for side := range parts {
		for _, part := range parts[side] {
			if err := g.add(side, part); err != nil {
				return err
			}
		}
	}
	if g.hasCallers != [2]bool{true, true} { // every caller would look new, or gone
		return nil
	}
	for _, r := range regressions {
		if r.IsTotal() {
			r.Cause = g.causeOfTotal()
		} else {
			r.Cause = g.node(r.Function).callers.cause()
		}
	}
	return nil
}

type callGraph struct {
	nodes      []*node
	byName     map[[2]string]*node
	total      weights
	stacks     int
	hasCallers [2]bool
}

func (g *callGraph) node(f match.Function) *node {
	key := [2]string{f.Image, f.Name}
	if g.byName[key] == nil {
		g.byName[key] = &node{name: f.Name}
		g.nodes = append(g.nodes, g.byName[key])
	}
	return g.byName[key]
}

func (g *callGraph) add(side int, part Part) error {
	v, event, err := part.Open()
	if err != nil {
		return err
	}
	nodes := make([]*node, len(v.Frames))
	for id, f := range v.Frames {
		nodes[id] = g.node(match.Function{Image: f.Image, Name: f.Function})
	}
	return v.EachChain(event, func(s profile.Stack, frames []view.FrameID) {
		weight := float64(s.Weight) * part.Scale
		g.total[side] += weight
		g.stacks++
		if len(frames) > 1 && v.Profile.Locations[s.Frames[0]].Reason == profile.Truncated {
			frames = frames[1:]
		}
		g.hasCallers[side] = g.hasCallers[side] || len(frames) > 1
		for depth, id := range frames {
			if n := nodes[id]; n.lastStack != g.stacks {
				n.inclusive[side] += weight
				n.lastStack, n.depth = g.stacks, depth
			}
		}
		leaf := nodes[frames[len(frames)-1]]
		leaf.self[side] += weight
		if leaf.callers != nil {
			leaf.callers.add(side, weight, nodes, frames)
		}
	})
}

func (t *callerTree) add(side int, weight float64, nodes []*node, frames []view.FrameID) {
	t.weights[side] += weight
	path := append(make([]*node, 0, maxCallers+1), nodes[frames[len(frames)-1]])
	for _, id := range slices.Backward(frames) {
		if len(path) > maxCallers {
			return
		}
		if n := nodes[id]; !slices.Contains(path, n) {
			path = append(path, n)
			t = t.caller(n)
			t.weights[side] += weight
		}
	}
}

func (t *callerTree) caller(n *node) *callerTree {
	if t.byNode == nil {
		t.byNode = make(map[*node]*callerTree)
	}
	if t.byNode[n] == nil {
		t.byNode[n] = &callerTree{node: n}
		t.callers = append(t.callers, t.byNode[n])
	}
	return t.byNode[n]
}

// cause follows the caller with most of the rise outwards. It ends at the last
// that sets the new cost apart from the old: for memcpy, not the wrapper that
// every call goes through, but the caller of that which calls it more.
func (t *callerTree) cause() *Cause {
	var cause *Cause
	var names []string
	for at := t; len(at.callers) > 0 && t.rise() > 0; {
		next := slices.MaxFunc(at.callers, func(a, b *callerTree) int { return cmp.Compare(a.rise(), b.rise()) })
		if next.rise() <= 0 || cause != nil && next.rise() < most*t.rise() {
			break
		}
		names = append(names, next.name)
		if cause == nil || next.weights[0] < narrower*at.weights[0] {
			cause = &Cause{
				Callers: slices.Clone(names), Share: min(100, 100*next.rise()/t.rise()),
				Function: next.name, Old: next.inclusive[0], New: next.inclusive[1],
			}
		}
		at = next
	}
	return cause
}

// causeOfTotal is nil where one function's own rise is the cause, or where only
// the program as a whole holds the rise.
func (g *callGraph) causeOfTotal() *Cause {
	var best *node
	for _, n := range g.nodes {
		if g.total.rise() <= 0 || n.self.rise() > g.total.rise()/2 {
			return nil
		}
		if n.inclusive.rise() < most*g.total.rise() || n.inclusive[0] > narrower*g.total[0] {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(n.inclusive[0], best.inclusive[0]), cmp.Compare(best.depth, n.depth)) < 0 {
			best = n
		}
	}
	if best == nil {
		return nil
	}
	return &Cause{Share: min(100, 100*best.inclusive.rise()/g.total.rise()), Function: best.name, Old: best.inclusive[0], New: best.inclusive[1]}
}
