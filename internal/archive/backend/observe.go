package backend

import "context"

// An Observer is told that a file is about to be written or removed. The function
// that it returns is given the result.
type Observer func(name string, isRemoval bool) (done func(error))

type observerKey struct{}

// WithObserver returns a context under which every change is reported to o.
func WithObserver(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// Change is how a back end makes one change to a file. It starts none once ctx
// has ended, and tells the context's Observer of the others.
func Change(ctx context.Context, name string, isRemoval bool, do func() error) (err error) {
	if err := context.Cause(ctx); err != nil {
		return &OutageError{Err: err}
	}
	if observe, ok := ctx.Value(observerKey{}).(Observer); ok {
		done := observe(name, isRemoval)
		defer func() { done(err) }()
	}
	return do()
}
