// Package verdict words what a gate found, alike for diff and trend, and writes
// it with their tables as text or Markdown.
package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
)

// Of the rises that do not count, a few with some percent of the total are explained one by one.
const mostExplained, leastExplained = 5, 1

// A Summary is a verdict in sentences.
type Summary struct {
	Headline string `json:"summary"`
	Tripped  bool   `json:"tripped"`
	// Reasons has one for each regression.
	Reasons []string `json:"reasons"`
	// Notes say why other rises do not count, and what could have been seen.
	Notes []string `json:"notes"`
}

// Summarize returns the verdict as plain text.
func Summarize(v compare.Verdict) Summary { return quoter(funcname.Abbreviate).summarize(v) }

// Lines returns the headline, the reasons and the notes.
func Lines(v compare.Verdict) []string {
	w := Summarize(v)
	return append(append([]string{w.Headline}, w.Reasons...), w.Notes...)
}

// A quoter sets off a name that comes from a log or a user.
type quoter func(name string) string

func (quote quoter) summarize(v compare.Verdict) Summary {
	w := Summary{Headline: headline(v), Tripped: v.Tripped(), Reasons: []string{}, Notes: []string{}}
	var others uint64
	for _, r := range v.Rises {
		switch {
		case r.Outcome == compare.Regression:
			w.Reasons = append(w.Reasons, quote.rise(r)+"."+quote.commits(r.Since)+quote.cause(r))
		case len(w.Notes) < mostExplained && r.Share() >= leastExplained:
			w.Notes = append(w.Notes, quote.rise(r)+", but "+Excuse(r, v.Gate)+".")
		default:
			others++
		}
	}
	if others > 0 {
		w.Notes = append(w.Notes, view.Plural(others, "smaller rise")+" did not count.")
	}
	for _, s := range v.Limits {
		w.Notes = append(w.Notes, quote.detectionLimit(s))
	}
	return w
}

func (quote quoter) detectionLimit(s compare.DetectionLimit) string {
	text := fmt.Sprintf("The smallest regression that could be seen in %s is +%.0f%% in %s (the costliest), or a new function with %.1f%% of the total.",
		quote(s.Event), s.Rise, quote(s.Function), s.NewShare)
	if s.Uniform == 0 {
		return text + " Normalizing hides a rise of all functions alike."
	}
	return text + fmt.Sprintf(" A rise of all functions alike must reach +%.0f%%.", s.Uniform)
}

func headline(v compare.Verdict) string {
	risen := formatRisen(v.Regressions())
	switch {
	case len(v.Limits) == 0:
		return "There are too few nights to judge."
	case v.Tripped():
		return fmt.Sprintf("The gate trips: %s regressed by more than %g%%.", risen, v.Gate.FailOver)
	case v.Gate.IsSet:
		return fmt.Sprintf("The gate passes: nothing regressed by more than %g%%.", v.Gate.FailOver)
	case risen != "":
		return "A regression shows in " + risen + "."
	}
	return "No regression shows."
}

func formatRisen(regressions []*compare.Rise) string {
	var parts []string
	functions := slices.DeleteFunc(slices.Clone(regressions), (*compare.Rise).IsTotal)
	if len(functions) > 0 {
		parts = append(parts, view.Plural(uint64(len(functions)), "function"))
	}
	if len(functions) < len(regressions) {
		parts = append(parts, compare.TotalName)
	}
	return strings.Join(parts, " and ")
}

// Change formats the relative change between two estimated weights.
func Change(from, to float64) string { return view.Change(compare.Round(from), compare.Round(to)) }

// size formats a rise as recorded and, where that differs much, as it was judged.
func size(r *compare.Rise) string {
	text := view.Change(r.Shown[0], r.Shown[1])
	if r.Since != nil {
		text += " since " + r.Since.Date
	}
	if isAdjusted(r) {
		text += ", or " + Change(r.Old, r.New) + equallyFast
	}
	return text
}

const equallyFast = " on an equally fast machine"

// isAdjusted reports whether a rise as it was judged differs much from the recorded one.
func isAdjusted(r *compare.Rise) bool {
	const slight = 0.05
	return r.Shown[0] > 0 && math.Abs(float64(r.Shown[1])/float64(r.Shown[0])*r.Old/r.New-1) > slight
}

func (quote quoter) rise(r *compare.Rise) string {
	weights := view.Weight(r.Shown[0], r.Unit) + " to " + view.Weight(r.Shown[1], r.Unit)
	if r.IsTotal() {
		return fmt.Sprintf("The total of %s went from %s (%s)", quote(r.Event), weights, size(r))
	}
	return fmt.Sprintf("%s went from %s (%s), which adds %.1f%% to %s", quote(r.Name), weights, size(r), r.Share(), quote(r.Event))
}

// Excuse says why a rise is no regression.
func Excuse(r *compare.Rise, gate compare.Gate) string {
	switch r.Outcome {
	case compare.Ignored:
		return "it is ignored"
	case compare.UnderFailOver:
		return fmt.Sprintf("it must rise by more than %g%% to count", gate.FailOver)
	case compare.UnderShare:
		return fmt.Sprintf("it must add %.3g%% to count", r.MinShare)
	case compare.Moved:
		return "other functions fell, so the work only moved"
	default:
		return ""
	}
}

func (quote quoter) commits(s *compare.Step) string {
	switch {
	case s == nil || s.Commit == "" && s.PreviousCommit == "":
		return ""
	case s.Commit == s.PreviousCommit:
		return " The commit was " + quote(s.Commit) + " before and after, so something else changed."
	case s.PreviousCommit == "":
		return " The first bad commit is " + quote(s.Commit) + "."
	case s.Commit == "":
		return " The last good commit is " + quote(s.PreviousCommit) + "."
	}
	return " The last good commit is " + quote(s.PreviousCommit) + ", and the first bad one " + quote(s.Commit) + "."
}

func (quote quoter) cause(r *compare.Rise) string {
	c := r.Cause
	if c == nil {
		return ""
	}
	under := quote(c.Function)
	if len(c.Callers) > 1 {
		var through []string
		for _, name := range c.Callers[:len(c.Callers)-1] {
			through = append(through, quote(name))
		}
		under += " (through " + strings.Join(through, " and ") + ")"
	}
	change := Change(c.Old, c.New)
	if isAdjusted(r) {
		change += equallyFast
	}
	return fmt.Sprintf(" %.0f%% of the rise is under %s, which with its callees went from %s to %s (%s).", c.Share, under,
		view.Weight(compare.Round(c.Old), r.Unit), view.Weight(compare.Round(c.New), r.Unit), change)
}

// OneLine names the regressions in one line.
func OneLine(v compare.Verdict) string {
	const mostNamed = 5
	var names []string
	regressions := v.Regressions()
	for _, r := range regressions[:min(len(regressions), mostNamed)] {
		details := r.Event + ", " + size(r)
		if s := r.Since; s != nil && s.Commit+s.PreviousCommit != "" {
			details += ", " + commitRange(*s)
		}
		names = append(names, funcname.Abbreviate(r.Name)+" ("+details+")")
	}
	if len(regressions) > mostNamed {
		names = append(names, fmt.Sprintf("and %d more", len(regressions)-mostNamed))
	}
	return strings.Join(names, ", ")
}

// commitRange formats a step's commits as git takes them.
func commitRange(s compare.Step) string {
	switch {
	case s.Commit == s.PreviousCommit:
		return "commit " + s.Commit
	case s.PreviousCommit == "": // git would read an open end as HEAD
		return "first bad commit " + s.Commit
	case s.Commit == "":
		return "last good commit " + s.PreviousCommit
	}
	return "commits " + s.PreviousCommit + ".." + s.Commit
}
