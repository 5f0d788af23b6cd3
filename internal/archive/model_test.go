package archive_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/archive/backend/folder"
	"github.com/mkgmon/mkgmon/internal/archive/ingest"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// A syntheticLog is a line of text, and a full stop unless it is cut.
type syntheticLog struct {
	serial               int
	host, service, event string
	// recorded is in seconds. An undated log does not say, and first arrives at that time.
	recorded         int64
	isUndated, isCut bool
}

func (l syntheticLog) String() string {
	text := fmt.Sprintln(l.serial, l.host, l.service, l.event, l.recorded, l.isUndated)
	if l.isCut {
		return text
	}
	return text + "."
}

func (l syntheticLog) date() time.Time { return time.Unix(l.recorded, 0).UTC() }

func (l syntheticLog) day() string { return l.date().Format(time.DateOnly) }

// night has the log's serial number as its commit.
func (l syntheticLog) night(t testing.TB) archive.Night {
	b := profiletest.New().Log(profile.Log{Complete: !l.isCut}).Comm(l.service).Event(l.event, process.Events, 1)
	b.Stack(uint64(10+l.serial), "/bin/"+l.service+"!work")
	if !l.isCut {
		b.Stack(100, "/bin/"+l.service+"!work")
	}
	return archive.Night{
		Dir: profdir.Dir{Profile: b.Build(t)}, Date: l.date(), Labels: archive.Labels{"host": l.host}, Commit: fmt.Sprint(l.serial),
	}
}

func describe(commit string, date time.Time, isComplete, isPruned, isPinned bool) string {
	return fmt.Sprintf("log %s of %s, complete: %v, pruned: %v, pinned: %v", commit, date.Format(time.DateTime), isComplete, isPruned, isPinned)
}

// A model is what an archive must hold: each log that it has, and whether that is pruned.
type model map[syntheticLog]bool

func (m model) logs() []syntheticLog {
	return slices.SortedFunc(maps.Keys(m), func(a, b syntheticLog) int { return a.rank() - b.rank() })
}

// rank is higher for the better of two repeats: the complete one, and then the newer.
func (l syntheticLog) rank() int {
	if l.isCut {
		return l.serial
	}
	return l.serial + 1e6
}

// prune keeps what is pinned and, of a host's last days, each undated log and the best run of each service and event.
func (m model) prune(days int, pinned map[syntheticLog]bool) {
	before := maps.Clone(m)
	for l := range m {
		laterDays := make(map[string]bool)
		for other, isPruned := range before {
			switch {
			case isPruned || other.host != l.host:
			case other.day() > l.day():
				laterDays[other.day()] = true
			case other.day() == l.day() && other.service == l.service && other.event == l.event &&
				!other.isUndated && !l.isUndated && other.rank() > l.rank():
				m[l] = true
			}
		}
		m[l] = (m[l] || len(laterDays) >= days) && !pinned[l]
	}
}

// A team has an archive, a backup and an inbox, and a model of each.
type team struct {
	*testing.T
	random               *rand.Rand
	main, backup         backend.Backend
	inMain, inBackup     model
	pins, backupPins     map[syntheticLog]bool
	inbox                string
	files                map[string]syntheticLog // by name in the inbox
	ingested             map[syntheticLog]bool
	logs                 []syntheticLog
	clock, lastRecording int64
}

func pick[T any](t *team, from ...T) T { return from[t.random.IntN(len(from))] }

func (t *team) in(files backend.Backend, access archive.Access, work func(a *archive.Archive, history []archive.Entry) error) {
	t.Helper()
	a, err := archive.Options{}.OpenIn(t.Context(), files, access)
	testenv.Check(t, err)
	defer a.Close()
	history, damaged, err := a.History(t.Context())
	testenv.Check(t, err)
	testenv.Equal(t, "damaged entries", damaged, nil)
	testenv.Check(t, work(a, history))
}

func (t *team) record(isUndated bool) syntheticLog {
	t.lastRecording += pick[int64](t, 60, 60, 60, 60, 60, 60, 60, 24*3600)
	l := syntheticLog{
		serial: len(t.logs), host: pick(t, "web1", "web1", "web2"), service: pick(t, "api", "api", "db"), event: pick(t, "cycles", "cycles", "faults"),
		recorded: t.lastRecording, isUndated: isUndated, isCut: pick(t, true, false, false),
	}
	t.logs = append(t.logs, l)
	return l
}

func (t *team) add(l syntheticLog) {
	t.in(t.main, archive.Adding, func(a *archive.Archive, _ []archive.Entry) error {
		_, err := a.Add(t.Context(), l.night(t))
		return err
	})
	t.inMain[l] = false
}

func (t *team) addNew() {
	for range 3 {
		t.add(t.record(false))
	}
}

func (t *team) addAgain() {
	if l := pick(t, t.logs...); !l.isUndated && !l.isCut {
		t.add(l)
	}
}

func (t *team) send(name string, l syntheticLog, at int64) {
	path := testenv.WriteFile(t, t.inbox, name, []byte(l.String()))
	testenv.Check(t, os.Chtimes(path, time.Unix(at, 0), time.Unix(at, 0)))
	t.files[name] = l
}

func (t *team) sendNew() {
	for range 2 {
		l := t.record(pick(t, true, false))
		t.send(fmt.Sprintf("%s/%d.data", l.host, l.serial), l, l.recorded)
	}
	t.ingest()
}

// sendAgain sends a log under another name, and then again under its own, now whole.
func (t *team) sendAgain() {
	name := pick(t, slices.Sorted(maps.Keys(t.files))...)
	l := t.files[name]
	t.clock += 24 * 3600
	t.send(fmt.Sprintf("%s/copy-%d.data", l.host, t.clock), l, t.clock)
	t.ingest()
	whole := l
	whole.isCut = false
	if !l.isCut || !t.ingested[whole] {
		t.send(name, whole, t.clock+1)
		t.ingest()
	}
}

func (t *team) ingest() {
	t.ingestInto(t.main)
	for _, l := range t.files {
		if !t.ingested[l] {
			start := l
			start.isCut = true
			delete(t.inMain, start)
			if t.pins[start] {
				delete(t.pins, start)
				t.pins[l] = true
			}
			t.inMain[l], t.ingested[l] = false, true
		}
	}
}

func (t *team) ingestInto(files backend.Backend) {
	byPath := func(path string) syntheticLog { return t.files[path[len(t.inbox)+1:]] }
	run, err := ingest.Scan(ingest.Options{
		Inbox: t.inbox, Jobs: 2, Again: t.random.IntN(8) == 0,
		Done: func(r ingest.Result) { testenv.Equal(t, "the error of "+r.Path, r.Err, nil) },
		Convert: func(_ context.Context, found ingest.Log) (archive.Night, error) {
			l := byPath(found.Path)
			n := l.night(t)
			info, err := os.Stat(found.Path)
			if err == nil && l.isUndated {
				n.Date, n.DatedByArrival = info.ModTime(), true
			}
			return n, err
		},
	})
	testenv.Check(t, err)
	a, err := archive.Options{}.OpenIn(t.Context(), files, archive.Adding)
	testenv.Check(t, err)
	_, err = run.Into(t.Context(), a)
	testenv.Check(t, err)
}

func (t *team) prune() {
	policy := archive.Policy{Daily: pick(t, 1, 2, 30), Trend: 99}
	t.in(t.main, archive.Pruning, func(a *archive.Archive, history []archive.Entry) error {
		plan, err := a.PlanPrune(t.Context(), policy, history, time.Now(), false)
		testenv.Check(t, err)
		return a.Apply(t.Context(), plan)
	})
	t.inMain.prune(policy.Daily, t.pins)
}

func (t *team) remove() {
	if len(t.inMain) == 0 {
		return
	}
	l := pick(t, t.inMain.logs()...)
	t.in(t.main, archive.Pruning, func(a *archive.Archive, history []archive.Entry) error {
		going := l.among(history)
		if t.pins[l] {
			_, err := a.PlanRemoval(t.Context(), going)
			testenv.Contains(t, fmt.Sprint(err), "is pinned")
			testenv.Check(t, a.Unpin(t.Context(), going...))
		}
		plan, err := a.PlanRemoval(t.Context(), going)
		testenv.Check(t, err)
		return a.Apply(t.Context(), plan)
	})
	delete(t.inMain, l)
	delete(t.pins, l)
}

func (l syntheticLog) among(history []archive.Entry) []archive.Entry {
	return slices.DeleteFunc(history, func(e archive.Entry) bool { return e.Commit != fmt.Sprint(l.serial) || e.Complete == l.isCut })
}

// pin pins some entries, or unpins those that are.
func (t *team) pin() {
	for _, l := range t.inMain.logs() {
		if t.inMain[l] || t.random.IntN(3) > 0 {
			continue
		}
		t.pins[l] = !t.pins[l]
		t.in(t.main, archive.Amending, func(a *archive.Archive, history []archive.Entry) error {
			if t.pins[l] {
				return a.Pin(t.Context(), l.among(history)...)
			}
			return a.Unpin(t.Context(), l.among(history)...)
		})
	}
}

func (t *team) copy() {
	t.in(t.main, archive.Reading, func(from *archive.Archive, history []archive.Entry) error {
		t.in(t.backup, archive.Adding, func(to *archive.Archive, _ []archive.Entry) error {
			_, err := from.CopyTo(t.Context(), to, history)
			return err
		})
		return nil
	})
	for l, isPruned := range t.inMain {
		wasPruned, wasThere := t.inBackup[l]
		t.inBackup[l] = isPruned && (wasPruned || !wasThere)
		t.backupPins[l] = t.backupPins[l] || t.pins[l]
	}
	t.check("the backup", t.backup, t.inBackup, t.backupPins)
}

func (t *team) check(when string, files backend.Backend, m model, pins map[syntheticLog]bool) {
	t.Helper()
	var got, want []string
	for l, isPruned := range m {
		want = append(want, describe(fmt.Sprint(l.serial), l.date(), !l.isCut, isPruned, pins[l]))
	}
	t.in(files, archive.Reading, func(a *archive.Archive, history []archive.Entry) error {
		pinned, err := a.Pins(t.Context())
		for _, e := range history {
			got = append(got, describe(e.Commit, e.Date, e.Complete, e.IsPruned(), pinned[e.ID]))
		}
		return err
	})
	slices.Sort(got)
	slices.Sort(want)
	testenv.Equal(t, when, got, want)
	if t.Failed() {
		t.FailNow()
	}
}

func (t *team) verify(files backend.Backend) {
	t.in(files, archive.Reading, func(a *archive.Archive, _ []archive.Entry) error {
		health, err := a.Verify(t.Context())
		testenv.Equal(t, "damage", health.Damaged, nil)
		testenv.Equal(t, "unused objects", health.Unused, 0)
		return err
	})
}

func followTheModel(test *testing.T, seed uint64, rounds int, files backend.Backend) {
	t := &team{
		T: test, random: rand.New(rand.NewPCG(seed, 0)), clock: 1.72e9, lastRecording: 1.7e9,
		main: files, backup: &folder.Folder{Dir: test.TempDir()}, inMain: model{}, inBackup: model{},
		pins: make(map[syntheticLog]bool), backupPins: make(map[syntheticLog]bool),
		inbox: test.TempDir(), files: make(map[string]syntheticLog), ingested: make(map[syntheticLog]bool),
	}
	commands := []func(){t.addNew, t.addAgain, t.sendNew, t.sendAgain, t.prune, t.remove, t.copy, t.pin}
	t.sendNew()
	for round := range rounds {
		for _, command := range t.random.Perm(len(commands)) {
			commands[command]()
			t.check(fmt.Sprintf("in round %d, after command %d", round, command), t.main, t.inMain, t.pins)
		}
	}
	t.prune()
	t.verify(t.main)
	t.verify(t.backup)

	// A copy can take the archive's place: it knows every log of the inbox.
	t.backup, t.inBackup = &folder.Folder{Dir: test.TempDir()}, model{}
	clear(t.backupPins)
	t.copy()
	t.ingestInto(t.backup)
	t.check("a copy after an ingest", t.backup, t.inMain, t.pins)
}

func TestAnyMixOfCommandsLeavesWhatTheModelSays(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("folder, seed ", seed), func(t *testing.T) {
			t.Parallel()
			followTheModel(t, seed, 5, &folder.Folder{Dir: t.TempDir()})
		})
	}
	t.Run("s3", func(t *testing.T) {
		t.Parallel()
		followTheModel(t, 2, 2, s3test.New(t).Backend(t))
	})
}
