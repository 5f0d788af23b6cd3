package totals

import (
	"fmt"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/process"
)

const (
	// marker precedes the version. Version 1 starts with its number of events
	// instead, and its readers refuse so many.
	marker  = 1 << 32
	version = 2
)

// Encode returns the stored form. An image's names come before its other
// columns, since like values compress best together.
func (t Totals) Encode() []byte {
	var w wire.Writer
	w.Uint(marker)
	w.Uint(version)
	w.Bool(t.Folded)
	writeNames(&w, t.CPUs)
	w.Len(len(t.Events))
	for _, e := range t.Events {
		w.Text(e.Name)
		w.Text(string(e.Unit))
		w.Uint(e.Period)
		w.Len(len(e.Images))
		for i := range e.Images {
			e.Images[i].encode(&w, e.Period)
		}
	}
	for _, e := range t.Events {
		w.Text(e.CPUModel)
	}
	for i, e := range t.Events { // so the totals of a log end before this
		if e.Uncounted {
			w.Len(i)
		}
	}
	return w
}

func (k ImageKey) flags() uint64 {
	flags := uint64(k.Kind) << 1
	if k.IsGo {
		flags |= 1
	}
	return flags
}

func (img *Image) encode(w *wire.Writer, period uint64) {
	var names, files []string
	fileIndex := make(map[string]int)
	for _, f := range img.Functions {
		names = append(names, f.Name)
		if _, ok := fileIndex[f.File]; !ok {
			fileIndex[f.File] = len(files)
			files = append(files, f.File)
		}
	}
	w.Text(img.Path)
	writeNames(w, names)
	for _, f := range img.Functions {
		w.Uint(f.Samples)
		if period == 0 {
			w.Uint(f.Weight)
		}
	}
	w.Text(img.BuildID)
	w.Uint(img.flags())
	writeNames(w, files)
	for _, f := range img.Functions {
		w.Len(fileIndex[f.File])
	}
	for _, f := range img.Functions {
		w.Uint(uint64(f.StartLine))
		w.Uint(uint64(f.Namesake))
	}
}

// writeNames writes one string of NUL-terminated names.
func writeNames(w *wire.Writer, names []string) {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(strings.ReplaceAll(name, "\x00", "?"))
		text.WriteByte(0)
	}
	w.Text(text.String())
}

// Decode reads totals of any version up to that which Encode writes.
func Decode(data []byte) (Totals, error) {
	r := wire.NewReader(data)
	if r.Uint() != marker {
		r = wire.NewReader(data)
		return Totals{Folded: true, Events: decodeEvents(&r, decodeCosts)}, r.Err()
	}
	if found := r.Uint(); found != version && r.Err() == nil {
		return Totals{}, fmt.Errorf("the totals are of version %d, and the newest known is %d", found, version)
	}
	t := Totals{Folded: r.Bool(), CPUs: readNames(&r)}
	t.Events = decodeEvents(&r, decodeImage)
	for i := range t.Events {
		t.Events[i].CPUModel = r.Text()
	}
	for r.Left() > 0 && r.Err() == nil {
		if i := r.Index(len(t.Events)); r.Err() == nil {
			t.Events[i].Uncounted = true
		}
	}
	return t, r.Err()
}

func decodeEvents(r *wire.Reader, decodeImage func(r *wire.Reader, period uint64) Image) []Event {
	var events []Event
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		e := Event{EventKey: EventKey{r.Text(), process.Unit(r.Text())}, Period: r.Uint()}
		for n := r.Len(); n > 0 && r.Err() == nil; n-- {
			e.Images = append(e.Images, decodeImage(r, e.Period))
		}
		events = append(events, e)
	}
	return events
}

// decodeCosts reads the start of an image, which is all that version 1 has.
func decodeCosts(r *wire.Reader, period uint64) Image {
	img := Image{ImageKey: ImageKey{Path: r.Text()}}
	names := r.Text()
	count := strings.Count(names, "\x00")
	if count > r.Left() {
		r.Fail()
		return img
	}
	img.Functions = make([]Function, count)
	for i := range img.Functions {
		f := &img.Functions[i]
		f.Name, names, _ = strings.Cut(names, "\x00")
		f.Samples = r.Uint()
		f.Weight = f.Samples * period
		if period == 0 {
			f.Weight = r.Uint()
		}
	}
	return img
}

func decodeImage(r *wire.Reader, period uint64) Image {
	img := decodeCosts(r, period)
	img.BuildID = r.Text()
	flags := r.Uint()
	img.Kind, img.IsGo = image.Kind(flags>>1), flags&1 != 0
	files := readNames(r)
	for i := range img.Functions {
		file := r.Index(len(files))
		if r.Err() != nil {
			break
		}
		img.Functions[i].File = files[file]
	}
	for i := range img.Functions {
		img.Functions[i].StartLine = uint32(r.Uint())
		img.Functions[i].Namesake = uint32(r.Uint())
	}
	return img
}

func readNames(r *wire.Reader) []string {
	text := r.Text()
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}
