package archive

import (
	"context"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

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
