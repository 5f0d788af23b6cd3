package process

import (
	"fmt"
	"slices"
	"time"
)

// A Recording is what a log says about itself. A reader fills it in as it
// goes: it is complete only after the last event.
type Recording struct {
	// System is "linux" or "freebsd".
	System string
	// Arch, Host and Release are as uname prints them, or "" if not recorded.
	Arch, Host, Release string
	// CPU identifies the processor, such as "GenuineIntel-6-55-4", or is "".
	CPU string
	// Start is when recording began, or the zero time if the log does not say.
	Start time.Time
	// TicksPerSecond is the rate at which Event.Time counts. It is 0 if the log
	// cannot tell how far apart its samples are.
	TicksPerSecond uint64
	// Monotonic reports that event times are nanoseconds of CLOCK_MONOTONIC.
	Monotonic bool
	// Counters are the things that were counted, indexed by Event.Counter.
	Counters []Counter
	// CPUModels has the processor's model under the name of each counter that the
	// log gives only as a number, which stands for another event on another model.
	CPUModels map[string]string
	// BuildIDs are the IDs that the recorder read from files after the run, by
	// image.Identity.Path. An ID in a mapping record is better evidence.
	BuildIDs map[string][]string
	// KernelRef is the symbol that the kernel's addresses are measured from, and
	// KernelRefAddr its run-time address, or 0 if that was hidden.
	KernelRef     string
	KernelRefAddr uint64
	// LibrariesNotLogged reports a format that has no record of shared libraries.
	LibrariesNotLogged bool

	// LostRecords and LostSamples were dropped while recording. The two can
	// describe the same loss, so they are not to be added.
	LostRecords, LostSamples uint64
	// FilterDrops counts the samples that the recorder was asked to leave out,
	// as by a BPF filter. They are no loss.
	FilterDrops uint64
	// Throttles counts the times that the kernel paused sampling.
	Throttles uint64
	// Skipped counts records that were read but could not be used, by reason.
	Skipped map[string]uint64
	// Warnings say what else about the log may make its profile incomplete.
	Warnings []string
}

// maxWarnings keeps a log from filling the memory, or the screen, with them.
const maxWarnings = 100

// Warn adds a warning, unless it is there already.
func (r *Recording) Warn(text string) {
	if len(r.Warnings) < maxWarnings && !slices.Contains(r.Warnings, text) {
		r.Warnings = append(r.Warnings, text)
	}
}

// Skip counts a record that could not be used.
func (r *Recording) Skip(reason string) {
	if r.Skipped == nil {
		r.Skipped = make(map[string]uint64)
	}
	r.Skipped[reason]++
}

// A Counter is a sampled hardware or software event.
type Counter struct {
	Name string
	Unit Unit
	// Mode is "u" or "k" if it counts only user or kernel code, and else "".
	Mode string
	// Group, unless it is 0, is shared by counters that always count at the same times.
	Group int
	// Enabled is how long it was meant to count, and Running how long it did, which
	// is less if counters were multiplexed. Both are 0 if the log does not say.
	Enabled, Running time.Duration
}

// Unit is what the Period of a counter's samples is measured in.
type Unit string

// The units.
const (
	Nanoseconds Unit = "nanoseconds"
	Events      Unit = "events"
	Samples     Unit = "samples" // the log has no rate, so every period is 1
)

// A DamageError ends a log that is cut short, unfinished or damaged. A reader
// returns it in place of io.EOF, after every event that came before the fault.
type DamageError struct {
	File   string // the part of a log that has several files, else ""
	Record int64  // counted from 1
	Offset int64
	Cause  string
}

func (e *DamageError) Error() string {
	where := fmt.Sprintf("record %d at offset %#x: %s", e.Record, e.Offset, e.Cause)
	if e.File != "" {
		return e.File + ": " + where
	}
	return where
}
