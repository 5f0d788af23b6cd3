package input

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/base/tarball"
	"github.com/mkgmon/mkgmon/internal/importer"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// An Unpacked is an input as it lies in a temporary folder, if it came in a tarball.
type Unpacked struct {
	// Path is that of the log or profile, and Options are those to read it with.
	Path    string
	Options Options
	// Close removes the folder.
	Close func()
}

// ErrNothingInTarball is about a tarball that has only other files, such as binaries.
var ErrNothingInTarball = errors.New("the tarball holds no log and no profile")

// Unpack unpacks the input if it is a tarball, and else returns it as it is.
func Unpack(ctx context.Context, name string, o Options) (Unpacked, error) {
	name = fifoAsStdin(ctx, name, &o)
	is, err := isTarball(ctx, name, &o)
	if is {
		return unpack(ctx, name, o)
	}
	return Unpacked{name, o, func() {}}, err
}

// fifoAsStdin returns "-" for a FIFO, which it puts in o, since only there can what is sniffed be put back.
func fifoAsStdin(ctx context.Context, name string, o *Options) string {
	if info, err := os.Stat(name); name == "-" || err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return name
	}
	o.Name, o.Stdin = name, logfile.Stream(ctx, name, nil)
	return "-"
}

// isTarball puts what it reads of standard input back into o.
func isTarball(ctx context.Context, name string, o *Options) (bool, error) {
	if name != "-" || o.Stdin == nil {
		file, err := locate.OpenRegular(name)
		if err != nil {
			return false, nil // its loader says why
		}
		defer file.Close()
		return logfile.IsTar(file), nil
	}
	var head bytes.Buffer
	stdin, answer := o.Stdin, make(chan bool, 1)
	go func() { answer <- logfile.IsTar(io.TeeReader(io.LimitReader(stdin, maxSniffed), &head)) }() // a pipe can stall
	select {
	case is := <-answer:
		o.Stdin = io.MultiReader(&head, stdin)
		return is, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// maxSniffed is more than the first block of any compressor.
const maxSniffed = 4 << 20

func unpack(ctx context.Context, path string, o Options) (Unpacked, error) {
	name := cmp.Or(o.Name, path)
	dir, remove, err := stage.Scratch()
	if err != nil {
		return Unpacked{}, err
	}
	u := Unpacked{Options: o, Close: remove}
	u.Options.Name, u.Options.Locate.Tarball = name, locate.Tarball{Name: name, Dir: dir}
	ctx, stopReading := context.WithCancel(ctx)
	defer stopReading()
	err = tarball.Extract(ctx, logfile.Stream(ctx, path, o.Stdin), o.Limits, dir)
	if err == nil {
		err = u.findContent(dir)
	}
	if err != nil {
		remove()
		return Unpacked{}, fmt.Errorf("%s: %w", name, err)
	}
	return u, nil
}

// findContent looks for the one log, profile or unpacked pack under dir.
func (u *Unpacked) findContent(dir string) error {
	var found, imports, others []string
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir() && logfile.Is(path):
			found = append(found, path)
		case !entry.IsDir() && importer.Is(path):
			imports = append(imports, path)
		case !entry.IsDir():
			others = append(others, path)
		case exists(path, locate.PackIndex), profdir.Is(path), exists(path, "data.0") && logfile.Is(filepath.Join(path, "data")):
			found = append(found, path)
			return fs.SkipDir
		}
		return nil
	})
	isImport := len(found) == 0 // beside a log they were made from it, or lie in a copied tree
	if isImport {
		found = imports
	}
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return ErrNothingInTarball
	case len(found) > 1:
		return fmt.Errorf("the tarball holds %d logs or profiles, such as %s and %s; unpack it, and name those that you want",
			len(found), strings.TrimPrefix(found[0], dir+"/"), strings.TrimPrefix(found[1], dir+"/"))
	case exists(found[0], locate.PackIndex):
		return u.readIndex(found[0])
	case isImport:
		program := importer.ProgramAmong(found[0], others)
		u.Options.Locate.Tarball.Program = locate.Program{Path: strings.TrimPrefix(program, dir), File: program}
	}
	u.Path = found[0]
	if filepath.Base(u.Path) == "data" && exists(filepath.Dir(u.Path), "kcore_dir") { // from perf record --kcore
		u.Path = filepath.Dir(u.Path)
	}
	if beside := filepath.Dir(found[0]); found[0] != dir && exists(beside, "kallsyms") {
		u.Options.Locate.Kallsyms = cmp.Or(u.Options.Locate.Kallsyms, filepath.Join(beside, "kallsyms"))
	}
	return nil
}

// FindMember returns the first name in a tarball that is wanted, or "", as for any other
// file. It stops at a build ID cache, which is all that perf archive packs, and slow to read.
func FindMember(ctx context.Context, path string, limits limit.Set, isWanted func(name string) bool) (found string) {
	file, err := locate.OpenRegular(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_ = tarball.Walk(ctx, file, limits, func(header *tar.Header, _ io.Reader) error { // a search reports any damage
		if header.Typeflag == tar.TypeReg && isWanted(header.Name) {
			found = header.Name
		}
		if found != "" || strings.Contains(header.Name, ".build-id/") {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

func loadTarball(ctx context.Context, s Source, o Options) (*Result, error) {
	u, err := unpack(ctx, s.Name, o)
	if err != nil {
		return nil, err
	}
	if o.KeepUnpacked != nil {
		o.KeepUnpacked(u)
	} else {
		defer u.Close()
	}
	var r *Result
	if IsProfile(u.Path) {
		r, err = loadUnpackedProfile(u.Options.Name, u.Path)
	} else {
		r, err = loadLogs(ctx, []string{u.Path}, u.Options.Options)
	}
	if err != nil {
		return nil, err
	}
	r.FileTime = FileTime(u.Path)
	return r, nil
}

// loadUnpackedProfile keeps a copy of the files, since a profile reads its stacks after their folder is gone.
func loadUnpackedProfile(name, path string) (*Result, error) {
	spool := new(blob.Spool)
	dir, err := profdir.Load(func(file string) blob.Blob {
		copied, err := spool.Record(blob.In(path, file).Copy)
		if err != nil {
			return func() (io.ReadCloser, error) { return nil, err }
		}
		return copied
	})
	if err == nil && dir.Format() == 1 { // which only its gmon files can check
		_, err = profdir.Open(path)
	}
	return &Result{Dir: dir, IsStored: true}, about(name, err)
}
