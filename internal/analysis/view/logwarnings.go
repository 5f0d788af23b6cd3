package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// A LogWarningKind is a way in which a log can lack samples.
type LogWarningKind uint8

// The kinds.
const (
	Incomplete LogWarningKind = iota
	Lost
	Throttled
	Skipped
)

// A LogWarning says what a log lacks.
type LogWarning struct {
	Path    string
	Kind    LogWarningKind
	message string
}

func (w LogWarning) Error() string { return w.message }

// LogWarnings returns what the logs of a profile lack.
func LogWarnings(logs []profile.Log) (warnings []LogWarning) {
	for _, log := range logs {
		add := func(kind LogWarningKind, format, detail string) {
			warnings = append(warnings, LogWarning{log.Path, kind, fmt.Sprintf(format, log.Path, detail)})
		}
		if !log.Complete {
			add(Incomplete, "%s is incomplete: %s; every whole record before that is counted", log.Fault)
		}
		var lost []string
		if log.LostRecords > 0 {
			lost = append(lost, Plural(log.LostRecords, "record"))
		}
		if log.LostSamples > 0 {
			lost = append(lost, Plural(log.LostSamples, "sample"))
		}
		if lost != nil {
			add(Lost, "%s: the recording lost %s; use a larger buffer or a lower rate", strings.Join(lost, " and "))
		}
		if log.Throttles > 0 {
			add(Throttled, "%s: the kernel throttled sampling %s, so costs are understated; use a lower rate", Plural(log.Throttles, "time"))
		}
		if len(log.Skipped) > 0 {
			add(Skipped, "%s: records skipped: %s", Counts(log.Skipped))
		}
	}
	return warnings
}

// Counts formats counts by reason.
func Counts(counts map[string]uint64) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, Count(counts[reason])+" "+reason)
	}
	return strings.Join(parts, ", ")
}
