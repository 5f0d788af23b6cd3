// Package tarball reads tar files, plain or compressed, within stated limits.
package tarball

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
)

// maxMembers is the most files and folders in one tarball.
const maxMembers = 250_000

var errTooMany = fmt.Errorf("the tarball has more than %d files and folders; send only those that are needed", maxMembers)

// Walk calls visit for each member, until that returns an error or fs.SkipAll. The
// members' content is held to limit.Expansion, which counts the holes of sparse files too.
func Walk(ctx context.Context, source io.Reader, limits limit.Set, visit func(*tar.Header, io.Reader) error) error {
	meter := &limit.Meter{Ratio: limits.Of(limit.Expansion)}
	plain, err := decompress.Plain(meter.In(source), limits)
	if err != nil {
		return err
	}
	plain = Interruptible(ctx, plain)
	members := tar.NewReader(plain)
	content := damageReader{Interruptible(ctx, meter.Out(members))}
	for range maxMembers + 1 {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			_, err := io.Copy(io.Discard, damageReader{plain}) // the compressor's checksum comes last
			return err
		} else if err != nil {
			return asDamage(err)
		}
		if err := visit(header, content); errors.Is(err, fs.SkipAll) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return errTooMany
}

// A damageReader explains the errors of tar and of decompressors.
type damageReader struct{ io.Reader }

func (d damageReader) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	return n, asDamage(err)
}

func asDamage(err error) error {
	_, isReadError := errors.AsType[*fs.PathError](err)
	_, isLimit := errors.AsType[*limit.Error](err)
	if err == nil || errors.Is(err, io.EOF) || isReadError || isLimit {
		return err
	}
	return fmt.Errorf("the tarball is cut short or damaged (%w); copy it again", err)
}

// Interruptible returns a reader that fails once ctx ends.
func Interruptible(ctx context.Context, r io.Reader) io.Reader { return interruptible{ctx, r} }

type interruptible struct {
	ctx    context.Context
	source io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.source.Read(p)
}

// Extract writes a tarball's regular files and hard links under dir, with their times and
// for their owner alone. It makes no symbolic link or device, and takes dir for the root of every name.
func Extract(ctx context.Context, source io.Reader, limits limit.Set, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	made := make(map[string]bool) // one long name can imply thousands of folders
	return Walk(ctx, source, limits, func(header *tar.Header, content io.Reader) error {
		name := localName(header.Name)
		isLink := header.Typeflag == tar.TypeLink
		if !header.FileInfo().Mode().IsRegular() || header.Typeflag == tar.TypeXGlobalHeader || isLink && !made[localName(header.Linkname)] {
			return nil
		}
		if len(name) > maxName {
			return fmt.Errorf("the tarball has a name of more than %d bytes", maxName)
		}
		for above := name; above != "." && !made[above]; above = path.Dir(above) {
			made[above] = true
		}
		if len(made) > maxMembers {
			return errTooMany
		}
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		if !isLink {
			return writeFile(root, name, header.ModTime, content)
		}
		if err := root.Link(localName(header.Linkname), name); !errors.Is(err, fs.ErrExist) { // as when tar is given a file twice
			return err
		}
		return nil
	})
}

// maxName is Linux's limit for a path.
const maxName = 4096

func localName(name string) string { return cmp.Or(path.Clean("/" + name)[1:], ".") }

func writeFile(root *os.Root, name string, modified time.Time, content io.Reader) error {
	_ = root.Remove(name) // a later member replaces an earlier one, but not its hard links
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	err = cmp.Or(err, file.Close(), root.Chtimes(name, modified, modified))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Op == "write" {
		return fmt.Errorf("unpacking %s: %w; free some space or set TMPDIR to another disk", name, pathErr.Err)
	}
	return err
}
