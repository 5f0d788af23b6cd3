package gprof

import (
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
// along it, and a caller that is foreign or unknown is "[external]": without
// that arc, the known callers would be charged for everything.
func (layout *Layout) arcsByImage(e *profile.Event, s scale) (map[*profile.Image][]gmon.Arc, error) {
	c := newArcCounter(layout)
	c.addBranches(e.Branches)
	if len(c.arcs) == 0 {
		if sawChain, err := c.addStacks(e); err != nil || !sawChain {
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
		byImage[img] = radix.SortBy(arcs, func(a *gmon.Arc) uint64 { return a.From }, func(a *gmon.Arc) uint64 { return a.To })
	}
	return byImage, nil
}
