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

// A Plan is the entries and objects that Prune removes.
type Plan struct {
	expired []Entry
	unused  []object
	// Freed is the bytes of those objects.
	Freed int64
}

// Plan finds the objects that only the expired entries need. It fails if an
// entry that stays is damaged, since the sound ones may be those that would go.
func (a *Archive) Plan(ctx context.Context, expired []Entry) (Plan, error) {
	used, err := a.usedWithout(ctx, expired)
	if err != nil {
		return Plan{}, fmt.Errorf("%w; nothing was removed: restore that entry, or delete its file in %s", err, a.path(entriesDir))
	}
	unused, freed, err := a.objectsOtherThan(used)
	return Plan{expired, unused, freed}, cmp.Or(err, context.Cause(ctx))
}

// Prune removes entries, and then objects. The archive must have been open for
// Pruning since the plan was made.
func (a *Archive) Prune(plan Plan) error {
	for _, e := range plan.expired {
		if err := a.remove(entryName(e.ID)); err != nil {
			return err
		}
	}
	// Also with none expired: a killed prune's removals may not be on disk yet.
	if err := a.syncDirs(entryName("")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, o := range plan.unused {
		if err := a.remove(o.name()); err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) usedWithout(ctx context.Context, expired []Entry) (map[string]bool, error) {
	entries, damaged, err := a.Entries()
	if len(damaged) > 0 {
		return nil, damaged[0].Cause
	}
	goes, used, checked := make(map[string]bool), make(map[string]bool), make(map[object]error)
	for _, e := range expired {
		goes[e.ID] = true
	}
	for _, e := range slices.DeleteFunc(entries, func(e Entry) bool { return goes[e.ID] }) {
		objects, err := a.objectsOf(e)
		if err == nil && len(expired) > 0 {
			err = a.check(ctx, e, checked)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %s: %w", e.ID, err)
		}
		for _, o := range objects {
			used[o.Hash] = true
		}
	}
	return used, err
}
