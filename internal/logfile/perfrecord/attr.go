package perfrecord

import (
	"cmp"
	"math/bits"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/process"
)

// The bits of Attr.SampleType.
const (
	sampleIP         = 1 << 0
	sampleTID        = 1 << 1
	sampleTime       = 1 << 2
	sampleAddr       = 1 << 3
	sampleRead       = 1 << 4
	sampleCallchain  = 1 << 5
	sampleID         = 1 << 6
	sampleCPU        = 1 << 7
	samplePeriod     = 1 << 8
	sampleStreamID   = 1 << 9
	sampleRaw        = 1 << 10
	sampleBranches   = 1 << 11
	sampleRegsUser   = 1 << 12
	sampleStackUser  = 1 << 13
	sampleIdentifier = 1 << 16

	trailerFields = sampleTID | sampleTime | sampleID | sampleStreamID | sampleCPU | sampleIdentifier
)

// The bits of branch_sample_type.
const (
	branchCallStack = 1 << 11
	branchHWIndex   = 1 << 17
	branchCounters  = 1 << 19
)

// The event types that have names of their own.
const (
	typeHardware = iota
	typeSoftware
	typeTracepoint
	typeCache
	typeRaw
	typeBreakpoint
)

// The software events that are told apart.
const (
	softwareTaskClock = 1 // and cpu-clock before it
	softwareDummy     = 9
	softwareBPFOutput = 10
)

// An Attr is a perf_event_attr: one event, and the layout of its records.
type Attr struct {
	Type   uint32
	Config uint64
	// Period is the fixed period, or with Freq the samples wanted each second.
	Period  uint64
	Freq    bool
	Inherit bool
	// Monotonic reports that times are those of CLOCK_MONOTONIC.
	Monotonic bool
	// RegMask says which user registers a sample has.
	RegMask uint64
	// MaxStack is the most addresses in a chain. Where the log does not say, it is the kernel's default.
	MaxStack int

	order                              wire.Order
	sampleType, readFormat, branchType uint64
	hasTrailer                         bool
	excludeUser, excludeKernel         bool
	sample, trailer                    layout
	// The names that the log gives, the most trusted first.
	updatedName, describedName, legacyName string
}

// parseAttr takes a short attr as zero-extended, and ignores the tail of a long one.
func parseAttr(order wire.Order, data []byte) *Attr {
	var b [112]byte
	copy(b[:], data)
	flag := func(n int) bool { // C bit-fields start at the high end on big-endian machines
		mask := byte(1) << (n % 8)
		if order.Big {
			mask = bits.Reverse8(mask)
		}
		return b[40+n/8]&mask != 0
	}
	a := &Attr{
		Type: order.U32(b[0:]), Config: order.U64(b[8:]), Period: order.U64(b[16:]), RegMask: order.U64(b[80:]),
		Inherit: flag(1), excludeUser: flag(4), excludeKernel: flag(5), Freq: flag(10), hasTrailer: flag(18),
		order: order, sampleType: order.U64(b[24:]), readFormat: order.U64(b[32:]), branchType: order.U64(b[72:]),
	}
	const clockMonotonic, defaultMaxStack = 1, 127
	a.MaxStack = cmp.Or(int(order.U16(b[108:])), defaultMaxStack)
	a.Monotonic = flag(25) && order.U32(b[92:]) == clockMonotonic
	a.sample = newLayout(HeaderSize, a.sampleType,
		sampleIdentifier, sampleIP, sampleTID, sampleTime, sampleAddr, sampleID, sampleStreamID, sampleCPU, samplePeriod)
	var inTrailer uint64
	if a.hasTrailer {
		inTrailer = a.sampleType & trailerFields
	}
	a.trailer = newLayout(0, inTrailer, sampleTID, sampleTime, sampleID, sampleStreamID, sampleCPU, sampleIdentifier)
	return a
}

// IsClock reports whether the event's periods are nanoseconds.
func (a *Attr) IsClock() bool { return a.Type == typeSoftware && a.Config <= softwareTaskClock }

// HasIP reports whether samples have an instruction pointer.
func (a *Attr) HasIP() bool { return a.sample.ip >= 0 }

// IsDummy reports whether the event only carries mappings and forks, and has no samples.
func (a *Attr) IsDummy() bool { return a.Type == typeSoftware && a.Config == softwareDummy }

// HasTime reports whether samples say when they were taken.
func (a *Attr) HasTime() bool { return a.sample.time >= 0 }

// HasPeriod reports whether each sample carries its own period.
func (a *Attr) HasPeriod() bool { return a.sample.period >= 0 }

// HasReadings reports whether samples carry the totals of counters.
func (a *Attr) HasReadings() bool { return a.sampleType&sampleRead != 0 }

// HasTrailer reports whether records other than samples have a time and so on.
func (a *Attr) HasTrailer() bool { return a.hasTrailer }

// BranchesAreStack reports whether a sample's branches are the calls in
// progress (--call-graph lbr), not the most recent jumps.
func (a *Attr) BranchesAreStack() bool { return a.branchType&branchCallStack != 0 }

// AttrByID returns the index in Attrs of the event that owns id.
func (h *Header) AttrByID(id uint64) (int, bool) {
	index, ok := h.attrByID[id]
	return index, ok
}

// AttrOf returns the index in Attrs of the event that a kernel record belongs
// to, or -1 if that cannot be told. The ID is in one place for every event.
func (h *Header) AttrOf(r *Record) int {
	if len(h.Attrs) <= 1 {
		return len(h.Attrs) - 1
	}
	first := h.Attrs[0]
	if r.Type != TypeSample && first.trailer.id < 0 {
		return 0
	}
	at := first.sample.id
	if r.Type != TypeSample {
		at = len(r.Data) - first.trailer.size + first.trailer.id
	}
	if at < HeaderSize || at+8 > len(r.Data) {
		return -1
	}
	id := h.Order.U64At(r.Data, at)
	if index, ok := h.attrByID[id]; ok {
		return index
	}
	if id == 0 { // perf made the record up
		return 0
	}
	return -1
}

// A layout has the byte offset of each fixed field, or -1, and where they end.
// A sample's offsets are from the start of the record, and a trailer's from its own.
type layout struct{ ip, pid, time, id, cpu, period, size int }

func newLayout(start int, present uint64, fieldOrder ...uint64) layout {
	l := layout{-1, -1, -1, -1, -1, -1, start}
	slots := map[uint64]*int{
		sampleIP: &l.ip, sampleTID: &l.pid, sampleTime: &l.time, sampleID: &l.id, sampleIdentifier: &l.id,
		sampleCPU: &l.cpu, samplePeriod: &l.period,
	}
	for _, field := range fieldOrder {
		if present&field == 0 {
			continue
		}
		// IDENTIFIER wins, since it is in the same place for every event.
		if slot := slots[field]; slot != nil && (field != sampleID || present&sampleIdentifier == 0) {
			*slot = l.size
		}
		l.size += 8
	}
	return l
}

// fixedField returns where a kernel record has a field, or -1, given the
// field's offsets in a sample and in a trailer.
func (a *Attr) fixedField(r *Record, inSample, inTrailer int) int {
	switch trailer := len(r.Data) - a.trailer.size; {
	case r.Type == TypeSample:
		return inSample
	case trailer >= HeaderSize && inTrailer >= 0:
		return trailer + inTrailer
	}
	return -1
}

// Time returns when a kernel record was made, or 0 if that was not recorded.
func (a *Attr) Time(r *Record) uint64 {
	if at := a.fixedField(r, a.sample.time, a.trailer.time); at >= 0 {
		return a.order.U64At(r.Data, at)
	}
	return 0
}

// CPU returns where a kernel record was made, or -1 if that was not recorded.
func (a *Attr) CPU(r *Record) int32 {
	if at := a.fixedField(r, a.sample.cpu, a.trailer.cpu); at >= 0 {
		return int32(a.order.U32At(r.Data, at))
	}
	return -1
}

// ReadFixedFields stores the PC, Period, PID, TID and CPU of a sample in e. What was not
// recorded is 0 in the first two, and -1 in the rest.
func (a *Attr) ReadFixedFields(sample []byte, e *process.Event) {
	l, order := &a.sample, a.order
	e.PC, e.Period, e.PID, e.TID, e.CPU = 0, 0, -1, -1, -1
	if l.ip >= 0 {
		e.PC = order.U64At(sample, l.ip)
	}
	if l.period >= 0 {
		e.Period = order.U64At(sample, l.period)
	}
	if l.pid >= 0 {
		ids := sample[l.pid : l.pid+8 : l.pid+8]
		e.PID, e.TID = int32(order.U32(ids)), int32(order.U32(ids[4:]))
	}
	if l.cpu >= 0 {
		e.CPU = int32(order.U32At(sample, l.cpu))
	}
}
