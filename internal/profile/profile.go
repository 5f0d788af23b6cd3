// Package profile holds the result of a conversion: exact counts by event and
// stack, and the names that go with them. Every command after convert works on
// a Profile, never on gmon files or binaries.
//
// A Profile is always canonical: equal contents give equal order, and so equal
// bytes when stored. One comes from a [Builder], from [Restore], or from other
// profiles, and is never changed afterwards.
package profile

import (
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/process"
)

// A Profile is the samples of one or more logs.
type Profile struct {
	Logs      []Log
	Images    []*Image   // by path, then build; some may be seen only as callers
	Locations []Location // by image, then offset
	Comms     []string   // process names, sorted
	Events    []*Event   // by name, then unit
	Timeline  *Timeline  // nil if it has none
	Excerpts  []Excerpt  // the kept code and source, by name

	// Functions has each function that a location is in.
	Functions []*Function
}

// A Log describes one input of the profile.
type Log struct {
	Path     string `json:"path"`
	Kind     string `json:"kind"` // "perf", "pmclog", Gmon, Pprof or Folded
	Complete bool   `json:"complete"`
	// Fault says where and why an incomplete log ends.
	Fault string `json:"fault,omitempty"`
	// Recorded is when recording began, in UTC, if the log says.
	Recorded time.Time `json:"recorded,omitzero"`
	// Host, CPU and KernelRelease describe the recording machine, if the log does.
	// CPU identifies the processor's model.
	Host          string `json:"host,omitempty"`
	CPU           string `json:"cpu,omitempty"`
	KernelRelease string `json:"kernel_release,omitempty"`
	LostRecords   uint64 `json:"lost_records"`
	LostSamples   uint64 `json:"lost_samples"`
	// FilterDrops counts the samples that the recorder was asked to leave out.
	FilterDrops uint64            `json:"dropped_by_filter,omitempty"`
	Throttles   uint64            `json:"throttles"`
	Skipped     map[string]uint64 `json:"skipped_records,omitempty"`
	// NoLines reports that source lines were not asked for.
	NoLines bool `json:"no_lines,omitempty"`
	// Counters say how each event was recorded, by its name. A sum in format 1 or 2 may have none.
	Counters map[string][]Counter `json:"counters,omitempty"`
}

// A Counter is one recording of an event; see process.Counter. A log has several
// of an event that was in several groups.
type Counter struct {
	Mode    string        `json:"mode,omitempty"`
	Group   int           `json:"group,omitempty"`
	Enabled time.Duration `json:"enabled_ns,omitempty"`
	Running time.Duration `json:"running_ns,omitempty"`
}

// CountersOf returns those of an event of the profile.
func (l *Log) CountersOf(event string) []Counter {
	if plain, _, hasModel := strings.Cut(event, modelSeparator); hasModel && l.Counters[event] == nil {
		return l.Counters[plain]
	}
	return l.Counters[event]
}

// AssumeCounter notes that the log has an event, of whose recording nothing is known.
func (l *Log) AssumeCounter(event string) {
	if l.Counters == nil {
		l.Counters = make(map[string][]Counter)
	}
	l.Counters[event] = []Counter{{}}
}

// Status says how far an image's names can be trusted. When profiles of one
// build are merged, the best holds.
type Status uint8

// The statuses. The values are stored in profiles.
const (
	Missing    Status = iota // no file was found
	Mismatch                 // the only files found are not the recorded one
	Verified                 // names come from a file with the recorded build ID
	Unverified               // names come from a file that the log cannot vouch for
)

func (s Status) String() string {
	return [...]string{"missing", "mismatch", "verified", "unverified"}[s]
}

// Found reports whether the image's names come from a file.
func (s Status) Found() bool { return s >= Verified }

// better returns the status that says more for the names.
func (s Status) better(other Status) Status {
	if s == Verified || other == Verified {
		return Verified
	}
	return max(s, other)
}

// An Image is one build of an executable, a library, the kernel and so on.
type Image struct {
	Kind    image.Kind
	Path    string
	File    string // the recorded file of a kernel or module, if any
	BuildID string
	System  string // as in process.Recording
	Status  Status
	// Inferred reports that some of its samples were in anonymous memory that
	// was taken for a copy of its code.
	Inferred bool
	// NamesOnly reports that its input named functions and gave no addresses. Its
	// table and its addresses are made up, and mean nothing in another profile.
	NamesOnly bool
	// Symbols loads its table of functions; see Table.
	Symbols symtab.Loader
	// Origins has where functions of that table are declared, by their Vaddr. A
	// draft may have any; a profile keeps those that a location is in.
	Origins map[uint64]Origin

	// The rest describes that table, and is ignored in a Draft.
	Target    symtab.Target
	FuncCount int
	IsGo      bool
	CodeEnd   uint64 // the end of its last function
	// Trimmed, if set, is all of it that a profile directory keeps: little more than the functions that a location is in.
	Trimmed *symtab.Table
}

// A LocationID is an index in Profile.Locations.
type LocationID uint32

// The reasons for which a location has no image.
const (
	NoMapping          = "no_mapping"
	LibrariesNotLogged = "mappings_not_logged"
	Guest              = "guest"
	Hypervisor         = "hypervisor"
	UnknownMode        = "unknown_cpu_mode"
	// Filtered samples have no location; see Event.Filtered.
	Filtered = "filtered"
	// Truncated is the outermost frame of a stack that could not be followed
	// to its end. It is never the sampled frame.
	Truncated = "truncated"
)

// A Location is one instruction. A caller's location is its return address
// less one, which lies within the call.
type Location struct {
	Image  *Image // nil if the address is in no image
	Reason string // why Image is nil
	Anchor image.Anchor
	Offset uint64
	// Lines is the source position, innermost first: one entry for each inlined
	// function, then one for Func itself. It is empty if unknown.
	Lines []Line

	// The rest follows from the image's table.
	Func  *Function // never nil
	Vaddr uint64    // the link-time address, or the offset if that is unknown
}

// A Line is a position in the source of a function.
type Line struct {
	// Inlined is the function's name, not demangled, or "" for Location.Func.
	Inlined string
	File    string
	Number  uint32
	// Origin is that of the inlined function. It is zero if Inlined is "".
	Origin Origin
}

// An Origin is where a function is declared, which tells two of one name apart.
// Either part is zero if unknown. A symbol table gives only a file's base name.
type Origin struct {
	File      string
	StartLine uint32
}

// A Function is a symbol of an image. All the nameless code of an image is one
// function named symtab.Unknown, and so is all code outside any image.
type Function struct {
	ID    int    // index in Profile.Functions
	Name  string // not demangled
	Image *Image // nil for code in no image, and for "[truncated]"
	Origin
	// Namesake is 0 if no other function of the image has its name, sampled or
	// not. Otherwise it is its rank by address among those, from 1.
	Namesake int
	// Vaddr and Size are the link-time extent. Size is 0 for nameless code.
	Vaddr, Size uint64
}

// ImagePath returns the path of the function's image, or symtab.Unknown.
func (f *Function) ImagePath() string {
	if f.Image == nil {
		return symtab.Unknown
	}
	return f.Image.Path
}

// Cost is a number of samples and the sum of their periods.
type Cost struct{ Samples, Weight uint64 }

// Add adds other to c.
func (c *Cost) Add(other Cost) {
	c.Samples += other.Samples
	c.Weight += other.Weight
}

// An Event holds the samples of one counter.
type Event struct {
	Name string
	Unit process.Unit // of weights
	// CPUModel is set if the log gives the event only as a number, which stands
	// for another event on another model.
	CPUModel string
	// Period is the period of every kept sample, or 0 if they may differ.
	Period uint64
	// Stacks holds every kept sample, also those in no image. A sample without
	// a call chain is a stack of one frame. It is nil if none was kept.
	Stacks     Stacks
	StackCount int
	// Samples is the event's part of the timeline; see EachSample.
	Samples Samples
	// Filtered is what the user's filters left out.
	Filtered Cost
	// Branches are the taken branches that may be calls, by From and then To.
	Branches []Branch
	// Truncated counts the samples whose stack ends early, by cause.
	Truncated map[string]uint64
	// Calls are those that the program itself counted, by From and then To.
	Calls []Call
	// Uncounted reports an input that has only times, bytes or the like. Its
	// samples are its records or its values, and say nothing of sampling error.
	Uncounted bool

	// Self is the cost of each sampled location, in order.
	Self []SelfCost
}

// SelfCost is the cost of the samples taken at one location.
type SelfCost struct {
	Location LocationID
	Cost
}

// A Branch is a jump that a branch stack recorded. Each time that it appears
// costs as much as the sample that carried it.
type Branch struct {
	From, To LocationID
	Cost
}

// Kept returns the cost of the samples that were not filtered out.
func (e *Event) Kept() Cost {
	var sum Cost
	for _, s := range e.Self {
		sum.Add(s.Cost)
	}
	return sum
}

// Total returns the cost of all the event's samples.
func (e *Event) Total() Cost {
	sum := e.Kept()
	sum.Add(e.Filtered)
	return sum
}
