package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// A job writes its lock object and then lists the others. Of two jobs, at least
// one therefore sees the other, and no job goes ahead while it sees a rival.
//
// A shared lock steps back from an exclusive one, and stays away while that lives.
// An exclusive lock stays while it waits for shared ones, so that a stream of adds
// cannot starve it, but steps back from an exclusive one with a lower name.

const (
	locksDir        = "locks/"
	sharedPrefix    = locksDir + "shared-"
	exclusivePrefix = locksDir + "exclusive-"

	// maxPause is the longest wait between two tries, in units of Timing.Backoff.
	maxPause = 32
)

var lockName = lazy.Regexp(`^` + locksDir + `(?:shared|exclusive)-([A-Z2-7]{26,})$`)

// A lease is a backend.Lock: an object under locks/ that its holder writes
// again and again. One that is not written for long is stale, and whoever meets
// it removes it. The holder gives up well before that.
type lease struct {
	*Bucket
	name     string
	holder   *holderFile
	inFlight inFlight

	// job is the context in which the lock was taken. It ends if the job is interrupted.
	job context.Context
	// held ends when the lock is lost or released.
	held       context.Context
	end        context.CancelFunc
	refreshing sync.WaitGroup
	unlocking  sync.Once

	mu      sync.Mutex
	written time.Time // when the last write that succeeded was sent
}

// Lock implements backend.Backend.
func (b *Bucket) Lock(ctx context.Context, mode backend.Mode, waiting func()) (backend.Lock, error) {
	token := rand.Text()
	l := &lease{Bucket: b, name: sharedPrefix + token, holder: newHolderFile(token), job: ctx}
	l.inFlight = inFlight{holder: l.holder, late: b.timing.Late}
	if mode == backend.Exclusive {
		l.name = exclusivePrefix + token
	}
	l.held, l.end = context.WithCancel(context.Background())
	l.end() // until it is acquired

	err := l.acquire(ctx, waiting)
	if err != nil {
		l.Unlock() // a write that failed may have been stored
		if mode == backend.ReadOnly && isRefusal(err) {
			return l, nil
		}
		return nil, err
	}
	l.held, l.end = context.WithCancel(context.Background())
	l.refreshing.Go(l.refreshLoop)
	if mode == backend.Exclusive {
		removeOldHolderFiles(time.Hour) // some are of jobs with another Timing
	}
	return l, nil
}

func (l *lease) acquire(ctx context.Context, waiting func()) error {
	start := time.Now()
	inLineSince := start
	pause := l.timing.Backoff
	rest := func(atLeast time.Duration) error {
		if waiting != nil && time.Since(start) > backend.Patience {
			waiting()
			waiting = nil
		}
		wait := max(atLeast, pause/2+mathrand.N(pause/2))
		pause = min(2*pause, maxPause*l.timing.Backoff)
		sleep(ctx, wait)
		return context.Cause(ctx)
	}
	for {
		sent := time.Now()
		send, _ := l.upload(l.name, blob.Bytes(lockText(sent)), minio.PutObjectOptions{})
		if err := l.request(ctx, "write", l.name, l.inFlight.track(send)); err != nil {
			return err
		}
		l.written = sent
		rival, err := l.firstConflict(ctx)
		if err != nil || rival == "" && !l.hasExpired() {
			return err
		}
		var wait time.Duration
		yields := isExclusive(rival) && rival < l.name // "exclusive" sorts before "shared"
		if isExclusive(l.name) && time.Since(inLineSince) > l.timing.Stale {
			// A long job holds the archive. Let in those who have queued up behind this one.
			wait, inLineSince = 2*maxPause*l.timing.Backoff, time.Now()
		}
		if yields || wait > 0 {
			if err := l.request(ctx, "delete", l.name, l.inFlight.track(l.removal(l.name))); err != nil {
				return err
			}
			wait = max(wait, l.inFlight.remaining()) // or a late DELETE could undo the next write
		}
		err = rest(wait)
		if err == nil && yields {
			err = l.watch(ctx, rival, rest)
		}
		if err != nil {
			return err
		}
	}
}

// watch returns when a rival's lock has gone, or may be dead. It writes nothing,
// since the rival may be waiting for a moment in which there is no other lock.
func (l *lease) watch(ctx context.Context, rival string, rest func(time.Duration) error) error {
	version, changed := "", time.Now()
	for time.Since(changed) < min(2*l.timing.Refresh, l.timing.Stale) && !holderIsGone(tokenOf(rival), l.timing.Late) {
		file, err := l.Stat(ctx, rival)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		if file.Version != version {
			version, changed = file.Version, time.Now()
		}
		if err := rest(0); err != nil {
			return err
		}
	}
	return nil
}

func tokenOf(name string) string { return lockName().FindStringSubmatch(name)[1] }

func isExclusive(name string) bool { return strings.HasPrefix(name, exclusivePrefix) }

// firstConflict returns the lowest name of a live lock that conflicts with this
// one, or "". It removes the dead locks that it meets.
func (l *lease) firstConflict(ctx context.Context) (string, error) {
	written := make(map[string]time.Time)
	err := l.walk(ctx, locksDir, func(name string, info minio.ObjectInfo) bool {
		if lockName().MatchString(name) {
			written[name] = info.LastModified
		}
		return true
	})
	if err != nil {
		return "", err
	}
	// This lock was just written, so it tells the server's time. No job's own clock matters.
	now, ok := written[l.name]
	if !ok {
		return "", errors.New(l.endpoint + " does not list a file that it has just stored, so an archive on it cannot be locked")
	}
	delete(written, l.name)

	first := ""
	for name, last := range written {
		if !isExclusive(name) && !isExclusive(l.name) {
			continue
		}
		removed, err := l.removeIfDead(ctx, name, now.Sub(last))
		if err != nil {
			return "", err
		}
		if !removed && (first == "" || name < first) {
			first = name
		}
	}
	return first, nil
}

func (l *lease) removeIfDead(ctx context.Context, name string, age time.Duration) (bool, error) {
	token := tokenOf(name)
	if age <= l.timing.Stale && !holderIsGone(token, l.timing.Late) {
		return false, nil
	}
	if err := l.request(ctx, "delete", name, l.removal(name)); err != nil {
		return false, err
	}
	removeHolderFile(token)
	return true, nil
}

// lockText is for people who wonder whose a lock is.
func lockText(now time.Time) []byte {
	host, _ := os.Hostname()
	return fmt.Appendf(nil, "host %s, process %d, at %s\n", host, os.Getpid(), now.UTC().Format(time.RFC3339))
}

// hasExpired asks both clocks, since the monotonic one stops while a machine sleeps.
func (l *lease) hasExpired() bool {
	return max(time.Since(l.written), time.Since(l.written.Round(0))) > l.timing.Trust
}

func (l *lease) isHeld() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hasExpired() {
		l.end()
	}
	return l.held.Err() == nil
}

// refreshLoop runs while the lock is held. Releasing the lock does not cut a
// refresh off, since the server could then store it after the DELETE.
func (l *lease) refreshLoop() {
	job, stop := linger(l.job)
	defer stop()
	for sleep(l.held, l.timing.Refresh) && l.isHeld() {
		ctx, cancel := context.WithTimeout(job, l.timing.Trust/2)
		_ = l.refresh(ctx) // there are more tries before the lock expires
		cancel()
	}
}

// refresh replaces the lock on the condition that it is still there, so that it
// never brings back one that has been removed.
func (l *lease) refresh(ctx context.Context) error {
	file, err := l.stat(ctx)
	if err != nil {
		return err
	}
	sent := time.Now()
	text := lockText(sent)
	send, _ := l.upload(l.name, blob.Bytes(text), ifVersion(file.Version))
	err = l.checkSwap(ctx, l.name, file.Version, text, l.request(ctx, "write", l.name, send))
	if errors.Is(err, errNoConditions) {
		send, _ = l.upload(l.name, blob.Bytes(text), minio.PutObjectOptions{})
		err = l.request(ctx, "write", l.name, l.inFlight.track(send))
	}
	if err == nil && l.isHeld() { // if it has expired, others may have passed it over meanwhile
		l.mu.Lock()
		defer l.mu.Unlock()
		l.written = sent
	}
	return err
}

// stat looks for the lock's object. Without it, the lock is lost.
func (l *lease) stat(ctx context.Context) (backend.File, error) {
	file, err := l.Stat(ctx, l.name)
	if errors.Is(err, fs.ErrNotExist) {
		l.end()
	}
	if !l.isHeld() {
		return file, &backend.OutageError{Err: backend.ErrLockLost}
	}
	return file, err
}

func (l *lease) Confirm(ctx context.Context) error {
	_, err := l.stat(ctx)
	return err
}

// Unlock removes the lock once no request of this job can still arrive. A job
// that was interrupted, or has lost its lock, does not wait for that. It leaves
// the lock to go stale.
func (l *lease) Unlock() {
	l.unlocking.Do(func() {
		wasHeld := l.isHeld()
		l.end()
		l.refreshing.Wait()
		if wait := l.inFlight.remaining(); wait > 0 && (!wasHeld || !sleep(l.job, wait)) {
			l.holder.close(false)
			return
		}
		job, stop := linger(l.job)
		defer stop()
		ctx, cancel := context.WithTimeout(job, l.timing.Stall)
		defer cancel()
		err := l.request(ctx, "delete", l.name, l.removal(l.name))
		l.holder.close(err == nil || isRefusal(err))
	})
}

// Closing a connection does not take a request back: the server may still carry
// it out. So a lock stays until each write or delete that was sent under it has
// been answered, or has had Timing.Late to arrive in.

// lingerTime is how long an interrupted job still waits for an answer.
const lingerTime = 800 * time.Millisecond

// linger returns a context that ends lingerTime after ctx does.
func linger(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(lingerTime, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

// inFlight tracks the requests of one lease that may yet change the bucket.
type inFlight struct {
	holder *holderFile
	late   time.Duration

	mu      sync.Mutex
	running int
	settled time.Time // when the last request without an answer has had its time
}

// track returns an attempt that is counted, and that outlasts its context by lingerTime.
func (f *inFlight) track(send attempt) attempt {
	return func(ctx context.Context) error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		ctx, cancel := linger(ctx)
		defer cancel()
		f.update(+1, false)
		err := send(ctx)
		f.update(-1, mayStillArrive(err))
		return err
	}
}

func (f *inFlight) update(started int, unanswered bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running += started
	if unanswered {
		f.settled = time.Now().Add(f.late)
	}
	f.holder.setBusy(f.running > 0 || time.Now().Before(f.settled))
}

// remaining returns how long a request may still take to arrive. It is not
// positive if none can.
func (f *inFlight) remaining() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running > 0 {
		return f.late
	}
	return time.Until(f.settled)
}
