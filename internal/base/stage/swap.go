package stage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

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
