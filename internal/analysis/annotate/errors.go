package annotate

import (
	"fmt"
	"strings"
)

// A Candidate is a function that a name might mean.
type Candidate struct{ Function, Image string }

func formatCandidates(candidates []Candidate) string {
	const most = 10
	var names []string
	for _, c := range candidates[:min(most, len(candidates))] {
		names = append(names, fmt.Sprintf("'%s' in %s", c.Function, c.Image))
	}
	if len(candidates) > most {
		names = append(names, fmt.Sprintf("and %d more", len(candidates)-most))
	}
	return strings.Join(names, ", ")
}

// A NotFoundError says that no sampled function has a name.
type NotFoundError struct {
	Name    string
	Similar []Candidate // the busiest first
}

func (e *NotFoundError) Error() string {
	message := fmt.Sprintf("no stack has a function named %q", e.Name)
	if len(e.Similar) > 0 {
		message += "; the nearest are " + formatCandidates(e.Similar)
	}
	return message
}

// An UnsampledError says that a function has only other samples than the chosen ones.
type UnsampledError struct{ Function string }

func (e *UnsampledError) Error() string {
	return "none of the chosen samples is in or below " + e.Function
}

// An AmbiguousError says that several functions have a name.
type AmbiguousError struct {
	Name       string
	Candidates []Candidate // the busiest first
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%q could be %d functions: %s", e.Name, len(e.Candidates), formatCandidates(e.Candidates))
}

// A NoLinesWarning says that the profile has no source position in a function.
type NoLinesWarning struct{ Function string }

func (w *NoLinesWarning) Error() string { return "the profile has no source lines for " + w.Function }

// A NoSourceWarning names the source files that are shown without their text.
type NoSourceWarning struct {
	Files []string
	Cause error // for the first
}

func (w *NoSourceWarning) Error() string {
	message := fmt.Sprintf("no source text for %s: %v", w.Files[0], w.Cause)
	if len(w.Files) > 1 {
		message += fmt.Sprintf("; nor for %d more files", len(w.Files)-1)
	}
	return message
}

// A ChangedSourceWarning says that a file does not fit the profile.
type ChangedSourceWarning struct {
	Path     string
	Evidence string
	Certain  bool
}

func (w *ChangedSourceWarning) Error() string {
	if w.Certain {
		return fmt.Sprintf("%s is not the source that was built: %s", w.Path, w.Evidence)
	}
	return fmt.Sprintf("%s may not be the source that was built: %s", w.Path, w.Evidence)
}

// A NoCodeWarning says why some machine code was not kept.
type NoCodeWarning struct{ Cause error }

func (w *NoCodeWarning) Error() string { return "not all code is kept: " + w.Cause.Error() }

// A PairedByDistanceWarning says that a side of a comparison lacks its source.
type PairedByDistanceWarning struct{ Function string }

func (w *PairedByDistanceWarning) Error() string {
	return "the sources of both sides are not at hand, so the lines of " + w.Function +
		" are paired by their distance from its first, which is wrong below a line that was added or removed"
}
