package trend

import (
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
)

// IsOverdue reports whether a series has missed more nights by a date than it usually does: it
// has gone over twice its median interval and a day without one. So a weekend is no alarm.
func IsOverdue(series archive.Series, by time.Time) bool {
	const day, recent = 24 * 60 * 60, 10
	days := daysOf(series)
	var intervals []int64
	for i := max(1, len(days)-recent); i < len(days); i++ {
		intervals = append(intervals, days[i]-days[i-1])
	}
	usual := int64(day)
	if slices.Sort(intervals); len(intervals) > 0 {
		usual = intervals[(len(intervals)-1)/2]
	}
	return dayOf(archive.Entry{Date: by})-days[len(days)-1] > 2*usual+day
}
