package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// gcPercent is low to keep the peak down. Few large tables have pointers, so collecting is cheap.
	gcPercent = 40

	// The allowances. That of convert holds a log whose stacks fill the default budget.
	// Little of what publish reads stays alive, so room saves it a fifth of its time.
	usualAllowance, convertAllowance, publishAllowance = 72 << 20, 100 << 20, 320 << 20
)

// prepareHeap spares a short run its page faults and its early collections,
// each of which would take a third of its time.
// On the benchmark's logs, the tuning in this file makes convert and report 7 to 35% faster.
func prepareHeap() {
	percent := debug.SetGCPercent(-1)
	useHugePages(make([]byte, startOfHeap()))
	debug.FreeOSMemory() // the slice was never touched; later allocations take its place
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		debug.SetGCPercent(percent)
		return
	}
	allowance.Store(usualAllowance)
	keepPacing()
}

// startOfHeap returns as much as most commands use, unless ulimit -d would count that against them.
func startOfHeap() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_DATA, &limit) != nil || limit.Cur < 1<<30 {
		return 0
	}
	return convertAllowance
}

// allowance is the memory that the command fills before it collects garbage, or 0 if the collector is not paced.
var allowance atomic.Int64

func raiseAllowance(bytes int64) {
	if allowance.CompareAndSwap(usualAllowance, bytes) {
		paceCollector()
	}
}

// keepPacing paces the collector now, and after each collection.
func keepPacing() {
	paceCollector()
	runtime.AddCleanup(new(*byte), func(struct{}) { keepPacing() }, struct{}{})
}

// paceCollector plans the next collection from what the last found alive. While that fits in the allowance, the
// allowance is the runtime's limit, which also has it return the pages that one stage of the work has freed.
func paceCollector() {
	const leastRoom = 24 << 20 // for garbage, and for the runtime's own tables
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if limit := allowance.Load(); int64(live[0].Value.Uint64())+leastRoom < limit {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(-1)
	} else {
		debug.SetGCPercent(gcPercent)
		debug.SetMemoryLimit(math.MaxInt64)
	}
}
