package profile

import (
	"unsafe"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/profile/stacksort"
)

// MaxDepth is the most frames that a stack can have. The largest record of
// either log format holds fewer.
const MaxDepth = 1 << 15

// A Stack is the samples that share a process name and a call chain.
type Stack struct {
	Comm   uint32       // index in Profile.Comms
	Frames []LocationID // the outermost caller first; never empty
	// Shared is how many frames it has in common with the stack that was visited
	// before it. It is 0 if that has another Comm.
	Shared int
	Cost
}

// Leaf returns the sampled location.
func (s Stack) Leaf() LocationID { return s.Frames[len(s.Frames)-1] }

// Stacks is a sequence of stacks that may be too long to hold in memory. They
// are distinct, and sorted by Comm and then Frames.
type Stacks interface {
	// Walk calls yield for each stack until it returns false. Frames is valid only during
	// the call, and must not be modified. Walk may be called again, also concurrently.
	Walk(yield func(Stack) bool) error
}

// EachStack is WalkStacks to the end.
func (e *Event) EachStack(visit func(Stack)) error {
	return e.WalkStacks(func(s Stack) bool { visit(s); return true })
}

// WalkStacks calls yield for the event's stacks, as Stacks.Walk does.
func (e *Event) WalkStacks(yield func(Stack) bool) error {
	if e.Stacks == nil {
		return nil
	}
	return e.Stacks.Walk(yield)
}

// setStacks gives e stacks that were just sorted.
func (e *Event) setStacks(sorted stacksort.Sorted) {
	e.Stacks, e.StackCount, e.Self = sortedStacks{sorted.Tape}, sorted.Len, selfCosts(sorted.Self)
}

// sortedStacks is Stacks as the sorter leaves them.
type sortedStacks struct{ tape *blob.Tape }

func (t sortedStacks) Walk(yield func(Stack) bool) error {
	r := stacksort.NewReader(t.tape)
	for r.Next() {
		comm, frames, shared, count := r.Stack()
		if !yield(Stack{comm, recast[LocationID](frames), shared, Cost(count)}) {
			return nil
		}
	}
	return r.Err()
}

// recast returns the same memory under another type, since the sorter knows only numbers.
func recast[To, From ~uint32](ids []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(ids))), len(ids))
}

// selfCosts lists the sampled locations.
func selfCosts(byLocation []stacksort.Count) []SelfCost {
	sampled := 0
	for _, count := range byLocation {
		sampled += int(min(count.Samples, 1))
	}
	list := make([]SelfCost, 0, sampled)
	for id, count := range byLocation {
		if count.Samples > 0 {
			list = append(list, SelfCost{LocationID(id), Cost(count)})
		}
	}
	return list
}
