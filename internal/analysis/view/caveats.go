package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// HasStacks reports whether any sample of an event has a caller.
func HasStacks(e *profile.Event) (found bool, err error) {
	err = e.WalkStacks(func(s profile.Stack) bool {
		found = len(s.Frames) > 1
		return !found
	})
	return found, err
}

// Caveats says what some events and their logs lack, for a reader who did not see
// the terminal at the time. Each goes on from the profile's name. What a choice
// of samples left out is for the caller to state.
func Caveats(logs []profile.Log, events []*profile.Event, chosen profile.Selection) ([]string, error) {
	caveats := LogCaveats(logs)
	var stackless, filtered []string
	for _, e := range events {
		hasStacks, err := HasStacks(e)
		if err != nil {
			return nil, err
		}
		if !hasStacks && e.StackCount > 0 {
			stackless = append(stackless, e.Name)
		}
		if e.Filtered.Samples > 0 && chosen.IsAll() {
			filtered = append(filtered, fmt.Sprintf("%s of the %s of %s", Count(e.Filtered.Samples), Plural(e.Total().Samples, "sample"), e.Name))
		}
	}
	if stackless != nil {
		caveats = append(caveats, "has no call stacks for "+someOf(stackless)+", so callers and the cost of callees are unknown")
	}
	if filtered != nil {
		caveats = append(caveats, "is filtered, which left out "+someOf(filtered))
	}
	return caveats, nil
}

// LogCaveats is the part of Caveats that is about the recording itself.
func LogCaveats(logs []profile.Log) (caveats []string) {
	add := func(caveat string, applies func(profile.Log) bool) {
		if slices.ContainsFunc(logs, applies) {
			caveats = append(caveats, caveat+", so its costs are understated")
		}
	}
	add("is from an incomplete log", func(l profile.Log) bool { return !l.Complete })
	add("lost samples or other records as it was recorded", func(l profile.Log) bool { return l.LostSamples+l.LostRecords > 0 })
	add("was throttled by the kernel", func(l profile.Log) bool { return l.Throttles > 0 })
	add("was filtered as it was recorded", func(l profile.Log) bool { return l.FilterDrops > 0 })
	return caveats
}

// ImageCaveats is like Caveats, for the images whose names are lacking or in doubt, the busiest first.
func ImageCaveats(p *profile.Profile, events []*profile.Event) (caveats []string) {
	samples, isStripped := make(map[*profile.Image]uint64), make(map[*profile.Image]bool)
	for _, e := range events {
		for _, self := range e.Self {
			l := &p.Locations[self.Location]
			samples[l.Image] += self.Samples
			isStripped[l.Image] = isStripped[l.Image] || l.Func.Size == 0
		}
	}
	paths := make(map[string][]string) // by caveat
	for _, img := range slices.SortedStableFunc(slices.Values(p.Images), func(a, b *profile.Image) int { return cmp.Compare(samples[b], samples[a]) }) {
		var caveat string
		switch {
		case img.NamesOnly || samples[img] == 0 && !img.LacksFile():
			continue
		case img.Status == profile.Missing:
			caveat = "has no names where no file was found"
		case img.Status == profile.Mismatch:
			caveat = "has no names where the files found are not the recorded ones"
		case isStripped[img]:
			caveat = "has code without names"
		case img.Status == profile.Unverified:
			caveat = "has names from files that may not be the recorded ones"
		default:
			continue
		}
		paths[caveat] = append(paths[caveat], img.Path)
	}
	for _, caveat := range slices.Sorted(maps.Keys(paths)) {
		caveats = append(caveats, caveat+": "+someOf(paths[caveat]))
	}
	return caveats
}

func someOf(items []string) string {
	const most = 3
	shown, omitted := Limit(items, most)
	if omitted > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), omitted)
	}
	return strings.Join(shown, ", ")
}
