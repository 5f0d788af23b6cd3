package s3

import (
	"context"
	"sync"
	"time"
)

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
