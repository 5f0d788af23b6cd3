package stage

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

const workspacePrefix = ".mkgmon-tmp-"

var workspaceName = lazy.Regexp(`^\.mkgmon-tmp-[A-Z2-7]{26}$`)

// abandonedAfter is the age at which a workspace is cleared even though no lock
// proves its writer dead.
const abandonedAfter = 24 * time.Hour

// A workspace is a private, hidden folder. Its file "owner" names the writer's
// host, and is locked while the writer lives, so the next run can tell what a
// killed one left behind. That lock is on a file, since NFS shares only those of
// files that are open for writing.
type workspace struct {
	dir  string
	lock *os.File
}

func (w *workspace) parent() string { return filepath.Dir(w.dir) }
func (w *workspace) owner() string  { return filepath.Join(w.dir, "owner") }
func (w *workspace) staged() string { return filepath.Join(w.dir, "new") }
func (w *workspace) aside() string  { return filepath.Join(w.dir, "old") }
func (w *workspace) plan() string   { return filepath.Join(w.dir, "swap.json") }

// IsTemporary reports whether a file name is that of a workspace.
func IsTemporary(name string) bool { return workspaceName().MatchString(name) }

// newWorkspace first clears what killed runs left in parent.
func newWorkspace(parent string) (*workspace, error) {
	clearLeftovers(parent)
	w := &workspace{dir: filepath.Join(parent, workspacePrefix+rand.Text()[:26])}
	if err := os.Mkdir(w.dir, 0o700); err != nil {
		return nil, err
	}
	if err := w.claim(); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// claim names the host only once the lock is held, so that nobody takes a new
// workspace, or one on a file system without locks, for a dead one.
func (w *workspace) claim() (err error) {
	w.lock, err = os.OpenFile(w.owner(), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if unix.Flock(int(w.lock.Fd()), unix.LOCK_EX) == nil {
		_, err = w.lock.WriteString(hostLine())
	}
	return err
}

func hostLine() string {
	host, _ := os.Hostname() // hosts without a name rely on the lock alone
	return host + "\n"
}

// close removes the workspace, unless it still holds something of the user's.
// It does its best: a leftover that stays harms nothing.
func (w *workspace) close() {
	canRemove := w.finishSwap() == nil
	if canRemove {
		removeTree(w.staged())
		removeTree(w.aside())
	}
	_ = w.lock.Close() // NFS does not remove a file that is open
	if canRemove {
		_ = os.Remove(w.owner()) // only an empty folder can be removed from one that may not be read
		removeTree(w.dir)
	}
}

// removeTree also removes folders that were made read-only.
func removeTree(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

func clearLeftovers(parent string) {
	entries, _ := os.ReadDir(parent) // a folder need not be readable to be written
	for _, entry := range entries {
		if !IsTemporary(entry.Name()) {
			continue
		}
		w := &workspace{dir: filepath.Join(parent, entry.Name())}
		if w.adopt() {
			w.close()
		} else {
			_ = w.lock.Close()
		}
	}
}

// adopt takes the workspace's lock, and reports whether its writer is gone. A
// free lock proves that only on the writer's host, since a shared folder can be
// mounted so that locks stay local.
func (w *workspace) adopt() bool {
	info, err := os.Lstat(w.dir)
	if err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return false
	}
	isOld := time.Since(info.ModTime()) > abandonedAfter
	w.lock, err = os.OpenFile(w.owner(), os.O_RDWR|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return isOld
	}
	err = unix.Flock(int(w.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false
	}
	owner := make([]byte, 256)
	n, _ := w.lock.Read(owner)
	return isOld || err == nil && string(owner[:n]) == hostLine()
}

// Scratch makes a private temporary directory, which remove deletes. If the
// process is killed first, the next one that calls Scratch does.
func Scratch() (dir string, remove func(), err error) {
	w, err := newWorkspace(os.TempDir())
	if err != nil {
		return "", nil, fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	if err := os.Mkdir(w.staged(), 0o700); err != nil {
		w.close()
		return "", nil, fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	remove = sync.OnceFunc(func() {
		w.close()
		scratches.Delete(w)
	})
	scratches.Store(w, remove)
	return w.staged(), remove, nil
}

// scratches has the function that removes each directory from Scratch.
var scratches sync.Map

// RemoveScratch removes them all, for a process that exits without waiting for their users.
func RemoveScratch() {
	for _, remove := range scratches.Range {
		remove.(func())()
	}
}
