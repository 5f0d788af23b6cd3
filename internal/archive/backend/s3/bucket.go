// Package s3 keeps an archive under a prefix of an S3-compatible bucket.
//
// It relies on what Amazon S3 and MinIO promise: a PUT is atomic, and is seen by
// every read and listing that starts after it has been answered.
package s3

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"golang.org/x/sync/semaphore"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
)

// A Bucket is a backend.Backend.
type Bucket struct {
	config         Config
	transport      http.RoundTripper
	client         atomic.Pointer[client]
	endpoint       string
	bucket, prefix string
	timing         Timing
	secrets        []string
	uploads        *semaphore.Weighted
	// answered is set once the server has answered anything.
	answered atomic.Bool
}

// A client signs its requests for one region.
type client struct {
	*minio.Core
	region string
}

// New returns the back end at s3://BUCKET/PREFIX. It gets the credentials, but
// sends the bucket's server nothing yet.
func New(ctx context.Context, location string, config Config) (*Bucket, error) {
	bucket, prefix, err := ParseLocation(location)
	if err != nil {
		return nil, err
	}
	keys, err := keySource{config.Credentials}.keys(ctx)
	if err != nil {
		return nil, err
	}
	b := &Bucket{
		config: config, endpoint: config.Endpoint.String(), bucket: bucket, prefix: prefix, timing: cmp.Or(config.Timing, defaultTiming),
		secrets: []string{keys.SecretAccessKey, keys.SessionToken}, uploads: semaphore.NewWeighted(maxLargeUploads * largeUpload),
	}
	b.transport, err = newTransport(config, b.timing.Stall)
	if err != nil {
		return nil, err
	}
	return b, b.useRegion(cmp.Or(s3utils.GetRegionFromURL(*config.Endpoint), config.Region))
}

func (b *Bucket) useRegion(region string) error {
	core, err := minio.NewCore(b.config.Endpoint.Host, &minio.Options{
		Creds: credentials.New(keySource{b.config.Credentials}), Region: region,
		Secure: b.config.Endpoint.Scheme == "https", Transport: b.transport, MaxRetries: 1,
	})
	if err != nil {
		return fmt.Errorf("AWS_ENDPOINT_URL: %w", err)
	}
	b.client.Store(&client{core, region})
	return nil
}

func (b *Bucket) String() string { return strings.TrimSuffix(b.url(""), "/") }

func (b *Bucket) url(name string) string { return Scheme + b.bucket + "/" + b.prefix + name }

// Remote implements backend.Backend.
func (*Bucket) Remote() bool { return true }

// Get implements backend.Backend. It fetches the whole file first, so that a
// broken connection is retried here, and is not taken for a short file there.
func (b *Bucket) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	var data blob.Blob
	err := b.request(ctx, "read", name, func(ctx context.Context) error {
		body, _, _, err := b.client.Load().GetObject(ctx, b.bucket, b.prefix+name, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		data, err = new(blob.Spool).Record(func(w io.Writer) error {
			_, err := io.Copy(w, body)
			return err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return data()
}

// Stat implements backend.Backend.
func (b *Bucket) Stat(ctx context.Context, name string) (backend.File, error) {
	var info minio.ObjectInfo
	err := b.request(ctx, "read", name, func(ctx context.Context) (err error) {
		info, err = b.client.Load().StatObject(ctx, b.bucket, b.prefix+name, minio.StatObjectOptions{})
		return err
	})
	return backend.File{Name: name, Size: info.Size, Version: info.ETag}, err
}

// List implements backend.Backend.
func (b *Bucket) List(ctx context.Context, dir string) (files []backend.File, err error) {
	err = b.walk(ctx, dir+"/", func(name string, info minio.ObjectInfo) bool {
		files = append(files, backend.File{Name: name, Size: info.Size, Version: info.ETag})
		return true
	})
	return files, err
}

// Survey implements backend.Backend.
func (b *Bucket) Survey(ctx context.Context) (survey backend.Survey, err error) {
	err = b.walk(ctx, "", func(name string, _ minio.ObjectInfo) bool {
		if lockName().MatchString(name) {
			survey.Begun = true
		} else {
			survey.Foreign = name
		}
		return survey.Foreign == ""
	})
	return survey, err
}

// walk visits the files whose names start with start, page by page, while visit
// returns true. After a failure it goes on from the last one.
func (b *Bucket) walk(ctx context.Context, start string, visit func(name string, info minio.ObjectInfo) bool) error {
	options := minio.ListObjectsOptions{Prefix: b.prefix + start, Recursive: true, FetchOwner: new(false)}
	return b.request(ctx, "list", start, func(ctx context.Context) error {
		for info := range b.client.Load().ListObjectsIter(ctx, b.bucket, options) {
			if info.Err != nil {
				return info.Err
			}
			options.StartAfter = info.Key
			isFolderMark := strings.HasSuffix(info.Key, "/") && info.Size == 0 // consoles make these
			if !isFolderMark && !visit(strings.TrimPrefix(info.Key, b.prefix), info) {
				return nil
			}
		}
		return ctx.Err() // the library ends a cancelled listing in silence
	})
}
