package s3_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestMain(m *testing.M) { s3test.Main(m) }

func lock(t *testing.T, b backend.Backend, mode backend.Mode) backend.Lock {
	t.Helper()
	l, err := b.Lock(t.Context(), mode, func() {})
	testenv.Check(t, err)
	t.Cleanup(l.Unlock)
	return l
}

func names(t *testing.T, b backend.Backend, dir string) (names []string) {
	t.Helper()
	files, err := b.List(t.Context(), dir)
	testenv.Check(t, err)
	for _, f := range files {
		names = append(names, f.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s gave %v, want %v", what, got, want)
	}
}

func TestAListingGoesOnAfterABrokenPage(t *testing.T) {
	t.Parallel()
	// A real server would need a thousand files for each page.
	var requests atomic.Int32
	p := fake(t, func(w http.ResponseWriter, r *http.Request) {
		after := strings.TrimPrefix(max(r.FormValue("continuation-token"), r.FormValue("start-after")), "p/")
		next := map[string]string{"": "a/1", "a/1": "a/2", "a/2": "a/3"}[after]
		page := fmt.Sprintf("<ListBucketResult><Contents><Key>p/%s</Key></Contents><IsTruncated>%t</IsTruncated>"+
			"<NextContinuationToken>p/%[1]s</NextContinuationToken></ListBucketResult>", next, next != "a/3")
		if requests.Add(1) == 2 {
			page = page[:len(page)/2]
		}
		_, _ = io.WriteString(w, page)
	})
	p.Location = "s3://test/p"
	testenv.Equal(t, "files", names(t, p.Backend(t), "a"), []string{"a/1", "a/2", "a/3"})
}

func TestAFailureNamesItsCauseAndNeverTheSecret(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer silent.Close()
	sound := s3test.New(t)
	keys, err := sound.Config.Credentials.Retrieve(t.Context())
	testenv.Check(t, err)

	for want, spoil := range map[string]func(*s3test.Prefix){
		"does not know the access key": func(p *s3test.Prefix) {
			p.Config.Credentials = credentials.NewStaticCredentialsProvider("nobody", "hunter2222", "")
		},
		"the secret key is wrong": func(p *s3test.Prefix) {
			p.Config.Credentials = credentials.NewStaticCredentialsProvider(keys.AccessKeyID, "hunter2222", "")
		},
		"session token": func(p *s3test.Prefix) {
			p.Config.Credentials = credentials.NewStaticCredentialsProvider(keys.AccessKeyID, keys.SecretAccessKey, "hunter2222")
		},
		"there is no bucket absent": func(p *s3test.Prefix) { p.Location = "s3://absent/p" },
		"access denied":             func(p *s3test.Prefix) { *p = p.Through(t, func(*http.Request) s3test.Fault { return s3test.Deny }) },
		"cannot reach": func(p *s3test.Prefix) {
			*p = p.Through(t, func(*http.Request) s3test.Fault { return s3test.DropRequest })
		},
		"no answer in time": func(p *s3test.Prefix) {
			p.Config.Endpoint, p.Config.Timing.Contact = &url.URL{Scheme: "http", Host: silent.Addr().String()}, 50*time.Millisecond
		},
	} {
		p := sound
		spoil(&p)
		_, err := p.Backend(t).Get(t.Context(), "file")
		if _, ok := errors.AsType[*backend.OutageError](err); !ok {
			t.Fatalf("%s: the error is %v", want, err)
		}
		testenv.Contains(t, err.Error(), want)
		if strings.Contains(err.Error(), "hunter2222") || strings.Contains(err.Error(), keys.SecretAccessKey) {
			t.Errorf("a secret is in: %v", err)
		}
	}
}

// fake returns a prefix on a server that is the handler alone.
func fake(t *testing.T, handler http.HandlerFunc) s3test.Prefix {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return s3test.At(&url.URL{Scheme: "http", Host: server.Listener.Addr().String()})
}

func TestTheRegionThatTheServerNamesIsUsed(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusMovedPermanently, http.StatusBadRequest} {
		b := fake(t, func(w http.ResponseWriter, r *http.Request) {
			if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
				w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
				w.WriteHeader(status)
			}
			_, _ = io.WriteString(w, "<ListBucketResult/>")
		}).Backend(t)
		testenv.Equal(t, "files", names(t, b, "a"), nil)
	}
}

func TestSwapWorksWhereConditionsDoNot(t *testing.T) {
	t.Parallel()
	for _, fault := range []s3test.Fault{s3test.NotImplemented, s3test.FailCondition} {
		b := s3test.New(t).Through(t, func(r *http.Request) s3test.Fault {
			if r.Header.Get("If-Match") != "" {
				return fault
			}
			return s3test.Pass
		}).Backend(t)
		l := lock(t, b, backend.Shared)
		testenv.Check(t, l.Swap(t.Context(), "a/file", "", []byte("old")))
		old, err := b.Stat(t.Context(), "a/file")
		testenv.Check(t, err)
		testenv.Check(t, l.Swap(t.Context(), "a/file", old.Version, []byte("newer")))
		file, err := b.Stat(t.Context(), "a/file")
		testenv.Check(t, err)
		testenv.Equal(t, "size", file.Size, 5)
		if fault == s3test.FailCondition {
			wantError(t, "an outdated Swap", l.Swap(t.Context(), "a/file", old.Version, nil), backend.ErrChanged)
		}
	}
}

func TestLargeUploadsTakeTurns(t *testing.T) {
	t.Parallel()
	var running atomic.Int32
	l := lock(t, s3test.New(t).Through(t, func(r *http.Request) s3test.Fault {
		if r.ContentLength > 1000 {
			defer running.Add(-1)
			if n := running.Add(1); n > 4 {
				t.Errorf("%d uploads at once", n)
			}
			time.Sleep(50 * time.Millisecond)
		}
		return s3test.Pass
	}).Backend(t), backend.Shared)
	testenv.Check(t, parallel.For(t.Context(), 12, 12, func(i int) error {
		return l.Put(t.Context(), fmt.Sprint("a/", i), blob.Bytes(make([]byte, 100_000)))
	}))
}
