package archive

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

const (
	// searchedEntries is how many of the entries that keep something are searched for a build.
	searchedEntries = 64
	// maxShared bounds an entry's excerpts of one group, for a build that lives for years.
	maxShared = 16
)

// shareExcerpts returns the night with the excerpts that the archive has of its
// builds, and new ones for the rest. Each night samples other functions, so its
// own would never be equal to those that are stored. Only a build's first night stores its spare ones.
func (a *Archive) shareExcerpts(ctx context.Context, n Night) (profdir.Dir, error) {
	if len(n.Profile.Excerpts) == 0 {
		return n.Dir, nil
	}
	stored, err := a.storedExcerpts(ctx, n)
	if err != nil {
		return n.Dir, err
	}
	var excerpts []profile.Excerpt
	var spool blob.Spool
	needed := profile.Profile{Excerpts: slices.DeleteFunc(slices.Clone(n.Profile.Excerpts), func(e profile.Excerpt) bool { return e.IsSpare })}
	for group, files := range stored {
		wanted, err := needed.RecordsOf(group)
		if err != nil {
			return n.Dir, err
		}
		slices.SortStableFunc(files, func(a, b storedFile) int { return cmp.Compare(b.Size, a.Size) })
		for _, f := range files[:min(len(files), maxShared)] {
			packed, err := spool.Record(a.packed(ctx, f.object).Copy)
			if isOutage(err) {
				return n.Dir, err
			}
			if e, _ := profdir.ExcerptIn(profdir.File{Name: f.Name, Data: f.unpack(packed)}); err == nil && cover(wanted, e) {
				excerpts = append(excerpts, e)
			}
		}
		if len(wanted) > 0 {
			excerpts = append(excerpts, profile.NewExcerpt(group, wanted))
		}
	}
	own := slices.DeleteFunc(slices.Clone(n.Profile.Excerpts), func(e profile.Excerpt) bool { return stored[e.Group()] != nil })
	n.Profile = n.Profile.WithExcerpts(excerpts, own)
	return n.Dir, nil
}

// cover removes from wanted the records that e has, and reports whether there were
// any. An excerpt that is damaged, or that contradicts one of them, has none.
func cover(wanted profile.Records, e profile.Excerpt) bool {
	records, _ := e.Records()
	for key, value := range records {
		if own, ok := wanted[key]; ok && own != value {
			return false
		}
	}
	before := len(wanted)
	maps.DeleteFunc(wanted, func(key, _ string) bool {
		_, ok := records[key]
		return ok
	})
	return len(wanted) < before
}

// storedExcerpts returns for each of the night's groups the files of the latest
// entry that has it. Those of its own series come first.
func (a *Archive) storedExcerpts(ctx context.Context, n Night) (map[profile.ExcerptGroup][]storedFile, error) {
	entries, _, err := a.Entries(ctx)
	if err != nil {
		return nil, err
	}
	var own, others []Entry
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Added.Compare(a.Added) })
	for _, e := range entries {
		switch {
		case len(e.Kept) == 0:
		case maps.Equal(e.Labels, n.Labels):
			own = append(own, e)
		default:
			others = append(others, e)
		}
	}
	missing, found := make(map[profile.ExcerptGroup]bool), make(map[profile.ExcerptGroup][]storedFile)
	for _, e := range n.Profile.Excerpts {
		missing[e.Group()] = true
	}
	for _, entry := range slices.Concat(own[:min(len(own), searchedEntries/2)], others[:min(len(others), searchedEntries/2)]) {
		files, err := a.filesOf(ctx, entry)
		if isOutage(err) {
			return nil, err
		}
		for _, f := range files {
			if e, ok := profdir.ExcerptIn(profdir.File{Name: f.Name}); ok && missing[e.Group()] {
				found[e.Group()] = append(found[e.Group()], f)
			}
		}
		if maps.DeleteFunc(missing, func(g profile.ExcerptGroup, _ bool) bool { return found[g] != nil }); len(missing) == 0 {
			break
		}
	}
	return found, nil
}

// furtherExcerpts returns what from keeps, and p does not.
func furtherExcerpts(p, from *profile.Profile) (further []profile.Excerpt, err error) {
	for i, e := range from.Excerpts {
		if slices.ContainsFunc(from.Excerpts[:i], func(other profile.Excerpt) bool { return other.Group() == e.Group() }) {
			continue
		}
		records, err := from.RecordsOf(e.Group())
		if err != nil {
			return nil, err
		}
		lacked, err := p.Extend(e.Group(), records)
		if err != nil {
			return nil, err
		}
		if len(lacked) > 0 && !slices.ContainsFunc(p.Excerpts, func(own profile.Excerpt) bool { return own.Group() == e.Group() }) {
			// As they are, since the archive may have them.
			lacked = slices.DeleteFunc(slices.Clone(from.Excerpts), func(other profile.Excerpt) bool { return other.Group() != e.Group() })
		}
		further = append(further, lacked...)
	}
	return further, nil
}
