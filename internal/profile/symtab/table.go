// Package symtab holds the function table of an image as plain data.
package symtab

import (
	"debug/elf"
	"encoding/binary"
	"maps"
	"slices"
	"sort"

	"github.com/mkgmon/mkgmon/image"
)

// Unknown is the name of code that has none.
const Unknown = "[unknown]"

// A Table is all that a profile keeps of an image's files.
type Table struct {
	Target Target
	// Segments turn file offsets into link-time addresses.
	Segments []Segment
	// Anchors has the link-time address of each anchor that the image has,
	// other than FileStart and AddressZero.
	Anchors map[image.Anchor]uint64
	// Funcs are sorted by address, disjoint, and at least one byte long.
	Funcs []Func
}

// A Loader returns a table, which must not be modified. Tables are large and
// seldom needed, so it may read the table anew at each call.
type Loader func() (*Table, error)

// Load is the Loader of a table that stays in memory.
func (t *Table) Load() (*Table, error) { return t, nil }

// Target is the machine that an image was built for.
type Target struct {
	Class   elf.Class
	Data    elf.Data
	Machine elf.Machine
}

// ByteOrder returns the order of the target's integers.
func (t Target) ByteOrder() binary.ByteOrder {
	if t.Data == elf.ELFDATA2MSB {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// WordSize returns the bytes in one of the target's addresses.
func (t Target) WordSize() int {
	if t.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

// DefaultTarget serves images that have no ELF file. Any gprof reads it, and
// any offset fits.
var DefaultTarget = Target{elf.ELFCLASS64, elf.ELFDATA2LSB, elf.EM_X86_64}

// A Segment is a loaded part of the file.
type Segment struct{ FileOff, Vaddr, Size uint64 }

// A Func is a function, by link-time address. Name is not demangled.
type Func struct {
	Vaddr, Size uint64
	Name        string
}

// Nameless returns the table of an image whose file was not found. It names
// nothing, and its addresses are the offsets themselves.
func Nameless() *Table { return &Table{Target: DefaultTarget} }

// Equal reports whether two tables hold the same.
func (t *Table) Equal(other *Table) bool {
	return t.Target == other.Target && slices.Equal(t.Segments, other.Segments) &&
		maps.Equal(t.Anchors, other.Anchors) && slices.Equal(t.Funcs, other.Funcs)
}

// Vaddr returns the link-time address of an offset from anchor. It reports
// false if the image has no such place.
func (t *Table) Vaddr(anchor image.Anchor, offset uint64) (uint64, bool) {
	switch {
	case anchor == image.Unanchored:
		return 0, false
	case anchor == image.AddressZero, len(t.Funcs) == 0 && len(t.Segments) == 0:
		return offset, true
	case anchor == image.FileStart:
		for _, s := range t.Segments {
			if offset-s.FileOff < s.Size {
				return offset - s.FileOff + s.Vaddr, true
			}
		}
		return 0, false
	}
	base, ok := t.Anchors[anchor]
	return base + offset, ok
}

// trampolines are returned to at their first byte, though no call precedes it.
var trampolines = map[string]bool{
	// The returns from a signal handler, in a C library, a vdso or Go's runtime, and from makecontext's function.
	"__restore": true, "__restore_rt": true, "__default_sa_restorer": true, "__default_rt_sa_restorer": true,
	"__kernel_sigreturn": true, "__kernel_rt_sigreturn": true, "__vdso_rt_sigreturn": true,
	"__kernel_sigtramp32": true, "__kernel_sigtramp_rt32": true, "__kernel_sigtramp_rt64": true,
	"runtime.sigreturn__sigaction": true, "runtime.sigreturn__sigaction.abi0": true, "__start_context": true, "__startcontext": true,
	// The kernel's returns from a system call or an exception on ARM and RISC-V, and from a traced function.
	"ret_fast_syscall": true, "__ret_fast_syscall": true, "__sys_trace_return": true, "ret_from_syscall": true, "ret_from_exception": true,
	"return_to_handler": true, "__kretprobe_trampoline": true, "arch_rethook_trampoline": true,
}

// Locate returns the link-time address of a frame, and the index in Funcs of its function or
// -1. It reports false if the image has no such place. A caller's frame is the byte before
// its return address, so one that lies just before a trampoline is moved into it.
func (t *Table) Locate(anchor image.Anchor, offset uint64) (vaddr uint64, index int, ok bool) {
	if vaddr, ok = t.Vaddr(anchor, offset); !ok {
		return 0, -1, false
	}
	next, inFunc := t.Find(vaddr)
	if index = -1; inFunc {
		index, next = next, next+1
	}
	if next < len(t.Funcs) && t.Funcs[next].Vaddr == vaddr+1 && trampolines[t.Funcs[next].Name] {
		return vaddr + 1, next, true
	}
	return vaddr, index, true
}

// LocateUnmoved is Locate without regard to trampolines.
func (t *Table) LocateUnmoved(anchor image.Anchor, offset uint64) (vaddr uint64, index int, ok bool) {
	vaddr, ok = t.Vaddr(anchor, offset)
	if index, inFunc := t.Find(vaddr); ok && inFunc {
		return vaddr, index, true
	}
	return vaddr, -1, ok
}

// A Locator is [Table.Locate] or [Table.LocateUnmoved].
type Locator func(t *Table, anchor image.Anchor, offset uint64) (vaddr uint64, index int, ok bool)

// Find returns the index in Funcs of the function that holds vaddr. If none
// does, it reports false and returns the index of the next one.
func (t *Table) Find(vaddr uint64) (int, bool) {
	i := sort.Search(len(t.Funcs), func(i int) bool { return t.Funcs[i].Vaddr > vaddr })
	if i > 0 && vaddr-t.Funcs[i-1].Vaddr < t.Funcs[i-1].Size {
		return i - 1, true
	}
	return i, false
}
