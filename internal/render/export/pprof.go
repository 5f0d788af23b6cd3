package export

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/namesake"
	"github.com/mkgmon/mkgmon/process"
)

// Pprof writes a fully symbolized pprof profile. A sample's values are its count
// in the first event, then its weight in each. With a timeline, a stack has a sample for each thread.
//
// pprof's own writer needs every sample in memory. But a message is only its
// fields one after another, so here samples go out as they are read, and the
// tables of what they used follow.
func Pprof(w io.Writer, v *view.View, events []*profile.Event) error {
	compressor := gzip.NewWriter(w)
	p := newPprofWriter(compressor, v)
	p.writeHeader(events)
	for i, e := range events {
		p.event, p.events = i, len(events)
		if err := p.writeSamples(e); err != nil {
			return err
		}
	}
	p.writeTables(events[0])
	return errors.Join(p.out.Flush(), compressor.Close())
}

type pprofWriter struct {
	out       *bufio.Writer
	view      *view.View
	strings   numbering[string]
	locations rowSet[profile.LocationID]
	hasCounts bool
	isWrapper []bool // by location: all its frames are Go's wrappers
	// event is the index of the one that is being written, of so many.
	event, events int

	// These are reused from one field or sample to the next.
	field, sample message
	stack, values []byte
}

func newPprofWriter(w io.Writer, v *view.View) *pprofWriter {
	p := &pprofWriter{out: bufio.NewWriter(w), view: v, locations: newRowSet[profile.LocationID](len(v.Profile.Locations))}
	p.text("") // the format reserves 0 for it
	p.isWrapper = make([]bool, len(v.Profile.Locations))
	for i := range p.isWrapper {
		p.isWrapper[i] = true
		for depth := range v.At(profile.LocationID(i)) {
			p.isWrapper[i] = p.isWrapper[i] && p.isGoWrapper(profile.LocationID(i), depth)
		}
	}
	return p
}

// isGoWrapper reports whether a location's frame is one that Go's own profiles
// leave out. The compiler would take it for the callee of an interface call.
func (p *pprofWriter) isGoWrapper(id profile.LocationID, depth int) bool {
	l := &p.view.Profile.Locations[id]
	if l.Image == nil || !l.Image.IsGo {
		return false
	}
	at := lineAt(l, depth)
	return funcname.IsGoWrapper(p.view.Frames[p.view.At(id)[depth]].Symbol, path.Base(cmp.Or(at.File, at.Origin.File)) == namesake.GoWrapperFile)
}

// text returns the index of s in the table of strings.
func (p *pprofWriter) text(s string) uint64 { return uint64(p.strings.of(safetext.Line(s))) }

func (p *pprofWriter) write(field protowire.Number, value []byte) {
	p.field = p.field[:0].bytes(field, value)
	_, _ = p.out.Write(p.field) // Flush reports the error
}

func (p *pprofWriter) writeNumber(field protowire.Number, value uint64) {
	_, _ = p.out.Write(message{}.number(field, value)) // Flush reports the error
}

func (p *pprofWriter) writeHeader(events []*profile.Event) {
	valueType := func(name, unit string) message {
		return message{}.number(valueTypeType, p.text(name)).number(valueTypeUnit, p.text(unit))
	}
	if p.hasCounts = !events[0].Uncounted; p.hasCounts {
		p.write(profileSampleType, valueType("samples", "count")) // the one that Go's compiler reads
	}
	for i, e := range events {
		name, unit := e.Name, "count"
		if e.Unit != process.Events && e.Unit != process.Samples && e.Unit != "" {
			unit = string(e.Unit)
		}
		if isCPUClock(e) && len(events) == 1 { // pprof merges it with Go's own profiles only under their name
			name = "cpu"
		}
		p.write(profileSampleType, valueType(name, unit))
		if i == 0 {
			p.write(profilePeriodType, valueType(name, unit))
			p.writeNumber(profilePeriod, e.Period)
		}
	}
	if len(events) > 1 { // else the last is
		p.writeNumber(profileDefaultType, p.text(events[0].Name))
	}
	logs := p.view.Profile.Logs
	if len(logs) == 1 && !logs[0].Recorded.IsZero() {
		p.writeNumber(profileTime, uint64(logs[0].Recorded.UnixNano()))
	}
}

func (p *pprofWriter) writeSamples(e *profile.Event) error {
	var comms []message
	for _, comm := range p.view.Profile.Comms {
		comms = append(comms, p.appendTextLabel(nil, "comm", comm))
	}
	timeline := p.view.Profile.Timeline
	if timeline == nil {
		return e.EachStack(func(s profile.Stack) {
			p.setStack(s.Frames)
			p.writeSample(s.Cost, comms[s.Comm], nil)
		})
	}

	shares, span, err := threadShares(e, initialShares)
	if err != nil {
		return err
	}
	if p.event == 0 {
		p.writeNumber(profileDuration, uint64(span))
	}
	threads := p.threadLabels(timeline.Threads)
	var index uint32
	return e.EachStack(func(s profile.Stack) {
		p.setStack(s.Frames)
		for ; len(shares) > 0 && shares[0].stack == index; shares = shares[1:] {
			p.writeSample(shares[0].Cost, comms[s.Comm], threads[shares[0].thread])
		}
		index++
	})
}

func (p *pprofWriter) threadLabels(threads []profile.Thread) []message {
	all := make([]message, len(threads))
	for i, t := range threads {
		labels := p.appendTextLabel(nil, "thread", t.Name)
		labels = p.appendTextLabel(labels, "process", t.Process)
		labels = p.appendIDLabel(labels, "pid", t.PID)
		all[i] = p.appendIDLabel(labels, "tid", t.TID)
	}
	return all
}

func (p *pprofWriter) appendTextLabel(labels message, key, value string) message {
	return labels.bytes(sampleLabel, message{}.number(labelKey, p.text(key)).number(labelString, p.text(value)))
}

func (p *pprofWriter) appendIDLabel(labels message, key string, id int32) message {
	if id < 0 {
		return labels
	}
	return labels.bytes(sampleLabel, message{}.number(labelKey, p.text(key)).number(labelNumber, uint64(id)))
}

// setStack sets the locations of the samples that follow.
func (p *pprofWriter) setStack(frames []profile.LocationID) {
	p.stack = p.stack[:0]
	for depth, id := range slices.Backward(frames) {
		if !p.isWrapper[id] || depth == 0 && len(p.stack) == 0 {
			p.stack = protowire.AppendVarint(p.stack, uint64(p.locations.of(id)+1))
		}
	}
}

func (p *pprofWriter) writeSample(cost profile.Cost, comm, thread message) {
	if p.event > 0 {
		cost.Samples = 0
	}
	if p.values = p.values[:0]; p.hasCounts {
		p.values = protowire.AppendVarint(p.values, cost.Samples)
	}
	p.values = append(p.values, make([]byte, p.event)...) // a zero is one byte
	p.values = append(protowire.AppendVarint(p.values, cost.Weight), make([]byte, p.events-p.event-1)...)
	p.sample = p.sample[:0].bytes(sampleLocations, p.stack).bytes(sampleValues, p.values)
	p.sample = append(append(p.sample, comm...), thread...)
	p.write(profileSample, p.sample)
}

// A threadShare is one thread's part of a stack's cost.
type threadShare struct {
	stack, thread uint32
	profile.Cost
}

// initialShares is how many are gathered before they are first added up.
const initialShares = 1 << 20

// threadShares returns the shares by stack and then thread, and the time from
// the event's first sample to its last. Memory grows with the shares, not the samples.
func threadShares(e *profile.Event, capacity uint64) (shares []threadShare, span time.Duration, err error) {
	shares = make([]threadShare, 0, min(e.Kept().Samples, capacity))
	var first time.Duration
	err = e.EachSample(func(s profile.Sample) {
		if len(shares) == 0 {
			first = s.Time
		}
		span = s.Time - first
		if len(shares) == cap(shares) {
			shares = sumShares(shares)
			shares = slices.Grow(shares, len(shares)/2)
		}
		shares = append(shares, threadShare{s.Stack, s.Thread, profile.Cost{Samples: 1, Weight: s.Period}})
	})
	return sumShares(shares), span, err
}

// sumShares sorts in place, and adds up the shares of one stack and thread.
func sumShares(shares []threadShare) []threadShare {
	key := func(s threadShare) uint64 { return uint64(s.stack)<<32 | uint64(s.thread) }
	slices.SortFunc(shares, func(a, b threadShare) int { return cmp.Compare(key(a), key(b)) })
	sums := shares[:0]
	for run := range runsOf(shares, key) {
		sum := run[0]
		for _, s := range run[1:] {
			sum.Add(s.Cost)
		}
		sums = append(sums, sum)
	}
	return sums
}

// A pprofFunction is a frame in one file and build. Go's compiler finds a call
// by its distance from startLine, so builds that a profile sums each keep their own.
type pprofFunction struct {
	frame     view.FrameID
	file      string
	startLine uint32
}

// writeTables writes what the samples refer to. IDs count from 1.
func (p *pprofWriter) writeTables(e *profile.Event) {
	mappingIDs := p.writeMappings(e)
	var functions numbering[pprofFunction]
	var m, line message
	for i, id := range p.locations.ids {
		l := &p.view.Profile.Locations[id]
		m = m[:0].number(locationID, uint64(i+1)).number(locationMapping, mappingIDs[l.Image]).number(locationAddress, l.Vaddr)
		for depth, frame := range slices.Backward(p.view.At(id)) {
			if !p.isWrapper[id] && p.isGoWrapper(id, depth) {
				continue
			}
			at := lineAt(l, depth)
			function := functions.of(pprofFunction{frame, cmp.Or(at.File, at.Origin.File), at.Origin.StartLine})
			line = line[:0].number(lineFunction, uint64(function+1)).number(lineNumber, uint64(at.Number))
			m = m.bytes(locationLine, line)
		}
		p.write(profileLocation, m)
	}
	for i, f := range functions.values {
		p.writeFunction(uint64(i+1), f)
	}
	for _, s := range p.strings.values {
		p.write(profileString, []byte(s))
	}
}

func (p *pprofWriter) writeFunction(id uint64, f pprofFunction) {
	frame := p.view.Frames[f.frame]
	name := frame.Function
	if strings.HasSuffix(f.file, ".go") { // the compiler would not know a name with a label
		name = frame.Symbol
	}
	m := message{}.number(functionID, id).number(functionName, p.text(name))
	// pprof takes a name that equals its symbol for one to demangle, and cuts out what is in brackets.
	if name != frame.Symbol || !strings.ContainsAny(name, "(<") {
		m = m.number(functionSymbol, p.text(frame.Symbol))
	}
	p.write(profileFunction, m.number(functionFile, p.text(f.file)).number(functionStartLine, uint64(f.startLine)))
}

// writeMappings returns the ID of each image that was used. The busiest comes
// first, since pprof takes that one for the main program.
func (p *pprofWriter) writeMappings(e *profile.Event) map[*profile.Image]uint64 {
	locations := p.view.Profile.Locations
	limits, weights := make(map[*profile.Image]uint64), make(map[*profile.Image]uint64)
	for _, id := range p.locations.ids {
		l := &locations[id]
		if l.Image != nil {
			limits[l.Image] = max(limits[l.Image], l.Vaddr+1, l.Image.CodeEnd)
		}
	}
	for _, self := range e.Self {
		weights[locations[self.Location].Image] += self.Weight
	}
	images := slices.Clone(p.view.Profile.Images)
	slices.SortStableFunc(images, func(a, b *profile.Image) int { return cmp.Compare(weights[b], weights[a]) })

	ids := make(map[*profile.Image]uint64)
	for _, img := range images {
		if limit, isUsed := limits[img]; isUsed {
			ids[img] = uint64(len(ids) + 1)
			p.writeMapping(ids[img], img, limit)
		}
	}
	return ids
}

// writeMapping claims to have every kind of name, so that pprof looks for no binary.
func (p *pprofWriter) writeMapping(id uint64, img *profile.Image, limit uint64) {
	m := message{}.number(mappingID, id).number(mappingLimit, limit)
	m = m.number(mappingFile, p.text(img.Path)).number(mappingBuildID, p.text(img.BuildID))
	for _, claim := range []protowire.Number{mappingHasFunctions, mappingHasFiles, mappingHasLines, mappingHasInlineFrames} {
		m = m.number(claim, 1)
	}
	p.write(profileMapping, m)
}

// The field numbers of pprof's profile.proto, by message.
const (
	profileSampleType  protowire.Number = 1
	profileSample      protowire.Number = 2
	profileMapping     protowire.Number = 3
	profileLocation    protowire.Number = 4
	profileFunction    protowire.Number = 5
	profileString      protowire.Number = 6
	profileTime        protowire.Number = 9
	profileDuration    protowire.Number = 10
	profilePeriodType  protowire.Number = 11
	profilePeriod      protowire.Number = 12
	profileDefaultType protowire.Number = 14

	valueTypeType protowire.Number = 1
	valueTypeUnit protowire.Number = 2

	sampleLocations protowire.Number = 1
	sampleValues    protowire.Number = 2
	sampleLabel     protowire.Number = 3

	labelKey    protowire.Number = 1
	labelString protowire.Number = 2
	labelNumber protowire.Number = 3

	mappingID              protowire.Number = 1
	mappingLimit           protowire.Number = 3
	mappingFile            protowire.Number = 5
	mappingBuildID         protowire.Number = 6
	mappingHasFunctions    protowire.Number = 7
	mappingHasFiles        protowire.Number = 8
	mappingHasLines        protowire.Number = 9
	mappingHasInlineFrames protowire.Number = 10

	locationID      protowire.Number = 1
	locationMapping protowire.Number = 2
	locationAddress protowire.Number = 3
	locationLine    protowire.Number = 4

	lineFunction protowire.Number = 1
	lineNumber   protowire.Number = 2

	functionID        protowire.Number = 1
	functionName      protowire.Number = 2
	functionSymbol    protowire.Number = 3
	functionFile      protowire.Number = 4
	functionStartLine protowire.Number = 5
)

// A message is encoded fields. Its methods append one, as append does.
type message []byte

func (m message) number(field protowire.Number, value uint64) message {
	if value == 0 {
		return m
	}
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

// bytes appends a string, a message or packed numbers.
func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}
