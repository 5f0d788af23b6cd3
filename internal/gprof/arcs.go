package gprof

import (
	"math/bits"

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
	chained, err := hasChains(e)
	if err != nil || !chained && len(e.Branches) == 0 {
		return nil, err
	}
	c := layout.newArcCounter(e, s)
	c.addBranches(e.Branches)
	if len(c.arcs) == 0 && chained {
		if err := c.addStacks(e, layout.format >= FirstWithProgram); err != nil {
			return nil, err
		}
	}
	lists := make([][]gmon.Arc, len(c.perImage))
	for _, a := range c.arcs {
		image := c.imageOf(a.callee)
		if c.isFull(image) {
			continue
		}
		from := companion.External(layout.profile.Images[image].Target)
		if a.site != c.external {
			from = layout.cells[a.site]
		}
		if lists[image] == nil {
			lists[image] = make([]gmon.Arc, 0, c.perImage[image])
		}
		lists[image] = append(lists[image], gmon.Arc{From: from, To: layout.entryOf(a.callee), Count: max(1, s.round(a.cost))})
	}
	byImage := make(map[*profile.Image][]gmon.Arc)
	for image, arcs := range lists {
		if c.perImage[image] > 0 {
			byImage[layout.profile.Images[image]] = sortedArcs(arcs)
		}
	}
	return byImage, nil
}

// hasChains reports whether any stack has a caller.
func hasChains(e *profile.Event) (found bool, err error) {
	err = e.WalkStacks(func(s profile.Stack) bool {
		found = len(s.Frames) > 1
		return !found
	})
	return found, err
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
	scale    scale              // whose amounts the costs are
	external profile.LocationID // stands for a caller outside the image
	nodeOf   []int32            // by site: its function, as gprof sees them
	images   []int32            // by node

	arcs []arc
	// last has, by site, the arc that left it last, since most sites call one function.
	last []arcRef
	// slots is an open-addressed set of the arcs, at most half full. A map misses the cache more.
	slots     []arcSlot
	pairs     map[uint64]int32 // caller's and callee's node, to a number
	innermost []int32          // by pair: its last step in a walk's path, or the root
	perImage  []int            // how many arcs each has
}

type arc struct {
	site, callee profile.LocationID
	cost         uint64
}

// An arcRef is what a walk needs of an arc. The zero value is of none.
type arcRef struct {
	node  int32 // the callee's, plus one
	index int32 // in arcs
	pair  int32 // of the nodes at both ends
}

func (a arcRef) exists() bool { return a.node != 0 }

type arcSlot struct {
	site profile.LocationID
	arcRef
}

// none is no image, no node, and so on.
const none = -1

// newArcCounter leaves the nodes and their images to be filled in.
func newArcCounter(p *profile.Profile, e *profile.Event, s scale, images int) *arcCounter {
	n := len(p.Locations)
	likely := 2 * (n - len(e.Self) + len(p.Functions)/2) // arcs: most call sites have one or two, and so may each function
	c := &arcCounter{
		profile: p, scale: s, external: profile.LocationID(n), nodeOf: make([]int32, n+1), images: make([]int32, len(p.Functions)),
		arcs: make([]arc, 0, likely), last: make([]arcRef, n+1, n+1+len(p.Functions)), slots: make([]arcSlot, 2*likely+2),
		pairs: make(map[uint64]int32, likely/2), perImage: make([]int, images),
	}
	c.nodeOf[c.external] = none
	return c
}

func (layout *Layout) newArcCounter(e *profile.Event, s scale) *arcCounter {
	p := layout.profile
	c := newArcCounter(p, e, s, len(p.Images))
	indexes := map[*profile.Image]int32{nil: none}
	for i, img := range p.Images {
		indexes[img] = int32(i)
	}
	for id, f := range p.Functions {
		c.images[id] = indexes[f.Image]
	}
	for id := range p.Locations {
		l := &p.Locations[id]
		c.nodeOf[id] = int32(l.Func.ID)
		if l.Image != nil && layout.entryOf(profile.LocationID(id)) != layout.spans[l.Func.ID].Start {
			c.nodeOf[id], c.images = int32(len(c.images)), append(c.images, c.images[l.Func.ID])
		}
	}
	return c
}

func (c *arcCounter) imageOf(l profile.LocationID) int32 { return c.images[c.nodeOf[l]] }

func (c *arcCounter) isFull(image int32) bool { return c.perImage[image] > maxArcs }

// addBranches takes a branch for a call if it lands on a function's entry.
func (c *arcCounter) addBranches(branches []profile.Branch) {
	for _, b := range branches {
		if to := &c.profile.Locations[b.To]; to.Func.Size > 0 && to.Vaddr == to.Func.Vaddr {
			site := b.From
			if c.imageOf(site) != c.imageOf(b.To) {
				site = c.external
			}
			i := c.arc(site, b.To).index
			c.arcs[i].cost += c.scale.amount(b.Cost)
		}
	}
}

func (c *arcCounter) arc(site, callee profile.LocationID) arcRef {
	last := &c.last[site]
	if last.node != c.nodeOf[callee]+1 {
		c.findArc(site, callee)
	}
	return *last
}

func keyOf(from, to int32) uint64 { return uint64(uint32(from))<<32 | uint64(uint32(to)) }

// slot returns the one that has an arc, or else the one for it. node is as in arcRef.
func (c *arcCounter) slot(site profile.LocationID, node int32) *arcSlot {
	const goldenRatio = 0x9e3779b97f4a7c15
	i, _ := bits.Mul64(keyOf(int32(site), node)*goldenRatio, uint64(len(c.slots)))
	for ; ; i++ {
		if i == uint64(len(c.slots)) {
			i = 0
		}
		if s := &c.slots[i]; s.site == site && s.node == node || !s.exists() {
			return s
		}
	}
}

// findArc makes an arc the last of its site, and adds it if it is new.
func (c *arcCounter) findArc(site, callee profile.LocationID) {
	node := c.nodeOf[callee]
	slot := c.slot(site, node+1)
	if !slot.exists() {
		nodes := keyOf(c.nodeOf[site], node)
		pair, ok := c.pairs[nodes]
		if !ok {
			pair = int32(len(c.pairs))
			c.pairs[nodes], c.innermost = pair, append(c.innermost, root)
		}
		*slot = arcSlot{site, arcRef{node + 1, int32(len(c.arcs)), pair}}
		c.arcs = append(c.arcs, arc{site: site, callee: callee})
		c.perImage[c.images[node]]++
	}
	c.last[site] = slot.arcRef
	if old := c.slots; 2*len(c.arcs) > len(old) {
		c.slots = make([]arcSlot, 2*len(old))
		for _, s := range old {
			if s.exists() {
				*c.slot(s.site, s.node) = s
			}
		}
	}
}
