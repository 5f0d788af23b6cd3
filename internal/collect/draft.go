package collect

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol"
)

// build returns the profile of what the pass has counted, with every image named.
func (p *pass) build(builder *profile.Builder, log profile.Log) (*profile.Profile, []symbol.Note, error) {
	log.Counters = p.describeCounters()
	draft := &profile.Draft{Logs: []profile.Log{log}, Events: p.events(), Timeline: p.draftTimeline()}
	frames := p.stacks.locations.sorted()
	p.stacks.locations = locationSet{}
	for id := range p.table.Names().Len() {
		draft.Comms = append(draft.Comms, p.table.Names().String(intern.ID(id)))
	}
	draft.Locations, draft.Indexes = make([]profile.Location, len(frames)), make([]uint32, len(frames))
	images := make([]sampledImage, len(p.frameMapper.byImage))
	for i, f := range frames {
		l, z := &draft.Locations[i], &p.frameMapper.zones[f.Key>>offsetBits]
		draft.Indexes[f.Index], l.Reason = uint32(i), z.reason
		if z.reason == "" {
			l.Anchor, l.Offset = z.anchor, z.high|f.Key&offsetMask
			images[z.image].id, images[z.image].locations = z.image, append(images[z.image].locations, l)
		}
	}
	images = slices.DeleteFunc(images, func(img sampledImage) bool { return len(img.locations) == 0 })
	// Starting with the busiest keeps every core at work until the end.
	slices.SortStableFunc(images, func(a, b sampledImage) int { return len(b.locations) - len(a.locations) })

	if err := forEachImage(p.ctx, images, p.find); err != nil {
		return nil, nil, err
	}
	// Lines and the kernel's names are read while stacks are sorted, or else while a long merge leaves a core idle.
	describe := sync.OnceValue(func() error { return forEachImage(p.ctx, images, p.describe) })
	p.stacks.wait()
	if !builder.HasSpilled() {
		p.preloading.Go(func() { _ = describe() })
	}
	draft.Describe = func() error {
		err := describe()
		for i := 0; i < len(images) && err == nil; i++ {
			images[i].drafted.Status, images[i].drafted.Origins = images[i].named.Image.Status, images[i].named.Image.Origins
		}
		return err
	}
	for i := range images {
		draft.Images = append(draft.Images, &images[i].drafted)
	}
	built, err := builder.Build(p.ctx, draft)
	if err != nil {
		return nil, nil, err
	}
	notes := make([]symbol.Note, len(images))
	for i := range images {
		notes[i] = images[i].named.Note
	}
	return built, notes, nil
}

// events returns one for each counter. That of a counter without samples is left out of the profile.
func (p *pass) events() []profile.DraftEvent {
	events, counters := make([]profile.DraftEvent, len(p.counters)), p.reader.Recording().Counters
	for i, t := range p.counters {
		if t == nil {
			continue
		}
		e := &events[i]
		e.Name, e.Unit = p.eventName(counters[i].Name), counters[i].Unit
		if _, isRenamed := p.RenameEvents[counters[i].Name]; !isRenamed {
			e.CPUModel = p.reader.Recording().CPUModels[counters[i].Name]
		}
		e.Kept, e.Period, e.Filtered, e.Truncated = t.kept > 0, t.period, t.filtered, t.truncated
		for ends, cost := range t.branches {
			ids := p.stacks.locations.appendIDs(nil, ends[:])
			e.Branches = append(e.Branches, profile.Branch{From: ids[0], To: ids[1], Cost: cost})
		}
	}
	return events
}

// describeCounters leaves out those that were filtered out. Events that were renamed
// to one name are parts of a whole, so the first stands for all.
func (p *pass) describeCounters() map[string][]profile.Counter {
	described, recordedAs := make(map[string][]profile.Counter), make(map[string]string)
	for _, c := range p.reader.Recording().Counters {
		name := p.eventName(c.Name)
		if recordedAs[name] = cmp.Or(recordedAs[name], c.Name); recordedAs[name] == c.Name && !p.excludes(c.Name) {
			described[name] = append(described[name], profile.Counter{Mode: c.Mode, Group: c.Group, Enabled: c.Enabled, Running: c.Running})
		}
	}
	return described
}

func (o *Options) excludes(recorded string) bool {
	return !profile.EventMatches(o.Filter.Events, recorded) && !profile.EventMatches(o.Filter.Events, o.eventName(recorded))
}

func (o *Options) eventName(recorded string) string {
	return cmp.Or(o.RenameEvents[recorded], recorded)
}

// A sampledImage is one that an address fell in.
type sampledImage struct {
	id        image.ID
	locations []*profile.Location
	drafted   profile.Image // for the Builder, which reads it while the image is named
	name      func() (*symbol.Named, error)
	isHidden  bool          // it is a kernel whose addresses perf could not see
	named     *symbol.Named // once it is described
}

func forEachImage(ctx context.Context, images []sampledImage, do func(*sampledImage) error) error {
	return parallel.For(ctx, runtime.GOMAXPROCS(0), len(images), func(i int) error { return do(&images[i]) })
}

// find looks for an image's files, and drafts all of it that does not depend on what is in them.
func (p *pass) find(img *sampledImage) error {
	request, state := p.request(img.id), p.frameMapper.byImage[img.id]
	found := p.resolver.Find(p.ctx, request)
	img.name = sync.OnceValues(func() (*symbol.Named, error) {
		return p.resolver.NameFrom(p.ctx, request, found, state.timeline != nil)
	})
	img.drafted = profile.Image{
		Kind: request.Kind, Path: request.Path, File: request.File, BuildID: found.BuildID, System: request.System, Inferred: state.inferred,
	}
	img.isHidden = request.Kind == image.Kernel && request.System == "linux" && request.KernelRefAddr == 0
	for _, l := range img.locations {
		l.Image = &img.drafted
	}
	if found.Kallsyms != "" { // which may be long in coming
		img.drafted.Symbols = symbolsOf(img.name)
		return nil
	}
	named, err := img.name() // while its files are still open
	if err == nil {
		img.drafted.Symbols = named.Image.Symbols
	}
	return err
}

// symbolsOf takes no sampledImage, since the profile would then keep the whole draft alive.
func symbolsOf(name func() (*symbol.Named, error)) symtab.Loader {
	return func() (*symtab.Table, error) {
		named, err := name()
		if err != nil {
			return nil, err
		}
		return named.Image.Symbols()
	}
}

func (p *pass) describe(img *sampledImage) (err error) {
	if img.named, err = img.name(); err != nil {
		return err
	}
	if img.isHidden {
		img.named.Note.Warnings = append(img.named.Note.Warnings, symbol.ErrKernelHidden)
	}
	if !p.skipsLines() {
		p.resolver.AddLines(img.named, img.locations)
	}
	return nil
}

// maxPreloaded is how many binaries are preloaded. The busiest are likely to be seen first.
const maxPreloaded = 8

// preload reads an image's files while the pass goes on, since that takes longer than a short log does.
func (p *pass) preload(id image.ID) {
	switch kind := p.table.Images().Identity(id).Kind; {
	case p.Locate.Debuginfod != nil, p.Locate.Answers != nil: // nothing is downloaded twice, and only the last search counts
		return
	case kind == image.Binary && p.preloaded < maxPreloaded && !p.isLive:
		p.preloaded++
	case kind != image.Kernel:
		return
	}
	request := p.request(id)
	request.TableIDs = slices.Clone(request.TableIDs)
	p.preloading.Go(func() {
		if debugFile := p.resolver.Preload(p.ctx, request); debugFile != "" && !p.skipsLines() {
			p.resolver.InflateAhead(debugFile, p.ended)
		}
	})
	if request.Kind == image.Kernel {
		runtime.Gosched() // it takes longest, so it must not wait for a core
	}
}
