package ingest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A site has an inbox of synthetic logs. One starts with "log", has a sample for
// each byte, and is complete if it ends with a full stop. A filter keeps one letter.
type site struct {
	*testing.T
	Options
	archive     string
	conversions atomic.Int32
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, archive: t.TempDir()}
	s.Options = Options{Inbox: t.TempDir(), Jobs: 2, Abandon: time.Hour, IsLog: isLog, Convert: s.convert, Done: func(Result) {}}
	return s
}

func isLog(path string) bool {
	text, _ := os.ReadFile(path)
	return strings.HasPrefix(string(text), "log")
}

func (s *site) convert(_ context.Context, l Log) (archive.Night, error) {
	s.conversions.Add(1)
	files, _ := filesOf(l)
	if !isLog(files[0]) {
		return archive.Night{}, errors.New("junk")
	}
	text := string(testenv.ReadFile(s, files[0]))
	b := profiletest.New().Log(profile.Log{Complete: strings.HasSuffix(text, ".")})
	for _, c := range strings.Split(text, "") {
		if s.Filter == "" || s.Filter == c {
			b.Stack(1, fmt.Sprintf("f+%d", c[0]%16))
		}
	}
	state, err := stateOf(l)
	return archive.Night{Dir: profdir.Dir{Profile: b.Build(s)}, Date: time.Unix(0, state.modified), DatedByArrival: true}, err
}

// send writes a file with the given time.
func (s *site) send(name, text string, at int64) {
	testenv.Check(s, os.Chtimes(s.write(name, text), time.Unix(at, 0), time.Unix(at, 0)))
}

func (s *site) write(name, text string) string {
	return testenv.WriteFile(s, s.Inbox, name, []byte(text))
}

func (s *site) open(access archive.Access) *archive.Archive {
	a, err := archive.Open(s.Context(), s.archive, access)
	testenv.Check(s, err)
	return a
}

// run returns what became of each log.
func (s *site) run() map[string]string {
	s.Helper()
	run, err := Scan(s.Options)
	testenv.Check(s, err)
	results, err := run.Into(s.Context(), s.open(archive.Adding))
	testenv.Check(s, err)
	outcomes := make(map[string]string)
	for _, r := range results {
		outcomes[r.name] = map[bool]string{true: "added", false: "known"}[r.IsNew]
		if r.Err != nil {
			outcomes[r.name], _, _ = strings.Cut(r.Err.Error(), ",")
		}
	}
	return outcomes
}

func (s *site) want(name, outcome string, conversions int32) {
	s.Helper()
	s.conversions.Store(0)
	testenv.Equal(s, name, s.run()[name], outcome)
	testenv.Equal(s, "conversions", s.conversions.Load(), conversions)
}

// entries describes what is stored.
func (s *site) entries() (all []string) {
	a := s.open(archive.Reading)
	defer a.Close()
	entries, _, err := a.Entries(s.Context())
	testenv.Check(s, err)
	for _, e := range entries {
		all = append(all, fmt.Sprint(e.Labels, " ", e.Samples, " ", e.Complete))
	}
	return all
}

func TestShardsTakeEachLogOnceAndARerunConvertsOnlyJunk(t *testing.T) {
	s := newSite(t)
	for host := range 12 {
		s.write(fmt.Sprintf("web%d/perf.data", host), "log.")
	}
	s.write("web3/junk.data", "junk")
	for _, outcome := range []string{"added", "known"} {
		s.conversions.Store(0)
		counts := make(map[string]int)
		for i := range 3 {
			s.Shard = Shard{i, 3}
			outcomes := s.run()
			testenv.Equal(t, "the shard has work", len(outcomes) > 0, true)
			for _, got := range outcomes {
				counts[got]++
			}
		}
		testenv.Equal(t, "outcomes", counts, map[string]int{outcome: 12, "junk": 1})
	}
	testenv.Equal(t, "conversions of the rerun", s.conversions.Load(), 1)
	testenv.Equal(t, "entries", len(s.entries()), 12)
}

func TestLogsAreKnownByContentOrByName(t *testing.T) {
	s := newSite(t)
	s.Labels = archive.Labels{"site": "x"}
	for name, text := range map[string]string{
		"a/monday": "log.", "a/2026/03/perf.data": "log..", "a/threads/data": "log...", "a/threads/data.0": "more",
		"a/pmc.log.gz": "junk", "stray.data": "log.",
		"a/app": "\x7fELF", "a/2026/build.log": "text", "a/.perf.data.Xy12": "log.", "a/next.data.part": "log.", "a/.debug/x.data": "junk", "README": "text",
	} {
		s.write(name, text)
	}
	testenv.Check(t, os.Symlink("..", filepath.Join(s.Inbox, "a", "circle")))
	testenv.Equal(t, "outcomes", s.run(), map[string]string{
		"a/monday": "added", "a/2026/03/perf.data": "added", "a/threads": "added", "a/pmc.log.gz": "junk", "stray.data": errNoHost.Error(),
	})
	testenv.Contains(t, strings.Join(s.entries(), "\n"), "host=a,site=x 4 true", "host=a,site=x 5 true", "host=a,site=x 6 true")
}

func TestJunkOfAnyNameFailsAndWhatBelongsWithLogsDoesNot(t *testing.T) {
	s := newSite(t)
	want := map[string]string{"a/perf.data": "added"}
	s.write("a/perf.data", "log.")
	for _, name := range []string{"a/junk", "a/junk.txt", "a/night.log", "a/night.gz", "a/perf.data.old"} {
		s.write(name, "\x00\x00")
		want[name] = ErrJunk.Error()
	}
	for _, name := range []string{"kallsyms", "perf-7.map", "jit-7.dump", "app.c", "zfs.ko.xz", "perf.data.tar.bz2", "bin.txz", "perf.data.sha256", "etc/passwd"} {
		s.write("a/"+name, "text")
	}
	s.write("a/app", "\x7fELF")
	s.write("ingest.txt", "the last run's rows")
	s.write("a/record", "#!/bin/sh")
	testenv.Equal(t, "outcomes", s.run(), want)

	testenv.Check(t, os.Symlink("unmounted", filepath.Join(s.Inbox, "b")))
	testenv.Contains(t, s.run()["b"], "no such file")
}

func TestAHostWhoseNameIsNoTextFails(t *testing.T) {
	s := newSite(t)
	if err := os.Mkdir(filepath.Join(s.Inbox, "caf\xe9"), 0o777); err != nil {
		t.Skip("this file system allows no such name")
	}
	s.write("caf\xe9/perf.data", "log.")
	s.want("caf\xe9/perf.data", "its host's folder has a name that is not UTF-8", 0)
}

func TestAFileThatIsSentAgainIsJudgedByItsBytes(t *testing.T) {
	s := newSite(t)
	const name = "a/perf.data"
	s.send(name, "log one.", 1)
	s.want(name, "added", 1)
	s.send(name, "log one.", 2)
	s.want(name, "known", 0)
	s.send(name, "log of the next night.", 3)
	s.want(name, "added", 1)
	testenv.Equal(t, "entries", len(s.entries()), 2)
	s.Again = true
	s.want(name, "known", 1)
}

func TestALogIsOneEntryUnderAnyNameAndCompression(t *testing.T) {
	s := newSite(t)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, "log.")
	testenv.Check(t, errors.Join(err, w.Close()))
	for i, name := range []string{"a/one.data", "a/two.data", "a/sub/three.data"} {
		s.send(name, "log.", int64(i))
	}
	s.run()
	testenv.Equal(t, "conversions", s.conversions.Load(), 1)
	s.send("a/four.data.gz", packed.String(), 9)
	s.want("a/four.data.gz", "known", 0)
	s.Again = true
	s.send("a/four.data.gz", "log.", 10)
	s.want("a/two.data", "known", 4)
	testenv.Equal(t, "entries", s.entries(), []string{"host=a 4 true"})
}

func TestALogIsKnownOnlyIfTheArchiveHasWhatThisRunWouldStore(t *testing.T) {
	s := newSite(t)
	const name = "a/perf.data"
	s.write(name, "log xxy.")
	step := func(filter, outcome string, conversions int32, entries ...string) {
		t.Helper()
		s.Filter = filter
		s.want(name, outcome, conversions)
		testenv.Equal(t, "entries", s.entries(), entries)
	}
	step("typo", "added", 1, "host=a 0 true")
	step("x", "added", 1, "host=a 2 true")
	step("x", "known", 0, "host=a 2 true")
	step("y", "added", 1, "host=a 2 true", "host=a 1 true")
	step("", "added", 1, "host=a 8 true")
	step("typo", "known", 1, "host=a 8 true")
	s.Settings = "other"
	step("typo", "known", 1, "host=a 8 true")

	s.Filter = ""
	s.run()
	for _, dir := range []string{"objects", "entries"} {
		testenv.Check(t, os.RemoveAll(filepath.Join(s.archive, dir)))
		step("", map[string]string{"objects": "known", "entries": "added"}[dir], 1, "host=a 8 true")
	}
}

func (s *site) removeAll() {
	a := s.open(archive.Pruning)
	defer a.Close()
	entries, _, err := a.Entries(s.Context())
	testenv.Check(s, err)
	plan, err := a.PlanRemoval(s.Context(), entries)
	testenv.Check(s, err)
	testenv.Check(s, a.Apply(s.Context(), plan))
}

func TestACutCopyDoesNotBringARemovedLogBack(t *testing.T) {
	s := newSite(t)
	s.Abandon = 0
	start := "log" + strings.Repeat("x", headSize)
	s.send("a/perf.data", start+"xyz.", 1)
	s.run()
	s.removeAll()
	s.send("a/cut.data", start+"x", 2)
	s.want("a/cut.data", "known", 1)
	s.want("a/cut.data", "known", 0)
	testenv.Equal(t, "entries", s.entries(), nil)

	s.send("b/cut.data", start+"x", 3)
	s.want("b/cut.data", "added", 1)
	s.removeAll()
	s.send("b/whole.data", start+"xyz.", 4)
	s.want("b/whole.data", "added", 1) // it may have been removed for being cut
}

func TestARemovedLogStaysRemovedHoweverItIsSent(t *testing.T) {
	s := newSite(t)
	s.write("a/perf.data", "log.")
	s.run()
	s.removeAll()
	s.want("a/perf.data", "known", 0)
	s.Again, s.Settings = true, "other"
	s.write("a/copy.data", "log.")
	s.want("a/copy.data", "known", 0)
	s.Filter = "o"
	s.want("a/copy.data", "known", 0)
	testenv.Equal(t, "entries", s.entries(), nil)
}

func TestALogOnItsWayIsNeverAFinishedNight(t *testing.T) {
	s := newSite(t)
	const name = "a/perf.data"
	s.write(name, "log")
	s.want(name, "it ends early", 1)

	s.Convert = func(ctx context.Context, l Log) (archive.Night, error) {
		defer s.write(name, "log. more")
		return s.convert(ctx, l)
	}
	s.write(name, "log.")
	s.want(name, "it changed during this run", 1)
	testenv.Equal(t, "entries", s.entries(), nil)

	// A copy that stalls for long is stored as it is, until the rest arrives.
	s.Convert, s.Abandon = s.convert, 0
	s.want(name, "added", 1)
	testenv.Equal(t, "entries", s.entries(), []string{"host=a 9 false"})
	for _, text := range []string{"log. more.", "log. more. and more."} {
		s.write(name, text)
		s.want(name, "added", 1)
		testenv.Equal(t, "entries", s.entries(), []string{fmt.Sprint("host=a ", len(text), " true")})
	}
}

func TestACutCopyIsNoSecondEntryWhicheverArrivesFirst(t *testing.T) {
	start := "log" + strings.Repeat("x", headSize)
	whole, cut := start+"xy.", start+"x"
	for name, texts := range map[string][]string{"whole first": {whole, cut}, "cut first": {cut, whole}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.Abandon = 0
			for i, text := range texts {
				s.send(fmt.Sprintf("a/%d.data", i), text, int64(i))
				s.run()
			}
			s.want("a/1.data", "known", 0)
			s.Again = true
			s.run()
			testenv.Equal(t, "entries", s.entries(), []string{fmt.Sprint("host=a ", len(whole), " true")})

			s.send("a/other.data", start+"z", 2)
			testenv.Equal(t, "another run that starts alike", s.run()["a/other.data"], "added")
		})
	}
}

func TestTwoJobsThatTakeCopiesOfALogAtOnceLeaveOneEntry(t *testing.T) {
	s := newSite(t)
	other := &site{T: t, Options: s.Options, archive: s.archive}
	other.Inbox = t.TempDir()
	s.send("a/one.data", "log.", 2)
	other.send("a/two.data", "log.", 1)
	meanwhile := sync.OnceFunc(func() { other.run() })
	s.Convert = func(ctx context.Context, l Log) (archive.Night, error) {
		meanwhile()
		return s.convert(ctx, l)
	}
	s.want("a/one.data", "known", 3)
	testenv.Equal(t, "entries", s.entries(), []string{"host=a 4 true"})
	s.want("a/one.data", "known", 0)
}

func TestACutCopyGoesThoughAnotherJobStoresTheWholeLogMeanwhile(t *testing.T) {
	s := newSite(t)
	other := &site{T: t, Options: s.Options, archive: s.archive}
	s.Abandon, other.Inbox = 0, t.TempDir()
	start := "log" + strings.Repeat("x", headSize)
	s.send("a/cut.data", start, 1)
	other.send("a/whole.data", start+".", 2)
	meanwhile := sync.OnceFunc(func() { other.run() })
	s.Convert = func(ctx context.Context, l Log) (archive.Night, error) {
		meanwhile()
		return s.convert(ctx, l)
	}
	s.want("a/cut.data", "known", 3)
	testenv.Equal(t, "entries", s.entries(), []string{fmt.Sprint("host=a ", len(start)+1, " true")})
}

func TestAShortCutCopyThatIsConvertedAgainDoesNotOutliveTheWholeLog(t *testing.T) {
	s := newSite(t)
	s.Abandon = 0
	s.send("a/copy.data", "log", 1)
	s.send("a/perf.data", "log", 1)
	s.run()
	s.send("a/perf.data", "log.", 2)
	oneIsDone := make(chan struct{}, 2)
	s.Again, s.Done = true, func(Result) { oneIsDone <- struct{}{} }
	s.Convert = func(ctx context.Context, l Log) (archive.Night, error) {
		if l.name == "a/copy.data" {
			select {
			case <-oneIsDone:
			case <-time.After(300 * time.Millisecond): // the whole log is waiting for this one
			}
		}
		return s.convert(ctx, l)
	}
	s.run()
	testenv.Equal(t, "entries", s.entries(), []string{"host=a 4 true"})
}

func TestALogThatIsOpenForWritingWaits(t *testing.T) {
	s := newSite(t)
	file, err := os.OpenFile(s.write("a/perf.data", "log."), os.O_WRONLY, 0)
	testenv.Check(t, err)
	if !isOpenForWriting(file.Name()) {
		t.Skip("this file system cannot tell, on " + runtime.GOOS)
	}
	s.want("a/perf.data", "another program has it open for writing", 0)
	testenv.Check(t, file.Close())
	s.want("a/perf.data", "added", 1)
}
