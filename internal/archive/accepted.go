package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// An Acceptance is the decision that one step up in a function's cost is no regression.
// Its file is written once, and named by its hash. An empty file in undone/ takes it back.
type Acceptance struct {
	Labels Labels `json:"labels"`
	Event  string `json:"event"`
	// Image is empty for the total.
	Image    string `json:"image"`
	Function string `json:"function"`
	// The step lies between the nights LastGood and Date. Through is the latest night that had been seen.
	LastGood time.Time `json:"last_good"`
	Date     time.Time `json:"date"`
	Through  time.Time `json:"through"`
	Reason   string    `json:"reason"`
	Added    time.Time `json:"added"`
}

// IsAbout reports whether one of the entries is of the acceptance's series.
func (c Acceptance) IsAbout(entries []Entry) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return maps.Equal(e.Labels, c.Labels) })
}

func (c Acceptance) encode() (id string, text []byte, err error) {
	text, err = json.MarshalIndent(c, "", "  ")
	if err == nil { // JSON changes what is not UTF-8, and the ID is that of what is read
		err = json.Unmarshal(text, &c)
	}
	if err != nil {
		return "", nil, err
	}
	compact, err := json.Marshal(c)
	return fmt.Sprintf("%.8x", sha256.Sum256(compact)), append(text, '\n'), err
}

func acceptanceName(id string) string { return acceptedDir + "/" + id + ".json" }

func undoneName(id string) string { return undoneDir + "/" + id }

func decodeAcceptance(name string, text []byte) (Acceptance, error) {
	var c Acceptance
	err := json.Unmarshal(blob.WithoutBOM(text), &c)
	if id, _, _ := c.encode(); err != nil || acceptanceName(id) != name {
		return Acceptance{}, &damageError{name, "damaged; restore it, or delete it and accept its step again"}
	}
	return c, nil
}

// Acceptances returns those that are in force, the oldest first, and those that cannot be read.
func (a *Archive) Acceptances(ctx context.Context) (all []Acceptance, damaged []Damage, err error) {
	files, err := a.entryFiles(ctx, acceptedDir)
	if err != nil || len(files) == 0 {
		return nil, nil, err
	}
	undone, err := a.marked(ctx, undoneDir)
	if err != nil {
		return nil, nil, err
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(id string) bool { return undone[id] })
	read, causes := make([]Acceptance, len(ids)), make([]error, len(ids))
	err = parallel.For(ctx, a.concurrency(), len(ids), func(i int) error {
		name := acceptanceName(ids[i])
		causes[i] = a.cache.fetch(name, a.file(ctx, name), maxSmallFile, func(text []byte) (err error) {
			read[i], err = decodeAcceptance(name, text)
			return err
		})
		return onlyOutage(causes[i])
	})
	for i, cause := range causes {
		if cause != nil {
			damaged = append(damaged, Damage{Entry{ID: ids[i]}, cause})
		} else {
			all = append(all, read[i])
		}
	}
	slices.SortStableFunc(all, func(a, b Acceptance) int { return cmp.Or(a.Added.Compare(b.Added), a.Date.Compare(b.Date)) })
	return all, damaged, err
}

// Accept stores acceptances.
func (a *Archive) Accept(ctx context.Context, all ...Acceptance) error {
	for _, c := range all {
		id, text, err := c.encode()
		if err != nil {
			return err
		}
		if err := a.putSynced(ctx, acceptanceName(id), text); err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) putSynced(ctx context.Context, name string, text []byte) error {
	if err := a.writeFormat(ctx); err != nil {
		return err
	}
	if err := a.lock.Put(ctx, name, blob.Bytes(text)); err != nil {
		return err
	}
	return a.lock.Sync(ctx, name)
}

// Undo takes acceptances back, such that no copy brings them into force again.
func (a *Archive) Undo(ctx context.Context, all ...Acceptance) error {
	var names []string
	for _, c := range all {
		id, _, err := c.encode()
		if err != nil {
			return err
		}
		names = append(names, undoneName(id))
	}
	return a.putMarks(ctx, names...)
}

// copyAcceptances copies those of the entries' series, and all that were taken back. It returns the damaged ones.
func (c *copier) copyAcceptances(ctx context.Context, entries []Entry) ([]Damage, error) {
	ours, damaged, err := c.from.Acceptances(ctx)
	if err != nil {
		return nil, err
	}
	theirs, _, err := c.to.Acceptances(ctx)
	if err != nil {
		return nil, err
	}
	undone, err := c.from.marked(ctx, undoneDir)
	if err != nil {
		return nil, err
	}
	known, err := c.to.marked(ctx, undoneDir)
	if err != nil {
		return nil, err
	}
	var lacking []string
	for id := range undone {
		if !known[id] {
			lacking = append(lacking, undoneName(id))
		}
	}
	if err := c.to.putMarks(ctx, lacking...); err != nil {
		return nil, err
	}
	for _, each := range theirs {
		id, _, _ := each.encode() // it was encoded when it was read
		known[id] = true
	}
	return damaged, c.to.Accept(ctx, slices.DeleteFunc(ours, func(each Acceptance) bool {
		id, _, _ := each.encode()
		return known[id] || !each.IsAbout(entries)
	})...)
}
