package archive

import (
	"testing"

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
