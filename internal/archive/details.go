package archive

import (
	"context"

	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// Details are what an entry's own file does not say.
type Details struct {
	IsPinned bool
	// Bytes is the stored size of its objects, with those that other entries share.
	Bytes int64
	// Samples are those that it holds, and Nameless those of them that are in no known function.
	Samples, Nameless uint64
	// Damage is why the rest is not all known.
	Damage error
}

// Details returns those of each entry. It reads no stacks.
func (a *Archive) Details(ctx context.Context, entries []Entry) ([]Details, error) {
	pinned, err := a.Pins(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := a.storedObjects(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]Details, len(entries))
	return all, parallel.For(ctx, a.concurrency(), len(entries), func(i int) error {
		all[i].IsPinned = pinned[entries[i].ID]
		all[i].Damage = a.measure(ctx, entries[i], stored, &all[i])
		return onlyOutage(all[i].Damage)
	})
}

func (a *Archive) measure(ctx context.Context, e Entry, stored map[string]int64, d *Details) error {
	objects, err := a.objectsAmong(ctx, e, stored)
	counted := make(map[object]bool)
	for _, o := range objects {
		if !counted[o] {
			d.Bytes, counted[o] = d.Bytes+stored[o.Hash], true
		}
	}
	if err != nil {
		return entryError(e, err)
	}
	t, err := a.totalsOf(ctx, e)
	for _, event := range t.Events {
		total, nameless := event.Sum()
		d.Samples, d.Nameless = d.Samples+total.Samples, d.Nameless+nameless.Samples
	}
	return err
}
