package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"weak"

	"golang.org/x/sys/unix"

	"github.com/mkgmon/mkgmon/internal/input"
)

const (
	// gcPercent is low to keep the peak down. Few large tables have pointers, so collecting is cheap.
	gcPercent = 40
	// startOfHeap is about what a short run allocates.
	startOfHeap = 64 << 20
	// firstCollection is the allocation that it waits for. More would raise the peak.
	firstCollection = 48 << 20

	// The allowances. That of convert holds a log whose stacks fill the default budget.
	// Little of what publish reads stays alive, so room saves it a fifth of its time.
	usualAllowance, convertAllowance, publishAllowance = 72 << 20, 96 << 20, 320 << 20
)

// prepareHeap spares a short run its page faults and its early collections,
// each of which would take a third of its time. Neither slice is ever touched.
// In the benchmark, the tuning in this file makes commands 8 to 46% faster.
func prepareHeap() {
	percent := debug.SetGCPercent(-1)
	// The collection frees the first for later allocations to use. It finds the
	// second alive, and so puts off the next one, which frees that too.
	useHugePages(make([]byte, startOfHeap))
	first := newBallast()
	if first != nil {
		useHugePages(first[:]) // a long run's heap grows into its place
	}
	startingBallast = weak.Make(first)
	runtime.GC()
	runtime.KeepAlive(first)
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		allowance.Store(usualAllowance)
		paceCollector()
	} else {
		debug.SetGCPercent(percent)
	}
}

// allowance is the memory that the command fills before it collects garbage.
var allowance atomic.Int64

// paceCollector plans the next collection from what the last found alive, and does so
// again after each. While that fits in the allowance, the allowance is the runtime's
// limit, which also has it return the pages that one stage of the work has freed.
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
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// A ballast is memory that is never touched. While it is alive, each collection
// waits for firstCollection more bytes.
type ballast [firstCollection * 100 / gcPercent]byte

// startingBallast lasts until the first collection. A later one would be cleared, and so touched.
var startingBallast weak.Pointer[ballast]

func newBallast() *ballast {
	if isLimited(unix.RLIMIT_DATA) || isLimited(unix.RLIMIT_AS) { // both count what is never touched
		return nil
	}
	return new(ballast)
}

// ballastFor serves the loading of a stored profile. Its tables are full of
// pointers and nearly all stay alive, so collections would take a quarter of the time.
func ballastFor(path string) *ballast {
	if !input.IsProfile(path) {
		return nil
	}
	return startingBallast.Value()
}

func isLimited(resource int) bool {
	const plenty = 16 << 30
	var limit unix.Rlimit
	return unix.Getrlimit(resource, &limit) != nil || limit.Cur < plenty
}
