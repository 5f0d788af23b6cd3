package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/radix"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Code returns the sections by image, function, line or address.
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
	var sections []Section[AddressRow]
	for _, group := range o.Metrics.Tables(events) {
		s, err := section(group)
		if err != nil {
			return nil, err
		}
		sections = append(sections, s)
	}
	return sections, nil
}

type codeReport struct {
	Options
	view         *view.View
	focus, shown []bool // by frame
}

func (r *codeReport) byFrame(events []*profile.Event) (Section[AddressRow], error) {
	costs, whole, err := count(events, counter[view.FrameID]{focus: r.focus, callers: r.CallersOf != ""}, len(r.view.Frames), r.view.EachChain)
	if err != nil {
		return Section[AddressRow]{}, err
	}
	r.addCalls(costs[0], events[0].Calls)
	ids, omitted := r.rank(costs, func(id int) bool { return r.shown[id] })
	s := Section[AddressRow]{Event: events[0], Whole: whole, Omitted: omitted}
	for _, id := range ids {
		f := &r.view.Frames[id]
		s.Rows = append(s.Rows, AddressRow{LineRow: LineRow{r.row(s.Event, f, costs, id), f.File, f.Line}, Calls: costs[0][id].calls})
	}
	return s, nil
}

// addCalls counts the calls of each frame or, with a focus, those between it and each neighbour.
func (r *codeReport) addCalls(costs []frameCost, calls []profile.Call) {
	for _, call := range calls {
		switch caller, callee := r.view.Leaf(call.From), r.view.At(call.To)[0]; {
		case r.focus == nil, r.CalleesOf != "" && r.focus[caller]:
			costs[callee].calls += call.Count
		case r.CallersOf != "" && r.focus[callee]:
			costs[caller].calls += call.Count
		}
	}
}

// byAddress has the calls only where their totals are asked for, since their
// addresses are not those of instructions.
func (r *codeReport) byAddress(events []*profile.Event) (Section[AddressRow], error) {
	locations := r.view.Profile.Locations
	c := counter[profile.LocationID]{callers: r.CallersOf != ""}
	if r.focus != nil {
		c.focus = make([]bool, len(locations))
		for id := range locations {
			c.focus[id] = slices.ContainsFunc(r.view.At(profile.LocationID(id)), func(f view.FrameID) bool { return r.focus[f] })
		}
	}
	costs, whole, err := count(events, c, len(locations), func(e *profile.Event, visit func(profile.Stack, []profile.LocationID)) error {
		return e.EachStack(func(s profile.Stack) { visit(s, s.Frames) })
	})
	if err != nil {
		return Section[AddressRow]{}, err
	}
	ids, omitted := r.rank(costs, func(id int) bool {
		return r.shown[r.view.Leaf(profile.LocationID(id))] && (r.ByTotal || costs.sum(id).self.Samples > 0)
	})
	s := Section[AddressRow]{Event: events[0], Whole: whole, Rows: make([]AddressRow, len(ids)), Omitted: omitted}
	for i, id := range ids {
		l, row := &locations[id], &s.Rows[i]
		row.Row = r.row(s.Event, &r.view.Frames[r.view.Leaf(profile.LocationID(id))], costs, id)
		row.Address = fmt.Sprintf("%#x", l.Vaddr)
		if len(l.Lines) > 0 {
			row.File, row.Line = l.Lines[0].File, l.Lines[0].Number
		}
	}
	return s, nil
}

func (r *codeReport) row(first *profile.Event, f *view.Frame, costs costTable, id int) Row {
	row := newRow(first, f, costs[0][id].self, costs[0][id].total)
	row.Values = r.Metrics.Values(func(event int) profile.Cost { return costs[event][id].self })
	return row
}

// rank returns the indexes of the costs that get a row, in order.
func (r *codeReport) rank(costs costTable, isShown func(id int) bool) (ids []int, omitted int) {
	type ranked struct {
		first, second uint64
		id            int
	}
	var all []ranked
	for id := range costs[0] {
		switch lead, every := costs[:r.Metrics.Leads()].sum(id), costs.sum(id); {
		case every.total.Samples == 0 && costs[0][id].calls == 0 || !isShown(id):
		case costs[0][id].calls > 0:
			all = append(all, ranked{lead.self.Weight, costs[0][id].calls, id})
		case r.ByTotal:
			all = append(all, ranked{lead.total.Weight, every.self.Weight, id})
		default:
			all = append(all, ranked{lead.self.Weight, every.total.Weight, id})
		}
	}
	all = radix.SortBy(all, func(r *ranked) uint64 { return ^r.first }, func(r *ranked) uint64 { return ^r.second })
	all, omitted = view.Limit(all, r.Limit)
	for _, row := range all {
		ids = append(ids, row.id)
	}
	return ids, omitted
}

// A costTable has costs by event, and then by frame or location.
type costTable [][]frameCost

// sum adds up unlike events, which serves only to rank.
func (t costTable) sum(id int) (sum frameCost) {
	for _, costs := range t {
		sum.self.Add(costs[id].self)
		sum.total.Add(costs[id].total)
	}
	return sum
}

// count runs a copy of a blank counter over each event. whole is that of the first.
func count[ID view.FrameID | profile.LocationID](
	events []*profile.Event, blank counter[ID], ids int, eachStack func(*profile.Event, func(profile.Stack, []ID)) error,
) (costs costTable, whole profile.Cost, err error) {
	costs = make(costTable, len(events))
	for i, e := range slices.Backward(events) {
		c := blank
		c.costs = make([]frameCost, ids)
		if err := eachStack(e, c.add); err != nil {
			return nil, whole, err
		}
		costs[i], whole = c.costs, c.whole
	}
	return costs, whole, nil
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
	calls       uint64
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
