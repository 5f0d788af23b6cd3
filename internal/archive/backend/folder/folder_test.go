package folder

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func take(t *testing.T, dir string, mode backend.Mode) backend.Lock {
	t.Helper()
	l, err := (&Folder{Dir: dir}).Lock(t.Context(), mode, func() {})
	testenv.Check(t, err)
	t.Cleanup(l.Unlock)
	return l
}

func TestOnlyOwnTemporariesAreClearedAndOnlyByAJobThatIsAlone(t *testing.T) {
	dir := t.TempDir()
	ofFormat1 := "tmp/" + strings.Repeat("K", 26)
	users := []string{"lock", "tmp/" + strings.Repeat("A", 26) + "/notes", "tmp/mkgmon-notes", "tmp/perf.data"}
	running := take(t, dir, backend.Shared)
	for _, name := range append(users[1:], ofFormat1, newTempName()) {
		testenv.WriteFile(t, dir, name, []byte("x"))
	}
	take(t, dir, backend.Shared).Unlock()
	testenv.Equal(t, "files beside a running job", len(testenv.Tree(t, dir)), len(users)+2)
	running.Unlock()
	take(t, dir, backend.Shared)
	testenv.Equal(t, "files", slices.Sorted(maps.Keys(testenv.Tree(t, dir))), users)
}

func TestAReplacedFileKeepsItsPermissions(t *testing.T) {
	dir := t.TempDir()
	path := testenv.WriteFile(t, dir, "entries/a", nil)
	testenv.Check(t, os.Chmod(path, 0o640))
	testenv.Check(t, take(t, dir, backend.Shared).Put(t.Context(), "entries/a", blob.Bytes([]byte("new"))))
	info, err := os.Stat(path)
	testenv.Check(t, err)
	testenv.Equal(t, "mode", info.Mode(), fs.FileMode(0o640))
}

func TestALinkLeadsNoChangeOutside(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testenv.WriteFile(t, outside, "kept", nil)
	testenv.Check(t, os.Symlink(outside, filepath.Join(dir, "objects")))
	l := take(t, dir, backend.Exclusive)
	if l.Put(t.Context(), "objects/new", blob.Bytes(nil)) == nil || l.Remove(t.Context(), "objects/kept") == nil {
		t.Error("a change succeeded")
	}
	testenv.Equal(t, "files outside", testenv.Tree(t, outside), map[string]string{"kept": ""})
}

func TestOnlySharedLocksGoTogether(t *testing.T) {
	modes := []backend.Mode{backend.ReadOnly, backend.Shared, backend.Exclusive}
	for _, held := range modes {
		dir := t.TempDir()
		take(t, dir, backend.Shared).Unlock() // a reader makes no lock file
		take(t, dir, held)
		for _, wanted := range modes {
			if held != backend.Exclusive && wanted != backend.Exclusive {
				take(t, dir, wanted).Unlock()
				continue
			}
			ctx, cancel := context.WithTimeout(t.Context(), 2*lockRetry)
			if _, err := (&Folder{Dir: dir}).Lock(ctx, wanted, func() {}); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("mode %d beside mode %d gave %v", wanted, held, err)
			}
			cancel()
		}
	}
}

func TestAStreamOfSharedLocksStarvesNoExclusiveOne(t *testing.T) {
	f := &Folder{Dir: t.TempDir()}
	held := take(t, f.Dir, backend.Shared)
	ctx, cancel := context.WithTimeout(t.Context(), maxYield)
	defer cancel()
	var stream sync.WaitGroup
	stream.Go(func() {
		for ctx.Err() == nil { // each job ends only when the next has started, or has been held back
			patience, stop := context.WithTimeout(ctx, 5*lockRetry)
			next, err := f.Lock(patience, backend.Shared, func() {})
			stop()
			held.Unlock()
			if err == nil {
				held = next
			}
		}
		held.Unlock()
	})
	l, err := f.Lock(ctx, backend.Exclusive, func() {})
	cancel()
	stream.Wait()
	testenv.Check(t, err)
	l.Unlock()
}

func TestAReaderNeedsNoLockFileAndMakesNone(t *testing.T) {
	dir := t.TempDir()
	take(t, dir, backend.ReadOnly)
	testenv.Equal(t, "files", testenv.Tree(t, dir), nil)
}
