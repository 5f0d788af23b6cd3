// Package parallel shares work between goroutines.
package parallel

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// For calls do for 0 to n-1, width at a time. It starts no more calls once one
// has failed or ctx has ended, and lets those that are running finish.
func For(ctx context.Context, width, n int, do func(i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(width)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

// A Memo computes the value of each key once, however many goroutines ask for it.
// The zero value is ready to use.
type Memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() (V, error)
}

// Get returns the result of the first compute that was given for key.
func (m *Memo[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.values == nil {
		m.values = make(map[K]func() (V, error))
	}
	if m.values[key] == nil {
		m.values[key] = sync.OnceValues(compute)
	}
	value := m.values[key]
	m.mu.Unlock()
	return value()
}

// Once is a Memo for work that has no value.
type Once[K comparable] struct{ memo Memo[K, struct{}] }

// Do returns the result of the first do that was given for key.
func (o *Once[K]) Do(key K, do func() error) error {
	_, err := o.memo.Get(key, func() (struct{}, error) { return struct{}{}, do() })
	return err
}

// Keys returns those that Do has been given, in no order.
func (o *Once[K]) Keys() []K {
	o.memo.mu.Lock()
	defer o.memo.mu.Unlock()
	return slices.Collect(maps.Keys(o.memo.values))
}
