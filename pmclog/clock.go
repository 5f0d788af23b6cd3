package pmclog

import (
	"time"

	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/logfile/timeorder"
)

const (
	// cycleWrap is where armv7's stamps start again, every few seconds.
	cycleWrap = 1 << 32
	// cycleSlack covers the clock tick for which a sample waits to be written.
	cycleSlack = 1 << 26
)

// A cycleClock widens stamps of 32 bits. A stamp is taken to be as near as it
// can to the one before it in the file, unless it would then precede what it is
// known to follow. So neither a long pause, nor a CPU whose counter is out of
// step, puts a sample before the start of its process.
type cycleClock struct {
	previous uint64
	latest   uint64
	opened   uint64            // when the kernel was mapped
	byCPU    map[uint16]uint64 // the latest sample
	births   map[int32]uint64
}

func newCycleClock() *cycleClock {
	return &cycleClock{byCPU: make(map[uint16]uint64), births: make(map[int32]uint64)}
}

// timeOf returns the whole stamp of each record in turn.
func (c *cycleClock) timeOf(r *pmcrecord.Record, stamp uint32) uint64 {
	if c.previous == 0 {
		c.previous = cycleWrap + uint64(stamp) // which leaves room to step back
	}
	t := c.previous + uint64(int32(stamp-uint32(c.previous)))
	if earliest := c.earliest(r); t < earliest {
		t = earliest + uint64(stamp-uint32(earliest))
	}
	c.note(r, t)
	return t
}

func (c *cycleClock) earliest(r *pmcrecord.Record) uint64 {
	known := c.opened
	switch {
	case r.Type == pmcrecord.CallChain:
		known = max(known, c.byCPU[r.CPU()], c.births[r.Int(pmcrecord.PID)])
	case r.Type.FlushesAtOnce():
		known = c.latest
	}
	return max(known, cycleWrap) - cycleSlack
}

func (c *cycleClock) note(r *pmcrecord.Record, t uint64) {
	c.previous, c.latest = t, max(c.latest, t)
	switch pid := r.Int(pmcrecord.PID); {
	case r.Type == pmcrecord.CallChain:
		c.byCPU[r.CPU()] = t
	case r.Type == pmcrecord.ProcFork:
		c.births[r.Int(pmcrecord.NewPID)] = t
	case r.Type != pmcrecord.MapIn && r.Type != pmcrecord.ProcExec:
	case pid == kernelPID && c.opened == 0:
		c.opened = t
	case c.births[pid] == 0:
		c.births[pid] = t
	}
}

// Before version 9 a record has the wall-clock time, but only 28 bits of its
// nanoseconds: they wrap around nearly four times a second.
const (
	nanosWrap = 1 << 28
	second    = uint64(time.Second)
)

// A wallClock restores the lost bits by counting wraps. That is exact while
// records are less than 2^28 ns apart. After a longer pause only the second is sure.
type wallClock struct {
	log *pmcrecord.Log
	// lookahead reads ahead, through seconds that follow a pause.
	lookahead *timeorder.Window

	seconds, nanos uint32 // of the last record
	wraps          uint64 // that began in this second before it
	last           uint64
}

// timeOf returns the nanoseconds since 1970 of each record in turn. They never go back.
func (c *wallClock) timeOf(item *pmcrecord.Item) uint64 {
	seconds, nanos := c.log.Written(item.Data)
	start := uint64(seconds) * second
	switch {
	case seconds != c.seconds && c.last+nanosWrap < start:
		c.wraps = c.wrapsBefore(item.Offset, seconds)
	case seconds != c.seconds:
		c.wraps = 0
	case nanos < c.nanos:
		c.wraps++
	}
	c.seconds, c.nanos = seconds, nanos
	c.last = max(c.last, start+min(c.wraps*nanosWrap+uint64(nanos), second-1))
	return c.last
}

// wrapsBefore places the records from offset on, which end a pause. If they go
// on into the next second they are taken to fill the end of this one.
func (c *wallClock) wrapsBefore(offset int64, seconds uint32) uint64 {
	if c.lookahead == nil {
		c.lookahead = timeorder.NewWindow(nil, c.log.From(offset), offset)
	}
	c.lookahead.Skip(uint64(max(offset-c.lookahead.Offset(), 0)))
	var wraps, previous uint64
	for {
		data, damage := c.log.Frame(c.lookahead)
		if damage != "" { // or the end; the real pass reports it
			return 0
		}
		recordSeconds, nanos := c.log.Written(data)
		switch {
		case recordSeconds == seconds+1:
			return (second - 1 - min(wraps*nanosWrap+previous, second-1)) / nanosWrap
		case recordSeconds != seconds:
			return 0
		case uint64(nanos) < previous:
			wraps++
		}
		previous = uint64(nanos)
		c.lookahead.Advance(len(data))
	}
}
