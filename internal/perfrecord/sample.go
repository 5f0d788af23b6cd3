package perfrecord

import "math/bits"

// The bits of read_format.
const (
	readTimeEnabled = 1 << iota
	readTimeRunning
	readID
	readGroup
	readLost
)

// An Origin says where and when a record was made. Fields that were not
// recorded are -1, or 0 for Time.
type Origin struct {
	PID, TID, CPU int32
	Time          uint64
}

// A Sample is a SAMPLE record. Its slices point into the record.
type Sample struct {
	Origin
	IP, Period uint64
	// Readings has the counters' running totals; see Attr.Reading.
	Readings []byte
	// Chain and Regs are 64-bit words. Branches has BranchSize bytes an entry.
	Chain, Branches, Regs []byte
	// RegsABI is 0 if there are no registers, 1 for a 32-bit and 2 for a 64-bit thread.
	RegsABI uint64
	Stack   []byte
	// StackFull reports that Stack took all the space that it was allowed.
	StackFull bool
}

// BranchSize is the bytes of an entry of Sample.Branches: from, to, flags.
const BranchSize = 24

func (a *Attr) origin(l *layout, fields []byte) Origin {
	o := Origin{PID: -1, TID: -1, CPU: -1}
	if l.tid >= 0 {
		o.PID, o.TID = int32(a.order.U32(fields[l.tid:])), int32(a.order.U32(fields[l.tid+4:]))
	}
	if l.time >= 0 {
		o.Time = a.order.U64(fields[l.time:])
	}
	if l.cpu >= 0 {
		o.CPU = int32(a.order.U32(fields[l.cpu:]))
	}
	return o
}

// Trailer returns the origin of a kernel record other than a sample.
func (a *Attr) Trailer(body []byte) Origin {
	if len(body) < a.trailer.size {
		return Origin{PID: -1, TID: -1, CPU: -1}
	}
	return a.origin(&a.trailer, body[len(body)-a.trailer.size:])
}

// Sample decodes the body of a sample into s, which it overwrites. It reports
// false if the body is too short for what it declares.
func (a *Attr) Sample(body []byte, s *Sample) bool {
	l := &a.sample
	if len(body) < l.size {
		return false
	}
	s.Origin, s.IP, s.Period = a.origin(l, body), 0, 0
	if l.ip >= 0 {
		s.IP = a.order.U64(body[l.ip:])
	}
	if l.period >= 0 {
		s.Period = a.order.U64(body[l.period:])
	}
	c := cursor{order: a.order, rest: body[l.size:]}
	s.Readings, s.Chain, s.Branches, s.RegsABI = nil, nil, nil, 0
	if a.sampleType&sampleRead != 0 {
		s.Readings = a.readings(&c)
	}
	if a.sampleType&sampleCallchain != 0 {
		s.Chain = c.take(c.u64(), 8)
	}
	if a.sampleType&(sampleBranches|sampleRegsUser) != 0 {
		a.sampleTail(&c, s)
	}
	return !c.short
}

func (a *Attr) sampleTail(c *cursor, s *Sample) {
	if a.sampleType&sampleRaw != 0 {
		c.take(uint64(c.u32()), 1)
	}
	if a.sampleType&sampleBranches != 0 {
		n := c.u64()
		if a.branchType&branchHWIndex != 0 {
			c.u64()
		}
		s.Branches = c.take(n, BranchSize)
		if a.branchType&branchCounters != 0 {
			c.take(n, 8)
		}
	}
	s.Regs, s.Stack, s.StackFull = nil, nil, false
	if a.sampleType&sampleRegsUser != 0 {
		if s.RegsABI = c.u64(); s.RegsABI != 0 {
			s.Regs = c.take(uint64(bits.OnesCount64(a.RegMask)), 8)
		}
	}
	if a.sampleType&sampleStackUser == 0 {
		s.RegsABI = 0 // registers alone cannot be unwound
	} else if size := c.u64(); size > 0 {
		stack, used := c.take(size, 1), c.u64()
		s.Stack, s.StackFull = stack[:min(used, uint64(len(stack)))], used >= size
	}
}

// readings returns the counter values of a sample, if they have IDs to tell
// whose they are.
func (a *Attr) readings(c *cursor) []byte {
	count := uint64(1)
	if a.readFormat&readGroup != 0 {
		count = c.u64()
		c.take(1, a.readTimesSize())
	}
	values := c.take(count, a.ReadingSize())
	if a.readFormat&readID == 0 {
		return nil
	}
	return values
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

// ReadingSize returns the bytes of each entry of Sample.Readings.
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
