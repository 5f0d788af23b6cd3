package archive

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

// An earlier is an entry that was made of the same log, or of its start.
type earlier struct {
	Entry
	// hasSameFilter reports that the same options chose its samples.
	hasSameFilter bool
}

// AddResent is Add for a log that has receipts already, for itself or for its
// start. The log stays one entry: it keeps its first date, and of two entries the
// one stays that has all of the other's samples. If neither has, both stay.
// filter is the Filter that the night's own receipt is to have.
func (a *Archive) AddResent(ctx context.Context, n Night, receipts []Receipt, filter string) (AddResult, error) {
	if len(receipts) == 0 {
		return a.Add(ctx, n)
	}
	found, err := a.earlierEntries(ctx, receipts, filter)
	if err != nil {
		return AddResult{}, err
	}
	if n.DatedByArrival || n.SharesDate && len(found) > 0 {
		n.Date = firstDate(found, receipts)
	}
	own, alternate, err := identify(n.entry(), n.Dir)
	if err != nil {
		return AddResult{}, err
	}
	var same, superseded, better []Entry
	for _, old := range found {
		if old.ID == own || old.ID == alternate {
			same = append(same, old.Entry)
			continue
		}
		isNewBetter, isOldBetter, err := a.compareResent(ctx, &n, old)
		switch {
		case err != nil:
			return AddResult{}, err
		case isOldBetter:
			better = append(better, old.Entry)
		case isNewBetter:
			n.Commit = cmp.Or(n.Commit, old.Commit)
			superseded = append(superseded, old.Entry)
		}
	}
	var done AddResult
	if len(better) == 0 {
		done, err = a.Add(ctx, n)
	} else { // the night may have an entry all the same, if two jobs worked at once
		superseded = append(superseded, same...)
		done, err = a.inherit(ctx, better[0], superseded)
	}
	if err != nil {
		return done, err
	}
	for _, old := range superseded {
		if err := a.retract(ctx, old, done.Entry); err != nil {
			return done, err
		}
		done.Superseded = append(done.Superseded, old.ID)
	}
	return done, nil
}

// inherit gives an entry the names of those that it is to replace.
func (a *Archive) inherit(ctx context.Context, heir Entry, from []Entry) (AddResult, error) {
	done := AddResult{Entry: heir}
	for _, e := range from {
		other, err := a.Profile(ctx, e)
		if isOutage(err) {
			return done, err
		}
		if err != nil { // it is pruned or damaged
			continue
		}
		dir, err := a.Profile(ctx, done.Entry)
		if err == nil {
			dir, err = withNamesOf(ctx, dir, other)
		}
		if err == nil {
			done, err = a.Improve(ctx, done.Entry, dir)
		}
		if err != nil {
			return done, err
		}
	}
	return done, nil
}

// CutCopies returns those of the receipts whose entry is a cut copy of the night's
// log, or of whose log the night is one. Their logs must start with the same bytes.
func (a *Archive) CutCopies(ctx context.Context, n Night, receipts []Receipt) ([]Receipt, error) {
	found, err := a.earlierEntries(ctx, receipts, "")
	if err != nil {
		return nil, err
	}
	isCut, isCopy := !n.IsComplete(), make(map[string]bool)
	for _, old := range found {
		if old.Complete && !isCut {
			continue
		}
		stored, err := a.Profile(ctx, old.Entry)
		if isOutage(err) {
			return nil, err
		}
		isCopy[old.ID] = err == nil &&
			(isCut && hasSamplesOf(stored.Profile, n.Profile) || !old.Complete && hasSamplesOf(n.Profile, stored.Profile))
	}
	return slices.DeleteFunc(slices.Clone(receipts), func(r Receipt) bool { return !isCopy[r.ID] }), nil
}

// compareResent says whether a night makes an earlier entry needless, and then
// gives it that entry's names, or whether the entry makes the night needless.
func (a *Archive) compareResent(ctx context.Context, n *Night, old earlier) (isNewBetter, isOldBetter bool, err error) {
	stored, err := a.Profile(ctx, old.Entry)
	if err != nil { // it is pruned or damaged, so only the number of its samples is known
		isNewBetter = old.hasSameFilter && n.entry().Samples >= old.Samples
		return isNewBetter, false, onlyOutage(err)
	}
	if old.Complete && !n.IsComplete() && hasSamplesOf(stored.Profile, n.Profile) {
		return false, true, nil // even if the cut came after the last sample
	}
	isRedone := old.hasSameFilter && keptSamples(n.Profile) >= keptSamples(stored.Profile)
	if !isRedone && !hasSamplesOf(n.Profile, stored.Profile) {
		return false, hasSamplesOf(stored.Profile, n.Profile), nil
	}
	n.Dir, err = withNamesOf(ctx, n.Dir, stored)
	return true, false, err
}

func keptSamples(p *profile.Profile) (samples uint64) {
	for _, event := range p.Events {
		samples += event.Kept().Samples
	}
	return samples
}

// earlierEntries returns the receipts' entries that can be read, pruned or not.
func (a *Archive) earlierEntries(ctx context.Context, receipts []Receipt, filter string) (found []earlier, err error) {
	for i, r := range receipts {
		if slices.ContainsFunc(receipts[:i], func(other Receipt) bool { return other.ID == r.ID }) {
			continue
		}
		file, err := a.files.Stat(ctx, entryName(r.ID))
		if errors.Is(err, fs.ErrNotExist) {
			file, err = a.files.Stat(ctx, prunedName(r.ID))
		}
		var e Entry
		if err == nil {
			e, err = a.readEntry(ctx, file)
		}
		switch {
		case err == nil:
			hasSameFilter := slices.ContainsFunc(receipts, func(other Receipt) bool { return other.ID == r.ID && other.Filter == filter })
			found = append(found, earlier{e, hasSameFilter})
		case !isDamage(err) && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return found, nil
}

// firstDate returns the date that a log got when it first arrived.
func firstDate(found []earlier, receipts []Receipt) time.Time {
	if len(found) > 0 { // the earliest, so that two jobs which each stored the log agree
		return slices.MinFunc(found, func(a, b earlier) int { return a.Date.Compare(b.Date) }).Date
	}
	return slices.MinFunc(receipts, func(a, b Receipt) int { return cmp.Compare(a.Modified, b.Modified) }).fileTime()
}

// hasSamplesOf reports whether p has at least the samples of other, at every address and for every event.
func hasSamplesOf(p, other *profile.Profile) bool {
	type key struct {
		event, path string
		anchor      image.Anchor
		offset      uint64
	}
	count := func(p *profile.Profile) map[key]uint64 {
		samples := make(map[key]uint64)
		for _, event := range p.Events {
			for _, self := range event.Self {
				l := &p.Locations[self.Location]
				samples[key{event.Name, l.Func.ImagePath(), l.Anchor, l.Offset}] += self.Samples
			}
		}
		return samples
	}
	has := count(p)
	for at, samples := range count(other) {
		if has[at] < samples {
			return false
		}
	}
	return true
}

// withNamesOf returns dir with the names and lines that are better in other.
func withNamesOf(ctx context.Context, dir, other profdir.Dir) (profdir.Dir, error) {
	_, upgrades, err := findUpgrades(other, dir.Profile)
	if err != nil {
		return profdir.Dir{}, err
	}
	dir, err = applyUpgrades(ctx, dir, upgrades)
	if err != nil {
		return profdir.Dir{}, err
	}
	further, err := furtherExcerpts(dir.Profile, other.Profile)
	dir.Profile = dir.Profile.WithExcerpts(dir.Profile.Excerpts, further)
	return dir, err
}

// retract removes an entry that next has replaced. Its objects are left to prune.
func (a *Archive) retract(ctx context.Context, e, next Entry) error {
	if err := a.passPinOn(ctx, e, next); err != nil {
		return err
	}
	if !e.IsPruned() {
		if err := a.markPending(ctx, e.Files); err != nil {
			return err
		}
	}
	names := []string{prunedName(e.ID), entryName(e.ID)}
	if err := a.lock.Remove(ctx, names...); err != nil {
		return err
	}
	if err := a.lock.Sync(ctx, names...); err != nil {
		return err
	}
	if err := a.passPinOn(ctx, e, next); err != nil { // one that another job set in between
		return err
	}
	return a.lock.Remove(ctx, pinName(e.ID))
}
