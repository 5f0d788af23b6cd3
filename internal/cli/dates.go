package cli

import (
	"cmp"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A dateSource says where an input's date is from, as a message does.
type dateSource string

const (
	fromFlag      dateSource = "from --date"
	fromLabelFile dateSource = "from a label file, or as it was first stored"
	fromLog       dateSource = "from the log"
	fromFileTime  dateSource = "from its file time, since the log has no date"
	fromClock     dateSource = "now, since the stream has no date"
)

// dateFrom returns when the first of an input's logs was recorded, or else the best that stands for it.
func dateFrom(fileTime time.Time, logs []profile.Log) (time.Time, dateSource) {
	dated := slices.DeleteFunc(slices.Clone(logs), func(l profile.Log) bool { return l.Recorded.IsZero() })
	switch {
	case len(dated) > 0:
		return slices.MinFunc(dated, func(a, b profile.Log) int { return a.Recorded.Compare(b.Recorded) }).Recorded, fromLog
	case !fileTime.IsZero():
		return fileTime, fromFileTime
	}
	return time.Now(), fromClock
}

// latestDate returns the date of the last entry that was read, or else the time of the file.
func latestDate(loaded *input.Result) time.Time {
	date := loaded.FileTime
	for _, e := range loaded.Entries {
		if e.Date.After(date) {
			date = e.Date
		}
	}
	return date
}

// builtBefore returns the time of the latest recording. If no log tells that, it goes by
// the date of the entry or file, which may be only a day.
func builtBefore(p *profile.Profile, date time.Time) (latest time.Time) {
	const day = 24 * time.Hour
	for _, l := range p.Logs {
		if l.Recorded.After(latest) {
			latest = l.Recorded
		}
	}
	if !date.IsZero() && date.Equal(date.Truncate(day)) {
		date = date.Add(day)
	}
	return cmp.Or(latest, date)
}
