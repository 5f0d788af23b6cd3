// Package stage is how mkgmon changes a folder that is the user's. An output is
// written in a hidden workspace beside its target, given the permissions of what
// it replaces, synced, and then renamed. So it appears whole or not at all, and
// an error means that nothing was replaced.
package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is where Linux, too, takes a chain of links for a loop.
const maxLinks = 40

// Resolve returns the path that a write to path would create or replace: what a
// link points to, even if that is not there yet. It is absolute, unless the user
// may not enter a folder above the current one, as happens under sudo -u.
func Resolve(path string) (string, error) {
	if filepath.IsAbs(path) {
		return followLinks(path)
	}
	here, err := os.Getwd()
	if err != nil || !exists(here) {
		return followLinks(path)
	}
	return followLinks(here + "/" + path) // Join would take "link/.." for "."
}

func followLinks(path string) (string, error) {
	if trimmed := strings.TrimRight(path, "/"); trimmed != "" {
		path = trimmed
	}
	missing := ""
	for links := 0; links < maxLinks; {
		resolved, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(resolved, missing), err
		}
		path = strings.TrimRight(path, "/")
		parent, name := filepath.Split(path)
		next, err := os.Readlink(path)
		switch {
		case err != nil:
			path, missing = parent, filepath.Join(name, missing)
		case filepath.IsAbs(next):
			path, links = next, links+1
		default:
			path, links = parent+next, links+1
		}
	}
	return "", syscall.ELOOP
}

// An output is on its way from a workspace to its target.
type output struct {
	*workspace
	path   string // as the user gave it
	target string
}

// begin makes no folder on the way to the target, so that a failure leaves none.
func begin(path string) (*output, error) {
	target, err := Resolve(path)
	if err != nil {
		return nil, writeError(path, err)
	}
	parent := filepath.Dir(target)
	for !exists(parent) && parent != filepath.Dir(parent) {
		parent = filepath.Dir(parent)
	}
	w, err := newWorkspace(parent)
	if err != nil {
		return nil, writeError(path, err)
	}
	return &output{w, path, target}, nil
}

// publish gives the staged output its name with rename.
func (o *output) publish(rename func() error) error {
	if err := os.MkdirAll(filepath.Dir(o.target), 0o777); err != nil {
		return writeError(o.path, err)
	}
	if err := rename(); err != nil {
		return err
	}
	for dir := filepath.Dir(o.target); len(dir) >= len(o.parent()); dir = filepath.Dir(dir) {
		_ = syncPath(dir) // the output is in place, so this cannot be a failure any more
		if dir == o.parent() {
			break
		}
	}
	return nil
}

// withUserPath makes an error about the staged output name the path that the user knows.
func (o *output) withUserPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(pathErr.Path, o.staged()) {
		return writeError(o.path+strings.TrimPrefix(pathErr.Path, o.staged()), pathErr)
	}
	return err
}

func writeError(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
