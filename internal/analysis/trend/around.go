package trend

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/archive"
)

// Around returns the entries on either side of a series' step, which has the date of one of its
// changes or rises. They are the nearest of the two levels that prune has left their stacks.
func (s *Section) Around(f *Series, date string) (pair [2]archive.Entry, ok bool) {
	var nights [][]int
	var first int
	if i := slices.IndexFunc(f.Changes(), func(c Change) bool { return c.Date == date }); i >= 0 {
		nights, first = s.Nights[f.Fit.Levels[i].From:f.Fit.Levels[i+1].To], f.Fit.Changes[i].Entry
	} else if f == s.Total && s.undecided != nil {
		nights, first = s.Nights, s.Nights[s.undecidedNight][0]
	}
	whole := slices.DeleteFunc(slices.Concat(nights...), func(i int) bool { return s.Entries[i].IsPruned() })
	at, _ := slices.BinarySearch(whole, first)
	if at == 0 || at == len(whole) {
		return pair, false
	}
	return [2]archive.Entry{s.Entries[whole[at-1]], s.Entries[whole[at]]}, true
}
