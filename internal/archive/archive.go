// Package archive keeps profiles for years, in a folder or in a bucket.
// docs/archive-format.md describes what it stores.
//
// Three rules keep that safe, whenever a process is killed. A file gets its name
// only once it is whole. An entry is written after its objects, and removed
// before them. Objects are removed only under a lock that excludes every add.
package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"sync/atomic"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
)

// FormatVersion is the version of the archive's format.
const FormatVersion = 3

const (
	formatName  = "archive.json"
	objectsDir  = "objects"
	entriesDir  = "entries"
	historyDir  = "history" // before objectsDir in the alphabet, so that a copying tool brings it first
	removedDir  = "removed"
	pendingDir  = "pending"
	receiptsDir = "ingested"
	pinsDir     = "pins"
	acceptedDir = "accepted"
	undoneDir   = "undone"

	maxSmallFile = 1 << 20
)

// Access is what an archive is opened for.
type Access uint8

// The kinds of access. Only Pruning excludes the others.
const (
	Reading  Access = iota
	Adding          // which creates the archive if need be
	Amending        // which is Adding to an archive that must exist
	Pruning
)

var lockModes = [...]backend.Mode{Reading: backend.ReadOnly, Adding: backend.Shared, Amending: backend.Shared, Pruning: backend.Exclusive}

// An Archive is an open archive. It is safe for concurrent use.
type Archive struct {
	files   backend.Backend
	options Options
	cache   *cache
	lock    backend.Lock
	format  atomic.Int64 // 0 until the archive has been made
}

// Options are what an archive can do without.
type Options struct {
	// CacheDir keeps small files of remote archives from run to run.
	CacheDir string
	// Waiting is called if another job's lock holds this one up for long.
	Waiting func()
}

// Open opens the archive at a path or an s3:// URL, and waits for its lock.
func Open(ctx context.Context, location string, access Access) (*Archive, error) {
	return Options{}.Open(ctx, location, access)
}

// Open is the function Open, with options.
func (o Options) Open(ctx context.Context, location string, access Access) (*Archive, error) {
	files, err := connect(ctx, location)
	if err != nil {
		return nil, err
	}
	return o.OpenIn(ctx, files, access)
}

// OpenIn is Open for a back end that has been set up already.
func (o Options) OpenIn(ctx context.Context, files backend.Backend, access Access) (*Archive, error) {
	if o.Waiting == nil {
		o.Waiting = func() {}
	}
	a := &Archive{files: files, options: o}
	if err := a.recognize(ctx, access); err != nil {
		return nil, err
	}
	if files.Remote() {
		a.cache = openCache(o.CacheDir)
	}
	var err error
	a.lock, err = files.Lock(ctx, lockModes[access], o.Waiting)
	if err != nil {
		return nil, err
	}
	if access == Adding && a.format.Load() == 0 {
		if err := a.writeFormat(ctx); err != nil {
			a.Close()
			return nil, err
		}
	}
	return a, nil
}

// Reopen opens the same archive with a lock of its own, even after Close. A long
// job takes one for each piece of work, so that it keeps no prune waiting.
func (a *Archive) Reopen(ctx context.Context, access Access) (*Archive, error) {
	return a.options.OpenIn(ctx, a.files, access)
}

// Close releases the lock.
func (a *Archive) Close() { a.lock.Unlock() }

func (a *Archive) String() string { return a.files.String() }

func (a *Archive) file(ctx context.Context, name string) blob.Blob {
	return func() (io.ReadCloser, error) { return a.files.Get(ctx, name) }
}

// recognize reads the format's version, or else makes sure that nothing in the
// place is the user's.
func (a *Archive) recognize(ctx context.Context, access Access) error {
	if err := a.readFormat(ctx, access); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	survey, err := a.files.Survey(ctx)
	switch {
	case err != nil:
		return err
	case survey.Foreign != "":
		// Another add may have made the archive in between.
		if err := a.readFormat(ctx, access); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return &OccupiedError{a.String(), survey.Foreign}
	case access != Adding && !survey.Begun:
		return &AbsentError{a.String()}
	}
	return nil
}

func (a *Archive) readFormat(ctx context.Context, access Access) error {
	text, err := a.file(ctx, formatName).ReadAll(maxSmallFile)
	if isOutage(err) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", a, err)
	}
	var file struct{ Format int64 }
	var fields map[string]json.RawMessage
	text = blob.WithoutBOM(text)
	err = errors.Join(json.Unmarshal(text, &file), json.Unmarshal(text, &fields))
	switch {
	case file.Format > FormatVersion:
		return fmt.Errorf("%s has archive format version %d, and this mkgmon reads up to %d; upgrade it", a, file.Format, FormatVersion)
	case err != nil || file.Format < 1:
		return fmt.Errorf("%s/%s is damaged; restore it from a copy", a, formatName)
	case access != Reading && file.Format < FormatVersion && len(fields) > 1: // an upgrade would replace it
		return fmt.Errorf("%s/%s has fields that mkgmon did not write; if this is an archive, leave only \"format\"", a, formatName)
	}
	a.format.Store(file.Format)
	return nil
}

// writeFormat makes the archive, or upgrades it. Each version only adds to the
// last, so an upgrade changes nothing but the number, which keeps older releases
// from taking new entries for damaged ones.
func (a *Archive) writeFormat(ctx context.Context) error {
	if a.format.Load() == FormatVersion {
		return nil
	}
	text := fmt.Appendf(nil, "{\"format\": %d}\n", FormatVersion)
	if err := a.lock.Put(ctx, formatName, blob.Bytes(text)); err != nil {
		return err
	}
	if err := a.lock.Sync(ctx, formatName); err != nil {
		return err
	}
	a.format.Store(FormatVersion)
	return nil
}

// remoteRequests is how many round trips are under way at once.
const remoteRequests = 64

// concurrency is how many files it pays to read at once.
func (a *Archive) concurrency() int {
	if a.files.Remote() {
		return remoteRequests
	}
	return runtime.GOMAXPROCS(0)
}
