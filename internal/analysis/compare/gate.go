package compare

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/noise"
	"github.com/mkgmon/mkgmon/process"
)

// DefaultMinShare is the part of the total, in percent, that a rise must have.
// Below it lie the garbage collectors and allocators whose cost doubles by chance.
const DefaultMinShare = 4.0

// A Gate says which significant rises count as regressions.
type Gate struct {
	// IsSet makes a regression trip the gate. Otherwise it is only reported.
	IsSet bool
	// FailOver is the percentage by which a cost must rise.
	FailOver float64
	// MinShare is the percentage of the old total that the rise must be, or nil for the default.
	MinShare *float64
	// JudgesTotal counts a function's rise only if the total rose with it.
	JudgesTotal bool
	// FailsUndecided asks for the status of a regression where the verdict is undecided.
	FailsUndecided bool
	// IsNormalized says that the totals were made equal, and so tell nothing.
	IsNormalized bool

	hasDefaultShare bool
}

// WithDefaultShare returns the gate with a MinShare, unless it has one.
func (g Gate) WithDefaultShare(percent float64) Gate {
	if g.MinShare == nil {
		g.MinShare, g.hasDefaultShare = &percent, true
	}
	return g
}

// Limit returns the ratio that the recorded total may reach. Without a gate it is what machines drift by.
func (g Gate) Limit() float64 {
	if !g.IsSet {
		return noise.Drift
	}
	return 1 + g.FailOver/100
}

// totalShare returns the percentage that the total must gain for a function's rise to count.
// A MinShare of the user's own takes its place.
func (g Gate) totalShare() float64 {
	if g.JudgesTotal && g.hasDefaultShare && !g.IsNormalized {
		return g.FailOver
	}
	return 0
}

// An Outcome says whether a rise counts, or else why not.
type Outcome uint8

// The outcomes.
const (
	Regression Outcome = iota
	// Undecided is for a total that rose over the limit, by the program's doing or the machine's.
	Undecided
	// Accepted is for a step in a trend that the user has accepted.
	Accepted
	UnderTotal
	Moved
	Ignored
	UnderShare
	UnderFailOver
)

// A Rise is a significant rise of a function or of the total, or an undecided one.
type Rise struct {
	// Event names the event and, in a trend, the series.
	Event string
	Unit  process.Unit
	// Function has no image, and TotalName, for the total.
	match.Function
	// Old and New are weights with the machine factor divided out.
	Old, New float64
	// Shown are the two as a table has them: in a diff, with the factor left in.
	Shown [2]uint64
	// OldTotal is the weight of all functions.
	OldTotal float64
	// Net is by how much the changes together raised the total.
	Net float64
	// TotalAtMost is the most by which the total may have risen, within the noise.
	TotalAtMost float64
	IsIgnored   bool
	// Turns counts those of which a rise of the total is the median, or is 0.
	Turns int
	// IsMean reports a rise of the mean total that neither the median turn nor the fastest runs show.
	IsMean bool
	// Since is nil outside a trend.
	Since *Step
	// Entries are the IDs of a whole entry from before a trend's rise and of one since, if there are such.
	Entries [2]string
	// Reason is why the rise is Accepted.
	Reason string
	// AcceptedPart is the weight that Shown has and New has not, since it is accepted.
	AcceptedPart float64

	// The gate decides these.
	Outcome  Outcome
	MinShare float64
	// Cause is nil if the stacks do not tell.
	Cause *Cause
	// Line is nil unless one holds most of a function's rise.
	Line *annotate.RisenLine
	// Spread is set for a rise of the total of which no function holds most.
	Spread *Spread
}

// A Step is when a cost changed. A commit is empty if unknown.
type Step struct{ Date, Commit, PreviousCommit string }

// TotalName is what messages call the sum of all functions.
const TotalName = "the total"

// IsTotal reports whether the rise is that of all functions.
func (r *Rise) IsTotal() bool { return r.Image == "" }

// Share returns the rise as a percentage of the old total.
func (r *Rise) Share() float64 { return 100 * (r.New - r.Old) / max(r.OldTotal, 1) }

// Judge sets the outcome of a rise. The gate must have a MinShare.
func (g Gate) Judge(r *Rise) {
	r.MinShare = *g.MinShare
	switch {
	case r.IsIgnored:
		r.Outcome = Ignored
	case r.New <= r.Old*(1+g.FailOver/100):
		r.Outcome = UnderFailOver
	case r.Share() < r.MinShare && (!r.IsTotal() || !g.hasDefaultShare):
		r.Outcome = UnderShare
	case g.JudgesTotal && !r.IsTotal() && r.Net < (r.New-r.Old)/2:
		r.Outcome = Moved
	case g.totalShare() > 0 && !r.IsTotal() && r.TotalAtMost <= r.OldTotal*g.totalShare()/100:
		r.Outcome = UnderTotal
	default:
		r.Outcome = Regression
	}
}

// A DetectionLimit is the smallest regressions that could have been seen in one event, in percent.
type DetectionLimit struct {
	Event string
	// Rise is that of Function, the costliest.
	Function string
	Rise     float64
	// NewShare is the part of the total that a new function must have.
	NewShare float64
	// Uniform is the rise of all functions alike, or 0 if none would show.
	Uniform float64
}

// DetectionLimit takes the tests of the costliest function and of the total. The gate must have a MinShare.
func (g Gate) DetectionLimit(event, function string, costliest, total noise.Test, hasFactor bool) DetectionLimit {
	oldTotal := max(total.Old.Weight, 1)
	smallest := func(t noise.Test) float64 {
		return max(t.SmallestRise(), t.Old.Weight*g.FailOver/100, oldTotal*max(*g.MinShare, g.totalShare())/100)
	}
	absent := total
	absent.Old.Weight = 0
	s := DetectionLimit{
		Event: event, Function: function, Rise: 100 * smallest(costliest) / max(costliest.Old.Weight, 1),
		NewShare: 100 * smallest(absent) / oldTotal, Uniform: 100 * smallest(total) / oldTotal,
	}
	if g.IsNormalized {
		s.Uniform = 0
	} else if hasFactor {
		s.Uniform = max(s.Uniform, 100*(noise.MachineLimit-1))
	}
	return s
}

// A Verdict is what a gate made of a comparison.
type Verdict struct {
	Gate Gate
	// Rises has the regressions first, the largest first.
	Rises []*Rise
	// Limits has one for each event that could be judged.
	Limits []DetectionLimit
	// Unjudged says of each event or series that was given, and not judged, why not.
	Unjudged []error
	// HasIgnored reports that the totals are without some functions.
	HasIgnored bool
	// Commands are those that explain the regressions, and that accept them. The caller knows them.
	Commands []string
}

// NewVerdict returns the verdict before anything is judged.
func NewVerdict(o Options) Verdict { return Verdict{Gate: o.Gate, HasIgnored: len(o.Ignore) > 0} }

// Add adds judged rises.
func (v *Verdict) Add(rises ...*Rise) {
	v.Rises = append(v.Rises, rises...)
	slices.SortStableFunc(v.Rises, func(a, b *Rise) int {
		return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(rank(b), rank(a)))
	})
}

// rank puts the total after a function that is most of its rise.
func rank(r *Rise) float64 {
	if r.IsTotal() {
		return r.Share() / 2
	}
	return r.Share()
}

// Regressions returns the rises that count.
func (v *Verdict) Regressions() []*Rise {
	return slices.DeleteFunc(slices.Clone(v.Rises), func(r *Rise) bool { return r.Outcome != Regression })
}

// HasUncountedPair reports whether an event is unjudged for want of counts.
func (v *Verdict) HasUncountedPair() bool {
	_, has := errors.AsType[UncountedPair](errors.Join(v.Unjudged...))
	return has
}

// Tripped reports whether a gate was set, and a rise counts.
func (v *Verdict) Tripped() bool { return v.Gate.IsSet && v.Answer() == AnswerRegression }

// An Answer is a verdict in one word.
type Answer string

// The answers. A pass asserts that no total rose by more than the gate's limit.
const (
	AnswerRegression Answer = "regression"
	AnswerUndecided  Answer = "undecided"
	AnswerPass       Answer = "pass"
)

// HasUndecidedRise reports whether the most that was found is a total that rose over the limit.
func (v *Verdict) HasUndecidedRise() bool { return len(v.Rises) > 0 && v.Rises[0].Outcome == Undecided }

// Answer is undecided too if nothing could be judged or, under a gate, not everything.
func (v *Verdict) Answer() Answer {
	switch {
	case len(v.Rises) > 0 && v.Rises[0].Outcome == Regression:
		return AnswerRegression
	case v.HasUndecidedRise(), len(v.Limits) == 0, v.Gate.IsSet && len(v.Unjudged) > 0:
		return AnswerUndecided
	}
	return AnswerPass
}
