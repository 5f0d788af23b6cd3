package collect

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/locate"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
)

// draft returns what the pass has counted, with every image named.
func (p *pass) draft(log profile.Log) (*profile.Profile, []symbol.Note, error) {
	draft := &profile.Profile{Logs: []profile.Log{log}, Events: p.events()}
	for id := range p.table.Names().Len() {
		draft.Comms = append(draft.Comms, p.table.Names().String(intern.ID(id)))
	}
	draft.Locations = make([]profile.Location, len(p.locations.frames))
	byImage := make([][]*profile.Location, len(p.framer.byImage))
	for i, f := range p.locations.frames {
		l, z := &draft.Locations[i], &p.framer.zones[f>>offsetBits]
		if l.Reason = z.reason; z.reason == "" {
			l.Anchor, l.Offset = z.anchor, z.high|f&offsetMask
			byImage[z.image] = append(byImage[z.image], l)
		}
	}
	var err error
	var notes []symbol.Note
	draft.Images, notes, err = p.nameImages(byImage)
	return draft, notes, err
}

func (p *pass) events() []*profile.Event {
	var events []*profile.Event
	counters := p.reader.Recording().Counters
	for i, t := range p.tallies {
		if t == nil {
			continue
		}
		e := &profile.Event{
			Name: p.eventName(counters[i].Name), Unit: counters[i].Unit, Period: t.period, Filtered: t.filtered, Truncated: t.truncated,
		}
		if t.kept > 0 {
			e.Stacks = t.stored
		}
		for ends, cost := range t.branches {
			e.Branches = append(e.Branches, profile.Branch{From: p.locations.id(ends[0]), To: p.locations.id(ends[1]), Cost: cost})
		}
		events = append(events, e)
	}
	return events
}

func (o *Options) eventName(recorded string) string {
	return cmp.Or(o.RenameEvents[recorded], recorded)
}

// nameImages takes the locations of each image, and sets their Image and Lines.
func (p *pass) nameImages(byImage [][]*profile.Location) ([]*profile.Image, []symbol.Note, error) {
	var used []image.ID
	for id, locations := range byImage {
		if len(locations) > 0 {
			used = append(used, image.ID(id))
		}
	}
	// Starting with the busiest keeps every core at work until the end.
	slices.SortStableFunc(used, func(a, b image.ID) int { return len(byImage[b]) - len(byImage[a]) })

	images, notes := make([]*profile.Image, len(used)), make([]symbol.Note, len(used))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, id := range used {
		request := p.request(id)
		group.Go(func() (err error) {
			images[i], notes[i], err = p.nameImage(request, &p.framer.byImage[id], byImage[id])
			return err
		})
	}
	return images, notes, group.Wait()
}

func (p *pass) nameImage(request locate.Request, state *imageState, locations []*profile.Location) (*profile.Image, symbol.Note, error) {
	wantLines := locations
	if p.skipsLines() {
		wantLines = nil
	}
	img, note, err := p.resolver.Name(p.ctx, request, state.timeline != nil, wantLines)
	if err != nil {
		return nil, note, err
	}
	img.Inferred = state.inferred
	for _, l := range locations {
		l.Image = img
	}
	if request.Kind == image.Kernel && request.System == "linux" && request.KernelRefAddr == 0 {
		note.Warnings = append(note.Warnings, "its addresses were hidden from perf, so nothing can name them; record as root, or lower kernel.kptr_restrict")
	}
	return img, note, nil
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
	p.preloading.Go(func() { _, _, _ = p.resolver.Name(p.ctx, request, false, nil) })
}
