package profile

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/internal/profile/stacksort"
)

// DefaultStackBudget is the memory for stacks unless the user raises it.
const DefaultStackBudget = 32 << 20

// A Builder makes a Profile. It takes stacks in any order, made of numbers that
// the caller chooses, and only at the end a [Draft] that says what the numbers
// stand for. What does not fit in its budget goes to a temporary file, and the
// result is the same for any budget. It is not safe for concurrent use.
type Builder struct{ sorter *stacksort.Sorter }

// NewBuilder returns an empty Builder that holds stacks in about stackBudget bytes.
func NewBuilder(stackBudget int64) *Builder { return &Builder{stacksort.NewSorter(stackBudget)} }

// AddStack adds the cost of a stack to an event. It does not keep s.Frames. A
// profile with a timeline takes AddSample instead.
func (b *Builder) AddStack(event int, s Stack) {
	b.sorter.Add(event, s.Comm, recast[uint32](s.Frames), stacksort.Count(s.Cost))
}

// A Moment is when and where a sample was taken.
type Moment struct {
	Time   time.Duration // on the log's clock; not negative
	Thread uint32        // index in DraftTimeline.Threads
	CPU    int32
}

// AddSample adds one sample, whose period is s.Weight, and its row of the timeline.
func (b *Builder) AddSample(event int, s Stack, at Moment) {
	b.sorter.AddRow(event, at.Time, s.Weight, at.Thread, at.CPU)
	b.sorter.Add(event, s.Comm, recast[uint32](s.Frames), stacksort.Count{Samples: 1, Weight: s.Weight})
}

// Err returns the failure of the temporary file, if any, which Build will return too.
func (b *Builder) Err() error { return b.sorter.Err() }

// HasSpilled reports whether the stacks have outgrown the budget. Merging them then takes a while, on one core.
func (b *Builder) HasSpilled() bool { return b.sorter.HasSpilled() }

// Build returns the profile. Neither the Builder nor the draft can be used again.
func (b *Builder) Build(ctx context.Context, d *Draft) (*Profile, error) {
	p, n, err := b.build(ctx, d.Timeline != nil, d)
	if t := d.Timeline; err == nil && t != nil {
		threads, indexes := distinct(t.Threads, compareThreads)
		p.Timeline = &Timeline{Threads: threads, Duration: t.End - t.Start}
		for event, rows := range b.sorter.Timelines(&n.Numbering, indexes, t.Start) {
			p.Events[event].Samples = sortedSamples{rows}
		}
	}
	return p, err
}

// build sorts and merges the stacks into the profile that the drafts describe,
// while describe runs on another core. It leaves out the timeline.
func (b *Builder) build(ctx context.Context, keepIndexes bool, drafts ...*Draft) (*Profile, *numbering, error) {
	p, n, err := number(drafts)
	if err != nil {
		return nil, nil, err
	}
	var group errgroup.Group
	describe := sync.OnceFunc(func() { group.Go(func() error { return p.describe(n) }) })
	err = b.sorter.Sort(ctx, &n.Numbering, keepIndexes, describe, func(event int, stacks stacksort.Sorted) {
		p.Events[event].setStacks(stacks)
	})
	if err := cmp.Or(err, group.Wait()); err != nil {
		return nil, nil, err
	}
	return p, n, nil
}

// sortedSamples is Samples as the sorter leaves them.
type sortedSamples struct{ rows *stacksort.Rows }

func (s sortedSamples) Each(visit func(Sample)) error {
	return s.rows.Each(func(row stacksort.Row) { visit(Sample(row)) })
}
