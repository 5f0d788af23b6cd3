// Package dates reads dates as people type them. All are in UTC unless they say otherwise.
package dates

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

const day = 24 * time.Hour

// A Span is the time that a spelling covers: a whole day, or as little as a second.
type Span struct{ Start, End time.Time } // End is exclusive

var (
	ago          = lazy.Regexp(`^(\d{1,5}) ?(H|HOURS?|D|DAYS?|W|WEEKS?)( AGO)?$`)
	yearFirst    = lazy.Regexp(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)`)
	yearLast     = lazy.Regexp(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b`)
	decimalComma = lazy.Regexp(`(:\d\d:\d\d),(\d)`)
	utcName      = lazy.Regexp(` ?\b(UTC|GMT)\b`)

	dayLayouts   = []string{"2006-1-2", "20060102", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "Mon 2 Jan 2006"}
	clockLayouts = map[string]time.Duration{"15:04:05": time.Second, "15:04": time.Minute, "150405": time.Second, "15": time.Hour}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"}
)

// Parse reads an ISO date or time, another spelling that can mean only one,
// "today", "yesterday", or an age such as "7d", "2w" or "12h".
func Parse(text string, now time.Time) (Span, error) {
	s := strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(decimalComma().ReplaceAllString(text, "$1.$2"), ",", " "))), " ")
	if span, ok := parseRelative(s, now.UTC()); ok {
		return span, nil
	}
	if m := yearLast().FindStringSubmatch(s); m != nil {
		first, _ := strconv.Atoi(m[1]) // the pattern has only digits
		second, _ := strconv.Atoi(m[2])
		if len(m[3]) == 2 || first <= 12 && second <= 12 && first != second {
			return Span{}, fmt.Errorf("%q is ambiguous: the day or the month could come first; write it as YYYY-MM-DD", text)
		}
		s = fmt.Sprintf("%s-%d-%d%s", m[3], min(first, second), max(first, second), s[len(m[0]):])
	}
	if span, ok := parseAbsolute(utcName().ReplaceAllString(yearFirst().ReplaceAllString(s, "$1-$2-$3"), "")); ok {
		return span, nil
	}
	return Span{}, fmt.Errorf("%q is not a date; write 2026-03-04, 2026-03-04T02:30:00Z, yesterday or 7d", text)
}

func spanOf(start time.Time, length time.Duration) Span {
	start = start.UTC().Truncate(length)
	return Span{start, start.Add(length)}
}

func parseRelative(s string, now time.Time) (Span, bool) {
	switch s {
	case "NOW":
		return spanOf(now, time.Second), true
	case "TODAY":
		return spanOf(now, day), true
	case "YESTERDAY":
		return spanOf(now.Add(-day), day), true
	}
	m := ago().FindStringSubmatch(s)
	if m == nil {
		return Span{}, false
	}
	switch n, _ := strconv.Atoi(m[1]); m[2][0] {
	case 'H':
		return spanOf(now.Add(-time.Duration(n)*time.Hour), time.Second), true
	case 'W':
		return spanOf(now.AddDate(0, 0, -7*n), day), true
	default:
		return spanOf(now.AddDate(0, 0, -n), day), true
	}
}

func parseAbsolute(s string) (Span, bool) {
	if t, err := time.Parse(time.ANSIC, s); err == nil { // as date -u prints it
		return spanOf(t, time.Second), true
	}
	for _, date := range dayLayouts {
		if t, err := time.Parse(date, s); err == nil {
			return spanOf(t, day), true
		}
		for clock, length := range clockLayouts {
			for _, zone := range zoneLayouts {
				for _, between := range []string{"T", " "} {
					if t, err := time.Parse(date+between+clock+zone, s); err == nil {
						start := t.UTC().Truncate(time.Second) // not to the hour, which a zone can shift by half
						return Span{start, start.Add(length)}, true
					}
				}
			}
		}
	}
	return Span{}, false
}

// Format spells a time in ISO form, as a bare date if it is midnight.
func Format(t time.Time) string {
	t = t.UTC()
	if t.Equal(t.Truncate(day)) {
		return t.Format(time.DateOnly)
	}
	return t.Format(time.RFC3339)
}
