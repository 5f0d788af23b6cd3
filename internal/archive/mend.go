package archive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A PoorerCopyError says that a damaged entry was left as it is, since it still
// has names that the new copy lacks.
type PoorerCopyError struct{ ID string }

func (e *PoorerCopyError) Error() string {
	return fmt.Sprintf("entry %s is damaged, and mending it from this copy would lose function names that it still has", e.ID)
}

// mend reads an entry's objects, and writes again the damaged ones that the new
// copy has too. It returns the others.
func (a *Archive) mend(ctx context.Context, e Entry, fresh candidate) (lost []object, mended bool, err error) {
	var mu sync.Mutex
	damaged := make(map[object]bool) // true if it was written again
	mendOne := func(o object) error {
		if err := a.check(ctx, o); !isDamage(err) {
			return err
		}
		_, canMend := fresh.contents[o]
		mu.Lock()
		damaged[o] = canMend
		mu.Unlock()
		if !canMend {
			return nil
		}
		if err := a.upload(ctx, fresh)(o); err != nil {
			return err
		}
		return a.lock.Sync(ctx, o.name())
	}
	if err := mendOne(e.Files); err != nil {
		return nil, false, err
	}
	objects, err := a.objectsOf(ctx, e)
	if err != nil && !isDamage(err) {
		return nil, false, err
	}
	others := objects[1:]
	if err := parallel.For(ctx, a.width(), len(others), func(i int) error { return mendOne(others[i]) }); err != nil {
		return nil, false, err
	}
	mended = slices.Contains(slices.Collect(maps.Values(damaged)), true)
	maps.DeleteFunc(damaged, func(_ object, isWritten bool) bool { return isWritten })
	lost = slices.SortedFunc(maps.Keys(damaged), func(a, b object) int { return cmp.Compare(a.Hash, b.Hash) })
	return lost, mended, nil
}

// salvage returns the new copy, with the function tables that are left of an
// entry which can no longer be read as a profile.
func (a *Archive) salvage(ctx context.Context, old Entry, lost []object, fresh profdir.Dir) (profdir.Dir, error) {
	files, err := a.filesOf(ctx, old)
	if err != nil && !isDamage(err) {
		return profdir.Dir{}, err
	}
	tables := make(map[string]storedFile)
	for _, f := range files {
		if !slices.Contains(lost, f.object) {
			tables[f.Name] = f
		}
	}
	var loans []loan
	for i, described := range fresh.Manifest().Images {
		if f, ok := tables[described.Symbols]; ok {
			loans = append(loans, tableLoan(fresh.Profile.Images[i], companion.Open(f.unpack(a.packed(ctx, f.object)))))
		}
	}
	best, err := withTables(ctx, fresh, loans)
	if err != nil || slices.Contains(lost, old.Totals) {
		return best, err
	}
	stored, err := a.totalsOf(ctx, old)
	if err == nil && losesNames(stored, totals.Of(best.Profile)) {
		err = &PoorerCopyError{old.ID}
	}
	return best, err
}

// losesNames reports an image in which next leaves more samples nameless.
func losesNames(stored, next totals.Totals) bool {
	lost := make(map[string]int64)
	count := func(t totals.Totals, sign int64) {
		for _, e := range t.Events {
			for _, img := range e.Images {
				_, nameless := img.Sum()
				lost[img.Path] += sign * int64(nameless.Samples)
			}
		}
	}
	count(next, 1)
	count(stored, -1)
	return slices.ContainsFunc(slices.Collect(maps.Values(lost)), func(n int64) bool { return n > 0 })
}
