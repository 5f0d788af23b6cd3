package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

const (
	// unnamedImage holds the code for which a file names no image.
	unnamedImage = "[program]"
	// noStack is the frame of a cost that a file gives without any.
	noStack = "[no stack]"
)

var errTooDeep = fmt.Errorf("a stack passes the limit of %d frames", profile.MaxDepth)

// A builder makes the profile of what a reader finds, and applies the options.
type builder struct {
	Options
	Result
	ctx    context.Context
	log    profile.Log
	draft  profile.Draft
	stacks *profile.Builder
	weight profile.WeightSum
	comms  intern.Table

	isExcluded []bool // by event
	renamed    map[string]bool
	namesOnly  map[image.Identity]*profile.Image
	searched   []*symbol.Named
}

func newBuilder(ctx context.Context, log profile.Log, o Options) *builder {
	return &builder{
		Options: o, ctx: ctx, log: log, stacks: profile.NewBuilder(o.StackBudget),
		renamed: make(map[string]bool), namesOnly: make(map[image.Identity]*profile.Image),
	}
}

func (b *builder) warn(warning error) { b.Warnings = append(b.Warnings, warning) }

// addEvent returns the index of the new event.
func (b *builder) addEvent(e profile.DraftEvent) int {
	recorded := e.Name
	e.Name, b.renamed[recorded] = cmp.Or(b.RenameEvents[recorded], recorded), true
	b.isExcluded = append(b.isExcluded, !profile.EventMatches(b.Events, recorded) && !profile.EventMatches(b.Events, e.Name))
	b.draft.Events = append(b.draft.Events, e)
	return len(b.draft.Events) - 1
}

// comm returns the index of a process name. "" stands for none.
func (b *builder) comm(name string) uint32 {
	return uint32(b.comms.ID([]byte(cmp.Or(name, profile.NoComm))))
}

// addStack leaves out a stack that has no cost.
func (b *builder) addStack(event int, s profile.Stack) error {
	if len(s.Frames) > profile.MaxDepth {
		return errTooDeep
	}
	if err := b.weight.Add(max(s.Weight, s.Samples)); err != nil {
		return err
	}
	switch e := &b.draft.Events[event]; {
	case s.Samples == 0:
	case b.isExcluded[event]:
		e.Filtered.Add(s.Cost)
	default:
		period := s.Weight / s.Samples
		if e.Uncounted || period*s.Samples != s.Weight || e.Kept && period != e.Period {
			period = 0
		}
		e.Kept, e.Period = true, period
		if b.NoStacks {
			s.Frames = s.Frames[len(s.Frames)-1:]
		}
		b.stacks.AddStack(event, s)
	}
	return cmp.Or(b.checkSizes(), context.Cause(b.ctx))
}

func (b *builder) checkSizes() error {
	return cmp.Or(b.Limits.Check(limit.Addresses, len(b.draft.Locations)), b.Limits.Check(limit.Images, len(b.draft.Images)),
		b.Limits.Check(limit.Tasks, b.comms.Len()))
}

func (b *builder) addLocation(l profile.Location) profile.LocationID {
	if b.NoLines {
		l.Lines = nil
	}
	b.draft.Locations = append(b.draft.Locations, l)
	return profile.LocationID(len(b.draft.Locations) - 1)
}

// addNamed adds a location that the file itself names.
func (b *builder) addNamed(in image.Identity, name string, origin profile.Origin, lines []profile.Line) profile.LocationID {
	img := b.namesOnly[in]
	if img == nil {
		img = &profile.Image{Kind: in.Kind, Path: in.Path, BuildID: in.BuildID, NamesOnly: true}
		b.namesOnly[in], b.draft.Images = img, append(b.draft.Images, img)
	}
	return b.addLocation(profile.Location{Image: img, Func: &profile.Function{Name: name, Origin: origin}, Lines: lines})
}

// search adds an image that has its names from its own files, as that of a log does.
func (b *builder) search(identity image.Identity) (*profile.Image, error) {
	request := locate.Request{Identity: identity, Origin: locate.Origin{System: "linux"}}
	named, err := b.Resolver.Name(b.ctx, request, false)
	if err != nil {
		return nil, err
	}
	b.searched, b.draft.Images = append(b.searched, named), append(b.draft.Images, named.Image)
	return named.Image, b.checkSizes()
}

func (b *builder) addLines() {
	byImage := make(map[*profile.Image][]*profile.Location)
	for i := range b.draft.Locations {
		if l := &b.draft.Locations[i]; l.Func == nil && !b.NoLines {
			byImage[l.Image] = append(byImage[l.Image], l)
		}
	}
	for _, named := range b.searched {
		b.Resolver.AddLines(named, byImage[named.Image])
		b.Notes = append(b.Notes, named.Note)
	}
}

func (b *builder) build() (_ *Result, err error) {
	b.addLines()
	for i, e := range b.draft.Events {
		if !b.isExcluded[i] {
			b.log.AssumeCounter(e.Name)
		}
	}
	b.draft.Logs = []profile.Log{b.log}
	for id := range b.comms.Len() {
		b.draft.Comms = append(b.draft.Comms, b.comms.String(intern.ID(id)))
	}
	for _, old := range slices.Sorted(maps.Keys(b.RenameEvents)) {
		if !b.renamed[old] {
			b.warn(fmt.Errorf("it has no event %q to rename", old))
		}
	}
	if len(b.Events) > 0 && !slices.Contains(b.isExcluded, false) {
		b.warn(fmt.Errorf("it has no sample of the event %q", b.Events[0]))
	}
	b.Profile, err = b.stacks.Build(b.ctx, &b.draft)
	return &Result{b.Profile, b.Warnings, b.Notes}, err
}
