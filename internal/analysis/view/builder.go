package view

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/namesake"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A builder makes a view in two steps, since what a function is called depends
// on all the others. Until finish, the view's chains have indexes in sites.
type builder struct {
	*View
	functions []function
	bySymbol  []int32 // by profile.Function.ID: the index in functions, plus one
	inlined   map[inlinedFunction]int32
	sites     []site
	siteIDs   map[site]FrameID // only by line; otherwise each function is one site
}

// A function is a symbol of one build, or something inlined in it.
type function struct {
	frame    Frame
	build    *profile.Image
	namesake int
	label    string
}

type inlinedFunction struct {
	build  *profile.Image
	symbol string
	origin profile.Origin
}

// A site is a function, or a line of one.
type site struct {
	function int32
	line     uint32
	file     string
}

func newBuilder(v *View) *builder {
	p := v.Profile
	b := &builder{
		View: v, bySymbol: make([]int32, len(p.Functions)), functions: make([]function, 0, len(p.Functions)),
		inlined: make(map[inlinedFunction]int32), siteIDs: make(map[site]FrameID),
	}
	v.chains, v.starts = make([]FrameID, 0, len(p.Locations)), make([]uint32, 1, len(p.Locations)+1)
	for i := range p.Locations {
		b.addLocation(&p.Locations[i])
		v.starts = append(v.starts, uint32(len(v.chains)))
	}
	return b
}

func (b *builder) addLocation(l *profile.Location) {
	switch {
	case len(l.Lines) == 0 || b.options.By == ByImage:
		b.addSite(b.symbolAt(l), profile.Line{})
	case !b.showsInlined(l.Image):
		b.addSite(b.symbolAt(l), l.Lines[0])
	default:
		for _, line := range slices.Backward(l.Lines) {
			if line.Inlined == "" {
				b.addSite(b.symbolAt(l), line)
			} else {
				b.addSite(b.inlinedAt(l, line), line)
			}
		}
	}
}

func (b *builder) showsInlined(img *profile.Image) bool {
	return b.options.Inline || b.options.InlineGo && img != nil && img.IsGo
}

func (b *builder) addSite(function int32, line profile.Line) {
	if b.options.By != ByLine {
		if int(function) == len(b.sites) {
			b.sites = append(b.sites, site{function: function})
		}
		b.chains = append(b.chains, FrameID(function))
		return
	}
	s := site{function, line.Number, line.File}
	id, ok := b.siteIDs[s]
	if !ok {
		id = FrameID(len(b.sites))
		b.siteIDs[s], b.sites = id, append(b.sites, s)
	}
	b.chains = append(b.chains, id)
}

func (b *builder) symbolAt(l *profile.Location) int32 {
	if b.bySymbol[l.Func.ID] == 0 {
		id := totals.IdentityAt(l)
		b.bySymbol[l.Func.ID] = b.addFunction(l, id.Name, namesake.Definition{Origin: id.Origin, Namesake: int(id.Namesake)}) + 1
	}
	return b.bySymbol[l.Func.ID] - 1
}

func (b *builder) inlinedAt(l *profile.Location, line profile.Line) int32 {
	key := inlinedFunction{l.Image, line.Inlined, line.Origin}
	id, ok := b.inlined[key]
	if !ok {
		id = b.addFunction(l, line.Inlined, namesake.Definition{Origin: line.Origin})
		b.inlined[key] = id
	}
	return id
}

func (b *builder) addFunction(l *profile.Location, symbol string, d namesake.Definition) int32 {
	f := function{frame: Frame{Image: l.Func.ImagePath()}, build: l.Image}
	if l.Image != nil {
		f.frame.Kind, f.frame.Compiler = l.Image.Kind, CompilerOf(totals.KeyOf(l.Image))
	}
	if b.options.By != ByImage {
		f.frame.Function, f.frame.Source, f.frame.StartLine, f.namesake = symbol, d.File, d.StartLine, d.Namesake
	}
	f.frame.Symbol, f.frame.Function = f.frame.Function, b.Name(f.frame.Function)
	b.functions = append(b.functions, f)
	return int32(len(b.functions) - 1)
}

// finish joins the sites that have come to be called the same.
func (b *builder) finish() *View {
	type name struct{ image, function, label string }
	first := make(map[name]int32, len(b.functions))
	same := make([]int32, len(b.functions)) // the first function of each one's name
	for i := range b.functions {
		f := &b.functions[i]
		key := name{f.frame.Image, f.frame.Function, f.label}
		if _, ok := first[key]; !ok {
			first[key] = int32(i)
		}
		same[i] = first[key]
		b.functions[same[i]].mergeSource(f)
	}

	b.labels, b.Frames = make(map[FrameID]string), make([]Frame, 0, len(b.sites))
	ids, renumbered := make(map[site]FrameID, len(b.sites)), make([]FrameID, len(b.sites))
	for i, s := range b.sites {
		s.function = same[s.function]
		if _, ok := ids[s]; !ok {
			ids[s] = b.addFrame(s)
		}
		renumbered[i] = ids[s]
	}
	for i, id := range b.chains {
		b.chains[i] = renumbered[id]
	}
	return b.View
}

// mergeSource takes the other's source if that says more.
func (f *function) mergeSource(other *function) {
	if f.frame.StartLine == 0 && (other.frame.StartLine != 0 || f.frame.Source == "") {
		f.frame.Source, f.frame.StartLine = other.frame.Source, other.frame.StartLine
	}
}

func (b *builder) addFrame(s site) FrameID {
	f, id := &b.functions[s.function], FrameID(len(b.Frames))
	frame := f.frame
	frame.File, frame.Line = s.file, s.line
	if f.label != "" {
		frame.Function += f.label
		b.labels[id] = f.label
	}
	b.Frames = append(b.Frames, frame)
	return id
}

// labelNamesakes labels the functions that share an image and a name.
func labelNamesakes(builders []*builder) {
	groups := make(map[[2]string][]*function)
	for _, b := range builders {
		for i := range b.functions {
			f := &b.functions[i]
			key := [2]string{f.frame.Image, f.frame.Function}
			groups[key] = append(groups[key], f)
		}
	}
	for _, group := range groups {
		if len(group) == 1 {
			continue
		}
		builds, definitions := make(map[*profile.Image]int), make([]namesake.Definition, len(group))
		for i, f := range group {
			if _, ok := builds[f.build]; !ok {
				builds[f.build] = len(builds)
			}
			definitions[i] = namesake.Definition{Build: builds[f.build], Origin: profile.Origin{File: f.frame.Source, StartLine: f.frame.StartLine}, Namesake: f.namesake}
		}
		for i, label := range namesake.TellApart(definitions) {
			group[i].label = label
		}
	}
}
