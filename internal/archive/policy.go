package archive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// A Policy says which entries prune keeps in each series.
type Policy struct {
	// Daily, Weekly and Monthly keep a day of each of the last so many periods that have entries.
	Daily, Weekly, Monthly int
	// Repeats is how many runs of one workload are kept of such a day. One always is.
	Repeats int
	// Trend is for how many of the last days that have any the totals of removed entries are kept.
	Trend int
	// IgnoredLabels do not tell one series from another.
	IgnoredLabels []string
}

// An expiry is what a policy takes from an archive.
type expiry struct {
	// removed has entries, and the pruned ones whose totals have become too old.
	removed []Entry
	// pruned has those of the removed entries whose totals stay, as they are to be stored.
	pruned []Entry
}

// expire applies a policy to a history. Pinned entries are kept besides. So are those
// dated after now, which take no other's place.
func (a *Archive) expire(ctx context.Context, p Policy, history []Entry, now time.Time) (expiry, error) {
	past := filter(history, func(e Entry) bool { return !e.IsFuture(now) })
	runs, err := a.readRuns(ctx, filter(past, func(e Entry) bool { return !e.IsPruned() }))
	if err != nil {
		return expiry{}, err
	}
	pinned, err := a.Pins(ctx)
	if err != nil {
		return expiry{}, err
	}
	kept, inTrend := idsOf(filter(past, func(e Entry) bool { return pinned[e.ID] && !e.IsPruned() })), make(map[string]bool)
	for _, series := range BySeries(past, func(key string) bool { return slices.Contains(p.IgnoredLabels, key) }) {
		best, err := a.keptRuns(ctx, p, series, runs)
		if err != nil {
			return expiry{}, err
		}
		for _, r := range best {
			kept[r.ID] = true
		}
		for _, e := range slices.Concat(last(splitBy(series.Entries, Entry.day), p.Trend)...) {
			inTrend[e.ID] = true
		}
	}
	var x expiry
	for _, e := range past {
		if kept[e.ID] || e.IsPruned() && inTrend[e.ID] {
			continue
		}
		x.removed = append(x.removed, e)
		if inTrend[e.ID] && runs[e.ID].hasTotals {
			e.Files, e.Kept = object{}, nil
			x.pruned = append(x.pruned, e)
		}
	}
	return x, nil
}

// keptRuns returns those of a series that the policy's rules keep. runs has its entries by ID, but no pruned one.
func (a *Archive) keptRuns(ctx context.Context, p Policy, series Series, runs map[string]*run) (kept []*run, err error) {
	var all []*run
	for _, e := range series.Entries {
		if r, ok := runs[e.ID]; ok {
			all = append(all, r)
		}
	}
	keptDays := p.keptDays(all)
	for _, day := range splitBy(all, (*run).day) {
		if !keptDays[day[0].day()] {
			continue
		}
		best, err := a.withoutRepeats(ctx, day, max(1, p.Repeats))
		if err != nil {
			return nil, err
		}
		kept = append(kept, best...)
	}
	return kept, nil
}

// keptDays returns, for each period that a rule keeps, the day of each workload's best run.
// A period without samples takes no other's place.
func (p Policy) keptDays(runs []*run) map[string]bool {
	rules := []struct {
		keep   int
		period func(*run) string
	}{
		{p.Daily, (*run).day},
		{p.Weekly, func(r *run) string { return fmt.Sprint(r.Date.UTC().ISOWeek()) }},
		{p.Monthly, func(r *run) string { return r.Date.UTC().Format("2006-01") }},
	}
	days := make(map[string]bool)
	for _, rule := range rules {
		periods := splitBy(runs, rule.period)
		sampled := slices.DeleteFunc(slices.Clone(periods), func(p []*run) bool { return !slices.ContainsFunc(p, (*run).hasSamples) })
		for _, period := range slices.Concat(last(periods, rule.keep), last(sampled, rule.keep)) {
			for _, workload := range byWorkload(period) {
				days[workload[0].day()] = true
			}
		}
	}
	return days
}

// withoutRepeats returns the runs of one day, but only the best so many of each workload.
func (a *Archive) withoutRepeats(ctx context.Context, day []*run, most int) (kept []*run, err error) {
	if len(day) <= most {
		return day, nil
	}
	keepDoubtful := func(runs []*run) (others []*run) {
		for _, r := range runs {
			if r.DatedByArrival || r.programs == nil {
				kept = append(kept, r)
			} else {
				others = append(others, r)
			}
		}
		return others
	}
	for _, similar := range byWorkload(keepDoubtful(day)) {
		if len(similar) > most {
			if err := a.inspect(ctx, similar); err != nil {
				return nil, err
			}
		}
		for _, repeats := range byWorkload(keepDoubtful(similar)) {
			kept = append(kept, repeats[:min(most, len(repeats))]...)
		}
	}
	return kept, nil
}

// byWorkload groups runs of the same thing. Each group has the best first.
func byWorkload(runs []*run) (groups [][]*run) {
	for _, r := range slices.SortedFunc(slices.Values(runs), bestFirst) {
		i := slices.IndexFunc(groups, func(group []*run) bool { return r.repeats(group[0]) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

// bestFirst prefers the complete run, the sound one, the one with samples, and then the newest.
func bestFirst(a, b *run) int {
	return cmp.Or(trueFirst(a.Complete, b.Complete), trueFirst(!a.isDamaged, !b.isDamaged),
		trueFirst(a.hasSamples(), b.hasSamples()), oldestFirst(b.Entry, a.Entry))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// splitBy cuts a list wherever the key changes.
func splitBy[T any](list []T, key func(T) string) (parts [][]T) {
	for i, item := range list {
		if i == 0 || key(item) != key(list[i-1]) {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], item)
	}
	return parts
}

func last[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }
