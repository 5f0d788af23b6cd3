package collect

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/unwind"
	"github.com/mkgmon/mkgmon/process"
)

// A reader is a perfdata.Reader or a pmclog.Reader.
type reader interface {
	Next(*process.Event) error
	Recording() *process.Recording
	Close() error
}

// A pass counts the samples of one log.
type pass struct {
	*Options
	ctx         context.Context
	resolver    *symbol.Resolver
	path        string
	reader      reader
	table       *process.Table
	fileHints   fileHints
	frameMapper frameMapper
	unwinder    *unwind.Unwinder
	waiting     []waitingSample
	areUnwound  bool // the waiting samples

	counters []*counterStats // by counter
	stacks   *stackCounter
	threads  threadSet
	clock    clock
	weight   profile.WeightSum

	cache      threadCache
	cpuMissing bool
	sawKernel  bool
	isLive     bool          // the recording may be going on, and binaries may change
	ended      chan struct{} // closed after the last sample
	preloaded  int
	preloading sync.WaitGroup
	requesting sync.Mutex
}

// checkEvery is how many events pass between two looks at the context.
const checkEvery = 1 << 12

// run returns the damage that ended the log early, if any.
func (p *pass) run() (*process.DamageError, error) {
	p.frameMapper = frameMapper{images: p.table.Images(), zones: make([]zone, 1), numbers: make(map[zone]frame), timeline: p.timeline, onImage: p.preload}
	p.ended = make(chan struct{})
	defer close(p.ended)
	unmapped := p.frameMapper.reason(profile.NoMapping)
	if p.reader.Recording().LibrariesNotLogged {
		unmapped = p.frameMapper.reason(profile.LibrariesNotLogged)
	}
	p.cache = newThreadCache(p.table, unmapped)
	p.cache.pairsNames = p.reader.Recording().System == "freebsd"
	p.clock.recording = p.reader.Recording()

	var e process.Event
	var err error
	for n := 1; err == nil; n++ {
		switch err = p.reader.Next(&e); {
		case err != nil:
		case e.Kind == process.Sample:
			err = p.count(&e)
		default:
			err = p.apply(&e)
		}
		if n%checkEvery == 0 && err == nil {
			err = cmp.Or(context.Cause(p.ctx), p.checkSizes())
		}
	}
	p.addWaiting()
	damage, isDamage := errors.AsType[*process.DamageError](err)
	if !isDamage && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return damage, nil
}

func (p *pass) apply(e *process.Event) error {
	if e.Kind != process.Map || e.Mode == process.Kernel { // a waiting sample has only its own address space
		p.addWaiting()
	}
	p.table.Apply(e)
	p.cache.invalidate(e)
	p.threads.observe(e)
	p.fileHints.observe(e, p.table)
	err := p.Limits.Check(limit.Tasks, max(p.table.Threads(), p.table.Names().Len()))
	if e.Kind != process.Map && e.Kind != process.Unmap {
		return err
	}
	space, _ := p.table.Thread(e.PID, process.AllThreads) // the first thread may be left with an older program
	return cmp.Or(
		p.Limits.Check(limit.Images, p.table.Images().Len()),
		err,
		p.Limits.Check(limit.Mappings, max(space.Len(), p.table.Kernel().Len())),
	)
}

func (p *pass) checkSizes() error {
	n := p.stacks.locations.count
	for _, t := range p.counters {
		if t != nil {
			n += len(t.branches)
		}
	}
	// Zones are far fewer than addresses, unless those are junk.
	return cmp.Or(p.Limits.Check(limit.Addresses, max(n, 64*len(p.frameMapper.zones))), p.Limits.Check(limit.Tasks, len(p.threads.threads)))
}

func (p *pass) counterStats(counter int) *counterStats {
	if counter < len(p.counters) && p.counters[counter] != nil {
		return p.counters[counter]
	}
	return p.newCounterStats(counter)
}

func (p *pass) newCounterStats(counter int) *counterStats {
	p.counters = append(p.counters, make([]*counterStats, max(0, counter+1-len(p.counters)))...)
	p.counters[counter] = &counterStats{}
	if len(p.Filter.Events) > 0 {
		p.counters[counter].excluded = p.excludes(p.reader.Recording().Counters[counter].Name)
	}
	return p.counters[counter]
}

func (p *pass) count(e *process.Event) error {
	if err := p.weight.Add(e.Period); err != nil {
		return err
	}
	t := p.counterStats(e.Counter)
	thread := p.cache.thread(e.PID, e.TID)
	at := profile.Moment{Time: p.clock.time(e.Time), CPU: e.CPU}
	if t.excluded || p.Filter.selectsTasks() && !p.Filter.keepsTask(e, p.table, thread.comm) {
		p.cpuMissing = p.cpuMissing || e.CPU < 0 && len(p.Filter.CPUs) > 0
		t.filtered.Add(profile.Cost{Samples: 1, Weight: e.Period})
		return nil
	}
	t.keep(e.Period)
	if e.Mode == process.Kernel && !p.sawKernel {
		p.sawKernel, p.cache.kernel.textAddr = true, p.reader.Recording().KernelRefAddr
	}
	for _, call := range e.Calls {
		t.addBranch(p.anyFrame(&thread.addressSpace, call.From, e.Time), p.anyFrame(&thread.addressSpace, call.To, e.Time), e.Period)
	}
	if p.stacks.hasTimeline {
		at.Thread = p.threadNumber(thread)
		if at.Time == 0 {
			p.clock.untimed++
		}
	}
	if p.unwinder == nil { // a log in pipe mode has named its machine by now
		p.unwinder = unwind.New(p.reader.Recording(), p.table.Images(), p.unwindSources)
	}
	if p.areUnwound {
		p.addWaiting()
	}
	if len(p.waiting) > 0 || needsUnwinding(e) {
		p.wait(e, thread, at)
		return nil
	}
	return p.add(e, thread, at, nil)
}

func (p *pass) add(e *process.Event, thread *cachedThread, at profile.Moment, unwound *unwoundStack) error {
	p.stacks.frames = p.appendStack(p.stacks.frames, e, &thread.addressSpace, unwound)
	return p.stacks.add(e.Counter, uint32(thread.comm), e.Period, at)
}

// A counterStats has the samples of one counter.
type counterStats struct {
	excluded  bool // by --event
	kept      uint64
	period    uint64 // of every kept sample, or 0 if they differ
	filtered  profile.Cost
	branches  map[[2]frame]profile.Cost
	truncated map[string]uint64
}

func (t *counterStats) keep(period uint64) {
	t.kept++
	if t.kept == 1 {
		t.period = period
	} else if t.period != period {
		t.period = 0
	}
}

func (t *counterStats) countTruncated(cause string) {
	if t.truncated == nil {
		t.truncated = make(map[string]uint64)
	}
	t.truncated[cause]++
}

func (t *counterStats) addBranch(from, to frame, weight uint64) {
	if t.branches == nil {
		t.branches = make(map[[2]frame]profile.Cost)
	}
	cost := t.branches[[2]frame{from, to}]
	cost.Add(profile.Cost{Samples: 1, Weight: weight})
	t.branches[[2]frame{from, to}] = cost
}
