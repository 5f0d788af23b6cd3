package perfdata

import (
	"time"

	"github.com/mkgmon/mkgmon/internal/perfrecord"
	"github.com/mkgmon/mkgmon/process"
)

// decodeSample reports whether it stored an event in e. It does not for a
// sample that waits for its user chain, or that stands for a group of events.
func (r *Reader) decodeSample(record *perfrecord.Record, counter int, e *process.Event) bool {
	r.header.Attrs[counter].Sample(record.Body(), &r.sample) // the scanner has checked it
	if cookie, ok := r.deferredCookie(); ok {
		r.deferred.hold(heldSample{counter: counter, cookie: cookie}, r.sample.TID, record.Data)
		return false
	}
	return r.emitSample(record, counter, nil, e)
}

// emitSample turns r.sample into an event, with the user chain that came late for it.
func (r *Reader) emitSample(record *perfrecord.Record, counter int, lateChain []byte, e *process.Event) bool {
	attr, s := r.header.Attrs[counter], &r.sample
	e.Kind, e.Mode, e.Counter = process.Sample, cpuMode(record.Misc), counter
	e.PID, e.TID, e.CPU, e.Time = s.PID, s.TID, s.CPU, s.Time
	e.PC, e.Period = s.IP, periodOf(attr, s)
	e.KernelChain, e.UserChain, e.Calls, e.Snapshot.WordSize = nil, nil, nil, 0
	if !attr.HasIP() {
		e.Mode = process.UnknownMode
	}
	if !r.options.SkipChains {
		r.chains.decode(r.header.Order, attr, s, lateChain, e)
	}
	if len(s.Readings) > 0 {
		r.group.leader, r.group.attr, r.group.readings = *e, attr, s.Readings
		return false
	}
	return true
}

func periodOf(attr *perfrecord.Attr, s *perfrecord.Sample) uint64 {
	switch {
	case attr.HasPeriod() && (s.Period != 1 || !attr.Freq || !attr.IsClock()): // Linux 3.3 logs 1 for a clock
		return s.Period
	case !attr.Freq:
		return attr.Period
	case attr.IsClock() && attr.Period > 0: // the kernel turns a clock's frequency into a fixed period
		return uint64(time.Second) / attr.Period
	}
	return 1
}

// groupState follows leader sampling (perf record -e '{a,b}:S'), where one
// record has the running totals of several events and stands for a sample of
// each, weighted by how far its total has moved.
type groupState struct {
	leader   process.Event
	attr     *perfrecord.Attr
	readings []byte // those not yet turned into events
	totals   map[groupKey]uint64
}

type groupKey struct {
	id  uint64
	tid int32 // inherited counters have a total for each thread
}

func (r *Reader) nextGroupMember(e *process.Event) bool {
	g := &r.group
	if g.totals == nil {
		g.totals = make(map[groupKey]uint64)
	}
	for len(g.readings) > 0 {
		id, total := g.attr.Reading(g.readings)
		g.readings = g.readings[g.attr.ReadingSize():]
		counter, ok := r.header.AttrByID(id)
		if !ok {
			r.recording.Skip("counter value of an event that the log does not describe")
			continue
		}
		key := groupKey{id: id}
		if g.attr.Inherit {
			key.tid = g.leader.TID
		}
		period := total
		if previous := g.totals[key]; previous <= total { // else the counter started anew
			period -= previous
		}
		if g.totals[key] = total; period > 0 {
			*e = g.leader
			e.Counter, e.Period = counter, period
			return true
		}
	}
	return false
}
