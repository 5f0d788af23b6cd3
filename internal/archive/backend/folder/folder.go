// Package folder keeps an archive in a directory, on a local disk or on NFS.
//
// Every access goes through an os.Root, so that no link in an archive can lead
// a read, a write or a removal out of it.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
)

// A Folder is a backend.Backend.
type Folder struct {
	Dir string
	// BeforeStep, if set, is called before each change to the disk. Tests make it fail.
	BeforeStep func() error
}

func (f *Folder) String() string { return f.Dir }

// Remote implements backend.Backend.
func (*Folder) Remote() bool { return false }

func (f *Folder) inRoot(do func(*os.Root) error) error {
	root, err := os.OpenRoot(f.Dir + string(filepath.Separator)) // the separator keeps a FIFO from blocking
	if err != nil {
		return err
	}
	defer root.Close()
	if err := do(root); err != nil {
		return fmt.Errorf("%s: %w", f.Dir, err)
	}
	return nil
}

// Get implements backend.Backend.
func (f *Folder) Get(_ context.Context, name string) (io.ReadCloser, error) {
	return blob.In(f.Dir, name)()
}

// Stat implements backend.Backend.
func (f *Folder) Stat(_ context.Context, name string) (file backend.File, err error) {
	err = f.inRoot(func(root *os.Root) error {
		info, err := root.Lstat(name)
		if err == nil {
			file = describe(name, info)
		}
		return err
	})
	return file, err
}

// describe relies on files being replaced, never changed in place.
func describe(name string, info fs.FileInfo) backend.File {
	inode := info.Sys().(*syscall.Stat_t).Ino
	return backend.File{Name: name, Size: info.Size(), Version: fmt.Sprint(inode, info.Size(), info.ModTime().UnixNano())}
}

// List implements backend.Backend.
func (f *Folder) List(ctx context.Context, dir string) (files []backend.File, err error) {
	visit := func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // copying tools may leave out an empty folder
		case err != nil:
			return err
		case name == dir && !info.IsDir():
			return fmt.Errorf("%s is not a folder", dir)
		case !info.IsDir():
			files = append(files, describe(name, info))
		}
		return context.Cause(ctx)
	}
	err = f.inRoot(func(root *os.Root) error { return fs.WalkDir(root.FS(), dir, visit) })
	return files, err
}

// Survey implements backend.Backend.
func (f *Folder) Survey(ctx context.Context) (backend.Survey, error) {
	var survey backend.Survey
	entries, err := os.ReadDir(f.Dir + string(filepath.Separator))
	if errors.Is(err, fs.ErrNotExist) {
		return survey, nil
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "lost+found" && entry.IsDir():
		case (name == lockName || name == queueName) && isEmptyFile(entry):
			survey.Begun = true
		case name == tempDir && entry.IsDir():
			survey.Foreign, err = f.foreignInTempDir()
		default:
			survey.Foreign = name
		}
		if survey.Foreign != "" || err != nil {
			break
		}
	}
	return survey, errors.Join(err, context.Cause(ctx))
}

func isEmptyFile(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}
