package archive

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// A Selection picks entries. The zero value picks all.
type Selection struct {
	// IDs are whole IDs or their starts.
	IDs []string
	// Since and Before bound the date, unless they are zero. Before is exclusive.
	Since, Before time.Time
	Labels        Labels
	// ExactLabels leaves out the entries that have further labels, so that one series remains.
	ExactLabels bool
	// Commit is a whole commit, or the start of a hash.
	Commit string
}

// IsEmpty reports that nothing is asked for. ExactLabels alone does not count.
func (s Selection) IsEmpty() bool {
	return len(s.IDs) == 0 && s.Since.IsZero() && s.Before.IsZero() && len(s.Labels) == 0 && s.Commit == ""
}

// A MatchError says that what should single out one thing matches none, or several.
type MatchError struct{ what string }

func (e *MatchError) Error() string { return e.what }

// ErrNoneSelected is for work that needs an entry.
var ErrNoneSelected = &MatchError{"no entry is selected"}

// From returns the entries that are picked. Each ID must be that of exactly one.
func (s Selection) From(entries []Entry) ([]Entry, error) {
	for _, id := range s.IDs {
		if n := len(withID(entries, id)); n != 1 {
			return nil, &MatchError{fmt.Sprintf("%d entries have an ID that starts with %q", n, id)}
		}
	}
	picked := filter(entries, s.picks)
	if s.Commit == "" {
		return picked, nil
	}
	return withCommit(picked, s.Commit)
}

func filter(entries []Entry, keep func(Entry) bool) (kept []Entry) {
	for _, e := range entries {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func withID(entries []Entry, start string) []Entry {
	return filter(entries, func(e Entry) bool { return strings.HasPrefix(e.ID, start) })
}

// shortHash is what can stand for a longer hash, as in git.
var shortHash = lazy.Regexp(`(?i)^[0-9a-f]{4,}$`)

// withCommit takes a hash of any length to be the same commit as one that starts with it.
func withCommit(entries []Entry, commit string) ([]Entry, error) {
	const leastStored = 7 // a shorter one is more likely a build's number
	if !shortHash().MatchString(commit) {
		return filter(entries, func(e Entry) bool { return e.Commit == commit }), nil
	}
	wanted, longest := strings.ToLower(commit), ""
	exact := filter(entries, func(e Entry) bool { return strings.EqualFold(e.Commit, wanted) })
	if len(exact) > 0 && len(wanted) < leastStored {
		return exact, nil
	}
	found := filter(entries, func(e Entry) bool {
		has := strings.ToLower(e.Commit)
		return len(has) >= leastStored && shortHash().MatchString(has) && (strings.HasPrefix(has, wanted) || strings.HasPrefix(wanted, has))
	})
	for _, e := range found {
		has := strings.ToLower(e.Commit)
		if strings.HasPrefix(has, longest) {
			longest = has
		} else if !strings.HasPrefix(longest, has) {
			return nil, &MatchError{fmt.Sprintf("several commits start with %q", commit)}
		}
	}
	return found, nil
}

func (s Selection) picks(e Entry) bool {
	if s.ExactLabels && len(e.Labels) != len(s.Labels) {
		return false
	}
	for key, value := range s.Labels {
		if has, ok := e.Labels[key]; !ok || has != value {
			return false
		}
	}
	return (s.Since.IsZero() || !e.Date.Before(s.Since)) && (s.Before.IsZero() || e.Date.Before(s.Before)) &&
		(len(s.IDs) == 0 || slices.ContainsFunc(s.IDs, func(id string) bool { return strings.HasPrefix(e.ID, id) }))
}

// A Series is the entries that share their labels.
type Series struct {
	Labels  Labels
	Entries []Entry
}

// BySeries groups entries by the labels that ignore, if it is not nil, does not
// report. Each series keeps their order.
func BySeries(entries []Entry, ignore func(key string) bool) []Series {
	byKey := make(map[string]Series)
	for _, e := range entries {
		labels := maps.Clone(e.Labels)
		maps.DeleteFunc(labels, func(key, _ string) bool { return ignore != nil && ignore(key) })
		byKey[labels.key()] = Series{labels, append(byKey[labels.key()].Entries, e)}
	}
	var all []Series
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		all = append(all, byKey[key])
	}
	return all
}
