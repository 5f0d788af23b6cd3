package perfdata

import (
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/process"
)

// decodeSample reports whether it stored an event in e. It does not for a
// sample that waits for its user chain, or that stands for a group of events.
func (r *Reader) decodeSample(record *perfrecord.Record, counter int, e *process.Event) bool {
	attr := r.header.Attrs[counter]
	startSample(record, attr, counter, e)
	if attr.IsBPFOutput() && r.decodeOffCPU(record, attr, e) {
		return true
	}
	if r.options.SkipChains && !attr.HasReadings() {
		return true
	}
	attr.Parts(record.Data, &r.parts) // the scanner has checked it
	var shares []share
	if len(r.parts.Readings) > 0 {
		shares = r.sharesOf(attr, r.parts.Readings, e.TID)
	}
	if cookie, ok := deferredCookie(r.header.Order, r.parts.Chain); ok && !r.options.SkipChains {
		r.deferred.hold(heldSample{counter: counter, time: e.Time, cookie: cookie, shares: slices.Clone(shares)}, e.TID, record.Data)
		return false
	}
	return r.finishSample(attr, nil, shares, e)
}

// startSample stores the fixed fields of a sample in e, all but its time.
func startSample(record *perfrecord.Record, attr *perfrecord.Attr, counter int, e *process.Event) {
	e.Kind, e.Mode, e.Counter = process.Sample, cpuMode(record.Misc), counter
	attr.ReadFixedFields(record.Data, e)
	e.Period = periodOf(attr, e.Period)
	e.KernelChain, e.UserChain, e.Calls, e.Snapshot.WordSize = nil, nil, nil, 0
	if !attr.HasIP() {
		e.Mode = process.UnknownMode
	}
}

// finishSample adds r.parts to e, with the user chain that came late for it.
func (r *Reader) finishSample(attr *perfrecord.Attr, lateChain []byte, shares []share, e *process.Event) bool {
	if !r.options.SkipChains {
		r.chains.decode(r.header.Order, attr, &r.parts, lateChain, e)
	}
	if len(r.parts.Readings) > 0 {
		r.group.leader, r.group.shares = *e, shares
		return false
	}
	return true
}

func periodOf(attr *perfrecord.Attr, logged uint64) uint64 {
	switch {
	case attr.HasPeriod() && (logged != 1 || !attr.Freq || !attr.IsClock()): // Linux 3.3 logs 1 for a clock
		return logged
	case !attr.Freq:
		return attr.Period
	case attr.IsClock() && attr.Period > 0: // the kernel turns a clock's frequency into a fixed period
		return uint64(time.Second) / attr.Period
	}
	return 1
}
