package stacksort

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/internal/base/blob"
)

// A batch is the stacks that a Sorter's table held at one time. It is sorted
// into a run, and the runs of all batches are merged.
type batch struct {
	count  int
	chunks *blob.Tape // the table's arena; nil for the last batch, which stays there
	run    *blob.Tape // each entry's number and stack, in canonical order
	// indexes has each entry's number, and the index of its stack in its event.
	indexes *blob.Tape
}

// spill moves the table's stacks to a batch of their own.
func (s *Sorter) spill() error {
	spilled := &batch{count: s.table.count, chunks: s.scratch.NewTape()}
	for _, chunk := range s.table.chunks {
		if err := spilled.chunks.Append(bytesOf(chunk)); err != nil {
			return err
		}
	}
	s.batches = append(s.batches, spilled)
	s.table.reset()
	return nil
}

// load puts the stacks of a spilled batch in a, in place of what it has.
func (a *arena) load(chunks *blob.Tape) error {
	a.chunks = a.chunks[:0]
	for i := range chunks.Len() {
		chunk := a.addChunk()
		data, err := chunks.Read(i, bytesOf((*chunk)[:chunkWords]))
		if err != nil {
			return err
		}
		*chunk = (*chunk)[:len(data)/wordBytes]
	}
	return nil
}

// workers is how many batches are sorted at once, each in an arena of its own.
const workers = 2

// sortBatches gives every batch its run, and frees the table. Each worker calls
// idle when no batch is left for it.
func (s *Sorter) sortBatches(ctx context.Context, n *Numbering, idle func()) error {
	s.batches = append(s.batches, &batch{count: s.table.count})
	arenas := [workers]arena{s.table.arena}
	s.table = stackTable{}
	group, ctx := errgroup.WithContext(ctx)
	for worker := range arenas {
		group.Go(func() error {
			var items []sortItem
			for i := len(s.batches) - 1 - worker; i >= 0 && ctx.Err() == nil; i -= workers {
				items = slices.Grow(items[:0], s.batches[i].count)
				if err := s.sortBatch(s.batches[i], &arenas[worker], items, n); err != nil {
					return err
				}
			}
			arenas[worker] = arena{}
			idle()
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

func (s *Sorter) sortBatch(batch *batch, a *arena, items []sortItem, n *Numbering) (err error) {
	if batch.chunks != nil {
		if err := a.load(batch.chunks); err != nil {
			return err
		}
	}
	batch.chunks = nil
	items = a.renumber(n, items)
	sortStacks(a, items, n.FrameCount)
	batch.run, err = a.writeRun(items, newRecordWriter(s.scratch, s.segmentBytes))
	return err
}

// renumber gives the entries their canonical numbers, and appends an item for each.
func (a *arena) renumber(n *Numbering, items []sortItem) []sortItem {
	for c, chunk := range a.chunks {
		for at := 0; at < len(chunk); {
			e := firstEntry(chunk[at:])
			event, comm := n.Events[e[wordEvent]], n.Comms[e[wordComm]]
			e[wordEvent], e[wordComm] = event, comm
			frames := e[wordFrames:]
			for i, frame := range frames {
				frames[i] = n.Frames[frame]
			}
			items = append(items, sortItem{uint64(event)<<32 | uint64(comm), entryRef(c<<chunkBits | at)})
			at += len(e)
		}
	}
	return items
}

func (a *arena) writeRun(sorted []sortItem, w recordWriter) (*blob.Tape, error) {
	var last []uint32
	for i, item := range sorted {
		if i%groupSize == 0 {
			var fetched uint32
			for _, soon := range sorted[i:min(i+groupSize, len(sorted))] {
				fetched += a.prefetch(soon.at)
			}
			a.fetched += fetched
		}
		e := firstEntry(a.from(item.at))
		s := tapedStack{e[wordEvent:], commonPrefix(last, e[wordEvent:]), e.cost()}
		last = s.key
		w.Writer = binary.LittleEndian.AppendUint32(w.Writer, e[wordNumber])
		w.writeStack(&s)
	}
	return w.finish()
}

// A runCursor is a place in the run of one batch.
type runCursor struct {
	records recordReader
	stack   tapedStack // whose shared counts from the last stack that beat it
	number  uint32
	node    int // in the tournament
	ended   bool
	indexes recordWriter
}

func (c *runCursor) next() {
	c.ended = !c.records.more()
	if !c.ended {
		c.number = binary.LittleEndian.Uint32(c.records.Bytes(wordBytes))
		c.records.readStack(&c.stack)
	}
}

// play returns the cursor with the lesser stack, and the other. Both know how
// much they share with one lesser stack, so mostly no frame need be compared.
func play(a, b *runCursor) (winner, loser *runCursor) {
	switch {
	case a.ended:
		return b, a
	case b.ended, a.stack.shared > b.stack.shared:
		return a, b
	case a.stack.shared < b.stack.shared:
		return b, a
	}
	ours, theirs := a.stack.key[a.stack.shared:], b.stack.key[a.stack.shared:]
	n := commonPrefix(ours, theirs)
	if n < len(ours) && (n == len(theirs) || theirs[n] < ours[n]) {
		a, b = b, a
	}
	b.stack.shared += n
	return a, b
}

// A tournament merges runs, as Bingmann, Eberle and Sanders' LCP loser tree. The
// match at node i is between the winners of 2i and 2i+1, and run r is node len(runs)+r.
type tournament struct {
	runs   []runCursor
	losers []*runCursor // by node
}

// start returns the winner of a node.
func (t *tournament) start(node int) *runCursor {
	if node >= len(t.runs) {
		c := &t.runs[node-len(t.runs)]
		c.node = node
		c.next()
		return c
	}
	winner, loser := play(t.start(2*node), t.start(2*node+1))
	t.losers[node] = loser
	return winner
}

// advance moves the last winner on, and returns the next.
func (t *tournament) advance(c *runCursor) *runCursor {
	c.next()
	for node := c.node / 2; node > 0; node /= 2 {
		c, t.losers[node] = play(c, t.losers[node])
	}
	return c
}

// checkEvery is how many stacks pass between two looks at the context.
const checkEvery = 1 << 16

// mergeRuns passes each event's stacks to emit and, if asked, gives the batches their indexes.
func (s *Sorter) mergeRuns(ctx context.Context, frameCount int, keepIndexes bool, emit func(event int, stacks Sorted)) error {
	t := tournament{make([]runCursor, len(s.batches)), make([]*runCursor, len(s.batches))}
	for i, batch := range s.batches {
		t.runs[i] = runCursor{records: recordReader{tape: batch.run}, indexes: newRecordWriter(s.kept, s.segmentBytes)}
	}
	w := NewWriter(frameCount)
	for c := t.start(1); !c.ended; {
		event := c.stack.key[keyEvent]
		for n := 1; !c.ended && c.stack.key[keyEvent] == event; n++ {
			index := w.add(&c.stack)
			if keepIndexes {
				c.indexes.Writer = binary.LittleEndian.AppendUint64(c.indexes.Writer, uint64(c.number)<<32|uint64(index))
				c.indexes.endRecord()
			}
			if n%checkEvery == 0 && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			c = t.advance(c)
		}
		stacks, err := w.Finish()
		if err != nil {
			return err
		}
		emit(int(event), stacks)
	}
	for i, batch := range s.batches {
		indexes, err := t.runs[i].indexes.finish()
		if err := cmp.Or(t.runs[i].records.err, err); err != nil {
			return err
		}
		batch.run, batch.indexes = nil, indexes
	}
	return nil
}

// Indexes returns the index that each distinct stack has in its event, in the
// order in which they were first added. Sort must have kept them.
func (s *Sorter) Indexes() (indexes []uint32, err error) {
	for _, batch := range s.batches {
		if indexes, err = batch.appendIndexes(indexes); err != nil {
			return nil, err
		}
	}
	return indexes, nil
}

// appendIndexes appends the index that each of the batch's stacks got, by its number.
func (b *batch) appendIndexes(indexes []uint32) ([]uint32, error) {
	first := len(indexes)
	indexes = slices.Grow(indexes, b.count)[:first+b.count]
	r := recordReader{tape: b.indexes}
	for r.more() {
		pair := binary.LittleEndian.Uint64(r.Bytes(2 * wordBytes))
		indexes[first+int(pair>>32)] = uint32(pair)
	}
	return indexes, r.err
}
