package archive

import (
	"context"

	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// A VerifyResult is what Verify found.
type VerifyResult struct {
	// Entries counts those that are Pruned too.
	Entries, Pruned, Objects    int
	Damaged, DamagedAcceptances []Damage
	// Unused counts the objects that no entry needs, such as a killed add leaves.
	Unused int
}

// Verify reads every acceptance, every entry and every object that one needs, past any cache.
func (a *Archive) Verify(ctx context.Context) (VerifyResult, error) {
	a = &Archive{files: a.files}
	entries, damaged, err := a.History(ctx)
	if err != nil {
		return VerifyResult{}, err
	}
	var checked parallel.Once[object]
	causes := make([]error, len(entries))
	err = parallel.For(ctx, a.concurrency(), len(entries), func(i int) error {
		causes[i] = a.checkEntry(ctx, entries[i], &checked)
		if isOutage(causes[i]) {
			return causes[i]
		}
		return nil
	})
	if err != nil {
		return VerifyResult{}, err
	}
	h := VerifyResult{Entries: len(entries) + len(damaged), Objects: len(checked.Keys()), Damaged: damaged}
	h.Pruned = len(filter(entries, Entry.IsPruned))
	for i, cause := range causes {
		if cause != nil {
			h.Damaged = append(h.Damaged, Damage{entries[i], cause})
		}
	}
	_, h.DamagedAcceptances, err = a.Acceptances(ctx)
	if err != nil {
		return h, err
	}
	unused, err := a.storedObjects(ctx)
	for _, o := range checked.Keys() {
		delete(unused, o.Hash)
	}
	h.Unused = len(unused)
	return h, err
}

// checkEntry returns the first thing that is wrong with an entry's objects.
func (a *Archive) checkEntry(ctx context.Context, e Entry, checked *parallel.Once[object]) error {
	objects, first := a.objectsOf(ctx, e)
	for _, o := range objects {
		if isOutage(first) {
			break
		}
		err := checked.Do(o, func() error { return a.check(ctx, o) })
		if first == nil || isOutage(err) {
			first = err
		}
	}
	return first
}
