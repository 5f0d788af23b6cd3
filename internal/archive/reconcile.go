package archive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// reconcile is Add for a night that is stored already, in the given version.
func (a *Archive) reconcile(ctx context.Context, old Entry, version string, fresh candidate) (AddResult, error) {
	lost, repaired, err := a.repair(ctx, old, fresh)
	if err != nil {
		return AddResult{}, err
	}
	done := AddResult{Entry: old, Repaired: repaired || len(lost) > 0}
	next := old
	if old.Commit == "" && fresh.Commit != "" {
		next.Commit = fresh.Commit
	}

	var best profdir.Dir // stays zero if the stored objects are to stay
	switch {
	case slices.ContainsFunc(lost, func(o object) bool { return o != old.Totals }):
		done.Rebuilt = true
		best, err = a.salvage(ctx, old, lost, fresh.dir)
	case old.Files != fresh.Files || len(lost) > 0:
		best, err = a.better(ctx, old, fresh.dir, len(lost) > 0, &done)
	}
	if err != nil {
		return AddResult{}, err
	}
	if next.Commit != old.Commit {
		done.Gained = append(done.Gained, Commit)
	}
	if best.Profile == nil && next.Commit == old.Commit {
		return done, a.lock.Sync(ctx, entryName(old.ID)) // its writer may have been killed before it did
	}
	next.DatedByArrival = done.DatedByArrival
	done.Entry, err = a.replace(ctx, next, version, best, fresh)
	return done, err
}

// better returns the better of the two copies in every aspect, or the zero Dir
// if that is the stored one and always is false. It notes the difference in done.
func (a *Archive) better(ctx context.Context, old Entry, fresh profdir.Dir, always bool, done *AddResult) (profdir.Dir, error) {
	stored, err := a.Profile(ctx, old)
	if err != nil {
		return profdir.Dir{}, err
	}
	combined, err := combine(ctx, stored, fresh)
	done.Gained, done.Skipped = combined.gained, combined.skipped
	done.DatedByArrival = old.mayBeDatedByArrival(stored) // which the newer format would hide
	if err != nil || len(combined.gained) == 0 && !always {
		return profdir.Dir{}, err
	}
	return combined.Dir, nil
}

// replace writes an entry anew, with the objects of best unless that is zero.
func (a *Archive) replace(ctx context.Context, e Entry, version string, best profdir.Dir, fresh candidate) (Entry, error) {
	next := candidate{Entry: e}
	switch best.Profile {
	case nil:
	case fresh.dir.Profile:
		next = fresh
		next.Entry, next.Files, next.Totals, next.Kept = e, fresh.Files, fresh.Totals, fresh.Kept
	default:
		var err error
		next, err = newCandidate(e, best)
		if err != nil {
			return Entry{}, err
		}
	}
	if next.Files != e.Files {
		if err := a.markPending(ctx, e.Files); err != nil {
			return Entry{}, err
		}
	}
	return a.store(ctx, next, version)
}

// An Aspect is a way in which two copies of a night can differ.
type Aspect string

// The aspects, as a sentence names them. So is each profile.ExcerptKind.
const (
	Names    Aspect = "names"
	Lines    Aspect = "lines"
	Stacks   Aspect = "stacks"
	Timeline Aspect = "a timeline"
	Commit   Aspect = "the commit"
)

// firstFormatWithTimeline is a version of the profile's format.
const firstFormatWithTimeline = 2

// A bestCopy combines two copies of a night, and says how that differs from the stored one.
type bestCopy struct {
	profdir.Dir
	gained, skipped []Aspect
}

// combine takes the stacks and the timeline from one copy, since a timeline counts
// on its own stacks, and then each image's names and lines, and what is kept, from either.
func combine(ctx context.Context, stored, fresh profdir.Dir) (bestCopy, error) {
	ahead, behind, err := compareSamples(stored, fresh)
	if err != nil {
		return bestCopy{}, err
	}
	toStored, toFresh, err := findUpgrades(stored, fresh.Profile)
	if err != nil {
		return bestCopy{}, err
	}
	best := bestCopy{Dir: stored}
	if slices.ContainsFunc(toStored, func(u upgrade) bool { return u.names }) {
		best.gained = append(best.gained, Names)
	}
	if slices.ContainsFunc(toStored, func(u upgrade) bool { return u.lines }) {
		best.gained = append(best.gained, Lines)
	}
	// A job that retries after an upgrade is to change nothing, though it now brings a timeline.
	isUpgradeOnly := stored.Format() < firstFormatWithTimeline && len(best.gained) == 0 && !slices.Contains(ahead, Stacks)
	switch {
	case isUpgradeOnly:
	case behind:
		best.skipped = ahead
		best.Dir, err = applyUpgrades(ctx, stored, toStored)
	case len(best.gained)+len(ahead) > 0:
		best.gained = append(best.gained, ahead...)
		best.Dir, err = applyUpgrades(ctx, fresh, toFresh)
	}
	if err != nil {
		return bestCopy{}, err
	}
	further, err := furtherExcerpts(stored.Profile, fresh.Profile)
	for _, kind := range (&profile.Profile{Excerpts: further}).Keeps() {
		best.gained = append(best.gained, Aspect(kind))
	}
	best.Profile = best.Profile.WithExcerpts(stored.Profile.Excerpts, further)
	return best, err
}

// compareSamples says in what the fresh copy knows more of the samples, and
// whether there is anything in which it knows less.
func compareSamples(stored, fresh profdir.Dir) (ahead []Aspect, behind bool, err error) {
	storedFrames, err := countFrames(stored.Profile)
	if err != nil {
		return nil, false, err
	}
	freshFrames, err := countFrames(fresh.Profile)
	if err != nil {
		return nil, false, err
	}
	storedTimeline, freshTimeline := stored.Profile.Timeline != nil, fresh.Profile.Timeline != nil
	if freshFrames > storedFrames {
		ahead = append(ahead, Stacks)
	}
	if freshTimeline && !storedTimeline {
		ahead = append(ahead, Timeline)
	}
	return ahead, freshFrames < storedFrames || storedTimeline && !freshTimeline, nil
}

// countFrames measures how much the samples' stacks and branches tell.
func countFrames(p *profile.Profile) (frames uint64, err error) {
	for _, e := range p.Events {
		err := e.EachStack(func(s profile.Stack) {
			depth := uint64(len(s.Frames))
			if p.Locations[s.Frames[0]].Reason == profile.Truncated {
				depth--
			}
			frames += depth * s.Samples
		})
		if err != nil {
			return 0, err
		}
		for _, branch := range e.Branches {
			frames += branch.Samples
		}
	}
	return frames, nil
}

// A PoorerCopyError says that a damaged entry was left as it is, since it still
// has names that the new copy lacks.
type PoorerCopyError struct{ ID string }

func (e *PoorerCopyError) Error() string {
	return fmt.Sprintf("entry %s is damaged, and mending it from this copy would lose function names that it still has", e.ID)
}

// repair reads an entry's objects, and writes again the damaged ones that the new
// copy has too. It returns the others.
func (a *Archive) repair(ctx context.Context, e Entry, fresh candidate) (lost []object, repaired bool, err error) {
	var mu sync.Mutex
	damaged := make(map[object]bool) // true if it was written again
	repairOne := func(o object) error {
		if err := a.check(ctx, o); !isDamage(err) {
			return err
		}
		_, canRepair := fresh.contents[o]
		mu.Lock()
		damaged[o] = canRepair
		mu.Unlock()
		if !canRepair {
			return nil
		}
		if err := a.upload(ctx, fresh)(o); err != nil {
			return err
		}
		return a.lock.Sync(ctx, o.name())
	}
	if err := repairOne(e.Files); err != nil {
		return nil, false, err
	}
	objects, err := a.objectsOf(ctx, e)
	if err != nil && !isDamage(err) {
		return nil, false, err
	}
	others := objects[1:]
	if err := parallel.For(ctx, a.concurrency(), len(others), func(i int) error { return repairOne(others[i]) }); err != nil {
		return nil, false, err
	}
	repaired = slices.Contains(slices.Collect(maps.Values(damaged)), true)
	maps.DeleteFunc(damaged, func(_ object, isWritten bool) bool { return isWritten })
	lost = slices.SortedFunc(maps.Keys(damaged), func(a, b object) int { return cmp.Compare(a.Hash, b.Hash) })
	return lost, repaired, nil
}

// salvage returns the new copy, with the function tables and excerpts that are left
// of an entry which can no longer be read as a profile.
func (a *Archive) salvage(ctx context.Context, old Entry, lost []object, fresh profdir.Dir) (profdir.Dir, error) {
	files, err := a.filesOf(ctx, old)
	if err != nil && !isDamage(err) {
		return profdir.Dir{}, err
	}
	tables := make(map[string]storedFile)
	var excerpts []profile.Excerpt
	for _, f := range files {
		if !slices.Contains(lost, f.object) {
			tables[f.Name] = f
			if e, ok := profdir.ExcerptIn(profdir.File{Name: f.Name, Data: f.unpack(a.packed(ctx, f.object))}); ok {
				excerpts = append(excerpts, e)
			}
		}
	}
	var upgrades []upgrade
	for i, described := range fresh.Manifest().Images {
		if f, ok := tables[described.Symbols]; ok {
			upgrades = append(upgrades, tableUpgrade(fresh.Profile.Images[i], companion.Open(f.unpack(a.packed(ctx, f.object)))))
		}
	}
	fresh.Profile = fresh.Profile.WithExcerpts(fresh.Profile.Excerpts, excerpts)
	best, err := withTables(ctx, fresh, upgrades)
	if err != nil || slices.Contains(lost, old.Totals) {
		return best, err
	}
	stored, err := a.totalsOf(ctx, old)
	if err == nil && losesNames(stored, totals.Of(best.Profile)) {
		err = &PoorerCopyError{old.ID}
	}
	return best, err
}

// losesNames reports an image in which next leaves more samples nameless.
func losesNames(stored, next totals.Totals) bool {
	lost := make(map[string]int64)
	count := func(t totals.Totals, sign int64) {
		for _, e := range t.Events {
			for _, img := range e.Images {
				_, nameless := img.Sum()
				lost[img.Path] += sign * int64(nameless.Samples)
			}
		}
	}
	count(next, 1)
	count(stored, -1)
	return slices.ContainsFunc(slices.Collect(maps.Values(lost)), func(n int64) bool { return n > 0 })
}
