package view

import (
	"math/bits"
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// A Trie joins paths where they start alike. Node 0 is the root, and a parent
// comes before its children. A large profile has millions of nodes, so it is
// all flat arrays.
type Trie struct {
	Nodes []Node

	// slots is an open-addressed set of nodes, at most half full. Most nodes
	// need no slot, since they come right after their parent.
	slots   []int32
	slotted int
	// last has the nodes of the latest path. Sorted stacks share most of it.
	last []int32
}

// A Node is a frame on a path from the root.
type Node struct {
	Parent int32
	Frame  FrameID
}

// NewTrie returns a trie with only a root.
func NewTrie() *Trie { return &Trie{Nodes: []Node{{Parent: -1}}, slots: make([]int32, 16)} }

// Insert adds a path from the root, and returns the node where it ends.
func (t *Trie) Insert(path []FrameID) int32 {
	var at int32
	shared := 0
	for shared < min(len(path), len(t.last)) && t.Nodes[t.last[shared]].Frame == path[shared] {
		at = t.last[shared]
		shared++
	}
	t.last = t.last[:shared]
	for _, frame := range path[shared:] {
		at = t.intern(Node{at, frame})
		t.last = append(t.last, at)
	}
	return at
}

func (t *Trie) intern(n Node) int32 {
	next, fresh := n.Parent+1, int32(len(t.Nodes))
	if next == fresh {
		t.Nodes = append(t.Nodes, n)
	}
	if t.Nodes[next] == n {
		return next
	}
	if 2*t.slotted >= len(t.slots) {
		t.growSlots()
	}
	slot := t.slot(n)
	if *slot == 0 {
		*slot, t.Nodes = fresh, append(t.Nodes, n)
		t.slotted++
	}
	return *slot
}

func (t *Trie) growSlots() {
	old := t.slots
	t.slots = make([]int32, 2*len(old))
	for _, id := range old {
		if id != 0 {
			*t.slot(t.Nodes[id]) = id
		}
	}
}

// slot returns the place of n's number, which holds 0 if n is new.
func (t *Trie) slot(n Node) *int32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	mask := uint64(len(t.slots) - 1)
	i := (uint64(n.Parent)<<32 | uint64(n.Frame)) * goldenRatio >> bits.LeadingZeros64(mask)
	for t.slots[i] != 0 && t.Nodes[t.slots[i]] != n {
		i = (i + 1) & mask
	}
	return &t.slots[i]
}

// Children lists the children of every node of a Trie.
type Children struct{ nodes, starts []int32 }

// Children returns the children that the nodes have now.
func (t *Trie) Children() Children {
	c := Children{nodes: make([]int32, len(t.Nodes)-1), starts: make([]int32, len(t.Nodes)+1)}
	for _, n := range t.Nodes[1:] {
		c.starts[n.Parent]++
	}
	for id := range t.Nodes {
		c.starts[id+1] += c.starts[id]
	}
	// Each start is at its list's end, and moves back as that is filled.
	for id := len(t.Nodes) - 1; id > 0; id-- {
		start := &c.starts[t.Nodes[id].Parent]
		*start--
		c.nodes[*start] = int32(id)
	}
	return c
}

// Of returns a node's children, in the order of insertion. They may be sorted in place.
func (c Children) Of(node int32) []int32 { return c.nodes[c.starts[node]:c.starts[node+1]] }

// A Tree is a Trie with costs.
type Tree struct {
	*Trie
	// Self is the cost of the paths that end at each node.
	Self []profile.Cost
}

// NewTree returns a tree with only a root.
func NewTree() *Tree { return &Tree{NewTrie(), []profile.Cost{{}}} }

// Add adds a cost at the end of a path from the root, and returns that node.
func (t *Tree) Add(path []FrameID, cost profile.Cost) int32 {
	end := t.Insert(path)
	t.Self = append(t.Self, make([]profile.Cost, len(t.Nodes)-len(t.Self))...)
	t.Self[end].Add(cost)
	return end
}

// Totals returns the cost of the paths through each node.
func (t *Tree) Totals() []profile.Cost {
	totals := slices.Clone(t.Self)
	for id := len(t.Nodes) - 1; id > 0; id-- {
		totals[t.Nodes[id].Parent].Add(totals[id])
	}
	return totals
}
