package collect

import (
	"sync"
	"sync/atomic"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// batchWords is large enough that handing a batch over costs nothing to speak of.
const batchWords = 1 << 15

// A stackCounter fills a stackTable on a goroutine of its own, since looking
// stacks up takes as long as making them.
type stackCounter struct {
	table       *stackTable
	batch       []uint64
	full, empty chan []uint64
	pending     sync.WaitGroup
	bytes       atomic.Int64 // of the table, a batch or two ago
}

func newStackCounter() *stackCounter {
	const spareBatches = 3
	c := &stackCounter{table: &stackTable{}, full: make(chan []uint64, spareBatches+1), empty: make(chan []uint64, spareBatches+1)}
	for range spareBatches {
		c.empty <- nil
	}
	go func() {
		for batch := range c.full {
			c.table.add(batch)
			c.bytes.Store(c.table.bytes)
			c.empty <- batch[:0]
			c.pending.Done()
		}
	}()
	return c
}

func (c *stackCounter) close() { close(c.full) }

// start begins a sample's entry, and returns the batch for its frames to be appended to.
func (c *stackCounter) start() []uint64 { return append(c.batch, 1, 0, 0) }

// finish counts the sample whose frames end batch, and reports whether the table has outgrown budget.
func (c *stackCounter) finish(batch []uint64, owner stackOwner, weight uint64, budget int64) bool {
	entry := batch[len(c.batch):]
	entry[entryHead], entry[entryWeight] = owner.head(len(entry)-entryFrames), weight
	if c.batch = batch; len(batch) < batchWords {
		return false
	}
	c.send()
	return c.bytes.Load() > budget
}

func (c *stackCounter) send() {
	c.pending.Add(1)
	c.full <- c.batch
	c.batch = <-c.empty
}

// drain calls visit for each stack, and leaves the table empty.
func (c *stackCounter) drain(visit func(stackOwner, []frame, profile.Cost)) {
	c.send()
	c.pending.Wait()
	c.table.drain(visit)
	c.bytes.Store(0)
}
