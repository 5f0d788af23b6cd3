package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/minio/minio-go/v7"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// Many large uploads at once fill a slow link's queue, until the lock's refresh
// no longer gets through. A smaller upload counts as its part of a large one.
const (
	largeUpload     = 64 << 10 // bytes
	maxLargeUploads = 4
)

// change is Bucket.request for a request that needs the lock. None starts once
// the lock is lost, and those under way are cut off.
func (l *lease) change(ctx context.Context, verb, name string, send attempt) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(l.held, func() { cancel(backend.ErrLockLost) })
	defer stop()
	return l.request(ctx, verb, name, func(ctx context.Context) error {
		if !l.isHeld() {
			cancel(backend.ErrLockLost)
			return backend.ErrLockLost
		}
		return l.inFlight.track(send)(ctx)
	})
}

// upload returns an attempt at a PUT, and its size. Its digests let the server
// refuse bytes that changed on the way.
func (b *Bucket) upload(name string, data blob.Blob, options minio.PutObjectOptions) (attempt, int64) {
	md5Sum, sha256Sum := md5.New(), sha256.New()
	size, readErr := data.WriteTo(io.MultiWriter(md5Sum, sha256Sum))
	options.DisableContentSha256 = true // which turns off chunked signing, not the digest given here
	return func(ctx context.Context) error {
		if readErr != nil {
			return readErr
		}
		body, err := data()
		if err != nil {
			return err
		}
		defer body.Close()
		_, err = b.client.Load().PutObject(ctx, b.bucket, b.prefix+name, body, size,
			base64.StdEncoding.EncodeToString(md5Sum.Sum(nil)), hex.EncodeToString(sha256Sum.Sum(nil)), options)
		return err
	}, size
}

func (l *lease) Put(ctx context.Context, name string, data blob.Blob) error {
	send, size := l.upload(name, data, minio.PutObjectOptions{})
	weight := min(size, largeUpload)
	if err := l.uploads.Acquire(ctx, weight); err != nil {
		return &backend.OutageError{Err: context.Cause(ctx)}
	}
	defer l.uploads.Release(weight)
	return backend.Change(ctx, name, false, func() error { return l.change(ctx, "write", name, send) })
}

func (l *lease) Swap(ctx context.Context, name, version string, data []byte) error {
	return backend.Change(ctx, name, false, func() error {
		send, _ := l.upload(name, blob.Bytes(data), ifVersion(version))
		err := l.checkSwap(ctx, name, version, data, l.change(ctx, "write", name, send))
		if errors.Is(err, errNoConditions) {
			send, _ = l.upload(name, blob.Bytes(data), minio.PutObjectOptions{})
			err = l.change(ctx, "write", name, send)
		}
		return err
	})
}

// ifVersion makes a PUT depend on the file's version, where "" means that it is absent.
func ifVersion(version string) (options minio.PutObjectOptions) {
	if version == "" {
		options.SetMatchETagExcept("*")
	} else {
		options.SetMatchETag(version)
	}
	return options
}

var errNoConditions = errors.New("the server has no conditional writes")

// checkSwap turns the result of a conditional PUT into that of Swap, or into errNoConditions.
func (b *Bucket) checkSwap(ctx context.Context, name, version string, data []byte, err error) error {
	switch answer := response(err); {
	case answer.StatusCode == http.StatusNotImplemented, answer.Code == minio.NotImplemented:
		return errNoConditions
	case errors.Is(err, fs.ErrNotExist):
		return backend.ErrChanged
	case answer.StatusCode != http.StatusPreconditionFailed:
		return err
	}
	// Some releases of Ceph refuse a quoted ETag even if it matches.
	if file, err := b.Stat(ctx, name); err == nil && version != "" && file.Version == version {
		return errNoConditions
	}
	return b.changedUnlessItHolds(ctx, name, data)
}

// changedUnlessItHolds tells a rival's write from an earlier attempt at this
// one, whose answer was lost.
func (b *Bucket) changedUnlessItHolds(ctx context.Context, name string, data []byte) error {
	body, err := b.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return backend.ErrChanged
	}
	if err != nil {
		return err
	}
	defer body.Close()
	stored, err := io.ReadAll(io.LimitReader(body, int64(len(data))+1))
	if err == nil && !bytes.Equal(stored, data) {
		return backend.ErrChanged
	}
	return err
}

func (b *Bucket) removal(name string) attempt {
	return func(ctx context.Context) error {
		err := b.client.Load().RemoveObject(ctx, b.bucket, b.prefix+name, minio.RemoveObjectOptions{})
		if response(err).Code == minio.NoSuchKey {
			return nil
		}
		return err
	}
}

// Remove sends a DELETE for each file, since not every server takes them in batches.
func (l *lease) Remove(ctx context.Context, names ...string) error {
	return parallel.For(ctx, maxConnections, len(names), func(i int) error {
		return backend.Change(ctx, names[i], true, func() error { return l.change(ctx, "delete", names[i], l.removal(names[i])) })
	})
}

// Sync has nothing to do: what the server has answered for is stored.
func (*lease) Sync(context.Context, ...string) error { return nil }
