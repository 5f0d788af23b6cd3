package s3

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A slowLink takes an upload at once, as the kernel does, and answers after a delay.
type slowLink struct{ delay time.Duration }

func (l slowLink) RoundTrip(r *http.Request) (*http.Response, error) {
	_, _ = io.Copy(io.Discard, r.Body)
	if !sleep(r.Context(), l.delay) {
		return nil, context.Cause(r.Context())
	}
	return &http.Response{Body: http.NoBody}, nil
}

func TestAnAnswerIsAwaitedForAsLongAsItsUploadMayTake(t *testing.T) {
	for _, c := range []struct {
		size    int
		delay   time.Duration
		isStall bool
	}{{0, 9 * time.Second, false}, {100, 11 * time.Second, true}, {1 << 20, 5 * time.Minute, false}, {8 << 20, time.Hour, true}} {
		synctest.Test(t, func(t *testing.T) {
			request, err := http.NewRequest(http.MethodPut, "http://test", bytes.NewReader(make([]byte, c.size)))
			testenv.Check(t, err)
			answer, err := stallTransport{slowLink{c.delay}, defaultTiming.Stall}.RoundTrip(request)
			if err == nil {
				defer answer.Body.Close()
			}
			testenv.Equal(t, c.delay.String()+" is a stall", err != nil, c.isStall)
		})
	}
}
