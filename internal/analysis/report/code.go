package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/radix"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Code returns a section for each event, by image, function, line or address.
// The most costly rows come first, and have only the fields of their kind.
func Code(p *profile.Profile, events []*profile.Event, o Options) ([]Section[AddressRow], error) {
	v := o.view(p)
	focus, err := o.focus(v)
	if err != nil {
		return nil, err
	}
	r := codeReport{Options: o, view: v, focus: focus, shown: make([]bool, len(v.Frames))}
	for id := range v.Frames {
		f := &v.Frames[id]
		r.shown[id] = o.Images.Keeps(f.Image) && (o.Match == nil || o.Match.MatchString(cmp.Or(f.Function, f.Image)))
	}
	section := r.byFrame
	if o.By == ByAddress {
		section = r.byAddress
	}
	sections := make([]Section[AddressRow], len(events))
	for i, e := range events {
		sections[i], err = section(e)
		if err != nil {
			return nil, err
		}
	}
	return sections, nil
}

type codeReport struct {
	Options
	view         *view.View
	focus, shown []bool // by frame
}

func (r *codeReport) byFrame(e *profile.Event) (Section[AddressRow], error) {
	c := counter[view.FrameID]{costs: make([]frameCost, len(r.view.Frames)), focus: r.focus, callers: r.CallersOf != ""}
	err := r.view.EachChain(e, c.add)
	s := Section[AddressRow]{Event: e, Whole: c.whole}
	var ids []int
	ids, s.Omitted = r.rank(c.costs, func(id int) bool { return r.shown[id] })
	for _, id := range ids {
		f := &r.view.Frames[id]
		s.Rows = append(s.Rows, AddressRow{LineRow: LineRow{newRow(e, f, c.costs[id].self, c.costs[id].total), f.File, f.Line}})
	}
	return s, err
}

// byAddress has the calls only where their totals are asked for, since their
// addresses are not those of instructions.
func (r *codeReport) byAddress(e *profile.Event) (Section[AddressRow], error) {
	locations := r.view.Profile.Locations
	c := counter[profile.LocationID]{costs: make([]frameCost, len(locations)), callers: r.CallersOf != ""}
	if r.focus != nil {
		c.focus = make([]bool, len(locations))
		for id := range locations {
			c.focus[id] = slices.ContainsFunc(r.view.At(profile.LocationID(id)), func(f view.FrameID) bool { return r.focus[f] })
		}
	}
	err := e.EachStack(func(s profile.Stack) { c.add(s, s.Frames) })
	s := Section[AddressRow]{Event: e, Whole: c.whole}
	var ids []int
	ids, s.Omitted = r.rank(c.costs, func(id int) bool {
		return r.shown[r.view.Leaf(profile.LocationID(id))] && (r.ByTotal || c.costs[id].self.Samples > 0)
	})
	s.Rows = make([]AddressRow, len(ids))
	for i, id := range ids {
		l, row := &locations[id], &s.Rows[i]
		row.Row = newRow(e, &r.view.Frames[r.view.Leaf(profile.LocationID(id))], c.costs[id].self, c.costs[id].total)
		row.Address = fmt.Sprintf("%#x", l.Vaddr)
		if len(l.Lines) > 0 {
			row.File, row.Line = l.Lines[0].File, l.Lines[0].Number
		}
	}
	return s, err
}

// rank returns the indexes of the costs that get a row, in order.
func (r *codeReport) rank(costs []frameCost, isShown func(id int) bool) (ids []int, omitted int) {
	type ranked struct {
		first, second uint64
		id            int
	}
	var all []ranked
	for id := range costs {
		switch c := &costs[id]; {
		case c.total.Samples == 0 || !isShown(id):
		case r.ByTotal:
			all = append(all, ranked{c.total.Weight, c.self.Weight, id})
		default:
			all = append(all, ranked{c.self.Weight, c.total.Weight, id})
		}
	}
	all = radix.SortBy(all, func(r *ranked) uint64 { return ^r.first }, func(r *ranked) uint64 { return ^r.second })
	all, omitted = view.Limit(all, r.Limit)
	for _, row := range all {
		ids = append(ids, row.id)
	}
	return ids, omitted
}

// A counter adds up stacks by frame, or by location.
type counter[ID view.FrameID | profile.LocationID] struct {
	costs  []frameCost
	whole  profile.Cost
	stacks int
	// With a focus, only its callers or only its callees are counted.
	focus   []bool
	callers bool
}

type frameCost struct {
	self, total profile.Cost
	lastStack   int
}

func (c *counter[ID]) add(s profile.Stack, frames []ID) {
	c.stacks++
	if c.focus != nil {
		c.addNeighbours(s.Cost, frames)
		return
	}
	for _, frame := range frames {
		c.addTotal(frame, s.Cost)
	}
	c.costs[frames[len(frames)-1]].self.Add(s.Cost)
	c.whole.Add(s.Cost)
}

func (c *counter[ID]) addNeighbours(cost profile.Cost, frames []ID) {
	leaf, hasFocus := len(frames)-1, false
	for i, frame := range frames {
		if !c.focus[frame] {
			continue
		}
		hasFocus = true
		neighbour, inner := i+1, i+1
		if c.callers {
			neighbour, inner = i-1, i
		}
		if neighbour < 0 || neighbour > leaf {
			continue
		}
		c.addTotal(frames[neighbour], cost)
		if inner == leaf {
			c.costs[frames[neighbour]].self.Add(cost)
		}
	}
	if hasFocus {
		c.whole.Add(cost)
	}
}

// addTotal counts a stack once for a frame, however often it recurs.
func (c *counter[ID]) addTotal(frame ID, cost profile.Cost) {
	if f := &c.costs[frame]; f.lastStack != c.stacks {
		f.lastStack = c.stacks
		f.total.Add(cost)
	}
}
