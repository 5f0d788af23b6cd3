package flamegraph

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// packed is gzipped data, which JSON encodes in base64. A column is a packed run
// of varints. Each holds one kind of value, since like values compress best together.
type packed []byte

// gzipLevel is the last before the time grows much faster than the gain.
const gzipLevel = 8

func pack(data []byte) packed {
	var out bytes.Buffer
	// The level is valid, and a Buffer takes every write.
	zip, _ := gzip.NewWriterLevel(&out, gzipLevel)
	_, _ = zip.Write(data)
	_ = zip.Close()
	return out.Bytes()
}

func packJSON[T any](list []T) (packed, error) {
	text, err := json.Marshal(list)
	return pack(text), err
}

// packedCosts are the columns of a run of costs.
type packedCosts struct {
	Samples packed `json:"samples"`
	// Surplus is, for each cost that has samples, how far its weight is from
	// what they would weigh at the mean period of the cost before. That is
	// nothing if the period is fixed, and little between neighbours in time.
	Surplus packed `json:"surplus"`
}

type costWriter struct {
	samples, surplus wire.Writer
	period           uint64
}

func (w *costWriter) add(c profile.Cost) {
	w.samples.Uint(c.Samples)
	if c.Samples > 0 {
		w.surplus.Int(int64(c.Weight - c.Samples*w.period))
		w.period = c.Weight / c.Samples
	}
}

func (w *costWriter) pack() packedCosts { return packedCosts{pack(w.samples), pack(w.surplus)} }

// A packedTree has a tree's nodes depth first. The nodes at which samples end
// are its stacks, which are numbered in that order too.
type packedTree struct {
	// Calls has, for each node, a rank times shapeCount plus a shape. The rank
	// gives its frame, in few bits since a function calls few others: it counts
	// from 1 among those that the parent's frame has called so far. For a new
	// one it is 0, and Callees has the frame.
	Calls   packed `json:"calls"`
	Callees packed `json:"callees"`
	// Forks has, for each fork, twice the number of its children, plus 1 if it is a stack.
	Forks packed `json:"forks"`
}

// The shapes of nodes.
const (
	leaf = iota // a stack with no child
	link        // no stack, and one child
	fork        // any other
	shapeCount
)

// A stackList has the stacks of an event, as they were added to a trie.
type stackList struct {
	// ends has the node of each, until packTree makes that the number of the tree's stack.
	ends  []int32
	costs []profile.Cost
}

func (l *stackList) add(end int32, cost profile.Cost) {
	l.ends, l.costs = append(l.ends, end), append(l.costs, cost)
}

// packCosts packs the cost of each of the tree's stacks.
func (l *stackList) packCosts(stackCount int) packedCosts {
	sums := make([]profile.Cost, stackCount)
	for i, stack := range l.ends {
		sums[stack].Add(l.costs[i])
	}
	var w costWriter
	for _, sum := range sums {
		w.add(sum)
	}
	return w.pack()
}

// packTree also numbers the stacks of the lists.
func packTree(trie *view.Trie, lists ...*stackList) (tree packedTree, stackCount int) {
	isStack := make([]bool, len(trie.Nodes))
	for _, l := range lists {
		for _, end := range l.ends {
			isStack[end] = true
		}
	}
	tree, stackNodes := packNodes(trie, isStack)
	numbers := make([]int32, len(isStack))
	for number, node := range stackNodes {
		numbers[node] = int32(number)
	}
	for _, l := range lists {
		for i, end := range l.ends {
			l.ends[i] = numbers[end]
		}
	}
	return tree, len(stackNodes)
}

func packNodes(trie *view.Trie, isStack []bool) (tree packedTree, stackNodes []int32) {
	nodes, children := trie.Nodes, trie.Children()
	w := treeWriter{ranks: make(map[call]int), calleeCounts: make(map[view.FrameID]int)}
	for pending := []int32{0}; len(pending) > 0; {
		id := pending[len(pending)-1]
		next := children.Of(id)
		w.add(call{nodes[max(0, nodes[id].Parent)].Frame, nodes[id].Frame}, len(next), isStack[id])
		if isStack[id] {
			stackNodes = append(stackNodes, id)
		}
		// With siblings in a fixed order, like subtrees give like bytes.
		slices.SortFunc(next, func(a, b int32) int { return int(nodes[b].Frame - nodes[a].Frame) })
		pending = append(pending[:len(pending)-1], next...)
	}
	return packedTree{pack(w.calls), pack(w.callees), pack(w.forks)}, stackNodes
}

// A call leads to a node. The root's is from its own frame.
type call struct{ caller, callee view.FrameID }

type treeWriter struct {
	calls, callees, forks wire.Writer
	ranks                 map[call]int
	calleeCounts          map[view.FrameID]int
}

func (w *treeWriter) add(c call, children int, isStack bool) {
	rank := w.ranks[c]
	if rank == 0 {
		w.calleeCounts[c.caller]++
		w.ranks[c] = w.calleeCounts[c.caller]
		w.callees.Len(int(c.callee))
	}
	shape := fork
	switch {
	case isStack && children == 0:
		shape = leaf
	case !isStack && children == 1:
		shape = link
	case isStack:
		w.forks.Len(2*children + 1)
	default:
		w.forks.Len(2 * children)
	}
	w.calls.Len(rank*shapeCount + shape)
}
