package archive

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestChangesAreCountedUpToAnInterruption(t *testing.T) {
	onBoth(t, func(p place) {
		ctx, interrupt := context.WithCancel(p.Context())
		defer interrupt()
		ctx, changes := CountChanges(ctx)
		p.must(Adding, func(a *Archive) error {
			added, err := a.Add(ctx, night(p, 1))
			testenv.Check(p, err)
			want := Changes{EntriesStored: 1, OtherFiles: len(p.tree(objectsDir))}
			testenv.Equal(p, "after an add", changes(), want)

			_ = a.lock.Swap(ctx, entryName(added.ID), "", nil) // which the entry's presence refuses
			testenv.Check(p, a.lock.Remove(ctx, entryName(added.ID)))
			interrupt()
			if a.lock.Put(ctx, entryName(added.ID), blob.Bytes(nil)) == nil || a.lock.Remove(ctx, added.Files.name()) == nil {
				p.Error("a change was made after the interruption")
			}
			want.EntriesRemoved = 1
			testenv.Equal(p, "at the end", changes(), want)
			return nil
		})
	})
}

func TestAChangeWithoutAnAnswerIsUnconfirmed(t *testing.T) {
	t.Parallel()
	p := inBucket(t, s3test.New(t).Through(t, func(r *http.Request) s3test.Fault {
		if strings.Contains(r.URL.Path, "/entries/") {
			return s3test.DropAnswer
		}
		return s3test.Pass
	}))
	ctx, changes := CountChanges(t.Context())
	_ = p.try(Adding, func(a *Archive) error { return a.lock.Remove(ctx, entryName("a")) })
	testenv.Equal(t, "changes", changes(), Changes{Unconfirmed: 1})
}

func TestANewNightNeverRestsOnADamagedObject(t *testing.T) {
	onBoth(t, func(p place) {
		p.CacheDir = p.TempDir()
		p.addDays(1, 2) // after which the cache knows the objects that they share
		from := inFolder(p.T)
		from.addDays(4)
		for _, store := range []func() error{
			func() error { _, err := p.tryAdd(night(p, 3)); return err },
			func() error { _, err := from.copyTo(p); return err },
		} {
			sound, shared := p.tree(objectsDir), 0
			for name := range from.tree(objectsDir) {
				if text, ok := sound[name]; ok {
					p.write(name, strings.Repeat("x", len(text)))
					shared++
				}
			}
			testenv.Equal(p, "some objects are shared", shared > 0, true)
			testenv.Check(p, store())
			p.verified()
		}
	})
}
