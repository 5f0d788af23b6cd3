package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/profile/stacksort"
	"github.com/mkgmon/mkgmon/process"
)

// A Draft says what the numbers in a Builder's stacks stand for: each is an
// index in one of these lists. They may be in any order, and hold duplicates.
type Draft struct {
	Logs      []Log
	Images    []*Image
	Locations []Location // of which Func and Vaddr are ignored
	Comms     []string
	Events    []DraftEvent
	Timeline  *DraftTimeline // nil unless the samples came by AddSample
	// Describe, if set, is called while the last stacks are sorted and merged. It may
	// set the Lines of the locations and the Origins of the images, on which no order depends.
	Describe func() error
}

// A DraftEvent is the part of an Event that does not follow from its stacks. One
// without any sample, kept or filtered, is left out.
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
}

func (e DraftEvent) hasSamples() bool { return e.Kept || e.Filtered.Samples > 0 }

// A DraftTimeline has the threads, and the times of the log's first and last samples.
type DraftTimeline struct {
	Threads    []Thread
	Start, End time.Duration
}

// draft returns the Draft under which p's own numbers keep their meaning.
func (p *Profile) draft() *Draft {
	d := &Draft{Logs: p.Logs, Images: p.Images, Locations: p.Locations, Comms: p.Comms}
	for _, e := range p.Events {
		d.Events = append(d.Events, DraftEvent{e.Name, e.Unit, e.CPUModel, e.Stacks != nil, e.Period, e.Filtered, e.Branches, e.Truncated})
	}
	return d
}

// A numbering has the canonical index for each number of a draft. The numbers of
// a further draft go on from those of the one before.
type numbering struct {
	stacksort.Numbering // whose frames are locations
	images              map[*Image]int
	drafts              []*Draft
}

// number returns the profile that the drafts describe, as yet without stacks, locations or functions.
func number(drafts []*Draft) (*Profile, *numbering, error) {
	p, n := &Profile{}, &numbering{drafts: drafts}
	var images []*Image
	var comms []string
	for _, d := range drafts {
		p.Logs, images, comms = append(p.Logs, d.Logs...), append(images, d.Images...), append(comms, d.Comms...)
	}
	slices.SortFunc(p.Logs, compareLogs)
	p.Comms, n.Comms = distinct(comms, cmp.Compare)
	var err error
	n.images, err = p.joinImages(images)
	if err != nil {
		return nil, nil, err
	}
	n.numberLocations()
	n.Events = p.joinEvents(drafts, recast[LocationID](n.Frames))
	return p, n, nil
}

// describe gives p its locations and functions.
func (p *Profile) describe(n *numbering) error {
	for _, d := range n.drafts {
		if d.Describe == nil {
			continue
		}
		if err := d.Describe(); err != nil {
			return err
		}
	}
	p.Locations = make([]Location, n.FrameCount)
	ids := n.Frames
	for _, d := range n.drafts {
		for _, img := range d.Images {
			p.Images[n.images[img]].addOrigins(img.Origins)
		}
		for i := range d.Locations {
			p.addLocation(LocationID(ids[i]), &d.Locations[i], n.images)
		}
		ids = ids[len(d.Locations):]
	}
	return p.bind()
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
