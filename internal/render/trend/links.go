package trend

import (
	"crypto/sha256"
	"fmt"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
)

// A StepKey names a step of a function, or of the total, in the section that has a title.
type StepKey struct{ Section, Image, Function, Date string }

// KeyOf returns the step with which a rise began.
func KeyOf(r *compare.Rise) StepKey { return StepKey{r.Event, r.Image, r.Name, r.Since.Date} }

// Plot names the step's plot in a URL: briefly, and such that a link still holds on tomorrow's page.
func (k StepKey) Plot() string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", k.Section, k.Image, k.Function)))
}

// Links are the pages that explain a step, or "".
type Links struct {
	Difference string `json:"difference,omitempty"`
	Lines      string `json:"lines,omitempty"`
}
