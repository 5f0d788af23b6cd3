package stage

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	modeBits  = fs.ModePerm | fs.ModeSetgid | fs.ModeSticky
	groupBits = 0o070
)

// copyAccess gives to the owner, group, mode and access list of from, if that exists.
func copyAccess(from, to string) error {
	old, err := os.Stat(from)
	if err != nil {
		return nil
	}
	now, err := os.Stat(to)
	if err != nil {
		return err
	}
	mode := old.Mode() & modeBits
	if !copyOwner(old, now, to) { // the group's rights would go to other people
		mode &^= groupBits
	}
	if err := copyACL(from, to); err != nil {
		return &fs.PathError{Op: "set access list", Path: to, Err: err}
	}
	if err := os.Chmod(to, mode); err != nil && mode != now.Mode()&modeBits { // some file systems have one mode for all
		return err
	}
	return nil
}

// restrictAccess takes from file the rights of its group and of others, unless every source gives them the right to read.
func restrictAccess(file *os.File, sources []string) error {
	const otherBits, groupReads, othersRead = 0o007, 0o040, 0o004
	now, err := file.Stat()
	if err != nil {
		return err
	}
	mode := now.Mode()
	for _, source := range sources {
		info, err := os.Stat(source)
		if err != nil {
			return err
		}
		if info.Mode()&othersRead != 0 {
			continue
		}
		mode &^= otherBits
		if info.Mode()&groupReads == 0 || info.Sys().(*syscall.Stat_t).Gid != now.Sys().(*syscall.Stat_t).Gid {
			mode &^= groupBits
		}
	}
	if mode == now.Mode() {
		return nil
	}
	return file.Chmod(mode)
}

// copyOwner reports whether path now has the group of old. Only root can also give it the owner.
func copyOwner(old, now fs.FileInfo, path string) bool {
	want, have := old.Sys().(*syscall.Stat_t), now.Sys().(*syscall.Stat_t)
	if want.Uid != have.Uid && os.Chown(path, int(want.Uid), int(want.Gid)) == nil {
		return true
	}
	return want.Gid == have.Gid || os.Chown(path, -1, int(want.Gid)) == nil
}

// copyTreeAccess gives each of the names under staged the access that it has
// under old. A new folder follows old itself, and a new file the most private
// of those that are replaced.
func copyTreeAccess(old, staged string, names []string) error {
	if !exists(old) {
		return nil
	}
	strictest := strictestFile(old, names)
	for _, name := range slices.Backward(names) { // a folder may lose the right to change what is in it
		to := filepath.Join(staged, name)
		now, err := os.Lstat(to)
		if err != nil {
			return err
		}
		from := filepath.Join(old, name)
		before, err := os.Lstat(from)
		switch {
		case err == nil && before.Mode().Type() == now.Mode().Type():
		case now.IsDir():
			from = old
		default:
			from = strictest
		}
		if err := copyAccess(from, to); err != nil {
			return err
		}
	}
	return nil
}

// unprotect lets the owner write in the old directory and the new, as renaming
// them needs. protect gives whichever is then at the target its own mode back.
func (o *output) unprotect() (protect func()) {
	const ownerWrites = 0o200
	var protected []fs.FileInfo
	for _, dir := range []string{o.target, o.staged()} {
		info, err := os.Stat(dir)
		if err == nil && info.Mode()&ownerWrites == 0 {
			_ = os.Chmod(dir, info.Mode()|ownerWrites) // else the rename fails, and says why
			protected = append(protected, info)
		}
	}
	return func() {
		for _, before := range protected {
			if now, err := os.Stat(o.target); err == nil && os.SameFile(before, now) {
				_ = os.Chmod(o.target, before.Mode())
			}
		}
	}
}

// checkReplaceable foresees why a rename onto a file would fail, though its folder can be written.
func checkReplaceable(path string) error {
	var file, folder unix.Stat_t
	if unix.Lstat(path, &file) != nil || unix.Stat(filepath.Dir(path), &folder) != nil {
		return nil
	}
	user := uint32(os.Geteuid())
	if folder.Mode&unix.S_ISVTX != 0 && !slices.Contains([]uint32{0, file.Uid, folder.Uid}, user) {
		return unix.EPERM
	}
	return checkAttributes(path)
}

// strictestFile returns the regular file that gives others the least, or "".
func strictestFile(dir string, names []string) (strictest string) {
	least := fs.ModePerm
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o077 < least {
			strictest, least = path, info.Mode()&0o077
		}
	}
	return strictest
}
