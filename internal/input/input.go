// Package input turns any name that a user gives into a profile: a log, a profile
// directory, a tarball of either, or entries of an archive as ARCHIVE@SELECTOR. Every command and the
// library read through it, so a new kind of input is a file here and a case in loaderOf.
package input

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/symbol"
)

// Options says how to read. The zero value reads only local files.
type Options struct {
	// Options says how to convert logs. A stored profile comes as it is.
	collect.Options
	// DefaultArchive is the one that @SELECTOR alone is in.
	DefaultArchive string
	// OpenArchive opens a folder or a bucket. If it is nil, only folders open.
	OpenArchive func(ctx context.Context, location string, access archive.Access) (*archive.Archive, error)
	// KeepUnpacked, if set, is handed each tarball that is unpacked, and must close it.
	KeepUnpacked func(Unpacked)
}

// A Source is something to load. A name alone makes one.
type Source struct {
	Name string
	// Entry is set in those that Resolve makes of a reference.
	Entry *Entry

	isTarball bool
}

// Named returns a Source for each name.
func Named(names ...string) []Source {
	sources := make([]Source, len(names))
	for i, name := range names {
		sources[i].Name = name
	}
	return sources
}

// A Result is a profile, and what the user should know of how it was made.
type Result struct {
	profdir.Dir
	// IsStored says that every source was a profile already, so no option of conversion applied.
	IsStored bool
	// Entries are those that references named.
	Entries []*Entry
	// FileTime is when the file of the first source that has one was written. For a tarball it is that of the member.
	FileTime time.Time
	// Warnings, Notes and Mapped are as in collect.Result.
	Warnings []error
	Notes    []symbol.Note
	Mapped   []string
}

// note adds all that is known of a part, but for its profile.
func (r *Result) note(part *Result) {
	r.IsStored = r.IsStored && part.IsStored
	r.Entries = append(r.Entries, part.Entries...)
	r.FileTime = cmp.Or(r.FileTime, part.FileTime)
	r.Warnings = append(r.Warnings, part.Warnings...)
	r.Notes = append(r.Notes, part.Notes...)
	r.Mapped = append(r.Mapped, part.Mapped...)
}

// A NameError is about a name that is wrong in itself, whatever files exist.
type NameError struct{ error }

func (e NameError) Unwrap() error { return e.error }

// A loader reads one source of its kind.
type loader func(context.Context, Source, Options) (*Result, error)

// loaderOf returns nil for a log, which is what a name is if it is nothing else.
func loaderOf(s Source) loader {
	switch {
	case s.Entry != nil:
		return loadEntry
	case s.isTarball:
		return loadTarball
	case IsProfile(s.Name):
		return loadProfile
	}
	return nil
}

// Load returns the sum of the sources.
func Load(ctx context.Context, sources []Source, o Options) (*Result, error) {
	if len(sources) == 1 && sources[0].Entry == nil { // several are opened at once, as their writer may need
		reading, stop := context.WithCancel(ctx)
		defer stop()
		sources = Named(fifoAsStdin(reading, sources[0].Name, &o))
	}
	var logs []string
	var parts []func() (*Result, error)
	all := &Result{IsStored: true}
	for _, source := range sources {
		resolved, err := Resolve(ctx, source, o)
		if err != nil {
			return nil, err
		}
		for _, s := range resolved {
			s.isTarball, err = isTarball(ctx, s.Name, &o)
			if err != nil {
				return nil, err
			}
			if all.FileTime.IsZero() && !s.isTarball {
				all.FileTime = FileTime(s.Name)
			}
			if load := loaderOf(s); load != nil {
				parts = append(parts, func() (*Result, error) { return load(ctx, s, o) })
			} else {
				logs = append(logs, s.Name)
			}
		}
	}
	if len(logs) > 0 { // together, so that they share their jobs and their search for binaries
		parts = append(parts, func() (*Result, error) { return loadLogs(ctx, logs, o.Options) })
	}
	var err error
	all.Dir, err = Sum(ctx, len(parts), o.StackBudget, func(i int) (profdir.Dir, error) {
		part, err := parts[i]()
		if err != nil {
			return profdir.Dir{}, err
		}
		all.note(part)
		return part.Dir, nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// Sum adds up n profiles, holding few at a time. It keeps the gmon options that all of them have.
func Sum(ctx context.Context, n int, stackBudget int64, load func(i int) (profdir.Dir, error)) (dir profdir.Dir, err error) {
	sum := profile.Sum{StackBudget: cmp.Or(stackBudget, profile.DefaultStackBudget)}
	shared := profdir.Options{CountSamples: true, BSD: true, WideCounters: true}
	for i := range n {
		dir, err = load(i)
		if err != nil {
			return dir, err
		}
		o := dir.Options
		shared = profdir.Options{CountSamples: shared.CountSamples && o.CountSamples, BSD: shared.BSD && o.BSD, WideCounters: shared.WideCounters && o.WideCounters}
		if err := sum.Add(ctx, dir.Profile); err != nil {
			return dir, err
		}
	}
	dir.Options = shared
	dir.Profile, err = sum.Total(ctx)
	return dir, err
}

// IsProfile reports whether path is a profile directory. It includes a damaged
// one, so that the error is about that.
func IsProfile(path string) bool {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(path, name))
		return err == nil
	}
	return path != "-" && (has(profdir.ManifestName) || has("symbols")) && !logfile.Is(filepath.Join(path, "data"))
}

// IsReadOnce reports whether an input is a stream, such as standard input or a FIFO.
func IsReadOnce(name string) bool {
	info, err := os.Stat(name)
	return name == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// FileTime returns when a log or a profile was written, or zero for a stream.
func FileTime(path string) time.Time {
	for _, file := range []string{filepath.Join(path, profdir.ManifestName), filepath.Join(path, "data"), path} {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && path != "-" {
			return info.ModTime()
		}
	}
	return time.Time{}
}

func loadProfile(_ context.Context, s Source, _ Options) (*Result, error) {
	dir, err := profdir.Open(s.Name)
	return &Result{Dir: dir, IsStored: true}, err
}
