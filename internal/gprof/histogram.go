package gprof

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// maxBSDSpan bounds the code that a dense histogram covers. JIT code can lie
// terabytes apart.
const maxBSDSpan = 256 << 20

// A Histogram is a gmon file of one event.
type Histogram struct {
	Image       *profile.Image // nil for the whole program
	scale       scale
	file        gmon.Profile
	tooManyArcs bool
}

// Histograms returns one for each image that has samples of e.
func (layout *Layout) Histograms(e *profile.Event, o Options) ([]Histogram, error) {
	s := layout.scaleOf(e, o)
	arcs, err := layout.arcsByImage(e, s)
	if err != nil {
		return nil, err
	}
	var all []Histogram
	for img, costs := range costsByImage(layout.profile, e) {
		list, isListed := arcs[img]
		file := gmon.Profile{Target: targetOf(img.Target), Rate: s.rate, Dimension: s.dimension, Bins: bins(layout.cells, costs, s), Arcs: list}
		h := Histogram{img, s, file, isListed && len(list) == 0}
		h.finish(o, img.Target, layout.extents[img])
		all = append(all, h)
	}
	return all, nil
}

// costsByImage returns the costs of each image that has samples of e.
func costsByImage(p *profile.Profile, e *profile.Event) iter.Seq2[*profile.Image, []profile.SelfCost] {
	locations := p.Locations
	return func(yield func(*profile.Image, []profile.SelfCost) bool) {
		for rest := e.Self; len(rest) > 0; {
			img := locations[rest[0].Location].Image
			n := 1
			for n < len(rest) && locations[rest[n].Location].Image == img {
				n++
			}
			if img != nil && !yield(img, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func targetOf(t symtab.Target) gmon.Target {
	return gmon.Target{WordSize: t.WordSize(), Order: t.ByteOrder()}
}

// bins rounds a running total, which keeps every function within one count of
// its true weight however many addresses it has.
func bins(cells []uint64, costs []profile.SelfCost, s scale) []gmon.Bin {
	byCell := func(a, b profile.SelfCost) int {
		return cmp.Compare(cells[a.Location], cells[b.Location])
	}
	if !slices.IsSortedFunc(costs, byCell) {
		costs = slices.SortedStableFunc(slices.Values(costs), byCell)
	}
	var total profile.Cost
	out := make([]gmon.Bin, len(costs))
	for i, c := range costs {
		before := s.count(total)
		total.Add(c.Cost)
		out[i] = gmon.Bin{Vaddr: cells[c.Location], Count: s.count(total) - before}
	}
	return out
}

func (h *Histogram) finish(o Options, target symtab.Target, code companion.Span) {
	f := &h.file
	if len(f.Arcs) == 0 { // gprof -q fails without an arc; this one it does not show
		external := companion.External(target)
		f.Arcs = []gmon.Arc{{From: external, To: external}}
	}
	if !o.BSD {
		return
	}
	f.Format = gmon.BSD
	if o.WideCounters {
		f.Format = gmon.BSDWide
	}
	// Covering all the code lets gprof add up the files of several runs.
	f.Low, f.High = busiestSpan(f.Bins)
	low, high := min(f.Low, code.Start), max(f.High, code.End+gmon.BinSize)
	if code.End > 0 && high-low <= maxBSDSpan {
		f.Low, f.High = low, high
	}
}

// busiestSpan returns the addresses, at most maxBSDSpan of them, that hold the most counts.
func busiestSpan(bins []gmon.Bin) (low, high uint64) {
	var sum, best uint64
	first := 0
	for _, bin := range bins {
		for sum += bin.Count; bin.Vaddr-bins[first].Vaddr >= maxBSDSpan; first++ {
			sum -= bins[first].Count
		}
		if sum >= best {
			best, low, high = sum, bins[first].Vaddr, bin.Vaddr+gmon.BinSize
		}
	}
	return low, high
}

// Misplaced returns an image whose gmon file, at the path that pathOf gives, has
// all its counts of e, but at other addresses than the layout's. A file that is
// gone, or has other counts, proves nothing: gprof -s may have written it.
func (layout *Layout) Misplaced(e *profile.Event, o Options, pathOf func(*profile.Image) string) *profile.Image {
	s := layout.scaleOf(e, o)
	for img, costs := range costsByImage(layout.profile, e) {
		stored, err := gmon.ReadFile(pathOf(img), targetOf(img.Target))
		if err != nil {
			continue
		}
		ours, ourTotal := countsOf(bins(layout.cells, costs, s))
		theirs, theirTotal := countsOf(stored.Bins)
		if ourTotal == theirTotal && !maps.Equal(ours, theirs) {
			return img
		}
	}
	return nil
}

func countsOf(bins []gmon.Bin) (byCell map[uint64]uint64, total uint64) {
	byCell = make(map[uint64]uint64)
	for _, bin := range bins {
		if bin.Count > 0 {
			byCell[bin.Vaddr] += bin.Count
			total += bin.Count
		}
	}
	return byCell, total
}
