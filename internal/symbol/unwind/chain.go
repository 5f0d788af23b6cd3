package unwind

import (
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/process"
)

const arm64LinkRegister = 30

// LeafCaller returns the return address that a chain of frame records skips, if
// there is one. On AArch64 a leaf makes no record, and nor has any function at its
// start or its end: the caller is then only in the link register. Elsewhere that
// register is stale, and only the unwind data tells which is the case.
func (u *Unwinder) LeafCaller(chain []uint64, space *process.Space, snapshot *process.Snapshot, time uint64) (uint64, bool) {
	const aloneMask = 1 << arm64LinkRegister // which perf record -g asks for
	isARM64 := machineOf(u.arch, snapshot) == &arm64 || u.arch == "" && snapshot.WordSize == 8 && snapshot.RegMask == aloneMask
	if !isARM64 {
		return 0, false
	}
	region := space.Find(chain[0])
	if region == nil {
		return 0, false
	}
	r, _ := u.rowAt(region, chain[0], time)
	holder, inRegister := r.returnRegister()
	if !inRegister {
		return 0, false
	}
	u.thread.start(&arm64, snapshot)
	caller, known := u.thread.register(holder)
	caller &= arm64.addressMask
	// Some compilers describe a prologue only at its end, when the record is already made.
	if !known || len(chain) > 1 && chain[1]&arm64.addressMask == caller {
		return 0, false
	}
	callers := space.Find(caller - 1)
	return caller, callers != nil && u.images.Identity(callers.Image).Kind != image.Memory
}

// returnRegister returns the register that has the return address, unless that is
// in memory or unknown. r may be nil.
func (r *row) returnRegister() (uint64, bool) {
	if r == nil || r.malformed || r.isSignalFrame {
		return 0, false
	}
	i := slices.IndexFunc(r.rules, func(rule rule) bool { return rule.register == r.returnColumn })
	if i < 0 {
		return uint64(r.returnColumn), true
	}
	return uint64(r.rules[i].operand), r.rules[i].how == inRegister
}
