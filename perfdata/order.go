package perfdata

import (
	"math"

	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/internal/logfile/timeorder"
)

// An orderer queues records by time, as perf's ordered_events does. perf drains
// one CPU's buffer after another, so a sample often precedes its mapping.
type orderer struct {
	queue   *timeorder.Queue
	header  *perfrecord.Header
	options Options
	// trustRounds is false where other files hold records of the same times.
	trustRounds bool

	seq    int64
	latest uint64 // the highest time so far
	limit  uint64 // what latest was a round ago
}

func (o *orderer) add(item *perfrecord.Item) error {
	if item.Type == perfrecord.TypeFinishedRound && o.trustRounds {
		// Every buffer has been drained since the last round, so nothing older can come.
		o.queue.Release(o.limit)
		o.limit = o.latest
		return o.queue.Err()
	}
	o.seq++
	var r timeorder.Record // a literal would be built and then copied
	r.Data, r.Time, r.Seq, r.Tag = item.Data, item.Time, o.seq, int32(item.Attr)
	// Without trailers only samples have times, and file order is all there is.
	if r.Time == 0 || r.Time == math.MaxUint64 || !o.header.Attrs[item.Attr].HasTrailer() {
		o.queue.Deliver(r)
		return o.queue.Err()
	}
	o.latest = max(o.latest, r.Time)
	r.Loose = o.options.UnorderedSamples && item.Type == perfrecord.TypeSample && o.isOrderIndependent(item)
	o.queue.Add(item.Window, &r)
	return o.queue.Err()
}

// isOrderIndependent reports whether a sample means the same whichever others came before it.
// Running totals do not, nor does a sample that must find room to wait for its user chain.
func (o *orderer) isOrderIndependent(sample *perfrecord.Item) bool {
	if o.header.Attrs[sample.Attr].HasReadings() {
		return false
	}
	if o.options.SkipChains {
		return true
	}
	_, waits := deferredCookie(sample.Order, sample.Parts.Chain)
	return !waits
}
