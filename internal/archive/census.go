package archive

import (
	"context"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// A census is what an archive holds, and what it would need without some entries.
type census struct {
	going, staying []Entry
	// stored has the size of each object that is there, by hash.
	stored map[string]int64
	// needed has the objects of the entries that stay, and released those of the others.
	needed, released map[string]bool
	// damage is an entry that stays and whose objects are not all known, or not all there.
	damage *Damage
}

func (a *Archive) takeCensus(ctx context.Context, going []Entry) (*census, error) {
	entries, damaged, err := a.Entries(ctx)
	if err != nil {
		return nil, err
	}
	goes := make(map[string]bool)
	for _, e := range going {
		goes[e.ID] = true
	}
	c := &census{going: going, needed: make(map[string]bool), released: make(map[string]bool)}
	c.staying = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return goes[e.ID] })
	for _, d := range damaged {
		if !goes[d.ID] {
			c.staying = append(c.staying, d.Entry)
			c.note(d)
		}
	}
	c.stored, err = a.storedObjects(ctx)
	if err != nil {
		return nil, err
	}

	var mu sync.Mutex
	err = parallel.For(ctx, a.width(), len(entries), func(i int) error {
		objects, err := a.objectsOf(ctx, entries[i])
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
		if c.stored[o.Hash] == 0 && err == nil {
			err = o.missing()
		}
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
