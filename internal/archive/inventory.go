package archive

import (
	"context"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// An inventory is what an archive holds, and what it would need without some entries.
type inventory struct {
	removed, pruned, kept []Entry
	// stored has the size of each object that is there, by hash.
	stored map[string]int64
	// needed has the objects of the entries that stay, and released those of the others.
	needed, released map[string]bool
	// unreadable has the IDs of the entries that stay and whose own files are damaged.
	unreadable map[string]bool
	// damage is an entry that stays and whose objects are not all known, or not all there.
	damage *Damage
}

// takeInventory is given the entries to remove, and the pruned form of those whose totals stay.
func (a *Archive) takeInventory(ctx context.Context, removed, pruned []Entry) (*inventory, error) {
	entries, damaged, err := a.History(ctx)
	if err != nil {
		return nil, err
	}
	goes := idsOf(removed)
	inv := &inventory{removed: removed, pruned: pruned, needed: make(map[string]bool), released: make(map[string]bool), unreadable: make(map[string]bool)}
	inv.kept = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return goes[e.ID] })
	for _, d := range damaged {
		if !goes[d.ID] {
			inv.kept = append(inv.kept, d.Entry)
			inv.unreadable[d.ID] = true
			inv.note(d)
		}
	}
	for _, e := range pruned {
		inv.needed[e.Totals.Hash] = true
	}
	inv.stored, err = a.storedObjects(ctx)
	if err != nil {
		return nil, err
	}

	var mu sync.Mutex
	err = parallel.For(ctx, a.concurrency(), len(entries), func(i int) error {
		objects, err := a.objectsAmong(ctx, entries[i], inv.stored)
		if isOutage(err) {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if goes[entries[i].ID] {
			inv.release(objects)
		} else {
			inv.need(entries[i], objects, err)
		}
		return nil
	})
	return inv, err
}

func (inv *inventory) release(objects []object) {
	for _, o := range objects {
		inv.released[o.Hash] = true
	}
}

func (inv *inventory) need(e Entry, objects []object, err error) {
	for _, o := range objects {
		inv.needed[o.Hash] = true
	}
	if err != nil {
		inv.note(Damage{e, err})
	}
}

// note keeps the damage with the lowest ID, so that every run names the same.
func (inv *inventory) note(d Damage) {
	if inv.damage == nil || d.ID < inv.damage.ID {
		inv.damage = &d
	}
}

// unreferenced returns the objects that no entry has, whether it goes or stays.
func (inv *inventory) unreferenced() (hashes []string) {
	for hash := range inv.stored {
		if !inv.needed[hash] && !inv.released[hash] {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}
