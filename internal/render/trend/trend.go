// Package trend shows the self cost of functions over an archive's entries.
package trend

import (
	"regexp"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

// A Filter says which functions are shown. It does not bear on the verdict.
type Filter struct {
	// Limit is the most of each section, or 0 for all.
	Limit int
	// Match, unless it is nil, must match their names.
	Match *regexp.Regexp
	// LimitAdvice says how to see the functions past the limit.
	LimitAdvice string
}

func (f Filter) matching(s *trend.Section) []*trend.Series {
	if f.Match == nil {
		return s.Functions
	}
	return slices.DeleteFunc(slices.Clone(s.Functions), func(series *trend.Series) bool { return !f.Match.MatchString(series.Name) })
}

// Shown returns the total, every function that stands risen, and others up to the limit, with a note on the rest.
func (f Filter) Shown(s *trend.Section) ([]*trend.Series, string) {
	functions, limit := f.matching(s), f.Limit
	for limit > 0 && limit < len(functions) && functions[limit].Rise() != nil {
		limit++
	}
	functions, omitted := view.Limit(functions, limit)
	return append([]*trend.Series{s.Total}, functions...), table.More(omitted, f.LimitAdvice)
}
