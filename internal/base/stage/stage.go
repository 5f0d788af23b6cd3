// Package stage is how mkgmon changes a folder that is the user's. An output is
// written in a hidden workspace beside its target, given the permissions of what
// it replaces, synced, and then renamed. So it appears whole or not at all, and
// an error means that nothing was replaced.
package stage

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/mkgmon/mkgmon/internal/base/parallel"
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

// File writes the regular file at path with write, in place of any that is there.
func File(ctx context.Context, path string, write func(io.Writer) error) error {
	return FileAfter(ctx, path, write, func() error { return nil })
}

// FileAfter is File for a command with two outputs. It calls first once the
// file is written and synced, and gives the file its name only if that succeeds.
// No group or other user may read it who may not read all of sources.
func FileAfter(ctx context.Context, path string, write func(io.Writer) error, first func() error, sources ...string) error {
	o, err := begin(path)
	if err != nil {
		return err
	}
	defer o.close()
	if err := checkReplaceable(o.target); err != nil {
		return writeError(path, err)
	}
	if err := o.writeFile(write, sources); err != nil {
		return o.withUserPath(err)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := first(); err != nil {
		return err
	}
	return o.publish(func() error {
		if err := os.Rename(o.staged(), o.target); err != nil {
			return writeError(path, err)
		}
		return nil
	})
}

func (o *output) writeFile(write func(io.Writer) error, sources []string) error {
	file, err := os.OpenFile(o.staged(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer file.Close() // the sync has reported what closing could
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := copyAccess(o.target, o.staged()); err != nil {
		return err
	}
	if err := restrictAccess(file, sources); err != nil {
		return err
	}
	return syncOpen(file)
}

// Remove deletes a file that the caller has proved to be mkgmon's. Another run may have done so first.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// parallelSyncs is many, since a file system commits those that wait together at once.
const parallelSyncs = 32

// syncFile is a variable so that a test can see what is synced, and when.
var syncFile = (*os.File).Sync

func syncAll(dir string, names []string) error {
	return parallel.For(context.Background(), parallelSyncs, len(names), func(i int) error { return syncPath(filepath.Join(dir, names[i])) })
}

// StartCommit has the disk empty its cache of what [StartWriteback] has sent, while the rest of a staged
// directory is computed. It syncs the workspace and no part of the output, whose first sync must report any failure.
func StartCommit(staged string) {
	go func() { _ = syncPath(filepath.Dir(staged)) }()
}

// syncPath makes a file or a folder durable.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return syncOpen(file)
}

// syncOpen accepts a file system that cannot sync, as some cannot for a folder.
func syncOpen(file *os.File) error {
	err := syncFile(file)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
