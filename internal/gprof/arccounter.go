package gprof

import "github.com/mkgmon/mkgmon/internal/profile"

// An arcCounter adds up costs by call site and callee.
type arcCounter struct {
	profile  *profile.Profile
	external profile.LocationID // stands for a caller outside the image
	places   []place            // by location

	arcs     []arc
	byEnds   map[uint64]int32 // call site and callee's node, to index in arcs
	pairs    map[uint64]int32 // caller's and callee's node, to a number
	perImage []int            // how many arcs each has
}

// A place is what a walk needs of a location. It is small, to stay in the cache.
type place struct {
	node, image int32 // its function, as gprof sees them, and that one's image
	// Most sites call one function, so the last arc that left it is kept, with its callee's node.
	lastArc, lastCallee int32
}

type arc struct {
	site, callee profile.LocationID
	pair         int32 // of the nodes at both ends
	cost         profile.Cost
}

// none is no image, no node, and so on.
const none = -1

func newArcCounter(layout *Layout) *arcCounter {
	p := layout.profile
	n := len(p.Locations)
	c := &arcCounter{
		profile: p, external: profile.LocationID(n), places: make([]place, n+1), perImage: make([]int, len(p.Images)),
		byEnds: make(map[uint64]int32), pairs: make(map[uint64]int32),
	}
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
		c.places[id] = place{int32(l.Func.ID), images[l.Func.ID], none, none}
		if l.Image != nil && layout.entryOf(profile.LocationID(id)) != layout.spans[l.Func.ID].Start {
			c.places[id].node = nodes
			nodes++
		}
	}
	c.places[c.external] = place{none, none, none, none}
	return c
}

func (c *arcCounter) imageOf(l profile.LocationID) int32 { return c.places[l].image }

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
	from := &c.places[site]
	if node := c.places[callee].node; from.lastCallee != node {
		from.lastArc, from.lastCallee = c.findArc(site, callee), node
	}
	return from.lastArc
}

func keyOf(from, to int32) uint64 { return uint64(uint32(from))<<32 | uint64(uint32(to)) }

func (c *arcCounter) findArc(site, callee profile.LocationID) int32 {
	to := c.places[callee]
	ends, nodes := keyOf(int32(site), to.node), keyOf(c.places[site].node, to.node)
	i, ok := c.byEnds[ends]
	if ok {
		return i
	}
	pair, ok := c.pairs[nodes]
	if !ok {
		pair = int32(len(c.pairs))
		c.pairs[nodes] = pair
	}
	i = int32(len(c.arcs))
	c.perImage[to.image]++
	c.byEnds[ends], c.arcs = i, append(c.arcs, arc{site: site, callee: callee, pair: pair})
	return i
}
