package trend

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/archive"
)

// An accepted step is a fixed border between two levels, so that later nights can neither move
// it nor hide in it. Levels are then compared without the cost that such steps have added.
// A step of the total is accepted for every function that took it.

// An acceptedStep is an acceptance, placed among a section's nights.
type acceptedStep struct {
	archive.Acceptance
	// The step is at night, or earlier down to earliest if logs of those nights came late. end is after the last night that was seen.
	earliest, night, end int
}

// placeAccepted gives each series its own acceptances.
func (s *Section) placeAccepted(all []archive.Acceptance, table *match.Table) {
	nightFrom := func(date time.Time) int {
		night, _ := slices.BinarySearchFunc(s.Nights, date.Unix(), func(entries []int, day int64) int { return cmp.Compare(dayOf(s.Entries[entries[0]]), day) })
		return night
	}
	for _, c := range all {
		if c.Event != s.Name || !c.IsAbout(s.Entries) {
			continue
		}
		step := acceptedStep{c, nightFrom(c.LastGood.AddDate(0, 0, 1)), nightFrom(c.Date), nightFrom(c.Through.AddDate(0, 0, 1))}
		if step.night >= step.end {
			continue
		}
		named := s.Judged.Function
		if c.Image != "" {
			named = table.Follow(match.Function{Image: c.Image, Name: c.Function}, slices.Concat(s.Nights[step.night:step.end]...))
		}
		for _, f := range append([]*Series{s.Judged}, s.Functions...) {
			if f.Image == named.Image && f.Name == named.Name {
				f.accepted = append(f.accepted, step)
			}
		}
	}
	s.Total.accepted = s.Judged.accepted
}

// Acceptances returns those of the series that lie in its nights.
func (s *Series) Acceptances() (all []archive.Acceptance) {
	for _, step := range s.accepted {
		all = append(all, step.Acceptance)
	}
	return all
}

// partitionAround is partition with a border at each accepted step that has a level on either side.
func (w *fitting) partitionAround(steps []acceptedStep) (levels []Level) {
	const least = minLevel - 1
	reasons := make([]string, len(w.stabilized))
	for _, step := range steps {
		night, risen, before := step.night, w.stabilized[step.night], w.stabilized[max(0, step.earliest-1)]
		for night > step.earliest && math.Abs(w.stabilized[night-1]-risen) < math.Abs(w.stabilized[night-1]-before) {
			night--
		}
		reasons[night] = cmp.Or(reasons[night], step.Reason)
	}
	from, reason := 0, ""
	for to := least; to <= len(reasons); to++ {
		if to < len(reasons) && (reasons[to] == "" || to-from < least || len(reasons)-to < least) {
			continue
		}
		part := partitionFrom(w.stabilized[:to], from)
		part[0].reason = reason
		levels = append(levels, part...)
		if to < len(reasons) {
			from, reason = to, reasons[to]
		}
	}
	return levels
}

// partitionFrom lets the level after a border be as short as the latest, which it was when it was accepted.
func partitionFrom(values []float64, from int) []Level {
	if len(values)-from < minLevel {
		return []Level{{From: from, To: len(values)}}
	}
	if from == 0 {
		return partition(values)
	}
	levels := partition(slices.Concat(values[from:from+1], values[from:]))
	for i := range levels {
		levels[i].From, levels[i].To = max(from, from+levels[i].From-1), from+levels[i].To-1
	}
	return levels
}

// acceptSeen gives an acceptance the further steps that had lasted two nights when it was made.
// A rise may look like one step at first, and like several once there are more nights.
func (w *fitting) acceptSeen(steps []acceptedStep) {
	for i := 1; i < len(w.Levels); i++ {
		for _, step := range steps {
			if l := &w.Levels[i]; step.hasSeen(l.From) {
				l.reason = cmp.Or(l.reason, step.Reason)
			}
		}
	}
}

func (step acceptedStep) hasSeen(night int) bool {
	return step.earliest <= night && night <= max(step.night, step.end-(minLevel-1))
}

// measureAccepted sets how much of each level is accepted: the mean of inherited, which has
// a weight for each night or is nil, and what accepted steps have added besides and is still there.
func (w *fitting) measureAccepted(inherited []float64) {
	var own, previous float64
	for i := range w.Levels {
		l := &w.Levels[i]
		if inherited != nil {
			l.accepted = noise.Average(inherited[l.From:l.To])
		}
		rest := l.Weight - l.accepted
		if l.reason != "" || rest < previous {
			own = max(0, own+rest-previous)
		}
		l.accepted, previous = l.accepted+own, rest
	}
}

// raisedTo returns an earlier level as if it had had the accepted cost of a later one.
func (l Level) raisedTo(later Level) Level {
	l.Weight = max(0, l.Weight+later.accepted-l.accepted)
	return l
}

// acceptedByNight sums the accepted cost of the functions that are judged.
func (s *Section) acceptedByNight(fitted []*Series) []float64 {
	sums := make([]float64, len(s.Nights))
	for _, f := range fitted {
		for _, l := range f.Fit.Levels {
			for night := l.From; night < l.To && l.accepted > 0 && !f.Ignored; night++ {
				sums[night] += l.accepted
			}
		}
	}
	return sums
}

// reasonFor returns why a step up is accepted, or "". The total's is if accepted functions account for it.
func (s *Section) reasonFor(w *fitting, series *Series, from, to Level) string {
	raised := from.raisedTo(to)
	switch {
	case to.Weight <= from.Weight:
		return ""
	case to.reason != "" || series != s.Judged || raised.Weight < to.Weight && w.strength(raised, to) > 1:
		return to.reason
	}
	var reasons []string
	for _, f := range s.Functions {
		for i, c := range f.Changes() {
			if night := f.Fit.Levels[i+1].From; c.Accepted != "" && !f.Ignored && from.From < night && night < to.To {
				reasons = append(reasons, c.Accepted)
			}
		}
	}
	slices.Sort(reasons)
	return strings.Join(slices.Compact(reasons), "; ")
}

// AcceptedRises returns the steps that were accepted for a series itself, and that still stand.
func (s *Section) AcceptedRises(f *Series) (rises []*compare.Rise) {
	for i, c := range f.Changes() {
		from, to := f.Fit.Levels[i], f.Fit.Levels[i+1]
		isOwn := slices.ContainsFunc(f.accepted, func(step acceptedStep) bool { return step.hasSeen(to.From) })
		isBack := func(l Level) bool { return l.Weight < c.Old || f.Fit.test(from, l).Strength() <= 1 }
		if c.Accepted == "" || !isOwn || slices.ContainsFunc(f.Fit.Levels[i+2:], isBack) {
			continue
		}
		r := s.riseOf(f, c.Old, c.New, &f.Fit.Changes[i].Step)
		r.Outcome, r.Reason, r.OldTotal = compare.Accepted, c.Accepted, s.Judged.Fit.weightAt(from.To-1)
		rises = append(rises, r)
	}
	return rises
}

// Standing returns the rise of a series that is not accepted, or nil. The total's may be undecided.
func (s *Section) Standing(f *Series) *compare.Rise {
	if f == s.Total && s.undecided != nil {
		return s.undecided
	}
	return f.Rise()
}

// Accept returns the acceptances that it takes to end a series' standing rise: one for each step and set of labels.
func (s *Section) Accept(f *Series, reason string, now time.Time) (all []archive.Acceptance) {
	var nights []int
	if f == s.Total && s.undecided != nil {
		nights = []int{s.undecidedNight}
	} else if f.Rise() != nil {
		for i, c := range f.Changes() {
			if i >= f.Fit.Baseline && c.New > c.Old && f.Fit.Levels[i+1].reason == "" {
				nights = append(nights, f.Fit.Levels[i+1].From)
			}
		}
	}
	date := func(night int) time.Time { return time.Unix(dayOf(s.Entries[s.Nights[night][0]]), 0).UTC() }
	for _, night := range nights {
		var entries []archive.Entry
		for _, i := range s.Nights[night] {
			entries = append(entries, s.Entries[i])
		}
		for _, series := range archive.BySeries(entries, nil) {
			all = append(all, archive.Acceptance{
				Labels: series.Labels, Event: s.Name, Image: f.Image, Function: f.Name, Reason: reason, Added: now.UTC(),
				LastGood: date(night - 1), Date: date(night), Through: date(len(s.Nights) - 1),
			})
		}
	}
	return all
}
