package archive

import (
	"cmp"
	"context"
	"io"
)

// A Health is what Verify found.
type Health struct {
	Entries, Objects int
	Damaged          []Damage
	// Unused counts the objects that no entry needs. A killed add leaves such, and prune removes them.
	Unused int
}

// Verify reads every entry and every object that one needs.
func (a *Archive) Verify(ctx context.Context) (Health, error) {
	entries, damaged, err := a.Entries()
	if err != nil {
		return Health{}, err
	}
	h := Health{Entries: len(entries) + len(damaged), Damaged: damaged}
	checked := make(map[object]error)
	for _, e := range entries {
		if err := a.check(ctx, e, checked); err != nil {
			h.Damaged = append(h.Damaged, Damage{e, err})
		}
	}
	used := make(map[string]bool)
	for o := range checked {
		used[o.Hash] = true
	}
	unused, _, err := a.objectsOtherThan(used)
	h.Objects, h.Unused = len(used), len(unused)
	return h, cmp.Or(err, context.Cause(ctx))
}

// check returns what is wrong with an entry's objects. checked keeps each answer.
func (a *Archive) check(ctx context.Context, e Entry, checked map[object]error) error {
	objects, first := a.objectsOf(e)
	for _, o := range objects {
		if _, ok := checked[o]; !ok && ctx.Err() == nil {
			checked[o] = a.read(o).Copy(io.Discard)
		}
		first = cmp.Or(first, checked[o], ctx.Err())
	}
	return first
}

// objectsOtherThan returns the stored objects that are not used, and their bytes on disk.
func (a *Archive) objectsOtherThan(used map[string]bool) (others []object, size int64, err error) {
	folders, err := a.list(objectsDir)
	for _, folder := range folders {
		if !folder.IsDir() || len(folder.Name()) != 2 {
			continue
		}
		files, err := a.list(objectsDir + "/" + folder.Name())
		if err != nil {
			return nil, 0, err
		}
		for _, file := range files {
			o := object{Hash: folder.Name() + file.Name()}
			if !o.isValid() || used[o.Hash] {
				continue
			}
			if info, err := file.Info(); err == nil {
				others, size = append(others, o), size+info.Size()
			}
		}
	}
	return others, size, err
}
