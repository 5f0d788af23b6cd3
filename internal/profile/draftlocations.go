package profile

import (
	"cmp"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/radix"
)

// numberLocations orders them by image, with none first, then as comparePlaces does.
func (n *numbering) numberLocations() {
	// A key is the index of an image plus one, an anchor and an offset. For no
	// image it is 0, and the rank of the reason.
	var groups, offsets []uint64
	var reasons []string
	var unmapped []int
	for _, d := range n.drafts {
		groups, offsets = slices.Grow(groups, len(d.Locations)), slices.Grow(offsets, len(d.Locations))
		for i := range d.Locations {
			l, group := &d.Locations[i], uint64(0)
			if l.Image == nil {
				reasons, unmapped = append(reasons, l.Reason), append(unmapped, len(groups))
			} else {
				group = uint64(n.images[l.Image]+1)<<8 | uint64(l.Anchor)
			}
			groups, offsets = append(groups, group), append(offsets, l.Offset)
		}
	}
	_, ranks := distinct(reasons, cmp.Compare)
	for i, at := range unmapped {
		offsets[at] = uint64(ranks[i])
	}

	var sorter radix.Sorter
	order := make([]radix.Item, len(groups))
	for i, offset := range offsets {
		order[i] = radix.Item{Key: offset, Index: i}
	}
	order = sorter.Sort(order)
	for i, item := range order {
		order[i].Key = groups[item.Index]
	}
	order = sorter.Sort(order)
	n.Frames = make([]uint32, len(order))
	for i, item := range order {
		if i == 0 || item.Key != order[i-1].Key || offsets[item.Index] != offsets[order[i-1].Index] {
			n.FrameCount++
		}
		n.Frames[item.Index] = uint32(n.FrameCount - 1)
	}
}

// addLocation adds what a draft knows of a location.
func (p *Profile) addLocation(id LocationID, drafted *Location, images map[*Image]int) {
	l := &p.Locations[id]
	if drafted.Image == nil {
		l.Reason = drafted.Reason
		return
	}
	l.Image, l.Anchor, l.Offset = p.Images[images[drafted.Image]], drafted.Anchor, drafted.Offset
	if l.Lines == nil || compareLines(drafted.Lines, l.Lines) > 0 {
		l.Lines = drafted.Lines
	}
}

// comparePlaces orders two locations of one image, or of none.
func comparePlaces(a, b *Location) int {
	if a.Image == nil {
		return cmp.Compare(a.Reason, b.Reason)
	}
	return cmp.Or(cmp.Compare(a.Anchor, b.Anchor), cmp.Compare(a.Offset, b.Offset))
}

// compareLines orders accounts of one address, the most detailed last.
func compareLines(a, b []Line) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), slices.CompareFunc(a, b, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Inlined, b.Inlined), cmp.Compare(a.File, b.File), cmp.Compare(a.Number, b.Number), compareOrigins(a.Origin, b.Origin))
	}))
}

// compareOrigins orders accounts of one function, the most detailed last.
func compareOrigins(a, b Origin) int {
	return cmp.Or(cmp.Compare(a.StartLine, b.StartLine), cmp.Compare(len(a.File), len(b.File)), cmp.Compare(a.File, b.File))
}
