package codec

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/process"
)

const (
	columnTables   = iota // everything but the following
	columnOffsets         // each location's distance from the one before
	columnTimeline        // see encodeTimeline
	indexColumns

	// maxLocations keeps a damaged index from claiming all memory.
	maxLocations = 1 << 27
	maxReasons   = 256
)

func encodeIndex(p *profile.Profile) []byte {
	var columns [indexColumns]wire.Writer
	w := &columns[columnTables]
	w.Len(len(p.Comms))
	for _, comm := range p.Comms {
		w.Text(comm)
	}
	locations := p.LocationsByImage()
	w.Len(len(locations[nil]))
	for _, l := range locations[nil] {
		w.Text(l.Reason)
	}
	w.Len(len(p.Images))
	for _, img := range p.Images {
		encodeImage(w, img)
		encodeOffsets(w, &columns[columnOffsets], locations[img])
	}
	w.Len(len(p.Events))
	for _, e := range p.Events {
		encodeEvent(w, e)
		w.Text(e.CPUModel)
	}
	encodeImported(w, p.Events)
	encodeTimeline(&columns[columnTimeline], p.Timeline)
	return packColumns(nil, columns[:])
}

// The flags of an image.
const (
	flagInferred = 1 << iota
	flagNamesOnly
	flagLimit
)

func encodeImage(w *wire.Writer, img *profile.Image) {
	for _, text := range []string{img.Path, img.File, img.BuildID, img.System} {
		w.Text(text)
	}
	w.Uint(uint64(img.Kind))
	w.Uint(uint64(img.Status))
	var flags uint64
	if img.Inferred {
		flags |= flagInferred
	}
	if img.NamesOnly {
		flags |= flagNamesOnly
	}
	w.Uint(flags)
}

func decodeImage(r *wire.Reader) *profile.Image {
	img := &profile.Image{
		Path: r.Text(), File: r.Text(), BuildID: r.Text(), System: r.Text(),
		Kind: image.Kind(r.Index(int(image.Memory) + 1)), Status: profile.Status(r.Index(int(profile.Unverified) + 1)),
	}
	flags := r.Index(flagLimit)
	img.Inferred, img.NamesOnly = flags&flagInferred != 0, flags&flagNamesOnly != 0
	return img
}

// encodeOffsets writes the number of an image's locations at each anchor, and their offsets.
func encodeOffsets(counts, offsets *wire.Writer, locations []profile.Location) {
	for anchor := range image.Unanchored + 1 {
		var previous uint64
		n := 0
		for ; n < len(locations) && locations[n].Anchor == anchor; n++ {
			offsets.Uint(locations[n].Offset - previous)
			previous = locations[n].Offset
		}
		counts.Len(n)
		locations = locations[n:]
	}
}

// countOffsets reads a copy of the column, so that the largest table need not grow.
func countOffsets(offsets wire.Reader) int {
	n := 0
	for ; offsets.Left() > 0 && offsets.Err() == nil && n < maxLocations; n++ {
		offsets.Uint()
	}
	return n
}

func decodeOffsets(p *profile.Profile, counts, offsets *wire.Reader, img *profile.Image) {
	for anchor := range image.Unanchored + 1 {
		var offset uint64
		for range counts.Index(min(offsets.Left(), maxLocations-len(p.Locations)) + 1) {
			offset += offsets.Uint()
			p.Locations = append(p.Locations, profile.Location{Image: img, Anchor: anchor, Offset: offset})
		}
	}
}

func encodeEvent(w *wire.Writer, e *profile.Event) {
	w.Text(e.Name)
	w.Text(string(e.Unit))
	w.Uint(e.Period)
	encodeCost(w, e.Filtered)
	w.Len(len(e.Truncated))
	for _, cause := range slices.Sorted(maps.Keys(e.Truncated)) {
		w.Text(cause)
		w.Uint(e.Truncated[cause])
	}
	w.Len(len(e.Branches))
	for _, b := range e.Branches {
		w.Uint(uint64(b.From))
		w.Uint(uint64(b.To))
		encodeCost(w, b.Cost)
	}
}

func encodeCost(w *wire.Writer, c profile.Cost) {
	w.Uint(c.Samples)
	w.Uint(c.Weight)
}

func decodeCost(r *wire.Reader) profile.Cost {
	return profile.Cost{Samples: r.Uint(), Weight: r.Uint()}
}

func decodeEvent(r *wire.Reader, locations int) *profile.Event {
	e := &profile.Event{Name: r.Text(), Unit: process.Unit(r.Text()), Period: r.Uint(), Filtered: decodeCost(r)}
	for range r.Len() {
		if e.Truncated == nil {
			e.Truncated = make(map[string]uint64)
		}
		cause := r.Text()
		e.Truncated[cause] = r.Uint()
	}
	for range r.Len() {
		from, to := profile.LocationID(r.Index(locations)), profile.LocationID(r.Index(locations))
		e.Branches = append(e.Branches, profile.Branch{From: from, To: to, Cost: decodeCost(r)})
	}
	return e
}

// encodeImported writes what only an imported event has, or nothing if none has any.
func encodeImported(w *wire.Writer, events []*profile.Event) {
	if !slices.ContainsFunc(events, func(e *profile.Event) bool { return e.Uncounted || len(e.Calls) > 0 }) {
		return
	}
	for _, e := range events {
		w.Bool(e.Uncounted)
		w.Len(len(e.Calls))
		for _, c := range e.Calls {
			w.Uint(uint64(c.From))
			w.Uint(uint64(c.To))
			w.Uint(c.Count)
		}
	}
}

func decodeImported(r *wire.Reader, p *profile.Profile) {
	if r.Left() == 0 {
		return
	}
	for _, e := range p.Events {
		e.Uncounted = r.Bool()
		for range r.Len() {
			from, to := profile.LocationID(r.Index(len(p.Locations))), profile.LocationID(r.Index(len(p.Locations)))
			e.Calls = append(e.Calls, profile.Call{From: from, To: to, Count: r.Uint()})
		}
	}
}

func decodeIndex(p *profile.Profile, files Files) error {
	columns := make([]wire.Reader, indexColumns)
	if files.isVersion1() {
		columns = columns[:indexColumnsInVersion1]
	}
	if err := readColumns(files.Index, columns); err != nil {
		return err
	}
	r := &columns[columnTables]
	for range r.Len() {
		p.Comms = append(p.Comms, r.Text())
	}
	p.Locations = make([]profile.Location, 0, countOffsets(columns[columnOffsets])+maxReasons)
	for range r.Index(maxReasons) {
		p.Locations = append(p.Locations, profile.Location{Reason: r.Text()})
	}
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		img := decodeImage(r)
		p.Images = append(p.Images, img)
		decodeOffsets(p, r, &columns[columnOffsets], img)
	}
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		e := decodeEvent(r, len(p.Locations))
		if !files.isVersion1() {
			e.CPUModel = r.Text()
		}
		p.Events = append(p.Events, e)
	}
	decodeImported(r, p)
	if !files.isVersion1() {
		p.Timeline = decodeTimeline(&columns[columnTimeline])
	}
	return columnsErr(columns)
}

// encodeTimeline writes whether there is one, its duration, and its threads. A
// thread's IDs are distances from those of the one before.
func encodeTimeline(w *wire.Writer, t *profile.Timeline) {
	w.Bool(t != nil)
	if t == nil {
		return
	}
	w.Uint(uint64(t.Duration))
	w.Len(len(t.Threads))
	var texts textCoder
	var before profile.Thread
	for _, thread := range t.Threads {
		w.Int(int64(thread.PID - before.PID))
		w.Int(int64(thread.TID - before.TID))
		texts.write(w, thread.Name)
		texts.write(w, thread.Process)
		before = thread
	}
}

func decodeTimeline(r *wire.Reader) *profile.Timeline {
	if !r.Bool() {
		return nil
	}
	t := &profile.Timeline{Duration: time.Duration(min(r.Uint(), math.MaxInt64))}
	var texts textCoder
	var thread profile.Thread
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		thread.PID += int32(r.Int())
		thread.TID += int32(r.Int())
		thread.Name, thread.Process = texts.read(r), texts.read(r)
		t.Threads = append(t.Threads, thread)
	}
	return t
}
