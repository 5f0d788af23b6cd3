package export

import (
	"path"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// firefoxStacks holds an event's stacks as one tree of frames.
type firefoxStacks struct {
	tree   pathTree[firefoxFrameID]
	leaves []int32 // by stack
	frames []firefoxFrame

	source sourceLines
	images []*profile.Image // by view.FrameID
}

// A firefoxFrame is a line of a function, inlined so deep in a symbol.
type firefoxFrame struct {
	function view.FrameID
	line     uint32
	depth    int32
	symbol   int32 // an index in Profile.Functions, or noSymbol
}

const noSymbol = -1

// A firefoxFrameID is an index in firefoxStacks.frames.
type firefoxFrameID int32

func newFirefoxStacks(v *view.View, e *profile.Event) (*firefoxStacks, error) {
	s := &firefoxStacks{leaves: make([]int32, 0, e.StackCount), source: newSourceLines(v), images: make([]*profile.Image, len(v.Frames))}
	chains, starts := s.numberFrames(v)
	var path []firefoxFrameID
	err := e.EachStack(func(stack profile.Stack) {
		path = path[:0]
		for _, id := range stack.Frames {
			path = append(path, chains[starts[id]:starts[id+1]]...)
		}
		s.leaves = append(s.leaves, s.tree.add(path))
	})
	return s, err
}

// numberFrames returns the frames of every location, outermost first. Those of
// location i start at starts[i].
func (s *firefoxStacks) numberFrames(v *view.View) (chains []firefoxFrameID, starts []int32) {
	var frames numbering[firefoxFrame]
	starts = make([]int32, 1, len(v.Profile.Locations)+1)
	for i := range v.Profile.Locations {
		id, l := profile.LocationID(i), &v.Profile.Locations[i]
		symbol := int32(l.Func.ID)
		if l.Func.Size == 0 {
			symbol = noSymbol
		}
		for depth, function := range v.At(id) {
			frame := firefoxFrame{function, s.source.number(id, depth), int32(depth), symbol}
			chains = append(chains, firefoxFrameID(frames.of(frame)))
			s.images[function] = l.Image
		}
		starts = append(starts, int32(len(chains)))
	}
	s.frames = frames.values
	return chains, starts
}

// firefoxTables builds the tables of one thread after another from an event's
// stacks. Writing each table gives rows to what it refers to in the next.
type firefoxTables struct {
	view   *view.View
	stacks *firefoxStacks

	// All threads share these.
	strings numbering[string]
	images  numbering[*profile.Image]

	nodes     rowSet[int32]
	frames    rowSet[firefoxFrameID]
	functions rowSet[view.FrameID]
	symbols   rowSet[int32] // of Profile.Functions
	resources numbering[*profile.Image]
}

func newFirefoxTables(v *view.View, stacks *firefoxStacks) *firefoxTables {
	return &firefoxTables{
		view: v, stacks: stacks,
		nodes:     newRowSet[int32](int(stacks.tree.size)),
		frames:    newRowSet[firefoxFrameID](len(stacks.frames)),
		functions: newRowSet[view.FrameID](len(v.Frames)),
		symbols:   newRowSet[int32](len(v.Profile.Functions)),
	}
}

func (t *firefoxTables) clear() {
	t.nodes.clear()
	t.frames.clear()
	t.functions.clear()
	t.symbols.clear()
	t.resources = numbering[*profile.Image]{}
}

// stackRow returns the row of a node of the stacks' tree. A caller's row comes before its callees'.
func (t *firefoxTables) stackRow(node int32) int {
	if node == noNode {
		return null
	}
	if !t.nodes.has(node) {
		t.stackRow(t.stacks.tree.node(node).parent)
	}
	return t.nodes.of(node)
}

// write writes the stacks that stackRow was asked for, and all that they refer to.
func (t *firefoxTables) write(out *jsonStream) {
	tree := &t.stacks.tree
	out.open("stackTable", '{')
	writeJSON(out, "length", len(t.nodes.ids))
	writeColumn(out, "prefix", t.nodes.ids, func(node int32) int { return t.stackRow(tree.node(node).parent) })
	writeColumn(out, "frame", t.nodes.ids, func(node int32) int { return t.frames.of(tree.node(node).label) })
	out.close('}')

	t.writeFrames(out)
	t.writeFunctions(out)
	t.writeSymbols(out)
	t.writeResources(out)
}

func (t *firefoxTables) writeFrames(out *jsonStream) {
	ids, frames := t.frames.ids, t.stacks.frames
	out.open("frameTable", '{')
	writeJSON(out, "length", len(ids))
	writeColumn(out, "func", ids, func(id firefoxFrameID) int { return t.functions.of(frames[id].function) })
	writeColumn(out, "line", ids, func(id firefoxFrameID) int { return lineOrNull(frames[id].line) })
	writeColumn(out, "inlineDepth", ids, func(id firefoxFrameID) int { return int(frames[id].depth) })
	writeColumn(out, "category", ids, func(id firefoxFrameID) int { return categoryOf(t.stacks.images[frames[id].function]) })
	writeColumn(out, "nativeSymbol", ids, func(id firefoxFrameID) int {
		if frames[id].symbol == noSymbol {
			return null
		}
		return t.symbols.of(frames[id].symbol)
	})
	out.repeat("address", len(ids), "-1") // they serve only to ask a symbol server
	out.repeat("subcategory", len(ids), "0")
	out.repeat("innerWindowID", len(ids), "0")
	out.repeat("column", len(ids), "null")
	out.close('}')
}

func (t *firefoxTables) writeFunctions(out *jsonStream) {
	const noResource = -1
	ids, files, images := t.functions.ids, t.stacks.source.files, t.stacks.images
	out.open("funcTable", '{')
	writeJSON(out, "length", len(ids))
	writeColumn(out, "name", ids, func(id view.FrameID) int { return t.strings.of(t.view.Frames[id].Function) })
	writeColumn(out, "lineNumber", ids, func(id view.FrameID) int { return lineOrNull(t.view.Frames[id].StartLine) })
	writeColumn(out, "fileName", ids, func(id view.FrameID) int {
		if files[id] == "" {
			return null
		}
		return t.strings.of(files[id])
	})
	writeColumn(out, "resource", ids, func(id view.FrameID) int {
		if images[id] == nil {
			return noResource
		}
		return t.resources.of(images[id])
	})
	out.repeat("isJS", len(ids), "false")
	out.repeat("relevantForJS", len(ids), "false")
	out.repeat("columnNumber", len(ids), "null")
	out.close('}')
}

// writeSymbols lets the profiler mark inlined calls, and say what they are inlined into.
func (t *firefoxTables) writeSymbols(out *jsonStream) {
	ids, symbols := t.symbols.ids, t.view.Profile.Functions
	out.open("nativeSymbols", '{')
	writeJSON(out, "length", len(ids))
	writeColumn(out, "libIndex", ids, func(id int32) int { return t.images.of(symbols[id].Image) })
	writeColumn(out, "name", ids, func(id int32) int { return t.strings.of(t.view.Name(symbols[id].Name)) })
	// Frames have no addresses, so these need only tell symbols apart. A kernel's would not fit JavaScript's numbers.
	writeColumn(out, "address", ids, func(id int32) int { return int(id) })
	out.repeat("functionSize", len(ids), "null")
	out.close('}')
}

func (t *firefoxTables) writeResources(out *jsonStream) {
	const library = "1"
	images := t.resources.values
	out.open("resourceTable", '{')
	writeJSON(out, "length", len(images))
	writeColumn(out, "lib", images, t.images.of)
	writeColumn(out, "name", images, func(img *profile.Image) int { return t.strings.of(path.Base(img.Path)) })
	out.repeat("type", len(images), library)
	out.repeat("host", len(images), "null")
	out.close('}')
}

type firefoxLib struct {
	Name       string `json:"name"`
	Path       string `json:"path"`
	DebugName  string `json:"debugName"`
	DebugPath  string `json:"debugPath"`
	BreakpadID string `json:"breakpadId"`
	CodeID     string `json:"codeId"`
	Arch       string `json:"arch"`
}

// libs returns the images that the threads have referred to.
func (t *firefoxTables) libs() []firefoxLib {
	libs := []firefoxLib{}
	for _, img := range t.images.values {
		name := path.Base(img.Path)
		libs = append(libs, firefoxLib{Name: name, Path: img.Path, DebugName: name, DebugPath: img.Path, CodeID: img.BuildID})
	}
	return libs
}

func lineOrNull(line uint32) int {
	if line == 0 {
		return null
	}
	return int(line)
}
