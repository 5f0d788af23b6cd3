package report

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Folded is the function of a row that stands for several small branches.
const Folded = "[folded]"

// Tree returns each event's call tree, parents before their children and the
// most costly child first. With CalleesOf it starts at that function, and with
// CallersOf it leads outwards from it.
func Tree(p *profile.Profile, events []*profile.Event, o Options) ([]Section[TreeRow], error) {
	v := o.view(p)
	focus, err := o.focus(v)
	if err != nil {
		return nil, err
	}
	var sections []Section[TreeRow]
	for _, e := range events {
		t := callTree{Options: o, view: v, event: e, focus: focus, tree: view.NewTree()}
		if err := t.build(); err != nil {
			return nil, err
		}
		t.totals, t.children = t.tree.Totals(), t.tree.Children()
		t.addRows(0, 0)
		s := Section[TreeRow]{Event: e, Whole: t.totals[0]}
		s.Rows, s.Omitted = view.Limit(t.rows, o.Limit)
		sections = append(sections, s)
	}
	return sections, nil
}

type callTree struct {
	Options
	view  *view.View
	event *profile.Event
	focus []bool

	tree     *view.Tree
	totals   []profile.Cost
	children view.Children
	rows     []TreeRow
}

// build reads the stacks twice. Nearly all of a full tree's nodes would be
// folded, and the first reading shows where a path is sure to be.
func (t *callTree) build() error {
	bounds, whole := newPathBounds(t.event.StackCount), uint64(0)
	err := t.eachPath(func(path []view.FrameID, cost profile.Cost) {
		bounds.add(path, cost.Weight)
		whole += cost.Weight
	})
	if err != nil {
		return err
	}
	bounds.finish()
	isSmall := func(weight uint64) bool { return view.Share(weight, whole) < t.MinShare }
	return t.eachPath(func(path []view.FrameID, cost profile.Cost) { t.tree.Add(bounds.cut(path, isSmall), cost) })
}

// eachPath starts at the outermost call of a function in focus, so that recursion counts once.
func (t *callTree) eachPath(visit func([]view.FrameID, profile.Cost)) error {
	return t.view.EachChain(t.event, func(s profile.Stack, frames []view.FrameID) {
		if t.By == ByImage { // a call within an image is no step
			frames = slices.Compact(frames)
		}
		if t.focus == nil {
			visit(frames, s.Cost)
			return
		}
		switch at := slices.IndexFunc(frames, func(id view.FrameID) bool { return t.focus[id] }); {
		case at < 0:
		case t.CallersOf != "":
			slices.Reverse(frames[:at+1])
			visit(frames[:at+1], s.Cost)
		default:
			visit(frames[at:], s.Cost)
		}
	})
}

func (t *callTree) addRows(parent int32, depth int) {
	children := t.children.Of(parent)
	slices.SortStableFunc(children, func(a, b int32) int { return cmp.Compare(t.totals[b].Weight, t.totals[a].Weight) })
	for i, node := range children {
		if view.Share(t.totals[node].Weight, t.totals[0].Weight) < t.MinShare {
			t.fold(children[i:], depth)
			return
		}
		f := &t.view.Frames[t.tree.Nodes[node].Frame]
		t.rows = append(t.rows, TreeRow{LineRow: LineRow{newRow(t.event, f, t.self(node), t.totals[node]), f.File, f.Line}, Depth: depth})
		t.addRows(node, depth+1)
	}
}

// self is nothing in a tree of callers, where a path ends at the outermost frame.
func (t *callTree) self(node int32) profile.Cost {
	if t.CallersOf != "" {
		return profile.Cost{}
	}
	return t.tree.Self[node]
}

// fold counts all that the branches cost as the row's own, so that a tree's rows add up.
func (t *callTree) fold(nodes []int32, depth int) {
	var self, total profile.Cost
	for _, node := range nodes {
		total.Add(t.totals[node])
	}
	if t.CallersOf == "" {
		self = total
	}
	row := newRow(t.event, &view.Frame{Function: Folded}, self, total)
	t.rows = append(t.rows, TreeRow{LineRow: LineRow{Row: row}, Depth: depth, Folded: len(nodes)})
}

// pathBounds has an upper bound on the weight under each start of a path, in
// little memory: starts with the same hash share a counter.
type pathBounds struct {
	weights []uint64
	shift   int
	// open has the starts of the latest path, and sum the weight of all paths. Sorted
	// stacks share most of a path, so a counter is touched only when its start is left.
	open []openPath
	sum  uint64
}

type openPath struct {
	frame           view.FrameID
	hash, sumBefore uint64
}

func newPathBounds(paths int) *pathBounds {
	const maxBits = 16 // so that they stay in the processor's cache
	n := min(bits.Len(uint(paths))+4, maxBits)
	return &pathBounds{weights: make([]uint64, 1<<n), shift: 64 - n}
}

func extendHash(hash uint64, frame view.FrameID) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (bits.RotateLeft64(hash, 29) + uint64(frame) + 1) * goldenRatio
}

func (b *pathBounds) add(path []view.FrameID, weight uint64) {
	var hash uint64
	shared := 0
	for ; shared < min(len(path), len(b.open)) && b.open[shared].frame == path[shared]; shared++ {
		hash = b.open[shared].hash
	}
	b.leave(shared)
	for _, frame := range path[shared:] {
		hash = extendHash(hash, frame)
		b.open = append(b.open, openPath{frame, hash, b.sum})
	}
	b.sum += weight
}

func (b *pathBounds) leave(depth int) {
	for _, start := range b.open[depth:] {
		b.weights[start.hash>>b.shift] += b.sum - start.sumBefore
	}
	b.open = b.open[:depth]
}

// finish must follow the last add.
func (b *pathBounds) finish() { b.leave(0) }

// cut ends a path at its first frame that is certain to be small.
func (b *pathBounds) cut(path []view.FrameID, isSmall func(weight uint64) bool) []view.FrameID {
	var hash uint64
	for i, frame := range path {
		hash = extendHash(hash, frame)
		if isSmall(b.weights[hash>>b.shift]) {
			return path[:i+1]
		}
	}
	return path
}
