package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A Night is a profile, and what the user says of it.
type Night struct {
	profdir.Dir
	Date time.Time
	// DatedByArrival is as in Entry.
	DatedByArrival bool
	// SharesDate reports a date that was given for a whole folder, and may be meant for a later log.
	SharesDate bool
	Labels     Labels
	Commit     string
}

// entry returns the night's entry, without its ID and its objects.
func (n Night) entry() Entry {
	e := Entry{
		Date: n.Date.UTC().Truncate(time.Second), DatedByArrival: n.DatedByArrival, Added: time.Now().UTC(),
		Labels: Labels{}, Commit: n.Commit, Complete: n.IsComplete(),
	}
	maps.Copy(e.Labels, n.Labels)
	for _, event := range n.Profile.Events {
		e.Samples += event.Total().Samples
	}
	return e
}

// IsComplete reports that none of the night's logs ends early.
func (n Night) IsComplete() bool {
	return !slices.ContainsFunc(n.Profile.Logs, func(l profile.Log) bool { return !l.Complete })
}

// An AddResult is what Add did.
type AddResult struct {
	Entry
	IsNew bool
	// Gained is what the stored entry lacked, and now has.
	Gained []Aspect
	// Skipped is what the new copy had, and could not be joined to what is stored.
	Skipped []Aspect
	// Repaired reports that the entry was damaged, and is whole again. With
	// Rebuilt, a lost file could not be made again, and the new copy stands in.
	Repaired, Rebuilt bool
	// Superseded has the IDs of the entries that AddResent removed, since this one has all their samples.
	Superseded []string
}

// maxRounds bounds how often an add starts over because another job wrote the entry first.
const maxRounds = 100

// Add stores a night. The same samples with the same date and labels are one
// entry, whatever the log was called and whichever binaries were found. If that
// entry is there, it ends up with the better of the two copies in every aspect.
func (a *Archive) Add(ctx context.Context, n Night) (AddResult, error) {
	e := n.entry()
	own, alternate, err := identify(e, n.Dir)
	if err != nil {
		return AddResult{}, err
	}
	e.ID = own
	return a.addShared(ctx, e, n.Dir, own, alternate)
}

// Improve gives an entry whatever is better in another copy of its profile, as Add does.
func (a *Archive) Improve(ctx context.Context, e Entry, dir profdir.Dir) (AddResult, error) {
	if err := a.checkPresent(ctx, e); err != nil {
		return AddResult{}, err
	}
	return a.addShared(ctx, e, dir, e.ID)
}

// addShared adds a profile with the excerpts that the archive has already in place of its own.
func (a *Archive) addShared(ctx context.Context, e Entry, dir profdir.Dir, ids ...string) (AddResult, error) {
	dir, err := a.shareExcerpts(ctx, Night{Dir: dir, Labels: e.Labels})
	if err != nil {
		return AddResult{}, err
	}
	fresh, err := newCandidate(e, dir)
	if err != nil {
		return AddResult{}, err
	}
	return a.add(ctx, fresh, ids...)
}

// add looks for the night under each of the IDs.
func (a *Archive) add(ctx context.Context, fresh candidate, ids ...string) (AddResult, error) {
	for range maxRounds {
		added, err := a.tryAdd(ctx, fresh, ids)
		if !errors.Is(err, backend.ErrChanged) {
			return added, err
		}
	}
	return AddResult{}, fmt.Errorf("entry %s: %w", fresh.ID, backend.ErrChanged)
}

func (a *Archive) tryAdd(ctx context.Context, fresh candidate, ids []string) (AddResult, error) {
	for _, id := range ids {
		file, err := a.files.Stat(ctx, entryName(id))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return AddResult{}, err
		}
		old, err := a.readEntry(ctx, file)
		if isDamage(err) {
			fresh.ID = id
			e, err := a.store(ctx, fresh, file.Version)
			return AddResult{Entry: e, Repaired: true, Rebuilt: true}, err
		}
		if err != nil {
			return AddResult{}, err
		}
		return a.reconcile(ctx, old, file.Version, fresh)
	}
	for _, id := range ids[1:] { // a pruned night comes back under the ID that it had, or a trend would have it twice
		if _, err := a.files.Stat(ctx, prunedName(id)); err == nil {
			fresh.ID = id
		} else if !errors.Is(err, fs.ErrNotExist) {
			return AddResult{}, err
		}
	}
	e, err := a.store(ctx, fresh, "")
	return AddResult{Entry: e, IsNew: true}, err
}

// A candidate is an entry that is yet to be stored, with the objects that it needs.
type candidate struct {
	Entry
	dir      profdir.Dir
	contents map[object]blob.Blob
	packer   *packer
}

func newCandidate(e Entry, dir profdir.Dir) (candidate, error) {
	e.Kept = dir.Profile.Keeps()
	c := candidate{Entry: e, dir: dir, contents: make(map[object]blob.Blob), packer: new(packer)}
	sources, err := dir.Sources()
	if err != nil {
		return c, err
	}
	files := make([]storedFile, len(sources))
	for i, source := range sources {
		files[i].Name = source.Name
		files[i].object, err = c.include(source.Data)
		if err != nil {
			return c, err
		}
	}
	list, err := json.Marshal(files)
	if err != nil {
		return c, err
	}
	c.Files, err = c.include(blob.Bytes(list))
	if err != nil {
		return c, err
	}
	c.Totals, err = c.include(blob.Bytes(totals.Of(dir.Profile).Encode()))
	return c, err
}

func (c candidate) include(data blob.Blob) (object, error) {
	o, err := describe(data)
	c.contents[o] = data
	return o, err
}

// upload returns a function that stores one of the candidate's objects.
func (a *Archive) upload(ctx context.Context, c candidate) func(object) error {
	return func(o object) error {
		packed, err := c.packer.pack(o, c.contents[o])
		if err != nil {
			return err
		}
		return a.lock.Put(ctx, o.name(), packed)
	}
}

// store writes a candidate in place of the given version of its entry, or "" for none.
func (a *Archive) store(ctx context.Context, c candidate, version string) (Entry, error) {
	text, err := c.encode()
	if err != nil {
		return Entry{}, err
	}
	objects := slices.Collect(maps.Keys(c.contents))
	return c.Entry, a.publish(ctx, c.Entry, version, text, func(a *Archive) error {
		return a.ensure(ctx, objects, a.upload(ctx, c))
	})
}

// ensure calls put for each object that the archive lacks.
func (a *Archive) ensure(ctx context.Context, objects []object, put func(object) error) error {
	names := make([]string, len(objects))
	err := parallel.For(ctx, a.concurrency(), len(objects), func(i int) error {
		names[i] = objects[i].name()
		has, err := a.has(ctx, objects[i])
		if has || err != nil {
			return err
		}
		return put(objects[i])
	})
	if err != nil {
		return err
	}
	return a.lock.Sync(ctx, names...) // also those that were there: their writer may have been killed before it did
}

// publish is the one way in which an entry's file is written: after putObjects
// has stored all that it needs, and under a lock that has been held throughout.
func (a *Archive) publish(ctx context.Context, e Entry, version string, text []byte, putObjects func(*Archive) error) error {
	if err := a.markPending(ctx, e.Files); err != nil {
		return err
	}
	if err := putObjects(a); err != nil {
		return err
	}
	if err := a.writeFormat(ctx); err != nil {
		return err
	}
	if err := a.lock.Confirm(ctx); err != nil {
		return err
	}
	err := a.lock.Swap(ctx, entryName(e.ID), version, text)
	if errors.Is(a.lock.Confirm(ctx), backend.ErrLockLost) && !errors.Is(err, backend.ErrChanged) {
		err = a.restoreObjects(ctx, e, putObjects)
	}
	if err != nil {
		return err
	}
	if err := a.lock.Sync(ctx, entryName(e.ID)); err != nil {
		return err
	}
	_ = a.lock.Remove(ctx, pendingName(e.Files.Hash)) // the entry is stored, and prune clears a mark that stays
	return nil
}

// restoreObjects is for an entry that was on its way when the lock was lost. It may have
// arrived after a prune took its objects, so they are stored again under a new lock.
func (a *Archive) restoreObjects(ctx context.Context, e Entry, putObjects func(*Archive) error) error {
	a.Close()
	again, err := a.Reopen(ctx, Adding)
	if err != nil {
		return err
	}
	defer again.Close()
	stored, err := again.file(ctx, entryName(e.ID)).ReadAll(maxSmallFile)
	if isOutage(err) {
		return err
	}
	arrived, _ := decodeEntry(e.name(), stored) // the zero Entry if there is none
	if arrived.Checksum != e.Checksum {
		return &backend.OutageError{Err: backend.ErrLockLost}
	}
	return putObjects(again)
}
