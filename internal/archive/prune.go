package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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

// A Plan is the changes that Apply makes.
type Plan struct {
	// Removed has the entries that are removed, and the pruned ones that leave the history.
	Removed []Entry
	// pruned has the pruned form of the removed entries whose totals stay.
	pruned []Entry
	// tombstones are written, and the others removed. markers are pending marks and receipts.
	tombstones, history, entries, objects, markers []string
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
// user confirms that no entry is still to come.
func (a *Archive) PlanPrune(ctx context.Context, p Policy, history []Entry, now time.Time, dropOrphans bool) (Plan, error) {
	expired, err := a.expire(ctx, p, history, now)
	if err != nil {
		return Plan{}, err
	}
	inv, err := a.takeInventory(ctx, expired.removed, expired.pruned)
	if err != nil {
		return Plan{}, err
	}
	if err := a.checkWhole(ctx, inv); err != nil {
		return Plan{}, err
	}
	marked, err := a.pendingLists(ctx)
	if err != nil {
		return Plan{}, err
	}
	unreferenced, orphans := inv.unreferenced(), 0
	switch {
	case dropOrphans:
	case len(inv.removed)+len(inv.kept) > 0:
		orphans, err = a.keepOrphans(ctx, inv, unreferenced, marked)
	case len(marked) > 0: // the first add was killed, or so it seems
		return Plan{}, nil
	case len(unreferenced) > 0:
		err = &NotWholeError{}
	}
	if err != nil {
		return Plan{}, err
	}
	if orphans > 0 {
		unreferenced, marked = nil, nil
	}
	plan, err := a.plan(ctx, inv, slices.AppendSeq(unreferenced, maps.Keys(inv.released)), false)
	for hash := range marked {
		plan.markers = append(plan.markers, pendingName(hash))
	}
	plan.Orphans = orphans
	return plan, err
}

// checkWhole also reads the objects of a folder, if entries are to go. Those of a
// bucket are only looked for, or each prune would download the archive.
func (a *Archive) checkWhole(ctx context.Context, inv *inventory) error {
	if inv.damage != nil {
		return &NotWholeError{inv.damage.ID, inv.damage.Cause}
	}
	if len(inv.removed) == 0 || a.files.Remote() {
		return nil
	}
	var checked parallel.Once[object]
	return parallel.For(ctx, a.concurrency(), len(inv.kept), func(i int) error {
		if err := a.checkEntry(ctx, inv.kept[i], &checked); err != nil {
			return &NotWholeError{inv.kept[i].ID, err}
		}
		return nil
	})
}

// keepOrphans counts the orphans among the unreferenced objects, and notes what they need.
func (a *Archive) keepOrphans(ctx context.Context, inv *inventory, unreferenced []string, marked map[string]bool) (int, error) {
	const maxPackedList = 16 << 20
	suspects := slices.DeleteFunc(slices.Clone(unreferenced), func(hash string) bool { return marked[hash] || inv.stored[hash] > maxPackedList })
	orphans, files, err := a.orphanFiles(ctx, suspects)
	for _, f := range files {
		inv.needed[f.Hash] = true
	}
	return orphans, err
}

// PlanRemoval plans the removal of entries, sound, damaged or pruned, and of the objects that
// only they need. While another entry is damaged, all objects are left to prune.
func (a *Archive) PlanRemoval(ctx context.Context, entries []Entry) (Plan, error) {
	if err := a.checkUnpinned(ctx, entries); err != nil {
		return Plan{}, err
	}
	inv, err := a.takeInventory(ctx, entries, nil)
	if err != nil {
		return Plan{}, err
	}
	if inv.damage != nil {
		return a.plan(ctx, inv, nil, true)
	}
	marked, err := a.pendingLists(ctx)
	if err != nil {
		return Plan{}, err
	}
	if _, err := a.keepOrphans(ctx, inv, inv.unreferenced(), marked); err != nil {
		return Plan{}, err
	}
	return a.plan(ctx, inv, slices.Collect(maps.Keys(inv.released)), true)
}

// plan removes those of the objects that are not needed. Tombstones, if asked for, keep
// the removed entries' logs from being ingested again.
func (a *Archive) plan(ctx context.Context, inv *inventory, hashes []string, withTombstones bool) (Plan, error) {
	plan := Plan{Removed: inv.removed, pruned: inv.pruned}
	isFreed := make(map[string]bool)
	for _, hash := range slices.Sorted(slices.Values(hashes)) {
		if size, ok := inv.stored[hash]; ok && !inv.needed[hash] {
			plan.objects, isFreed[hash] = append(plan.objects, objectName(hash)), true
			plan.Freed += size
		}
	}
	lists := make(map[object]bool)
	for _, e := range inv.removed {
		if !e.IsPruned() {
			plan.entries = append(plan.entries, entryName(e.ID))
		}
		if _, isStored := inv.stored[e.Files.Hash]; isStored && !inv.needed[e.Files.Hash] {
			lists[e.Files] = true
		}
		if isFreed[e.Files.Hash] {
			plan.markers = append(plan.markers, pendingName(e.Files.Hash))
		}
	}
	plan.lists = slices.Collect(maps.Keys(lists))
	keptFiles := make(map[string]string) // by ID
	for _, e := range slices.Concat(inv.kept, inv.pruned) {
		keptFiles[e.ID] = e.name()
	}
	history, err := a.entryFiles(ctx, historyDir)
	if err != nil {
		return Plan{}, err
	}
	for id, file := range history {
		if keptFiles[id] != file.Name && !inv.unreadable[id] {
			plan.history = append(plan.history, file.Name)
		}
	}
	return plan, a.planReceipts(ctx, &plan, keptFiles, withTombstones)
}

// planReceipts keeps a receipt for as long as its entry, its totals or its tombstone.
func (a *Archive) planReceipts(ctx context.Context, plan *Plan, keptFiles map[string]string, withTombstones bool) error {
	receipts, err := a.allReceipts(ctx)
	if err != nil {
		return err
	}
	hasTombstone, err := a.tombstones(ctx)
	removed := idsOf(plan.Removed)
	for _, r := range receipts {
		switch {
		case keptFiles[r.ID] != "" || hasTombstone[r.ID]:
		case withTombstones && removed[r.ID]:
			plan.tombstones, hasTombstone[r.ID] = append(plan.tombstones, tombstoneName(r.ID)), true
		default:
			plan.markers = append(plan.markers, r.name())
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

// Apply writes the pruned entries and tombstones, then removes the entries, and then their
// objects. The archive must have been open for Pruning since the plan was made.
func (a *Archive) Apply(ctx context.Context, plan Plan) error {
	// A full disk must not stop the command that frees space, so what does not fit is written last.
	if err := a.markPending(ctx, plan.lists...); err != nil && !isDiskFull(err) {
		return err
	}
	unwritten := a.writeHistory(ctx, plan)
	if unwritten != nil && !isDiskFull(unwritten) {
		return unwritten
	}
	// The folders are synced even if no entry goes: a killed prune's removals may not be on disk yet.
	for _, names := range [][]string{plan.history, plan.entries, plan.objects, plan.markers} {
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
		return a.writeHistory(ctx, plan)
	}
	return nil
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// writeHistory writes a plan's pruned entries and tombstones.
func (a *Archive) writeHistory(ctx context.Context, plan Plan) error {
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
	if err := parallel.For(ctx, a.concurrency(), len(plan.pruned), func(i int) error { return a.putPruned(ctx, plan.pruned[i]) }); err != nil {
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
