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
	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
)

// change is Bucket.request for a request that needs the lock. None starts once
// the lock is lost, and those under way are cut off.
func (l *lease) change(ctx context.Context, verb, name string, attempt func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(l.held, func() { cancel(backend.ErrLockLost) })
	defer stop()
	return l.request(ctx, verb, name, func(ctx context.Context) error {
		if !l.isHeld() {
			cancel(backend.ErrLockLost)
			return backend.ErrLockLost
		}
		return attempt(ctx)
	})
}

// upload returns one attempt at a PUT. Its digests let the server refuse bytes
// that changed on the way.
func (b *Bucket) upload(name string, data blob.Blob, options minio.PutObjectOptions) func(context.Context) error {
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
		_, err = b.client.PutObject(ctx, b.bucket, b.prefix+name, body, size,
			base64.StdEncoding.EncodeToString(md5Sum.Sum(nil)), hex.EncodeToString(sha256Sum.Sum(nil)), options)
		return err
	}
}

func (l *lease) Put(ctx context.Context, name string, data blob.Blob) error {
	return l.change(ctx, "write", name, l.upload(name, data, minio.PutObjectOptions{}))
}

func (l *lease) Swap(ctx context.Context, name, version string, data []byte) error {
	var condition minio.PutObjectOptions
	if version == "" {
		condition.SetMatchETagExcept("*")
	} else {
		condition.SetMatchETag(version)
	}
	err := l.change(ctx, "write", name, l.upload(name, blob.Bytes(data), condition))
	switch status := response(err).StatusCode; {
	case status == http.StatusNotImplemented: // the server has no conditional writes
		return l.Put(ctx, name, blob.Bytes(data))
	case errors.Is(err, fs.ErrNotExist):
		return backend.ErrChanged
	case status == http.StatusPreconditionFailed:
		return l.changedUnlessItHolds(ctx, name, data)
	}
	return err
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

func (b *Bucket) removal(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		err := b.client.RemoveObject(ctx, b.bucket, b.prefix+name, minio.RemoveObjectOptions{})
		if response(err).Code == minio.NoSuchKey {
			return nil
		}
		return err
	}
}

// Remove sends a DELETE for each file, since not every server takes them in batches.
func (l *lease) Remove(ctx context.Context, names ...string) error {
	var group errgroup.Group
	group.SetLimit(maxConnections)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, name := range names {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			if err := l.change(ctx, "delete", name, l.removal(name)); err != nil {
				cancel(err)
			}
			return nil
		})
	}
	_ = group.Wait() // the first failure is the context's cause
	return context.Cause(ctx)
}

// Sync has nothing to do: what the server has answered for is stored.
func (*lease) Sync(context.Context, ...string) error { return nil }
