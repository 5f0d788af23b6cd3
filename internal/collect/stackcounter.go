package collect

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// A stackCounter numbers the frames of samples and gives them to a Builder. That
// works on a goroutine of its own, since it takes as long as making the stacks.
type stackCounter struct {
	frames      []frame // of the samples in batch, each innermost first
	locations   locationSet
	batch       batch // being filled
	full, empty chan batch
	done        chan struct{}
	hasTimeline bool
}

// A batch is samples, and the IDs of their frames.
type batch struct {
	samples []sample
	ids     []profile.LocationID
	err     error // of the Builder, on the way back
}

type sample struct {
	profile.Moment
	period        uint64
	counter, comm uint32
	end           int // of its frames
}

// These are large enough that handing a batch over costs nothing to speak of.
const batchFrames, batchSamples = 1 << 14, 1 << 11

func newStackCounter(builder *profile.Builder, hasTimeline bool) *stackCounter {
	const spareBatches = 31 // enough to go on while the Builder spills
	full, empty, done := make(chan batch, spareBatches+1), make(chan batch, spareBatches+1), make(chan struct{})
	for range spareBatches {
		empty <- batch{samples: make([]sample, 0, batchSamples)}
	}
	go func() { // it reads nothing of the stackCounter, whose cache lines the pass keeps writing
		defer close(done)
		var leaves leafCosts
		for b := range full {
			b.count(builder, hasTimeline, &leaves)
			empty <- batch{b.samples[:0], b.ids[:0], builder.Err()}
		}
		for id := range leaves {
			leaves.flush(builder, profile.LocationID(id))
		}
	}()
	return &stackCounter{full: full, empty: empty, done: done, hasTimeline: hasTimeline}
}

// add takes the sample whose frames were last appended to c.frames.
func (c *stackCounter) add(counter int, comm uint32, period uint64, at profile.Moment) error {
	b := &c.batch
	b.samples = append(b.samples, sample{})
	s := &b.samples[len(b.samples)-1] // a literal would be built and then copied, which stalls the CPU
	s.Moment, s.period, s.counter, s.comm, s.end = at, period, uint32(counter), comm, len(c.frames)
	if len(c.frames) < batchFrames && len(b.samples) < batchSamples {
		return nil
	}
	c.send()
	*b = <-c.empty
	return b.err
}

func (c *stackCounter) send() {
	c.batch.ids, c.frames = c.locations.appendIDs(c.batch.ids, c.frames), c.frames[:0]
	c.full <- c.batch
}

// finish gives every frame its ID, and lets the goroutine end.
func (c *stackCounter) finish() {
	c.send()
	close(c.full)
	c.batch, c.empty = batch{}, nil
}

// wait returns once the Builder has every sample.
func (c *stackCounter) wait() { <-c.done }

func (b batch) count(builder *profile.Builder, hasTimeline bool, leaves *leafCosts) {
	start := 0
	for i := range b.samples {
		s := &b.samples[i]
		frames := b.ids[start:s.end]
		start = s.end
		if len(frames) == 1 && !hasTimeline {
			leaves.add(builder, frames[0], s)
			continue
		}
		slices.Reverse(frames)
		var stack profile.Stack // filled in place, as in add
		stack.Comm, stack.Frames, stack.Samples, stack.Weight = s.comm, frames, 1, s.period
		if hasTimeline {
			builder.AddSample(int(s.counter), stack, s.Moment)
		} else {
			builder.AddStack(int(s.counter), stack)
		}
	}
}

// leafCosts adds up stacks of one frame by location, before they go to a Builder.
// An address mostly belongs to one program, so this spares most samples of a
// flat profile the search for their stack.
type leafCosts []leafCost

type leafCost struct {
	counter, comm uint32
	profile.Cost
}

func (l *leafCosts) add(builder *profile.Builder, id profile.LocationID, s *sample) {
	if int(id) >= len(*l) {
		*l = append(*l, make(leafCosts, id+1)...) // which doubles it
	}
	leaf := &(*l)[id]
	if leaf.counter != s.counter || leaf.comm != s.comm {
		l.flush(builder, id)
		leaf.counter, leaf.comm = s.counter, s.comm
	}
	leaf.Add(profile.Cost{Samples: 1, Weight: s.period})
}

func (l *leafCosts) flush(builder *profile.Builder, id profile.LocationID) {
	if leaf := &(*l)[id]; leaf.Samples > 0 {
		builder.AddStack(int(leaf.counter), profile.Stack{Comm: leaf.comm, Frames: []profile.LocationID{id}, Cost: leaf.Cost})
		leaf.Cost = profile.Cost{}
	}
}
