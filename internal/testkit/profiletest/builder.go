// Package profiletest builds synthetic profiles for tests.
package profiletest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// A Builder collects stacks. Its methods return it, so that calls chain.
type Builder struct {
	draft  profile.Draft
	tables map[*profile.Image]*symtab.Table
	frames map[string]profile.LocationID
	stacks []eventStack
	comm   uint32

	threads []profile.Thread
	cpu     int32
}

type eventStack struct {
	profile.Stack
	event int
	at    *profile.Moment
}

const funcSize = 0x100

// New returns a Builder for the process "app" and the event "cpu-clock" at 1000 Hz.
func New() *Builder {
	b := &Builder{cpu: -1, tables: make(map[*profile.Image]*symtab.Table), frames: make(map[string]profile.LocationID)}
	b.draft.Logs = []profile.Log{{Path: "synthetic.data", Kind: "perf", Complete: true}}
	return b.Comm("app").Event("cpu-clock", process.Nanoseconds, 1_000_000)
}

// Event sets the event of the stacks that follow.
func (b *Builder) Event(name string, unit process.Unit, period uint64) *Builder {
	b.draft.Events = append(b.draft.Events, profile.DraftEvent{Name: name, Unit: unit, Period: period})
	return b
}

// Comm sets the process name of the stacks that follow.
func (b *Builder) Comm(name string) *Builder {
	b.comm = uint32(len(b.draft.Comms))
	b.draft.Comms = append(b.draft.Comms, name)
	return b
}

// Stack adds samples of a stack, the outermost caller first. A frame is
// "function" in /bin/app, or "image!function". The function "[unknown]" is
// nameless code, the frame "" is in no image, and "[truncated]" is itself.
// "step#2" is another function called "step", and "step+8" is 8 bytes further into "step".
func (b *Builder) Stack(samples uint64, frames ...string) *Builder {
	return b.Weighted(samples, samples*b.draft.Events[len(b.draft.Events)-1].Period, frames...)
}

// Weighted is Stack for an event whose periods differ.
func (b *Builder) Weighted(samples, weight uint64, frames ...string) *Builder {
	if samples == 0 {
		return b
	}
	event := len(b.draft.Events) - 1
	b.draft.Events[event].Kept = true
	stack := profile.Stack{Comm: b.comm, Cost: profile.Cost{Samples: samples, Weight: weight}}
	for _, frame := range frames {
		stack.Frames = append(stack.Frames, b.location(frame))
	}
	b.stacks = append(b.stacks, eventStack{Stack: stack, event: event})
	return b
}

// Lines sets the source position of a frame.
func (b *Builder) Lines(frame string, lines ...profile.Line) *Builder {
	id := b.location(frame)
	b.draft.Locations[id].Lines = lines
	return b
}

// Declared sets the origin of a frame's function.
func (b *Builder) Declared(frame, file string, line uint32) *Builder {
	id := b.location(frame)
	l := b.draft.Locations[id]
	l.Image.Origins[l.Offset/funcSize*funcSize] = profile.Origin{File: file, StartLine: line}
	return b
}

// Log sets the description of the profile's log.
func (b *Builder) Log(log profile.Log) *Builder {
	b.draft.Logs = []profile.Log{log}
	return b
}

func (b *Builder) location(frame string) profile.LocationID {
	id, ok := b.frames[frame]
	if !ok {
		l := b.newLocation(frame) // first, since it may add the function's own
		id = profile.LocationID(len(b.draft.Locations))
		b.frames[frame] = id
		b.draft.Locations = append(b.draft.Locations, l)
	}
	return id
}

func (b *Builder) newLocation(frame string) profile.Location {
	switch frame {
	case "":
		return profile.Location{Reason: profile.NoMapping}
	case "[truncated]":
		return profile.Location{Reason: profile.Truncated}
	}
	if entry, distance, ok := cutDistance(frame); ok {
		id := b.location(entry)
		l := b.draft.Locations[id]
		return profile.Location{Image: l.Image, Anchor: l.Anchor, Offset: l.Offset + distance}
	}
	path, function, ok := strings.Cut(frame, "!")
	if !ok {
		path, function = "/bin/app", frame
	}
	l := profile.Location{Image: b.image(path), Anchor: image.AddressZero}
	if function != symtab.Unknown {
		table := b.tables[l.Image]
		vaddr := uint64(len(table.Funcs)+1) * funcSize
		table.Funcs = append(table.Funcs, symtab.Func{Vaddr: vaddr, Size: funcSize, Name: twin.ReplaceAllString(function, "")})
		l.Offset = vaddr + 0x10
	}
	return l
}

var twin = regexp.MustCompile(`#\d+$`)

func cutDistance(frame string) (entry string, distance uint64, ok bool) {
	plus := strings.LastIndex(frame, "+")
	distance, err := strconv.ParseUint(frame[plus+1:], 10, 7)
	if plus < 0 || err != nil {
		return "", 0, false
	}
	return frame[:plus], distance, true
}

func (b *Builder) image(path string) *profile.Image {
	if i := slices.IndexFunc(b.draft.Images, func(img *profile.Image) bool { return img.Path == path }); i >= 0 {
		return b.draft.Images[i]
	}
	img := &profile.Image{Path: path, System: "linux", Origins: make(map[uint64]profile.Origin)}
	switch {
	case path == "[kernel]":
		img.Kind = image.Kernel
	case strings.HasPrefix(path, "[jit-"):
		img.Kind = image.JIT
	}
	b.draft.Images = append(b.draft.Images, img)
	b.tables[img] = symtab.Nameless()
	return img
}

// Build returns the canonical profile. An image's build ID follows from its
// functions and the order in which they first appeared.
func (b *Builder) Build(t testing.TB) *profile.Profile {
	t.Helper()
	for img, table := range b.tables {
		img.Symbols = table.Load
		if len(table.Funcs) > 0 {
			img.Status, img.BuildID = profile.Verified, fmt.Sprintf("%.20x", table.Digest())
		}
	}
	builder := profile.NewBuilder(profile.DefaultStackBudget)
	b.draft.Timeline = b.timeline()
	for _, s := range b.stacks {
		if b.draft.Timeline != nil {
			builder.AddSample(s.event, s.Stack, *s.at)
		} else {
			builder.AddStack(s.event, s.Stack)
		}
	}
	p, err := builder.Build(t.Context(), &b.draft)
	testenv.Check(t, err)
	return p
}

// Thread sets the thread of the samples that follow, and makes its name their Comm.
func (b *Builder) Thread(pid, tid int32, name, process string) *Builder {
	b.threads = append(b.threads, profile.Thread{PID: pid, TID: tid, Name: name, Process: process})
	return b.Comm(name)
}

// CPU sets the CPU of the samples that follow.
func (b *Builder) CPU(cpu int32) *Builder {
	b.cpu = cpu
	return b
}

// Sample adds one sample at a time, which counts from the earliest. Its frames are as
// for Stack. A profile made of these alone has a timeline. Call Thread first.
func (b *Builder) Sample(at time.Duration, frames ...string) *Builder {
	b.Stack(1, frames...)
	b.stacks[len(b.stacks)-1].at = &profile.Moment{Time: at, Thread: uint32(len(b.threads) - 1), CPU: b.cpu}
	return b
}

// timeline returns nil unless every stack came by Sample.
func (b *Builder) timeline() *profile.DraftTimeline {
	var t *profile.DraftTimeline
	for _, s := range b.stacks {
		if s.at == nil {
			return nil
		}
		if t == nil {
			t = &profile.DraftTimeline{Threads: b.threads, Start: s.at.Time}
		}
		t.Start, t.End = min(t.Start, s.at.Time), max(t.End, s.at.Time)
	}
	return t
}
