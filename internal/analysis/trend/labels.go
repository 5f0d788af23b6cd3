package trend

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/archive"
)

// A FragmentedSeries error reports labels whose values keep changing. Each value starts a
// series, so none ever grows long enough to judge and a gate would pass for ever.
type FragmentedSeries struct{ Keys []string }

func (e *FragmentedSeries) Error() string {
	if len(e.Keys) == 1 {
		return fmt.Sprintf("the label %s keeps changing, which cuts the nights into series too short to judge", e.Keys[0])
	}
	return fmt.Sprintf("the labels %s keep changing, which cuts the nights into series too short to judge", strings.Join(e.Keys, " and "))
}

// CheckLabels returns a *FragmentedSeries if series that are too short follow each other and
// differ in some labels. Young series side by side do not follow each other.
func CheckLabels(all []archive.Series) error {
	var short []archive.Series
	var newest int64
	keys := make(map[string]bool)
	for _, series := range all {
		days := daysOf(series)
		newest = max(newest, slices.Max(days))
		if len(days) < MinNights {
			short = append(short, series)
			for key := range series.Labels {
				keys[key] = true
			}
		}
	}
	if !wouldJoin(short, keys, newest) {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		delete(keys, key)
		if !wouldJoin(short, keys, newest) {
			keys[key] = true
		}
	}
	return &FragmentedSeries{slices.Sorted(maps.Keys(keys))}
}

func daysOf(series archive.Series) []int64 {
	days := make([]int64, len(series.Entries))
	for i, e := range series.Entries {
		days[i] = dayOf(e)
	}
	slices.Sort(days)
	return slices.Compact(days)
}

// wouldJoin reports whether, without the keys, some series would make one that still goes on.
func wouldJoin(short []archive.Series, keys map[string]bool, newest int64) bool {
	pieces := make(map[string][][]int64) // their days, by the labels that are left
	for _, series := range short {
		labels := maps.Clone(series.Labels)
		maps.DeleteFunc(labels, func(key, _ string) bool { return keys[key] })
		pieces[labels.String()] = append(pieces[labels.String()], daysOf(series))
	}
	for _, group := range pieces {
		if slices.Max(slices.Concat(group...)) == newest && areSuccessive(group) {
			return true
		}
	}
	return false
}

// areSuccessive reports whether several pieces follow each other: for as long as
// judging takes, or each for a single night. Two may be a machine and its successor.
func areSuccessive(pieces [][]int64) bool {
	const several = 3
	starts, days := make(map[int64]bool), make(map[int64]bool)
	isNightly := true
	for _, piece := range pieces {
		starts[piece[0]] = true
		for _, day := range piece {
			days[day] = true
		}
		isNightly = isNightly && len(piece) == 1
	}
	return len(starts) >= several && len(days) >= MinNights || len(starts) > several && isNightly
}
