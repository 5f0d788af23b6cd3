package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Callgrind writes the format of KCachegrind and callgrind_annotate. Both split
// a function that spans files, so each is shown in one.
func Callgrind(w io.Writer, v *view.View, e *profile.Event) error {
	source := newSourceLines(v)
	sums, err := callgrindCosts(v, e, source)
	if err != nil {
		return err
	}
	sites := slices.SortedFunc(maps.Keys(sums.costs), compareSites)
	c := callgrindWriter{out: bufio.NewWriter(w), functions: callgrindFunctions(v, source.files, sites)}
	fmt.Fprint(c.out, "# callgrind format\nversion: 1\ncreator: mkgmon\npositions: line\n")
	fmt.Fprintf(c.out, "event: Weight : %s (%s)\n", safetext.Line(e.Name), e.Unit)
	fmt.Fprintf(c.out, "events: Samples Weight\nsummary: %d %d\n", sums.total.Samples, sums.total.Weight)
	for own := range runsOf(sites, func(at site) view.FrameID { return at.frame }) {
		fmt.Fprintln(c.out)
		f := c.functions[own[0].frame]
		c.name("", "ob", f.image)
		c.name("", "fl", f.file)
		c.name("", "fn", f.name)
		for _, at := range own {
			c.site(at, sums.costs[at])
		}
	}
	return c.out.Flush()
}

type callgrindFunction struct{ image, file, name string }

// callgrindFunctions describes the frames that the sites are in. callgrind_annotate
// tells functions apart by file and name alone, so where that is not enough the
// name gets the image.
func callgrindFunctions(v *view.View, files []string, sites []site) map[view.FrameID]callgrindFunction {
	functions := map[view.FrameID]callgrindFunction{noCaller: {"[none]", "[none]", "[no caller]"}}
	sameName := make(map[[2]string]int)
	for _, at := range sites {
		for _, id := range []view.FrameID{at.frame, at.callee} {
			if _, known := functions[id]; known || id == itself {
				continue
			}
			frame := v.Frames[id]
			file := cmp.Or(files[id], "["+path.Base(frame.Image)+"]") // one that readers will not try to open
			functions[id] = callgrindFunction{frame.Image, file, frame.Function}
			sameName[[2]string{file, frame.Function}]++
		}
	}
	for id, f := range functions {
		if sameName[[2]string{f.file, f.name}] > 1 {
			f.name += " (" + f.image + ")"
			functions[id] = f
		}
	}
	return functions
}

type callgrindWriter struct {
	out       *bufio.Writer
	functions map[view.FrameID]callgrindFunction
	names     numbering[[2]string] // kind and text
}

func (c *callgrindWriter) site(at site, cost profile.Cost) {
	if at.callee != itself {
		c.callee(c.functions[at.frame], c.functions[at.callee])
		fmt.Fprintf(c.out, "calls=%d 0\n", cost.Samples)
	}
	fmt.Fprintf(c.out, "%d %d %d\n", at.line, cost.Samples, cost.Weight)
}

// callee makes the callee's file the current one while it names it, which both readers take as they do cfl=.
// callgrind_annotate cuts its own folder off fl= but not off cfl=, and so would list a callee twice.
func (c *callgrindWriter) callee(caller, f callgrindFunction) {
	if f.file != caller.file {
		c.name("", "fl", f.file)
		defer c.name("", "fl", caller.file)
	}
	c.name("c", "ob", f.image)
	c.name("c", "fn", f.name)
}

// name writes a name in full the first time, and then gives its number.
func (c *callgrindWriter) name(prefix, kind, text string) {
	known := len(c.names.values)
	number := c.names.of([2]string{kind, text})
	fmt.Fprintf(c.out, "%s%s=(%d)", prefix, kind, number+1)
	if number == known {
		fmt.Fprint(c.out, " ", cmp.Or(strings.TrimSpace(safetext.Line(text)), "???"))
	}
	fmt.Fprintln(c.out)
}

// A site is a line of a function, and what it calls or else itself.
type site struct {
	frame, callee view.FrameID
	line          uint32
}

const (
	itself   = view.FrameID(-1)
	noCaller = view.FrameID(-2) // what calls a stack's outermost frame
)

func compareSites(a, b site) int {
	return cmp.Or(cmp.Compare(a.frame, b.frame), cmp.Compare(a.line, b.line), cmp.Compare(a.callee, b.callee))
}

// siteCosts sums stacks by site. Readers take a function's inclusive cost from
// the calls to it, so each stack counts in exactly one call to each of its
// functions: the outermost.
type siteCosts struct {
	costs map[site]profile.Cost
	total profile.Cost

	// The calls of the last stack are open. Each is charged once, when a stack no longer starts with it.
	calls    []site
	pending  []profile.Cost // the cost not yet charged to each open call, and so to its callers
	open     []int32        // by frame, how many of the calls are to it
	isCalled []bool         // by frame, whether any stack has a caller for it
}

// callgrindCosts returns the cost of each site of e.
func callgrindCosts(v *view.View, e *profile.Event, source sourceLines) (*siteCosts, error) {
	c := &siteCosts{costs: make(map[site]profile.Cost), open: make([]int32, len(v.Frames)), isCalled: make([]bool, len(v.Frames))}
	var calls []site
	err := e.EachStack(func(s profile.Stack) {
		calls = calls[:0]
		at := site{frame: noCaller}
		for _, id := range s.Frames {
			for depth, frame := range v.At(id) {
				at.callee = frame
				calls = append(calls, at)
				at = site{frame, itself, source.number(id, depth)}
			}
		}
		c.enter(calls)
		c.pending[len(c.pending)-1].Add(s.Cost)
		c.charge(at, s.Cost)
	})
	c.enter(nil)
	// For a function that is never called, readers add up what it does, which is right.
	maps.DeleteFunc(c.costs, func(at site, _ profile.Cost) bool { return at.frame == noCaller && !c.isCalled[at.callee] })
	return c, err
}

// enter makes calls the open ones.
func (c *siteCosts) enter(calls []site) {
	shared := commonPrefix(c.calls, calls)
	var pending profile.Cost
	for i, call := range slices.Backward(c.calls[shared:]) {
		pending.Add(c.pending[shared+i])
		c.open[call.callee]--
		if c.open[call.callee] == 0 {
			c.charge(call, pending)
		} else { // the caller may have no other site, and readers learn its image from one
			c.charge(site{call.frame, itself, call.line}, profile.Cost{})
		}
	}
	if shared > 0 {
		c.pending[shared-1].Add(pending)
	} else {
		c.total.Add(pending)
	}
	c.calls, c.pending = c.calls[:shared], c.pending[:shared]
	for _, call := range calls[shared:] {
		c.calls, c.pending = append(c.calls, call), append(c.pending, profile.Cost{})
		c.open[call.callee]++
		if call.frame != noCaller {
			c.isCalled[call.callee] = true
		}
	}
}

func (c *siteCosts) charge(at site, cost profile.Cost) {
	cost.Add(c.costs[at])
	c.costs[at] = cost
}
