package profdir

import (
	"cmp"
	"slices"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// maxArcs is the most that one gmon file gets. gprof takes minutes over so many.
const maxArcs = 250_000

// arcsByImage returns the call arcs of each image's gmon file. An image with more
// than maxArcs has an empty list, since any part of them would mislead.
//
// gprof shares a function's time among its callers by arc count, and sees one
// image only. So an arc counts the samples, taken in this image, that passed
// along it, and a caller that is foreign or unknown is "[external]": without
// that arc, the known callers would be charged for everything.
func arcsByImage(p *profile.Profile, e *profile.Event, s scale) (map[*profile.Image][]gmon.Arc, error) {
	c := newArcCounter(p)
	if c.addBranches(e.Branches); len(c.arcs) == 0 {
		if err := e.EachStack(c.addStack); err != nil || !c.sawChain {
			return nil, err
		}
	}
	byImage := make(map[*profile.Image][]gmon.Arc)
	for _, a := range c.arcs {
		callee := &p.Locations[a.callee]
		if c.isFull(c.images[a.callee]) {
			byImage[callee.Image] = nil
			continue
		}
		from := callee.Image.Target.External()
		if a.site != c.external {
			from = p.Locations[a.site].Cell
		}
		byImage[callee.Image] = append(byImage[callee.Image], gmon.Arc{From: from, To: entryOf(callee), Count: max(1, s.count(a.cost))})
	}
	for _, arcs := range byImage {
		slices.SortStableFunc(arcs, func(a, b gmon.Arc) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	}
	return byImage, nil
}

// entryOf returns an address that gprof takes for the function at l. To gprof
// each gap between functions is a function of its own.
func entryOf(l *profile.Location) uint64 {
	if l.Func.Size == 0 && l.Image.FuncCount > 0 {
		return l.Cell
	}
	return l.Func.Cell
}

type arcCounter struct {
	profile  *profile.Profile
	external profile.LocationID // stands for a caller outside the image
	// nodes numbers the functions as gprof sees them, and images the images, by location.
	nodes, images []int32

	arcs     []arc
	byEnds   map[[2]int32]int32 // call site and callee's node, to index in arcs
	lastArc  []int32            // by call site; most sites call one function
	pairs    map[[2]int32]int32 // caller's and callee's node, to index in lastSeen
	perImage []int              // how many arcs each has
	lastSeen []int              // the last stack that counted a pair
	stacks   int
	sawChain bool
}

type arc struct {
	site, callee profile.LocationID
	node, pair   int32
	cost         profile.Cost
}

const noImage = -1

func newArcCounter(p *profile.Profile) *arcCounter {
	n := len(p.Locations)
	c := &arcCounter{
		profile: p, external: profile.LocationID(n),
		nodes: make([]int32, n+1), images: make([]int32, n), lastArc: make([]int32, n+1), perImage: make([]int, len(p.Images)),
		byEnds: make(map[[2]int32]int32), pairs: make(map[[2]int32]int32),
	}
	c.nodes[c.external] = -1
	image := int32(noImage)
	for id := range p.Locations {
		l := &p.Locations[id]
		if l.Image != nil && (id == 0 || l.Image != p.Locations[id-1].Image) {
			image++
		}
		c.images[id], c.nodes[id] = image, int32(l.Func.ID)
		if l.Image != nil && entryOf(l) != l.Func.Cell {
			c.nodes[id] = int32(len(p.Functions) + id)
		}
	}
	return c
}

func (c *arcCounter) isFull(image int32) bool { return c.perImage[image] > maxArcs }

// addStack walks out from the sampled frame for as long as it stays in its image.
func (c *arcCounter) addStack(s profile.Stack) {
	c.stacks++
	c.sawChain = c.sawChain || len(s.Frames) > 1
	image := c.images[s.Leaf()]
	for i := len(s.Frames) - 1; i >= 0 && image != noImage && !c.isFull(image); i-- {
		site := c.external
		if i > 0 && c.images[s.Frames[i-1]] == image {
			site = s.Frames[i-1]
		}
		// Recursion must not count a pair of functions twice in one sample.
		if a := c.arc(site, s.Frames[i]); c.lastSeen[a.pair] != c.stacks {
			c.lastSeen[a.pair] = c.stacks
			a.cost.Add(s.Cost)
		}
		if site == c.external {
			return
		}
	}
}

// addBranches takes a branch for a call if it lands on a function's entry.
func (c *arcCounter) addBranches(branches []profile.Branch) {
	for _, b := range branches {
		if to := &c.profile.Locations[b.To]; to.Func.Size > 0 && to.Vaddr == to.Func.Vaddr {
			site := b.From
			if c.images[site] != c.images[b.To] {
				site = c.external
			}
			c.arc(site, b.To).cost.Add(b.Cost)
		}
	}
}

func (c *arcCounter) arc(site, callee profile.LocationID) *arc {
	node := c.nodes[callee]
	if i := c.lastArc[site]; int(i) < len(c.arcs) && c.arcs[i].site == site && c.arcs[i].node == node {
		return &c.arcs[i]
	}
	i, ok := c.byEnds[[2]int32{int32(site), node}]
	if !ok {
		pair, ok := c.pairs[[2]int32{c.nodes[site], node}]
		if !ok {
			pair = int32(len(c.lastSeen))
			c.pairs[[2]int32{c.nodes[site], node}], c.lastSeen = pair, append(c.lastSeen, 0)
		}
		i = int32(len(c.arcs))
		c.perImage[c.images[callee]]++
		c.byEnds[[2]int32{int32(site), node}], c.arcs = i, append(c.arcs, arc{site: site, callee: callee, node: node, pair: pair})
	}
	c.lastArc[site] = i
	return &c.arcs[i]
}
