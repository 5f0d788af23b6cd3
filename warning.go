package mkgmon

import (
	"fmt"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A Warning says what a profile lacks, or what in it is in doubt.
type Warning struct {
	Kind WarningKind
	// Path is that of the log or image concerned, if there is one.
	Path string
	// Message is for people, and may change. It can hold any text that the log did.
	Message string
}

func (w Warning) String() string { return w.Message }

// A WarningKind is what a Warning is about. Later releases may add kinds.
type WarningKind string

// The kinds.
const (
	// IncompleteLog is for a log that is cut short or damaged.
	IncompleteLog WarningKind = "incomplete log"
	// LostSamples is for a recording that dropped samples, or was throttled.
	LostSamples WarningKind = "lost samples"
	// NoNames is for an image in a stack whose file was not found, or only that of another build.
	NoNames WarningKind = "no names"
	// UnverifiedNames is for a sampled image whose file the log cannot prove to be the recorded one.
	UnverifiedNames WarningKind = "unverified names"
	// OtherWarning is for all else.
	OtherWarning WarningKind = "other"
)

var logWarningKinds = map[view.LogWarningKind]WarningKind{
	view.Incomplete: IncompleteLog, view.Lost: LostSamples, view.Throttled: LostSamples, view.Skipped: OtherWarning,
}

// Warnings returns what a reader of the profile should know. Some of the kind
// OtherWarning are not stored, so a profile from [Open] lacks them.
func (p *Profile) Warnings() []Warning {
	result := p.result
	var all []Warning
	for _, w := range view.LogWarnings(result.Profile.Logs) {
		all = append(all, Warning{logWarningKinds[w.Kind], w.Path, w.Error()})
	}
	all = append(all, imageWarnings(result.Profile)...)
	for _, w := range result.Profile.ModelWarnings() {
		all = append(all, Warning{Kind: OtherWarning, Message: w.Error()})
	}
	for _, w := range result.Warnings {
		all = append(all, Warning{Kind: OtherWarning, Message: w.Error()})
	}
	for _, e := range result.Entries {
		for _, d := range e.Skipped {
			all = append(all, Warning{Kind: OtherWarning, Message: d.Cause.Error()})
		}
	}
	for _, note := range result.Notes {
		for _, w := range note.Warnings {
			all = append(all, Warning{OtherWarning, note.Path, note.Path + ": " + strings.TrimPrefix(w.Error(), note.Path+": ")})
		}
	}
	return all
}

func imageWarnings(p *profile.Profile) (warnings []Warning) {
	isSampled := make(map[*profile.Image]bool)
	for _, e := range p.Events {
		for _, self := range e.Self {
			isSampled[p.Locations[self.Location].Image] = true
		}
	}
	for _, img := range p.Images {
		switch {
		case !isSampled[img] && !img.LacksFile():
		case !img.Status.Found():
			warnings = append(warnings, Warning{NoNames, img.Path, fmt.Sprintf("%s has no names (%s)", img.Path, img.Status)})
		case img.Status == profile.Unverified:
			warnings = append(warnings, Warning{UnverifiedNames, img.Path, img.Path + " is named from a file that may not be the recorded one"})
		}
	}
	return warnings
}
