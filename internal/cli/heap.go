package cli

import (
	"os"
	"runtime"
	"runtime/debug"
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
)

// prepareHeap spares a short run its page faults and its early collections,
// each of which would take a third of its time. Neither slice is ever touched.
// In the benchmark, the tuning in this file makes commands 8 to 46% faster.
func prepareHeap() {
	percent := debug.SetGCPercent(-1)
	if os.Getenv("GOGC") == "" {
		percent = gcPercent
	}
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
	debug.SetGCPercent(percent)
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
