package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// A NotWholeError says why nothing was removed. ID is "" if there is no entry at all.
type NotWholeError struct {
	ID    string
	Cause error
}

func (e *NotWholeError) Error() string {
	if e.ID == "" {
		return "the archive has objects but no entries, as a half-made copy does; nothing was removed"
	}
	return fmt.Sprintf("entry %s: %v; nothing was removed", e.ID, e.Cause)
}

// A Plan is the changes that Carry makes.
type Plan struct {
	// Going has the entries that are removed, and the pruned ones that leave the history.
	Going []Entry
	// pruned has what is to be left of entries for trends.
	pruned []Entry
	// tombstones are written, and the others removed. notes are marks and receipts.
	tombstones, history, entries, objects, notes []string
	// lists are the lists of files that lose their last entry.
	lists []object
	// Freed is the bytes of the objects.
	Freed int64
	// Orphans counts the profiles that have objects but no entry, and whose objects are kept.
	Orphans int
}

// PlanPrune plans the removal of what a policy does not keep of a history, and of
// every object that is then of no use.
//
// It fails unless the archive looks whole: a damaged entry must not outlive
// sound ones, and a half-made copy must keep its objects. With dropOrphans, the
// user vouches that no entry is still to come.
func (a *Archive) PlanPrune(ctx context.Context, p Policy, history []Entry, now time.Time, dropOrphans bool) (Plan, error) {
	expired, err := a.expire(ctx, p, history, now)
	if err != nil {
		return Plan{}, err
	}
	c, err := a.takeCensus(ctx, expired.going, expired.pruned)
	if err != nil {
		return Plan{}, err
	}
	if err := a.checkWhole(ctx, c); err != nil {
		return Plan{}, err
	}
	marked, err := a.pendingLists(ctx)
	if err != nil {
		return Plan{}, err
	}
	strays, orphans := c.strays(), 0
	switch {
	case dropOrphans:
	case len(c.going)+len(c.staying) > 0:
		orphans, err = a.spareOrphans(ctx, c, strays, marked)
	case len(marked) > 0: // the first add was killed, or so it seems
		return Plan{}, nil
	case len(strays) > 0:
		err = &NotWholeError{}
	}
	if err != nil {
		return Plan{}, err
	}
	if orphans > 0 {
		strays, marked = nil, nil
	}
	plan, err := a.plan(ctx, c, slices.AppendSeq(strays, maps.Keys(c.released)), false)
	for hash := range marked {
		plan.notes = append(plan.notes, pendingName(hash))
	}
	plan.Orphans = orphans
	return plan, err
}

// checkWhole also reads the objects of a folder, if entries are to go. Those of a
// bucket are only looked for, or each prune would download the archive.
func (a *Archive) checkWhole(ctx context.Context, c *census) error {
	if c.damage != nil {
		return &NotWholeError{c.damage.ID, c.damage.Cause}
	}
	if len(c.going) == 0 || a.files.Remote() {
		return nil
	}
	var checked parallel.Once[object]
	return parallel.For(ctx, a.width(), len(c.staying), func(i int) error {
		if err := a.checkEntry(ctx, c.staying[i], &checked); err != nil {
			return &NotWholeError{c.staying[i].ID, err}
		}
		return nil
	})
}

// spareOrphans counts the orphans among the strays, and notes what they need.
func (a *Archive) spareOrphans(ctx context.Context, c *census, strays []string, marked map[string]bool) (int, error) {
	const maxPackedList = 16 << 20
	suspects := slices.DeleteFunc(slices.Clone(strays), func(hash string) bool { return marked[hash] || c.stored[hash] > maxPackedList })
	orphans, files, err := a.orphanFiles(ctx, suspects)
	for _, f := range files {
		c.needed[f.Hash] = true
	}
	return orphans, err
}

// PlanRemoval plans the removal of entries, sound, damaged or pruned, and of the objects that
// only they need. While another entry is damaged, all objects are left to prune.
func (a *Archive) PlanRemoval(ctx context.Context, entries []Entry) (Plan, error) {
	c, err := a.takeCensus(ctx, entries, nil)
	if err != nil {
		return Plan{}, err
	}
	if c.damage != nil {
		return a.plan(ctx, c, nil, true)
	}
	marked, err := a.pendingLists(ctx)
	if err != nil {
		return Plan{}, err
	}
	if _, err := a.spareOrphans(ctx, c, c.strays(), marked); err != nil {
		return Plan{}, err
	}
	return a.plan(ctx, c, slices.Collect(maps.Keys(c.released)), true)
}

// plan removes those of the objects that are not needed. With isFinal, the going
// entries' logs are not to be ingested again.
func (a *Archive) plan(ctx context.Context, c *census, hashes []string, isFinal bool) (Plan, error) {
	plan := Plan{Going: c.going, pruned: c.pruned}
	removed := make(map[string]bool)
	for _, hash := range slices.Sorted(slices.Values(hashes)) {
		if size, ok := c.stored[hash]; ok && !c.needed[hash] {
			plan.objects, removed[hash] = append(plan.objects, objectName(hash)), true
			plan.Freed += size
		}
	}
	lists := make(map[object]bool)
	for _, e := range c.going {
		if !e.IsPruned() {
			plan.entries = append(plan.entries, entryName(e.ID))
		}
		if _, isStored := c.stored[e.Files.Hash]; isStored && !c.needed[e.Files.Hash] {
			lists[e.Files] = true
		}
		if removed[e.Files.Hash] {
			plan.notes = append(plan.notes, pendingName(e.Files.Hash))
		}
	}
	plan.lists = slices.Collect(maps.Keys(lists))
	remains := make(map[string]string) // the file that each ID is left with
	for _, e := range slices.Concat(c.staying, c.pruned) {
		remains[e.ID] = e.name()
	}
	history, err := a.entryFiles(ctx, historyDir)
	if err != nil {
		return Plan{}, err
	}
	for id, file := range history {
		if remains[id] != file.Name && !c.unreadable[id] {
			plan.history = append(plan.history, file.Name)
		}
	}
	return plan, a.planReceipts(ctx, &plan, remains, isFinal)
}

// planReceipts keeps a receipt for as long as its entry, its totals or its tombstone.
func (a *Archive) planReceipts(ctx context.Context, plan *Plan, remains map[string]string, isFinal bool) error {
	receipts, err := a.allReceipts(ctx)
	if err != nil {
		return err
	}
	buried, err := a.tombstones(ctx)
	going := idsOf(plan.Going)
	for _, r := range receipts {
		switch {
		case remains[r.ID] != "" || buried[r.ID]:
		case isFinal && going[r.ID]:
			plan.tombstones, buried[r.ID] = append(plan.tombstones, tombstoneName(r.ID)), true
		default:
			plan.notes = append(plan.notes, r.name())
		}
	}
	return err
}

func idsOf(entries []Entry) map[string]bool {
	ids := make(map[string]bool, len(entries))
	for _, e := range entries {
		ids[e.ID] = true
	}
	return ids
}

// Carry writes what is to be left of entries, then removes them, and then their
// objects. The archive must have been open for Pruning since the plan was made.
func (a *Archive) Carry(ctx context.Context, plan Plan) error {
	// A full disk must not stop the command that frees space, so what does not fit is written last.
	if err := a.markPending(ctx, plan.lists...); err != nil && !isDiskFull(err) {
		return err
	}
	unwritten := a.writeRemains(ctx, plan)
	if unwritten != nil && !isDiskFull(unwritten) {
		return unwritten
	}
	// The folders are synced even if no entry goes: a killed prune's removals may not be on disk yet.
	for _, names := range [][]string{plan.history, plan.entries, plan.objects, plan.notes} {
		if err := a.lock.Confirm(ctx); err != nil {
			return err
		}
		if err := a.lock.Remove(ctx, names...); err != nil {
			return err
		}
		if err := a.lock.Sync(ctx, entryName(""), prunedName("")); err != nil {
			return err
		}
	}
	if unwritten != nil {
		return a.writeRemains(ctx, plan)
	}
	return nil
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// writeRemains writes a plan's pruned entries and tombstones.
func (a *Archive) writeRemains(ctx context.Context, plan Plan) error {
	if len(plan.pruned)+len(plan.tombstones) == 0 {
		return nil
	}
	if err := a.writeFormat(ctx); err != nil {
		return err
	}
	if err := a.putEmpty(ctx, plan.tombstones...); err != nil {
		return err
	}
	if err := a.lock.Confirm(ctx); err != nil {
		return err
	}
	if err := parallel.For(ctx, a.width(), len(plan.pruned), func(i int) error { return a.putPruned(ctx, plan.pruned[i]) }); err != nil {
		return err
	}
	return a.lock.Sync(ctx, prunedName(""), tombstoneName(""))
}

func (a *Archive) putPruned(ctx context.Context, e Entry) error {
	text, err := e.encode()
	if err != nil {
		return err
	}
	return a.lock.Put(ctx, e.name(), blob.Bytes(text))
}

// A census is what an archive holds, and what it would need without some entries.
type census struct {
	going, pruned, staying []Entry
	// stored has the size of each object that is there, by hash.
	stored map[string]int64
	// needed has the objects of the entries that stay, and released those of the others.
	needed, released map[string]bool
	// unreadable has the IDs of the entries that stay and whose own files are damaged.
	unreadable map[string]bool
	// damage is an entry that stays and whose objects are not all known, or not all there.
	damage *Damage
}

// takeCensus takes the entries that go, and what is to be left of those that are pruned.
func (a *Archive) takeCensus(ctx context.Context, going, pruned []Entry) (*census, error) {
	entries, damaged, err := a.History(ctx)
	if err != nil {
		return nil, err
	}
	goes := idsOf(going)
	c := &census{going: going, pruned: pruned, needed: make(map[string]bool), released: make(map[string]bool), unreadable: make(map[string]bool)}
	c.staying = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return goes[e.ID] })
	for _, d := range damaged {
		if !goes[d.ID] {
			c.staying = append(c.staying, d.Entry)
			c.unreadable[d.ID] = true
			c.note(d)
		}
	}
	for _, e := range pruned {
		c.needed[e.Totals.Hash] = true
	}
	c.stored, err = a.storedObjects(ctx)
	if err != nil {
		return nil, err
	}

	var mu sync.Mutex
	err = parallel.For(ctx, a.width(), len(entries), func(i int) error {
		objects, err := a.objectsAmong(ctx, entries[i], c.stored)
		if isOutage(err) {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if goes[entries[i].ID] {
			c.release(objects)
		} else {
			c.need(entries[i], objects, err)
		}
		return nil
	})
	return c, err
}

func (c *census) release(objects []object) {
	for _, o := range objects {
		c.released[o.Hash] = true
	}
}

func (c *census) need(e Entry, objects []object, err error) {
	for _, o := range objects {
		c.needed[o.Hash] = true
	}
	if err != nil {
		c.note(Damage{e, err})
	}
}

// note keeps the damage with the lowest ID, so that every run names the same.
func (c *census) note(d Damage) {
	if c.damage == nil || d.ID < c.damage.ID {
		c.damage = &d
	}
}

// strays returns the objects that no entry has, whether it goes or stays.
func (c *census) strays() (hashes []string) {
	for hash := range c.stored {
		if !c.needed[hash] && !c.released[hash] {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}
