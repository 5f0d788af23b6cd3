package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// CompilerOf returns what made the symbols of an image.
func CompilerOf(img totals.ImageKey) funcname.Compiler {
	switch {
	case img.Kind == image.JIT:
		return funcname.JIT
	case img.IsGo:
		return funcname.Go
	}
	return funcname.Native
}

// Name returns a symbol as the view shows it, without a label.
func (v *View) Name(symbol string) string {
	if v.options.NoDemangle {
		return symbol
	}
	name, ok := v.demangled[symbol]
	if !ok {
		if name = funcname.Demangle(symbol); name != symbol {
			v.demangled[symbol] = name
		}
	}
	return name
}

// Label returns what tells a frame from its namesakes, as in " (a.c)", or "".
func (v *View) Label(id FrameID) string { return v.labels[id] }

// plainName returns a frame's function without its label.
func (v *View) plainName(id FrameID) string {
	return strings.TrimSuffix(v.Frames[id].Function, v.labels[id])
}

// ParsedName returns plainName, taken apart.
func (v *View) ParsedName(id FrameID) funcname.Name {
	return funcname.Parse(v.plainName(id), v.Frames[id].Compiler)
}

// ShortName returns a frame's function without its types, but with its label.
func (v *View) ShortName(id FrameID) string { return v.ParsedName(id).Short() + v.labels[id] }

// Find returns the eligible frames that fit most closely what a user typed,
// mangled or not and with or without a label, and how closely that is.
func (v *View) Find(typed string, eligible func(FrameID) bool) (found []FrameID, closest funcname.Closeness) {
	typed = v.Name(strings.TrimSpace(typed))
	query, closest := funcname.NewQuery(typed), funcname.NoMatch
	for i := range v.Frames {
		id, q := FrameID(i), query
		if name, ok := strings.CutSuffix(typed, v.labels[id]); ok && name != typed {
			q = funcname.NewQuery(name)
		}
		closeness := q.Match(v.plainName(id), v.Frames[id].Compiler)
		if closeness == funcname.NoMatch || closeness > closest || !eligible(id) {
			continue
		}
		if closeness < closest {
			found, closest = nil, closeness
		}
		found = append(found, id)
	}
	return found, closest
}

// WithParts adds to some frames those that a compiler split off them or cloned
// from them, as f.cold and f.isra.0 are from f.
func (v *View) WithParts(ids []FrameID) []FrameID {
	all := slices.Clone(ids)
	for i := range v.Frames {
		part := FrameID(i)
		if v.whole(part) != v.Frames[part].Symbol && !slices.Contains(ids, part) &&
			slices.ContainsFunc(ids, func(id FrameID) bool { return v.isPartOf(part, id) && v.mayShareSource(part, id) }) {
			all = append(all, part)
		}
	}
	return all
}

// Aliases returns the other names for which Find and WithParts choose a frame:
// its own without a label, and those of the function that it is a part of.
func (v *View) Aliases() map[FrameID][]string {
	aliases := make(map[FrameID][]string)
	unversioned := func(symbol string) string {
		name, _, _ := strings.Cut(symbol, "@")
		return name
	}
	families := make(map[[2]string][]FrameID)
	for i, f := range v.Frames {
		id := FrameID(i)
		key := [2]string{f.Image, unversioned(v.whole(id))}
		families[key] = append(families[key], id)
		if v.labels[id] != "" {
			aliases[id] = []string{v.plainName(id)}
		}
	}
	for _, family := range families {
		for _, part := range family {
			for _, id := range family {
				if v.isPartOf(part, id) && v.mayShareSource(part, id) {
					aliases[part] = slices.Compact(append(aliases[part], v.Frames[id].Function, v.plainName(id)))
				}
			}
		}
	}
	return aliases
}

// Join makes one frame of the parts, clones and JIT tiers of a function, and
// returns that. It does nothing if the frames are of several functions.
func (v *View) Join(ids []FrameID) (joined FrameID, ok bool) {
	suffixLength := func(id FrameID) int { return len(v.Frames[id].Symbol) - len(v.whole(id)) }
	joined = slices.MinFunc(ids, func(a, b FrameID) int { return cmp.Compare(suffixLength(a), suffixLength(b)) })
	for _, id := range ids {
		if id != joined && (v.whole(id) != v.whole(joined) && !v.isPartOf(id, joined) || !v.mayShareSource(id, joined)) {
			return 0, false
		}
	}
	if len(ids) > 1 {
		v.Frames[joined].Function = v.Name(v.whole(joined)) + v.labels[joined]
		for i, id := range v.chains {
			if slices.Contains(ids, id) {
				v.chains[i] = joined
			}
		}
	}
	return joined, true
}

func (v *View) whole(id FrameID) string {
	return funcname.Whole(v.Frames[id].Symbol, v.Frames[id].Compiler)
}

func (v *View) isPartOf(part, id FrameID) bool {
	return funcname.IsPartOf(v.Frames[part].Symbol, v.Frames[id].Symbol, v.Frames[id].Compiler)
}

// mayShareSource keeps a function's parts from its namesakes, which only an
// image or a source tells apart.
func (v *View) mayShareSource(a, b FrameID) bool {
	f, g := &v.Frames[a], &v.Frames[b]
	sameFile, oneHasLine := v.fileName(a) == v.fileName(b), (f.StartLine == 0) != (g.StartLine == 0)
	switch {
	case f.Image != g.Image:
		return false
	case v.labels[a] != "" && v.labels[b] != "":
		return v.labels[a] == v.labels[b]
	case v.labels[a] != v.labels[b]:
		return sameFile && f.Source != "" && (f.StartLine == g.StartLine || oneHasLine)
	}
	return sameFile || f.Source == "" || g.Source == "" || oneHasLine
}
