package profile

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
)

// Merge returns the sum of the inputs, which is the same for any order or
// grouping. A sum of several has no timeline. stackBudget is as for [NewBuilder].
func Merge(ctx context.Context, stackBudget int64, inputs ...*Profile) (*Profile, error) {
	if len(inputs) == 1 {
		return inputs[0], nil
	}
	drafts := make([]*Draft, len(inputs))
	var weight WeightSum
	for i, in := range inputs {
		drafts[i] = in.draft()
		for _, e := range in.Events {
			if err := weight.Add(e.Total().Weight); err != nil {
				return nil, err
			}
		}
	}
	return NewBuilder(stackBudget).rebuild(ctx, inputs, drafts, false)
}

// Rename returns p with other images, and with locations that stand one for one
// for its own. It keeps the timeline.
func (p *Profile) Rename(ctx context.Context, stackBudget int64, images []*Image, locations []Location) (*Profile, error) {
	b, draft := NewBuilder(stackBudget), p.draft()
	draft.Images, draft.Locations = images, locations
	renamed, err := b.rebuild(ctx, []*Profile{p}, []*Draft{draft}, p.Timeline != nil)
	if err != nil || p.Timeline == nil {
		return renamed, err
	}
	// The stacks were distinct, so the table numbered them as they came.
	indexes, err := b.sorter.Indexes()
	if err != nil {
		return nil, err
	}
	renamed.Timeline = p.Timeline
	for i, e := range p.Events {
		if e.Samples != nil {
			renamed.Events[i].Samples = renumberedSamples{source: e.Samples, indexes: indexes[:e.StackCount]}
		}
		indexes = indexes[e.StackCount:]
	}
	return renamed, nil
}

// rebuild returns the profile of the inputs' stacks, each read by its draft.
func (b *Builder) rebuild(ctx context.Context, inputs []*Profile, drafts []*Draft, keepIndexes bool) (*Profile, error) {
	var events, comms, locations int // of the inputs so far
	var frames []LocationID
	for _, in := range inputs {
		for i, e := range in.Events {
			err := e.EachStack(func(s Stack) {
				frames = frames[:s.Shared]
				for _, frame := range s.Frames[s.Shared:] {
					frames = append(frames, LocationID(locations)+frame)
				}
				b.AddStack(events+i, Stack{Comm: uint32(comms) + s.Comm, Frames: frames, Cost: s.Cost})
			})
			if err != nil {
				return nil, fmt.Errorf("event %s: %w", e.Name, err)
			}
			if err := context.Cause(ctx); err != nil {
				return nil, err
			}
		}
		events, comms, locations = events+len(in.Events), comms+len(in.Comms), locations+len(in.Locations)
	}
	p, _, err := b.build(ctx, keepIndexes, drafts...)
	if err != nil {
		return nil, err
	}
	for _, in := range inputs {
		p.Excerpts = joinExcerpts(p.Excerpts, in.Excerpts)
	}
	return p, nil
}

// sumFanIn is how many profiles a Sum merges at once.
const sumFanIn = 8

// A Sum merges any number of profiles while holding few of them. It
// is not safe for concurrent use.
type Sum struct {
	StackBudget int64
	// levels[i] has profiles that are each the sum of sumFanIn^i inputs.
	levels [][]*Profile
}

// Add adds a profile.
func (s *Sum) Add(ctx context.Context, p *Profile) error {
	for level := 0; ; level++ {
		if level == len(s.levels) {
			s.levels = append(s.levels, nil)
		}
		s.levels[level] = append(s.levels[level], p)
		if len(s.levels[level]) < sumFanIn {
			return nil
		}
		merged, err := Merge(ctx, s.StackBudget, s.levels[level]...)
		if err != nil {
			return err
		}
		p, s.levels[level] = merged, nil
	}
}

// Total returns the sum of all that was added. A single profile is its own sum.
func (s *Sum) Total(ctx context.Context) (*Profile, error) {
	var parts []*Profile
	for _, level := range s.levels {
		parts = append(parts, level...)
	}
	return Merge(ctx, s.StackBudget, parts...)
}

// ErrTooHeavy refuses samples whose weights would wrap around when they are summed.
var ErrTooHeavy = errors.New("the samples' periods add up to 2^64 or more, which only damage explains")

// A WeightSum adds up all the weights of a profile. If that fits, so does any part.
type WeightSum uint64

// Add returns ErrTooHeavy if the sum no longer fits.
func (s *WeightSum) Add(weight uint64) error {
	sum, carry := bits.Add64(uint64(*s), weight, 0)
	if carry != 0 {
		return ErrTooHeavy
	}
	*s = WeightSum(sum)
	return nil
}
