package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Callgraph writes the text of pmcstat -G: for each sampled function, the tree
// of its callers, in samples.
func Callgraph(w io.Writer, v *view.View, events []*profile.Event) error {
	c := callgraphWriter{out: bufio.NewWriter(w), frames: v.Frames}
	for _, f := range v.Frames {
		// Readers of this format take a name up to the first blank.
		c.names = append(c.names, strings.Join(strings.Fields(safetext.Line(f.Function)), "_"))
	}
	for _, e := range events {
		cursors, err := c.load(v, e)
		if err != nil {
			return err
		}
		samples := samplesOf(cursors)
		fmt.Fprintf(c.out, "@ %s [%d samples]\n\n", safetext.Line(e.Name), samples)
		for _, sampled := range c.byFrame(cursors) {
			c.image = ""
			c.write(sampled, samples, 0)
			fmt.Fprintln(c.out)
		}
	}
	return c.out.Flush()
}

// A callgraphWriter never builds the tree of callers, which shares so little
// that it has many times the nodes of the tree of callees. Instead the stacks
// walk up that one, and are split into groups at each step.
type callgraphWriter struct {
	out    *bufio.Writer
	frames []view.Frame
	names  []string // by frame
	tree   pathTree[view.FrameID]
	image  string // that of the line before
}

// A cursor is a stack on its way from the sampled frame to the outermost.
type cursor struct {
	frame   view.FrameID
	caller  int32 // a node of the tree, or noNode
	samples uint64
}

// A group is the cursors that have come the same way to one frame.
type group struct {
	cursors []cursor
	samples uint64
}

func samplesOf(cursors []cursor) (samples uint64) {
	for _, c := range cursors {
		samples += c.samples
	}
	return samples
}

func (c *callgraphWriter) load(v *view.View, e *profile.Event) (cursors []cursor, err error) {
	c.tree = pathTree[view.FrameID]{}
	last := int32(noNode)
	err = v.EachChain(e, func(s profile.Stack, frames []view.FrameID) {
		node := c.tree.add(frames)
		if node != last {
			cursors, last = append(cursors, c.cursorAt(node, 0)), node
		}
		cursors[len(cursors)-1].samples += s.Samples
	})
	return cursors, err
}

func (c *callgraphWriter) cursorAt(id int32, samples uint64) cursor {
	node := c.tree.node(id)
	return cursor{node.label, node.parent, samples}
}

// byFrame groups the cursors, the largest group first.
func (c *callgraphWriter) byFrame(cursors []cursor) []group {
	slices.SortFunc(cursors, func(a, b cursor) int { return cmp.Compare(a.frame, b.frame) })
	var groups []group
	for run := range runsOf(cursors, func(c cursor) view.FrameID { return c.frame }) {
		groups = append(groups, group{run, samplesOf(run)})
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.samples, a.samples) })
	return groups
}

// write writes the group's line and those of its callers. It uses up the cursors.
func (c *callgraphWriter) write(at group, ofCallee uint64, depth int) {
	c.writeLine(at.cursors[0].frame, at.samples, ofCallee, depth)
	continuing := at.cursors[:0]
	for _, cursor := range at.cursors {
		if cursor.caller != noNode {
			continuing = append(continuing, c.cursorAt(cursor.caller, cursor.samples))
		}
	}
	for _, callers := range c.byFrame(continuing) {
		c.write(callers, at.samples, depth+1)
	}
}

// writeLine appends to the output's buffer, since a large profile has millions of lines.
func (c *callgraphWriter) writeLine(frame view.FrameID, samples, ofCallee uint64, depth int) {
	const countWidth = 10
	line := padTo(c.out.AvailableBuffer(), depth)
	line = append(appendShare(line, samples, ofCallee), "  "...)
	countEnd := len(line) + countWidth + depth
	line = strconv.AppendUint(append(line, '['), samples, 10)
	line = padTo(append(line, ']'), countEnd)
	line = append(append(line, ' '), c.names[frame]...)
	image := c.frames[frame].Image
	if image != c.image {
		c.image = image
		line = append(append(line, " @ "...), safetext.Line(image)...)
	}
	_, _ = c.out.Write(append(line, '\n')) // Flush reports the error
}

func padTo(line []byte, length int) []byte {
	for len(line) < length {
		line = append(line, ' ')
	}
	return line
}

func appendShare(line []byte, part, whole uint64) []byte {
	const roundsToAll = 99.995
	share := view.Share(part, whole)
	if share >= roundsToAll {
		return append(line, "100.0%"...)
	}
	return fmt.Appendf(line, "%05.2f%%", share)
}
