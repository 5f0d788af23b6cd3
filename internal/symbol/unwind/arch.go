package unwind

import (
	"github.com/mkgmon/mkgmon/process"
)

// A machine has the register numbers of an architecture.
type machine struct {
	// dwarfOf has the DWARF number of each of perf's registers, or -1.
	dwarfOf []int8
	perfPC  int
	sp, fp  uint8
	// pc is the DWARF number of the program counter, if it is below maxRegisters.
	pc uint8
	// addressMask removes the signature from a return address.
	addressMask uint64
}

var (
	amd64 = machine{
		dwarfOf: []int8{0, 3, 2, 1, 4, 5, 6, 7, 16, -1, -1, -1, -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15},
		perfPC:  8, sp: 7, fp: 6, pc: 16, addressMask: 1<<64 - 1,
	}
	arm64 = machine{
		dwarfOf: []int8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
		perfPC:  32, sp: 31, fp: 29, pc: maxRegisters, addressMask: 1<<48 - 1,
	}
)

// machineOf goes by the registers where the log was cut off before it named its machine.
func machineOf(arch string, s *process.Snapshot) *machine {
	const amd64Mask, arm64Mask = 0xff0fff, 1<<33 - 1
	switch {
	case s.WordSize != 8:
	case arch == "x86_64", arch == "" && s.RegMask == amd64Mask:
		return &amd64
	case arch == "aarch64", arch == "arm64", arch == "" && s.RegMask&arm64Mask == arm64Mask:
		return &arm64
	}
	return nil
}
