package gprof

import (
	"math/bits"
	"slices"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/internal/base/radix"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// maxArcs is the most that one gmon file gets. gprof takes minutes over so many.
const maxArcs = 250_000

// arcsByImage returns the call arcs of each image's gmon file. An image with more
// than maxArcs has an empty list, since any part of them would mislead.
//
// gprof shares a function's time among its callers by arc count, and sees one
// image only. So an arc counts the samples, taken in this image, that passed
// along it, and the caller of the image's outermost frame is "[external]":
// without that arc, the known callers would be charged for everything.
func (layout *Layout) arcsByImage(e *profile.Event, s scale) (map[*profile.Image][]gmon.Arc, error) {
	if len(e.Calls) > 0 {
		return layout.callsByImage(e), nil
	}
	c := layout.newArcCounter(e)
	c.addBranches(e.Branches)
	if len(c.arcs) == 0 {
		if sawChain, err := c.addStacks(e, layout.format >= FirstWithProgram); err != nil || !sawChain {
			return nil, err
		}
	}
	byImage := make(map[*profile.Image][]gmon.Arc)
	for _, a := range c.arcs {
		callee := &layout.profile.Locations[a.callee]
		if c.isFull(c.imageOf(a.callee)) {
			byImage[callee.Image] = nil
			continue
		}
		from := companion.External(callee.Image.Target)
		if a.site != c.external {
			from = layout.cells[a.site]
		}
		byImage[callee.Image] = append(byImage[callee.Image], gmon.Arc{From: from, To: layout.entryOf(a.callee), Count: max(1, s.count(a.cost))})
	}
	for img, arcs := range byImage {
		byImage[img] = sortedArcs(arcs)
	}
	return byImage, nil
}

// callsByImage is arcsByImage for a program that counted its own calls.
func (layout *Layout) callsByImage(e *profile.Event) map[*profile.Image][]gmon.Arc {
	byImage := make(map[*profile.Image][]gmon.Arc)
	for _, call := range e.Calls {
		img := layout.profile.Locations[call.To].Image
		byImage[img] = append(byImage[img], gmon.Arc{From: layout.cells[call.From], To: layout.entryOf(call.To), Count: call.Count})
	}
	return byImage
}

func sortedArcs(arcs []gmon.Arc) []gmon.Arc {
	return radix.SortBy(arcs, func(a *gmon.Arc) uint64 { return a.From }, func(a *gmon.Arc) uint64 { return a.To })
}

// An arcCounter adds up costs by call site and callee.
type arcCounter struct {
	profile  *profile.Profile
	external profile.LocationID // stands for a caller outside the image
	sites    []siteInfo         // by location

	arcs      []arc
	slots     []int32          // an open-addressed set of arcs, at most half full; a map misses the cache more
	pairs     map[uint64]int32 // caller's and callee's node, to a number
	innermost []int32          // by pair: its last step in a walk's path, or none
	perImage  []int            // how many arcs each has
}

// A siteInfo is what a walk needs of a location. It is small, to stay in the cache.
type siteInfo struct {
	node, image int32 // its function, as gprof sees them, and that one's image
	// Most sites call one function, so the last arc that left it is kept, with its callee's node.
	lastArc, lastCallee int32
}

type arc struct {
	site, callee profile.LocationID
	node         int32 // the callee's
	pair         int32 // of the nodes at both ends
	cost         profile.Cost
}

// none is no image, no node, and so on.
const none = -1

// newArcCounter leaves the sites of the locations to be filled in.
func newArcCounter(p *profile.Profile, e *profile.Event, images int) *arcCounter {
	n := len(p.Locations)
	likely := 3*(n-len(e.Self))/2 + len(p.Functions) // arcs: most call sites have one, and so may each function
	c := &arcCounter{
		profile: p, external: profile.LocationID(n), sites: make([]siteInfo, n+1, n+1+len(p.Functions)), perImage: make([]int, images),
		arcs: make([]arc, 0, likely), slots: make([]int32, 2<<bits.Len(uint(likely))), pairs: make(map[uint64]int32, likely/2),
	}
	c.sites[c.external] = siteInfo{none, none, none, none}
	return c
}

func (layout *Layout) newArcCounter(e *profile.Event) *arcCounter {
	p := layout.profile
	c := newArcCounter(p, e, len(p.Images))
	indexes := map[*profile.Image]int32{nil: none}
	for i, img := range p.Images {
		indexes[img] = int32(i)
	}
	images := make([]int32, len(p.Functions))
	for id, f := range p.Functions {
		images[id] = indexes[f.Image]
	}
	nodes := int32(len(p.Functions))
	for id := range p.Locations {
		l := &p.Locations[id]
		c.sites[id] = siteInfo{int32(l.Func.ID), images[l.Func.ID], none, none}
		if l.Image != nil && layout.entryOf(profile.LocationID(id)) != layout.spans[l.Func.ID].Start {
			c.sites[id].node = nodes
			nodes++
		}
	}
	return c
}

func (c *arcCounter) imageOf(l profile.LocationID) int32 { return c.sites[l].image }

func (c *arcCounter) isFull(image int32) bool { return c.perImage[image] > maxArcs }

// addBranches takes a branch for a call if it lands on a function's entry.
func (c *arcCounter) addBranches(branches []profile.Branch) {
	for _, b := range branches {
		if to := &c.profile.Locations[b.To]; to.Func.Size > 0 && to.Vaddr == to.Func.Vaddr {
			site := b.From
			if c.imageOf(site) != c.imageOf(b.To) {
				site = c.external
			}
			i := c.arc(site, b.To)
			c.arcs[i].cost.Add(b.Cost)
		}
	}
}

// arc returns an index in c.arcs.
func (c *arcCounter) arc(site, callee profile.LocationID) int32 {
	from := &c.sites[site]
	if node := c.sites[callee].node; from.lastCallee != node {
		from.lastArc, from.lastCallee = c.findArc(site, callee), node
	}
	return from.lastArc
}

func keyOf(from, to int32) uint64 { return uint64(uint32(from))<<32 | uint64(uint32(to)) }

// slot returns the place of an arc's index plus one, which holds 0 if it is new.
func (c *arcCounter) slot(site profile.LocationID, node int32) *int32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	mask := uint64(len(c.slots) - 1)
	i := keyOf(int32(site), node) * goldenRatio >> bits.LeadingZeros64(mask)
	for c.slots[i] != 0 && (c.arcs[c.slots[i]-1].site != site || c.arcs[c.slots[i]-1].node != node) {
		i = (i + 1) & mask
	}
	return &c.slots[i]
}

func (c *arcCounter) findArc(site, callee profile.LocationID) int32 {
	to := c.sites[callee]
	slot := c.slot(site, to.node)
	if *slot != 0 {
		return *slot - 1
	}
	nodes := keyOf(c.sites[site].node, to.node)
	pair, ok := c.pairs[nodes]
	if !ok {
		pair = int32(len(c.pairs))
		c.pairs[nodes], c.innermost = pair, append(c.innermost, none)
	}
	c.perImage[to.image]++
	c.arcs = append(c.arcs, arc{site: site, callee: callee, node: to.node, pair: pair})
	*slot = int32(len(c.arcs))
	if 2*len(c.arcs) > len(c.slots) {
		c.slots = make([]int32, 2*len(c.slots))
		for i, a := range c.arcs {
			*c.slot(a.site, a.node) = int32(i + 1)
		}
	}
	return int32(len(c.arcs) - 1)
}

// An arcWalk gives each stack's cost to the arcs between its frames in the image
// that was sampled. Sorted stacks share most of their frames with the one
// before, so it looks only at those that differ: a cost waits at its frame, and
// moves out to the caller when that frame is left.
type arcWalk struct {
	*arcCounter
	// bridges makes an arc span the frames of other images. Without it, the arcs end at the first.
	bridges  bool
	path     []step
	lastIn   []int32 // by image: its last step in path, or none
	pending  []int32 // scratch space of findArcs
	sawChain bool
}

// A step is a frame of the stack at hand.
type step struct {
	cost   profile.Cost
	image  int32
	caller int32 // the step before it in its image, or none
	first  int32 // the outermost step that its cost may reach
	// arc leads to it. It is none until a sample has needed it.
	arc, pair int32
	outer     int32 // the step before it that has the same pair, or none
}

// addStacks reports whether any stack has a caller.
func (c *arcCounter) addStacks(e *profile.Event, bridges bool) (bool, error) {
	w := arcWalk{arcCounter: c, bridges: bridges, lastIn: slices.Repeat([]int32{none}, len(c.perImage))}
	err := e.EachStack(w.visit)
	w.leave(0)
	return w.sawChain, err
}

func (w *arcWalk) visit(s profile.Stack) {
	w.sawChain = w.sawChain || len(s.Frames) > 1
	w.leave(s.Shared)
	w.path = slices.Grow(w.path, len(s.Frames)-s.Shared)[:len(s.Frames)]
	for depth := s.Shared; depth < len(s.Frames); depth++ {
		at := &w.path[depth]
		at.cost, at.image, at.first, at.arc = profile.Cost{}, w.imageOf(s.Frames[depth]), 0, none
		if at.image == none {
			continue
		}
		at.caller, w.lastIn[at.image] = w.lastIn[at.image], int32(depth)
		if !w.bridges && depth > 0 {
			at.first = int32(depth)
			if at.caller == int32(depth-1) {
				at.first = w.path[depth-1].first
			}
		}
	}
	leaf := &w.path[len(w.path)-1]
	if leaf.image != none && !w.isFull(leaf.image) {
		w.findArcs(s.Frames, leaf.first)
		leaf.cost.Add(s.Cost)
	}
}

// findArcs gives an arc to the last step, and to each of its callers from first on that has none.
func (w *arcWalk) findArcs(frames []profile.LocationID, first int32) {
	w.pending = w.pending[:0]
	for depth := int32(len(frames) - 1); depth >= first && w.path[depth].arc == none; depth = w.path[depth].caller {
		at, site := &w.path[depth], w.external
		if at.caller >= first {
			site = frames[at.caller]
		}
		at.arc, w.pending = w.arc(site, frames[depth]), append(w.pending, depth)
	}
	for _, depth := range slices.Backward(w.pending) {
		w.enter(depth)
	}
}

// enter takes a step that has its arc, and is the innermost so far to have one in its image.
func (w *arcWalk) enter(depth int32) {
	at := &w.path[depth]
	at.pair = w.arcs[at.arc].pair
	at.outer, w.innermost[at.pair] = w.innermost[at.pair], depth
}

// leave shortens the path to so many steps.
func (w *arcWalk) leave(steps int) {
	for depth := len(w.path) - 1; depth >= steps; depth-- {
		at := &w.path[depth]
		if at.image != none {
			w.lastIn[at.image] = at.caller
		}
		if at.arc == none {
			continue
		}
		w.arcs[at.arc].cost.Add(at.cost)
		w.innermost[at.pair] = at.outer
		// Recursion must not count a pair of functions twice in one sample, so
		// this cost is subtracted from the outer arc, which will get it later.
		if at.outer >= at.first {
			outer := &w.arcs[w.path[at.outer].arc].cost
			outer.Samples, outer.Weight = outer.Samples-at.cost.Samples, outer.Weight-at.cost.Weight
		}
		if at.caller >= at.first {
			w.path[at.caller].cost.Add(at.cost)
		}
	}
	w.path = w.path[:steps]
}
