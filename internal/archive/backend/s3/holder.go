package s3

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A holderFile is a local file that is flocked while a lease's holder lives. A
// job that finds it unlocked knows that the holder died on this machine, and need
// not wait for the lease to go stale. Unlike a process number, it cannot mislead
// in another container. A nil holderFile is none, which only costs that wait.
//
// It is empty, unless a request of the holder may still reach the server.
type holderFile struct{ file *os.File }

const holderPrefix = ".mkgmon-lease-"

func holderPath(token string) string { return filepath.Join(os.TempDir(), holderPrefix+token) }

func newHolderFile(token string) *holderFile {
	file, err := os.OpenFile(holderPath(token), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil
	}
	h := &holderFile{file}
	if !tryLock(file) {
		h.close(true)
		return nil
	}
	return h
}

// close keeps the file unless the lease is gone, so that the next job clears both.
func (h *holderFile) close(leaseIsGone bool) {
	if h == nil {
		return
	}
	if leaseIsGone {
		_ = os.Remove(h.file.Name())
	}
	_ = h.file.Close()
}

// setBusy records whether a request may still reach the server. If that fails the
// file is removed, since it must not say that there is none.
func (h *holderFile) setBusy(busy bool) {
	if h == nil {
		return
	}
	var err error
	if busy {
		_, err = h.file.WriteAt([]byte{'\n'}, 0) // which also sets the file's time
	} else {
		err = h.file.Truncate(0)
	}
	if err != nil {
		_ = os.Remove(h.file.Name())
	}
}

// holderIsGone reports that a lease's holder died on this machine, and that its
// requests were answered or have had the time late to arrive in.
func holderIsGone(token string, late time.Duration) bool {
	file, err := os.OpenFile(holderPath(token), os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	if !tryLock(file) {
		return false
	}
	info, err := file.Stat()
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() && (info.Size() == 0 || time.Since(info.ModTime()) > late)
}

func removeHolderFile(token string) { _ = os.Remove(holderPath(token)) }

// removeOldHolderFiles removes the holder files of jobs that died so long ago that their leases are stale anyway.
func removeOldHolderFiles(stale time.Duration) {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		token, ok := strings.CutPrefix(entry.Name(), holderPrefix)
		if !ok || !lockName().MatchString(sharedPrefix+token) {
			continue
		}
		info, err := entry.Info()
		if err == nil && info.Size() <= 1 && time.Since(info.ModTime()) > stale && holderIsGone(token, stale) {
			removeHolderFile(token)
		}
	}
}

func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
