package perfrecord

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// A writer lays out fields as perf_event.h does, apart from the code under test.
type writer struct{ wire.Order }

var bothOrders = []writer{{}, {wire.Order{Big: true}}}

func (w writer) ints(size int, values ...uint64) []byte {
	data := make([]byte, size*len(values))
	for i, v := range values {
		w.Put(data[size*i:], size, v)
	}
	return data
}

func (w writer) u32(values ...uint64) []byte { return w.ints(4, values...) }
func (w writer) u64(values ...uint64) []byte { return w.ints(8, values...) }

func (w writer) record(kind Type, misc uint64, fields ...[]byte) *Record {
	body := slices.Concat(fields...)
	var r Record
	r.Set(w.Order, slices.Concat(w.u32(uint64(kind)), w.ints(2, misc, uint64(8+len(body))), body))
	return &r
}

// An event is the fields of a perf_event_attr. flags has the numbers of its bit-fields that are set.
type event struct {
	kind, config, sampleType, readFormat, branchType, regs uint64
	flags                                                  []int
}

func (w writer) attr(e event) []byte {
	var flags uint64
	for _, n := range e.flags {
		if w.Big {
			n = 63 - n
		}
		flags |= 1 << n
	}
	return slices.Concat(w.u32(e.kind, 96), w.u64(e.config, 1000, e.sampleType, e.readFormat, flags, 0, 0, 0, e.branchType, e.regs, 0))
}

func TestFixedFieldsAreFoundInSamplesAndTrailers(t *testing.T) {
	const all, ipAlone, sampleIDAll = 0x103cf, 1, 18
	for _, w := range bothOrders {
		// IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU and PERIOD
		sample := w.record(TypeSample, 0, w.u64(1, 2), w.u32(3, 4), w.u64(5, 6, 7, 8), w.u32(9, 0), w.u64(10))
		comm := w.record(TypeComm, 0, w.u32(3, 4), []byte("app\x00junk"), w.u32(3, 4), w.u64(15, 7, 8), w.u32(19, 0), w.u64(1))
		for want, e := range map[string]event{
			"pc 2, period 10, task 3/4, time 5 and 15, CPU 9 and 19":  {sampleType: all, flags: []int{sampleIDAll}},
			"pc 2, period 10, task 3/4, time 5 and 0, CPU 9 and -1":   {sampleType: all},
			"pc 1, period 0, task -1/-1, time 0 and 0, CPU -1 and -1": {sampleType: ipAlone, flags: []int{sampleIDAll}},
		} {
			a, s := parseAttr(w.Order, w.attr(e)), process.Event{}
			a.ReadFixedFields(sample.Data, &s)
			testenv.Equal(t, fmt.Sprint(w), fmt.Sprintf("pc %d, period %d, task %d/%d, time %d and %d, CPU %d and %d",
				s.PC, s.Period, s.PID, s.TID, a.Time(sample), a.Time(comm), s.CPU, a.CPU(comm)), want)
		}
	}
}

// Every case ends in the registers 71 and 72, which are found only if all before them was measured right.
func TestVaryingFieldsAreFoundAndMustAllBeThere(t *testing.T) {
	const read, chain, raw, branches, regs, stack = 0x10, 0x20, 0x400, 0x800, 0x1000, 0x2000
	for _, w := range bothOrders {
		for name, c := range map[string]struct {
			event
			before, after []byte
			want          string
		}{
			"a chain":                {event{sampleType: chain}, w.u64(2, 8, 9), nil, " chain [8 9]"},
			"a total with its times": {event{sampleType: read, readFormat: 0x17}, w.u64(50, 1, 2, 7, 0), nil, " 7=50"},
			"a total without an ID":  {event{sampleType: read, readFormat: 1}, w.u64(50, 1), nil, ""},
			"a group's totals":       {event{sampleType: read, readFormat: 0x1f}, w.u64(2, 1, 2, 50, 7, 0, 60, 8, 0), nil, " 7=50 8=60"},
			"raw data":               {event{sampleType: raw}, w.u32(12, 1, 2, 3), nil, ""},
			"a branch":               {event{sampleType: branches}, w.u64(1, 3, 4, 0), nil, " 3>4"},
			"a hardware index":       {event{sampleType: branches, branchType: 1 << 17}, w.u64(1, 31, 3, 4, 0), nil, " 3>4"},
			"branch counters":        {event{sampleType: branches, branchType: 1 << 19}, w.u64(1, 3, 4, 0, 99), nil, " 3>4"},
			"a stack":                {event{sampleType: stack}, nil, w.u64(16, 5, 6, 8), " stack [5] false"},
			"a full stack":           {event{sampleType: stack}, nil, w.u64(16, 5, 6, 16), " stack [5 6] true"},
			"no stack":               {event{sampleType: stack}, nil, w.u64(0), ""},
		} {
			c.sampleType, c.regs = c.sampleType|regs, 0b101
			a, sample := parseAttr(w.Order, w.attr(c.event)), w.record(TypeSample, 0, c.before, w.u64(2, 71, 72), c.after).Data
			var p Parts
			for size := range sample {
				testenv.Equal(t, fmt.Sprint(name, " cut to ", size), a.Parts(sample[:size], &p), false)
			}
			testenv.Equal(t, name, a.Parts(sample, &p), true)
			testenv.Equal(t, name, describeParts(a, &p), "[71 72]"+c.want)
		}
	}
}

func describeParts(a *Attr, p *Parts) string {
	text := fmt.Sprint(a.order.AppendU64s(nil, p.Regs))
	for reading := range slices.Chunk(p.Readings, a.ReadingSize()) {
		id, total := a.Reading(reading)
		text += fmt.Sprintf(" %d=%d", id, total)
	}
	for branch := range slices.Chunk(p.Branches, BranchSize) {
		from, to, _ := a.Branch(branch)
		text += fmt.Sprintf(" %d>%d", from, to)
	}
	if p.Chain != nil {
		text += fmt.Sprint(" chain ", a.order.AppendU64s(nil, p.Chain))
	}
	if p.Stack != nil {
		text += fmt.Sprint(" stack ", a.order.AppendU64s(nil, p.Stack), p.StackFull)
	}
	return text
}

// The kind is four bits after twenty others, and C bit-fields start at the high end on big-endian machines.
func TestABranchMayBeACallUnlessItsKindSaysOtherwise(t *testing.T) {
	const unknown, conditional, call, indirectCall, ret = 0, 1, 4, 5, 6
	for _, w := range bothOrders {
		shift := map[bool]int{false: 20, true: 64 - 20 - 4}[w.Big]
		for kind, want := range map[uint64]bool{unknown: true, conditional: false, call: true, indirectCall: true, ret: false} {
			_, _, got := parseAttr(w.Order, nil).Branch(w.u64(1, 2, ^(0xf<<shift)|kind<<shift))
			testenv.Equal(t, fmt.Sprint(w, kind), got, want)
		}
	}
}

func TestEveryFormOfMappingIsRead(t *testing.T) {
	for _, w := range bothOrders {
		inode, id := slices.Concat(w.u32(8, 1), w.u64(77, 3)), []byte("\x02\x00\x00\x00\xab\xcd------------------")
		for name, c := range map[string]struct {
			kind   Type
			misc   uint64
			fields []byte
			want   Mapping
		}{
			"code":            {TypeMmap, 2, nil, Mapping{Executable: true}},
			"data":            {TypeMmap, 0x2002, nil, Mapping{}},
			"an inode":        {TypeMmap2, 2, slices.Concat(inode, w.u32(5, 2)), Mapping{Major: 8, Minor: 1, Inode: 77, Generation: 3, Executable: true}},
			"RHEL 7, no prot": {TypeMmap2, 2, inode, Mapping{Major: 8, Minor: 1, Inode: 77, Generation: 3, Executable: true}},
			"a build ID":      {TypeMmap2, 0x4002, slices.Concat(id, w.u32(0, 2)), Mapping{BuildID: []byte{0xab, 0xcd}, Executable: true}},
			"huge, writable":  {TypeMmap2, 2, slices.Concat(make([]byte, 24), w.u32(3, 0x40002)), Mapping{HugePages: true}},
		} {
			want := c.want
			want.PID, want.TID, want.Start, want.Len, want.FileOff, want.Name = 1, 2, 3, 4, 5, []byte("/usr/bin/app")
			testenv.Equal(t, name, w.record(c.kind, c.misc, w.u32(1, 2), w.u64(3, 4, 5), c.fields, []byte("/usr/bin/app\x00---")).Mapping(), want)
		}
	}
}

func TestSmallRecordsAreRead(t *testing.T) {
	for _, w := range bothOrders {
		name := []byte("app\x00junk")
		testenv.Equal(t, "COMM", fmt.Sprint(w.record(TypeComm, 0, w.u32(1, 2), name).Comm()), "1 2 [97 112 112]")
		testenv.Equal(t, "FORK", w.record(TypeFork, 0, w.u32(1, 2, 3, 4)).Task(), Task{PID: 1, ParentPID: 2, TID: 3, ParentTID: 4})
		testenv.Equal(t, "LOST", w.record(TypeLost, 0, w.u64(1, 2)).Lost(), 2)
		testenv.Equal(t, "LOST_SAMPLES", w.record(TypeLostSamples, 0, w.u64(1, 2)).Lost(), 1)
		testenv.Equal(t, "KSYMBOL", w.record(TypeKsymbol, 0, w.u64(1), w.u32(2), w.ints(2, 0, 1), name).Ksymbol(), Ksymbol{1, 2, true, name[:3]})
		cookie, chain := w.record(TypeCallchainDeferred, 0, w.u64(7, 1, 8, 9)).DeferredChain()
		testenv.Equal(t, "CALLCHAIN_DEFERRED", w.AppendU64s([]uint64{cookie}, chain), []uint64{7, 8})
	}
}

func TestAnUnnamedEventIsCalledWhatPerfCallsIt(t *testing.T) {
	const excludeUser, excludeKernel = 4, 5
	for want, e := range map[string]event{
		"cycles:u": {flags: []int{excludeKernel}}, "instructions:k": {config: 1, flags: []int{excludeUser}}, "pmu8/cycles/": {config: 8 << 32},
		"page-faults": {kind: 1, config: 2}, "LLC-store-misses": {kind: 3, config: 0x10102}, "r1a8": {kind: 4, config: 0x1a8},
		"tracepoint-7": {kind: 2, config: 7}, "type9-0x1": {kind: 9, config: 1},
	} {
		for _, w := range bothOrders {
			testenv.Equal(t, fmt.Sprint(w), parseAttr(w.Order, w.attr(e)).Name(), want)
		}
	}
}

func TestTheMostTrustedNameWinsAndGoesByID(t *testing.T) {
	for _, w := range bothOrders {
		h := &Header{Order: w.Order, attrByID: map[uint64]int{}, withoutLegacyName: map[uint64][]int{}}
		describedAs := slices.Concat(w.u64(12), w.u32(1, 96), w.attr(event{}), w.u32(1, 4), []byte("two\x00"), w.u64(20))
		for _, step := range []struct {
			record *Record
			want   string
		}{
			{w.record(TypeAttr, 0, w.attr(event{}), w.u64(10)), "[cycles]"},
			{w.record(TypeAttr, 0, w.attr(event{config: 1}), w.u64(20)), "[cycles instructions]"},
			{w.record(TypeEventType, 0, w.u64(1), []byte("one\x00")), "[cycles one]"},
			{w.record(TypeFeature, 0, describedAs), "[cycles two]"},
			{w.record(TypeEventUpdate, 0, w.u64(2, 20), []byte("three\x00")), "[cycles three]"},
			{w.record(TypeEventUpdate, 0, w.u64(0, 20), []byte("a unit\x00")), "[cycles three]"},
		} {
			before, earlier := eventNames(h), h.Clone()
			testenv.Check(t, h.Update(step.record))
			testenv.Equal(t, step.record.Type.String(), eventNames(h), step.want)
			testenv.Equal(t, "a clone", eventNames(earlier), before)
		}
	}
}

func eventNames(h *Header) string {
	h.BindNames()
	var names []string
	for _, a := range h.Attrs {
		names = append(names, a.Name())
	}
	return fmt.Sprint(names)
}

// The host name's bit is 3, and that of the clock 29.
func TestTheFeatureBitmapIsInTheWritersLongs(t *testing.T) {
	for _, w := range bothOrders {
		h := Header{Order: w.Order}
		testenv.Equal(t, "64 bits", h.featureBits(w.u64(1<<3|1<<29, 0)), []int{3, 29})
		testenv.Equal(t, "32 bits", h.featureBits(w.u32(1<<3|1<<29, 0, 0, 0)), []int{3, 29})
	}
}
