package archive

import (
	"bytes"
	"context"
	"io"
	"path"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// A list of files that no entry refers to means one of two things: a job was
// killed, or an entry has yet to be copied here. So whoever is about to leave a
// list without an entry first marks it, with an empty file in pending/. An
// unmarked one is an orphan, and prune keeps what it may need.

func pendingName(hash string) string { return pendingDir + "/" + hash }

func (a *Archive) markPending(ctx context.Context, lists ...object) error {
	return parallel.For(ctx, a.concurrency(), len(lists), func(i int) error {
		return a.lock.Put(ctx, pendingName(lists[i].Hash), blob.Bytes(nil))
	})
}

// pendingLists returns the hashes of the lists that are marked.
func (a *Archive) pendingLists(ctx context.Context) (map[string]bool, error) {
	files, err := a.files.List(ctx, pendingDir)
	marked := make(map[string]bool)
	for _, file := range files {
		if hash := path.Base(file.Name); hashPattern().MatchString(hash) && file.Name == pendingName(hash) && file.Size == 0 {
			marked[hash] = true
		}
	}
	return marked, err
}

// orphanFiles looks among objects for lists of files. It returns how many it
// found, and the files that they name.
func (a *Archive) orphanFiles(ctx context.Context, hashes []string) (orphans int, named []storedFile, err error) {
	var mu sync.Mutex
	err = parallel.For(ctx, a.concurrency(), len(hashes), func(i int) error {
		files, err := a.readAsList(ctx, hashes[i])
		if len(files) > 0 {
			mu.Lock()
			defer mu.Unlock()
			orphans, named = orphans+1, append(named, files...)
		}
		return err
	})
	return orphans, named, err
}

// listStart is how every list of files begins.
var listStart = []byte(`[{"name":`)

// readAsList returns no files for an object that is anything else, or is damaged.
func (a *Archive) readAsList(ctx context.Context, hash string) ([]storedFile, error) {
	file, err := a.files.Get(ctx, objectName(hash))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	if err := decoder.Reset(file); err != nil {
		return nil, err
	}
	start, _ := io.ReadAll(io.LimitReader(decoder, int64(len(listStart))))
	if !bytes.Equal(start, listStart) {
		return nil, nil
	}
	rest, _ := io.ReadAll(io.LimitReader(decoder, maxIndexSize))
	files, ok := decodeFiles(slices.Concat(start, rest))
	if !ok {
		return nil, nil
	}
	return files, nil
}
