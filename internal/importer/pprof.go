package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/process"
)

const maxSampleTypes = 64

var errNegative = errors.New("it has negative values, so it is a difference; compare the two profiles that it was made from")

// legacyPprof matches the older forms that pprof reads: the binary CPU profile of
// gperftools, and the texts of gperftools and of Go's debug=1.
var legacyPprof = lazy.Regexp(`^(\x00{4,15}\x03\x00{3,15}[^\x00]|heap profile: *\d|\S+ profile: total \d|--- (contention|mutex|threadz|heapz))`)

// isPprof reports whether head is the start of a Profile message, which has no magic number.
func isPprof(head []byte) bool {
	isNumber := []bool{1: false, 7: true, 8: true, 9: true, 10: true, 12: true, 13: true, 14: true, 15: true}
	fields := 0
	for ; len(head) > 0; fields++ {
		field, kind, size := protowire.ConsumeField(head)
		if size < 0 {
			return fields > 0 && errors.Is(protowire.ParseError(size), io.ErrUnexpectedEOF)
		}
		if int(field) >= len(isNumber) || kind != protowire.BytesType && (kind != protowire.VarintType || !isNumber[field]) {
			return false
		}
		head = head[size:]
	}
	return fields > 1
}

// A column says which values of a sample are an event's.
type column struct {
	event, weight int
	count         int // or -1
}

type pprofReader struct {
	*builder
	*pprof.Profile
	locations map[*pprof.Location]profile.LocationID // nil is the location of an empty stack
	images    map[image.Identity]*profile.Image      // those that were searched for
	goFiles   map[declaration]string
}

type declaration struct {
	name string
	line uint32
}

// goFilesOf returns one file for each Go function, which is listed once for each file that it has lines in.
func goFilesOf(functions []*pprof.Function) map[declaration]string {
	files := make(map[declaration]string)
	for _, f := range functions {
		if key := (declaration{nameOf(f), lineNumber(f.StartLine)}); strings.HasSuffix(f.Filename, ".go") && key.line != 0 {
			files[key] = max(files[key], f.Filename)
		}
	}
	return files
}

func readPprof(b *builder, in io.Reader) error {
	data, err := readWhole(in)
	if err != nil {
		return err
	}
	p, err := pprof.ParseData(data)
	if err == nil {
		err = p.RemoveUninteresting() // the frames that the file asks to have dropped
	}
	if err != nil {
		return fmt.Errorf("it starts as a pprof file, but is cut short or damaged (%w); copy it again", err)
	}
	if len(p.SampleType) > maxSampleTypes {
		return fmt.Errorf("it passes the limit of %d sample types", maxSampleTypes)
	}
	if p.TimeNanos > 0 {
		b.log.Recorded = time.Unix(0, p.TimeNanos).UTC()
	}
	r := pprofReader{b, p, make(map[*pprof.Location]profile.LocationID, len(p.Location)), make(map[image.Identity]*profile.Image), goFilesOf(p.Function)}
	return r.addSamples(r.addEvents())
}

func (r *pprofReader) addEvents() (columns []column) {
	types, shared := r.SampleType, -1
	if len(types) == 2 {
		shared = slices.IndexFunc(types, countsSamples)
	}
	for i, t := range types {
		c, unit := column{weight: i, count: shared}, unitOf(t)
		if i == shared {
			continue
		}
		if shared < 0 && countsSamples(t) {
			c.count = i
		} else if shared < 0 && i > 0 && isCountOf(types[i-1], t) {
			c.count = i - 1
		}
		c.event = r.addEvent(profile.DraftEvent{Name: cmp.Or(t.Type, "value"), Unit: unit, Uncounted: c.count < 0})
		columns = append(columns, c)
	}
	return columns
}

func countsSamples(t *pprof.ValueType) bool { return unitOf(t) == process.Samples }

// isCountOf reports whether a type counts the samples of the next, as in Go's and our
// own samples and cpu, or in perf_to_profile's cycles_sample and cycles_event.
func isCountOf(count, next *pprof.ValueType) bool {
	event, isFromPerf := strings.CutSuffix(next.Type, "_event")
	return countsSamples(count) && (count.Type == "samples" || isFromPerf && count.Type == event+"_sample")
}

// sampleCounts matches the types whose unit is "count", and that count samples and not objects or cycles.
var sampleCounts = lazy.Regexp(`(?i)samples?$|^(cpu|wall)$`)

func unitOf(t *pprof.ValueType) process.Unit {
	switch unit := strings.ToLower(t.Unit); {
	case unit == "ns":
		return process.Nanoseconds
	case unit != "count" && unit != "":
		return process.Unit(unit)
	case sampleCounts().MatchString(t.Type):
		return process.Samples
	}
	return process.Events
}

func (r *pprofReader) addSamples(columns []column) (err error) {
	var stack profile.Stack
	for _, s := range r.Sample {
		if slices.ContainsFunc(s.Value, func(value int64) bool { return value < 0 }) {
			return errNegative
		}
		if !slices.ContainsFunc(s.Value, func(value int64) bool { return value > 0 }) {
			continue
		}
		if len(s.Location) == 0 {
			s.Location = []*pprof.Location{nil}
		}
		stack.Comm, stack.Frames = r.comm(commOf(s)), stack.Frames[:0]
		for _, l := range slices.Backward(s.Location) {
			id, ok := r.locations[l]
			if !ok {
				if id, err = r.add(l); err != nil {
					return err
				}
				r.locations[l] = id
			}
			stack.Frames = append(stack.Frames, id)
		}
		for _, c := range columns {
			stack.Weight = uint64(s.Value[c.weight])
			if stack.Samples = min(stack.Weight, 1); c.count >= 0 {
				stack.Samples = max(stack.Samples, uint64(s.Value[c.count]))
			}
			if err := r.addStack(c.event, stack); err != nil {
				return err
			}
		}
	}
	return nil
}

// commOf returns the name of a sample's process or thread, under any of the usual labels.
func commOf(s *pprof.Sample) string {
	for _, key := range [...]string{"comm", "thread_name", "thread name", "thread"} {
		if names := s.Label[key]; len(names) > 0 {
			return names[0]
		}
	}
	return ""
}

func (r *pprofReader) add(l *pprof.Location) (profile.LocationID, error) {
	if l == nil {
		return r.addNamed(identityOf(nil), noStack, profile.Origin{}, nil), nil
	}
	in := identityOf(l.Mapping)
	name := ""
	if len(l.Line) > 0 {
		name = nameOf(l.Line[len(l.Line)-1].Function)
	}
	switch {
	case l.Mapping == nil && name == symtab.Unknown:
		return r.addLocation(profile.Location{Reason: profile.NoMapping}), nil
	case name == "" && in.Kind == image.Binary:
		return r.addAddress(in, l)
	case name == "":
		return r.addNamed(in, name, profile.Origin{}, nil), nil
	}
	lines := make([]profile.Line, len(l.Line))
	for i, line := range l.Line {
		f := line.Function
		lines[i] = profile.Line{
			Inlined: cmp.Or(nameOf(f), symtab.Unknown), File: f.Filename, Number: lineNumber(line.Line),
			Origin: profile.Origin{File: f.Filename, StartLine: lineNumber(f.StartLine)},
		}
	}
	own := &lines[len(lines)-1]
	origin := own.Origin
	origin.File = cmp.Or(r.goFiles[declaration{name, origin.StartLine}], origin.File)
	own.Inlined, own.Origin = "", profile.Origin{}
	if len(lines) == 1 && own.Number == 0 {
		lines = nil
	}
	return r.addNamed(in, name, origin, lines), nil
}

func nameOf(f *pprof.Function) string { return cmp.Or(f.Name, f.SystemName) }

func lineNumber(n int64) uint32 { return uint32(min(max(n, 0), math.MaxUint32)) }

// addAddress adds a location that has no name, for the search to give it one.
func (r *pprofReader) addAddress(in image.Identity, l *pprof.Location) (_ profile.LocationID, err error) {
	m := l.Mapping
	if len(r.Mapping) == 0 || m == r.Mapping[0] { // which is the program's
		in.Path = cmp.Or(r.Resolver.GivenProgram().Path, in.Path)
	}
	if in.Path == unnamedImage {
		return r.addLocation(profile.Location{Reason: profile.NoMapping}), nil
	}
	if r.images[in] == nil {
		if r.images[in], err = r.search(in); err != nil {
			return 0, err
		}
	}
	at := profile.Location{Image: r.images[in], Anchor: image.AddressZero, Offset: l.Address}
	if m != nil && m.Start != 0 {
		at.Anchor, at.Offset = image.FileStart, l.Address-m.Start+m.Offset
	}
	return r.addLocation(at), nil
}

func identityOf(m *pprof.Mapping) image.Identity {
	if m == nil {
		return image.Identity{Path: unnamedImage}
	}
	in := image.Identity{Path: cmp.Or(strings.TrimSuffix(m.File, " (deleted)"), unnamedImage)}
	if id := strings.ToLower(m.BuildID); strings.Trim(id, "0123456789abcdef") == "" {
		in.BuildID = id
	}
	switch {
	case strings.HasPrefix(in.Path, "[kernel"):
		in.Kind, in.Path = image.Kernel, image.KernelIdentity("").Path
	case strings.HasPrefix(in.Path, "[jit"), in.Path == "jit", in.Path == "//anon":
		in.Kind = image.JIT
	case in.Path == "[vdso]":
		in.Kind = image.VDSO
	case in.Path[0] == '[' && in.Path != unnamedImage:
		in.Kind = image.Memory
	}
	return in
}
