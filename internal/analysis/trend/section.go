package trend

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// MinNights is how many nights it takes to judge a series.
const MinNights = 7

// A Section is one event of one series of entries.
type Section struct {
	totals.EventKey
	archive.Series
	// Days has the indexes in Entries of those that have the event, day by day.
	// Nights is the same, but only of those that are judged.
	Days, Nights [][]int
	// Factors has, for each entry, how much slower than is typical its machine is taken to have been.
	// In a normalized trend it is how much greater its total is.
	Factors []float64

	// Total has all functions, and Judged those that are not ignored. Both have the Fit of Judged.
	Total, Judged *Series
	// Functions has the regressions first, the largest first, then the accepted, then the rest by cost.
	Functions []*Series

	runs    map[int]*match.Run // by entry
	byIndex []*Series          // by index in the runs' table; nil for a function without a cost
	totals  []float64          // Judged's weight in each entry
	periods []float64          // the mean of each entry's samples
	// undecided is a rise of the recorded total that may be the machine's, or nil.
	undecided      *compare.Rise
	undecidedNight int
	// acceptedCost is the part of each night's total that was accepted in functions.
	acceptedCost []float64
	limit        compare.DetectionLimit
	warnings     []error
	// unjudged says why nothing is known of the latest night, or is nil.
	unjudged error
}

// A TooYoung warns of a section that cannot be judged yet.
type TooYoung struct {
	Section string
	Nights  int
}

func (w TooYoung) Error() string {
	return fmt.Sprintf("%s has too few nights to find a regression: %d, where it takes %d; the entries of one day are one night",
		w.Section, w.Nights, MinNights)
}

func newSection(series archive.Series, event *match.Event, table *match.Table, ignored []bool, o compare.Options, accepted []archive.Acceptance) *Section {
	s := &Section{EventKey: event.EventKey, Series: series, Factors: slices.Repeat([]float64{1}, len(series.Entries))}
	runs := s.findNights(event)
	s.gather(event, table.Functions, ignored)
	s.placeAccepted(accepted, table)
	switch {
	case len(s.Nights) < MinNights:
		s.unjudged = TooYoung{s.Title(), len(s.Nights)}
		s.warnings = append(s.warnings, s.unjudged)
	case !s.CanJudge():
		s.warnings = append(s.warnings, compare.AllIgnored{Event: s.Title()})
	case o.Gate.IsNormalized:
		s.normalize(runs)
		s.judge(o, o.LeastSpread())
	default:
		if o.HasMachineFactor(s.Name) {
			s.findFactors(runs, ignored)
			s.leaveInAccepted()
		}
		s.judge(o, o.LeastSpread())
		if !s.hasRegression() {
			s.judgeRecordedTotal(ignored, o)
		}
	}
	slices.SortFunc(s.Functions, func(a, b *Series) int {
		return cmp.Or(cmp.Compare(b.standingRise(), a.standingRise()), cmp.Compare(len(b.accepted), len(a.accepted)), cmp.Compare(b.sum.Weight, a.sum.Weight),
			cmp.Compare(a.Image, b.Image), cmp.Compare(a.Name, b.Name))
	})
	return s
}

// normalize sets the factors that scale every run to the mean total.
func (s *Section) normalize(runs []*match.Run) {
	var mean float64
	for _, run := range runs {
		mean += float64(run.Total.Weight) / float64(len(runs))
	}
	for _, run := range runs {
		if run.Total.Weight > 0 {
			s.Factors[run.Index] = float64(run.Total.Weight) / mean
			s.periods[run.Index] /= s.Factors[run.Index]
		}
	}
}

// Title names the section.
func (s *Section) Title() string {
	if len(s.Labels) == 0 {
		return s.Name
	}
	return s.Name + " (" + s.Labels.String() + ")"
}

// CanJudge reports whether there are nights enough to find a regression, and a function to find it in.
func (s *Section) CanJudge() bool { return len(s.Nights) >= MinNights && s.Judged.sum.Samples > 0 }

// dayOf returns a number that is equal for the entries of one night.
func dayOf(e archive.Entry) int64 { return e.Date.UTC().Truncate(24 * time.Hour).Unix() }

// findNights returns the runs that are judged. An incomplete one would look like
// an improvement, and one with a mistaken date would be the latest for ever.
func (s *Section) findNights(event *match.Event) (judged []*match.Run) {
	now := time.Now()
	incomplete, nameless := make(map[int64]bool), make(map[int64]bool)
	for i := range event.Runs {
		run := &event.Runs[i]
		e := s.Entries[run.Index]
		s.Days = s.withEntry(s.Days, run.Index)
		if compare.IsMuchNameless(run) {
			nameless[dayOf(e)] = true
		}
		if !e.Complete {
			incomplete[dayOf(e)] = true
		}
		switch {
		case e.IsFuture(now) && !s.Entries[0].IsFuture(now):
		case e.Complete:
			s.Nights, s.unjudged = s.withEntry(s.Nights, run.Index), nil
			judged = append(judged, run)
		case len(s.Nights) > 0 && s.lastDay(s.Nights) < dayOf(e):
			s.unjudged = fmt.Errorf("%s has no complete log of its latest night, %s", s.Title(), dates.Format(e.Date))
		}
	}
	if len(incomplete) > 0 {
		s.warnings = append(s.warnings, fmt.Errorf("%s: on %s the log was incomplete, which is shown but not judged",
			s.Title(), view.Plural(uint64(len(incomplete)), "night")))
	}
	if len(nameless) > 0 {
		s.warnings = append(s.warnings, fmt.Errorf("%s: on %s, much of the cost has no function names", s.Title(), view.Plural(uint64(len(nameless)), "night")))
	}
	return judged
}

// lastDay takes Days or Nights.
func (s *Section) lastDay(days [][]int) int64 { return dayOf(s.Entries[days[len(days)-1][0]]) }

func (s *Section) withEntry(days [][]int, entry int) [][]int {
	last := len(days) - 1
	if last < 0 || s.lastDay(days) != dayOf(s.Entries[entry]) {
		return append(days, []int{entry})
	}
	days[last] = append(days[last], entry)
	return days
}

// gather turns the runs' costs into a series for each function.
func (s *Section) gather(event *match.Event, functions []match.Function, ignored []bool) {
	s.byIndex, s.runs = make([]*Series, len(functions)), make(map[int]*match.Run)
	s.Total = &Series{Function: match.Function{Name: compare.TotalName}}
	s.Judged, s.totals = &Series{Function: s.Total.Function}, make([]float64, len(s.Entries))
	s.periods = make([]float64, len(s.Entries))
	for i := range event.Runs {
		run := &event.Runs[i]
		s.runs[run.Index] = run
		s.Total.add(run.Index, run.Total)
		s.periods[run.Index] = noise.MeanPeriod(run.Total, run.Total)
		var judged profile.Cost
		for function, cost := range run.Costs() {
			if s.byIndex[function] == nil {
				s.byIndex[function] = &Series{Function: functions[function], Ignored: ignored[function]}
			}
			s.byIndex[function].add(run.Index, cost)
			if !ignored[function] {
				judged.Add(cost)
			}
		}
		s.Judged.add(run.Index, judged)
		s.totals[run.Index] = float64(judged.Weight)
	}
	s.Functions = slices.DeleteFunc(slices.Clone(s.byIndex), func(f *Series) bool { return f == nil })
}
