package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// gcPercent is low to keep the peak down. Few large tables have pointers, so collecting is cheap.
	gcPercent = 50
	// startOfHeap is about what a short run allocates.
	startOfHeap = 64 << 20
	// firstCollection is the allocation that it waits for. More would raise the peak.
	firstCollection = 48 << 20
)

// prepareHeap spares a short run its page faults and its early collections,
// each of which took a third of its time. Neither slice is ever touched.
func prepareHeap() {
	percent := debug.SetGCPercent(-1)
	if os.Getenv("GOGC") == "" {
		percent = gcPercent
	}
	// The collection frees the first for later allocations to use. It finds the
	// second alive, and so puts off the next one, which frees that too.
	useHugePages(make([]byte, startOfHeap))
	ballast := make([]byte, firstCollection*100/gcPercent)
	runtime.GC()
	runtime.KeepAlive(ballast)
	debug.SetGCPercent(percent)
}
