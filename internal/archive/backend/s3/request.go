package s3

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
)

// Timing says how long things may take. Tests shorten it.
type Timing struct {
	// Contact bounds the first request with its retries, so that a dead endpoint is soon reported.
	Contact time.Duration
	// Stall is how long a request may make no progress.
	Stall time.Duration
	// Backoff is the first pause before a request is sent again, or a lock is tried again. It doubles.
	Backoff time.Duration
	// A lock is written again every Refresh. Its holder relies on it for Trust,
	// and others respect it for Stale.
	Refresh, Trust, Stale time.Duration
	// Late is how long a request without an answer may still take effect. It is at
	// most the difference between Stale and Trust.
	Late time.Duration
}

var defaultTiming = Timing{
	Contact: 8 * time.Second, Stall: 10 * time.Second, Backoff: 50 * time.Millisecond,
	Refresh: 5 * time.Second, Trust: 30 * time.Second, Stale: 45 * time.Second, Late: 15 * time.Second,
}

const (
	maxRetries = 6
	// maxConnections is how many requests a caller is expected to make at once.
	maxConnections = 64
)

// An attempt sends a request once.
type attempt func(context.Context) error

// request repeats an attempt while it fails in a way that may pass. The library's
// own retries are off, since they do not cover a response that breaks off.
func (b *Bucket) request(ctx context.Context, verb, name string, send attempt) error {
	limited := ctx
	if !b.answered.Load() {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, b.timing.Contact)
		defer cancel()
	}
	region := b.client.Load().region
	err := send(limited)
	for retry := 0; retry < maxRetries && (b.followRedirect(region, err) || isTransient(err)); retry++ {
		sleep(limited, b.timing.Backoff<<retry)
		if limited.Err() != nil {
			break
		}
		region = b.client.Load().region
		err = send(limited)
	}
	if err == nil || response(err).StatusCode != 0 {
		b.answered.Store(true)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return &backend.OutageError{Err: context.Cause(ctx)}
	case response(err).Code == minio.NoSuchKey:
		return &fs.PathError{Op: verb, Path: b.url(name), Err: fs.ErrNotExist}
	}
	return &backend.OutageError{Err: &requestError{b.explain(verb, name, err), err}}
}

// followRedirect reports whether a request for one region was refused with the
// name of another, and if so changes to that. Unlike asking for the bucket's
// location, this takes no further right.
func (b *Bucket) followRedirect(tried string, err error) bool {
	answer := response(err)
	isRedirect := slices.Contains([]int{http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest}, answer.StatusCode)
	return isRedirect && answer.Region != "" && answer.Region != tried && b.useRegion(answer.Region) == nil
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// The kernel and proxies accept an upload long before the server has it, and its
// progress from there cannot be seen. So the answer is awaited for as long as
// these buffers take to drain over a very slow link.
const (
	maxBuffered       = 4 << 20 // bytes
	slowestUploadRate = 2 << 10 // bytes a second
)

func newTransport(config Config, stall time.Duration) (http.RoundTripper, error) {
	transport, err := minio.DefaultTransport(config.Endpoint.Scheme == "https")
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost, transport.IdleConnTimeout, transport.ResponseHeaderTimeout = maxConnections, stall/2, 0
	if transport.TLSClientConfig != nil && config.RootCAs != nil {
		transport.TLSClientConfig.RootCAs = config.RootCAs
	}
	return stallTransport{transport, stall}, nil
}

// A stallTransport ends a request once it makes no progress, so that a transfer
// may take any time but cannot hang.
type stallTransport struct {
	next  http.RoundTripper
	stall time.Duration
}

func (t stallTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	limit := t.stall + time.Duration(min(request.ContentLength, maxBuffered))*time.Second/slowestUploadRate
	timer := time.AfterFunc(limit, func() { cancel(context.DeadlineExceeded) })
	finish := func() {
		timer.Stop()
		cancel(nil)
	}
	request = request.WithContext(ctx)
	if request.Body != nil {
		request.Body = watchedBody{request.Body, timer, limit, func() {}}
	}
	answer, err := t.next.RoundTrip(request)
	if err != nil {
		finish()
		return nil, err
	}
	answer.Body = watchedBody{answer.Body, timer, t.stall, finish}
	return answer, nil
}

// A watchedBody restarts a timer at each read.
type watchedBody struct {
	io.ReadCloser
	timer  *time.Timer
	limit  time.Duration
	closed func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	return b.ReadCloser.Read(p)
}

func (b watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}
