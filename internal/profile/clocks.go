package profile

import "github.com/mkgmon/mkgmon/process"

// IsCPUClock reports whether an event is one of perf's for time on the CPU.
func IsCPUClock(name string, unit process.Unit) bool {
	return EventMatches([]string{"cpu-clock", "task-clock"}, name) && unit == process.Nanoseconds
}
