package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"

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

// A Plan is the files that Carry removes.
type Plan struct {
	// notes are marks and receipts.
	entries, objects, notes []string
	// lists are the lists of files that lose their last entry.
	lists []object
	// Freed is the bytes of the objects.
	Freed int64
	// Orphans counts the profiles that have objects but no entry, and whose objects are kept.
	Orphans int
}

// PlanPrune plans the removal of entries, and of every object that is then of no
// use. It fails unless the archive looks whole: a damaged entry must not outlive
// sound ones, and a half-made copy must keep its objects. With dropOrphans, the
// user vouches that no entry is still to come.
func (a *Archive) PlanPrune(ctx context.Context, expired []Entry, dropOrphans bool) (Plan, error) {
	c, err := a.takeCensus(ctx, expired)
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
	plan, err := a.plan(ctx, c, slices.AppendSeq(strays, maps.Keys(c.released)))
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

// PlanRemoval plans the removal of entries, sound or not, and of the objects that
// only they need. While another entry is damaged, all objects are left to prune.
func (a *Archive) PlanRemoval(ctx context.Context, entries []Entry) (Plan, error) {
	c, err := a.takeCensus(ctx, entries)
	if err != nil {
		return Plan{}, err
	}
	if c.damage != nil {
		return a.plan(ctx, c, nil)
	}
	marked, err := a.pendingLists(ctx)
	if err != nil {
		return Plan{}, err
	}
	if _, err := a.spareOrphans(ctx, c, c.strays(), marked); err != nil {
		return Plan{}, err
	}
	return a.plan(ctx, c, slices.Collect(maps.Keys(c.released)))
}

// plan removes those of the objects that are not needed.
func (a *Archive) plan(ctx context.Context, c *census, hashes []string) (Plan, error) {
	var plan Plan
	removed := make(map[string]bool)
	for _, hash := range slices.Sorted(slices.Values(hashes)) {
		if size, ok := c.stored[hash]; ok && !c.needed[hash] {
			plan.objects, removed[hash] = append(plan.objects, objectName(hash)), true
			plan.Freed += size
		}
	}
	lists := make(map[object]bool)
	for _, e := range c.going {
		plan.entries = append(plan.entries, entryName(e.ID))
		if _, isStored := c.stored[e.Files.Hash]; isStored && !c.needed[e.Files.Hash] {
			lists[e.Files] = true
		}
		if removed[e.Files.Hash] {
			plan.notes = append(plan.notes, pendingName(e.Files.Hash))
		}
	}
	plan.lists = slices.Collect(maps.Keys(lists))
	void, err := a.receiptsOtherThan(ctx, c.staying)
	plan.notes = append(plan.notes, void...)
	return plan, err
}

// Carry removes entries, and then objects. The archive must have been open for
// Pruning since the plan was made.
func (a *Archive) Carry(ctx context.Context, plan Plan) error {
	// A full disk must not stop the command that frees space.
	err := a.markPending(ctx, plan.lists...)
	if err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return err
	}
	// The entries are synced even if none goes: a killed prune's removals may not be on disk yet.
	for _, names := range [][]string{plan.entries, plan.objects, plan.notes} {
		if err := a.lock.Confirm(ctx); err != nil {
			return err
		}
		if err := a.lock.Remove(ctx, names...); err != nil {
			return err
		}
		if err := a.lock.Sync(ctx, entryName("")); err != nil {
			return err
		}
	}
	return nil
}
