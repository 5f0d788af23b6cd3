package archive

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
)

// Changes counts what a job has done to archives.
type Changes struct {
	EntriesStored, EntriesRemoved int
	// OtherFiles were written or removed.
	OtherFiles int
	// Unconfirmed changes were begun, and may or may not take effect.
	Unconfirmed int
}

// CountChanges returns a context, and a function that says at any moment what has
// been changed under it. That lets a job that is interrupted say how far it got.
func CountChanges(ctx context.Context) (_ context.Context, soFar func() Changes) {
	var mu sync.Mutex
	var changes Changes
	observe := func(name string, isRemoval bool) func(error) {
		count := &changes.OtherFiles
		switch dir, _, _ := strings.Cut(name, "/"); {
		case dir == pendingDir: // a job's own notes
			return func(error) {}
		case dir == entriesDir && isRemoval:
			count = &changes.EntriesRemoved
		case dir == entriesDir:
			count = &changes.EntriesStored
		}
		mu.Lock()
		defer mu.Unlock()
		changes.Unconfirmed++
		return func(err error) {
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				*count++
			}
			if err == nil || errors.Is(err, backend.ErrChanged) {
				changes.Unconfirmed--
			}
		}
	}
	return backend.WithObserver(ctx, observe), func() Changes {
		mu.Lock()
		defer mu.Unlock()
		return changes
	}
}
