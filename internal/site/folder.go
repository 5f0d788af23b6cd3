package site

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/stage"
)

// A folder holds a site among any files of the user's. Each page ends in a stamp, with its
// own name and a digest of what it was made of. So no list of the pages can go out of date,
// and a copy that the user has renamed is theirs.
type folder struct {
	path    string
	current sync.Map // the names of the pages that the site has now
}

const stampFormat = "<!-- mkgmon archive publish: %s %s -->\n"

var stampPattern = lazy.Regexp(fmt.Sprintf(stampFormat, `(\S+)`, `(\w+)`) + "$")

// digest is equal only for equal parts.
func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

// digestOf returns the digest in a page's stamp, or "" if there is no such file.
// A file that is not a page of the site is a *stage.InTheWayError.
func (f *folder) digestOf(name string) (string, error) {
	const longestStamp = 256
	path := filepath.Join(f.path, name)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		end, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-longestStamp), longestStamp))
		if err != nil {
			return "", err
		}
		if stamp := stampPattern().FindStringSubmatch(string(end)); stamp != nil && stamp[1] == name {
			return stamp[2], nil
		}
	}
	return "", &stage.InTheWayError{Path: path, Cause: "the site needs that name"}
}

// keep reports whether a page is there already, and if so makes it part of the site.
func (f *folder) keep(name, digest string) (bool, error) {
	stored, err := f.digestOf(name)
	if stored == digest {
		f.current.Store(name, true)
	}
	return stored == digest, err
}

func (f *folder) write(ctx context.Context, name, digest string, html []byte) error {
	f.current.Store(name, true)
	return stage.File(ctx, filepath.Join(f.path, name), func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s"+stampFormat, html, name, digest)
		return err
	})
}

// sweep removes the pages that the site no longer has.
func (f *folder) sweep() (removed int, err error) {
	files, err := os.ReadDir(f.path)
	if err != nil {
		return 0, err
	}
	for _, file := range files {
		if _, isCurrent := f.current.Load(file.Name()); isCurrent || filepath.Ext(file.Name()) != ".html" {
			continue
		}
		if stored, _ := f.digestOf(file.Name()); stored != "" { // what cannot be read is not known to be a page
			if err := stage.Remove(filepath.Join(f.path, file.Name())); err != nil {
				return removed, err
			}
			removed++
		}
	}
	return removed, nil
}
