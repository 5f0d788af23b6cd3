package unwind

import (
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	// samplesPerWorker are the fewest that repay waking a core.
	samplesPerWorker = 16
	// maxWorkers bounds the memory, since each has rows of its own. With more, reading the log would hold them up.
	maxWorkers = 8
)

// Each calls do for the samples 0 to n-1 on several cores, and gives each core an
// Unwinder that shares u's tables. Meanwhile no image may be added.
func (u *Unwinder) Each(n int, do func(worker *Unwinder, i int)) {
	var taken atomic.Int64
	work := func(worker *Unwinder) {
		for i := int(taken.Add(1)); i <= n; i = int(taken.Add(1)) {
			do(worker, i-1)
		}
	}
	var running sync.WaitGroup
	for i := range min(runtime.GOMAXPROCS(0), maxWorkers, n/samplesPerWorker) - 1 {
		if i == len(u.helpers) {
			u.helpers = append(u.helpers, &Unwinder{wide: u.wide, narrow: u.narrow, isNamed: u.isNamed, isLinux: u.isLinux, rowFinder: newRowFinder(u.tables)})
		}
		helper := u.helpers[i]
		running.Go(func() { work(helper) })
	}
	runtime.Gosched() // another core takes a goroutine that has yielded sooner than one that was just started
	work(u)
	running.Wait()
}
