package trend

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// A history is a Source. Each entry's ID and commit is its index.
type history struct {
	*testing.T
	entries  []archive.Entry
	profiles []*profile.Profile
}

func onDay(day int) time.Time { return time.Date(2024, 3, 1+day, 0, 0, 0, 0, time.UTC) }

// add stores a run in which "hot" takes hot times as long, on a machine that is so much slower.
func (h *history) add(day int, hot, machine float64) *archive.Entry {
	b := profiletest.New().Stack(uint64(1000*hot*machine), "main", "caller", "hot")
	b.Stack(uint64(2000*machine), "main", "steady").Stack(uint64(1500*machine), "main", "other")
	return h.addProfile(day, b)
}

func (h *history) addProfile(day int, b *profiletest.Builder) *archive.Entry {
	id := strconv.Itoa(len(h.entries))
	h.entries = append(h.entries, archive.Entry{ID: id, Commit: id, Date: onDay(day), Complete: true})
	h.profiles = append(h.profiles, b.Build(h))
	return &h.entries[len(h.entries)-1]
}

func nightly(t *testing.T, hot ...float64) *history {
	h := &history{T: t}
	for day := range hot {
		h.add(day, hot[day], 1)
	}
	return h
}

func (h *history) EachTotals(_ context.Context, _ []archive.Entry, visit func(int, totals.Totals) error) (err error) {
	for i, p := range h.profiles {
		err = errors.Join(err, visit(i, totals.Of(p)))
	}
	return err
}

func (h *history) Profile(_ context.Context, e archive.Entry) (profdir.Dir, error) {
	i, err := strconv.Atoi(e.ID)
	return profdir.Dir{Profile: h.profiles[i]}, err
}

func (h *history) read(o compare.Options) *Trend {
	t, err := Read(h.Context(), h, []archive.Series{{Entries: h.entries}}, o)
	testenv.Check(h, err)
	return t
}

// story formats the changes of "hot" by their commits, and the one from which it stands risen.
func (h *history) story() (text string) {
	for _, f := range h.read(compare.Options{}).Sections[0].Functions {
		if f.Name != "hot" && len(f.Changes()) > 0 {
			text += f.Name + " changed; "
		} else if f.Name == "hot" {
			for _, c := range f.Changes() {
				text += fmt.Sprintf("%s..%s ×%.1f; ", c.PreviousCommit, c.Commit, c.New/c.Old)
			}
			if r := f.Rise(); r != nil {
				text += "risen since " + r.Since.Commit
			}
		}
	}
	return text
}

func TestOnlyALastingRiseStands(t *testing.T) {
	for name, c := range map[string]struct {
		hot  []float64
		want string
	}{
		"no change":               {[]float64{1, 1, 1, 1, 1, 1, 1}, ""},
		"a lone night":            {[]float64{1, 1, 1, 3, 1, 1, 1, 3}, ""},
		"the second night":        {[]float64{1, 1, 1, 1, 1, 2, 2}, "4..5 ×2.0; risen since 5"},
		"too young":               {[]float64{1, 1, 1, 2, 2, 2}, ""},
		"a good night":            {[]float64{1, 1, 1, 1, 2, 2, 2, 1, 2}, "3..4 ×2.0; risen since 4"},
		"two steps":               {[]float64{1, 1, 1, 2, 2, 2, 4, 4, 4}, "2..3 ×2.0; 5..6 ×2.0; risen since 3"},
		"mended last night":       {[]float64{1, 1, 1, 1, 2, 2, 2, 1}, "3..4 ×2.0; "},
		"mended, then broken":     {[]float64{1, 1, 1, 2, 2, 2, 1, 1, 1, 2, 2, 2}, "2..3 ×2.0; 5..6 ×0.5; 8..9 ×2.0; risen since 9"},
		"a low night before":      {[]float64{1, 1, 1, 1, 1, 0.3, 3, 3, 3, 3}, "5..6 ×3.0; risen since 6"},
		"a spike at the step":     {[]float64{1, 1, 1, 1, 1, 9, 3, 3, 3, 3}, "4..6 ×3.0; risen since 6"},
		"a spike or a good night": {[]float64{1, 1, 1, 1, 1, 3, 1, 3, 3, 3}, "4..7 ×3.0; risen since 7"},
		"half mended":             {[]float64{1, 1, 1, 4, 4, 4, 2, 2, 2}, "2..3 ×4.0; 5..6 ×0.5; risen since 3"},
	} {
		testenv.Equal(t, name, nightly(t, c.hot...).story(), c.want)
	}
}

func TestTheEntriesOfADayAreOneNight(t *testing.T) {
	h := nightly(t, 1, 1, 1, 1, 1, 1, 1)
	for range 4 {
		h.add(7, 3, 1)
	}
	testenv.Equal(t, "one bad night", h.story(), "")
}

func TestAStepWithinADayNamesItsCommits(t *testing.T) {
	h := nightly(t, 1, 1, 1, 1, 1)
	for day, hot := range [][]float64{{1, 1, 2}, {2}, {2}, {2}} {
		for _, each := range hot {
			h.add(5+day, each, 1)
		}
	}
	testenv.Equal(t, "changes", h.story(), "6..7 ×2.0; risen since 7")
}

func TestNeitherACutLogNorAWrongDateEndsARegression(t *testing.T) {
	h := nightly(t, 1, 1, 1, 1, 1, 2, 2)
	h.add(7, 1, 0.1).Complete = false
	h.add(365*200, 1, 1)
	testenv.Equal(t, "changes", h.story(), "4..5 ×2.0; risen since 5")
	testenv.Contains(t, fmt.Sprint(h.read(compare.Options{}).Warnings), "on 1 night the log was incomplete")
}

func TestWhatIsNotJudgedDoesNotPass(t *testing.T) {
	faults := func() *profiletest.Builder {
		return profiletest.New().Event("faults", process.Events, 1).Stack(100, "hot")
	}
	for name, c := range map[string]struct {
		add  func(*history)
		want compare.Answer
	}{
		"a cut latest night":   {func(h *history) { h.add(10, 3, 1).Complete = false }, compare.AnswerUndecided},
		"a cut repeat":         {func(h *history) { h.add(9, 3, 1).Complete = false }, compare.AnswerPass},
		"a cut night, earlier": {func(h *history) { h.add(10, 3, 1).Complete = false; h.add(11, 1, 1) }, compare.AnswerPass},
		"a young event":        {func(h *history) { h.addProfile(10, faults()) }, compare.AnswerUndecided},
		"one given up since":   {func(h *history) { h.addProfile(10, faults()); h.add(17, 1, 1) }, compare.AnswerPass},
	} {
		h := nightly(t, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
		c.add(h)
		testenv.Equal(t, name, h.read(compare.Options{Gate: compare.Gate{IsSet: true, FailOver: 10}}).Verdict.Answer(), c.want)
	}
}

func TestAChangeOfProcessorIsTold(t *testing.T) {
	h := nightly(t, 1, 1, 1, 1, 1, 1, 1)
	for i, model := range []string{"Xeon", "Xeon", "", "EPYC", "", "EPYC"} {
		h.profiles[i].Logs[0].CPU = model
	}
	testenv.Contains(t, fmt.Sprint(h.read(compare.Options{}).Warnings), "changed on 2024-03-04 from Xeon to EPYC")
}

func TestASlowerMachineIsUndecidedUnlessItIsQuiet(t *testing.T) {
	h := &history{T: t}
	for day := range 10 {
		h.add(day, 1, 1+0.3*float64(day/6))
	}
	shared := h.read(compare.Options{})
	testenv.Equal(t, "verdict", shared.Verdict.Answer(), compare.AnswerUndecided)
	testenv.Equal(t, "since", shared.Verdict.Rises[0].Since.Date, "2024-03-07")
	testenv.Equal(t, "on a quiet machine", len(h.read(compare.Options{QuietMachine: true}).Verdict.Regressions()), 4)
}

func TestARiseOfTheWholeProgram(t *testing.T) {
	for name, c := range map[string]struct {
		work []float64
		want compare.Answer
	}{
		"too great for a machine": {[]float64{1, 1, 1, 1, 1, 3, 3}, compare.AnswerRegression},
		"in two steps":            {[]float64{1, 1, 1, 1.5, 1.5, 1.5, 1.5, 2.2, 2.2, 2.2}, compare.AnswerRegression},
		"mended last night":       {[]float64{1, 1, 1, 1, 3, 3, 3, 1}, compare.AnswerPass},
		"from the third night":    {[]float64{1, 1, 1.4, 1.4, 1.4, 1.4, 1.4}, compare.AnswerUndecided},
		"since last night":        {[]float64{1, 1, 1, 1, 1, 1, 1, 3}, compare.AnswerUndecided},
		"one night, earlier":      {[]float64{1, 1, 1, 1, 1, 1, 3, 1}, compare.AnswerPass},
		"as slow as on others":    {[]float64{1, 1.3, 1, 1, 1.3, 1, 1, 1.3}, compare.AnswerPass},
		"mostly mended":           {[]float64{1, 1, 1, 2, 2, 2, 1.3, 1.3, 1.3}, compare.AnswerUndecided},
		"eased, but standing":     {[]float64{1, 1, 1, 1.7, 1.7, 1.7, 1.7, 1.4, 1.4, 1.4}, compare.AnswerUndecided},
	} {
		h := &history{T: t}
		for day, work := range c.work {
			h.add(day, 1, work)
		}
		result := h.read(compare.Options{Gate: compare.Gate{IsSet: true, FailOver: 10}})
		testenv.Equal(t, name, result.Verdict.Answer(), c.want)
	}
}

func TestAThinRiseTripsUntilItIsReverted(t *testing.T) {
	h, gate := &history{T: t}, compare.Gate{IsSet: true, FailOver: 10, JudgesTotal: true}
	// Thirty functions of forty get a fifth slower, and the machine is slow on the night before.
	add := func(day int, work, machine uint64) {
		b := profiletest.New()
		for f := range 40 {
			b.Stack([]uint64{100, work}[min(f/10, 1)]*machine/50, "main", fmt.Sprint("f", f))
		}
		h.addProfile(day, b)
	}
	for day := range 7 {
		add(day, 100, 100+20*uint64(day/6))
	}
	for day := 7; day < 40; day++ {
		add(day, 120, 100)
		if day == 10 || day == 39 {
			r := h.read(compare.Options{Gate: gate}).Verdict.Rises[0]
			testenv.Equal(t, "outcome", r.Outcome, compare.Regression)
			testenv.Equal(t, "step", *r.Since, compare.Step{Date: "2024-03-08", Commit: "7", PreviousCommit: "6"})
			testenv.Equal(t, "the image's share", r.Spread.Share, 100)
		}
	}
	add(39, 100, 100)
	testenv.Equal(t, "after a revert on the same day", h.read(compare.Options{Gate: gate}).Verdict.Answer(), compare.AnswerPass)
	add(40, 100, 100)
	testenv.Equal(t, "after a revert", h.read(compare.Options{Gate: gate}).Verdict.Answer(), compare.AnswerPass)
}

func TestARevertEndsTheRiseOfTheTotalToo(t *testing.T) {
	verdict := nightly(t, 1, 1, 1, 1, 1, 1, 1, 1.7, 1.7, 1.7, 1.7, 1).read(compare.Options{}).Verdict
	testenv.Equal(t, "rises", len(verdict.Rises), 0)
}

func TestARevertCountsOnTheDayOfABadRun(t *testing.T) {
	h := nightly(t, 1, 1, 1, 1, 1, 3, 3, 3)
	rerun := h.add(7, 1, 1)
	testenv.Equal(t, "at a new commit", h.read(compare.Options{}).Verdict.Answer(), compare.AnswerPass)
	rerun.Commit = "7"
	testenv.Equal(t, "a lucky run of the bad commit", h.story(), "4..5 ×3.0; risen since 5")
}

func TestALowerSamplingRateIsNoRegression(t *testing.T) {
	h := &history{T: t}
	for day := range 23 {
		b := profiletest.New().Event("cycles", process.Events, 1).Stack(1000, "hot").Stack(2000, "steady").Stack(2000, "other")
		if day >= 20 {
			b = profiletest.New().Event("cycles", process.Events, 100).Stack(17, "hot").Stack(20, "steady").Stack(20, "other")
		}
		h.addProfile(day, b)
	}
	testenv.Equal(t, "changes", h.story(), "")
}

func TestIgnoringEveryFunctionIsNoPass(t *testing.T) {
	h := nightly(t, 1, 1, 1, 1, 1, 3, 3)
	_, err := Read(t.Context(), h, []archive.Series{{Entries: h.entries}}, compare.Options{Ignore: []*regexp.Regexp{regexp.MustCompile(".")}})
	testenv.Equal(t, "error", err, error(compare.AllIgnored{Event: "cpu-clock"}))
}

func TestARegressionNamesItsCaller(t *testing.T) {
	cause := nightly(t, 1, 1, 1, 1, 1, 3, 3).read(compare.Options{}).Verdict.Rises[0].Cause
	testenv.Equal(t, "callers", cause.Callers, []string{"caller"})
}

func TestAnOldRenamingIsNotBlamedForALaterRegression(t *testing.T) {
	h := &history{T: t}
	for day := range uint64(12) {
		name := []string{"before", "after", "after"}[day/4]
		h.addProfile(int(day), profiletest.New().Stack(1000, name).Stack(1000+1000*(day/8), "hot").Stack(2000, "steady").Stack(1500, "other"))
	}
	outcomes := make(map[string]compare.Outcome)
	for _, r := range h.read(compare.Options{Gate: compare.Gate{JudgesTotal: true}}).Verdict.Rises {
		if !r.IsTotal() {
			outcomes[r.Name] = r.Outcome
		}
	}
	testenv.Equal(t, "outcomes", outcomes, map[string]compare.Outcome{"after": compare.Moved, "hot": compare.Regression})
}

func TestOnlyALabelThatKeepsChangingCutsUpASeries(t *testing.T) {
	for name, c := range map[string]struct {
		days     int
		labelsOn func(day int) []archive.Labels
		want     error
	}{
		"nightly": {8, func(day int) []archive.Labels {
			return []archive.Labels{{"host": "a", "rev": fmt.Sprint(day)}, {"host": "b", "rev": fmt.Sprint(day)}}
		}, &FragmentedSeries{[]string{"rev"}}},
		"two at once": {8, func(day int) []archive.Labels {
			return []archive.Labels{{"job": fmt.Sprint(day), "rev": fmt.Sprint(day)}}
		}, &FragmentedSeries{[]string{"job", "rev"}}},
		"every few nights":   {15, func(day int) []archive.Labels { return []archive.Labels{{"rev": fmt.Sprint(day / 5)}} }, &FragmentedSeries{[]string{"rev"}}},
		"nightly, and young": {4, func(day int) []archive.Labels { return []archive.Labels{{"rev": fmt.Sprint(day)}} }, &FragmentedSeries{[]string{"rev"}}},
		"a young fleet":      {5, func(int) []archive.Labels { return []archive.Labels{{"host": "a"}, {"host": "b"}, {"host": "c"}} }, nil},
		"a new machine":      {10, func(day int) []archive.Labels { return []archive.Labels{{"host": fmt.Sprint(day / 5)}} }, nil},
		"given up since":     {20, func(day int) []archive.Labels { return []archive.Labels{{"rev": fmt.Sprint(min(day, 10))}} }, nil},
	} {
		var entries []archive.Entry
		for day := range c.days {
			for _, labels := range c.labelsOn(day) {
				entries = append(entries, archive.Entry{Date: onDay(day), Labels: labels})
			}
		}
		testenv.Equal(t, name, CheckLabels(archive.BySeries(entries, nil)), c.want)
	}
}
