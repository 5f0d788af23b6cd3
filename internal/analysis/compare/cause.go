package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

const (
	// maxCallers bounds how far a rise is followed outwards.
	maxCallers = 8
	// most is the part of a rise that one caller must hold to be followed.
	most = 2.0 / 3
	// overshoot is the most that a new caller may hold of the total's rise. With more, it has taken over old cost.
	overshoot = 1.25
	// unlikeDepth is the ratio of depths from which stacks are of unlike kinds.
	unlikeDepth = 2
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

// A Spread says where a rise lies that no one function holds most of.
type Spread struct {
	// Image holds Share percent of it. It is empty if none holds most.
	Image string
	Share float64
}

// weights are an old one and a new one.
type weights [2]float64

func (w weights) rise() float64 { return w[1] - w[0] }

// A node is what the stacks say of one function.
type node struct {
	match.Function
	self, inclusive weights
	depths          weights // of the stacks that end in it, each times its weight
	depth           int
	isMain          bool                  // or one of main's callers
	lastStack       int                   // a recursive function counts once in each
	callers         *callerTree           // only for a function that regressed
	lines           *annotate.LineWeights // likewise
}

// A callerTree is a function's self cost by caller, and by theirs.
type callerTree struct {
	*node
	weights
	callers []*callerTree
	byNode  map[*node]*callerTree
}

// FindCauses sets the cause and the line of each of one event's regressions, where the stacks of the old
// parts and the new show one. It returns UnlikeStacks if every caller would look new, or gone.
func FindCauses(event string, regressions []*Rise, parts [2][]Part) error {
	g := callGraph{byName: make(map[[2]string]*node)}
	for _, r := range regressions {
		n := g.node(r.Function)
		n.callers, n.lines = &callerTree{}, &annotate.LineWeights{}
	}
	for side := range parts {
		for _, part := range parts[side] {
			if err := g.add(side, part); err != nil {
				return err
			}
		}
	}
	areAlike := g.areStacksAlike()
	for _, r := range regressions {
		if r.IsTotal() {
			r.Spread = g.spread()
		}
		r.Line = g.node(r.Function).lines.Risen()
		switch {
		case !areAlike:
		case !r.IsTotal():
			r.Cause = g.causeOf(g.node(r.Function).callers)
		case r.Spread != nil:
			r.Cause = g.causeOfTotal()
		}
	}
	if !areAlike {
		return UnlikeStacks{event}
	}
	return nil
}

type callGraph struct {
	nodes  []*node
	byName map[[2]string]*node
	total  weights
	stacks int
	// hasFlat and hasDeep report a run without callers, and one with them.
	hasFlat, hasDeep bool
}

func (g *callGraph) node(f match.Function) *node {
	key := [2]string{f.Image, f.Name}
	if g.byName[key] == nil {
		g.byName[key] = &node{Function: f}
		g.nodes = append(g.nodes, g.byName[key])
	}
	return g.byName[key]
}

// areStacksAlike compares how deep the same functions lie on both sides. A profile does
// not say how it was unwound, but missing frame pointers or a limit cut most stacks short.
func (g *callGraph) areStacksAlike() bool {
	var alike float64
	for _, n := range g.nodes {
		if common := min(n.self[0], n.self[1]); common > 0 {
			before, after := n.depths[0]/n.self[0], n.depths[1]/n.self[1]
			alike += math.Copysign(common, unlikeDepth*min(before, after)-max(before, after))
		}
	}
	return alike >= 0 && g.hasFlat != g.hasDeep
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
	annotate.AddLineWeights(side, v, event, part.Scale, func(id view.FrameID) *annotate.LineWeights { return nodes[id].lines })
	hasCallers := false
	err = v.EachChain(event, func(s profile.Stack, frames []view.FrameID) {
		weight := float64(s.Weight) * part.Scale
		g.total[side] += weight
		g.stacks++
		if len(frames) > 1 && v.Profile.Locations[s.Frames[0]].Reason == profile.Truncated {
			frames = frames[1:]
		}
		hasCallers = hasCallers || len(frames) > 1
		mainDepth := slices.IndexFunc(frames, func(id view.FrameID) bool { return nodes[id].Name == "main" || nodes[id].Name == "main.main" })
		for depth, id := range frames {
			if n := nodes[id]; n.lastStack != g.stacks {
				n.inclusive[side] += weight
				n.isMain = n.isMain || depth <= mainDepth
				n.lastStack, n.depth = g.stacks, depth
			}
		}
		leaf := nodes[frames[len(frames)-1]]
		leaf.self[side] += weight
		leaf.depths[side] += weight * float64(len(frames))
		if leaf.callers != nil {
			leaf.callers.add(side, weight, nodes, frames)
		}
	})
	g.hasFlat, g.hasDeep = g.hasFlat || !hasCallers, g.hasDeep || hasCallers
	return err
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

// causeOf follows the caller with most of the rise outwards. It ends at the last
// that sets the new cost apart from the old: for memcpy, not the wrapper that
// every call goes through, but the caller of that which calls it more.
func (g *callGraph) causeOf(t *callerTree) *Cause {
	var cause *Cause
	var names []string
	var hasShifted bool
	for at := t; len(at.callers) > 0 && t.rise() > 0; {
		next := slices.MaxFunc(at.callers, func(a, b *callerTree) int { return cmp.Compare(a.rise(), b.rise()) })
		if next.rise() < most*t.rise() {
			break
		}
		// A frame that the old build merely lacks takes over the cost that was there.
		hasShifted = hasShifted || at.shifted() > at.weights[0]/2
		if isLacked := hasShifted && next.inclusive[0] == 0; next.hasName() && !isLacked {
			names = append(names, next.Name)
			if !g.isWholeProgram(next.node) && next.inclusive.rise() > t.rise()/2 && (cause == nil || next.weights[0] < narrower*at.weights[0]) {
				cause = &Cause{
					Callers: slices.Clone(names), Share: min(100, 100*next.rise()/t.rise()),
					Function: next.Name, Old: next.inclusive[0], New: next.inclusive[1],
				}
			}
		}
		at = next
	}
	return cause
}

// shifted returns the old cost that is no longer under the caller that it had, or under none.
func (t *callerTree) shifted() (sum float64) {
	uncalled := t.weights
	for _, c := range t.callers {
		sum += max(0, -c.rise())
		uncalled = weights{uncalled[0] - c.weights[0], uncalled[1] - c.weights[1]}
	}
	return sum + max(0, -uncalled.rise())
}

func (n *node) hasName() bool { return n.Name != symtab.Unknown }

// isWholeProgram reports a function that any rise would be under, so that naming it tells nothing.
// It is main, or holds nearly all the old cost: in the old stacks, or in the new if the old lack it.
func (g *callGraph) isWholeProgram(n *node) bool {
	return n.isMain || max(n.inclusive[0], n.inclusive[1]-max(0, g.total.rise())) > narrower*g.total[0]
}

// spread is nil where one function's own rise is most of the total's.
func (g *callGraph) spread() *Spread {
	byImage := make(map[string]float64)
	for _, n := range g.nodes {
		if g.total.rise() <= 0 || n.self.rise() > g.total.rise()/2 {
			return nil
		}
		byImage[n.Image] += n.self.rise()
	}
	image := slices.MaxFunc(g.nodes, func(a, b *node) int { return cmp.Compare(byImage[a.Image], byImage[b.Image]) }).Image
	if byImage[image] < most*g.total.rise() {
		return &Spread{}
	}
	return &Spread{image, min(100, 100*byImage[image]/g.total.rise())}
}

// causeOfTotal is nil where only the program as a whole holds the rise.
func (g *callGraph) causeOfTotal() *Cause {
	var best *node
	for _, n := range g.nodes {
		isLacked := n.inclusive[0] == 0 && n.inclusive[1] > overshoot*g.total.rise()
		if !n.hasName() || isLacked || n.inclusive.rise() < most*g.total.rise() || g.isWholeProgram(n) {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(n.inclusive[0], best.inclusive[0]), cmp.Compare(best.depth, n.depth)) < 0 {
			best = n
		}
	}
	if best == nil {
		return nil
	}
	return &Cause{Share: min(100, 100*best.inclusive.rise()/g.total.rise()), Function: best.Name, Old: best.inclusive[0], New: best.inclusive[1]}
}
