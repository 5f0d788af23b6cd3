package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// A pin is an empty file, which keeps the entry of that ID from prune and remove.
func pinName(id string) string { return pinsDir + "/" + id }

func pinNames(entries []Entry) (names []string) {
	for _, e := range entries {
		names = append(names, pinName(e.ID))
	}
	return names
}

// Pins returns the IDs that are pinned.
func (a *Archive) Pins(ctx context.Context) (map[string]bool, error) { return a.marked(ctx, pinsDir) }

// Pin keeps entries whole. They must have been listed under the archive's lock, so that no prune came between.
func (a *Archive) Pin(ctx context.Context, entries ...Entry) error {
	if err := a.putMarks(ctx, pinNames(entries)...); err != nil {
		return err
	}
	for _, e := range entries { // an ingest can replace an entry without waiting for this job
		if err := a.checkPresent(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) checkPresent(ctx context.Context, e Entry) error {
	_, err := a.files.Stat(ctx, entryName(e.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return &MatchError{fmt.Sprintf("another job has just removed or replaced entry %s", e.ID)}
	}
	return err
}

// Unpin leaves entries to prune again.
func (a *Archive) Unpin(ctx context.Context, entries ...Entry) error {
	if err := a.lock.Remove(ctx, pinNames(entries)...); err != nil {
		return err
	}
	return a.lock.Sync(ctx, pinName(""))
}

// A PinnedError says why nothing was removed.
type PinnedError struct{ ID string }

func (e *PinnedError) Error() string { return "entry " + e.ID + " is pinned, so nothing was removed" }

func (a *Archive) checkUnpinned(ctx context.Context, entries []Entry) error {
	pinned, err := a.Pins(ctx)
	if i := slices.IndexFunc(entries, func(e Entry) bool { return pinned[e.ID] && !e.IsPruned() }); i >= 0 {
		return &PinnedError{entries[i].ID}
	}
	return err
}

// passPinOn pins the entry that replaces a pinned one.
func (a *Archive) passPinOn(ctx context.Context, old, next Entry) error {
	switch _, err := a.files.Stat(ctx, pinName(old.ID)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	return a.Pin(ctx, next)
}

func (c *copier) copyPins(ctx context.Context, entries []Entry) error {
	pinned, err := c.from.Pins(ctx)
	if err != nil || len(pinned) == 0 {
		return err
	}
	theirs, err := c.to.Pins(ctx)
	if err != nil {
		return err
	}
	return c.to.putMarks(ctx, pinNames(filter(entries, func(e Entry) bool { return pinned[e.ID] && !theirs[e.ID] && !e.IsPruned() }))...)
}
