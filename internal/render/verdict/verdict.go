// Package verdict words what a gate found, alike for diff and trend, and writes
// it with their tables as text or Markdown.
package verdict

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// Of the rises that do not count, a few with some percent of the total are explained one by one.
const mostExplained, leastExplained = 5, 1

// A Summary is a verdict in sentences.
type Summary struct {
	Headline string         `json:"summary"`
	Verdict  compare.Answer `json:"verdict"`
	Tripped  bool           `json:"tripped"`
	// Reasons has one for each function that regressed or, if the verdict is undecided, says why and what would decide it.
	Reasons []string `json:"reasons"`
	// Notes say why other rises do not count, and what could have been seen.
	Notes []string `json:"notes"`
	// Commands explain the regressions, and accept them.
	Commands []string `json:"commands"`
}

// Summarize returns the verdict as plain text.
func Summarize(v compare.Verdict) Summary { return quoter(funcname.Abbreviate).summarize(v, verbatim) }

func verbatim(text string) string { return text }

// Lines returns the headline, the reasons and the notes.
func Lines(v compare.Verdict) []string {
	summary := Summarize(v)
	return slices.Concat([]string{summary.Headline}, summary.Reasons, summary.Notes)
}

// A quoter sets off a name that comes from a log or a user.
type quoter func(name string) string

// byFunction joins the rises of one function in several events or series, if they have one outcome.
func byFunction(rises []*compare.Rise) (groups [][]*compare.Rise) {
	type key struct {
		image, name, reason string
		outcome             compare.Outcome
	}
	places := make(map[key]int)
	for _, r := range rises {
		k := key{path.Base(r.Image), r.Name, r.Reason, r.Outcome}
		if _, ok := places[k]; !ok {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], r)
	}
	return groups
}

// summarize sets off with prose the sentences that come from a user.
func (quote quoter) summarize(v compare.Verdict, prose quoter) Summary {
	summary := Summary{Headline: headline(v), Verdict: v.Answer(), Tripped: v.Tripped(), Reasons: []string{}, Notes: []string{}, Commands: append([]string{}, v.Commands...)}
	var explained, others uint64
	for _, group := range byFunction(v.Rises) {
		switch r := group[0]; {
		case r.Outcome == compare.Regression:
			summary.Reasons = append(summary.Reasons, quote.rise(r)+"."+quote.commits(r.Since)+quote.spread(r)+quote.line(r)+quote.cause(r)+quote.elsewhere(group[1:]))
		case r.Outcome == compare.Undecided && summary.Verdict == compare.AnswerUndecided:
			summary.Reasons = append(summary.Reasons, quote.rise(r)+", but "+Excuse(r, v.Gate)+"."+quote.elsewhere(group[1:]), quote.toDecide(r))
		case r.Outcome == compare.Accepted:
			summary.Notes = append(summary.Notes, quote.rise(r)+". That is accepted: "+prose(strings.TrimSuffix(r.Reason, "."))+"."+quote.elsewhere(group[1:]))
		case explained < mostExplained && r.Share() >= leastExplained:
			explained++
			summary.Notes = append(summary.Notes, quote.rise(r)+", but "+Excuse(r, v.Gate)+".")
		default:
			others++
		}
	}
	if summary.Verdict == compare.AnswerUndecided && (len(v.Limits) > 0 || v.HasUncountedPair()) && len(v.Unjudged) > 0 {
		for _, why := range v.Unjudged {
			summary.Reasons = append(summary.Reasons, "Not judged: "+prose(why.Error())+".")
		}
		summary.Reasons = append(summary.Reasons, "To decide, record what is missing, or select only the events and series that are judged.")
	}
	if others > 0 {
		summary.Notes = append(summary.Notes, view.Plural(others, "smaller rise")+" did not count.")
	}
	for _, s := range v.Limits {
		summary.Notes = append(summary.Notes, quote.detectionLimit(s))
	}
	return summary
}

// elsewhere names a few more events or series in which a function rose.
func (quote quoter) elsewhere(rises []*compare.Rise) string {
	const mostNamed = 3
	if len(rises) == 0 {
		return ""
	}
	var places []string
	for _, r := range rises[:min(len(rises), mostNamed)] {
		places = append(places, quote(r.Event)+" by "+size(r))
	}
	if len(rises) > mostNamed {
		places = append(places, fmt.Sprintf("%d more", len(rises)-mostNamed))
	}
	return " It also rose in " + strings.Join(places, ", and in ") + "."
}

// toDecide says what to record.
func (quote quoter) toDecide(r *compare.Rise) string {
	what := "both sides"
	switch s := r.Since; {
	case r.Turns > 0:
		return "To decide, record more turns, or use a quieter machine."
	case s != nil && s.Commit != "" && s.PreviousCommit != "" && s.Commit != s.PreviousCommit:
		what = quote(ShortCommit(s.PreviousCommit)) + " and " + quote(ShortCommit(s.Commit))
	case s != nil:
		what = "the builds from before and after that night"
	}
	return fmt.Sprintf("To decide, record %s by turns, %d times or more, and give all runs to %s. If the machine's speed is steady, pass %s.",
		what, noise.MinTurns, quote("mkgmon diff"), quote("--quiet-machine"))
}

func (quote quoter) detectionLimit(s compare.DetectionLimit) string {
	text := fmt.Sprintf("The smallest regression that could be seen in %s is +%.0f%% in %s (the costliest), or a new function with %.1f%% of the total.",
		quote(s.Event), s.Rise, quote(s.Function), s.NewShare)
	if s.Uniform == 0 {
		return text + " Normalizing hides a rise of all functions alike."
	}
	return text + fmt.Sprintf(" A rise of all functions alike is a regression from +%.0f%%.", s.Uniform)
}

func headline(v compare.Verdict) string {
	beyond := ""
	if slices.ContainsFunc(v.Rises, func(r *compare.Rise) bool { return r.Outcome == compare.Accepted }) {
		beyond = ", beyond what is accepted"
	}
	if v.HasIgnored {
		beyond += ", apart from the ignored functions"
	}
	switch answer := v.Answer(); {
	case len(v.Limits) == 0 && v.HasUncountedPair():
		return "Undecided: without counts of samples, one pair of runs cannot be judged."
	case len(v.Limits) == 0:
		return "Undecided: there are too few nights to judge."
	case answer == compare.AnswerUndecided && !v.HasUndecidedRise():
		return "Undecided: not everything could be judged."
	case answer == compare.AnswerUndecided:
		return fmt.Sprintf("Undecided: the total rose by more than %.4g%%, but the recordings do not show that the program is the cause.", 100*(v.Gate.Limit()-1))
	case v.Tripped():
		return fmt.Sprintf("The gate trips: %s regressed by more than %g%%.", formatRisen(v.Regressions()), v.Gate.FailOver)
	case answer == compare.AnswerRegression:
		return "A regression shows in " + formatRisen(v.Regressions()) + "."
	case !v.Gate.IsSet:
		return "No regression shows."
	case v.Gate.JudgesTotal && !v.Gate.IsNormalized:
		return fmt.Sprintf("The gate passes: the total did not rise by more than %g%%%s.", v.Gate.FailOver, beyond)
	}
	return fmt.Sprintf("The gate passes: nothing regressed by more than %g%%%s.", v.Gate.FailOver, beyond)
}

func formatRisen(regressions []*compare.Rise) string {
	var parts []string
	if functions := byFunction(slices.DeleteFunc(slices.Clone(regressions), (*compare.Rise).IsTotal)); len(functions) > 0 {
		parts = append(parts, view.Plural(uint64(len(functions)), "function"))
	}
	if slices.ContainsFunc(regressions, (*compare.Rise).IsTotal) {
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
	if r.IsMean {
		text += " in the mean, though not in every run"
	} else if r.Turns > 0 {
		text += fmt.Sprintf(" in the median of %d turns", r.Turns)
	}
	if r.AcceptedPart > 0 {
		text += ", or " + Change(r.Old, r.New) + " without what is accepted"
	} else if isAdjusted(r) {
		text += ", or " + Change(r.Old, r.New) + equallyFast
	}
	return text
}

const equallyFast = " on an equally fast machine"

// isAdjusted reports whether a rise as it was judged differs much from the recorded one.
func isAdjusted(r *compare.Rise) bool {
	const slight = 0.05
	return r.Shown[0] > 0 && r.AcceptedPart == 0 && math.Abs(float64(r.Shown[1])/float64(r.Shown[0])*r.Old/r.New-1) > slight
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
	case compare.UnderTotal:
		return fmt.Sprintf("the total must rise by more than %g%% for it to count", gate.FailOver)
	case compare.Undecided:
		if gate.MinShare != nil && r.Share() < *gate.MinShare {
			return fmt.Sprintf("it must add %.3g%% to count", *gate.MinShare)
		}
		return "a slower machine can do as much"
	case compare.Accepted:
		return "it is accepted: " + r.Reason
	case compare.Moved:
		return "other functions fell, so the work only moved"
	default:
		return ""
	}
}

var longHash = lazy.Regexp(`^[[:xdigit:]]{13,}$`)

// ShortCommit abbreviates a hash as git does, and leaves another name whole.
func ShortCommit(commit string) string {
	const digits = 10
	if longHash().MatchString(commit) {
		return commit[:digits]
	}
	return commit
}

func (quote quoter) commits(s *compare.Step) string {
	name := func(commit string) string { return quote(ShortCommit(commit)) }
	switch {
	case s == nil || s.Commit == "" && s.PreviousCommit == "":
		return ""
	case s.Commit == s.PreviousCommit:
		return " The commit was " + name(s.Commit) + " before and after, so something else changed."
	case s.PreviousCommit == "":
		return " The first bad commit is " + name(s.Commit) + "."
	case s.Commit == "":
		return " The last good commit is " + name(s.PreviousCommit) + "."
	}
	return " The last good commit is " + name(s.PreviousCommit) + ", and the first bad one " + name(s.Commit) + "."
}

func (quote quoter) spread(r *compare.Rise) string {
	switch {
	case r.Spread == nil:
		return ""
	case r.Spread.Image == "":
		return " The rise is spread over functions of several images."
	}
	return fmt.Sprintf(" The rise is spread over several functions, and %.0f%% of it is in %s.", r.Spread.Share, quote(r.Spread.Image))
}

func (quote quoter) line(r *compare.Rise) string {
	if r.Line == nil {
		return ""
	}
	return fmt.Sprintf(" %.0f%% of the rise is on line %s.", r.Line.Share, quote(fmt.Sprintf("%s:%d", path.Base(r.Line.File), r.Line.Number)))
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
	if isAdjusted(r) && c.Old > 0 {
		change += equallyFast
	}
	return fmt.Sprintf(" %.0f%% of the rise is under %s, which with its callees went from %s to %s (%s).", c.Share, under,
		view.Weight(compare.Round(c.Old), r.Unit), view.Weight(compare.Round(c.New), r.Unit), change)
}

// OneLine names the largest regression of a verdict that has one.
func OneLine(v compare.Verdict) string {
	groups := byFunction(v.Regressions())
	r := groups[0][0]
	details := size(r)
	if s := r.Since; s != nil && s.Commit+s.PreviousCommit != "" {
		details += ", " + CommitRange(*s)
	}
	line := runewidth.Truncate(funcname.Abbreviate(r.Name), longestName/2, "…") + " (" + details + ")"
	if len(groups) > 1 {
		line += fmt.Sprintf(" and %d more", len(groups)-1)
	}
	return line
}

// CommitRange formats a step's commits as git takes them.
func CommitRange(s compare.Step) string {
	s.Commit, s.PreviousCommit = ShortCommit(s.Commit), ShortCommit(s.PreviousCommit)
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
