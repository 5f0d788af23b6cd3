package perfdata

import (
	"math"
	"time"

	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/process"
)

// A schedule gathers when the counters ran. With more events than the CPU has
// counters, the kernel gives each group a turn.
type schedule struct {
	leaders map[int]int // by counter, for those that were read together
	latest  map[groupKey]timing
}

// A timing is the latest times of one ID, which is a counter on one CPU.
type timing struct {
	perfrecord.Times
	owner
}

// An owner is a counter of one thread, or else of all that ran under one ID.
type owner struct {
	counter int
	tid     int32
	id      uint64
}

func (s *schedule) add(h *perfrecord.Header, leader int, tid int32, readings []byte, times perfrecord.Times) {
	if s.latest == nil {
		s.leaders, s.latest = make(map[int]int), make(map[groupKey]timing)
	}
	attr := h.Attrs[leader]
	for isGroup := len(readings) > attr.ReadingSize(); len(readings) > 0; readings = readings[attr.ReadingSize():] {
		id, _ := attr.Reading(readings)
		counter, ok := h.AttrByID(id)
		if _, isKnown := s.leaders[counter]; ok && isGroup && !isKnown {
			s.leaders[counter] = leader
		}
		if !ok || times.Running == 0 {
			continue
		}
		key, of := totalsKey(attr, id, tid), owner{counter: counter, tid: tid}
		if before, ok := s.latest[key]; ok && before.owner != of {
			of = owner{counter: counter, id: id}
		}
		s.latest[key] = timing{times, of}
	}
}

// describe gives the counters their groups and times.
func (s *schedule) describe(h *perfrecord.Header, counters []process.Counter) {
	for counter, leader := range s.leaders {
		counters[counter].Group = leader + 1
	}
	next := 0 // groups are in order, and do not overlap
	for _, g := range h.Groups {
		for i := max(next, int(g.Leader)); i < len(counters) && uint32(i)-g.Leader < g.Size; i++ {
			counters[i].Group, next = int(g.Leader)+1, i+1
		}
	}
	// A thread has a counter on each CPU. All are enabled while it runs, and one counts.
	enabled := make(map[owner]uint64)
	for _, t := range s.latest {
		enabled[t.owner] = max(enabled[t.owner], t.Enabled)
		addTime(&counters[t.counter].Running, t.Running)
	}
	for of, nanoseconds := range enabled {
		addTime(&counters[of.counter].Enabled, nanoseconds)
	}
}

func addTime(sum *time.Duration, nanoseconds uint64) {
	*sum += time.Duration(min(nanoseconds, uint64(math.MaxInt64-*sum)))
}
