package archive

import (
	"context"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// A mark is an empty file that is named by an ID. Its folder says what it means.
var markFile = lazy.Regexp(`^[a-z]+/([0-9a-f]{16})$`)

// marked returns the IDs that have a mark in a folder.
func (a *Archive) marked(ctx context.Context, dir string) (map[string]bool, error) {
	files, err := a.files.List(ctx, dir)
	ids := make(map[string]bool)
	for _, file := range files {
		if match := markFile().FindStringSubmatch(file.Name); match != nil && file.Size == 0 {
			ids[match[1]] = true
		}
	}
	return ids, err
}

// putMarks writes marks that no prune can have missed, and that survive a power cut.
func (a *Archive) putMarks(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	if err := a.writeFormat(ctx); err != nil {
		return err
	}
	if err := a.putEmpty(ctx, names...); err != nil {
		return err
	}
	if err := a.lock.Sync(ctx, names...); err != nil {
		return err
	}
	return a.lock.Confirm(ctx)
}

// putEmpty writes files that say everything by their names.
func (a *Archive) putEmpty(ctx context.Context, names ...string) error {
	return parallel.For(ctx, a.concurrency(), len(names), func(i int) error { return a.lock.Put(ctx, names[i], blob.Bytes(nil)) })
}
