package locate

import (
	"golang.org/x/sys/unix"

	"github.com/mkgmon/mkgmon/image"
)

// getVersion is FS_IOC_GETVERSION, which is FS_IOC_GETFLAGS in the group 'v'.
const getVersion = unix.FS_IOC_GETFLAGS&^0xff00 | 'v'<<8

// compareInode reports whether the file at path has the mapping's device, and
// whether it has its inode. Both are false if either is unknown.
func compareInode(path string, mapped image.Identity) (sameDevice, sameInode bool) {
	if mapped.Inode == 0 {
		return false, false
	}
	f, err := OpenRegular(path)
	if err != nil {
		return false, false
	}
	defer f.Close()
	var stat unix.Stat_t
	if unix.Fstat(int(f.Fd()), &stat) != nil {
		return false, false
	}
	// A rebuilt file often gets the inode that the old one gave up, but not its generation.
	generation, err := unix.IoctlGetUint32(int(f.Fd()), getVersion)
	isReused := err == nil && mapped.Generation != 0 && uint64(generation) != mapped.Generation
	return stat.Dev == unix.Mkdev(mapped.Major, mapped.Minor), stat.Ino == mapped.Inode && !isReused
}
