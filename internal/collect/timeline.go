package collect

import (
	"math"
	"math/bits"
	"time"

	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/process"
)

// A clock turns a log's stamps into times, and remembers the earliest and the latest.
type clock struct {
	recording  *process.Recording
	start, end time.Duration // both 0 until a sample has had a time
	untimed    uint64        // the samples in the timeline that have none
}

// time returns 0 for a sample without one, which is then put at the start.
func (c *clock) time(stamp uint64) time.Duration {
	if rate := c.recording.TicksPerSecond; rate != uint64(time.Second) {
		high, low := bits.Mul64(stamp, uint64(time.Second))
		if high >= rate {
			return 0
		}
		stamp, _ = bits.Div64(high, low, rate)
	}
	if stamp == 0 || stamp >= math.MaxInt64 {
		return 0
	}
	t := time.Duration(stamp)
	if c.start == 0 || t < c.start {
		c.start = t
	}
	c.end = max(c.end, t)
	return t
}

// A threadSet numbers the threads that have a kept sample.
type threadSet struct {
	threads []sampledThread
	numbers map[threadID]uint32 // of the last thread that had each ID
	execs   map[int32]uint32    // by PID
}

type threadID struct {
	pid, tid int32
	execs    uint32 // of its process so far; each program has threads of its own
}

type sampledThread struct {
	threadID
	name, process intern.ID
}

// number returns the number of a thread, and notes the names that it has now.
func (s *threadSet) number(t sampledThread) uint32 {
	n, ok := s.numbers[t.threadID]
	if ok {
		s.threads[n] = t
		return n
	}
	if s.numbers == nil {
		s.numbers, s.execs = make(map[threadID]uint32), make(map[int32]uint32)
	}
	n = uint32(len(s.threads))
	s.numbers[t.threadID], s.threads = n, append(s.threads, t)
	return n
}

// observe keeps a new thread apart from an earlier one with its ID, and a
// program from the one that it replaced.
func (s *threadSet) observe(e *process.Event) {
	switch {
	case e.Kind == process.Fork:
		delete(s.numbers, s.idOf(e.PID, e.TID))
	case e.Kind == process.Exec && s.numbers != nil:
		s.execs[e.PID]++
	}
}

func (s *threadSet) idOf(pid, tid int32) threadID { return threadID{pid, tid, s.execs[pid]} }

func (p *pass) threadNumber(t *cachedThread) uint32 {
	if !t.isNumbered {
		t.number = p.threads.number(sampledThread{p.threads.idOf(t.pid, t.tid), t.name, p.table.ProcessName(t.pid, t.tid)})
		t.isNumbered = true
	}
	return t.number
}

func (p *pass) draftTimeline() *profile.DraftTimeline {
	if !p.needsTimeline() {
		return nil
	}
	timeline, names := &profile.DraftTimeline{Start: p.clock.start, End: p.clock.end}, p.table.Names()
	timeline.Threads = make([]profile.Thread, 0, len(p.threads.threads))
	for _, t := range p.threads.threads {
		timeline.Threads = append(timeline.Threads, profile.Thread{PID: t.pid, TID: t.tid, Name: names.String(t.name), Process: names.String(t.process)})
	}
	return timeline
}
