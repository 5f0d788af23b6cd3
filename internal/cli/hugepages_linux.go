package cli

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// useHugePages asks for huge pages under the start of the heap, where the system
// gives them only on request. Faulting in small ones is a third of a short run.
func useHugePages() {
	const size = 64 << 20
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // it is only advice
	runtime.GC()                                             // frees the untouched range, for later allocations to use
}
