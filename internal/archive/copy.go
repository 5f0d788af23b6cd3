package archive

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// copyWidth is how many entries are copied at once. Each moves its own objects in parallel.
const copyWidth = 8

// A CopyResult is what CopyTo did.
type CopyResult struct {
	// Copied has the entries that the target lacked, in whole or in part.
	Copied []Entry
	// Damaged has those that could not be read whole, and were left out.
	Damaged, DamagedAcceptances []Damage
}

// CopyTo gives another archive those of the entries that it lacks, with the same
// bytes, and their pins, acceptances and receipts. Every object is checked on the way.
func (a *Archive) CopyTo(ctx context.Context, to *Archive, entries []Entry) (CopyResult, error) {
	c, err := newCopier(ctx, a, to)
	if err != nil {
		return CopyResult{}, err
	}
	if err := c.copyPins(ctx, entries); err != nil { // first, so that a copy that is cut off leaves no entry without its pin
		return CopyResult{}, err
	}

	copied, causes := make([]bool, len(entries)), make([]error, len(entries))
	err = parallel.For(ctx, copyWidth, len(entries), func(i int) (err error) {
		copied[i], err = c.copy(ctx, entries[i])
		if unread, ok := errors.AsType[*EntryError](err); ok {
			causes[i], err = unread.Err, nil
		}
		return err
	})
	var done CopyResult
	for i, e := range entries {
		if causes[i] != nil {
			done.Damaged = append(done.Damaged, Damage{e, causes[i]})
		} else if copied[i] {
			done.Copied = append(done.Copied, e)
		}
	}
	if err != nil {
		return done, err
	}
	done.DamagedAcceptances, err = c.copyAcceptances(ctx, entries)
	if err != nil {
		return done, err
	}
	return done, c.copyReceipts(ctx, entries)
}

// copyReceipts lets an ingest into the target know the logs of the entries, and those that the user removed.
func (c *copier) copyReceipts(ctx context.Context, entries []Entry) error {
	receipts, err := c.from.allReceipts(ctx)
	if err != nil || len(receipts) == 0 {
		return err
	}
	removed, err := c.from.tombstones(ctx)
	if err != nil {
		return err
	}
	present, err := c.from.historyFiles(ctx)
	if err != nil {
		return err
	}
	selected, lacking := idsOf(entries), make(map[string]bool)
	for _, r := range receipts {
		_, isPresent := present[r.ID]
		switch {
		case selected[r.ID]:
			lacking[r.name()] = true
		case removed[r.ID] && !isPresent:
			lacking[r.name()], lacking[tombstoneName(r.ID)] = true, true
		}
	}
	for _, dir := range []string{receiptsDir, removedDir} {
		files, err := c.to.files.List(ctx, dir)
		if err != nil {
			return err
		}
		for _, file := range files {
			delete(lacking, file.Name)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	if err := c.to.writeFormat(ctx); err != nil {
		return err
	}
	return c.to.putEmpty(ctx, slices.Collect(maps.Keys(lacking))...)
}

type copier struct {
	from, to *Archive
	// theirs and stored are the entries and the objects that the target had at the start.
	theirs map[string]Entry
	stored map[string]int64
	// original has the sizes of the source's objects, if the target is a bucket.
	original       map[string]int64
	checked, moved parallel.Once[object]
}

func newCopier(ctx context.Context, from, to *Archive) (*copier, error) {
	theirs, _, err := to.History(ctx)
	if err != nil {
		return nil, err
	}
	c := &copier{from: from, to: to, theirs: make(map[string]Entry)}
	for _, e := range theirs {
		c.theirs[e.ID] = e
	}
	c.stored, err = to.storedObjects(ctx)
	if err == nil && to.files.Remote() && len(c.stored) > 0 {
		c.original, err = from.storedObjects(ctx)
	}
	return c, err
}

// lacking returns the objects of a known entry that the target did not have whole. A
// bucket's are read only if their sizes differ from the source's, or each copy would download it.
func (c *copier) lacking(ctx context.Context, objects []object) (lacking []object, err error) {
	for _, o := range objects {
		err := c.checked.Do(o, func() error {
			switch c.stored[o.Hash] {
			case 0:
				return o.missing()
			case c.original[o.Hash]:
				return nil
			}
			return c.to.check(ctx, o)
		})
		if isDamage(err) {
			lacking = append(lacking, o)
		} else if err != nil {
			return nil, err
		}
	}
	return lacking, nil
}

// copy reports whether the target has changed. A failure to read is an EntryError.
func (c *copier) copy(ctx context.Context, e Entry) (bool, error) {
	objects, err := c.from.objectsOf(ctx, e)
	if err != nil {
		return false, entryError(e, err)
	}
	old, isKnown := c.theirs[e.ID]
	isKnown = isKnown && (e.IsPruned() || !old.IsPruned())
	switch {
	case e.IsPruned() && isKnown && old.Totals != e.Totals:
		return false, nil
	case isKnown && !e.IsPruned() && (old.Files != e.Files || old.Totals != e.Totals || old.Commit == "" && e.Commit != ""):
		return c.addTo(ctx, e)
	case isKnown: // another tool's copy may have stopped half way
		lacking, err := c.lacking(ctx, objects)
		if len(lacking) == 0 {
			return false, err
		}
		return true, c.moveAll(ctx, c.to, e, lacking)
	case e.IsPruned():
		return true, c.copyPruned(ctx, e)
	}
	text, err := e.encode()
	if err != nil {
		return false, err
	}
	err = c.to.publish(ctx, e, "", text, func(to *Archive) error { return c.moveAll(ctx, to, e, objects) })
	if errors.Is(err, backend.ErrChanged) { // it has a damaged one, or another job was quicker
		return c.addTo(ctx, e)
	}
	return err == nil, err
}

// copyPruned writes the totals, and then the file that refers to them.
func (c *copier) copyPruned(ctx context.Context, e Entry) error {
	if err := c.moveAll(ctx, c.to, e, []object{e.Totals}); err != nil {
		return err
	}
	return c.to.writeHistory(ctx, Plan{pruned: []Entry{e}})
}

// addTo leaves the target with the better of its own copy of a night and this one.
func (c *copier) addTo(ctx context.Context, e Entry) (bool, error) {
	dir, err := c.from.Profile(ctx, e)
	if err != nil {
		return false, err
	}
	fresh, err := newCandidate(e, dir)
	if err != nil {
		return false, entryError(e, err)
	}
	done, err := c.to.add(ctx, fresh, e.ID)
	return done.IsNew || done.Repaired || len(done.Gained) > 0, err
}

func (c *copier) moveAll(ctx context.Context, to *Archive, e Entry, objects []object) error {
	if to != c.to { // under a new lock, nothing that was seen before holds
		return to.ensure(ctx, objects, func(o object) error { return c.move(ctx, to, e, o) })
	}
	err := parallel.For(ctx, remoteRequests/copyWidth, len(objects), func(i int) error {
		return c.moved.Do(objects[i], func() error {
			if c.stored[objects[i].Hash] > 0 {
				if has, err := to.has(ctx, objects[i]); has || err != nil {
					return err
				}
			}
			return c.move(ctx, to, e, objects[i])
		})
	})
	if err != nil {
		return err
	}
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = o.name()
	}
	return to.lock.Sync(ctx, names...)
}

func (c *copier) move(ctx context.Context, to *Archive, e Entry, o object) error {
	packed, err := new(blob.Spool).Record(c.from.packed(ctx, o).Copy)
	if err == nil {
		err = o.unpack(packed).Copy(io.Discard)
	}
	if err != nil {
		return entryError(e, err)
	}
	return to.lock.Put(ctx, o.name(), packed)
}
