package profile

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/radix"
	"github.com/mkgmon/mkgmon/internal/profile/stacksort"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/process"
)

// A Draft says what the numbers in a Builder's stacks stand for: each is an
// index in one of these lists, or for a frame in Indexes. They may be in any order, and hold duplicates.
type Draft struct {
	Logs   []Log
	Images []*Image
	// A location has an Anchor and an Offset, and its Func is ignored. In an image
	// that is NamesOnly it is the other way round: it has a Func with a Name and any
	// Origin, its Lines are final, and the image needs no Symbols.
	Locations []Location
	// Indexes, if set, has the index in Locations that each number stands for. That
	// lets them be in order of address, which makes every later step faster.
	Indexes  []uint32
	Comms    []string
	Events   []DraftEvent
	Timeline *DraftTimeline // nil unless the samples came by AddSample
	// Describe, if set, is called while the last stacks are sorted and merged. It may set the Lines
	// of the locations, and the Status and Origins of the images, on which no order depends.
	Describe func() error
}

// A DraftEvent is the part of an Event that does not follow from its stacks. One
// without any sample, kept or filtered, or call is left out.
type DraftEvent struct {
	Name     string
	Unit     process.Unit
	CPUModel string
	// Kept reports that it has stacks. Period is as in Event.
	Kept      bool
	Period    uint64
	Filtered  Cost
	Branches  []Branch
	Truncated map[string]uint64
	Calls     []Call
	Uncounted bool
}

func (e DraftEvent) hasSamples() bool { return e.Kept || e.Filtered.Samples > 0 || len(e.Calls) > 0 }

// A DraftTimeline has the threads, and the times of the log's first and last samples.
type DraftTimeline struct {
	Threads    []Thread
	Start, End time.Duration
}

// draft returns the Draft under which p's own numbers keep their meaning.
func (p *Profile) draft() *Draft {
	d := &Draft{Logs: p.Logs, Images: p.Images, Locations: p.Locations, Comms: p.Comms}
	if slices.ContainsFunc(p.Images, func(img *Image) bool { return img.NamesOnly }) { // assignAddresses changes both
		d.Images, d.Locations = slices.Clone(d.Images), slices.Clone(d.Locations)
	}
	for _, e := range p.Events {
		d.Events = append(d.Events, DraftEvent{e.Name, e.Unit, e.CPUModel, e.Stacks != nil, e.Period, e.Filtered, e.Branches, e.Truncated, e.Calls, e.Uncounted})
	}
	return d
}

// A numbering has the canonical index for each number of a draft. The numbers of
// a further draft go on from those of the one before.
type numbering struct {
	stacksort.Numbering // whose frames are locations
	images              map[*Image]int
	copies              [][]*Image // the drafts' images, by canonical index
	locations           []uint32   // by index in the drafts' Locations
	drafts              []*Draft
}

// number returns the profile that the drafts describe, as yet without stacks, images, locations or functions.
func number(drafts []*Draft) (*Profile, *numbering, error) {
	assignAddresses(drafts)
	p, n := &Profile{}, &numbering{drafts: drafts}
	var images []*Image
	var comms []string
	for _, d := range drafts {
		p.Logs, images, comms = append(p.Logs, d.Logs...), append(images, d.Images...), append(comms, d.Comms...)
	}
	slices.SortFunc(p.Logs, compareLogs)
	p.Comms, n.Comms = distinct(comms, cmp.Compare)
	if err := n.numberImages(images); err != nil {
		return nil, nil, err
	}
	n.numberLocations()
	n.Events = p.joinEvents(drafts, recast[LocationID](n.Frames))
	return p, n, nil
}

// describe gives p its images, locations and functions, and then waits for the drafts' lines.
func (p *Profile) describe(n *numbering) error {
	for _, copies := range n.copies {
		img, err := joinCopies(copies)
		if err != nil {
			return err
		}
		p.Images = append(p.Images, img)
	}
	p.Locations = make([]Location, n.FrameCount)
	for l, drafted := range n.counterparts(p) {
		if drafted.Image == nil {
			l.Reason = drafted.Reason
		} else {
			l.Image, l.Anchor, l.Offset = p.Images[n.images[drafted.Image]], drafted.Anchor, drafted.Offset
		}
	}
	if err := p.bind((*symtab.Table).Locate); err != nil {
		return err
	}
	for _, d := range n.drafts {
		if d.Describe == nil {
			continue
		}
		if err := d.Describe(); err != nil {
			return err
		}
	}
	for i, img := range p.Images {
		img.joinDescriptions(n.copies[i])
	}
	for l, drafted := range n.counterparts(p) {
		if l.Image != nil && (l.Lines == nil || compareLines(drafted.Lines, l.Lines) > 0) {
			l.Lines = drafted.Lines
		}
	}
	p.bindOrigins()
	return nil
}

// counterparts yields the location of p that each of the drafts' stands for, and that one.
func (n *numbering) counterparts(p *Profile) iter.Seq2[*Location, *Location] {
	return func(yield func(l, drafted *Location) bool) {
		ids := n.locations
		for _, d := range n.drafts {
			for i := range d.Locations {
				if !yield(&p.Locations[ids[i]], &d.Locations[i]) {
					return
				}
			}
			ids = ids[len(d.Locations):]
		}
	}
}

// distinct returns the values in order and without duplicates, and the index that each has there.
func distinct[T comparable](values []T, compare func(a, b T) int) ([]T, []uint32) {
	places := make(map[T]uint32)
	for _, value := range values {
		places[value] = 0
	}
	sorted := slices.SortedFunc(maps.Keys(places), compare)
	for i, value := range sorted {
		places[value] = uint32(i)
	}
	indexes := make([]uint32, len(values))
	for i, value := range values {
		indexes[i] = places[value]
	}
	return sorted, indexes
}

func compareLogs(a, b Log) int {
	if c := cmp.Or(cmp.Compare(a.Path, b.Path), a.Recorded.Compare(b.Recorded)); c != 0 {
		return c
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) // fmt prints maps in order
}

func compareThreads(a, b Thread) int {
	return cmp.Or(cmp.Compare(a.PID, b.PID), cmp.Compare(a.TID, b.TID), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Process, b.Process))
}

// A build is what makes two images one. A build ID settles it; without one,
// only equal function tables show that the addresses mean the same.
type build struct{ path, buildID, system, tableDigest string }

func buildOf(img *Image) build {
	b := build{path: img.Path, buildID: img.BuildID, system: img.System}
	if img.NamesOnly {
		b.tableDigest = "names only" // which is never one with an image that has real addresses
	}
	return b
}

// numberImages gives the copies of each build one index.
func (n *numbering) numberImages(drafted []*Image) error {
	copies, groups := make(map[build]int), make(map[build][]*Image)
	for _, img := range drafted {
		copies[buildOf(img)]++
	}
	for _, img := range drafted {
		key := buildOf(img)
		if img.BuildID == "" && !img.NamesOnly && copies[key] > 1 {
			table, err := img.Table()
			if err != nil {
				return err
			}
			key.tableDigest = table.Digest()
		}
		groups[key] = append(groups[key], img)
	}
	builds := slices.SortedFunc(maps.Keys(groups), func(a, b build) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.buildID, b.buildID),
			cmp.Compare(a.system, b.system), cmp.Compare(a.tableDigest, b.tableDigest))
	})
	n.images = make(map[*Image]int)
	for i, key := range builds {
		for _, img := range groups[key] {
			n.images[img] = i
		}
		n.copies = append(n.copies, groups[key])
	}
	return nil
}

// joinCopies returns the best of several copies of one build. Each field takes a maximum,
// and trimmed tables their union, which is what makes merging independent of order.
func joinCopies(copies []*Image) (*Image, error) {
	sum := *copies[0]
	for _, img := range copies[1:] {
		sum.Kind, sum.File, sum.Inferred = max(sum.Kind, img.Kind), max(sum.File, img.File), sum.Inferred || img.Inferred
	}
	if len(copies) == 1 || sum.BuildID == "" { // the tables are equal
		return &sum, nil
	}
	var best *symtab.Table
	var parts []*symtab.Table
	for _, img := range copies {
		table, err := img.Table()
		if err != nil {
			return nil, err
		}
		if img.isTrimmed(table) && !slices.ContainsFunc(parts, table.Equal) {
			parts = append(parts, table)
		}
		if best == nil || outranks(table, best) {
			best, sum.Symbols = table, img.Symbols
		}
	}
	slices.SortFunc(parts, func(a, b *symtab.Table) int { return cmp.Compare(a.Digest(), b.Digest()) })
	for _, part := range parts {
		if filled := fillGaps(best, part); filled != best {
			best, sum.Symbols = filled, filled.Load
		}
	}
	return &sum, nil
}

// outranks is a total order. It gives CompareNames no locations, since those
// depend on which profiles were added up first.
func outranks(a, b *symtab.Table) bool {
	if lead := CompareNames(a, b, nil); lead != 0 {
		return lead > 0
	}
	return !a.Equal(b) && a.Digest() > b.Digest()
}

// joinDescriptions gives img the best of what its copies' drafts may have said late.
func (img *Image) joinDescriptions(copies []*Image) {
	img.Status, img.Origins = copies[0].Status, make(map[uint64]Origin)
	for _, other := range copies {
		img.Status = img.Status.better(other.Status)
		for vaddr, origin := range other.Origins {
			if compareOrigins(origin, img.Origins[vaddr]) > 0 {
				img.Origins[vaddr] = origin
			}
		}
	}
}

// numberLocations orders them by image, with none first, then as compareAddresses does.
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
	n.locations = make([]uint32, len(order))
	for i, item := range order {
		if i == 0 || item.Key != order[i-1].Key || offsets[item.Index] != offsets[order[i-1].Index] {
			n.FrameCount++
		}
		n.locations[item.Index] = uint32(n.FrameCount - 1)
	}
	n.Frames = slices.Clone(n.locations)
	first := 0
	for _, d := range n.drafts {
		for number, index := range d.Indexes {
			n.Frames[first+number] = n.locations[first+int(index)]
		}
		first += len(d.Locations)
	}
}

// compareAddresses orders two locations of one image, or of none.
func compareAddresses(a, b *Location) int {
	if a.Image == nil {
		return cmp.Compare(a.Reason, b.Reason)
	}
	return cmp.Or(cmp.Compare(a.Anchor, b.Anchor), cmp.Compare(a.Offset, b.Offset))
}

// compareLines orders copies of the lines of one address, the most detailed last.
func compareLines(a, b []Line) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), slices.CompareFunc(a, b, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Inlined, b.Inlined), cmp.Compare(a.File, b.File), cmp.Compare(a.Number, b.Number), compareOrigins(a.Origin, b.Origin))
	}))
}

// compareOrigins orders copies of the origin of one function, the most detailed last.
func compareOrigins(a, b Origin) int {
	return cmp.Or(cmp.Compare(a.StartLine, b.StartLine), cmp.Compare(len(a.File), len(b.File)), cmp.Compare(a.File, b.File))
}

// compareEvents keeps events of different units apart, whatever their names.
func compareEvents(a, b *Event) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Unit, b.Unit))
}

// joinEvents fills p.Events, and returns the index of each draft event in it.
func (p *Profile) joinEvents(drafts []*Draft, locations []LocationID) []uint32 {
	namer := newEventNamer(drafts)
	var all []*Event
	for _, d := range drafts {
		for _, part := range d.Events {
			if part.hasSamples() {
				all = append(all, &Event{Name: namer.name(part), Unit: part.Unit})
			}
		}
	}
	slices.SortFunc(all, compareEvents)
	events := slices.CompactFunc(all, func(a, b *Event) bool { return compareEvents(a, b) == 0 })
	hasPeriod := make([]bool, len(events))
	var indexes []uint32
	for _, d := range drafts {
		for _, part := range d.Events {
			i, _ := slices.BinarySearchFunc(events, &Event{Name: namer.name(part), Unit: part.Unit}, compareEvents)
			indexes = append(indexes, uint32(i))
			if !part.hasSamples() {
				continue
			}
			events[i].addCounts(part, locations)
			switch {
			case part.Kept && !hasPeriod[i]:
				events[i].Period, hasPeriod[i] = part.Period, true
			case part.Kept && part.Period != events[i].Period:
				events[i].Period = 0
			}
		}
		locations = locations[len(d.Locations):]
	}
	for _, e := range events {
		e.Branches, e.Calls = joinBranches(e.Branches), joinCalls(e.Calls)
	}
	p.Events = events
	return indexes
}

func (e *Event) addCounts(part DraftEvent, locations []LocationID) {
	e.CPUModel, e.Uncounted = max(e.CPUModel, part.CPUModel), e.Uncounted || part.Uncounted
	e.Filtered.Add(part.Filtered)
	for cause, n := range part.Truncated {
		if e.Truncated == nil {
			e.Truncated = make(map[string]uint64)
		}
		e.Truncated[cause] += n
	}
	for _, b := range part.Branches {
		e.Branches = append(e.Branches, Branch{locations[b.From], locations[b.To], b.Cost})
	}
	for _, c := range part.Calls {
		e.Calls = append(e.Calls, Call{locations[c.From], locations[c.To], c.Count})
	}
}

// joinBranches sorts the branches, and adds up those with the same ends.
func joinBranches(branches []Branch) []Branch {
	compare := func(a, b Branch) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }
	slices.SortFunc(branches, compare)
	var joined []Branch
	for _, b := range branches {
		if last := len(joined) - 1; last >= 0 && compare(joined[last], b) == 0 {
			joined[last].Add(b.Cost)
		} else {
			joined = append(joined, b)
		}
	}
	return joined
}
