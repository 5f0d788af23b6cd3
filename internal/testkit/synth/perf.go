// Package synth builds synthetic logs, for tests and benchmarks.
package synth

import (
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
