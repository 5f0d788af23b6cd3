// Package totals holds the self cost of each function of a profile: all that a
// comparison needs, and small enough to read for a thousand nights. Names are
// kept as the symbol tables spell them, so that what is stored does not depend on
// how a version of mkgmon demangles or matches them.
package totals

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/process"
)

// JITPath stands for the JIT code of every process, whose pids differ each run.
const JITPath = "[jit]"

// Totals are the self costs of a profile's functions.
type Totals struct {
	// Folded marks totals of version 1. Their names are demangled and have lost
	// the suffixes of clones, and their images have nothing but a path.
	Folded bool
	// CPUs are the models that the logs were recorded on, where they say.
	CPUs []string
	// Events are those that have samples.
	Events []Event
}

// An EventKey is equal for events that can be compared.
type EventKey struct {
	Name string
	Unit process.Unit
}

// An Event is the totals of one counter.
type Event struct {
	EventKey
	CPUModel string // as in profile.Event
	// Period is that of every sample, or 0 if they differ.
	Period    uint64
	Images    []Image
	Uncounted bool // as in profile.Event
}

// An ImageKey tells a build of an image from the others.
type ImageKey struct {
	Path    string
	BuildID string
	Kind    image.Kind
	IsGo    bool
}

// An Image is the totals of one build of an image.
type Image struct {
	ImageKey
	Functions []Function
}

// An Identity tells a function from the others of its image.
type Identity struct {
	Name string // not demangled
	profile.Origin
	Namesake uint32 // as in profile.Function
}

// A Function is the self cost of a function.
type Function struct {
	Identity
	profile.Cost
}

// Find returns the totals of an event, or nil.
func (t Totals) Find(key EventKey) *Event {
	i := slices.IndexFunc(t.Events, func(e Event) bool { return e.EventKey == key })
	if i < 0 {
		return nil
	}
	return &t.Events[i]
}

// Only returns the totals of the events that the user named, or all for none.
func (t Totals) Only(events []string) Totals {
	t.Events = slices.DeleteFunc(slices.Clone(t.Events), func(e Event) bool { return !profile.EventMatches(events, e.Name) })
	return t
}

// Sum returns the cost of all the image's functions, and of its nameless code.
func (img *Image) Sum() (all, nameless profile.Cost) {
	for i := range img.Functions {
		f := &img.Functions[i]
		all.Add(f.Cost)
		if f.Name == symtab.Unknown {
			nameless.Add(f.Cost)
		}
	}
	return all, nameless
}

// Sum returns the cost of all the event's functions, and of its nameless code.
func (e *Event) Sum() (all, nameless profile.Cost) {
	for i := range e.Images {
		imageAll, imageNameless := e.Images[i].Sum()
		all.Add(imageAll)
		nameless.Add(imageNameless)
	}
	return all, nameless
}

// Of returns the totals of a profile. The cost of inlined code goes to the
// function that it is inlined in.
func Of(p *profile.Profile) Totals {
	return gather(p, IdentityAt)
}

// OfInlined is Of with each inlined function as a function of its own.
func OfInlined(p *profile.Profile) Totals {
	return gather(p, func(l *profile.Location) Identity {
		if len(l.Lines) > 1 {
			return IdentityOfInlined(l.Lines[0])
		}
		return IdentityAt(l)
	})
}

// IdentityAt returns the identity of the symbol that a location is in.
func IdentityAt(l *profile.Location) Identity {
	f := l.Func
	// A runtime compiles one function many times, and a library has several stubs for one.
	if f.Image == nil || f.Image.Kind == image.JIT || strings.HasSuffix(f.Name, "@plt") {
		return Identity{Name: f.Name}
	}
	id := Identity{Name: f.Name, Origin: f.Origin, Namesake: uint32(f.Namesake)}
	if id.File == "" && id.Namesake != 0 && len(l.Lines) > 0 { // format 1 has no origins
		id.File = l.Lines[len(l.Lines)-1].File
	}
	return id
}

// IdentityOfInlined returns the identity of the inlined function that a line is in.
func IdentityOfInlined(l profile.Line) Identity { return Identity{Name: l.Inlined, Origin: l.Origin} }

// KeyOf returns the key of an image, which is nil for code outside any.
func KeyOf(img *profile.Image) ImageKey {
	switch {
	case img == nil:
		return ImageKey{Path: symtab.Unknown}
	case img.Kind == image.JIT:
		return ImageKey{Path: JITPath, Kind: image.JIT}
	}
	return ImageKey{Path: img.Path, BuildID: img.BuildID, Kind: img.Kind, IsGo: img.IsGo}
}

type costs map[Identity]profile.Cost

func gather(p *profile.Profile, identify func(*profile.Location) Identity) Totals {
	t := Totals{CPUs: cpusOf(p)}
	for _, e := range p.Events {
		byImage := make(map[ImageKey]costs)
		for _, self := range e.Self {
			l := &p.Locations[self.Location]
			key, id := KeyOf(l.Image), identify(l)
			if byImage[key] == nil {
				byImage[key] = make(costs)
			}
			cost := byImage[key][id]
			cost.Add(self.Cost)
			byImage[key][id] = cost
		}
		if len(byImage) > 0 {
			t.Events = append(t.Events, Event{EventKey{e.Name, e.Unit}, e.CPUModel, e.Period, inOrder(byImage), e.Uncounted})
		}
	}
	return t
}

func cpusOf(p *profile.Profile) []string {
	var cpus []string
	for _, log := range p.Logs {
		if log.CPU != "" {
			cpus = append(cpus, log.CPU)
		}
	}
	slices.Sort(cpus)
	return slices.Compact(cpus)
}

func inOrder(byImage map[ImageKey]costs) []Image {
	var images []Image
	for _, key := range slices.SortedFunc(maps.Keys(byImage), compareImages) {
		img := Image{ImageKey: key}
		for _, id := range slices.SortedFunc(maps.Keys(byImage[key]), compareIdentities) {
			img.Functions = append(img.Functions, Function{id, byImage[key][id]})
		}
		images = append(images, img)
	}
	return images
}

func compareImages(a, b ImageKey) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.BuildID, b.BuildID), cmp.Compare(a.flags(), b.flags()))
}

func compareIdentities(a, b Identity) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File),
		cmp.Compare(a.StartLine, b.StartLine), cmp.Compare(a.Namesake, b.Namesake))
}
