package archive

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/archive/backend/folder"
	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A job changes an archive that has the days before, and leaves those after.
type job struct {
	before, after []int
	run           func(place) error
}

var jobs = map[string]job{
	"first add": {nil, []int{1}, addJob(1)},
	"add":       {[]int{1}, []int{1, 2}, addJob(2)},
	"prune": {[]int{1, 2}, []int{2}, func(p place) error {
		_, err := p.prune(1, false)
		return err
	}},
	"copy": {[]int{1}, []int{1, 2}, func(p place) error {
		from := inFolder(p.T)
		from.addDays(1, 2)
		_, err := from.copyTo(p)
		return err
	}},
}

func addJob(day int) func(place) error {
	return func(p place) error {
		_, err := p.tryAdd(night(p, day))
		return err
	}
}

// checkRecovery checks what a failed job left, and that a retry and a prune leave no trace of it.
func (j job) checkRecovery(p place) {
	p.Helper()
	if _, isAbsent := errors.AsType[*AbsentError](p.try(Reading, func(*Archive) error { return nil })); !isAbsent {
		days, _ := p.verified()
		for _, day := range j.before {
			if slices.Contains(j.after, day) && !slices.Contains(days, day) {
				p.Fatalf("only days %v are left", days)
			}
		}
	}
	testenv.Check(p, j.run(p))
	plan, err := p.prune(99, false)
	testenv.Check(p, err)
	days, unused := p.verified()
	testenv.Equal(p, "days after a retry", days, j.after)
	testenv.Equal(p, "nights in the trend", len(p.trend()), slices.Max(j.after))
	testenv.Equal(p, "orphans and unused objects", []int{plan.Orphans, unused}, []int{0, 0})
	testenv.Equal(p, "leftovers", namesIn(p.tree("tmp", "locks", pendingDir)), nil)
}

func TestAFaultAtAnyStepLeavesAFolderThatVerifies(t *testing.T) {
	const stepsToBegin = 20 // after which a first add is like any other
	for name, j := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start := t.TempDir()
			place{T: t, files: &folder.Folder{Dir: start}}.addDays(j.before...)
			for failAt, steps := int32(1), new(atomic.Int32); failAt == 1 || steps.Load() >= failAt-1; failAt++ {
				if j.before == nil && failAt > stepsToBegin {
					break
				}
				dir := filepath.Join(t.TempDir(), fmt.Sprint("step-", failAt))
				testenv.Check(t, os.CopyFS(dir, os.DirFS(start)))
				steps.Store(0)
				isKill := failAt%2 == 0 // which also stops the cleaning up that follows a failure
				faulty := &folder.Folder{Dir: dir, BeforeStep: func() error {
					if step := steps.Add(1); step == failAt || isKill && step > failAt {
						return syscall.EIO
					}
					return nil
				}}
				p := place{T: t, files: &folder.Folder{Dir: dir}}
				if j.run(place{T: t, files: faulty}) == nil {
					p.wantDays(j.after...)
				}
				j.checkRecovery(p)
			}
		})
	}
}

// A kill during a read leaves what a kill after the write before it does.
func TestAKillAtAnyWriteLeavesABucketThatVerifies(t *testing.T) {
	const writesToBegin = 4 // after which a first add is like any other
	for name, j := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for killAt, writes := int32(1), new(atomic.Int32); killAt == 1 || writes.Load() >= killAt-1; killAt++ {
				if j.before == nil && killAt > writesToBegin {
					break
				}
				prefix := s3test.New(t)
				inBucket(t, prefix).addDays(j.before...)
				writes.Store(0)
				dying := prefix.Through(t, func(r *http.Request) s3test.Fault {
					switch {
					case writes.Load() >= killAt:
						return s3test.DropRequest
					case s3test.IsWrite(r) && writes.Add(1) == killAt:
						return s3test.DropAnswer
					}
					return s3test.Pass
				})
				dying.Config.Timing.Backoff = time.Microsecond
				if j.run(inBucket(t, dying)) == nil {
					inBucket(t, prefix).wantDays(j.after...)
				}
				j.checkRecovery(inBucket(t, prefix))
			}
		})
	}
}

func TestEveryRequestIsSentAgainWhenItsConnectionDrops(t *testing.T) {
	for name, j := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prefix := s3test.New(t)
			inBucket(t, prefix).addDays(j.before...)
			var mu sync.Mutex
			tries := make(map[string]int)
			flaky := prefix.Through(t, func(r *http.Request) s3test.Fault {
				mu.Lock()
				defer mu.Unlock()
				tries[r.Method+r.RequestURI]++
				return []s3test.Fault{s3test.Pass, s3test.DropRequest, s3test.DropAnswer, s3test.CutAnswer}[tries[r.Method+r.RequestURI]%4]
			})
			testenv.Check(t, j.run(inBucket(t, flaky)))
			inBucket(t, prefix).wantDays(j.after...)
			testenv.Equal(t, "leftovers", namesIn(inBucket(t, prefix).tree("locks", pendingDir)), nil)
		})
	}
}

func TestTwelveAddsRacingFourPrunesAllLand(t *testing.T) {
	t.Parallel()
	race := func(p place) {
		p.addDays(1)
		var group errgroup.Group
		for day := 2; day <= 13; day++ {
			group.Go(func() error { return addJob(day)(p) })
			if day%3 == 0 {
				group.Go(func() error {
					_, err := p.prune(99, true)
					return err
				})
			}
		}
		testenv.Check(p, group.Wait())
		p.wantDays(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13)
	}
	t.Run("folder", func(t *testing.T) { race(inFolder(t)) })
	t.Run("s3", func(t *testing.T) {
		prefix := s3test.New(t)
		race(inBucket(t, prefix))
	})
}

// robbedAt returns a place whose lock is taken for stale, and whose unfinished
// night is pruned away, while its first PUT under dir is on its way.
func robbedAt(t *testing.T, prefix s3test.Prefix, dir string) place {
	var once sync.Once
	return inBucket(t, prefix.Through(t, func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/"+dir+"/") {
			once.Do(func() {
				impatient := prefix
				impatient.Config.Timing.Stale = time.Nanosecond
				if plan, err := inBucket(t, impatient).prune(99, false); err != nil || dir == entriesDir && plan.Freed == 0 {
					t.Errorf("the prune freed %d bytes, with the error %v", plan.Freed, err)
				}
			})
		}
		return s3test.Pass
	}))
}

func TestAnAddThatHasLostItsLockLeavesNoEntryWithoutObjects(t *testing.T) {
	t.Parallel()
	prefix := s3test.New(t)
	p := inBucket(t, prefix)
	p.addDays(1)
	if err := addJob(2)(robbedAt(t, prefix, objectsDir)); !errors.Is(err, backend.ErrLockLost) {
		t.Errorf("the add gave %v", err)
	}
	p.wantDays(1)
}

// Such an entry cannot be held back.
func TestAnEntryThatArrivesAfterItsLockIsLostGetsItsObjectsAgain(t *testing.T) {
	t.Parallel()
	prefix := s3test.New(t)
	p := inBucket(t, prefix)
	p.addDays(1)
	testenv.Check(t, addJob(2)(robbedAt(t, prefix, entriesDir)))
	p.wantDays(1, 2)
}

func TestAnOutageIsNotTakenForDamage(t *testing.T) {
	t.Parallel()
	prefix := s3test.New(t)
	p := inBucket(t, prefix)
	p.add(demo(t, everything))
	before := p.stored()
	cutOff := inBucket(t, prefix.Through(t, func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/objects/") {
			return s3test.CutAnswer
		}
		return s3test.Pass
	}))
	_, addErr := cutOff.tryAdd(demo(t, 0))
	_, pruneErr := cutOff.prune(1, true)
	verifyErr := cutOff.try(Reading, func(a *Archive) error {
		_, err := a.Verify(t.Context())
		return err
	})
	testenv.Equal(t, "outages", []bool{isOutage(addErr), isOutage(pruneErr), isOutage(verifyErr)}, []bool{true, true, true})
	testenv.Equal(t, "the archive", p.stored(), before)
}
