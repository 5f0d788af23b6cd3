package folder

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
)

const (
	lockName  = "lock"
	lockRetry = 20 * time.Millisecond

	// flock lets a shared lock pass a waiting exclusive one, so a stream of adds could starve
	// a prune. That therefore locks the queue's file while it waits, and new jobs hold back.
	queueName = "lock.queue"
	// maxYield ends their wait, since the job that the prune waits for may be waiting for them.
	maxYield = 10 * time.Second
)

// A lock is a flock on a regular file, which is what NFS passes to its server:
// open for reading if it is shared, and for writing too if it is exclusive. The
// kernel releases it however the process ends.
type lock struct {
	*Folder
	file *flock.Flock
}

// Lock implements backend.Backend. Any mode but ReadOnly makes the folder.
func (f *Folder) Lock(ctx context.Context, mode backend.Mode, waiting func()) (backend.Lock, error) {
	notice := time.AfterFunc(backend.Patience, waiting)
	defer notice.Stop()
	if mode != backend.Exclusive {
		f.yield(ctx)
	}
	if mode == backend.ReadOnly {
		l := &lock{f, f.lockFile(lockName, os.O_RDONLY)}
		_, _ = l.file.TryRLockContext(ctx, lockRetry) // a copy without a lock file can still be read
		if err := context.Cause(ctx); err != nil {
			l.Unlock()
			return nil, err
		}
		return l, nil
	}
	if err := f.makeDir(); err != nil {
		return nil, err
	}
	l := &lock{f, f.lockFile(lockName, os.O_RDWR|os.O_CREATE)}
	if err := l.take(ctx, mode); err != nil {
		l.Unlock()
		return nil, err
	}
	return l, nil
}

func (f *Folder) lockFile(name string, flags int) *flock.Flock {
	flags |= syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	return flock.New(filepath.Join(f.Dir, name), flock.SetFlag(flags), flock.SetPermissions(0o666))
}

// yield waits while a job is queued for an exclusive lock.
func (f *Folder) yield(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, maxYield)
	defer cancel()
	queue := f.lockFile(queueName, os.O_RDONLY)
	defer queue.Close()
	_, _ = queue.TryRLockContext(ctx, lockRetry) // there is no such file until a job has had to wait
}

func (l *lock) take(ctx context.Context, mode backend.Mode) error {
	alone, err := l.file.TryLock()
	if mode == backend.Exclusive {
		if !alone {
			queue := l.lockFile(queueName, os.O_RDWR|os.O_CREATE)
			defer queue.Close()
			_, _ = queue.TryLockContext(ctx, lockRetry) // without it, as on a full disk, the wait may only be longer
		}
		if _, err := l.file.TryLockContext(ctx, lockRetry); err != nil {
			return err
		}
		return l.clearTemporaries()
	}
	if alone {
		err = errors.Join(l.clearTemporaries(), l.file.Unlock())
	}
	if err != nil {
		return err
	}
	_, err = l.file.TryRLockContext(ctx, lockRetry)
	return err
}

// makeDir makes the archive's folder, so that it survives a power cut.
func (f *Folder) makeDir() error {
	if _, err := os.Lstat(filepath.Join(f.Dir, lockName)); err == nil {
		return nil
	}
	if err := f.beforeStep(); err != nil {
		return err
	}
	if err := os.MkdirAll(f.Dir, 0o777); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(filepath.Clean(f.Dir)))
	if err != nil { // it need not be readable
		return nil
	}
	return syncAndClose(parent)
}

func (*lock) Confirm(context.Context) error { return nil }

func (l *lock) Unlock() { _ = l.file.Close() } // closing releases it, whatever is reported
