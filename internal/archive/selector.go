package archive

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

var (
	latest     = lazy.Regexp(`(?i)^latest(?:\s*~\s*(\d{1,9}))?$`)
	lacksValue = lazy.Regexp(`(?i)^(|\.\.|latest\s*~)$`)
)

// A Selector is the text after the @ of ARCHIVE@SELECTOR.
type Selector struct {
	// Which is "latest", "latest~N", a date, a range of dates, the start of an ID, a
	// commit, several of these with | between, or "" for any.
	Which  string
	Labels Labels
}

// ParseSelector reads "WHICH,KEY=VALUE,...". A comma that is not followed by a
// label is part of what it stands in, as in "Mar 4, 2026".
func ParseSelector(text string) (Selector, error) {
	if strings.TrimSpace(text) == "" {
		return Selector{}, errors.New("nothing follows the @; add latest, a date, an entry's ID or a commit")
	}
	terms := []string{""}
	for i, part := range strings.Split(text, ",") {
		switch {
		case strings.TrimSpace(part) == "":
			return Selector{}, fmt.Errorf("a part of the selector %q is empty; give it a value, and check that its shell variable is set", text)
		case strings.Contains(part, "="):
			terms = append(terms, part)
		case i == 0:
			terms[0] = part
		default:
			terms[len(terms)-1] += "," + part
		}
	}
	s := Selector{Which: strings.TrimSpace(terms[0]), Labels: Labels{}}
	if s.Which != "" && slices.ContainsFunc(s.alternatives(), lacksValue().MatchString) {
		return Selector{}, fmt.Errorf("an alternative, range or number in the selector %q is empty; give it a value, and check that its shell variable is set", text)
	}
	for _, term := range terms[1:] {
		key, value, _ := strings.Cut(term, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if earlier, isRepeated := s.Labels[key]; key == "" || value == "" || isRepeated && earlier != value {
			return Selector{}, fmt.Errorf("%q is no label; write each once, as KEY=VALUE, after all alternatives", term)
		}
		s.Labels[key] = value
	}
	return s, nil
}

func (s Selector) alternatives() []string {
	all := strings.Split(s.Which, "|")
	for i := range all {
		all[i] = strings.TrimSpace(all[i])
	}
	return all
}

// From returns the entries of the first alternative that has any. What can be
// read in two ways, such as 20260302, is an error if they pick differently.
func (s Selector) From(entries []Entry, now time.Time) ([]Entry, error) {
	entries = filter(entries, Selection{Labels: s.Labels}.picks)
	if strings.ContainsAny(s.Which, "|~") || strings.Contains(s.Which, "..") { // which a commit's name may have too
		if picked := filter(entries, func(e Entry) bool { return e.Commit == s.Which }); len(picked) > 0 {
			return picked, nil
		}
	}
	for _, which := range s.alternatives() {
		if picked, err := pick(entries, which, now); err != nil || len(picked) > 0 {
			return picked, err
		}
	}
	return nil, ErrNoneSelected
}

func pick(entries []Entry, which string, now time.Time) ([]Entry, error) {
	if which == "" {
		return entries, nil
	}
	if match := latest().FindStringSubmatch(which); match != nil {
		daysBack, _ := strconv.Atoi(match[1]) // 0 if there is none
		return latestOf(entries, daysBack, now), nil
	}
	if from, to, isRange := strings.Cut(which, ".."); isRange {
		return inRange(entries, strings.TrimSpace(from), strings.TrimSpace(to), now)
	}
	return byAnyReading(entries, which, now)
}

// inRange includes both ends. One of them may be "".
func inRange(entries []Entry, from, to string, now time.Time) ([]Entry, error) {
	var ends [2]dates.Span
	for i, text := range []string{from, to} {
		var err error
		if text != "" {
			ends[i], err = dates.Parse(text, now)
		}
		if err != nil {
			return nil, fmt.Errorf("a range is of dates: %w", err)
		}
	}
	if to != "" && !ends[0].Start.Before(ends[1].End) {
		return nil, fmt.Errorf("%s is later than %s; swap them", from, to)
	}
	return filter(entries, Selection{Since: ends[0].Start, Before: ends[1].End}.picks), nil
}

func byAnyReading(entries []Entry, which string, now time.Time) ([]Entry, error) {
	ofCommit, err := withCommit(entries, which)
	if err != nil {
		return nil, err
	}
	var ofID, ofDate []Entry
	if shortHash().MatchString(which) {
		ofID = withID(entries, strings.ToLower(which))
	}
	span, dateErr := dates.Parse(which, now)
	if dateErr == nil {
		ofDate = filter(entries, Selection{Since: span.Start, Before: span.End}.picks)
	}
	readings := slices.DeleteFunc([][]Entry{ofCommit, ofID, ofDate}, func(r []Entry) bool { return len(r) == 0 })
	readings = slices.CompactFunc(readings, func(a, b []Entry) bool {
		return slices.EqualFunc(a, b, func(a, b Entry) bool { return a.ID == b.ID })
	})
	switch {
	case len(readings) > 1 || len(ofID) > 1:
		return nil, &MatchError{fmt.Sprintf("%q is ambiguous: it matches %d entries by commit, %d by ID and %d by date", which, len(ofCommit), len(ofID), len(ofDate))}
	case len(readings) == 1:
		return readings[0], nil
	case dateErr != nil && strings.ContainsAny(which, "/-") && strings.Trim(which, "0123456789/-") == "":
		return nil, dateErr
	}
	return nil, nil
}

// latestOf returns the last run of each series so many days with entries before the newest,
// with its repeats: the entries of the same commit that day or, without one, of the same time.
func latestOf(entries []Entry, daysBack int, now time.Time) (picked []Entry) {
	days := splitBy(filter(entries, func(e Entry) bool { return !e.IsFuture(now) }), Entry.day)
	if daysBack >= len(days) {
		return nil
	}
	for _, series := range BySeries(days[len(days)-1-daysBack], nil) {
		last := series.Entries[len(series.Entries)-1]
		picked = append(picked, filter(series.Entries, func(e Entry) bool {
			return e.Commit == last.Commit && (e.Commit != "" || e.Date.Equal(last.Date))
		})...)
	}
	return picked
}
