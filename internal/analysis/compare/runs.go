package compare

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A Run is one recording of a program.
type Run struct {
	Name string
	// Entry is its ID, if it is from an archive.
	Entry string
	// Date is when it was recorded, or zero.
	Date   time.Time
	Logs   []profile.Log
	Totals totals.Totals
	// Open returns its profile, each time that stacks are needed. If it is nil, a regression has no cause.
	Open func() (*profile.Profile, error)
}

// NewRun returns the run of a profile. Only its Open keeps the profile in memory.
func NewRun(name string, p *profile.Profile, options view.Options) Run {
	totalsOf := totals.Of
	if options.Inline {
		totalsOf = totals.OfInlined
	}
	r := Run{Name: name, Logs: p.Logs, Totals: totalsOf(p), Open: func() (*profile.Profile, error) { return p, nil }}
	for _, e := range r.Totals.Events {
		for _, img := range e.Images {
			for i := range img.Functions { // each name is a piece of all the image's
				f := &img.Functions[i]
				f.Name, f.File = strings.Clone(f.Name), strings.Clone(f.File)
			}
		}
	}
	return r
}

func (r Run) isIncomplete() bool {
	return slices.ContainsFunc(r.Logs, func(l profile.Log) bool { return !l.Complete })
}

// A Side is the old runs or the new: one or more, of one version of a program.
type Side struct {
	Name string
	Runs []Run
}

func (s Side) hasEntryOf(r Run) bool {
	return r.Entry != "" && slices.ContainsFunc(s.Runs, func(own Run) bool { return own.Entry == r.Entry })
}

// leaveOutUnfit removes the runs that would hide a change or fake one, and says
// which. A side that has no others keeps them, and cannot be judged.
func leaveOutUnfit(sides *[2]Side) (unfit []UnfitRun) {
	leaveOut := func(side *Side, why string, isUnfit func(Run) bool) {
		rest := slices.DeleteFunc(slices.Clone(side.Runs), isUnfit)
		for _, run := range side.Runs {
			if isUnfit(run) {
				unfit = append(unfit, UnfitRun{Run: run.Name, Why: why, IsLeftOut: len(rest) > 0})
			}
		}
		if len(rest) > 0 {
			side.Runs = rest
		}
	}
	for i := range sides {
		leaveOut(&sides[i], "is from an incomplete log", Run.isIncomplete)
	}
	more, fewer := &sides[0], &sides[1]
	if len(more.Runs) < len(fewer.Runs) {
		more, fewer = fewer, more
	}
	leaveOut(more, "is on both sides", fewer.hasEntryOf)
	return unfit
}

// A turn is the dates of an old run and a new one that were recorded one after the other.
type turn [2]int64

// longestTurn keeps the runs of different nights from passing for a turn.
const longestTurn = 12 * time.Hour

// findTurns returns nothing unless the dates show that the sides took turns: as old, new, old,
// new or as old, new, new, old, with either first.
func findTurns(sides [2]Side) (turns []turn) {
	type dated struct {
		date int64
		side int
	}
	var runs []dated
	for i, side := range sides {
		for _, run := range side.Runs {
			runs = append(runs, dated{run.Date.UnixNano(), i})
		}
	}
	slices.SortFunc(runs, func(a, b dated) int { return cmp.Compare(a.date, b.date) })
	for at := 0; at+1 < len(runs); at += 2 {
		first, second := runs[at], runs[at+1]
		gap := time.Duration(second.date - first.date)
		if first.side == second.side || at >= 4 && first.side != runs[at-4].side || gap == 0 || gap > longestTurn {
			return nil
		}
		var t turn
		t[first.side], t[second.side] = first.date, second.date
		turns = append(turns, t)
	}
	return turns
}
