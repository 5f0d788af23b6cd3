package compare

import (
	"cmp"
	"slices"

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
	// ForgivesMoves asks that the changes together keep half of the rise.
	ForgivesMoves bool
}

// WithDefaultShare returns the gate with a MinShare, unless it has one.
func (g Gate) WithDefaultShare(percent float64) Gate {
	if g.MinShare == nil {
		g.MinShare = &percent
	}
	return g
}

// An Outcome says whether a rise counts, or else why not.
type Outcome uint8

// The outcomes.
const (
	Regression Outcome = iota
	Moved
	Ignored
	UnderShare
	UnderFailOver
)

// A Rise is a significant rise of a function or of the total.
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
	Net       float64
	IsIgnored bool
	// Since is nil outside a trend.
	Since *Step

	// The gate decides these.
	Outcome  Outcome
	MinShare float64
	// Cause is nil if the stacks do not tell.
	Cause *Cause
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
	case r.Share() < r.MinShare:
		r.Outcome = UnderShare
	case g.ForgivesMoves && !r.IsTotal() && r.Net < (r.New-r.Old)/2:
		r.Outcome = Moved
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
		return max(t.SmallestRise(), t.Old.Weight*g.FailOver/100, oldTotal**g.MinShare/100)
	}
	absent := total
	absent.Old.Weight = 0
	s := DetectionLimit{
		Event: event, Function: function, Rise: 100 * smallest(costliest) / max(costliest.Old.Weight, 1),
		NewShare: 100 * smallest(absent) / oldTotal, Uniform: 100 * smallest(total) / oldTotal,
	}
	if hasFactor {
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
}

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

// Tripped reports whether a gate was set, and a rise counts.
func (v *Verdict) Tripped() bool { return v.Gate.IsSet && len(v.Regressions()) > 0 }
