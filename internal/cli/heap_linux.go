package cli

import "golang.org/x/sys/unix"

// useHugePages matters where the system gives them only on request.
func useHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // it is only advice
}
