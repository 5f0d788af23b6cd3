package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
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

// headSize is how many bytes a cut copy of a log must have to be taken for one.
const headSize = 4096

// plainHashes returns those of a log's first plain bytes and of all of them. The second
// is content for a log that is neither compressed nor packed, and for one that is damaged.
func (r *Run) plainHashes(ctx context.Context, l Log, content string, isPack bool) (head, all string) {
	h := headHash{Hash: sha256.New()}
	if r.unpack(ctx, &h, l, isPack) {
		content = fmt.Sprintf("%.16x", h.Sum(nil))
	}
	return hashOf(32, cmp.Or(string(h.head), content)), content
}

// unpack writes a compressed or packed log's plain bytes, and reports whether it
// wrote them all. Of any other log it writes the start.
func (r *Run) unpack(ctx context.Context, w io.Writer, l Log, isPack bool) bool {
	if isPack {
		return r.CopyPackedLog(ctx, w, l.Path, r.Limits) == nil
	}
	file, err := os.Open(l.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, headSize)
	n, _ := file.ReadAt(head, 0) // a folder or a short file is not compressed
	method := decompress.Of(head[:n])
	if method == nil {
		_, _ = w.Write(head[:n]) // a hash takes all
		return false
	}
	plain, err := method.Open(file, r.Limits)
	if err == nil {
		_, err = io.Copy(w, plain)
	}
	return err == nil
}

// A headHash is a hash that keeps its first headSize bytes.
type headHash struct {
	hash.Hash
	head []byte
}

func (h *headHash) Write(p []byte) (int, error) {
	h.head = append(h.head, p[:min(len(p), headSize-len(h.head))]...)
	return h.Hash.Write(p)
}
