package archive

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/dates"
)

const latest = "latest"

// A Selector is the text after the @ of ARCHIVE@SELECTOR.
type Selector struct {
	// Which is "latest", a date, the start of an ID, a commit, or "" for any.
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
	for _, term := range terms[1:] {
		key, value, _ := strings.Cut(term, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if earlier, isRepeated := s.Labels[key]; key == "" || value == "" || isRepeated && earlier != value {
			return Selector{}, fmt.Errorf("%q is no label; write each once, as KEY=VALUE", term)
		}
		s.Labels[key] = value
	}
	return s, nil
}

// From returns the entries that are picked, of which there is at least one. What
// can be read in two ways, such as 20260302, is an error if they pick differently.
func (s Selector) From(entries []Entry, now time.Time) ([]Entry, error) {
	entries = filter(entries, Selection{Labels: s.Labels}.picks)
	var picked []Entry
	var err error
	switch {
	case s.Which == "":
		picked = entries
	case strings.EqualFold(s.Which, latest):
		picked = latestOf(entries, now)
	default:
		picked, err = s.byAnyReading(entries, now)
	}
	if err == nil && len(picked) == 0 {
		err = ErrNoneSelected
	}
	return picked, err
}

func (s Selector) byAnyReading(entries []Entry, now time.Time) ([]Entry, error) {
	ofCommit, err := withCommit(entries, s.Which)
	if err != nil {
		return nil, err
	}
	var ofID, ofDate []Entry
	if shortHash.MatchString(s.Which) {
		ofID = withID(entries, strings.ToLower(s.Which))
	}
	span, dateErr := dates.Parse(s.Which, now)
	if dateErr == nil {
		ofDate = filter(entries, Selection{Since: span.Start, Before: span.End}.picks)
	}
	readings := slices.DeleteFunc([][]Entry{ofCommit, ofID, ofDate}, func(r []Entry) bool { return len(r) == 0 })
	readings = slices.CompactFunc(readings, func(a, b []Entry) bool {
		return slices.EqualFunc(a, b, func(a, b Entry) bool { return a.ID == b.ID })
	})
	switch {
	case len(readings) > 1 || len(ofID) > 1:
		return nil, &MatchError{fmt.Sprintf("%q is ambiguous: it matches %d entries by commit, %d by ID and %d by date", s.Which, len(ofCommit), len(ofID), len(ofDate))}
	case len(readings) == 1:
		return readings[0], nil
	case dateErr != nil && strings.ContainsAny(s.Which, "/-") && strings.Trim(s.Which, "0123456789/-") == "":
		return nil, dateErr
	}
	return nil, nil
}

// latestOf returns the last run of each series on the newest day, with its
// repeats: the entries of the same commit that day or, without one, of the same time.
func latestOf(entries []Entry, now time.Time) (picked []Entry) {
	entries = filter(entries, func(e Entry) bool { return !e.IsFuture(now) })
	if len(entries) == 0 {
		return nil
	}
	day := entries[len(entries)-1].day()
	for _, series := range BySeries(filter(entries, func(e Entry) bool { return e.day() == day }), nil) {
		last := series.Entries[len(series.Entries)-1]
		picked = append(picked, filter(series.Entries, func(e Entry) bool {
			return e.Commit == last.Commit && (e.Commit != "" || e.Date.Equal(last.Date))
		})...)
	}
	return picked
}
