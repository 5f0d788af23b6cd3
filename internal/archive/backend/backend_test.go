package backend_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/archive/backend/folder"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestMain(m *testing.M) { s3test.Main(m) }

// onBoth holds a folder and a bucket to the same test.
func onBoth(t *testing.T, test func(*testing.T, backend.Backend)) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) { test(t, &folder.Folder{Dir: t.TempDir()}) })
	t.Run("s3", func(t *testing.T) { test(t, s3test.New(t).Backend(t)) })
}

func lock(t *testing.T, b backend.Backend, mode backend.Mode) backend.Lock {
	t.Helper()
	l, err := b.Lock(t.Context(), mode, func() {})
	testenv.Check(t, err)
	t.Cleanup(l.Unlock)
	return l
}

func read(t *testing.T, b backend.Backend, name string) []byte {
	t.Helper()
	file, err := b.Get(t.Context(), name)
	testenv.Check(t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	testenv.Check(t, err)
	return data
}

func names(t *testing.T, b backend.Backend, dir string) (names []string) {
	t.Helper()
	files, err := b.List(t.Context(), dir)
	testenv.Check(t, err)
	for _, f := range files {
		names = append(names, f.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s gave %v, want %v", what, got, want)
	}
}

func TestFilesComeBackAsTheyWerePut(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend.Backend) {
		large := make([]byte, 5<<20) // more than is held in memory
		_, _ = rand.NewChaCha8([32]byte{}).Read(large)
		l := lock(t, b, backend.Shared)
		for name, data := range map[string][]byte{"a/empty": nil, "a/b/large": large, "ab/other": []byte("x")} {
			testenv.Check(t, l.Put(t.Context(), name, blob.Bytes(data)))
			file, err := b.Stat(t.Context(), name)
			testenv.Check(t, err)
			if file.Size != int64(len(data)) || !bytes.Equal(read(t, b, name), data) {
				t.Errorf("%s came back changed", name)
			}
		}
		testenv.Equal(t, "the listing", names(t, b, "a"), []string{"a/b/large", "a/empty"})
		testenv.Check(t, l.Remove(t.Context(), "a/empty", "a/absent"))
		testenv.Check(t, l.Sync(t.Context(), "a/empty", "absent/file"))
		testenv.Equal(t, "the listing", names(t, b, "a"), []string{"a/b/large"})
		testenv.Equal(t, "an absent folder", names(t, b, "absent"), nil)

		_, err := b.Get(t.Context(), "a/empty")
		wantError(t, "Get", err, fs.ErrNotExist)
		_, err = b.Stat(t.Context(), "a/empty")
		wantError(t, "Stat", err, fs.ErrNotExist)
	})
}

func TestAFailedReadPutsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend.Backend) {
		broken := blob.Concat(blob.Bytes([]byte("half")), blob.In(t.TempDir(), "absent"))
		if err := lock(t, b, backend.Shared).Put(t.Context(), "a/file", broken); err == nil {
			t.Error("Put succeeded")
		}
		testenv.Equal(t, "files", names(t, b, "a"), nil)
	})
}

func TestOfRivalSwapsOneWins(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend.Backend) {
		l, version := lock(t, b, backend.Shared), ""
		for round := range 2 { // to make the file, and to replace it
			var rivals sync.WaitGroup
			var wins atomic.Int32
			for rival := range 4 {
				rivals.Go(func() {
					err := l.Swap(t.Context(), "a/file", version, fmt.Append(nil, round, rival))
					if err == nil {
						wins.Add(1)
					} else {
						wantError(t, "a loser", err, backend.ErrChanged)
					}
				})
			}
			rivals.Wait()
			testenv.Equal(t, "winners", wins.Load(), 1)
			files, err := b.List(t.Context(), "a")
			testenv.Check(t, err)
			version = files[0].Version
		}
	})
}

func TestSurveyTellsTheUsersFilesFromLocks(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend.Backend) {
		survey := func() backend.Survey {
			s, err := b.Survey(t.Context())
			testenv.Check(t, err)
			return s
		}
		testenv.Equal(t, "at first", survey(), backend.Survey{})
		l := lock(t, b, backend.Shared)
		testenv.Equal(t, "with a lock", survey(), backend.Survey{Begun: true})
		testenv.Check(t, l.Put(t.Context(), "tmp/notes", blob.Bytes([]byte("mine"))))
		testenv.Equal(t, "the user's file", survey().Foreign, "tmp/notes")
	})
}

func TestContendersNeverOverlapAnExclusiveLock(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend.Backend) {
		var inside sync.RWMutex
		var contenders sync.WaitGroup
		for i := range 9 {
			mode, try, leave := backend.Shared, inside.TryRLock, inside.RUnlock
			if i%3 == 0 {
				mode, try, leave = backend.Exclusive, inside.TryLock, inside.Unlock
			}
			contenders.Go(func() {
				l, err := b.Lock(t.Context(), mode, func() {})
				if err != nil || !try() {
					t.Errorf("contender %d is not alone, or has the error %v", i, err)
					return
				}
				time.Sleep(10 * time.Millisecond)
				leave()
				l.Unlock()
			})
		}
		contenders.Wait()
	})
}
