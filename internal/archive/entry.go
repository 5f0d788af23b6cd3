package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Labels tell apart the series of an archive, such as those of two hosts.
type Labels map[string]string

func (l Labels) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, key+"="+l[key])
	}
	return strings.Join(pairs, ",")
}

// key is equal only for equal labels, whatever characters they hold.
func (l Labels) key() string { return fmt.Sprintf("%q", map[string]string(l)) }

// An Entry is one stored profile, or what prune has kept of one for trends.
type Entry struct {
	ID   string    `json:"id"`
	Date time.Time `json:"date"`
	// DatedByArrival reports that Date is only the file time of an undated log, or when it was read.
	DatedByArrival bool `json:"dated_by_arrival,omitempty"`
	// Added puts entries of one date in order.
	Added  time.Time `json:"added"`
	Labels Labels    `json:"labels"`
	// Commit is the revision that was profiled, if the user said.
	Commit   string `json:"commit,omitempty"`
	Samples  uint64 `json:"samples"`
	Complete bool   `json:"complete"`
	// Kept says whether it holds machine code, and source.
	Kept   []profile.ExcerptKind `json:"kept,omitempty"`
	Files  object                `json:"files,omitzero"`
	Totals object                `json:"totals"`
	// Checksum is the SHA-256 of the entry's compact JSON with an empty Checksum.
	Checksum string `json:"checksum"`
}

// clockSlack is how far ahead another machine's clock may be.
const clockSlack = 10 * time.Minute

// IsFuture reports a date that cannot be right yet.
func (e Entry) IsFuture(now time.Time) bool { return e.Date.After(now.Add(clockSlack)) }

// IsPruned reports that only the entry's totals are left.
func (e Entry) IsPruned() bool { return e.Files == object{} && e.Totals != object{} }

func oldestFirst(a, b Entry) int {
	return cmp.Or(a.Date.Compare(b.Date), a.Added.Compare(b.Added), cmp.Compare(a.ID, b.ID))
}

func (e Entry) day() string { return e.Date.UTC().Format(time.DateOnly) }

var entryFile = lazy.Regexp(`^[a-z]+/([0-9a-f]{16})\.json$`)

func entryName(id string) string { return entriesDir + "/" + id + ".json" }

func prunedName(id string) string { return historyDir + "/" + id + ".json" }

func (e Entry) name() string {
	if e.IsPruned() {
		return prunedName(e.ID)
	}
	return entryName(e.ID)
}

func (e Entry) checksum() (string, error) {
	e.Checksum = ""
	text, err := json.Marshal(e)
	return fmt.Sprintf("%x", sha256.Sum256(text)), err
}

// encode sets the checksum, and returns the entry's file.
func (e *Entry) encode() (text []byte, err error) {
	e.Checksum, err = e.checksum()
	if err != nil {
		return nil, err
	}
	text, err = json.MarshalIndent(e, "", "  ")
	if len(text) >= maxSmallFile {
		return nil, errors.New("the labels and the commit are longer than an entry's limit of 1 MiB")
	}
	if err != nil {
		return nil, err
	}
	if _, err := decodeEntry(e.name(), text); err != nil { // JSON changes what is not UTF-8
		return nil, errors.New("a label or the commit is not UTF-8 text")
	}
	return append(text, '\n'), nil
}

func decodeEntry(name string, text []byte) (Entry, error) {
	var e Entry
	if err := json.Unmarshal(blob.WithoutBOM(text), &e); err != nil {
		return Entry{}, &damageError{name, "damaged: " + err.Error()}
	}
	sum, err := e.checksum()
	if err != nil || sum != e.Checksum || e.name() != name || e.Labels == nil || !e.IsPruned() && !e.Files.isValid() || !e.Totals.isValid() {
		return Entry{}, &damageError{name, "damaged: its checksum differs"}
	}
	return e, nil
}

// A Damage is an entry that cannot be read whole.
type Damage struct {
	// Entry has only its ID if that is all that is known.
	Entry
	Cause error
}

// Entries returns the entries, the oldest first, and those that cannot be read.
func (a *Archive) Entries(ctx context.Context) ([]Entry, []Damage, error) {
	files, err := a.entryFiles(ctx, entriesDir)
	if err != nil {
		return nil, nil, err
	}
	return a.readEntries(ctx, files)
}

// History is Entries with the pruned ones too.
func (a *Archive) History(ctx context.Context) ([]Entry, []Damage, error) {
	entries, damaged, err := a.Entries(ctx)
	if err != nil {
		return nil, nil, err
	}
	files, err := a.entryFiles(ctx, historyDir) // after the entries, since prune writes these before it removes those
	if err != nil {
		return nil, nil, err
	}
	for _, e := range entries { // a night that was added again is no longer pruned
		delete(files, e.ID)
	}
	for _, d := range damaged {
		delete(files, d.ID)
	}
	pruned, unreadable, err := a.readEntries(ctx, files)
	entries = append(entries, pruned...)
	slices.SortFunc(entries, oldestFirst)
	return entries, append(damaged, unreadable...), err
}

func (a *Archive) readEntries(ctx context.Context, files map[string]backend.File) ([]Entry, []Damage, error) {
	ids := slices.Sorted(maps.Keys(files))
	read := make([]Damage, len(ids))
	err := parallel.For(ctx, a.concurrency(), len(ids), func(i int) error {
		e, err := a.readEntry(ctx, files[ids[i]])
		if isOutage(err) {
			return err
		}
		e.ID = ids[i]
		read[i] = Damage{e, err}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	var entries []Entry
	var damaged []Damage
	for _, r := range read {
		switch {
		case r.Cause == nil:
			entries = append(entries, r.Entry)
		case !a.files.Remote() || !errors.Is(r.Cause, fs.ErrNotExist): // a reader without a lock can lose a race with prune
			damaged = append(damaged, r)
		}
	}
	slices.SortFunc(entries, oldestFirst)
	return entries, damaged, nil
}

// entryFiles returns the entries' files in a folder by ID, and no others, such as a copying tool's.
func (a *Archive) entryFiles(ctx context.Context, dir string) (map[string]backend.File, error) {
	files, err := a.files.List(ctx, dir)
	byID := make(map[string]backend.File, len(files))
	for _, file := range files {
		if match := entryFile().FindStringSubmatch(file.Name); match != nil {
			byID[match[1]] = file
		}
	}
	return byID, err
}

// historyFiles returns the files of what History would read, by ID.
func (a *Archive) historyFiles(ctx context.Context) (map[string]backend.File, error) {
	entries, err := a.entryFiles(ctx, entriesDir)
	if err != nil {
		return nil, err
	}
	files, err := a.entryFiles(ctx, historyDir)
	maps.Copy(files, entries)
	return files, err
}

func (a *Archive) readEntry(ctx context.Context, file backend.File) (e Entry, err error) {
	if file.Size > maxSmallFile {
		return Entry{}, &damageError{file.Name, "damaged: it is too long"}
	}
	key := a.String() + "/" + file.Name + " " + file.Version
	err = a.cache.fetch(key, a.file(ctx, file.Name), maxSmallFile, func(text []byte) (err error) {
		e, err = decodeEntry(file.Name, text)
		return err
	})
	return e, err
}
