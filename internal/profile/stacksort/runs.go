package stacksort

import (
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
