package compare

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/base/errlist"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Lines sets one function's lines side by side, for each event in which it has samples.
// options names the function, and says where a run of a side has its source and code.
func (d *Diff) Lines(options func(side int, run string, p *profile.Profile) annotate.Options) (comparisons []*annotate.Comparison, warnings []error, err error) {
	var absent error
	all := slices.Clone(d.Warnings)
	for _, e := range d.Events {
		var runs [2][]annotate.Run
		for side, parts := range d.Parts(e) {
			for _, part := range parts {
				runs[side] = append(runs[side], annotate.Run{Open: part.Open, Scale: part.Scale, Options: func(p *profile.Profile) annotate.Options {
					return options(side, part.Name, p)
				}})
			}
		}
		c, err := annotate.Compare(runs)
		if annotate.IsAbsent(err) {
			absent = cmp.Or(absent, err)
			continue
		} else if err != nil {
			return nil, nil, err
		}
		comparisons, all = append(comparisons, c), append(all, c.Warnings...)
	}
	if len(comparisons) == 0 {
		return nil, nil, absent
	}
	for _, warning := range all {
		if _, isOfStacks := errors.AsType[UnlikeStacks](warning); !isOfStacks {
			warnings = errlist.AppendNew(warnings, warning)
		}
	}
	return comparisons, warnings, nil
}
