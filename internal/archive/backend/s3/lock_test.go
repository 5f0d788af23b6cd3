package s3_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// isBlocked reports whether a lock cannot be had in a moment.
func isBlocked(t *testing.T, b backend.Backend, mode backend.Mode) bool {
	ctx, cancel := context.WithTimeout(t.Context(), 150*time.Millisecond)
	defer cancel()
	l, err := b.Lock(ctx, mode, func() {})
	if err == nil {
		l.Unlock()
	}
	return errors.Is(err, context.DeadlineExceeded)
}

// plantLock leaves a lock as a job on another machine does when it is killed.
func plantLock(t *testing.T, p s3test.Prefix, kind string) {
	l := lock(t, p.Backend(t), backend.Shared)
	testenv.Check(t, l.Put(t.Context(), "locks/"+kind+"-"+strings.Repeat("A", 26), blob.Bytes(nil)))
	l.Unlock()
}

func TestAKilledJobsLockGoesStale(t *testing.T) {
	t.Parallel()
	for kind, mode := range map[string]backend.Mode{"exclusive": backend.Shared, "shared": backend.Exclusive} {
		p := s3test.New(t)
		plantLock(t, p, kind)
		testenv.Equal(t, "blocked while it is fresh", isBlocked(t, p.Backend(t), mode), true)
		p.Config.Timing.Stale = 100 * time.Millisecond
		lock(t, p.Backend(t), mode).Unlock()
		for _, name := range names(t, p.Backend(t), "locks") {
			if strings.HasSuffix(name, "AAAAAAAA") {
				t.Errorf("%s was passed over, but not removed", name)
			}
		}
	}
}

func TestAWaitingAddStaysOutOfAPrunesWay(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	prune := lock(t, p.Backend(t), backend.Exclusive)
	var writes, looks atomic.Int32
	waiter := p.Through(t, func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodPut {
			writes.Add(1)
		} else if r.Method != http.MethodDelete && looks.Add(1) == 6 {
			prune.Unlock()
		}
		return s3test.Pass
	})
	lock(t, waiter.Backend(t), backend.Shared).Unlock()
	testenv.Equal(t, "writes of its lock, before and after the wait", writes.Load(), 2)
}

func TestALockThatDiedOnThisMachineIsClearedAtOnce(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	cannotUnlock := p.Through(t, func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodDelete {
			return s3test.DropRequest
		}
		return s3test.Pass
	})
	lock(t, cannotUnlock.Backend(t), backend.Exclusive).Unlock()
	testenv.Equal(t, "locks left behind", len(names(t, p.Backend(t), "locks")), 1)
	lock(t, p.Backend(t), backend.Exclusive).Unlock()
	testenv.Equal(t, "locks", names(t, p.Backend(t), "locks"), nil)
}

func TestAJobThatHasLostItsLockChangesNothing(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	b := p.Backend(t)
	removed := lock(t, b, backend.Shared)
	testenv.Check(t, removed.Put(t.Context(), "a/kept", blob.Bytes(nil)))
	testenv.Check(t, removed.Remove(t.Context(), names(t, b, "locks")...))

	p.Config.Timing.Trust = 1500 * time.Millisecond // which passes before the first refresh
	overdue := lock(t, p.Backend(t), backend.Shared)
	time.Sleep(p.Config.Timing.Trust)

	wantError(t, "Confirm", removed.Confirm(t.Context()), backend.ErrLockLost)
	for _, l := range []backend.Lock{removed, overdue} {
		wantError(t, "Put", l.Put(t.Context(), "a/new", blob.Bytes(nil)), backend.ErrLockLost)
		wantError(t, "Swap", l.Swap(t.Context(), "a/new", "", nil), backend.ErrLockLost)
		wantError(t, "Remove", l.Remove(t.Context(), "a/kept"), backend.ErrLockLost)
	}
	testenv.Equal(t, "files", names(t, b, "a"), []string{"a/kept"})
}

func TestAReaderNeedsNoRightToWrite(t *testing.T) {
	t.Parallel()
	b := s3test.New(t).Through(t, func(r *http.Request) s3test.Fault {
		if s3test.IsWrite(r) {
			return s3test.Deny
		}
		return s3test.Pass
	}).Backend(t)
	lock(t, b, backend.ReadOnly)
	_, err := b.Lock(t.Context(), backend.Shared, nil)
	testenv.Contains(t, fmt.Sprint(err), "cannot write", "access denied")
}

// holdUp returns a prefix that keeps the first matching request from the server
// until release is called. arrived is closed when that request is there.
func holdUp(t *testing.T, p s3test.Prefix, matches func(*http.Request) bool) (_ s3test.Prefix, arrived chan struct{}, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	p = p.Through(t, func(r *http.Request) s3test.Fault {
		if matches(r) && !taken.Swap(true) {
			close(arrived)
			<-released
		}
		return s3test.Pass
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return p, arrived, release
}

func deletesAFile(r *http.Request) bool {
	return r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/file")
}

// interruptRemove interrupts a job whose DELETE is held up, and ends it. The
// request goes on at once if isAnswered.
func interruptRemove(t *testing.T, p s3test.Prefix, isAnswered bool) error {
	slow, arrived, release := holdUp(t, p, deletesAFile)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	l, err := slow.Backend(t).Lock(ctx, backend.Exclusive, nil)
	testenv.Check(t, err)
	defer l.Unlock()
	go func() {
		<-arrived
		interrupt()
		if isAnswered {
			release()
		}
	}()
	return l.Remove(ctx, "a/file")
}

func TestAnInterruptedJobLeavesItsLockWhileARequestMayArrive(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	p.Config.Timing.Late = time.Hour
	wantError(t, "Remove", interruptRemove(t, p, false), context.Canceled)
	testenv.Equal(t, "the next job is blocked", isBlocked(t, p.Backend(t), backend.Shared), true)
	p.Config.Timing.Late = time.Millisecond
	lock(t, p.Backend(t), backend.Shared)
}

func TestAnInterruptedJobThatGetsItsAnswersLeavesNoLock(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	p.Config.Timing.Late = time.Hour
	start := time.Now()
	_ = interruptRemove(t, p, true)
	if left := names(t, p.Backend(t), "locks"); len(left) > 0 && time.Since(start) < 800*time.Millisecond { // or the machine was too busy
		t.Errorf("%v is left", left)
	}
}

func TestUnlockWaitsForARequestWhoseAnswerWasLost(t *testing.T) {
	t.Parallel()
	var dropped atomic.Bool
	p := s3test.New(t).Through(t, func(r *http.Request) s3test.Fault {
		if deletesAFile(r) && !dropped.Swap(true) {
			return s3test.DropRequest
		}
		return s3test.Pass
	})
	p.Config.Timing.Late = 700 * time.Millisecond
	l := lock(t, p.Backend(t), backend.Exclusive)
	start := time.Now()
	testenv.Check(t, l.Remove(t.Context(), "a/file"))
	l.Unlock()
	testenv.Equal(t, "it waited", time.Since(start) >= p.Config.Timing.Late, true)
	testenv.Equal(t, "locks", names(t, p.Backend(t), "locks"), nil)
}

// holdUpRefresh returns a lock whose first refresh is on its way.
func holdUpRefresh(t *testing.T, p s3test.Prefix) (l backend.Lock, release func()) {
	var writes atomic.Int32
	slow, arrived, release := holdUp(t, p, func(r *http.Request) bool { return r.Method == http.MethodPut && writes.Add(1) == 2 })
	slow.Config.Timing.Refresh = time.Millisecond
	l = lock(t, slow.Backend(t), backend.Shared)
	t.Cleanup(release) // before Unlock
	<-arrived
	return l, release
}

func TestUnlockWaitsForARefresh(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	l, release := holdUpRefresh(t, p)
	var unlocking sync.WaitGroup
	unlocking.Go(l.Unlock)
	time.Sleep(100 * time.Millisecond)
	testenv.Equal(t, "locks during the refresh", len(names(t, p.Backend(t), "locks")), 1)
	release()
	unlocking.Wait()
	testenv.Equal(t, "locks", names(t, p.Backend(t), "locks"), nil)
}

func TestAHeldLockIsWrittenAgainIfItIsStillThere(t *testing.T) {
	t.Parallel()
	conditions := make(chan string, 1000)
	p := s3test.New(t).Through(t, func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodPut {
			conditions <- r.Header.Get("If-Match")
		}
		return s3test.Pass
	})
	p.Config.Timing.Refresh = 10 * time.Millisecond
	l := lock(t, p.Backend(t), backend.Shared)
	for i := range 4 {
		testenv.Equal(t, fmt.Sprint("write ", i, " has a condition"), <-conditions != "", i > 0)
	}
	testenv.Check(t, l.Confirm(t.Context()))
}

func TestAThrottledReaderDoesNotGoWithoutALock(t *testing.T) {
	t.Parallel()
	b := s3test.New(t).Through(t, func(*http.Request) s3test.Fault { return s3test.Throttle }).Backend(t)
	_, err := b.Lock(t.Context(), backend.ReadOnly, nil)
	testenv.Contains(t, fmt.Sprint(err), "429")
}

func TestAWaitingExclusiveLockHoldsNewJobsBack(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	running := lock(t, p.Backend(t), backend.Shared)
	var prune sync.WaitGroup
	prune.Go(func() {
		l, err := p.Backend(t).Lock(t.Context(), backend.Exclusive, nil)
		if err != nil {
			t.Error(err)
			return
		}
		l.Unlock()
	})
	for len(names(t, p.Backend(t), "locks")) < 2 && !t.Failed() {
		time.Sleep(5 * time.Millisecond)
	}
	testenv.Equal(t, "a new job is blocked", isBlocked(t, p.Backend(t), backend.Shared), true)
	running.Unlock()
	prune.Wait()
}

func TestOnlySharedLocksGoTogether(t *testing.T) {
	t.Parallel()
	b := s3test.New(t).Backend(t)
	shared := lock(t, b, backend.Shared)
	lock(t, b, backend.ReadOnly).Unlock()
	testenv.Equal(t, "blocked by a shared lock", isBlocked(t, b, backend.Exclusive), true)
	shared.Unlock()
	lock(t, b, backend.Exclusive)
	for _, mode := range []backend.Mode{backend.ReadOnly, backend.Shared, backend.Exclusive} {
		testenv.Equal(t, fmt.Sprint("mode ", mode, " is blocked"), isBlocked(t, b, mode), true)
	}
}

func TestARefreshedLockOutlastsTheTimeItIsTrustedFor(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	p.Config.Timing.Refresh, p.Config.Timing.Trust = 100*time.Millisecond, 3*time.Second
	l := lock(t, p.Backend(t), backend.Shared)
	time.Sleep(p.Config.Timing.Trust)
	testenv.Check(t, l.Confirm(t.Context()))
}

func TestARemovedLockEndsItsRequestsAndDoesNotComeBack(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	slow, arrived, _ := holdUp(t, p, deletesAFile)
	slow.Config.Timing.Refresh = 300 * time.Millisecond
	l, rival := lock(t, slow.Backend(t), backend.Shared), p.Backend(t)
	robbed := names(t, rival, "locks")
	ctx, cancel := context.WithTimeout(t.Context(), slow.Config.Timing.Stall/3) // a stall would end the request too
	defer cancel()
	result := make(chan error)
	go func() { result <- l.Remove(ctx, "a/file") }()
	<-arrived
	thief := lock(t, rival, backend.Shared)
	testenv.Check(t, thief.Remove(t.Context(), robbed...))
	thief.Unlock()
	wantError(t, "Remove", <-result, backend.ErrLockLost)
	testenv.Equal(t, "locks", names(t, rival, "locks"), nil)
}

func TestAWaitingExclusiveLockLetsOthersInAfterAWhile(t *testing.T) {
	t.Parallel()
	p := s3test.New(t)
	p.Config.Timing.Refresh = 50 * time.Millisecond
	lock(t, p.Backend(t), backend.Shared)
	ctx, giveUp := context.WithTimeout(t.Context(), 30*time.Second)
	defer giveUp()
	var steppedBack atomic.Bool
	prune := p.Through(t, func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/exclusive-") && ctx.Err() == nil {
			steppedBack.Store(true)
			giveUp()
		}
		return s3test.Pass
	})
	prune.Config.Timing.Stale = 3 * time.Second
	_, err := prune.Backend(t).Lock(ctx, backend.Exclusive, nil)
	wantError(t, "Lock", err, context.Canceled)
	testenv.Equal(t, "it stepped back", steppedBack.Load(), true)
}

func TestAServerThatDoesNotListANewFileCannotBeLocked(t *testing.T) {
	t.Parallel()
	b := fake(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<ListBucketResult/>") }).Backend(t)
	_, err := b.Lock(t.Context(), backend.ReadOnly, nil)
	testenv.Contains(t, fmt.Sprint(err), "cannot be locked")
}
