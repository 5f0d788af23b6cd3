package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// maxIndexSize bounds an entry's list of files, and its totals.
const maxIndexSize = 1 << 30

// A storedFile is one file of a profile directory.
type storedFile struct {
	Name string `json:"name"`
	object
}

// readIndex reads an entry's list of files or its totals, which are worth caching.
func (a *Archive) readIndex(ctx context.Context, o object, decode func([]byte) error) error {
	return a.cache.fetch(o.Hash, a.packed(ctx, o), maxIndexSize, func(packed []byte) error { return o.unpackWhole(packed, decode) })
}

func (a *Archive) filesOf(ctx context.Context, e Entry) (files []storedFile, err error) {
	err = a.readIndex(ctx, e.Files, func(text []byte) error {
		decoded, ok := decodeFiles(text)
		if !ok {
			return &damageError{e.Files.name(), "not a list of files"}
		}
		files = decoded
		return nil
	})
	return files, err
}

func decodeFiles(text []byte) (files []storedFile, ok bool) {
	err := json.Unmarshal(text, &files)
	return files, err == nil && !slices.ContainsFunc(files, func(f storedFile) bool { return !f.isValid() })
}

// objectsOf returns every object that an entry needs. With an error, they are those that are known.
func (a *Archive) objectsOf(ctx context.Context, e Entry) ([]object, error) {
	if e.IsPruned() {
		return []object{e.Totals}, nil
	}
	files, err := a.filesOf(ctx, e)
	objects := []object{e.Files, e.Totals}
	for _, f := range files {
		objects = append(objects, f.object)
	}
	return objects, err
}

// objectsAmong is objectsOf, and fails if one of them is not among those that are stored.
func (a *Archive) objectsAmong(ctx context.Context, e Entry, stored map[string]int64) ([]object, error) {
	objects, err := a.objectsOf(ctx, e)
	if i := slices.IndexFunc(objects, func(o object) bool { return stored[o.Hash] == 0 }); i >= 0 && err == nil {
		err = objects[i].missing()
	}
	return objects, err
}

// Profile returns an entry's profile. It stays valid after the archive is closed.
// Its kept code and source are fetched only when they are read.
func (a *Archive) Profile(ctx context.Context, e Entry) (profdir.Dir, error) {
	if e.IsPruned() {
		return profdir.Dir{}, fmt.Errorf("prune has kept only the totals of entry %s", e.ID)
	}
	files, err := a.filesOf(ctx, e)
	if err != nil {
		return profdir.Dir{}, entryError(e, err)
	}
	var spool blob.Spool
	fetched := make([]blob.Blob, len(files))
	err = parallel.For(ctx, a.concurrency(), len(files), func(i int) (err error) {
		fetched[i] = a.packed(ctx, files[i].object)
		if _, isExcerpt := profdir.ExcerptIn(profdir.File{Name: files[i].Name}); !isExcerpt {
			fetched[i], err = spool.Record(fetched[i].Copy)
		}
		return err
	})
	if err != nil {
		return profdir.Dir{}, entryError(e, err)
	}
	byName := make(map[string]blob.Blob, len(files))
	for i, f := range files {
		byName[f.Name] = f.unpack(fetched[i])
	}
	dir, err := profdir.LoadSources(func(name string) blob.Blob {
		if data, ok := byName[name]; ok {
			return data
		}
		return func() (io.ReadCloser, error) { return nil, fmt.Errorf("it has no file %s", name) }
	})
	return dir, entryError(e, err)
}

// totalsOf returns an entry's totals by function, without reading its stacks.
func (a *Archive) totalsOf(ctx context.Context, e Entry) (t totals.Totals, err error) {
	err = a.readIndex(ctx, e.Totals, func(data []byte) (err error) {
		t, err = totals.Decode(data)
		return err
	})
	return t, entryError(e, err)
}

// EachTotals calls visit with the totals of each entry in turn, while it fetches
// those of the next few.
func (a *Archive) EachTotals(ctx context.Context, entries []Entry, visit func(i int, t totals.Totals) error) error {
	type result struct {
		totals totals.Totals
		err    error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var ahead []chan result
	for i := range entries {
		for next := i + len(ahead); next < min(i+1+a.concurrency(), len(entries)); next++ {
			fetched := make(chan result, 1)
			ahead = append(ahead, fetched)
			go func() {
				t, err := a.totalsOf(ctx, entries[next])
				fetched <- result{t, err}
			}()
		}
		r := <-ahead[0]
		ahead = ahead[1:]
		if r.err != nil {
			return r.err
		}
		if err := visit(i, r.totals); err != nil {
			return err
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	return nil
}
