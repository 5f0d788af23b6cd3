package perfrecord

import (
	"math"
	"math/bits"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// The bits of read_format.
const (
	readTimeEnabled = 1 << iota
	readTimeRunning
	readID
	readGroup
	readLost
)

// A chain entry from LowestContext up is no address: it says whose addresses follow.
const (
	LowestContext   = math.MaxUint64 - 4094
	ContextKernel   = math.MaxUint64 - 127
	ContextUser     = math.MaxUint64 - 511
	ContextDeferred = math.MaxUint64 - 639 // a cookie follows, and the user chain comes later
)

// Parts are the fields of a sample whose sizes vary. They point into its record.
type Parts struct {
	// Readings has the counters' running totals; see Attr.Reading.
	Readings []byte
	// Times is valid only with Readings.
	Times Times
	// Chain and Regs are 64-bit words. Branches has BranchSize bytes an entry.
	Chain, Branches, Regs []byte
	// Raw is valid only for a BPF program's output.
	Raw []byte
	// RegsABI is 0 if there are no registers, 1 for a 32-bit and 2 for a 64-bit thread.
	RegsABI uint64
	Stack   []byte
	// StackFull reports that Stack took all the space that it was allowed.
	StackFull bool
}

// BranchSize is the bytes of an entry of Parts.Branches: from, to, flags.
const BranchSize = 24

// Parts finds the parts of a sample, and overwrites p. It reports
// false if the record is too short for what it declares.
func (a *Attr) Parts(sample []byte, p *Parts) bool {
	var c cursor // a literal would be built and then copied, which stalls the CPU
	c.order, c.data, c.at = a.order, sample, a.sample.size
	p.Readings, p.Chain, p.Branches, p.RegsABI = nil, nil, nil, 0
	if a.sampleType&sampleRead != 0 {
		p.Readings, p.Times = a.readings(&c)
	}
	if a.sampleType&sampleCallchain != 0 {
		p.Chain = c.take(c.u64(), 8)
	}
	if a.sampleType&(sampleBranches|sampleRegsUser) != 0 || a.IsBPFOutput() {
		a.sampleTail(&c, p)
	}
	return !c.short()
}

func (a *Attr) sampleTail(c *cursor, p *Parts) {
	p.Raw = nil
	if a.sampleType&sampleRaw != 0 {
		p.Raw = c.take(uint64(c.u32()), 1)
	}
	if a.sampleType&sampleBranches != 0 {
		n := c.u64()
		if a.branchType&branchHWIndex != 0 {
			c.u64()
		}
		p.Branches = c.take(n, BranchSize)
		if a.branchType&branchCounters != 0 {
			c.take(n, 8)
		}
	}
	p.Regs, p.Stack, p.StackFull = nil, nil, false
	if a.sampleType&sampleRegsUser != 0 {
		p.RegsABI = c.u64()
		if p.RegsABI != 0 {
			p.Regs = c.take(uint64(bits.OnesCount64(a.RegMask)), 8)
		}
	}
	if !a.CopiesStack() {
		return
	}
	size := c.u64()
	if size > 0 {
		stack, used := c.take(size, 1), c.u64()
		p.Stack, p.StackFull = stack[:min(used, uint64(len(stack)))], used >= size
	}
}

// CopiesStack reports whether samples have a copy of the user's stack to unwind.
func (a *Attr) CopiesStack() bool { return a.sampleType&sampleStackUser != 0 }

// Times are how long the counters of some readings have been enabled, and how
// long they have run, in nanoseconds. Both are 0 unless both were recorded.
type Times struct{ Enabled, Running uint64 }

// readings returns the counter values of a sample, if they have IDs to tell
// whose they are.
func (a *Attr) readings(c *cursor) (values []byte, t Times) {
	var times []byte
	if a.readFormat&readGroup != 0 {
		count := c.u64()
		times = c.take(1, a.readTimesSize())
		values = c.take(count, a.ReadingSize())
	} else if values = c.take(1, a.ReadingSize()); !c.short() {
		times = values[8:][:a.readTimesSize()]
	}
	if a.readFormat&readID == 0 {
		return nil, t
	}
	if len(times) == 16 {
		t = Times{a.order.U64(times), a.order.U64(times[8:])}
	}
	return values, t
}

// Read decodes a READ record, which perf record -s writes when a thread exits.
func (a *Attr) Read(r *Record) (tid int32, readings []byte, t Times) {
	c := cursor{order: a.order, data: r.Data, at: HeaderSize}
	c.u32() // the process
	tid = int32(c.u32())
	readings, t = a.readings(&c)
	return tid, readings, t
}

func (a *Attr) readTimesSize() int {
	return 8 * bits.OnesCount64(a.readFormat&(readTimeEnabled|readTimeRunning))
}

// readingIDOffset skips the value and, outside a group, the times that follow it.
func (a *Attr) readingIDOffset() int {
	if a.readFormat&readGroup != 0 {
		return 8
	}
	return 8 + a.readTimesSize()
}

// ReadingSize returns the bytes of each entry of Parts.Readings.
func (a *Attr) ReadingSize() int {
	return a.readingIDOffset() + 8*bits.OnesCount64(a.readFormat&(readID|readLost))
}

// Reading decodes the first entry of readings.
func (a *Attr) Reading(readings []byte) (id, total uint64) {
	return a.order.U64(readings[a.readingIDOffset():]), a.order.U64(readings)
}

// Branch decodes the first entry of branches. The hardware often does not say
// what kind of branch it was; mayBeCall is false only if it said another kind.
func (a *Attr) Branch(branches []byte) (from, to uint64, mayBeCall bool) {
	const unknown, call, indirectCall, conditionalCall = 0, 4, 5, 9
	flags := a.order.U64(branches[16:])
	kind := flags >> 20 & 0xf
	if a.order.Big {
		kind = flags >> 40 & 0xf
	}
	return a.order.U64(branches), a.order.U64(branches[8:]),
		kind == unknown || kind == call || kind == indirectCall || kind == conditionalCall
}

// OffCPUName is the event that perf record --off-cpu adds.
const OffCPUName = "offcpu-time"

// IsBPFOutput reports whether a BPF program writes the event's samples.
func (a *Attr) IsBPFOutput() bool { return a.Type == typeSoftware && a.Config == softwareBPFOutput }

// IsOffCPU reports whether the event's periods are nanoseconds asleep. Only its name tells.
func (a *Attr) IsOffCPU() bool { return a.IsBPFOutput() && a.Name() == OffCPUName }

// A Sleep is the raw field of an off-CPU sample; see tools/perf/util/bpf_off_cpu.c.
type Sleep struct {
	PID, TID    int32
	Nanoseconds uint64
	UserChain   []byte // 64-bit words, or none if BPF had no room for the stack
}

// DecodeSleep reports false if raw is laid out otherwise.
func DecodeSleep(order wire.Order, raw []byte) (Sleep, bool) {
	c := cursor{order: order, data: raw}
	task, nanoseconds := c.u64(), c.u64()
	chain := c.take(c.u64(), 8)
	if len(chain) == 0 || order.U64(chain) != ContextUser {
		return Sleep{}, false
	}
	return Sleep{PID: int32(task), TID: int32(task >> 32), Nanoseconds: nanoseconds, UserChain: chain[8:]}, true
}
