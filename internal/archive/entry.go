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
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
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

// An Entry is one stored profile.
type Entry struct {
	ID   string    `json:"id"`
	Date time.Time `json:"date"`
	// Added puts entries of one date in order.
	Added  time.Time `json:"added"`
	Labels Labels    `json:"labels"`
	// Commit is the revision that was profiled, if the user said.
	Commit   string `json:"commit,omitempty"`
	Samples  uint64 `json:"samples"`
	Complete bool   `json:"complete"`
	Files    object `json:"files"`
	Totals   object `json:"totals"`
	// Checksum is the SHA-256 of the entry's compact JSON with an empty Checksum.
	Checksum string `json:"checksum"`
}

// clockSlack is how far ahead another machine's clock may be.
const clockSlack = 10 * time.Minute

// IsFuture reports a date that cannot be right yet.
func (e Entry) IsFuture(now time.Time) bool { return e.Date.After(now.Add(clockSlack)) }

func (e Entry) day() string { return e.Date.UTC().Format(time.DateOnly) }

var entryFile = regexp.MustCompile(`^` + entriesDir + `/([0-9a-f]{16})\.json$`)

func entryName(id string) string { return entriesDir + "/" + id + ".json" }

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
	if _, err := decodeEntry(e.ID, text); err != nil { // JSON changes what is not UTF-8
		return nil, errors.New("a label or the commit is not UTF-8 text")
	}
	return append(text, '\n'), nil
}

func decodeEntry(id string, text []byte) (Entry, error) {
	var e Entry
	if err := json.Unmarshal(blob.WithoutBOM(text), &e); err != nil {
		return Entry{}, &damageError{entryName(id), "damaged: " + err.Error()}
	}
	sum, err := e.checksum()
	if err != nil || sum != e.Checksum || e.ID != id || e.Labels == nil || !e.Files.isValid() || !e.Totals.isValid() {
		return Entry{}, &damageError{entryName(id), "damaged: its checksum differs"}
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
	files, err := a.entryFiles(ctx)
	if err != nil {
		return nil, nil, err
	}
	ids := slices.Sorted(maps.Keys(files))
	read := make([]Damage, len(ids))
	err = parallel.For(ctx, a.width(), len(ids), func(i int) error {
		e, err := a.readEntry(ctx, ids[i], files[ids[i]])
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
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(a.Date.Compare(b.Date), a.Added.Compare(b.Added), cmp.Compare(a.ID, b.ID))
	})
	return entries, damaged, nil
}

// entryFiles returns the entries' files by ID, and no others, such as a copying tool's.
func (a *Archive) entryFiles(ctx context.Context) (map[string]backend.File, error) {
	files, err := a.files.List(ctx, entriesDir)
	byID := make(map[string]backend.File, len(files))
	for _, file := range files {
		if match := entryFile.FindStringSubmatch(file.Name); match != nil {
			byID[match[1]] = file
		}
	}
	return byID, err
}

func (a *Archive) readEntry(ctx context.Context, id string, file backend.File) (e Entry, err error) {
	if file.Size > maxSmallFile {
		return Entry{}, &damageError{file.Name, "damaged: it is too long"}
	}
	key := a.String() + "/" + file.Name + " " + file.Version
	err = a.cache.fetch(key, a.file(ctx, file.Name), maxSmallFile, func(text []byte) (err error) {
		e, err = decodeEntry(id, text)
		return err
	})
	return e, err
}
