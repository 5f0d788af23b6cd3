package locate

import (
	"net/url"
	"path/filepath"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfod"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestTheCacheGetsOnlyTheRightBuildAndLosesNothing(t *testing.T) {
	demo := testenv.ReadFile(t, testenv.Testdata("demo", "demo"))
	id, mirror := buildIDOf(testenv.Testdata("demo", "demo")), t.TempDir()
	for _, served := range []string{id, "abcd"} {
		testenv.WriteFile(t, mirror, filepath.Join("buildid", served, "debuginfo"), demo)
	}
	t.Setenv("DEBUGINFOD_URLS", (&url.URL{Scheme: "file", Path: mirror}).String())
	entry := id + "/debuginfo"
	for name, c := range map[string]struct {
		id            string
		before, after map[string]string
		status        profile.Status
	}{
		"an empty cache":  {id, nil, map[string]string{entry: string(demo)}, profile.Verified},
		"a miss is noted": {id, map[string]string{entry: ""}, map[string]string{entry: string(demo)}, profile.Verified},
		"a foreign file":  {id, map[string]string{entry: "notes"}, map[string]string{entry: "notes"}, profile.Verified},
		"another build":   {"abcd", nil, nil, profile.Missing},
	} {
		cache := t.TempDir()
		for file, content := range c.before {
			testenv.WriteFile(t, cache, file, []byte(content))
		}
		t.Setenv("DEBUGINFOD_CACHE_PATH", cache)
		client, err := debuginfod.FromEnv()
		testenv.Check(t, err)
		l, err := New(t.Context(), Options{Debuginfod: client})
		testenv.Check(t, err)
		found := l.Find(t.Context(), Request{Identity: image.Identity{Path: "/demo", BuildID: c.id}})
		l.Close()
		testenv.Equal(t, name, found.Status, c.status)
		testenv.Equal(t, name, testenv.Tree(t, cache), c.after)
	}
}
