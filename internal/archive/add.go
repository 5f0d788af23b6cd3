package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

// A Night is a profile, and what the user says of it.
type Night struct {
	profdir.Dir
	Date time.Time
	// DatedByArrival is as in Entry.
	DatedByArrival bool
	Labels         Labels
	Commit         string
}

// entry returns the night's entry, without its ID and its objects.
func (n Night) entry() Entry {
	e := Entry{
		Date: n.Date.UTC().Truncate(time.Second), DatedByArrival: n.DatedByArrival, Added: time.Now().UTC(),
		Labels: Labels{}, Commit: n.Commit, Complete: true,
	}
	maps.Copy(e.Labels, n.Labels)
	for _, event := range n.Profile.Events {
		e.Samples += event.Total().Samples
	}
	for _, log := range n.Profile.Logs {
		e.Complete = e.Complete && log.Complete
	}
	return e
}

// An Addition is what Add did.
type Addition struct {
	Entry
	IsNew bool
	// Gained is what the stored entry lacked, and now has.
	Gained []Respect
	// Forgone is what the new copy had, and could not be joined to what is stored.
	Forgone []Respect
	// Mended reports that the entry was damaged, and is whole again. With
	// Rebuilt, a lost file could not be made again, and the new copy stands in.
	Mended, Rebuilt bool
	// Superseded has the IDs of the entries that AddResent removed, since this one has all their samples.
	Superseded []string
}

// maxRounds bounds how often an add starts over because a rival was quicker.
const maxRounds = 100

// Add stores a night. The same samples with the same date and labels are one
// entry, whatever the log was called and whichever binaries were found. If that
// entry is there, it ends up with the better of the two copies in every respect.
func (a *Archive) Add(ctx context.Context, n Night) (Addition, error) {
	e := n.entry()
	own, twin, err := identify(e, n.Dir)
	if err != nil {
		return Addition{}, err
	}
	e.ID = own
	fresh, err := newCandidate(e, n.Dir)
	if err != nil {
		return Addition{}, err
	}
	return a.add(ctx, fresh, own, twin)
}

// add looks for the night under each of the IDs.
func (a *Archive) add(ctx context.Context, fresh candidate, ids ...string) (Addition, error) {
	for range maxRounds {
		added, err := a.tryAdd(ctx, fresh, ids)
		if !errors.Is(err, backend.ErrChanged) {
			return added, err
		}
	}
	return Addition{}, fmt.Errorf("entry %s: %w", fresh.ID, backend.ErrChanged)
}

func (a *Archive) tryAdd(ctx context.Context, fresh candidate, ids []string) (Addition, error) {
	for _, id := range ids {
		file, err := a.files.Stat(ctx, entryName(id))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return Addition{}, err
		}
		old, err := a.readEntry(ctx, file)
		if isDamage(err) {
			fresh.ID = id
			e, err := a.store(ctx, fresh, file.Version)
			return Addition{Entry: e, Mended: true, Rebuilt: true}, err
		}
		if err != nil {
			return Addition{}, err
		}
		return a.reconcile(ctx, old, file.Version, fresh)
	}
	for _, id := range ids[1:] { // a pruned night comes back under the ID that it had, or a trend would have it twice
		if _, err := a.files.Stat(ctx, prunedName(id)); err == nil {
			fresh.ID = id
		} else if !errors.Is(err, fs.ErrNotExist) {
			return Addition{}, err
		}
	}
	e, err := a.store(ctx, fresh, "")
	return Addition{Entry: e, IsNew: true}, err
}
