package s3

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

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
