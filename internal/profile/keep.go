package profile

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/profile/stacksort"
)

// WithoutTimeline returns p less its timeline.
func (p *Profile) WithoutTimeline() *Profile {
	out := *p
	out.Timeline, out.Events = nil, nil
	for _, e := range p.Events {
		bare := *e
		bare.Samples = nil
		out.Events = append(out.Events, &bare)
	}
	return &out
}

// Keep returns the profile of the samples that both functions accept. Either
// may be nil, and samples must be unless p has a timeline. That one is called
// again whenever the new timeline is read.
//
// What is left out is counted in Event.Filtered. Times, threads and locations
// stay as they are. Branches do not say which sample carried them, so an event
// that loses any sample loses them all.
func (p *Profile) Keep(ctx context.Context, stacks func(Stack) bool, samples func(Sample) bool) (*Profile, error) {
	if samples != nil && p.Timeline == nil {
		return nil, ErrNoTimeline
	}
	return keeper{Profile: p, end: math.MaxInt64, stacks: stacks, samples: samples}.keepAll(ctx)
}

func (k keeper) keepAll(ctx context.Context) (*Profile, error) {
	out := *k.Profile
	out.Events, k.writer = nil, stacksort.NewWriter(len(k.Locations))
	for _, e := range k.Events {
		kept, err := k.keep(e)
		if err != nil {
			return nil, err
		}
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		out.Events = append(out.Events, kept)
	}
	return &out, nil
}

type keeper struct {
	*Profile
	end     time.Duration // samples accepts none from then on
	stacks  func(Stack) bool
	samples func(Sample) bool
	// anyStack, if set, says which threads are exempt from stacks.
	anyStack []bool
	writer   *stacksort.Writer
}

// bySampleAlone returns a keeper for e whose test of samples includes that of their stacks.
func (k keeper) bySampleAlone(e *Event) (keeper, error) {
	accepted, samples := make([]bool, 0, e.StackCount), k.samples
	err := e.EachStack(func(s Stack) { accepted = append(accepted, k.stacks(s)) })
	k.stacks, k.samples = nil, func(s Sample) bool {
		return (accepted[s.Stack] || k.anyStack[s.Thread]) && (samples == nil || samples(s))
	}
	return k, err
}

func (k keeper) keep(e *Event) (_ *Event, err error) {
	if k.anyStack != nil {
		if k, err = k.bySampleAlone(e); err != nil {
			return nil, err
		}
	}
	costs, err := k.acceptedCosts(e)
	if err != nil {
		return nil, err
	}
	indexes := make([]uint32, 0, e.StackCount)
	var truncated uint64
	shared := 0 // frames that the latest stack has in common with the last that was kept
	err = e.EachStack(func(s Stack) {
		shared = min(shared, s.Shared)
		if costs != nil {
			s.Cost = costs[len(indexes)]
		}
		if s.Samples == 0 || k.stacks != nil && !k.stacks(s) {
			indexes = append(indexes, dropped)
			return
		}
		indexes = append(indexes, k.writer.Add(s.Comm, recast[uint32](s.Frames), shared, stacksort.Count(s.Cost)))
		shared = len(s.Frames)
		if k.Locations[s.Frames[0]].Reason == Truncated {
			truncated += s.Samples
		}
	})
	if err != nil {
		return nil, err
	}
	kept := &Event{Name: e.Name, Unit: e.Unit, CPUModel: e.CPUModel, Uncounted: e.Uncounted, Truncated: causesOf(truncated, e.Truncated)}
	sorted, err := k.writer.Finish()
	if err != nil {
		return nil, err
	}
	if sorted.Len > 0 {
		kept.setStacks(sorted)
	}
	total, cost := e.Total(), kept.Kept()
	if cost == e.Kept() {
		return e, nil
	}
	kept.Filtered = Cost{total.Samples - cost.Samples, total.Weight - cost.Weight}
	if kept.Stacks == nil {
		return kept, nil
	}
	kept.Period = e.Period
	if e.Samples != nil {
		kept.Samples = renumberedSamples{e.Samples, indexes, k.samples}
	}
	return kept, nil
}

// acceptedCosts returns the cost of each stack's accepted samples, or nil if all are.
func (k keeper) acceptedCosts(e *Event) ([]Cost, error) {
	if k.samples == nil {
		return nil, nil
	}
	// Each sample misses the cache, and a batch lets the misses overlap.
	costs, batch := make([]Cost, e.StackCount), make([]Sample, 0, 256)
	flush := func() {
		for i := range batch {
			costs[batch[i].Stack].Add(Cost{1, batch[i].Period})
		}
		batch = batch[:0]
	}
	err := e.eachSampleBefore(k.end, func(s Sample) {
		if len(batch) == cap(batch) {
			flush()
		}
		if k.samples(s) {
			batch = append(batch, s)
		}
	})
	flush()
	return costs, err
}

// MixedCauses stands in Event.Truncated for samples that were picked from stacks with several.
const MixedCauses = "mixed"

// causesOf returns why some of an event's truncated samples are. A stack does not say.
func causesOf(samples uint64, all map[string]uint64) map[string]uint64 {
	switch {
	case samples == 0:
		return nil
	case len(all) == 1:
		return map[string]uint64{slices.Collect(maps.Keys(all))[0]: samples}
	}
	return map[string]uint64{MixedCauses: samples}
}

// dropped is the new index of a stack that has none.
const dropped = math.MaxUint32

// renumberedSamples is Samples whose stacks have new indexes.
type renumberedSamples struct {
	source  Samples
	indexes []uint32
	accept  func(Sample) bool // nil accepts all
}

func (r renumberedSamples) Each(visit func(Sample)) error {
	return r.source.Each(func(s Sample) {
		if index := r.indexes[s.Stack]; index != dropped && (r.accept == nil || r.accept(s)) {
			s.Stack = index
			visit(s)
		}
	})
}
