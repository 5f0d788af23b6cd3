package stage

import "golang.org/x/sys/unix"

// StartWriteback sends a staged file to the disk while the rest of the output is computed,
// which shortens the wait for its sync. That sync reports any failure.
func StartWriteback(path string) {
	if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		_ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE)
		_ = unix.Close(fd)
	}
}
