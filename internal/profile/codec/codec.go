// Package codec turns a profile into the files of its data folder, and back.
// docs/profile-directory.md describes them. It writes the newest version of the
// format, and reads all.
package codec

import (
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// Version is the version of the format that Encode writes. Version 3 has the
// data of version 2, and differs in gprof's files.
const Version = 3

// Files is the stored form of a profile, less its logs, which the manifest has,
// and its function tables, which the companions have.
type Files struct {
	Version int
	Index   blob.Blob // images, process names, locations, events and threads
	Lines   blob.Blob // the locations' source positions, and the functions' origins
	Events  []EventFiles
}

// EventFiles are nil for an event that kept no sample.
type EventFiles struct {
	Stacks  blob.Blob
	Samples blob.Blob // also nil without a timeline
}

// Encode returns the stored form of p. What is large goes to a temporary file.
func Encode(p *profile.Profile) (Files, error) {
	files := Files{Version: Version, Events: make([]EventFiles, len(p.Events))}
	var spool blob.Spool
	var group errgroup.Group
	group.SetLimit(maxEncoders)
	for i, e := range p.Events {
		if e.Stacks == nil {
			continue
		}
		group.Go(func() (err error) {
			files.Events[i].Stacks, err = encodeStacks(p, e, &spool)
			return err
		})
		if p.Timeline != nil {
			group.Go(func() (err error) {
				files.Events[i].Samples, err = encodeSamples(p, e, &spool)
				return err
			})
		}
	}
	files.Index, files.Lines = blob.Bytes(encodeIndex(p)), blob.Bytes(encodeLines(p))
	err := group.Wait()
	return files, err
}

// Decode returns the profile that files hold. It reads the stacks and each
// image's table once. The profile reads those, and the samples, whenever it needs them.
func Decode(logs []profile.Log, tables []symtab.Loader, files Files) (*profile.Profile, error) {
	p := profile.Profile{Logs: logs}
	if err := decodeIndex(&p, files); err != nil {
		return nil, fmt.Errorf("index: %w", err)
	}
	if len(p.Images) != len(tables) || len(p.Events) != len(files.Events) {
		return nil, fmt.Errorf("the index has %d images and %d events, but the manifest %d and %d",
			len(p.Images), len(p.Events), len(tables), len(files.Events))
	}
	for i, img := range p.Images {
		img.Symbols = tables[i]
	}
	for i, e := range p.Events {
		if err := attach(&p, e, files.Events[i]); err != nil {
			return nil, fmt.Errorf("event %s: %w", e.Name, err)
		}
	}
	locate := (*symtab.Table).Locate
	if files.Version < 3 { // whose gmon files must come out as they were
		locate = (*symtab.Table).LocateUnmoved
	}
	return profile.Restore(p, locate, func(p *profile.Profile) error {
		if err := decodeLines(p, files); err != nil {
			return fmt.Errorf("source lines: %w", err)
		}
		return nil
	})
}

func attach(p *profile.Profile, e *profile.Event, files EventFiles) error {
	if files.Stacks != nil {
		e.Stacks = storedStacks{stackFormatOf(p, e), files.Stacks}
	}
	needsSamples := files.Stacks != nil && p.Timeline != nil
	if needsSamples != (files.Samples != nil) || needsSamples && len(p.Timeline.Threads) == 0 {
		return errSampleCount
	}
	if needsSamples {
		e.Samples = storedSamples{p.Timeline, e, files.Samples}
	}
	return nil
}

// Version 2 adds to version 1, and changes nothing else:
//
//   - a file of samples for each event, and the timeline's column in the index
//   - each event's CPU model
//   - the origins of functions, inlined or not, and their two columns in the lines
const (
	indexColumnsInVersion1 = columnTimeline
	lineColumnsInVersion1  = columnFunctions
)

func (f Files) isVersion1() bool { return f.Version == 1 }
