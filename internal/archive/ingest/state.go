package ingest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/decompress"
)

// A state is what changes when a log is written to.
type state struct {
	size int64
	// Both are in nanoseconds. A copying tool can set modified, but not changed.
	modified, changed int64
}

// filesOf returns the files that a log consists of.
func filesOf(l Log) ([]string, error) {
	if info, err := os.Stat(l.Path); err != nil || !info.IsDir() {
		return []string{l.Path}, err
	}
	entries, err := os.ReadDir(l.Path)
	var files []string
	for _, entry := range entries {
		if !entry.IsDir() && strings.HasPrefix(entry.Name(), "data") {
			files = append(files, filepath.Join(l.Path, entry.Name()))
		}
	}
	return files, err
}

func stateOf(l Log) (s state, err error) {
	files, err := filesOf(l)
	for _, file := range files {
		var stat unix.Stat_t
		if err := unix.Stat(file, &stat); err != nil {
			return s, err
		}
		s = state{s.size + stat.Size, max(s.modified, stat.Mtim.Nano()), max(s.changed, stat.Ctim.Nano())}
	}
	return s, err
}

func (s state) isSameAs(other state) bool {
	return s.size == other.size && s.modified == other.modified
}

func since(nanoseconds int64) time.Duration { return time.Since(time.Unix(0, nanoseconds)) }

// fingerprint returns the hash of a log's bytes, and those of the earlier
// receipts whose bytes are only the start of them.
func fingerprint(l Log, s state, earlier []archive.Receipt) (content string, starts []archive.Receipt, err error) {
	files, err := filesOf(l)
	if err != nil {
		return "", nil, err
	}
	var readers []io.Reader
	for _, path := range files {
		file, err := os.Open(path)
		if err != nil {
			return "", nil, err
		}
		defer file.Close()
		readers = append(readers, file)
	}
	all, h := io.MultiReader(readers...), sha256.New()
	sum := func() string { return fmt.Sprintf("%.16x", h.Sum(nil)) }

	var read int64
	for _, r := range slices.SortedFunc(slices.Values(earlier), func(a, b archive.Receipt) int { return int(a.Size - b.Size) }) {
		if r.Size >= s.size {
			break
		}
		if _, err := io.CopyN(h, all, r.Size-read); err != nil {
			return "", nil, err
		}
		read = r.Size
		if sum() == r.Content {
			starts = append(starts, r)
		}
	}
	_, err = io.Copy(h, all)
	return sum(), starts, err
}

// plainHash returns the hash of a compressed or packed log's plain bytes. For any other
// log, and for one that is damaged, it returns content.
func (r *Run) plainHash(ctx context.Context, l Log, content string, isPack bool) string {
	h := sha256.New()
	if isPack && r.CopyPackedLog(ctx, h, l.Path, r.Limits) == nil {
		return fmt.Sprintf("%.16x", h.Sum(nil))
	}
	file, err := os.Open(l.Path)
	if err != nil {
		return content
	}
	defer file.Close()
	head := make([]byte, decompress.MagicSize)
	n, _ := file.ReadAt(head, 0) // a folder or a short file is not compressed
	method := decompress.Of(head[:n])
	if method == nil || isPack {
		return content
	}
	plain, err := method.Open(file, r.Limits)
	if err == nil {
		_, err = io.Copy(h, plain)
	}
	if err != nil {
		return content
	}
	return fmt.Sprintf("%.16x", h.Sum(nil))
}
