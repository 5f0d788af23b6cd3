package s3

import (
	"context"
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
