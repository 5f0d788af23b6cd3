package archive

import (
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestExactLabelsPickOneSeries(t *testing.T) {
	entries := []Entry{{ID: "bare"}, {ID: "ci", Labels: Labels{"host": "ci"}}, {ID: "db", Labels: Labels{"host": "ci", "service": "db"}}}
	for _, e := range entries {
		picked, err := Selection{Labels: e.Labels, ExactLabels: true}.From(entries)
		testenv.Check(t, err)
		testenv.Equal(t, "picked", picked, []Entry{e})
	}
}

// The tests call each of these by the last letter of its ID.
var selectable = []Entry{
	{ID: "1111aaaaaaaaaaaa", Date: date(1), Commit: "abcdef0123456789", Labels: Labels{"host": "web1"}},
	{ID: "1111bbbbbbbbbbbb", Date: date(2), Commit: "abcdef0", Labels: Labels{"host": "web1"}},
	{ID: "2222cccccccccccc", Date: date(2), Commit: "abcd9999", Labels: Labels{"host": "web2", "cpus": "0,1"}},
	{ID: "20260103dddddddd", Date: date(3), Commit: "v1.2", Labels: Labels{"host": "web1"}},
	{ID: "3333eeeeeeeeeeee", Date: date(3).Add(time.Hour), Commit: "1234", Labels: Labels{"host": "web1"}},
	{ID: "4444ffffffffffff", Date: date(3).Add(2 * time.Hour), Commit: "1234", Labels: Labels{"host": "web1"}},
	{ID: "5555000000000000", Date: date(9999), Commit: "12345678", Labels: Labels{"host": "web1"}},
}

// selectors has what each picks, or a part of its error.
var selectors = map[string]string{
	"latest": "ef", " LATEST , host = web2 ": "c", "host=web2": "c", "cpus=0,1": "c",
	"2026-01-02": "bc", "Jan 2, 2026,host=web1": "b", "7d": "bc", "2026-01-03T03:00Z": "e",
	"2222": "c", "1111B": "b", "v1.2": "d", "1234": "ef", "ABCDEF0": "ab", "abcdef0123456789": "ab", "abcd9": "c",
	"1111": "ambiguous", "20260103": "ambiguous", "abcd": "several commits", "01/02/2026": "ambiguous",
	"v1": "no entry", "latest,host=web3": "no entry", "": "nothing follows", "latest,host=": "no label",
	",host=web1": "is empty", "latest,": "is empty", "latest, ,host=web1": "is empty",
	"latest~0": "ef", "Latest~1": "cb", "latest~1,host=web1": "b", "latest~2": "a", "latest~3": "no entry", "latest~1,host=web2": "no entry",
	"2026-01-01..2026-01-02": "abc", "..2026-01-01": "a", "2026-01-03..": "def0", "Jan 2, 2026 .. 6d,host=web1": "bdef",
	"..": "is empty", "latest~": "is empty", "2026-01-02..2026-01-01": "swap", "v1..v2": "a range is of dates", "01/02/2026..": "ambiguous",
	"ffff|v1.2|2222": "d", "2222 | latest~2,host=web1": "a", "ffff|eeee": "no entry", "1111|latest": "ambiguous", "v1.2|": "is empty",
}

func TestSelectors(t *testing.T) {
	for text, want := range selectors {
		var picked []Entry
		s, err := ParseSelector(text)
		if err == nil {
			picked, err = s.From(selectable, date(9))
		}
		if err != nil {
			testenv.Contains(t, err.Error(), want)
			continue
		}
		var got strings.Builder
		for _, e := range picked {
			got.WriteByte(e.ID[15])
		}
		testenv.Equal(t, text, got.String(), want)
	}
}
