package unwind

import (
	"debug/elf"
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/process"
)

// unknownCaller stands in a chain for callers that it is known to skip. No mapping holds it.
const unknownCaller = 1

// UserChain corrects a chain that the kernel recorded, by the rules of the
// architecture. Like the chain, the result starts at the interrupted instruction and
// goes on with return addresses. It is valid until the next call.
func (u *Unwinder) UserChain(chain []uint64, space *process.Space, snapshot *process.Snapshot, time uint64) ([]uint64, Cause) {
	a := u.chainArch(snapshot)
	if a == nil || a.machine == elf.EM_X86_64 || a.machine == elf.EM_386 || len(chain) == 0 {
		return chain, Complete
	}
	u.space, u.time, u.thread = space, time, thread{arch: a}
	if snapshot.WordSize != 0 {
		u.thread.start(a, snapshot) // perf record -g asks for the link register alone
	} else if a == &arm64 && chain[0] <= math.MaxUint32 {
		if t, _ := u.tableAt(chain[0]); t != nil && t.arch == &arm {
			a = &arm
		}
	}
	u.pcs = u.pcs[:0]
	cause := Complete
	switch {
	case a == &arm && !u.isLinux:
		u.appendWithoutThumbBits(chain)
	case a == &arm:
		cause = u.appendARM(chain)
	case a == &arm64:
		u.pcs = append(u.pcs, chain...)
		if caller := u.skippedCaller(chain); caller != 0 {
			u.pcs = slices.Insert(u.pcs, 1, caller)
		}
	case a.machine == elf.EM_PPC64 && u.isLinux:
		u.appendPowerPC(chain, u.liveInUserCode)
	case a == &riscv64 && u.isLinux:
		u.appendRISCV(chain)
	default:
		return chain, Complete
	}
	return u.pcs, cause
}

// KernelChain is UserChain for the kernel's part, which has no unwind data to go by.
func (u *Unwinder) KernelChain(chain []uint64, kernel *process.Space) []uint64 {
	if len(chain) < 2 || u.wide == &amd64 {
		return chain
	}
	u.space, u.pcs = kernel, u.pcs[:0]
	switch {
	case u.wide == nil && u.narrow == &arm:
		u.appendWithoutThumbBits(chain)
	case !u.isLinux:
		return chain
	case u.wide == &ppc64le, u.wide == &ppc64:
		u.appendPowerPC(chain, u.liveInKernelCode)
	case u.wide == &s390x && u.inOneFunction(chain[0], chain[1]-1):
		// The second entry is the link register, or its slot in the newest frame. Either is stale after a call.
		u.pcs = append(append(u.pcs, chain[0]), chain[2:]...)
	default:
		return chain
	}
	return u.pcs
}

func (u *Unwinder) chainArch(snapshot *process.Snapshot) *arch {
	switch {
	case snapshot.WordSize != 0:
		return u.archOf(snapshot)
	case u.wide != nil:
		return u.wide
	}
	return u.narrow
}

func (u *Unwinder) appendWithoutThumbBits(chain []uint64) {
	for _, pc := range chain {
		u.pcs = append(u.pcs, pc&^1)
	}
}

// skippedCaller returns the return address that a chain of ARM frame records skips,
// or 0. A leaf makes no record, and nor has any function at its start or its end: the
// caller is then only in the link register. Elsewhere that register is stale.
func (u *Unwinder) skippedCaller(chain []uint64) uint64 {
	t := &u.thread
	if t.known == 0 {
		return 0
	}
	var caller uint64
	if r := u.rowOf(chain[0]); r == nil && u.linkIsLive(chain[0]) {
		caller = t.values[t.entry.returnColumn]
	} else if r.describesCall() {
		if holder, inRegister := r.returnRegister(); inRegister {
			caller, _ = t.register(holder)
		} else if t.arch == &arm && r.cfa.register == armIP { // the record is pushed, but not yet in the chain
			caller = t.values[armLR]
		}
	}
	address := caller & t.addressMask
	// Some compilers describe a prologue only at its end, when the record is already made.
	if len(chain) > 1 && chain[1]&t.addressMask == address || !u.isCode(address-1) {
		return 0
	}
	return address | caller&1 // with its Thumb bit
}

// linkIsLive reports whether the link register has the return address of code that
// has no unwind data. On AArch64 and PowerPC a function returns through that register,
// so a stale value points into the function itself. On 32-bit ARM it may point into
// a callee, but the vdso has none outside itself.
func (u *Unwinder) linkIsLive(pc uint64) bool {
	t := &u.thread
	region, call := u.space.Find(pc), t.link()-1
	if region == nil || !u.isCode(call) {
		return false
	}
	isElsewhere := u.space.Find(call).Image != region.Image
	switch t.machine {
	case elf.EM_AARCH64, elf.EM_PPC64:
		return isElsewhere || u.images.Identity(region.Image).Kind != image.JIT && u.rowOf(call) != nil
	case elf.EM_ARM:
		return isElsewhere && u.images.Identity(region.Image).Kind == image.VDSO
	}
	return false
}

// appendARM takes a chain for which Linux followed r11 as if all code were built with
// -marm -mapcs-frame. Thumb code leaves that register alone, or uses it for data. So
// what follows a Thumb frame is at best a caller further up, and at worst no call at all.
func (u *Unwinder) appendARM(chain []uint64) Cause {
	cause, afterThumb := Complete, false
	u.pcs = append(u.pcs, chain[0])
	if caller := u.skippedCaller(chain); caller != 0 {
		u.pcs, afterThumb = append(u.pcs, caller&^1), caller&1 != 0
	} else if code, vaddr := u.armCodeAt(chain[0]); code != nil && code.isThumb(vaddr) {
		cause, afterThumb = NoFramePointer, true
	}
	for _, returnAddr := range chain[1:] {
		address, isThumb := returnAddr&^1, returnAddr&1 != 0
		code, vaddr := u.armCodeAt(address)
		switch {
		case returnAddr == 0: // the end of the records
			return cause
		case u.space.Find(address) == nil, code != nil && !code.canReturnTo(vaddr, isThumb), code == nil && !u.mayBeARMCode(address):
			return NoFramePointer
		case afterThumb:
			u.pcs, cause = append(u.pcs, unknownCaller), NoFramePointer
		}
		u.pcs, afterThumb = append(u.pcs, address), isThumb
	}
	return cause
}

// mayBeARMCode also accepts the page in which the kernel keeps signal trampolines.
func (u *Unwinder) mayBeARMCode(pc uint64) bool {
	return u.isCode(pc) || u.images.Identity(u.space.Find(pc).Image).Path == "[sigpage]"
}

// armCodeAt returns nil unless pc is in an ARM file that was found.
func (u *Unwinder) armCodeAt(pc uint64) (code *armCode, vaddr uint64) {
	t, region := u.tableAt(pc)
	if t == nil {
		return nil, 0
	}
	vaddr, ok := t.layout.Vaddr(region.Anchor, pc-region.Bias)
	if !ok {
		return nil, 0
	}
	return t.armCode, vaddr
}

// appendPowerPC takes a chain in which Linux follows each interrupted instruction with
// both the link register and the return address that is saved in the next frame. Either
// may be stale, and live returns them with 0 for one that is.
func (u *Unwinder) appendPowerPC(chain []uint64, live func(pc, link, saved uint64) (uint64, uint64)) {
	for len(chain) > 0 {
		end := slices.Index(chain, process.Interrupted)
		if end < 0 {
			end = len(chain)
		}
		var head [3]uint64
		rest := chain[copy(head[:], chain[:end]):end]
		head[1], head[2] = live(head[0], head[1], head[2])
		if len(u.pcs) > 0 {
			head[0]++ // as good as a return address: the byte before is in the instruction
		}
		u.pcs = append(append(u.pcs, head[:]...), rest...)
		chain = chain[min(end+1, len(chain)):]
	}
	callers := slices.DeleteFunc(u.pcs[1:], func(pc uint64) bool { return pc == 0 })
	u.pcs = u.pcs[:1+len(callers)]
}

func (u *Unwinder) liveInUserCode(pc, link, saved uint64) (uint64, uint64) {
	r := u.rowOf(pc)
	if !r.describesCall() {
		return u.liveWithoutUnwindData(pc, link, saved)
	}
	_, inRegister := r.returnRegister()
	switch hasFrame := r.cfa.register != uint64(u.thread.sp) || r.cfa.offset != 0; {
	case hasFrame && inRegister:
		return link, 0
	case hasFrame:
		return 0, saved
	case !inRegister && u.inOneFunction(pc, link-1): // an epilogue has freed the frame, and not yet loaded the return address
		return unknownCaller, saved
	}
	return link, saved
}

// liveInKernelCode also relies on the kernel's having no recursion. So two return
// addresses into one function are those of this call and of an earlier one.
func (u *Unwinder) liveInKernelCode(pc, link, saved uint64) (uint64, uint64) {
	link, saved = u.liveWithoutUnwindData(pc, link, saved)
	if u.inOneFunction(link-1, saved-1) {
		return link, 0
	}
	return link, saved
}

func (u *Unwinder) liveWithoutUnwindData(pc, link, saved uint64) (uint64, uint64) {
	switch {
	case u.inOneFunction(pc, link-1):
		return 0, saved
	case saved == link || !u.isCode(saved-1):
		return link, 0
	}
	return link, saved
}

// appendRISCV takes a chain in which Linux puts the link register in place of the first
// record's return address. Once the function has made a call, that register points into the
// function itself. While it has no record, the first one is a caller's, whose return address is lost.
func (u *Unwinder) appendRISCV(chain []uint64) {
	u.pcs = append(u.pcs, chain...)
	if len(chain) < 2 {
		return
	}
	var linkIsReturn, lacksRecord bool
	if r := u.rowOf(chain[0]); r.describesCall() {
		_, linkIsReturn = r.returnRegister()
		fpAt, _ := r.savedAt(riscv64.fp) // GCC's leaves have it where the return address belongs
		lacksRecord = r.cfa.register != uint64(riscv64.fp) || fpAt != riscv64.record.fp
	}
	switch {
	case !linkIsReturn && u.inOneFunction(chain[0], chain[1]-1):
		u.pcs[1] = unknownCaller
	case lacksRecord && len(chain) > 2:
		u.pcs = slices.Insert(u.pcs, 2, unknownCaller)
	}
}

// inOneFunction reports whether two addresses are known to lie in the same function.
func (u *Unwinder) inOneFunction(pc, other uint64) bool {
	region := u.space.Find(pc)
	if region == nil || u.space.Find(other) != region {
		return false
	}
	functions := u.sourcesOf(region.Image).Functions()
	if functions == nil {
		return false
	}
	vaddr, ok := functions.Vaddr(region.Anchor, pc-region.Bias)
	i, found := functions.Find(vaddr)
	return ok && found && vaddr+other-pc-functions.Funcs[i].Vaddr < functions.Funcs[i].Size
}
