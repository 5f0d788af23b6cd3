package archive

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/archive/backend/folder"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// keptBy returns the entries that a policy keeps, in the order of their dates.
func (p place) keptBy(policy Policy) (kept []string) {
	p.Helper()
	p.must(Reading, func(a *Archive) error {
		history, _, err := a.History(p.Context())
		testenv.Check(p, err)
		expired, err := a.expire(p.Context(), policy, history, date(100))
		removed := idsOf(expired.removed)
		for _, e := range history {
			if !removed[e.ID] {
				kept = append(kept, e.Commit)
			}
		}
		return err
	})
	return kept
}

// addRun adds a profile at an hour of a day, with its name as its commit.
func (p place) addRun(name string, day, hour int, b *profiletest.Builder) Entry {
	p.Helper()
	n := Night{Dir: profdir.Dir{Profile: b.Build(p)}, Date: date(day).Add(time.Duration(hour) * time.Hour), Commit: name}
	return p.add(n).Entry
}

func work(samples uint64) *profiletest.Builder {
	return profiletest.New().Stack(samples, "main", "work")
}

func TestPolicyKeepsTheNewestOfEachPeriodForEachSetOfLabels(t *testing.T) {
	t.Parallel()
	p := inFolder(t)
	other := night(t, 1)
	other.Labels, other.Commit = Labels{"host": "b"}, "other"
	p.add(other)
	for _, n := range []int{30, 31, 32, 38, 39, 43, 44, 45} {
		for hour, suffix := range []string{" first", " second", ""} {
			p.addRun(date(n).Format("Jan 2")+suffix, n, hour, work(9))
		}
	}
	testenv.Equal(t, "kept", p.keptBy(Policy{Daily: 2, Weekly: 3, Monthly: 2}), []string{"other", "Jan 31", "Feb 1", "Feb 8", "Feb 13", "Feb 14"})
	testenv.Equal(t, "with repeats", p.keptBy(Policy{Monthly: 2, Repeats: 2}), []string{"other", "Jan 31 second", "Jan 31", "Feb 14 second", "Feb 14"})
	testenv.Equal(t, "as one series", p.keptBy(Policy{Daily: 1, IgnoredLabels: []string{"host"}}), []string{"Feb 14"})

	p.addRun("tomorrow", 101, 0, work(9))
	p.addRun("slip", 13000, 0, work(9))
	testenv.Equal(t, "with the future", p.keptBy(Policy{Daily: 1, Weekly: 1, Monthly: 1}), []string{"other", "Feb 14", "tomorrow", "slip"})
}

func TestOnlyRunsOfTheSameThingAreRepeatsAndTheBestOfThemStays(t *testing.T) {
	build := profiletest.New
	both, older, newer := []string{"older", "newer"}, []string{"older"}, []string{"newer"}
	for name, c := range map[string]struct {
		older, newer *profiletest.Builder
		kept         []string
	}{
		"a repeat":              {work(90), work(80), newer},
		"another build":         {work(90), build().Stack(80, "main", "renamed"), newer},
		"a passing process":     {work(90).Comm("sh").Stack(2, "/bin/sh!main"), work(80), newer},
		"other libraries":       {work(90).Stack(50, "/lib/libz.so.1!deflate"), work(80), newer},
		"a cut log":             {work(90), work(9).Log(profile.Log{}), older},
		"no samples":            {work(90), build(), older},
		"cut, or no samples":    {work(9).Log(profile.Log{}), build(), both},
		"another event":         {work(90), build().Event("page-faults", process.Events, 1).Stack(80, "main", "work"), both},
		"one more event":        {work(90), work(80).Event("page-faults", process.Events, 1).Stack(80, "main", "work"), both},
		"another program":       {work(90), build().Stack(80, "/bin/db!work"), both},
		"another folder":        {build().Stack(90, "/api/server!work"), build().Stack(80, "/db/server!work"), both},
		"another process name":  {work(90), build().Comm("db").Stack(80, "main", "work"), both},
		"one more program":      {work(90), work(80).Stack(80, "/bin/db!work"), both},
		"mostly in one library": {work(2).Stack(98, "/lib/libc.so.6!read"), build().Stack(2, "/bin/db!work").Stack(98, "/lib/libc.so.6!read"), both},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := inFolder(t)
			p.addRun("older", 1, 0, c.older)
			p.addRun("newer", 1, 1, c.newer)
			testenv.Equal(t, "kept", p.keptBy(Policy{Daily: 30}), c.kept)
		})
	}
}

func TestAnOlderFormatsEntryIsNoRepeatIfItsDateMayBeAFileTime(t *testing.T) {
	p := inFolder(t)
	dir := t.TempDir()
	for name, text := range testenv.Tree(t, testenv.Testdata("format-1", "profile")) {
		testenv.WriteFile(t, dir, name, regexp.MustCompile(`"recorded": ".*",`).ReplaceAll([]byte(text), nil))
	}
	undated, err := profdir.Open(dir)
	testenv.Check(t, err)
	for _, after := range []time.Duration{time.Second, 2 * time.Second, time.Hour, 2 * time.Hour} {
		p.add(Night{Dir: undated, Date: date(1).Add(after), Commit: after.String()})
	}
	testenv.Equal(t, "kept", p.keptBy(Policy{Daily: 30}), []string{"1s", "2s", "2h0m0s"})
}

func TestASoundRepeatOutlivesADamagedOne(t *testing.T) {
	onBoth(t, func(p place) {
		sound := p.addRun("sound", 1, 0, work(90))
		p.write(p.addRun("without totals", 1, 1, work(80)).Totals.name(), "damaged")
		p.remove(p.addRun("without files", 1, 2, work(70)).Files.name())
		_, err := p.prune(30, false)
		testenv.Check(p, err)
		p.wantDays(1)
		p.profile(sound)
	})
}

func TestAMonthKeepsAWholeRunOfEachProgram(t *testing.T) {
	p := inFolder(t)
	p.addRun("weekly", 5, 0, profiletest.New().Stack(80, "/bin/db!work"))
	p.addRun("old", 6, 0, work(80))
	p.addRun("whole", 7, 0, work(90))
	p.addRun("cut", 8, 0, work(9).Log(profile.Log{}))
	testenv.Equal(t, "kept", p.keptBy(Policy{Monthly: 1}), []string{"weekly", "whole"})
}

func TestNightsWithoutSamplesPushOutNoGoodNight(t *testing.T) {
	p := inFolder(t)
	for day, b := range []*profiletest.Builder{work(70), work(80), work(90), profiletest.New(), profiletest.New(), profiletest.New()} {
		p.addRun(date(day+1).Format("2"), day+1, 0, b)
	}
	testenv.Equal(t, "kept", p.keptBy(Policy{Daily: 2}), []string{"2", "3", "5", "6"})
}

// trend returns the samples of each entry that a trend would read.
func (p place) trend() (samples []uint64) {
	p.Helper()
	p.must(Reading, func(a *Archive) error {
		history, damaged, err := a.History(p.Context())
		testenv.Check(p, err)
		testenv.Equal(p, "damaged", damaged, nil)
		return a.EachTotals(p.Context(), history, func(_ int, t totals.Totals) error {
			all, _ := t.Events[0].Sum()
			samples = append(samples, all.Samples)
			return nil
		})
	})
	return samples
}

func TestPruneKeepsTheTotalsOfSoManyDays(t *testing.T) {
	onBoth(t, func(p place) {
		entries := p.addDays(1, 2, 3, 4)
		prune := func(trend int, want ...uint64) {
			p.Helper()
			_, err := p.pruneBy(Policy{Daily: 1, Trend: trend}, false)
			testenv.Check(p, err)
			days, unused := p.verified()
			testenv.Equal(p, "days and unused objects", append(days, unused), []int{4, 0})
			testenv.Equal(p, "the trend", p.trend(), want)
		}
		prune(4, 101, 102, 103, 104)
		p.addDays(2)
		testenv.Equal(p, "with a night added again", p.trend(), []uint64{101, 102, 103, 104})
		prune(3, 102, 103, 104)

		p.write(entries[1].Totals.name(), "damaged")
		p.write(prunedName(entries[2].ID), "{")
		p.must(Reading, func(a *Archive) error {
			health, err := a.Verify(p.Context())
			testenv.Equal(p, "damage that verify sees", len(health.Damaged), 2)
			return err
		})
		p.refusesToPrune(1, entries[2].ID)
		p.must(Pruning, func(a *Archive) error {
			plan, err := a.PlanRemoval(p.Context(), []Entry{{ID: entries[2].ID}})
			testenv.Check(p, err)
			return a.Apply(p.Context(), plan)
		})
		prune(0, 104)
	})
}

func TestPruneKeepsTheTrendOnAFullDisk(t *testing.T) {
	dir := t.TempDir()
	p := place{T: t, files: &folder.Folder{Dir: dir}}
	first := p.addDays(1, 2)[0]
	_, err := place{T: t, files: fullUntilRemoval{p.files}}.prune(1, false)
	testenv.Check(t, err)
	p.wantDays(2)
	testenv.Equal(t, "the trend", p.trend(), []uint64{first.Samples, 102})
}

// fullUntilRemoval is a disk that has no room until a file has been removed.
type fullUntilRemoval struct{ backend.Backend }

func (f fullUntilRemoval) Lock(ctx context.Context, mode backend.Mode, waiting func()) (backend.Lock, error) {
	lock, err := f.Backend.Lock(ctx, mode, waiting)
	return &fullLock{Lock: lock}, err
}

type fullLock struct {
	backend.Lock
	hasRoom bool
}

func (l *fullLock) Put(ctx context.Context, name string, data blob.Blob) error {
	if !l.hasRoom {
		return syscall.ENOSPC
	}
	return l.Lock.Put(ctx, name, data)
}

func (l *fullLock) Remove(ctx context.Context, names ...string) error {
	l.hasRoom = l.hasRoom || len(names) > 0
	return l.Lock.Remove(ctx, names...)
}

func TestPruneLeavesWhatTheKeptNightsAloneWouldTake(t *testing.T) {
	onBoth(t, func(p place) {
		p.addDays(1, 2, 3)
		users := []string{"entries/notes.json", "objects/ab/notes", "pending/notes", "ingested/notes", "history/notes.json", "removed/notes", "locks/notes", "tmp/notes"}
		for _, name := range users {
			p.write(name, "mine")
		}
		p.write(objectName(strings.Repeat("a", 64)), "what a killed add left")
		plan, err := p.pruneBy(Policy{Daily: 1}, false)
		testenv.Check(p, err)
		p.wantDays(3)
		alone := inFolder(p.T)
		alone.addDays(3)
		left := namesIn(p.tree(entriesDir, objectsDir, pendingDir, receiptsDir, historyDir, removedDir, "locks", "tmp"))
		testenv.Equal(p, "files", left, slices.Sorted(slices.Values(append(users, namesIn(alone.stored())...))))
		testenv.Equal(p, "bytes were freed", plan.Freed > 0, true)
	})
}

func (p place) refusesToPrune(daily int, id string) {
	p.Helper()
	before := p.stored()
	_, err := p.prune(daily, false)
	if notWhole, ok := errors.AsType[*NotWholeError](err); !ok || notWhole.ID != id {
		p.Errorf("prune gave %v", err)
	}
	testenv.Equal(p, "the archive", p.stored(), before)
}

func TestPruneRemovesNothingUnlessTheArchiveLooksWhole(t *testing.T) {
	onBoth(t, func(p place) {
		entries := p.addDays(1, 2)
		last := entries[1]
		for _, name := range []string{last.Totals.name(), last.Files.name()} {
			p.remove(name)
			p.refusesToPrune(1, last.ID)
			p.refusesToPrune(99, last.ID)
			p.addDays(2)
		}
		if !p.files.Remote() {
			p.write(last.Totals.name(), "damaged")
			p.refusesToPrune(1, last.ID)
		}
		p.write(entryName(last.ID), "{")
		p.refusesToPrune(1, last.ID)
		p.remove(entryName(entries[0].ID), entryName(last.ID))
		p.refusesToPrune(1, "")
	})
}

func TestPruneKeepsTheObjectsOfEntriesThatHaveYetToBeCopied(t *testing.T) {
	onBoth(t, func(p place) {
		p.addDays(1, 3)
		late := entryName(p.add(demo(p, everything)).ID)
		text := p.tree(entriesDir)[late]
		p.remove(late)
		plan, err := p.prune(1, false)
		testenv.Check(p, err)
		testenv.Equal(p, "orphans", plan.Orphans, 1)
		p.write(late, text)
		p.wantDays(2, 3)

		p.remove(late)
		_, err = p.prune(1, true)
		testenv.Check(p, err)
		_, unused := p.verified()
		testenv.Equal(p, "unused objects once orphans are dropped", unused, 0)
	})
}

func TestDamagedEntriesCanBeRemovedOneByOne(t *testing.T) {
	onBoth(t, func(p place) {
		entries := p.addDays(1, 2, 3, 4)
		p.remove(entries[0].Totals.name(), entries[1].Files.name())
		for _, e := range entries[:3] {
			p.must(Pruning, func(a *Archive) error {
				plan, err := a.PlanRemoval(p.Context(), []Entry{e})
				testenv.Check(p, err)
				return a.Apply(p.Context(), plan)
			})
		}
		p.wantDays(4)
		_, err := p.prune(1, false)
		testenv.Check(p, err)
		_, unused := p.verified()
		testenv.Equal(p, "unused objects", unused, 0)
	})
}
