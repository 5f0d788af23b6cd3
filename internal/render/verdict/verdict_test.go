package verdict

import (
	"errors"
	"testing"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestARangeOfCommitsHasBothEnds(t *testing.T) {
	for want, step := range map[string]compare.Step{
		"commits a..b":                        {PreviousCommit: "a", Commit: "b"},
		"commits 0123456789..release-2026-03": {PreviousCommit: "0123456789abcdef", Commit: "release-2026-03"},
		"commit a":                            {PreviousCommit: "a", Commit: "a"},
		"first bad commit b":                  {Commit: "b"},
		"last good commit a":                  {PreviousCommit: "a"},
	} {
		testenv.Equal(t, "range", CommitRange(step), want)
	}
}

// tripped returns the verdict in which each function doubled in each event.
func tripped(functions []string, events ...string) compare.Verdict {
	v := compare.Verdict{Gate: compare.Gate{IsSet: true, FailOver: 10}, Limits: make([]compare.DetectionLimit, 1)}
	for _, event := range events {
		for _, name := range functions {
			v.Rises = append(v.Rises, &compare.Rise{
				Event: event, Function: match.Function{Image: "app", Name: name}, Old: 1, New: 2, Shown: [2]uint64{1, 2}, OldTotal: 4,
			})
		}
	}
	return v
}

func TestOneFunctionOnTwoHostsIsOneFunction(t *testing.T) {
	v := tripped([]string{"parse"}, "cycles (host=a)", "cycles (host=b)")
	summary := Summarize(v)
	testenv.Equal(t, "headline", summary.Headline, "The gate trips: 1 function regressed by more than 10%.")
	testenv.Equal(t, "reasons", len(summary.Reasons), 1)
	testenv.Contains(t, summary.Reasons[0], "host=a", "host=b")
	testenv.Equal(t, "the error", OneLine(v), "parse (+100.0%)")
}

func TestAPassClaimsOnlyWhatWasJudged(t *testing.T) {
	v := tripped(nil)
	v.Gate.JudgesTotal, v.HasIgnored = true, true
	testenv.Contains(t, Summarize(v).Headline, "The gate passes", "apart from the ignored functions")
	v.Unjudged = []error{errors.New("host=b is young")}
	lines := Lines(v)
	testenv.Equal(t, "headline", lines[0], "Undecided: not everything could be judged.")
	testenv.Contains(t, lines[1], "host=b is young")
}

func TestTheErrorHasTheVerdictsFigures(t *testing.T) {
	for adjusted, want := range map[float64]string{422: "(+304.0%)", 600: "(+304.0%, or +500.0% on an equally fast machine)"} {
		v := tripped([]string{"parse"}, "cycles")
		r := v.Rises[0]
		r.Shown, r.Old, r.New = [2]uint64{100, 404}, 100, adjusted
		testenv.Contains(t, Summarize(v).Reasons[0], want)
		testenv.Equal(t, "the error", OneLine(v), "parse "+want)
	}
}
