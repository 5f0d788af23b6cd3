package importer

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/process"
)

// ErrNoProgram warns that a gmon.out was read without its program.
var ErrNoProgram = errors.New("no names, since a gmon.out does not say which program wrote it")

// A gmonReader turns a file's addresses into locations.
type gmonReader struct {
	*builder
	file  *gmon.Profile
	image *profile.Image
	table *symtab.Table
	bias  uint64 // what the file's addresses have over those of the link
}

func readGmon(b *builder, in io.Reader) error {
	data, err := readWhole(in)
	if err != nil {
		return err
	}
	r := gmonReader{builder: b}
	if r.file, err = gmon.Decode(data); err != nil {
		return err
	}
	if err := r.addProgram(); err != nil {
		return err
	}
	described, period := eventOf(r.file)
	event := b.addEvent(described)
	for _, arc := range r.file.Arcs {
		if arc.Count > 0 && !b.isExcluded[event] && !b.NoStacks {
			e := &b.draft.Events[event]
			e.Calls = append(e.Calls, profile.Call{From: r.at(r.caller(arc)), To: r.at(r.entry(arc)), Count: arc.Count})
		}
	}
	return r.addBins(event, period)
}

// eventOf returns a file's event, and the weight of one count.
func eventOf(file *gmon.Profile) (e profile.DraftEvent, period uint64) {
	rate, dimension := uint64(file.Rate), strings.TrimSpace(file.Dimension)
	switch {
	case rate == 0, rate == 1 && dimension == "samples":
		return profile.DraftEvent{Name: "samples", Unit: process.Samples}, 1
	case dimension == "" || strings.HasPrefix(dimension, "seconds"):
		return profile.DraftEvent{Name: "cpu", Unit: process.Nanoseconds}, max(1, (uint64(time.Second)+rate/2)/rate)
	case rate == 1:
		return profile.DraftEvent{Name: dimension, Unit: process.Unit(dimension), Uncounted: true}, 1
	}
	return profile.DraftEvent{Name: dimension, Unit: process.Unit(fmt.Sprintf("%s/%d", dimension, rate)), Uncounted: true}, 1
}

// addProgram adds the one image, which is nameless unless the program fits the file.
func (r *gmonReader) addProgram() error {
	given, status, doubt := r.Resolver.GivenProgram(), profile.Missing, ErrNoProgram
	if given.File != "" {
		p, err := openProgram(given.File)
		if err != nil {
			return err
		}
		defer p.Close()
		if r.bias, doubt = p.fit(r.file); doubt == nil {
			for i, arc := range r.file.Arcs {
				if site, ok := p.callSite(arc.From-r.bias, arc.To-r.bias); ok {
					r.file.Arcs[i].From = site + r.bias
				}
			}
			if r.image, err = r.search(image.Identity{Path: given.Path}); err != nil {
				return err
			}
			r.table, err = r.image.Table()
			return err
		}
		status, doubt = profile.Mismatch, fmt.Errorf("no names, since %s is not the program that wrote it: %w", given.Path, doubt)
	}
	r.warn(doubt)
	r.table, r.bias = symtab.Nameless(), 0
	r.image = &profile.Image{Path: unnamedImage, Status: status, Symbols: r.table.Load}
	r.draft.Images = append(r.draft.Images, r.image)
	return nil
}

func (r *gmonReader) at(vaddr uint64) profile.LocationID {
	return r.addLocation(profile.Location{Image: r.image, Anchor: image.AddressZero, Offset: vaddr})
}

// entry returns the start of an arc's callee. The file has where that called mcount.
func (r *gmonReader) entry(arc gmon.Arc) uint64 {
	if i, ok := r.table.Find(arc.To - r.bias); ok {
		return r.table.Funcs[i].Vaddr
	}
	return arc.To - r.bias
}

// caller allows for a call site that was rounded down into the gap before its function.
func (r *gmonReader) caller(arc gmon.Arc) uint64 {
	const rounding = 16
	from := arc.From - r.bias
	if i, ok := r.table.Find(from); !ok && i < len(r.table.Funcs) && r.table.Funcs[i].Vaddr-from < rounding {
		return r.table.Funcs[i].Vaddr
	}
	return from
}

func (r *gmonReader) addBins(event int, period uint64) error {
	var total, shared uint64
	comm := r.comm("")
	for _, bin := range r.file.Bins {
		vaddr, isShared := r.place(bin.Vaddr - r.bias)
		overflow, weight := bits.Mul64(bin.Count, period)
		if overflow != 0 {
			return profile.ErrTooHeavy
		}
		s := profile.Stack{Comm: comm, Frames: []profile.LocationID{r.at(vaddr)}, Cost: profile.Cost{Samples: bin.Count, Weight: weight}}
		if err := r.addStack(event, s); err != nil {
			return err
		}
		if total += bin.Count; isShared {
			shared += bin.Count
		}
	}
	if shared > 0 {
		r.warn(fmt.Errorf("%d of its %d samples (%.2f%%) lie in bins that two functions share; each bin went to the one with more of its %d bytes",
			shared, total, 100*float64(shared)/float64(total), r.file.BinWidth))
	}
	return r.checkSizes()
}

// place returns a bin's first address in the function that has the most of it. Of two
// with equal parts that is the later, since a function is sampled at its entry, and
// seldom within its last instruction.
func (r *gmonReader) place(start uint64) (vaddr uint64, isShared bool) {
	const mostFunctions = 1 << 10 // so that a damaged width costs little
	first, _ := r.table.Find(start)
	vaddr, end, most := start, start+r.file.BinWidth, uint64(0)
	for i, f := range r.table.Funcs[first:] {
		if f.Vaddr >= end || i == mostFunctions {
			break
		}
		from := max(f.Vaddr, start)
		if part := min(f.Vaddr+f.Size, end) - from; part >= most {
			vaddr, most = from, part
		}
		isShared = i > 0
	}
	return vaddr, isShared
}
