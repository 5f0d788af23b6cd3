package view

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/process"
)

// Count formats a count for people.
func Count(n uint64) string { return humanize.Comma(int64(min(n, math.MaxInt64))) }

// Plural formats a count and a noun that takes an s.
func Plural(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Weight formats a weight in its unit.
func Weight(weight uint64, unit process.Unit) string {
	const shortEnough = 10_000_000
	switch {
	case weight == 0:
		return "0"
	case unit == process.Nanoseconds && weight >= uint64(time.Second):
		return humanize.Commaf(math.Round(float64(weight)/1e6)/1e3) + " s"
	case unit == process.Nanoseconds:
		return rounded(float64(weight)/1e9, "s")
	case weight < shortEnough:
		return Count(weight)
	}
	return rounded(float64(weight), "")
}

// rounded is humanize.SIWithDigits, which would cut 209.999 off at 209.99.
func rounded(value float64, unit string) string {
	value, prefix := humanize.ComputeSI(value)
	return humanize.Ftoa(math.Round(100*value)/100) + " " + prefix + unit
}

// Share returns part as a percentage of whole, or 0 if that is 0.
func Share(part, whole uint64) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

// Percent formats part as a percentage of whole.
func Percent(part, whole uint64) string { return fmt.Sprintf("%.2f%%", Share(part, whole)) }

// Change formats the relative change from one weight to another.
func Change(from, to uint64) string {
	switch {
	case from == to:
		return "0%"
	case from == 0:
		return "new"
	case to == 0:
		return "gone"
	}
	return fmt.Sprintf("%+.1f%%", Share(to, from)-100)
}

// Cost formats a number of samples and, where that says more, their weight.
func Cost(c profile.Cost, unit process.Unit) string {
	if unit == process.Samples || unit == "" {
		return Plural(c.Samples, "sample")
	}
	return Plural(c.Samples, "sample") + ", " + Amount(c.Weight, unit)
}

// Amount is Weight with the unit's name, where Weight gives none.
func Amount(weight uint64, unit process.Unit) string {
	if unit == process.Nanoseconds || unit == process.Samples {
		return Weight(weight, unit)
	}
	return strings.TrimSpace(Weight(weight, unit)) + " " + string(unit)
}
