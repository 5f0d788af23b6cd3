package collect

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// build returns the profile of what the pass has counted, with every image named.
func (p *pass) build(builder *profile.Builder, log profile.Log) (*profile.Profile, []symbol.Note, error) {
	named, err := p.nameImages(p.ctx)
	if err != nil {
		return nil, nil, err
	}
	log.Counters = p.describeCounters()
	draft := &profile.Draft{Logs: []profile.Log{log}, Events: p.events(), Timeline: p.draftTimeline()}
	frames := p.stacks.locations.frames
	p.stacks.locations = locationSet{}
	for id := range p.table.Names().Len() {
		draft.Comms = append(draft.Comms, p.table.Names().String(intern.ID(id)))
	}
	draft.Locations = make([]profile.Location, len(frames))
	for i, f := range frames {
		l, z := &draft.Locations[i], &p.frameMapper.zones[f>>offsetBits]
		l.Reason = z.reason
		if z.reason == "" {
			img := &named[z.image]
			l.Image, l.Anchor, l.Offset = img.Image, z.anchor, z.high|f&offsetMask
			img.locations = append(img.locations, l)
		}
	}

	named = slices.DeleteFunc(named, func(img namedImage) bool { return len(img.locations) == 0 })
	// Starting with the busiest keeps every core at work until the end.
	slices.SortStableFunc(named, func(a, b namedImage) int { return len(b.locations) - len(a.locations) })
	for _, img := range named {
		draft.Images = append(draft.Images, img.Image)
	}
	draft.Describe = func() error { return p.addLines(named) }
	built, err := builder.Build(p.ctx, draft)
	var notes []symbol.Note
	for _, img := range named {
		notes = append(notes, img.Note)
	}
	return built, notes, err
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

type namedImage struct {
	*symbol.Named
	locations []*profile.Location
}

// nameImages names the images that an address fell in, and lists them by ID.
func (p *pass) nameImages(ctx context.Context) ([]namedImage, error) {
	named := make([]namedImage, len(p.frameMapper.byImage))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for id, state := range p.frameMapper.byImage {
		if !state.seen || ctx.Err() != nil {
			continue
		}
		request := p.request(image.ID(id))
		group.Go(func() (err error) {
			named[id].Named, err = p.nameImage(ctx, request, state)
			return err
		})
	}
	return named, cmp.Or(group.Wait(), context.Cause(ctx))
}

func (p *pass) nameImage(ctx context.Context, request locate.Request, state imageState) (*symbol.Named, error) {
	named, err := p.resolver.Name(ctx, request, state.timeline != nil)
	if err != nil {
		return nil, err
	}
	named.Image.Inferred = state.inferred
	if request.Kind == image.Kernel && request.System == "linux" && request.KernelRefAddr == 0 {
		named.Note.Warnings = append(named.Note.Warnings, symbol.ErrKernelHidden)
	}
	return named, nil
}

func (p *pass) addLines(named []namedImage) error {
	if p.skipsLines() {
		return nil
	}
	return parallel.For(p.ctx, runtime.GOMAXPROCS(0), len(named), func(i int) error {
		p.resolver.AddLines(named[i].Named, named[i].locations)
		return nil
	})
}

// preloadKernel reads the kernel's symbols while the pass goes on, since that
// takes longer than a short log does. Naming it later finds them in memory.
func (p *pass) preloadKernel(pc uint64) {
	p.sawKernel = true
	region := p.table.Kernel().Find(pc)
	if region == nil || p.Locate.Debuginfod != nil { // nothing is downloaded twice
		return
	}
	request := p.request(region.Image)
	request.TableIDs = slices.Clone(request.TableIDs)
	p.preloading.Go(func() { _, _ = p.resolver.Name(p.ctx, request, false) })
}
