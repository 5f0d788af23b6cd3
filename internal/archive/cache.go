package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

const (
	day = 24 * time.Hour
	// cacheLife is how long a file stays that no run has used.
	cacheLife = 30 * day
	// trimmedName is a file whose time is that of the last trim.
	trimmedName = "trimmed"
)

var cachedName = lazy.Regexp(`^[0-9a-f]{64}$`)

// A cache keeps local copies of small remote files, under keys that change with
// their contents. Each file carries its own checksum and is checked whenever it
// is used, so the cache needs no lock, and no failure in it matters. A nil cache keeps nothing.
type cache struct{ dir string }

func openCache(dir string) *cache {
	if dir == "" || os.MkdirAll(dir, 0o700) != nil {
		return nil
	}
	c := &cache{dir}
	c.trim()
	return c
}

// fetch gives use the cached bytes of key or, if it rejects them, those of source.
func (c *cache) fetch(key string, source blob.Blob, limit int64, use func([]byte) error) error {
	if data, ok := c.get(key, limit); ok && use(data) == nil {
		return nil
	}
	data, err := source.ReadAll(limit)
	if err != nil {
		return err
	}
	if err := use(data); err != nil {
		return err
	}
	c.put(key, data)
	return nil
}

func (c *cache) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(c.dir, hex.EncodeToString(sum[:]))
}

func (c *cache) get(key string, limit int64) ([]byte, bool) {
	if c == nil {
		return nil, false
	}
	path := c.path(key)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, false
	}
	if time.Since(info.ModTime()) > day {
		_ = os.Chtimes(path, time.Time{}, time.Now())
	}
	data, err := os.ReadFile(path)
	return data, err == nil
}

func (c *cache) put(key string, data []byte) {
	if c != nil {
		_ = os.WriteFile(c.path(key), data, 0o600)
	}
}

// trim removes, once a day, the files that have gone unused.
func (c *cache) trim() {
	if info, err := os.Stat(c.path(trimmedName)); err == nil && time.Since(info.ModTime()) < day {
		return
	}
	c.put(trimmedName, []byte(trimmedName))
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if isUnused(entry) {
			_ = os.Remove(filepath.Join(c.dir, entry.Name()))
		}
	}
}

func isUnused(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && info.Mode().IsRegular() && cachedName().MatchString(entry.Name()) && time.Since(info.ModTime()) > cacheLife
}
