package gprof

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// An arcWalk gives each stack's cost to the arcs between its frames. Sorted stacks
// share most of their frames with the one before, so it looks only at those that
// differ: a cost waits at its step, and moves out to the caller when that is left.
type arcWalk struct {
	*arcCounter
	path []step // the root, and then the frames of the stack at hand
}

// root is the step before the outermost frame. Costs that go nowhere go there, which spares a branch.
const root = 0

type step struct {
	cost uint64
	// repeated is the part of cost that recursion takes through the same pair of
	// functions again. Only the innermost arc of a pair counts a sample.
	repeated uint64
	site     profile.LocationID
	caller   int32  // the step that its cost moves on to
	arc      arcRef // that leads to it, once a sample has needed it
	outer    int32  // the step before it that has the same pair
	// These are an imageWalk's.
	image  int32
	before int32 // the step before it in its image
	first  int32 // the outermost step that its cost may reach
}

func newArcWalk(c *arcCounter) arcWalk {
	return arcWalk{c, []step{root: {site: c.external, image: none}}}
}

// descend replaces the steps that a stack does not share. It leaves them to be filled in.
func (w *arcWalk) descend(s profile.Stack) {
	w.leave(s.Shared)
	if cap(w.path) <= len(s.Frames) {
		w.path = slices.Grow(w.path, len(s.Frames))
	}
	w.path = w.path[:1+len(s.Frames)]
}

// enter takes a step that has its arc, and is the innermost so far to have one in its image.
func (w *arcWalk) enter(depth int32) {
	at := &w.path[depth]
	at.outer, w.innermost[at.arc.pair] = w.innermost[at.arc.pair], depth
}

// leave shortens the path to so many frames.
func (w *arcWalk) leave(frames int) {
	path := w.path
	for depth := len(path) - 1; depth > frames; depth-- {
		at := &path[depth]
		if !at.arc.exists() {
			continue
		}
		w.arcs[at.arc.index].cost += at.cost - at.repeated
		w.innermost[at.arc.pair] = at.outer
		outer := at.outer
		if outer < at.first {
			outer = root
		}
		path[outer].repeated += at.cost
		path[at.caller].cost += at.cost
	}
	w.path = w.path[:1+frames]
}

// An imageWalk counts only the frames of the image that was sampled.
type imageWalk struct {
	arcWalk
	// bridges makes an arc span the frames of other images. Without it, the arcs end at the first.
	bridges bool
	lastIn  []int32 // by image, plus one: its last step in the path
	pending []int32 // scratch space of findArcs
}

func (c *arcCounter) addStacks(e *profile.Event, bridges bool) error {
	w := imageWalk{arcWalk: newArcWalk(c), bridges: bridges, lastIn: make([]int32, 1+len(c.perImage))}
	err := e.EachStack(w.visit)
	w.leave(0)
	return err
}

func (w *imageWalk) visit(s profile.Stack) {
	for depth := len(w.path) - 1; depth > s.Shared; depth-- {
		w.lastIn[1+w.path[depth].image] = w.path[depth].before
	}
	w.descend(s)
	path := w.path
	for depth := s.Shared + 1; depth < len(path); depth++ {
		at, site := &path[depth], s.Frames[depth-1]
		at.cost, at.repeated, at.site, at.image, at.arc, at.first = 0, 0, site, w.imageOf(site), arcRef{}, root
		at.before, w.lastIn[1+at.image] = w.lastIn[1+at.image], int32(depth)
		at.caller = at.before
		switch {
		case w.bridges:
		case at.before == int32(depth-1):
			at.first = path[depth-1].first
		default:
			at.first, at.caller = int32(depth), root
		}
	}
	leaf := &path[len(path)-1]
	if leaf.image != none && !w.isFull(leaf.image) {
		w.findArcs()
		leaf.cost += w.scale.amount(s.Cost)
	}
}

// findArcs gives an arc to the last step, and to each of its callers that has none.
func (w *imageWalk) findArcs() {
	path := w.path
	w.pending = w.pending[:0]
	for depth := int32(len(path) - 1); depth != root && !path[depth].arc.exists(); depth = path[depth].caller {
		at := &path[depth]
		at.arc, w.pending = w.arc(path[at.caller].site, at.site), append(w.pending, depth)
	}
	for _, depth := range slices.Backward(w.pending) {
		w.enter(depth)
	}
}
