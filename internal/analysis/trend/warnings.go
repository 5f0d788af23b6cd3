package trend

import (
	"fmt"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
)

func formatNights(n int) string { return view.Plural(uint64(n), "night") }

// A TooYoung warns of a section that cannot be judged yet.
type TooYoung struct {
	Section string
	Nights  int
}

func (w TooYoung) Error() string {
	return fmt.Sprintf("%s has too few nights to find a regression: %d, where it takes %d; the entries of one day are one night",
		w.Section, w.Nights, MinNights)
}

// An Incomplete warns of entries whose costs are understated.
type Incomplete struct {
	Section string
	Nights  int
}

func (w Incomplete) Error() string {
	return fmt.Sprintf("%s: on %s the log was incomplete, which is shown but not judged", w.Section, formatNights(w.Nights))
}

// A Nameless warns of entries in which a change could not be placed.
type Nameless struct {
	Section string
	Nights  int
}

func (w Nameless) Error() string {
	return fmt.Sprintf("%s: on %s, much of the cost has no function names", w.Section, formatNights(w.Nights))
}

// A NewProcessor warns of the first entry from another kind of processor.
type NewProcessor struct {
	Entry    archive.Entry
	From, To []string
}

func (w NewProcessor) Error() string {
	series := ""
	if len(w.Entry.Labels) > 0 {
		series = " of " + w.Entry.Labels.String()
	}
	return fmt.Sprintf("the processor%s changed on %s from %s to %s, on which unchanged code may cost more or less",
		series, dates.Format(w.Entry.Date), strings.Join(w.From, " and "), strings.Join(w.To, " and "))
}

// A MoreGuesses stands for the older warnings about matching.
type MoreGuesses struct{ Count int }

func (w MoreGuesses) Error() string {
	return "images were renamed or replaced " + view.Plural(uint64(w.Count), "time") + " before that"
}

// A NoCause warns that the stacks around a regression could not be read.
type NoCause struct {
	Section string
	Err     error
}

func (w NoCause) Error() string {
	return fmt.Sprintf("%s: a regression is shown without its callers: %v", w.Section, w.Err)
}

func (w NoCause) Unwrap() error { return w.Err }
