package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"
)

// A Policy keeps the newest entry of each of the last so many days, weeks and
// months that have entries, for each set of labels.
type Policy struct{ Daily, Weekly, Monthly int }

// Expired returns the entries that the policy does not keep.
func (p Policy) Expired(entries []Entry) []Entry {
	rules := []struct {
		keep   int
		period func(time.Time) string
	}{
		{p.Daily, func(t time.Time) string { return t.Format(time.DateOnly) }},
		{p.Weekly, func(t time.Time) string { return fmt.Sprint(t.ISOWeek()) }},
		{p.Monthly, func(t time.Time) string { return t.Format("2006-01") }},
	}
	kept := make(map[string]bool)
	for _, series := range BySeries(entries, nil) {
		for _, rule := range rules {
			periods := make(map[string]bool)
			for _, e := range slices.Backward(series.Entries) {
				if period := rule.period(e.Date.UTC()); !periods[period] && len(periods) < rule.keep {
					periods[period], kept[e.ID] = true, true
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return kept[e.ID] })
}

// Prune removes entries, and then the objects that no other needs. It returns
// the bytes freed. Unless dryRun is set, the archive must be open for Pruning.
func (a *Archive) Prune(ctx context.Context, expired []Entry, dryRun bool) (freed int64, err error) {
	used, err := a.usedWithout(expired)
	if err != nil {
		return 0, fmt.Errorf("%w; nothing was removed, since there is no telling what that entry needs: restore it, or delete its file in %s",
			err, a.path(entriesDir))
	}
	unused, freed, err := a.objectsOtherThan(used)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil || dryRun {
		return freed, err
	}
	for _, e := range expired {
		if err := a.remove(entryName(e.ID)); err != nil {
			return 0, err
		}
	}
	// Also with none expired: a killed prune's removals may not be on disk yet.
	if err := a.syncDirs(entryName("")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	for _, o := range unused {
		if err := a.remove(o.name()); err != nil {
			return 0, err
		}
	}
	return freed, nil
}

func (a *Archive) usedWithout(expired []Entry) (map[string]bool, error) {
	entries, damaged, err := a.Entries()
	if len(damaged) > 0 {
		return nil, damaged[0].Cause
	}
	goes, used := make(map[string]bool), make(map[string]bool)
	for _, e := range expired {
		goes[e.ID] = true
	}
	for _, e := range slices.DeleteFunc(entries, func(e Entry) bool { return goes[e.ID] }) {
		objects, err := a.objectsOf(e)
		if err != nil {
			return nil, fmt.Errorf("entry %s: %w", e.ID, err)
		}
		for _, o := range objects {
			used[o.Hash] = true
		}
	}
	return used, err
}
