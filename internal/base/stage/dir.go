package stage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Owned returns the files in dir that mkgmon wrote, by their paths from it with
// slashes, or an error if dir may not be replaced.
type Owned func(dir string) ([]string, error)

// A MountPointError says that a folder cannot be replaced, since it cannot be renamed.
type MountPointError struct{ Path string }

func (e *MountPointError) Error() string {
	return e.Path + " is a mount point, which cannot be replaced"
}

// Dir makes the directory at path with fill, which gets an empty one to write
// in. Of a directory that is there already, only the files that owned names are
// replaced; all else in it moves into the new one. mark is the name of a file
// that every version of the directory has, by whose lock its writers take turns.
func Dir(ctx context.Context, path, mark string, fill func(dir string) error, owned Owned) error {
	o, err := begin(path)
	if err != nil {
		return err
	}
	defer o.close()
	if err := o.fillDir(fill); err != nil {
		return o.withUserPath(err)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return o.publish(func() error {
		defer lockFile(filepath.Join(o.staged(), mark))() // the next run waits until the user's files are back
		defer o.unprotect()()
		err := unix.Rename(o.staged(), o.target) // unlike os.Rename, this replaces an empty folder
		if errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
			defer lockFile(filepath.Join(o.target, mark))()
			return o.replaceDir(owned)
		}
		return o.renameError(err)
	})
}

func (o *output) fillDir(fill func(dir string) error) error {
	if err := os.Mkdir(o.staged(), 0o777); err != nil {
		return err
	}
	if err := fill(o.staged()); err != nil {
		return err
	}
	names, err := namesUnder(o.staged())
	if err != nil {
		return err
	}
	if err := copyTreeAccess(o.target, o.staged(), names); err != nil {
		return err
	}
	return syncAll(o.staged(), names)
}

// replaceDir asks owned last thing, since another run may have been quicker.
func (o *output) replaceDir(owned Owned) error {
	own, err := owned(o.target)
	if err != nil {
		return err
	}
	staged, err := namesUnder(o.staged())
	if err != nil {
		return o.withUserPath(err)
	}
	if err := o.checkMovable(newOwnership(own, staged)); err != nil {
		return err
	}
	plan := swapPlan{Target: []byte(filepath.Base(o.target)), Own: append(own, staged...)}
	if err := plan.save(o.workspace); err != nil {
		return writeError(o.path, err)
	}
	old, err := o.swap(o.target)
	if err != nil {
		return o.renameError(err)
	}
	// Yet another run may have put its output there between the check and the swap.
	swappedOut, _ := owned(old)
	plan.Own = append(plan.Own, swappedOut...)
	return plan.finish(o.workspace)
}

func (o *output) renameError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EBUSY), errors.Is(err, unix.EXDEV):
		return &MountPointError{o.path}
	}
	return writeError(o.path, err)
}

// swapByRenames is swap in two steps. If the process dies between them, the
// next run puts the old directory back.
func (w *workspace) swapByRenames(target string) (old string, err error) {
	if err := unix.Rename(target, w.aside()); err != nil {
		return "", err
	}
	return w.aside(), unix.Rename(w.staged(), target)
}

// namesUnder returns "." and all that is below dir, each folder before its contents.
func namesUnder(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	})
	return names, err
}

const (
	// lockTimeout is far longer than a swap takes. A lock that is held longer is
	// a job's own, as in flock(1) around the command, and waiting would never end.
	lockTimeout = 3 * time.Second
	lockPoll    = 2 * time.Millisecond
)

// lockFile locks whichever file is at path, so that of the runs that replace one
// directory, each checks and swaps it before the next does. It locks nothing if
// the file is absent or cannot be locked.
func lockFile(path string) (release func()) {
	for {
		file, err := openToLock(path)
		if err != nil {
			return func() {}
		}
		awaitLock(file, path)
		if isAt(file, path) {
			return func() { _ = file.Close() } // nothing was written
		}
		_ = file.Close()
	}
}

// openToLock prefers a file open for writing, whose lock NFS shares between hosts.
func openToLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	}
	return file, nil
}

// awaitLock gives up once another file is at path.
func awaitLock(file *os.File, path string) {
	for start := time.Now(); time.Since(start) < lockTimeout; time.Sleep(lockPoll) {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) || !isAt(file, path) {
			return
		}
	}
}

// isAt is also true where that cannot be told.
func isAt(file *os.File, path string) bool {
	open, openErr := file.Stat()
	named, namedErr := os.Stat(path)
	return openErr != nil || namedErr != nil || os.SameFile(open, named)
}

// An InTheWayError names something of the user's that a new directory could not keep.
type InTheWayError struct {
	Path  string
	Cause string
}

func (e *InTheWayError) Error() string {
	return fmt.Sprintf("%s is not mkgmon's, and cannot be kept: %s", e.Path, e.Cause)
}

// A swapPlan is saved before two directories are swapped, so that the next run
// can finish for one that is killed before the user's files have moved over.
type swapPlan struct {
	Target []byte   // its name in the workspace's parent, which need not be UTF-8
	Own    []string // what mkgmon wrote, in either directory
}

func (p swapPlan) save(w *workspace) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	if err := os.WriteFile(w.plan(), text, 0o600); err != nil {
		return err
	}
	if err := syncPath(w.plan()); err != nil {
		return err
	}
	return syncPath(w.dir)
}

// finishSwap returns nil once the workspace holds nothing but mkgmon's own.
func (w *workspace) finishSwap() error {
	text, err := os.ReadFile(w.plan())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil
	} else if err != nil {
		return err
	}
	var p swapPlan
	if json.Unmarshal(text, &p) != nil { // it was never saved whole, so no swap began
		return nil
	}
	return p.finish(w)
}

func (p swapPlan) finish(w *workspace) error {
	target := filepath.Join(w.parent(), filepath.Base(string(p.Target)))
	if exists(w.aside()) && !exists(target) {
		if err := os.Rename(w.aside(), target); err != nil {
			return err
		}
	}
	for _, old := range []string{w.staged(), w.aside()} {
		if err := moveUsersFiles(old, target, p.Own); err != nil {
			return fmt.Errorf("some of your files could not be moved back from %s: %w", old, err)
		}
	}
	return os.Remove(w.plan())
}

func moveUsersFiles(old, target string, own []string) error {
	if !exists(old) {
		return nil
	}
	return newOwnership(own, nil).eachUsersFile(old, func(name string, _ fs.DirEntry) error {
		to := filepath.Join(target, name)
		if exists(to) {
			return &fs.PathError{Op: "keep", Path: to, Err: fs.ErrExist}
		}
		if err := makeParent(old, target, name); err != nil {
			return err
		}
		return os.Rename(filepath.Join(old, name), to)
	})
}

// makeParent makes a folder that only the user's files still need, as it was in old.
func makeParent(old, target, name string) error {
	parent := filepath.Join(target, path.Dir(name))
	if exists(parent) {
		return nil
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	return copyAccess(filepath.Join(old, path.Dir(name)), parent)
}

// checkMovable fails if anything of the user's could not move to the new directory.
func (o *output) checkMovable(own ownership) error {
	return own.eachUsersFile(o.target, func(name string, entry fs.DirEntry) error {
		at := filepath.Join(o.target, name)
		_, err := os.Lstat(filepath.Join(o.staged(), name))
		switch {
		case !errors.Is(err, fs.ErrNotExist):
			return &InTheWayError{filepath.Join(o.path, name), "the new output needs that name"}
		case deviceOf(at) != deviceOf(o.target) && entry.IsDir():
			return &InTheWayError{filepath.Join(o.path, name), "it is a mount point"}
		case unix.Access(filepath.Dir(at), unix.W_OK) != nil, entry.IsDir() && unix.Access(at, unix.W_OK) != nil:
			return &InTheWayError{filepath.Join(o.path, name), "you may not move it"}
		}
		return nil
	})
}

func deviceOf(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // what is gone is in nobody's way
	return uint64(stat.Dev)     //nolint:unconvert // its type differs between systems
}

// An ownership is the regular files that mkgmon wrote in a directory, and the
// folders in which it has or needs some.
type ownership struct{ files, folders map[string]bool }

func newOwnership(written, needed []string) ownership {
	own := ownership{make(map[string]bool), map[string]bool{".": true}}
	for _, name := range written {
		own.files[name], own.folders[path.Dir(name)] = true, true
	}
	for _, name := range needed {
		own.folders[path.Dir(name)] = true
	}
	return own
}

// eachUsersFile visits all else in dir. A folder of the user's is visited as a whole.
func (own ownership) eachUsersFile(dir string, visit func(name string, entry fs.DirEntry) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && own.folders[name] || entry.Type().IsRegular() && own.files[name] {
			return err
		}
		if err := visit(name, entry); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}
