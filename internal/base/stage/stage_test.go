package stage

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

type files = map[string]string

func put(t *testing.T, dir string, all files) {
	for name, text := range all {
		testenv.WriteFile(t, dir, name, []byte(text))
	}
}

func owning(names ...string) Owned {
	return func(string) ([]string, error) { return names, nil }
}

func writeDir(t *testing.T, path string, all files, own ...string) error {
	return Dir(t.Context(), path, "a", func(dir string) error { put(t, dir, all); return nil }, owning(own...))
}

func writeText(t *testing.T, path, text string) {
	t.Helper()
	testenv.Check(t, File(t.Context(), path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}))
}

func modeOf(t *testing.T, elem ...string) fs.FileMode {
	t.Helper()
	info, err := os.Lstat(filepath.Join(elem...))
	testenv.Check(t, err)
	return info.Mode() &^ fs.ModeDir
}

// killed returns a workspace whose writer has died.
func killed(t *testing.T, parent string) *workspace {
	w, err := newWorkspace(parent)
	testenv.Check(t, err)
	put(t, w.staged(), files{"a": "new"})
	testenv.Check(t, w.lock.Close())
	return w
}

func TestOnlyWhatIsOwnedIsReplaced(t *testing.T) {
	parent := t.TempDir()
	out := filepath.Join(parent, "out")
	put(t, out, files{"a": "old", "gone/b": "old", "gone/notes": "mine", "spent/c": "old", "bin/app": "mine"})
	testenv.Check(t, os.Mkdir(out+"/empty", 0o750))
	testenv.Check(t, os.Symlink("nowhere", out+"/link"))
	testenv.Check(t, writeDir(t, out, files{"a": "new"}, "a", "gone/b", "spent/c", "link"))

	testenv.Equal(t, "the empty folder", modeOf(t, out, "empty"), 0o750)
	testenv.Equal(t, "a spent folder is left", exists(out+"/spent"), false)
	testenv.Check(t, os.Remove(out+"/link")) // mkgmon writes no links, whatever its list says
	testenv.Equal(t, "files", testenv.Tree(t, parent), files{"out/a": "new", "out/gone/notes": "mine", "out/bin/app": "mine"})
}

func TestAFileOfTheUsersIsNeverWrittenOver(t *testing.T) {
	for _, mine := range []string{"sub/b", "sub", "sub/b/deeper"} {
		parent := t.TempDir()
		before := files{"out/a": "old", "out/" + mine: "mine"}
		put(t, parent, before)
		err := writeDir(t, parent+"/out", files{"a": "new", "sub/b": "new"}, "a")
		if _, ok := errors.AsType[*InTheWayError](err); !ok {
			t.Errorf("with %s in the way: %v", mine, err)
		}
		testenv.Equal(t, "files", testenv.Tree(t, parent), before)
	}
}

func TestAFolderOfTheUsersIsSharedWithTheOutput(t *testing.T) {
	out := t.TempDir() + "/out"
	put(t, out, files{"a": "old", "sub/notes": "mine"})
	testenv.Check(t, writeDir(t, out, files{"a": "new", "sub/b": "new"}, "a"))
	testenv.Equal(t, "files", testenv.Tree(t, out), files{"a": "new", "sub/b": "new", "sub/notes": "mine"})
}

func TestTheNextRunFinishesForOneThatWasKilledInASwap(t *testing.T) {
	for step, c := range map[string]struct {
		reach func(w *workspace, target string) error
		want  string
	}{
		"before":          {func(*workspace, string) error { return nil }, "old"},
		"between renames": {func(w *workspace, target string) error { return os.Rename(target, w.aside()) }, "old"},
		"after renames":   {func(w *workspace, target string) error { _, err := w.swapByRenames(target); return err }, "new"},
		"after the swap":  {func(w *workspace, target string) error { _, err := w.swap(target); return err }, "new"},
	} {
		parent := t.TempDir()
		put(t, parent, files{"out/a": "old", "out/notes/n": "mine"})
		w := killed(t, parent)
		testenv.Check(t, swapPlan{[]byte("out"), []string{"a"}}.save(w))
		testenv.Check(t, c.reach(w, parent+"/out"))
		writeText(t, parent+"/next", "")
		testenv.Equal(t, step, testenv.Tree(t, parent), files{"out/a": c.want, "out/notes/n": "mine", "next": ""})
	}
}

func TestALeftoverIsClearedOnlyOnProof(t *testing.T) {
	longAgo := time.Now().Add(-2 * abandonedAfter)
	for name, c := range map[string]struct {
		owner            string
		isLocked, isOld  bool
		wantsToBeCleared bool
	}{
		"killed on this host":          {owner: hostLine(), wantsToBeCleared: true},
		"running":                      {owner: hostLine(), isLocked: true, isOld: true},
		"from a host with local locks": {owner: "elsewhere\n"},
		"from that host, long ago":     {owner: "elsewhere\n", isOld: true, wantsToBeCleared: true},
		"not yet claimed":              {},
	} {
		parent := t.TempDir()
		w := killed(t, parent)
		put(t, w.dir, files{"owner": c.owner})
		if c.isLocked {
			held, err := os.OpenFile(w.owner(), os.O_RDWR, 0)
			testenv.Check(t, err)
			t.Cleanup(func() { _ = held.Close() })
			testenv.Check(t, unix.Flock(int(held.Fd()), unix.LOCK_EX))
		}
		if c.isOld {
			testenv.Check(t, os.Chtimes(w.dir, longAgo, longAgo))
		}
		writeText(t, parent+"/next", "")
		testenv.Equal(t, name, !exists(w.dir), c.wantsToBeCleared)
	}
}

func TestNamesThatOnlyResembleTemporariesStay(t *testing.T) {
	parent := t.TempDir()
	mine := files{".mkgmon-tmp-notes/owner": hostLine(), "out.mkgmon-replaced/a": "mine"}
	put(t, parent, mine)
	testenv.Check(t, os.Chtimes(parent+"/.mkgmon-tmp-notes", time.Unix(1, 0), time.Unix(1, 0)))
	testenv.Check(t, writeDir(t, parent+"/out", nil))
	testenv.Equal(t, "files", testenv.Tree(t, parent), mine)
}

func TestAFailureLeavesNothing(t *testing.T) {
	parent, failure := t.TempDir(), errors.New("failure")
	err := FileAfter(t.Context(), parent+"/new/folder/file", func(io.Writer) error { return nil }, func() error {
		return Dir(t.Context(), parent+"/other/out", "a", func(string) error { return failure }, nil)
	})
	left, _ := os.ReadDir(parent)
	if !errors.Is(err, failure) || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestWhatIsReplacedKeepsItsPermissions(t *testing.T) {
	out := t.TempDir() + "/out"
	put(t, out, files{"a": "", "sub/b": ""})
	want := map[string]fs.FileMode{".": 0o750 | fs.ModeSetgid, "a": 0o640, "sub": 0o700, "sub/b": 0o600}
	for name, mode := range want {
		testenv.Check(t, os.Chmod(filepath.Join(out, name), mode))
	}
	testenv.Check(t, writeDir(t, out, files{"a": "", "sub/b": "", "fresh/c": ""}, "a", "sub/b"))
	writeText(t, out+"/a", "again")
	want["fresh"], want["fresh/c"] = want["."], want["sub/b"]
	for name, mode := range want {
		testenv.Equal(t, name, modeOf(t, out, name), mode)
	}
}

func TestALinkIsWrittenThrough(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.Symlink("real/not-yet", dir+"/link"))
	writeText(t, dir+"/link", "first")
	writeText(t, dir+"/link", "second")
	testenv.Equal(t, "files", testenv.Tree(t, dir), files{"link": "second", "real/not-yet": "second"})
}

func TestAllIsSyncedBeforeItGetsItsName(t *testing.T) {
	parent := t.TempDir()
	var mu sync.Mutex
	named := make(map[string]bool) // by what was synced
	syncFile = func(f *os.File) error {
		mu.Lock()
		defer mu.Unlock()
		_, name, isStaged := strings.Cut(f.Name(), "/new")
		if !isStaged {
			name = "parent"
		}
		named[name] = exists(parent + "/out")
		return nil
	}
	t.Cleanup(func() { syncFile = (*os.File).Sync })
	testenv.Check(t, writeDir(t, parent+"/out", files{"a": "", "sub/b": ""}))
	testenv.Equal(t, "synced", slices.Sorted(maps.Keys(named)), []string{"", "/a", "/sub", "/sub/b", "parent"})
	for name, hadName := range named {
		testenv.Equal(t, name+" was synced after the rename", hadName, name == "parent")
	}
}
