// Package process follows processes and their address spaces through a log, to
// tell which image an address belonged to when it was sampled.
//
// The log readers turn records into [Event] values, in time order; a [Table]
// applies them.
package process

import "github.com/mkgmon/mkgmon/image"

// Kind says what happened, and so which fields of an [Event] are set.
type Kind uint8

// The kinds of event. Each sets Time and PID, and the fields listed.
const (
	Sample Kind = iota + 1 // Mode, TID, CPU, and the fields from Counter on
	Map                    // Mode (Kernel or User), Mapping
	Unmap                  // Mode, Mapping.Start, Mapping.Len
	Fork                   // TID, ParentPID, ParentTID; a new thread has PID == ParentPID
	Attach                 // as Fork, for a task that was running before the log began
	Exec                   // TID, Name; the new mappings follow as Map events
	Rename                 // TID, Name
	Exit                   // TID; AllThreads if the whole process ended
)

// AllThreads is the TID of an Exit that ends a whole process.
const AllThreads = -1

// Mode is the privilege level that the CPU was in.
type Mode uint8

// The modes.
const (
	UnknownMode Mode = iota
	Kernel
	User
	Hypervisor
	GuestKernel
	GuestUser
)

// An Event is one thing that happened during a recording. A reader overwrites
// the fields that Kind lists and leaves the rest unspecified. Slices are
// borrowed, and valid only until the reader's next call.
type Event struct {
	Kind     Kind
	Mode     Mode
	PID, TID int32  // -1 if not recorded; a log without thread IDs has TID == PID
	CPU      int32  // -1 if not recorded
	Time     uint64 // see Recording.TicksPerSecond

	ParentPID, ParentTID int32
	Name                 []byte
	Mapping              Mapping

	Counter int    // index in Recording.Counters
	PC      uint64 // the sampled run-time address
	Period  uint64 // the events that this sample stands for

	// KernelChain and UserChain are the recorded call chain, innermost first.
	// Each starts at the instruction that was interrupted in that mode; the
	// rest are return addresses, or Interrupted. Either may be empty.
	KernelChain, UserChain []uint64
	// ChainCut reports a chain as long as the kernel allows, which so lacks its outermost callers.
	ChainCut bool
	// Calls are the recent taken branches that are, or may be, calls.
	Calls []Branch
	// Snapshot is the user state to unwind, in logs that copy the stack. On arm64
	// it also comes beside a UserChain, without a stack, for its link register.
	Snapshot Snapshot
}

// Interrupted stands in a chain before the address of an instruction at which a
// signal or an interrupt came. Only PowerPC's kernel marks those.
const Interrupted = 1<<64 - 1

// A Branch is a taken branch between two run-time addresses.
type Branch struct{ From, To uint64 }

// A Snapshot is a copy of a thread's user registers and the top of its stack.
type Snapshot struct {
	// WordSize is 4 or 8 by the thread's ABI, or 0 if there is no snapshot.
	WordSize int
	// Regs has a value for each bit of RegMask, lowest first. The bits are
	// Linux's perf register numbers for the machine.
	RegMask uint64
	Regs    []uint64
	// Stack is the memory from the stack pointer up.
	Stack []byte
	// Clipped reports that Stack filled the space that the recording allowed.
	Clipped bool
}

// A Mapping places part of an image in an address space.
type Mapping struct {
	Start uint64
	// Len is 0 if the log does not say; the mapping then reaches the next one.
	Len uint64
	// Offset is the distance of Start from Anchor, modulo 2^64.
	Offset uint64
	Anchor image.Anchor
	Image  image.Identity
	// HugePages reports anonymous memory that is backed by huge pages.
	HugePages bool
}
