package perfdata

import (
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/wire"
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
		r.schedule.add(r.header, counter, e.TID, r.parts.Readings, r.parts.Times)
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
	e.KernelChain, e.UserChain, e.Calls, e.ChainCut, e.Snapshot.WordSize = nil, nil, nil, false, 0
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

// groupState follows leader sampling (perf record -e '{a,b}:S'), where one
// record has the running totals of several events and stands for a sample of
// each, weighted by how far its total has moved.
type groupState struct {
	totals map[groupKey]uint64
	buffer []share

	leader process.Event
	shares []share // those of leader that are not yet events
}

type groupKey struct {
	id  uint64
	tid int32 // inherited counters have a total for each thread
}

func totalsKey(attr *perfrecord.Attr, id uint64, tid int32) groupKey {
	if attr.Inherit {
		return groupKey{id, tid}
	}
	return groupKey{id: id}
}

// A share is how far one event's total has moved.
type share struct {
	counter int
	period  uint64
}

// sharesOf must see the records in the order of their times, even those that
// then wait for a user chain. The result is valid until the next call.
func (r *Reader) sharesOf(attr *perfrecord.Attr, readings []byte, tid int32) []share {
	g := &r.group
	if g.totals == nil {
		g.totals = make(map[groupKey]uint64)
	}
	g.buffer = g.buffer[:0]
	for ; len(readings) > 0; readings = readings[attr.ReadingSize():] {
		id, total := attr.Reading(readings)
		counter, ok := r.header.AttrByID(id)
		if !ok {
			r.recording.Skip("counter value of an event that the log does not describe")
			continue
		}
		key, period := totalsKey(attr, id, tid), total
		if previous := g.totals[key]; previous <= total { // else the counter started anew
			period -= previous
		}
		g.totals[key] = total
		if period > 0 {
			g.buffer = append(g.buffer, share{counter, period})
		}
	}
	return g.buffer
}

func (g *groupState) next(e *process.Event) {
	*e = g.leader
	e.Counter, e.Period = g.shares[0].counter, g.shares[0].period
	g.shares = g.shares[1:]
}

// perf record --off-cpu sums up the shorter sleeps, and writes the sums last,
// with made-up times from this one on.
const offCPUSumsTime = 0xffffffff_00000000

// noteThread takes each event that starts, names or ends a thread.
func (r *Reader) noteThread(e *process.Event) {
	if e.Kind == process.Exit || e.PID == e.TID {
		delete(r.processOf, e.TID)
	} else {
		r.processOf[e.TID] = e.PID
	}
}

// decodeOffCPU mends a sample of a bpf-output event, if it is one of time
// asleep, and reports whether that is all there is to decode. Newer versions of
// perf put the sleeper in the raw field: the usual fields tell of the thread
// that made way for it, or of nothing.
func (r *Reader) decodeOffCPU(record *perfrecord.Record, attr *perfrecord.Attr, e *process.Event) bool {
	if e.Time >= offCPUSumsTime {
		e.Time, e.CPU = r.latest, -1
	}
	attr.Parts(record.Data, &r.parts)
	sleep, ok := perfrecord.DecodeSleep(r.header.Order, r.parts.Raw)
	if !ok {
		return false
	}
	r.header.BindNames()
	if !attr.HasName() { // perf was killed before it wrote the names, and the layout is evidence enough
		attr.Rename(perfrecord.OffCPUName)
		r.described.current = false
	}
	if !attr.IsOffCPU() {
		return false
	}
	// Some versions of perf's BPF program write the two IDs the wrong way round.
	if pid, ok := r.processOf[sleep.PID]; ok && pid == sleep.TID {
		sleep.PID, sleep.TID = sleep.TID, sleep.PID
	}
	e.Mode, e.PID, e.TID, e.Period, e.PC = process.User, sleep.PID, sleep.TID, sleep.Nanoseconds, 0
	r.chains.words = r.header.Order.AppendU64s(r.chains.words[:0], sleep.UserChain)
	if len(r.chains.words) > 0 {
		e.PC = r.chains.words[0]
	}
	if !r.options.SkipChains {
		e.UserChain = r.chains.words
	}
	return true
}

// chainBuffers hold the slices that an event borrows.
type chainBuffers struct {
	words, late, lbr, regs []uint64
	calls                  []process.Branch
}

func (b *chainBuffers) decode(order wire.Order, attr *perfrecord.Attr, s *perfrecord.Parts, lateChain []byte, e *process.Event) {
	b.words = order.AppendU64s(b.words[:0], s.Chain)
	e.ChainCut = isCut(b.words, attr)
	splitChain(b.words, e.Mode, e)
	if len(lateChain) > 0 {
		b.late = order.AppendU64s(b.late[:0], lateChain)
		e.ChainCut = e.ChainCut || isCut(b.late, attr)
		splitChain(b.late, process.User, e)
	}
	switch {
	case len(s.Branches) == 0:
	case attr.BranchesAreStack():
		b.decodeLBRStack(attr, s.Branches, e)
		e.ChainCut = false
	default:
		b.calls = b.calls[:0]
		for entry := range slices.Chunk(s.Branches, perfrecord.BranchSize) {
			if from, to, mayBeCall := attr.Branch(entry); mayBeCall && to != 0 {
				b.calls = append(b.calls, process.Branch{From: from, To: to})
			}
		}
		e.Calls = b.calls
	}
	// Without a stack, the only register of use is arm64's link register, which can mend a chain.
	const linkRegister = 1 << 30
	if s.RegsABI != 0 && (attr.CopiesStack() || attr.RegMask&linkRegister != 0 && len(e.UserChain) > 0) {
		b.regs = order.AppendU64s(b.regs[:0], s.Regs)
		e.Snapshot = process.Snapshot{
			WordSize: 4 * int(min(s.RegsABI, 2)), RegMask: attr.RegMask, Regs: b.regs, Stack: s.Stack, Clipped: s.StackFull,
		}
	}
}

// isCut reports whether a chain has as many addresses as the kernel records.
func isCut(words []uint64, attr *perfrecord.Attr) bool {
	if len(words) < attr.MaxStack {
		return false
	}
	addresses := 0
	for _, word := range words {
		if word < perfrecord.LowestContext {
			addresses++
		}
	}
	return addresses == attr.MaxStack
}

// splitChain finds the host's kernel and user parts of a chain that starts in
// mode. A guest's parts are left out. A marker that repeats the mode within a
// part becomes process.Interrupted.
func splitChain(words []uint64, mode process.Mode, e *process.Event) {
	for len(words) > 0 {
		n := 0
		for ; n < len(words); n++ {
			if words[n] < perfrecord.LowestContext {
				continue
			}
			if n == 0 || contextMode(words[n]) != mode || n+1 == len(words) || words[n+1] >= perfrecord.LowestContext {
				break
			}
			words[n] = process.Interrupted
		}
		if n > 0 && mode == process.Kernel {
			e.KernelChain = words[:n]
		} else if n > 0 && mode == process.User {
			e.UserChain = words[:n]
		}
		if n == len(words) {
			return
		}
		mode, words = contextMode(words[n]), words[n+1:]
	}
}

func contextMode(marker uint64) process.Mode {
	switch marker {
	case perfrecord.ContextKernel:
		return process.Kernel
	case perfrecord.ContextUser:
		return process.User
	}
	return process.UnknownMode
}

// decodeLBRStack makes the user chain from the calls that the CPU has in progress.
func (b *chainBuffers) decodeLBRStack(attr *perfrecord.Attr, branches []byte, e *process.Event) {
	_, innermost, _ := attr.Branch(branches)
	if len(e.UserChain) > 0 {
		innermost = e.UserChain[0]
	}
	b.lbr = append(b.lbr[:0], innermost)
	for entry := range slices.Chunk(branches, perfrecord.BranchSize) {
		if call, _, _ := attr.Branch(entry); call != 0 {
			b.lbr = append(b.lbr, call+1) // as good as a return address: the byte before is in the call
		}
	}
	e.UserChain = b.lbr
}
