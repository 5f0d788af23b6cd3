package export

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// maxFoldedNodes bounds the memory of a batch of stacks, at 20 bytes each.
const maxFoldedNodes = 4 << 20

// Folded writes a line for each stack: its process and functions joined by
// semicolons, and its weight. Lines are sorted and distinct. Millions of stacks
// are written in batches, of which that holds for each.
func Folded(w io.Writer, v *view.View, e *profile.Event) error {
	return foldInBatches(w, v, e, maxFoldedNodes)
}

func foldInBatches(w io.Writer, v *view.View, e *profile.Event, maxNodes int32) error {
	f := foldedWriter{out: bufio.NewWriter(w), words: newFoldedWords(v)}
	var path []wordID
	err := v.EachChain(e, func(s profile.Stack, frames []view.FrameID) {
		path = f.words.appendPath(path[:0], s.Comm, frames)
		f.add(path, s.Weight)
		if f.tree.size >= maxNodes {
			f.writeBatch()
		}
	})
	if err != nil {
		return err
	}
	f.writeBatch()
	return f.out.Flush()
}

// A foldedWriter joins stacks that differ only in addresses, which need not be
// neighbours among the sorted stacks.
type foldedWriter struct {
	out   *bufio.Writer
	words foldedWords

	tree   pathTree[wordID]
	leaves []foldedLeaf // by node
	sizes  []int32      // of the tree's subtrees
	line   []byte
}

type foldedLeaf struct {
	node   int32
	weight uint64
}

func (f *foldedWriter) add(path []wordID, weight uint64) {
	node := f.tree.add(path)
	n := len(f.leaves)
	if n == 0 || f.leaves[n-1].node != node {
		f.leaves = append(f.leaves, foldedLeaf{node: node})
	}
	f.leaves[len(f.leaves)-1].weight += weight
}

func (f *foldedWriter) writeBatch() {
	f.sizes = f.tree.subtreeSizes()
	f.write(f.appendSiblings(nil, 0, f.tree.size))
	f.tree, f.leaves, f.sizes = pathTree[wordID]{}, f.leaves[:0], nil
}

// A branch is a node of the tree, with its word at hand for sorting.
type branch struct {
	word wordID
	node int32
}

func (f *foldedWriter) appendSiblings(branches []branch, first, end int32) []branch {
	for node := first; node < end; node += f.sizes[node] {
		branches = append(branches, branch{f.tree.node(node).label, node})
	}
	return branches
}

// write writes every line that continues f.line with one of the branches.
func (f *foldedWriter) write(branches []branch) {
	slices.SortFunc(branches, func(a, b branch) int { return cmp.Compare(a.word, b.word) })
	start := len(f.line)
	var children []branch
	for run := range runsOf(branches, func(b branch) wordID { return b.word }) {
		f.line = append(f.line[:start], f.words.texts[run[0].word]...)
		children = children[:0]
		for _, b := range run {
			children = f.appendSiblings(children, b.node+1, b.node+f.sizes[b.node])
		}
		if len(children) > 0 {
			f.write(children)
		} else {
			f.endLine(run)
		}
	}
	f.line = f.line[:start]
}

func (f *foldedWriter) endLine(leaves []branch) {
	var weight uint64
	for _, b := range leaves {
		i, _ := slices.BinarySearchFunc(f.leaves, b.node, func(l foldedLeaf, node int32) int { return cmp.Compare(l.node, node) })
		weight += f.leaves[i].weight
	}
	f.line = strconv.AppendUint(append(f.line, ' '), weight, 10)
	f.line = append(f.line, '\n')
	_, _ = f.out.Write(f.line) // Flush reports the error
}

// A wordID is an index in foldedWords.texts.
type wordID int32

// foldedWords are the pieces of lines: "name;" for a process or a caller, and
// "name" for a sampled function. Their IDs sort as the lines do.
type foldedWords struct {
	texts           []string
	comms           []wordID // by index in Profile.Comms
	callers, leaves []wordID // by frame
}

func newFoldedWords(v *view.View) foldedWords {
	var comms, callers, leaves []string
	for _, comm := range v.Profile.Comms {
		word := foldedName(comm) + ";"
		if comm == profile.NoComm {
			word = ""
		}
		comms = append(comms, word)
	}
	for _, f := range v.Frames {
		caller := foldedName(f.Function) + ";"
		callers, leaves = append(callers, caller), append(leaves, caller[:len(caller)-1])
	}
	texts := slices.Concat(comms, callers, leaves)
	slices.Sort(texts)
	idsOf := func(words []string) []wordID {
		ids := make([]wordID, len(words))
		for i, word := range words {
			first, _ := slices.BinarySearch(texts, word)
			ids[i] = wordID(first)
		}
		return ids
	}
	return foldedWords{texts, idsOf(comms), idsOf(callers), idsOf(leaves)}
}

func (w *foldedWords) appendPath(path []wordID, comm uint32, frames []view.FrameID) []wordID {
	path = append(path, w.comms[comm])
	last := len(frames) - 1
	for _, frame := range frames[:last] {
		path = append(path, w.callers[frame])
	}
	return append(path, w.leaves[frames[last]])
}

// lastNumber is what flamegraph.pl would read as a second value.
var lastNumber = lazy.Regexp(` ([\d.]*)$`)

func foldedName(name string) string {
	name = strings.ReplaceAll(safetext.Line(name), ";", ":")
	if strings.Contains(name, " ") {
		name = lastNumber().ReplaceAllString(name, "_$1")
	}
	if name == "" || name[0] == '#' { // some readers would take the line for a comment
		return "_" + name
	}
	return name
}
