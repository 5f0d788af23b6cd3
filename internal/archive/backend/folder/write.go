package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

func (f *Folder) beforeStep() error {
	if f.BeforeStep == nil {
		return nil
	}
	return f.BeforeStep()
}

// step makes one change to the disk.
func (f *Folder) step(change func(*os.Root) error) error {
	if err := f.beforeStep(); err != nil {
		return err
	}
	return f.inRoot(change)
}

func (l *lock) Put(ctx context.Context, name string, data blob.Blob) error {
	rename := func(root *os.Root, temp string) error { return root.Rename(temp, name) }
	return backend.Change(ctx, name, false, func() error { return l.write(name, data, rename) })
}

func (l *lock) Swap(ctx context.Context, name, version string, data []byte) error {
	rename := func(root *os.Root, temp string) error {
		if version == "" {
			return renameIfAbsent(root, temp, name)
		}
		return renameIfUnchanged(root, temp, name, version)
	}
	return backend.Change(ctx, name, false, func() error { return l.write(name, blob.Bytes(data), rename) })
}

// write gives a file its name only after its bytes are on disk.
func (l *lock) write(name string, data blob.Blob, publish func(root *os.Root, temp string) error) error {
	temp := newTempName()
	var file *os.File
	steps := []func(*os.Root) error{
		func(root *os.Root) error { return root.MkdirAll(tempDir, 0o777) },
		func(root *os.Root) (err error) {
			file, err = root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if err != nil {
				return err
			}
			return inheritAccess(root, name, file)
		},
		func(*os.Root) error { return data.Copy(file) },
		func(*os.Root) error { return syncAndClose(file) },
		func(root *os.Root) error { return root.MkdirAll(path.Dir(name), 0o777) },
		func(root *os.Root) error { return publish(root, temp) },
	}
	for _, change := range steps {
		if err := l.step(change); err != nil {
			_ = file.Close()
			_ = l.step(func(root *os.Root) error { return root.Remove(temp) }) // or else a later run does
			return err
		}
	}
	return nil
}

// inheritAccess gives file the permissions of the one that it is to replace.
func inheritAccess(root *os.Root, name string, file *os.File) error {
	old, err := root.Lstat(name)
	if err != nil || !old.Mode().IsRegular() {
		return nil
	}
	owner := old.Sys().(*syscall.Stat_t)
	_ = file.Chown(-1, int(owner.Gid)) // which takes membership of the group
	_ = file.Chown(int(owner.Uid), -1) // which takes root
	return file.Chmod(old.Mode().Perm())
}

// renameIfAbsent makes a link, which fails if the name is taken, also on NFS.
func renameIfAbsent(root *os.Root, temp, name string) error {
	err := root.Link(temp, name)
	if err == nil {
		return root.Remove(temp)
	}
	if _, err := root.Lstat(name); err == nil {
		return backend.ErrChanged
	}
	return root.Rename(temp, name) // the file system has no links
}

// renameIfUnchanged locks the old file, so that of two rivals the second sees
// the work of the first. Whoever may not write that file goes without.
func renameIfUnchanged(root *os.Root, temp, name, version string) error {
	old, err := root.OpenFile(name, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer old.Close()
		if err := syscall.Flock(int(old.Fd()), syscall.LOCK_EX); err != nil {
			return err
		}
	}
	if info, err := root.Lstat(name); err != nil || describe(name, info).Version != version {
		return backend.ErrChanged
	}
	return root.Rename(temp, name)
}

func (l *lock) Remove(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := backend.Change(ctx, name, true, func() error { return l.remove(name) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *lock) remove(name string) error {
	err := l.step(func(root *os.Root) error { return root.Remove(name) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Sync syncs the files' folders, and those above them.
func (l *lock) Sync(_ context.Context, names ...string) error {
	dirs := make(map[string]bool)
	for _, name := range names {
		for name != "." {
			name = path.Dir(name)
			dirs[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dirs)) {
		err := l.step(func(root *os.Root) error {
			dir, err := root.Open(name + "/")
			if err != nil {
				return err
			}
			return syncAndClose(dir)
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func syncAndClose(file *os.File) error {
	err := file.Sync()
	return errors.Join(err, file.Close())
}

const (
	tempDir    = "tmp"
	tempPrefix = "mkgmon-"
)

// tempName matches what newTempName gives. Archives of format 1 had no prefix.
var tempName = lazy.Regexp(`^(` + tempPrefix + `)?[A-Z2-7]{26}$`)

func newTempName() string { return path.Join(tempDir, tempPrefix+rand.Text()[:26]) }

func isTemporary(entry fs.DirEntry) bool {
	return entry.Type().IsRegular() && tempName().MatchString(entry.Name())
}

// foreignInTempDir names something there that is the user's, if anything is.
func (f *Folder) foreignInTempDir() (string, error) {
	entries, err := os.ReadDir(filepath.Join(f.Dir, tempDir))
	for _, entry := range entries {
		if !isTemporary(entry) {
			return path.Join(tempDir, entry.Name()), nil
		}
	}
	return "", err
}

// clearTemporaries removes what killed runs left. No other run may hold a lock.
func (f *Folder) clearTemporaries() error {
	return f.step(func(root *os.Root) error {
		if info, err := root.Lstat(tempDir); err != nil || !info.IsDir() {
			return nil
		}
		entries, err := fs.ReadDir(root.FS(), tempDir)
		for _, entry := range entries {
			if isTemporary(entry) {
				err = errors.Join(err, root.Remove(path.Join(tempDir, entry.Name())))
			}
		}
		if errors.Is(err, fs.ErrPermission) { // another user's leftover harms nothing
			return nil
		}
		return err
	})
}
