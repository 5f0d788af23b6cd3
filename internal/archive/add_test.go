package archive

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/archive/backend/folder"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAnEntryComesBackByteForByte(t *testing.T) {
	onBoth(t, func(p place) {
		n := demo(p, everything)
		n.Commit = "3f9c2ab"
		done := p.add(n)
		testenv.Equal(p, "the commit", done.Commit, n.Commit)
		testenv.Equal(p, "the files", sourcesOf(p, p.profile(done.Entry)), sourcesOf(p, n.Dir))
		before := p.stored()
		testenv.Equal(p, "a retry", p.add(n), AddResult{Entry: done.Entry})
		testenv.Equal(p, "the archive after a retry", p.stored(), before)
	})
}

func TestAddingAgainKeepsTheBetterInEveryAspect(t *testing.T) {
	t.Parallel()
	for _, first := range qualities {
		for _, second := range qualities {
			p, what := inFolder(t), fmt.Sprint(first.aspects(), " and then ", second.aspects())
			id := p.add(demo(t, first)).ID
			before := p.stored()
			done := p.add(demo(t, second))
			testenv.Equal(t, what+": the ID", done.ID, id)
			testenv.Equal(t, what+": what is said", done.Gained, (second &^ first).aspects())
			testenv.Equal(t, what+": what is stored", qualityOf(t, p.profile(done.Entry).Profile), first|second)
			if second&^first == 0 {
				testenv.Equal(t, what+": the archive", p.stored(), before)
			}
			plan, err := p.prune(1, false)
			testenv.Check(t, err)
			_, unused := p.verified()
			testenv.Equal(t, what+": orphans and unused objects", plan.Orphans+unused, 0)
		}
	}
}

func TestConcurrentCopiesOfANightAllCount(t *testing.T) {
	onBoth(t, func(p place) {
		var group errgroup.Group
		for _, q := range []quality{hasStacks, hasStacks | hasTimeline, everything &^ hasTimeline, hasStacks} {
			n := demo(p, q)
			group.Go(func() error {
				_, err := p.tryAdd(n)
				return err
			})
		}
		testenv.Check(p, group.Wait())
		p.wantDays(2)
		testenv.Equal(p, "what is stored", qualityOf(p, p.profile(p.add(demo(p, 0)).Entry).Profile), everything)
	})
}

// without returns a night as it is when one image's file is not found.
func without(t *testing.T, n Night, path string) Night {
	for _, img := range n.Profile.Images {
		if img.Path == path {
			l := tableUpgrade(img, symtab.Nameless().Load)
			l.from.Status = profile.Missing
			var err error
			n.Dir, err = applyUpgrades(t.Context(), n.Dir, []upgrade{l})
			testenv.Check(t, err)
		}
	}
	return n
}

func TestEachImageKeepsTheNamesOfEitherCopy(t *testing.T) {
	p := inFolder(t)
	whole := Night{Dir: profdir.Dir{Profile: profiletest.New().Stack(5, "/a!f").Stack(7, "/b!g").Build(t)}, Date: date(1)}
	p.add(without(t, whole, "/a"))
	done := p.add(without(t, whole, "/b"))
	testenv.Equal(t, "gained", done.Gained, []Aspect{Names})
	testenv.Equal(t, "the files", sourcesOf(t, p.profile(done.Entry)), sourcesOf(t, whole.Dir))
}

func TestAnotherBuildsNamesReplaceNone(t *testing.T) {
	p := inFolder(t)
	named := func(function string) Night {
		return Night{Dir: profdir.Dir{Profile: profiletest.New().Stack(5, function).Build(t)}, Date: date(1)}
	}
	first := p.add(named("right"))
	testenv.Equal(t, "the second add", p.add(named("wrong")), AddResult{Entry: first.Entry})
}

func TestOnlyAnOlderProfileOfAnotherHostHasTheWrongMachinesNames(t *testing.T) {
	path := testenv.Testdata("demo", "demo")
	file, err := image.Open(path)
	testenv.Check(t, err)
	defer file.Close()
	here, err := os.Hostname()
	testenv.Check(t, err)
	isWrong := func(buildID, host string, format int) bool {
		return isFromWrongMachine(&profile.Image{Path: path, BuildID: buildID}, []profile.Log{{Host: host}}, format)
	}
	testenv.Equal(t, "this machine's file", isWrong(file.BuildID, "not-"+here, 2), true)
	testenv.Equal(t, "a supplied file", isWrong("abcd", "not-"+here, 2), false)
	testenv.Equal(t, "this host's log", isWrong(file.BuildID, here, 2), false)
	testenv.Equal(t, "a profile made with --sysroot /", isWrong(file.BuildID, "not-"+here, 3), false)
}

func TestATimelineIsNotTradedForStacks(t *testing.T) {
	p := inFolder(t)
	timed := profiletest.New().Thread(1, 1, "app", "app").Sample(0, "f").Build(t)
	first := p.add(Night{Dir: profdir.Dir{Profile: timed}, Date: date(1)})
	deeper := profiletest.New().Stack(1, "f", "f").Build(t)
	testenv.Equal(t, "the second add", p.add(Night{Dir: profdir.Dir{Profile: deeper}, Date: date(1)}), AddResult{Entry: first.Entry, Skipped: []Aspect{Stacks}})
}

func TestAnEntryGainsACommitButNeverChangesIt(t *testing.T) {
	p, n := inFolder(t), night(t, 1)
	p.add(n)
	for _, n.Commit = range []string{"first", "second", ""} {
		testenv.Equal(t, "the commit", p.add(n).Commit, "first")
	}
	p.wantDays(1)
}

func TestAfterAnyFileIsLostAddingAgainLosesNoName(t *testing.T) {
	t.Parallel()
	sound := inFolder(t)
	e := sound.add(demo(t, everything)).Entry
	for _, name := range namesIn(sound.tree(objectsDir)) {
		p := inFolder(t)
		p.add(demo(t, everything))
		p.write(name, "damaged")
		testenv.Equal(t, name+" from the same copy", p.add(demo(t, everything)).Repaired, true)
		testenv.Equal(t, "the objects", p.tree(objectsDir), sound.tree(objectsDir))

		p.remove(name)
		before := p.stored()
		done, err := p.tryAdd(demo(t, hasStacks|hasTimeline))
		if _, ok := errors.AsType[*PoorerCopyError](err); ok {
			isTable := strings.HasPrefix(plain(t, sound, name), "\x7fELF")
			testenv.Equal(t, name+" leaves no names to save", isTable || name == e.Files.name(), true)
			testenv.Equal(t, "the archive after a refusal", p.stored(), before)
			continue
		}
		testenv.Check(t, err)
		p.wantDays(2)
		want := everything
		if done.Rebuilt {
			want &^= hasLines
		}
		testenv.Equal(t, name+": what is stored", qualityOf(t, p.profile(done.Entry).Profile), want)
	}
}

// plain returns the bytes of an object's file, decompressed.
func plain(t *testing.T, p place, name string) string {
	o := object{Hash: strings.ReplaceAll(strings.TrimPrefix(name, objectsDir), "/", ""), Size: maxIndexSize}
	data, err := o.unpack((&Archive{files: p.files}).packed(t.Context(), o)).ReadAll(maxIndexSize)
	testenv.Check(t, err)
	return string(data)
}

func TestADamagedEntryIsRepaired(t *testing.T) {
	onBoth(t, func(p place) {
		e := p.addDays(1)[0]
		p.write(entryName(e.ID), "{")
		testenv.Equal(p, "repaired", p.add(night(p, 1)).Repaired, true)
		p.write(e.Totals.name(), "damaged")
		testenv.Equal(p, "repaired", p.add(night(p, 1)).Repaired, true)
		p.wantDays(1)
	})
}

func TestAnArchiveOfFormat1KnowsItsNightsAndTakesMore(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.CopyFS(dir, os.DirFS(testenv.Testdata("format-1", "archive"))))
	p, before := place{T: t, files: &folder.Folder{Dir: dir}}, testenv.Tree(t, dir)
	var old AddResult
	for _, q := range qualities {
		old = p.add(demo(t, q))
		testenv.Equal(t, "the ID that the first release gave", old.ID, "3504e2a4282385e3")
	}
	testenv.Equal(t, "the archive after those retries", testenv.Tree(t, dir), before)

	p.addDays(3)
	p.wantDays(2, 3)
	testenv.Equal(t, "the version", string(testenv.ReadFile(t, dir, formatName)), "{\"format\": 3}\n")
	for name, text := range sourcesOf(t, p.profile(old.Entry)) {
		testenv.Equal(t, name, text, string(testenv.ReadFile(t, testenv.Testdata("format-1", "profile", name))))
	}
}

func TestOutsideLogsKeepTheIDsThatTheFirstReleaseGave(t *testing.T) {
	for log, id := range map[string]string{
		"real-v10-amd64-silvermont.pmclog": "c12525e9dc3d7f44", // whose threads have names
		"real-v3-amd64-westmere.pmclog":    "6bc0ec9c7a6598f0",
	} {
		result, err := collect.Logs(t.Context(), []string{testenv.Shared(t, "corpus", "pmclog", "real", log)}, collect.Options{})
		testenv.Check(t, err)
		done := inFolder(t).add(Night{Dir: profdir.Dir{Profile: result.Profile}, Date: date(1).Truncate(day)})
		testenv.Equal(t, log, done.ID, id)
	}
}

func TestAPlaceWithTheUsersFilesBecomesNoArchive(t *testing.T) {
	onBoth(t, func(p place) {
		p.write("tmp/notes", "mine")
		p.remove(formatName)
		for _, access := range []Access{Reading, Adding, Pruning} {
			testenv.Contains(p, fmt.Sprint(p.try(access, nil)), "such as tmp/notes")
		}
	})
}

func TestAnEntryThatCouldNotBeReadBackIsNotWritten(t *testing.T) {
	p, n := inFolder(t), night(t, 1)
	n.Labels = Labels{"host": "caf\xe9"}
	_, err := p.tryAdd(n)
	testenv.Contains(t, fmt.Sprint(err), "not UTF-8")
	p.wantDays()
}

func TestAnotherProgramsFormatFileIsNotUpgraded(t *testing.T) {
	const theirs = `{"format": 1, "albums": []}`
	p := inFolder(t)
	p.write(formatName, theirs)
	_, err := p.tryAdd(night(t, 1))
	testenv.Contains(t, fmt.Sprint(err), "fields that mkgmon did not write")
	text, err := (&Archive{files: p.files}).file(t.Context(), formatName).ReadAll(maxSmallFile)
	testenv.Check(t, err)
	testenv.Equal(t, formatName, string(text), theirs)
}

func TestAnObjectThatArrivedEmptyIsStoredAgain(t *testing.T) {
	onBoth(t, func(p place) {
		n := night(p, 1)
		p.write(p.add(n).Totals.name(), "")
		n.Date = date(2)
		p.add(n)
		p.wantDays(1, 2)
	})
}

func BenchmarkAddingATinyEntry(b *testing.B) {
	a, err := Open(b.Context(), b.TempDir(), Adding)
	testenv.Check(b, err)
	defer a.Close()
	for day := 0; b.Loop(); day++ {
		_, err := a.Add(b.Context(), night(b, day))
		testenv.Check(b, err)
	}
}

func TestNightsOfNamesAloneAreToldApartByTheirNames(t *testing.T) {
	p := inFolder(t)
	add := func(stacks ...string) AddResult {
		return p.add(Night{Dir: profdir.Dir{Profile: profiletest.Names(t, stacks...)}, Date: date(1)})
	}
	first := add("b;f")
	testenv.Equal(t, "another function is new", add("b;g").IsNew, true)
	testenv.Equal(t, "a retry", add("b;f"), AddResult{Entry: first.Entry})
	deeper := add("a;b;f")
	testenv.Equal(t, "gained", deeper.Gained, []Aspect{Stacks})
	testenv.Equal(t, "stacks", profiletest.Folded(t, p.profile(deeper.Entry).Profile), map[string]uint64{"a;b;f": 1})
}

// A quality is the aspects in which a copy of the bundled recording is good.
type quality uint8

const (
	hasNames quality = 1 << iota
	hasLines
	hasStacks
	hasTimeline
	everything = hasNames | hasLines | hasStacks | hasTimeline
)

// qualities are those that a conversion can give.
var qualities = []quality{
	0, hasNames, hasStacks, hasStacks | hasTimeline, hasNames | hasStacks, everything &^ hasLines, everything &^ hasTimeline, everything,
}

var demos sync.Map

func demo(t testing.TB, q quality) Night {
	t.Helper()
	if n, ok := demos.Load(q); ok {
		return n.(Night)
	}
	o := collect.Options{NoStacks: q&hasStacks == 0, NoLines: q&(hasNames|hasLines) == hasNames, NoTimeline: q&hasTimeline == 0}
	o.Locate.Sysroot = t.TempDir()
	if q&hasNames != 0 {
		o.Locate.Search = []string{testenv.Testdata("demo")}
	}
	result, err := collect.Logs(t.Context(), []string{testenv.Testdata("demo", "perf.data")}, o)
	testenv.Check(t, err)
	n := Night{Dir: profdir.Dir{Profile: result.Profile}, Date: time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), Labels: Labels{"host": "demo"}}
	demos.Store(q, n)
	return n
}

func qualityOf(t testing.TB, p *profile.Profile) (q quality) {
	t.Helper()
	for _, self := range p.Events[0].Self {
		if p.Locations[self.Location].Func.Name == "insertion_sort" {
			q |= hasNames
		}
		if len(p.Locations[self.Location].Lines) > 0 {
			q |= hasLines
		}
	}
	testenv.Check(t, p.Events[0].EachStack(func(s profile.Stack) {
		if len(s.Frames) > 1 {
			q |= hasStacks
		}
	}))
	var samples uint64
	if p.Timeline != nil {
		testenv.Check(t, p.Events[0].EachSample(func(profile.Sample) { samples++ }))
	}
	if samples == p.Events[0].Total().Samples {
		q |= hasTimeline
	}
	return q
}

func (q quality) aspects() (aspects []Aspect) {
	for i, r := range []Aspect{Names, Lines, Stacks, Timeline} {
		if q&(1<<i) != 0 {
			aspects = append(aspects, r)
		}
	}
	return aspects
}
