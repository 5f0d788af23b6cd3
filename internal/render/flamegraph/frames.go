package flamegraph

import (
	"fmt"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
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
	Name string `json:"name"`
	// Label, Short and Scopes are a funcname.Label's Text, Long and Scopes. The first two are left out if they are Name.
	Label  string   `json:"label,omitempty"`
	Short  string   `json:"short,omitempty"`
	Scopes []string `json:"scopes,omitempty"`
	// Aliases are the other names under which report --callers counts it.
	Aliases []string `json:"aliases,omitempty"`
	Image   string   `json:"image,omitempty"`
	Source  string   `json:"source,omitempty"`
	Kind    string   `json:"kind"`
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

func (t *frameTable) function(f *view.Frame, aliases []string) view.FrameID {
	key := functionKey{f.Image, f.Function}
	if t.functions[key] != 0 {
		return t.functions[key]
	}
	shown := frame{Name: safetext.Line(f.Function), Image: safetext.Line(f.Image), Source: safetext.Line(f.Source), Kind: kindName(f.Kind)}
	shown.Aliases = safetext.Lines(aliases)
	if f.StartLine != 0 {
		shown.Source += fmt.Sprint(":", f.StartLine)
	}
	t.functions[key] = t.add(shown)
	return t.functions[key]
}

// labelled returns the frames, once all are added.
func (t *frameTable) labelled() []frame {
	functions := make([]funcname.Function, 0, len(t.functions))
	for _, id := range t.functions {
		functions = append(functions, funcname.Function{Name: t.frames[id].Name, Image: t.frames[id].Image})
	}
	labels := funcname.Labels(functions)
	for _, id := range t.functions {
		f := &t.frames[id]
		l := labels[funcname.Function{Name: f.Name, Image: f.Image}]
		f.Scopes = l.Scopes
		if l.Text != f.Name {
			f.Label = l.Text
		}
		if l.Long != f.Name {
			f.Short = l.Long
		}
	}
	return t.frames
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
	table   *frameTable
	view    *view.View
	aliases map[view.FrameID][]string
	ids     []view.FrameID // 0 until it is needed
}

func (t *frameTable) of(v *view.View) translator {
	return translator{t, v, v.Aliases(), make([]view.FrameID, len(v.Frames))}
}

// translate appends the table's frames for those of chain to path.
func (t translator) translate(path, chain []view.FrameID) []view.FrameID {
	for _, id := range chain {
		if t.ids[id] == 0 {
			t.ids[id] = t.table.function(&t.view.Frames[id], t.aliases[id])
		}
		path = append(path, t.ids[id])
	}
	return path
}
