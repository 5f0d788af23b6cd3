// Package synth builds synthetic logs, for tests and benchmarks.
package synth

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"os"
	"slices"
)

// The CPU modes of perf's records.
const (
	Kernel      = 1
	User        = 2
	GuestKernel = 4
)

// The markers in a call chain that say whose addresses follow.
const (
	KernelFrames   = 1<<64 - 128
	UserFrames     = 1<<64 - 512
	DeferredFrames = 1<<64 - 640
)

// An Event is a perf_event_attr. Its samples always have an ID, an address, a
// thread, a time, a CPU, a period and a call chain.
type Event struct {
	Name         string
	Type, Config uint64
	// BranchType, if not 0, adds a branch stack of that branch_sample_type.
	BranchType uint64
	// RegMask, if not 0, adds these user registers and, unless NoStackCopy, a copy of the stack.
	RegMask     uint64
	NoStackCopy bool
	// HasTotals adds the running totals of its group, and HasRaw a raw field.
	HasTotals, HasRaw bool
	// HasTimes adds to the totals how long the group was enabled and running.
	HasTimes bool
}

// CPUClock and PageFaults are software events.
var (
	CPUClock   = Event{Name: "cpu-clock", Type: 1}
	PageFaults = Event{Name: "page-faults", Type: 1, Config: 2}
)

// A Perf is a little-endian perf log. Its methods return it, so that calls
// chain. Each record is a microsecond later than the one before.
type Perf struct {
	// Arch is the machine, as uname prints it.
	Arch string
	// Host is at first this machine, so that its files give names.
	Host string
	// CPUID identifies the processor.
	CPUID string
	// FromThreads marks the header as that of perf record --threads.
	FromThreads bool

	events   []Event
	records  []byte
	buildIDs []byte
	time     uint64
}

// NewPerf returns an empty log of the events, or of CPUClock if none is given.
func NewPerf(events ...Event) *Perf {
	if len(events) == 0 {
		events = []Event{CPUClock}
	}
	host, _ := os.Hostname() // or the log names none
	return &Perf{Arch: "x86_64", Host: host, events: events}
}

func words(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, v)
	}
	return b
}

func pair(low, high int) uint64 { return uint64(uint32(low)) | uint64(high)<<32 }

func padded(text string) []byte { return append([]byte(text), make([]byte, 8-len(text)%8)...) }

func appendRecord(b []byte, kind, misc int, body []byte) []byte {
	return append(words(b, pair(kind, misc|(8+len(body))<<16)), body...)
}

// At sets the time of the next record, in microseconds.
func (p *Perf) At(micros uint64) *Perf {
	p.time = (micros - 1) * 1000
	return p
}

func (p *Perf) tick() uint64 {
	p.time += 1000
	return p.time
}

// Record adds any record that the kernel writes, other than a sample.
func (p *Perf) Record(kind, misc, pid int, body []byte) *Perf {
	p.records = appendRecord(p.records, kind, misc, words(body, pair(pid, pid), p.tick(), 0, 1))
	return p
}

// Round says that every CPU's buffer has been drained.
func (p *Perf) Round() *Perf {
	p.records = appendRecord(p.records, 68, 0, nil)
	return p
}

// A Mapping is an MMAP2 record. A PID of -1 is the kernel.
type Mapping struct {
	PID                 int
	Start, Len, FileOff uint64
	Path, BuildID       string
	NotExecutable       bool
}

// Add adds a mapping.
func (p *Perf) Add(m Mapping) *Perf {
	misc, prot, file := User, 5, make([]byte, 24)
	if m.PID == -1 {
		misc = Kernel
	}
	if m.NotExecutable {
		misc, prot = misc|0x2000, 1
	}
	if id, _ := hex.DecodeString(m.BuildID); len(id) > 0 {
		misc, file[0] = misc|0x4000, byte(copy(file[4:], id))
	}
	body := slices.Concat(words(nil, pair(m.PID, m.PID), m.Start, m.Len, m.FileOff), file, words(nil, pair(prot, 2)), padded(m.Path))
	return p.Record(10, misc, m.PID, body)
}

// Map maps the start of a file.
func (p *Perf) Map(pid int, start, length uint64, path string) *Perf {
	return p.Add(Mapping{PID: pid, Start: start, Len: length, Path: path})
}

// MapKernel maps a kernel whose symbol _text is at start.
func (p *Perf) MapKernel(start, length uint64, buildID string) *Perf {
	return p.Add(Mapping{PID: -1, Start: start, Len: length, FileOff: start, Path: "[kernel.kallsyms]_text", BuildID: buildID})
}

// Exec starts a new program in a process.
func (p *Perf) Exec(pid int, name string) *Perf {
	return p.Record(3, User|0x2000, pid, append(words(nil, pair(pid, pid)), padded(name)...))
}

// Fork starts a process.
func (p *Perf) Fork(parent, child int) *Perf {
	return p.Record(7, User, child, words(nil, pair(child, parent), pair(child, parent), p.time))
}

// Thread starts a thread in a process.
func (p *Perf) Thread(pid, tid int) *Perf {
	return p.Record(7, User, pid, words(nil, pair(pid, pid), pair(tid, pid), p.time))
}

// Exit ends a process's main thread.
func (p *Perf) Exit(pid int) *Perf {
	return p.Record(4, User, pid, words(nil, pair(pid, 1), pair(pid, 1), p.time))
}

// Lost reports dropped records.
func (p *Perf) Lost(n uint64) *Perf { return p.Record(2, 0, 0, words(nil, 1, n)) }

// BPF announces a program in the kernel.
func (p *Perf) BPF(start uint64, length int, name string) *Perf {
	return p.Record(17, 0, 0, append(words(nil, start, pair(length, 1)), padded(name)...))
}

// Deferred gives the user chain of the samples that have the cookie.
func (p *Perf) Deferred(pid int, cookie uint64, chain ...uint64) *Perf {
	return p.Record(22, User, pid, words(words(nil, cookie, uint64(len(chain))), chain...))
}

// BuildID adds a user file to the header's table.
func (p *Perf) BuildID(path, id string) *Perf {
	body := make([]byte, 28)
	_, _ = hex.Decode(body[4:24], []byte(id)) // a shorter one is padded, as old versions of perf do
	p.buildIDs = appendRecord(p.buildIDs, 0, User, append(body, padded(path)...))
	return p
}

// A Sample is a SAMPLE record.
type Sample struct {
	Event, Mode, PID, CPU int
	TID                   int // if not the PID
	PC, Period            uint64
	Chain                 []uint64
	Branches              [][2]uint64
	Regs                  []uint64
	Stack                 []byte
	Totals                []uint64 // by event
	Raw                   []uint64
	Enabled, Running      uint64
}

// Take adds a sample.
func (p *Perf) Take(s Sample) *Perf {
	body := words(make([]byte, 0, 64+8*len(s.Chain)), uint64(s.Event+1), s.PC, pair(s.PID, cmp.Or(s.TID, s.PID)), p.tick(), uint64(s.CPU), s.Period)
	if p.events[s.Event].HasTotals {
		body = words(body, uint64(len(s.Totals)))
		if p.events[s.Event].HasTimes {
			body = words(body, s.Enabled, s.Running)
		}
		for event, total := range s.Totals {
			body = words(body, total, uint64(event+1))
		}
	}
	body = words(words(body, uint64(len(s.Chain))), s.Chain...)
	if p.events[s.Event].HasRaw {
		body = binary.LittleEndian.AppendUint32(body, uint32(8*len(s.Raw)+4))
		body = append(words(body, s.Raw...), 0, 0, 0, 0)
	}
	if p.events[s.Event].BranchType != 0 {
		body = words(body, uint64(len(s.Branches)))
		for _, b := range s.Branches {
			body = words(body, b[0], b[1], 0)
		}
	}
	if p.events[s.Event].RegMask != 0 {
		body = words(words(body, 2), s.Regs...)
	}
	if size := uint64(len(s.Stack)); p.events[s.Event].copiesStack() {
		body = words(append(words(body, size), s.Stack...), size)
	}
	p.records = appendRecord(p.records, 9, s.Mode, body)
	return p
}

// Sample adds a millisecond of the first event in user code, innermost frame first.
func (p *Perf) Sample(pid int, pcs ...uint64) *Perf {
	return p.Take(Sample{Mode: User, PID: pid, PC: pcs[0], Period: 1e6, Chain: append([]uint64{UserFrames}, pcs...)})
}

// KernelSample is Sample for the kernel's code.
func (p *Perf) KernelSample(pid int, pcs ...uint64) *Perf {
	return p.Take(Sample{Mode: Kernel, PID: pid, PC: pcs[0], Period: 1e6, Chain: append([]uint64{KernelFrames}, pcs...)})
}

const attrSize = 128

func (e Event) copiesStack() bool { return e.RegMask != 0 && !e.NoStackCopy }

func (e Event) attr() []byte {
	const always, branches, regs, stack, sampleIDAll = 0x101a7, 0x800, 0x1000, 0x2000, 1 << 18
	const totals, raw, groupWithIDs, times = 0x10, 0x400, 0xc, 0x3
	var sampleType, readFormat uint64 = always, groupWithIDs
	if e.HasTimes {
		readFormat |= times
	}
	if e.BranchType != 0 {
		sampleType |= branches
	}
	if e.RegMask != 0 {
		sampleType |= regs
	}
	if e.copiesStack() {
		sampleType |= stack
	}
	if e.HasTotals {
		sampleType |= totals
	}
	if e.HasRaw {
		sampleType |= raw
	}
	attr := words(nil, pair(int(e.Type), attrSize), e.Config, 1e6, sampleType, readFormat, sampleIDAll, 0, 0, 0, e.BranchType, e.RegMask)
	return append(attr, make([]byte, attrSize-len(attr))...)
}

func counted(text string) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(padded(text)))), padded(text)...)
}

type feature struct {
	bit     uint64
	payload []byte
}

func (p *Perf) features() []feature {
	names := words(nil, pair(len(p.events), attrSize))
	for i, e := range p.events {
		names = slices.Concat(names, e.attr(), []byte{1, 0, 0, 0}, counted(e.Name), words(nil, uint64(i+1)))
	}
	features := []feature{{2, p.buildIDs}, {3, counted(p.Host)}, {6, counted(p.Arch)}, {9, counted(p.CPUID)}, {12, names}}
	if p.FromThreads {
		features = append(features, feature{24, words(nil, 1)})
	}
	return features
}

// Bytes returns the log as a regular file.
func (p *Perf) Bytes() []byte {
	const headerSize, stride = 104, attrSize + 16
	var ids, attrs, table, payloads []byte
	for i, e := range p.events {
		attrs = words(append(attrs, e.attr()...), uint64(headerSize+len(ids)), 8)
		ids = words(ids, uint64(i+1))
	}
	attrsAt := uint64(headerSize + len(ids))
	dataAt, dataSize := attrsAt+uint64(len(attrs)), uint64(len(p.records))

	var bitmap uint64
	features := p.features()
	for _, f := range features {
		bitmap |= 1 << f.bit
		table = words(table, dataAt+dataSize+uint64(16*len(features)+len(payloads)), uint64(len(f.payload)))
		payloads = append(payloads, f.payload...)
	}
	header := words([]byte("PERFILE2"), headerSize, stride, attrsAt, uint64(len(attrs)), dataAt, dataSize, 0, 0, bitmap, 0, 0, 0)
	return slices.Concat(header, ids, attrs, p.records, table, payloads)
}

// Pipe returns the log in pipe mode.
func (p *Perf) Pipe() []byte {
	log := words([]byte("PERFILE2"), 16)
	for i, e := range p.events {
		log = appendRecord(log, 64, 0, words(e.attr(), uint64(i+1)))
	}
	for _, f := range p.features() {
		log = appendRecord(log, 80, 0, append(words(nil, f.bit), f.payload...))
	}
	return append(log, p.records...)
}
