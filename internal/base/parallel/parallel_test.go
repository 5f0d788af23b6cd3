package parallel

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestForStopsAtAFailureOrWhenTheContextEnds(t *testing.T) {
	calls := 0
	err := For(t.Context(), 1, 100, func(int) error { calls++; return io.ErrClosedPipe })
	if !errors.Is(err, io.ErrClosedPipe) || calls > 2 { // the second may be waiting already
		t.Errorf("got %v after %d calls", err, calls)
	}
	ended, cancel := context.WithCancelCause(t.Context())
	cancel(io.ErrNoProgress)
	if err := For(ended, 1, 100, func(int) error { return io.EOF }); !errors.Is(err, io.ErrNoProgress) {
		t.Errorf("with an ended context, got %v", err)
	}
}

func TestAMemoComputesEachKeyOnce(t *testing.T) {
	var squares Memo[int, int]
	var computed atomic.Int32
	got := make([]int, 6)
	testenv.Check(t, For(t.Context(), 4, len(got), func(i int) (err error) {
		got[i], err = squares.Get(i%3, func() (int, error) { computed.Add(1); return (i % 3) * (i % 3), nil })
		return err
	}))
	testenv.Equal(t, "values", got, []int{0, 1, 4, 0, 1, 4})
	testenv.Equal(t, "computed", computed.Load(), 3)
}
