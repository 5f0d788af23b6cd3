package archive

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Selection picks entries. The zero value picks all.
type Selection struct {
	// IDs are whole IDs or their starts.
	IDs []string
	// Since and Before bound the date, unless they are zero. Before is exclusive.
	Since, Before time.Time
	Labels        Labels
}

// From returns the entries that are picked. Each ID must be that of exactly one.
func (s Selection) From(entries []Entry) ([]Entry, error) {
	for _, id := range s.IDs {
		others := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !strings.HasPrefix(e.ID, id) })
		if len(others) != 1 {
			return nil, fmt.Errorf("%d entries have an ID that starts with %q; mkgmon archive list shows them", len(others), id)
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !s.picks(e) }), nil
}

func (s Selection) picks(e Entry) bool {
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
