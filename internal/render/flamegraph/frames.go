package flamegraph

import (
	"fmt"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
)

// A frameTable numbers the frames that a page's stacks use, of any number of
// views. Frame 0 is the root's.
type frameTable struct {
	frames    []frame
	functions map[functionKey]view.FrameID
	processes map[string]view.FrameID
}

type frame struct {
	Name  string `json:"name"`
	Short string `json:"short,omitempty"` // if it differs
	// Scopes are the pieces that the short name starts with, and that a label may leave out.
	Scopes []string `json:"scopes,omitempty"`
	Image  string   `json:"image,omitempty"`
	Source string   `json:"source,omitempty"`
	Kind   string   `json:"kind"`
}

type functionKey struct{ image, name string }

func newFrameTable() *frameTable {
	return &frameTable{
		frames:    []frame{{Name: "all", Kind: "process"}},
		functions: make(map[functionKey]view.FrameID), processes: make(map[string]view.FrameID),
	}
}

func (t *frameTable) add(f frame) view.FrameID {
	t.frames = append(t.frames, f)
	return view.FrameID(len(t.frames) - 1)
}

func (t *frameTable) process(name string) view.FrameID {
	if t.processes[name] == 0 {
		t.processes[name] = t.add(frame{Name: safetext.Line(name), Kind: "process"})
	}
	return t.processes[name]
}

func (t *frameTable) function(v *view.View, id view.FrameID) view.FrameID {
	f := &v.Frames[id]
	key := functionKey{f.Image, f.Function}
	if t.functions[key] != 0 {
		return t.functions[key]
	}
	shown := frame{Name: safetext.Line(f.Function), Image: safetext.Line(f.Image), Source: safetext.Line(f.Source), Kind: kindName(f.Kind)}
	pieces := v.ParsedName(id).Pieces()
	if short := strings.Join(pieces, "") + v.Label(id); short != f.Function {
		shown.Short = safetext.Line(short)
	}
	for _, scope := range pieces[:len(pieces)-1] {
		shown.Scopes = append(shown.Scopes, safetext.Line(scope))
	}
	if f.StartLine != 0 {
		shown.Source += fmt.Sprint(":", f.StartLine)
	}
	t.functions[key] = t.add(shown)
	return t.functions[key]
}

func kindName(kind image.Kind) string {
	switch kind {
	case image.Kernel, image.Module, image.BPF:
		return "kernel"
	case image.JIT:
		return "jit"
	default:
		return "user"
	}
}

// A translator turns one view's frames into the table's.
type translator struct {
	table *frameTable
	view  *view.View
	ids   []view.FrameID // 0 until it is needed
}

func (t *frameTable) of(v *view.View) translator {
	return translator{t, v, make([]view.FrameID, len(v.Frames))}
}

// translate appends the table's frames for those of chain to path.
func (t translator) translate(path, chain []view.FrameID) []view.FrameID {
	for _, id := range chain {
		if t.ids[id] == 0 {
			t.ids[id] = t.table.function(t.view, id)
		}
		path = append(path, t.ids[id])
	}
	return path
}
