package s3

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A holderFile is an empty local file that is flocked while a lease's holder lives.
// A job that finds it unlocked knows that the holder died on this machine, and
// need not wait for the lease to go stale. Unlike a process number, it cannot
// mislead in another container. A nil holderFile is none, which only costs that wait.
type holderFile struct{ file *os.File }

const holderPrefix = ".mkgmon-lease-"

func holderPath(token string) string { return filepath.Join(os.TempDir(), holderPrefix+token) }

func newHolderFile(token string) *holderFile {
	file, err := os.OpenFile(holderPath(token), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil
	}
	w := &holderFile{file}
	if !tryLock(file) {
		w.close(true)
		return nil
	}
	return w
}

// close keeps the file unless the lease is gone, so that the next job clears both.
func (w *holderFile) close(leaseIsGone bool) {
	if w == nil {
		return
	}
	if leaseIsGone {
		_ = os.Remove(w.file.Name())
	}
	_ = w.file.Close()
}

func holderHasDied(token string) bool {
	file, err := os.OpenFile(holderPath(token), os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() && tryLock(file)
}

func removeHolderFile(token string) { _ = os.Remove(holderPath(token)) }

// removeOldHolderFiles removes the holder files of jobs that died so long ago that their leases are stale anyway.
func removeOldHolderFiles(stale time.Duration) {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		token, ok := strings.CutPrefix(entry.Name(), holderPrefix)
		if !ok || !lockName.MatchString(sharedPrefix+token) {
			continue
		}
		info, err := entry.Info()
		if err == nil && info.Size() == 0 && time.Since(info.ModTime()) > stale && holderHasDied(token) {
			removeHolderFile(token)
		}
	}
}

func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
