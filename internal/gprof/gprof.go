// Package gprof makes the files that gprof reads from a profile. Each event has
// a gmon file, with a histogram and call arcs, for the whole program and for each image.
package gprof

import (
	"fmt"

	"github.com/mkgmon/mkgmon/gmon"
)

// Options say how gmon files are written. The zero value is the default.
type Options struct {
	// CountSamples makes every sample count 1, at rate 1, whatever its event.
	CountSamples bool
	BSD          bool
	WideCounters bool // with BSD
}

// A Loss is a warning that a gmon file lacks something that the profile has.
type Loss struct {
	File  string
	Cause Cause
	// Lost is how many of Counts are missing, unless the cause is TooManyArcs.
	Lost   uint64
	Counts string
}

// A Cause is a limit of the gmon formats, or of gprof.
type Cause int

// The causes.
const (
	TooManyArcs Cause = iota
	NarrowCounters
	HugeCount
	ScatteredCode
)

func (l *Loss) Error() string {
	if l.Cause == TooManyArcs {
		return fmt.Sprintf("%s has no call graph, since it would take more than %d arcs", l.File, maxArcs)
	}
	cause := [...]string{
		NarrowCounters: "its 16-bit counters saturate at 65535",
		HugeCount:      "gprof holds at most 2^32 in one counter",
		ScatteredCode:  "its code is too far apart for one BSD histogram",
	}[l.Cause]
	return fmt.Sprintf("%s lost %d %s, though the manifest is exact: %s", l.File, l.Lost, l.Counts, cause)
}

// Write writes the file at path. If it lacks something, a Loss says so, and calls it name.
func (h *Histogram) Write(path, name string) (*Loss, error) {
	lost, err := gmon.WriteFile(path, &h.file)
	return h.loss(name, lost), err
}

// Encode is Write to memory.
func (h *Histogram) Encode(name string) ([]byte, *Loss, error) {
	data, lost, err := gmon.Encode(&h.file)
	return data, h.loss(name, lost), err
}

func (h *Histogram) loss(name string, lost uint64) *Loss {
	if lost == 0 && !h.tooManyArcs {
		return nil
	}
	loss := &Loss{File: name, Cause: NarrowCounters, Lost: lost, Counts: h.scale.countsAre()}
	switch bins := h.file.Bins; {
	case lost == 0:
		loss.Cause = TooManyArcs
	case h.file.Format == gmon.GNU:
		loss.Cause = HugeCount
	case bins[0].Vaddr < h.file.Low || bins[len(bins)-1].Vaddr >= h.file.High:
		loss.Cause = ScatteredCode
	}
	return loss
}
