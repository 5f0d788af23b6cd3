// Package perfrecord decodes the header and the records of perf.data, in file
// order and without judging what they mean. Layouts follow Linux's
// include/uapi/linux/perf_event.h and tools/perf/Documentation/perf.data-file-format.txt.
package perfrecord

import (
	"strconv"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// Type is the kind of a record.
type Type uint32

// The record types that are decoded. Those below TypeAttr come from the kernel.
const (
	TypeMmap              Type = 1
	TypeLost              Type = 2
	TypeComm              Type = 3
	TypeExit              Type = 4
	TypeThrottle          Type = 5
	TypeFork              Type = 7
	TypeRead              Type = 8
	TypeSample            Type = 9
	TypeMmap2             Type = 10
	TypeLostSamples       Type = 13
	TypeKsymbol           Type = 17
	TypeCallchainDeferred Type = 22
	TypeAttr              Type = 64
	TypeEventType         Type = 65
	TypeTracingData       Type = 66
	TypeBuildID           Type = 67
	TypeFinishedRound     Type = 68
	TypeAuxtrace          Type = 71
	TypeEventUpdate       Type = 78
	TypeFeature           Type = 80
	TypeCompressed        Type = 81
	TypeCompressed2       Type = 83
)

var typeNames = [...]string{
	1: "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ", "SAMPLE", "MMAP2",
	"AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT",
	"CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED",
	64: "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX", "AUXTRACE_INFO", "AUXTRACE",
	"AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV",
	"FEATURE", "COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA",
}

// Known reports whether perf had this type when mkgmon was written.
func (t Type) Known() bool { return int64(t) < int64(len(typeNames)) && typeNames[t] != "" }

func (t Type) String() string {
	if t.Known() {
		return typeNames[t]
	}
	return "TYPE_" + strconv.FormatUint(uint64(t), 10)
}

// minBody is the shortest body of the types whose fields are decoded.
var minBody = [...]int{
	TypeMmap: 32, TypeLost: 16, TypeComm: 8, TypeExit: 16, TypeFork: 16, TypeRead: 8, TypeMmap2: 56, TypeLostSamples: 8,
	TypeKsymbol: 16, TypeCallchainDeferred: 16, TypeAttr: 64, TypeEventType: 8, TypeTracingData: 4,
	TypeBuildID: 28, TypeAuxtrace: 8, TypeEventUpdate: 16, TypeFeature: 8, TypeCompressed2: 8,
}

// The bits of Record.Misc. Their meaning depends on the type.
const (
	MiscCPUMode     = 7
	MiscMapsTimeout = 0x1000
	MiscMmapData    = 0x2000
	MiscCommExec    = 0x2000
	MiscForkExec    = 0x2000
	miscLostToBPF   = 0x8000
	miscMmapBuildID = 0x4000
	miscBuildIDSize = 0x8000
)

// HeaderSize is the bytes before a record's body.
const HeaderSize = 8

// A Record is a record whose body is not yet decoded.
type Record struct {
	Order wire.Order
	Type  Type
	Misc  uint16
	Data  []byte // the whole record, header included
}

// Set makes r the record in data, which a scan has checked. It fills r in place:
// copying a struct that was just built stalls the CPU for longer than decoding takes.
func (r *Record) Set(o wire.Order, data []byte) {
	head := (*[HeaderSize]byte)(data)
	r.Order, r.Type, r.Misc, r.Data = o, Type(o.U32(head[:])), o.U16(head[4:]), data
}

// Body returns the record without its header.
func (r *Record) Body() []byte { return r.Data[HeaderSize:] }

func (r *Record) cursor() cursor { return cursor{order: r.Order, data: r.Body()} }

// A Mapping is an MMAP or MMAP2 record.
type Mapping struct {
	PID, TID            int32
	Start, Len, FileOff uint64
	Major, Minor        uint32
	Inode, Generation   uint64
	BuildID             []byte
	Executable          bool
	HugePages           bool
	Name                []byte
}

// Mapping decodes an MMAP or MMAP2 record.
func (r *Record) Mapping() Mapping {
	const protExec, allProt, mapHugeTLB = 4, 7, 0x40000
	c := r.cursor()
	m := Mapping{PID: c.i32(), TID: c.i32(), Start: c.u64(), Len: c.u64(), FileOff: c.u64(), Executable: r.Misc&MiscMmapData == 0}
	if r.Type == TypeMmap2 {
		if file := c.take(1, 24); r.Misc&miscMmapBuildID != 0 {
			m.BuildID = file[4 : 4+min(file[0], 20)]
		} else {
			m.Major, m.Minor, m.Inode = r.Order.U32(file), r.Order.U32(file[4:]), r.Order.U64(file[8:])
			m.Generation = r.Order.U64(file[16:])
		}
		// An early RHEL 7 kernel has no prot and flags, and so has text here.
		rest := c.rest()
		if hasProt := len(rest) > 8 && (r.Order.U32(rest) <= allProt || rest[0] != '/' && rest[0] != '['); hasProt {
			prot, flags := c.u32(), c.u32()
			m.Executable = m.Executable && (prot == 0 || prot&protExec != 0) // some writers leave prot 0
			m.HugePages = flags&mapHugeTLB != 0
		}
	}
	m.Name = wire.BeforeNUL(c.rest())
	return m
}

// Comm decodes a COMM record.
func (r *Record) Comm() (pid, tid int32, name []byte) {
	c := r.cursor()
	pid, tid = c.i32(), c.i32()
	return pid, tid, wire.BeforeNUL(c.rest())
}

// A Task is a FORK or EXIT record.
type Task struct{ PID, ParentPID, TID, ParentTID int32 }

// Task decodes a FORK or EXIT record.
func (r *Record) Task() Task {
	c := r.cursor()
	return Task{c.i32(), c.i32(), c.i32(), c.i32()}
}

// Lost returns the count of a LOST or LOST_SAMPLES record.
func (r *Record) Lost() uint64 {
	if r.Type == TypeLost {
		return r.Order.U64(r.Body()[8:])
	}
	return r.Order.U64(r.Body())
}

// AreFilterDrops reports whether a record counts the samples that the user's BPF filter left out.
func (r *Record) AreFilterDrops() bool { return r.Type == TypeLostSamples && r.Misc&miscLostToBPF != 0 }

// A Ksymbol is kernel code, such as a BPF program, that came or went.
type Ksymbol struct {
	Addr    uint64
	Len     uint32
	Removed bool
	Name    []byte
}

// Ksymbol decodes a KSYMBOL record.
func (r *Record) Ksymbol() Ksymbol {
	b := r.Body()
	return Ksymbol{r.Order.U64(b), r.Order.U32(b[8:]), r.Order.U16(b[14:])&1 != 0, wire.BeforeNUL(b[16:])}
}

// DeferredChain decodes a CALLCHAIN_DEFERRED record. The chain is 64-bit words.
func (r *Record) DeferredChain() (cookie uint64, chain []byte) {
	c := r.cursor()
	cookie = c.u64()
	return cookie, c.take(c.u64(), 8)
}

// A cursor reads fields one after another. Decode a whole record, then check short.
type cursor struct {
	order wire.Order
	data  []byte
	at    int // past the end of data once a read has failed; every later read yields zero
}

// short reports whether a read ran past the end.
func (c *cursor) short() bool { return c.at > len(c.data) }

// rest returns what has not been read.
func (c *cursor) rest() []byte { return c.data[min(c.at, len(c.data)):] }

// take returns count items of size bytes each.
func (c *cursor) take(count uint64, size int) []byte {
	start := c.at
	if length := uint64(len(c.data)); count > length || uint64(start)+count*uint64(size) > length {
		c.at = len(c.data) + 1
		return nil
	}
	c.at += int(count) * size
	return c.data[start:c.at:c.at]
}

func (c *cursor) u32() uint32 {
	c.at += 4
	if c.short() {
		return 0
	}
	return c.order.U32At(c.data, c.at-4)
}

func (c *cursor) i32() int32 { return int32(c.u32()) }

func (c *cursor) u64() uint64 {
	c.at += 8
	if c.short() {
		return 0
	}
	return c.order.U64At(c.data, c.at-8)
}

// str reads a string that has its padded length in front.
func (c *cursor) str() string { return string(wire.BeforeNUL(c.take(uint64(c.u32()), 1))) }
