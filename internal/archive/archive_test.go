package archive

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/archive/backend/folder"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestMain(m *testing.M) { s3test.Main(m) }

func date(day int) time.Time { return time.Date(2026, 1, day, 2, 0, 0, 0, time.UTC) }

// night returns a synthetic night that shares its symbols with every other.
func night(t testing.TB, day int) Night {
	return Night{Dir: profdir.Dir{Profile: profiletest.New().Stack(uint64(100+day), "main", "work").Build(t)}, Date: date(day)}
}

// A place is where a test keeps an archive. Methods that return an error may fail; the others must not.
type place struct {
	*testing.T
	files backend.Backend
	Options
}

func inFolder(t *testing.T) place { return place{T: t, files: &folder.Folder{Dir: t.TempDir()}} }

func inBucket(t *testing.T, p s3test.Prefix) place { return place{T: t, files: p.Backend(t)} }

// onBoth holds a folder and a bucket to the same test.
func onBoth(t *testing.T, test func(place)) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) { test(inFolder(t)) })
	t.Run("s3", func(t *testing.T) { test(inBucket(t, s3test.New(t))) })
}

func (p place) try(access Access, work func(*Archive) error) error {
	a, err := p.OpenIn(p.Context(), p.files, access)
	if err != nil {
		return err
	}
	defer a.Close()
	return work(a)
}

func (p place) must(access Access, work func(*Archive) error) {
	p.Helper()
	testenv.Check(p, p.try(access, work))
}

func (p place) tryAdd(n Night) (done AddResult, err error) {
	err = p.try(Adding, func(a *Archive) error {
		done, err = a.Add(p.Context(), n)
		return err
	})
	return done, err
}

func (p place) add(n Night) AddResult {
	p.Helper()
	done, err := p.tryAdd(n)
	testenv.Check(p, err)
	return done
}

func (p place) addDays(days ...int) (entries []Entry) {
	p.Helper()
	for _, day := range days {
		entries = append(entries, p.add(night(p, day)).Entry)
	}
	return entries
}

func (p place) prune(daily int, dropOrphans bool) (Plan, error) {
	return p.pruneBy(Policy{Daily: daily, Trend: 99}, dropOrphans)
}

func (p place) pruneBy(policy Policy, dropOrphans bool) (plan Plan, err error) {
	err = p.try(Pruning, func(a *Archive) error {
		history, _, err := a.History(p.Context())
		if err != nil {
			return err
		}
		plan, err = a.PlanPrune(p.Context(), policy, history, date(100), dropOrphans)
		if err != nil {
			return err
		}
		return a.Apply(p.Context(), plan)
	})
	return plan, err
}

func (p place) copyTo(other place) (done CopyResult, err error) {
	err = p.try(Reading, func(from *Archive) error {
		entries, _, err := from.History(p.Context())
		if err != nil {
			return err
		}
		return other.try(Adding, func(to *Archive) error {
			done, err = from.CopyTo(p.Context(), to, entries)
			return err
		})
	})
	return done, err
}

// verified checks the archive, and returns the days that it has and how many objects are unused.
func (p place) verified() (days []int, unused int) {
	p.Helper()
	p.must(Reading, func(a *Archive) error {
		health, err := a.Verify(p.Context())
		if err != nil || len(health.Damaged) > 0 {
			p.Fatalf("the archive does not verify: %v, %+v", err, health.Damaged)
		}
		entries, _, err := a.Entries(p.Context())
		for _, e := range entries {
			days = append(days, e.Date.Day())
		}
		unused = health.Unused
		return err
	})
	return days, unused
}

func (p place) wantDays(want ...int) {
	p.Helper()
	days, _ := p.verified()
	testenv.Equal(p, "days", days, want)
}

func (p place) profile(e Entry) (dir profdir.Dir) {
	p.Helper()
	p.must(Reading, func(a *Archive) (err error) {
		dir, err = a.Profile(p.Context(), e)
		return err
	})
	return dir
}

// tree returns the bytes of the files under some of the archive's folders.
func (p place) tree(dirs ...string) map[string]string {
	p.Helper()
	tree := make(map[string]string)
	for _, dir := range dirs {
		files, err := p.files.List(p.Context(), dir)
		testenv.Check(p, err)
		for _, f := range files {
			data, err := (&Archive{files: p.files}).file(p.Context(), f.Name).ReadAll(maxIndexSize)
			testenv.Check(p, err)
			tree[f.Name] = string(data)
		}
	}
	return tree
}

func (p place) stored() map[string]string {
	return p.tree(entriesDir, historyDir, objectsDir, pendingDir)
}

// write and remove change files behind the archive's back.
func (p place) write(name, text string) {
	p.must(Adding, func(a *Archive) error { return a.lock.Put(p.Context(), name, blob.Bytes([]byte(text))) })
}

func (p place) remove(names ...string) {
	p.must(Adding, func(a *Archive) error { return a.lock.Remove(p.Context(), names...) })
}

// sourcesOf returns the bytes of a profile's files.
func sourcesOf(t testing.TB, dir profdir.Dir) map[string]string {
	t.Helper()
	sources, err := dir.Sources()
	testenv.Check(t, err)
	files := make(map[string]string)
	for _, f := range sources {
		var text strings.Builder
		testenv.Check(t, f.Data.Copy(&text))
		files[f.Name] = text.String()
	}
	return files
}

func namesIn(tree map[string]string) []string { return slices.Sorted(maps.Keys(tree)) }
