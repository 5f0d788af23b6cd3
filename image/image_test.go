package image

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

type resource struct {
	name   string
	size   int64
	closed *[]string
}

func (r resource) Size() int64 { return r.size }

func (r resource) Close() error {
	*r.closed = append(*r.closed, r.name)
	return nil
}

func TestCacheEvictsTheLeastRecentlyUsedThatIsIdle(t *testing.T) {
	var closed []string
	cache := NewCache[string, resource](3, 100)
	get := func(name string, size int64) (release func()) {
		_, release, err := cache.Get(name, func() (resource, error) { return resource{name, size, &closed}, nil })
		testenv.Check(t, err)
		return release
	}
	releaseHeld := get("held", 1)
	for _, name := range []string{"a", "b", "a", "c"} {
		get(name, 10)()
	}
	testenv.Equal(t, "evicted by number", closed, []string{"b"})
	get("large", 95)()
	testenv.Equal(t, "evicted by size", closed, []string{"b", "a", "c"})
	releaseHeld()
	cache.Clear()
	testenv.Equal(t, "cleared", closed, []string{"b", "a", "c", "large", "held"})
}

func TestALargeReadKeepsToTheFileThatWasOpened(t *testing.T) {
	content := append(testenv.ReadFile(t, testenv.Testdata("demo", "demo")), bytes.Repeat([]byte("old"), largeRead)...)
	dir := t.TempDir()
	path := testenv.WriteFile(t, dir, "app", content)
	f, err := Open(path)
	testenv.Check(t, err)
	defer f.Close()
	for _, state := range []string{"in place", "replaced"} {
		got := make([]byte, len(content)-1)
		_, err := f.ReadAt(got, 1)
		testenv.Check(t, err)
		testenv.Equal(t, state, bytes.Equal(got, content[1:]), true)
		testenv.Check(t, os.Rename(testenv.WriteFile(t, dir, "new", make([]byte, len(content))), path))
	}
}

func TestAFileThatShrinksFailsToRead(t *testing.T) {
	path := testenv.WriteFile(t, t.TempDir(), "app", testenv.ReadFile(t, testenv.Testdata("demo", "demo")))
	f, err := Open(path)
	testenv.Check(t, err)
	defer f.Close()
	testenv.Check(t, os.Truncate(path, 0))
	_, err = f.ELF.Section(".text").Data()
	testenv.Contains(t, fmt.Sprint(err), "shrank")
}
