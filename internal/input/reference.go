package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

// An Entry is one of the entries that a reference names.
type Entry struct {
	archive.Entry
	// Reference is as the user gave it, and Name is the one for this entry alone.
	Reference, Name string
	// Skipped has the archive's unreadable entries, in the first Entry of a reference.
	Skipped []archive.Damage

	closed *archive.Archive
}

// Resolve returns a Source for each entry that a reference names, and any other as it is. It
// holds no lock when it returns, since the caller may go on to wait for one, or for its reader.
func Resolve(ctx context.Context, s Source, o Options) ([]Source, error) {
	if s.Name == "" {
		return nil, NameError{errors.New("the name of an input is empty")}
	}
	ref, ok := parseReference(s.Name, o.DefaultArchive)
	if !ok && NamesArchive(s.Name) {
		return nil, needsSelector(s.Name)
	}
	if !ok || s.Entry != nil {
		return []Source{s}, nil
	}
	if ref.archive == "" {
		return nil, NameError{fmt.Errorf("%s: %w", s.Name, ErrNoArchive)}
	}
	if err := archive.CheckLocation(ref.archive); err != nil {
		return nil, NameError{err}
	}
	if ref.archive == s.Name { // a URL without an @
		return nil, NameError{needsSelector(s.Name)}
	}
	selector, err := archive.ParseSelector(ref.selector)
	if err != nil {
		return nil, NameError{fmt.Errorf("%s: %w", ref.archive, err)}
	}
	a, err := o.openArchive(ctx, ref.archive)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	entries, damaged, err := selectEntries(ctx, a, selector)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	sources := make([]Source, len(entries))
	for i, e := range entries {
		name := reference{ref.archive, e.ID}.String()
		sources[i] = Source{Name: name, Entry: &Entry{Entry: e, Reference: ref.String(), Name: name, closed: a}}
	}
	sources[0].Entry.Skipped = damaged
	return sources, nil
}

// needsSelector is the error for an archive that is given in place of a profile.
func needsSelector(location string) error {
	latest := reference{strings.TrimRight(location, "/"), "latest"}
	return fmt.Errorf("%s is an archive; name entries of it, as in %s", location, safetext.ShellWord(latest.String()))
}

// ErrNoArchive is about @SELECTOR where there is no default archive.
var ErrNoArchive = errors.New("no such file, and no archive is named before the @")

func (o Options) openArchive(ctx context.Context, location string) (*archive.Archive, error) {
	switch {
	case o.OpenArchive != nil:
		return o.OpenArchive(ctx, location, archive.Reading)
	case archive.IsURL(location):
		return nil, fmt.Errorf("%s is in a bucket, and only local files are read here", location)
	}
	return archive.Open(ctx, location, archive.Reading)
}

func selectEntries(ctx context.Context, a *archive.Archive, s archive.Selector) ([]archive.Entry, []archive.Damage, error) {
	all, damaged, err := a.Entries(ctx)
	if err != nil {
		return nil, nil, err
	}
	entries, err := s.From(all, time.Now())
	isByID := s.Which != "" && slices.ContainsFunc(entries, func(e archive.Entry) bool { return strings.HasPrefix(e.ID, strings.ToLower(s.Which)) })
	return entries, damaged, cmp.Or(CheckNoneIsHidden(damaged, isByID), err)
}

// CheckNoneIsHidden refuses a selection that an unreadable entry may be missing from.
func CheckNoneIsHidden(damaged []archive.Damage, isSingledOut bool) error {
	if len(damaged) > 0 && !isSingledOut {
		return fmt.Errorf("%w, and may be among those selected; restore it, or select others by their IDs", damaged[0].Cause)
	}
	return nil
}

func loadEntry(ctx context.Context, s Source, _ Options) (*Result, error) {
	a, err := s.Entry.closed.Reopen(ctx, archive.Reading)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	dir, err := a.Profile(ctx, s.Entry.Entry)
	return &Result{Dir: dir, IsStored: true, Entries: []*Entry{s.Entry}}, err
}

// Improve gives the entry whatever is better in another copy of its profile.
func (e *Entry) Improve(ctx context.Context, dir profdir.Dir) (archive.AddResult, error) {
	a, err := e.closed.Reopen(ctx, archive.Amending)
	if err != nil {
		return archive.AddResult{}, err
	}
	defer a.Close()
	return a.Improve(ctx, e.Entry, dir)
}

// A reference is a name of the form ARCHIVE@SELECTOR.
type reference struct{ archive, selector string }

func (r reference) String() string { return r.archive + "@" + r.selector }

// NamesArchive reports whether a name is that of an archive, with or without a selector.
func NamesArchive(name string) bool {
	return IsReference(name) || name != "-" && archive.IsFolder(name)
}

// IsReference reports whether a name is of the form ARCHIVE@SELECTOR. A path that exists is not.
func IsReference(name string) bool {
	_, ok := parseReference(name, "")
	return ok
}

// parseReference allows for an @ of their own in both halves.
func parseReference(name, defaultArchive string) (reference, bool) {
	if _, err := os.Lstat(name); err == nil || name == "-" {
		return reference{}, false
	}
	if archive.IsURL(name) {
		return splitURL(name), true
	}
	for at, c := range name {
		if c != '@' {
			continue
		}
		ref := reference{cmp.Or(ExpandHome(name[:at]), defaultArchive), name[at+1:]}
		isInName := isDir(name[:at] + "@" + firstName(ref.selector))
		if !isInName && (at == 0 || isDir(ref.archive)) {
			return ref, true
		}
	}
	return reference{}, false
}

// firstName returns a path's first name, which ends at a slash or an @.
func firstName(path string) string {
	if end := strings.IndexAny(path, "/@"); end >= 0 {
		return path[:end]
	}
	return path
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// splitURL splits at the last @ that comes before the selector's labels.
func splitURL(operand string) reference {
	first := strings.Index(operand, "@")
	if first < 0 {
		return reference{archive: operand}
	}
	end := len(operand)
	if label := strings.IndexAny(operand[first:], ",="); label >= 0 {
		end = first + label
	}
	at := strings.LastIndex(operand[:end], "@")
	return reference{operand[:at], operand[at+1:]}
}

// ExpandHome does what a shell does not for --flag=~/path.
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir() // without one, the path is not found
		return filepath.Join(cmp.Or(home, "~"), rest)
	}
	return path
}
