// Package backend is what the archive needs of a place that keeps files. It
// knows nothing of entries or objects. Names are relative, with slashes.
package backend

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/blob"
)

// A Backend reads files, and hands out the locks through which they are
// written. It is safe for concurrent use. A file that is absent gives fs.ErrNotExist.
type Backend interface {
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	Stat(ctx context.Context, name string) (File, error)
	// List returns the files under dir, at any depth. There are none if dir is absent.
	List(ctx context.Context, dir string) ([]File, error)
	// Survey says what a place holds that is not an archive yet.
	Survey(ctx context.Context) (Survey, error)
	// Lock waits until no conflicting lock is held. If that takes longer than
	// Patience, it calls waiting once. The lock is for use until ctx ends.
	Lock(ctx context.Context, mode Mode, waiting func()) (Lock, error)
	// Remote reports whether a request costs a round trip, so that many should
	// run at once, and what they fetch is worth keeping.
	Remote() bool
	// String names the place as the user did.
	String() string
}

// A Lock is the right to change files. It is safe for concurrent use.
type Lock interface {
	// Put makes a file appear whole or not at all, in place of any that is there.
	// If it fails, the file may have appeared all the same.
	Put(ctx context.Context, name string, data blob.Blob) error
	// Swap is Put if the file still has the given version, where "" means that it
	// is absent. Otherwise it returns ErrChanged.
	Swap(ctx context.Context, name, version string, data []byte) error
	// Remove removes the files that exist.
	Remove(ctx context.Context, names ...string) error
	// Sync makes the files' presence or absence survive a power cut.
	Sync(ctx context.Context, names ...string) error
	// Confirm returns ErrLockLost unless the lock has been held all along.
	Confirm(ctx context.Context) error
	// Unlock releases the lock, but not while a change could still take effect.
	Unlock()
}

// A File describes a stored file.
type File struct {
	Name string
	Size int64
	// Version changes whenever the contents do.
	Version string
}

// A Survey is what Backend.Survey found.
type Survey struct {
	// Foreign names a file that no back end wrote, if there is one.
	Foreign string
	// Begun reports a lock or a temporary file, such as a killed first add leaves.
	Begun bool
}

// A Mode is a kind of lock.
type Mode uint8

// The modes.
const (
	// ReadOnly is Shared if the place can be locked, and no lock otherwise.
	ReadOnly Mode = iota
	Shared
	Exclusive
)

// Patience is how long a wait for a lock goes unmentioned.
const Patience = 3 * time.Second

// The errors that a Lock gives.
var (
	ErrChanged  = errors.New("another job has changed the file")
	ErrLockLost = errors.New("the archive's lock could not be kept fresh, so this job has stopped")
)

// An OutageError is a failure to reach the files. It says nothing about them,
// and so must never be taken for damage.
type OutageError struct{ Err error }

func (e *OutageError) Error() string { return e.Err.Error() }
func (e *OutageError) Unwrap() error { return e.Err }

// An Observer is told that a file is about to be written or removed. The function
// that it returns is given the result.
type Observer func(name string, isRemoval bool) (done func(error))

type observerKey struct{}

// WithObserver returns a context under which every change is reported to o.
func WithObserver(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// Change is how a back end makes one change to a file. It starts none once ctx
// has ended, and tells the context's Observer of the others.
func Change(ctx context.Context, name string, isRemoval bool, do func() error) (err error) {
	if err := context.Cause(ctx); err != nil {
		return &OutageError{Err: err}
	}
	if observe, ok := ctx.Value(observerKey{}).(Observer); ok {
		done := observe(name, isRemoval)
		defer func() { done(err) }()
	}
	return do()
}
