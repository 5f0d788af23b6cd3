package view

import (
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/namesake"
)

// LabelAcrossImages is for readers that know a frame by its name alone. It adds
// their files to functions of one name that one process has from different
// sources, such as a program's step and a library's. Other programs' functions,
// such as main, keep their names, since the process tells those apart.
func (v *View) LabelAcrossImages(e *profile.Event) error {
	ambiguous := v.ambiguousFrames()
	if ambiguous == nil {
		return nil
	}
	type inProcess struct {
		comm     uint32
		function string
	}
	groups := make(map[inProcess][]FrameID)
	lastSeen := make([]uint32, len(v.Frames)) // the comm, plus one
	err := e.EachStack(func(s profile.Stack) {
		for _, location := range s.Frames[s.Shared:] {
			for _, id := range v.At(location) {
				if ambiguous[id] && lastSeen[id] != s.Comm+1 {
					key := inProcess{s.Comm, v.Frames[id].Function}
					groups[key], lastSeen[id] = append(groups[key], id), s.Comm+1
				}
			}
		}
	})
	for _, group := range groups {
		if !v.haveSeveralFiles(group) {
			continue
		}
		for _, id := range group {
			if v.labels[id] == "" {
				v.labels[id] = " (" + v.fileName(id) + ")"
				v.Frames[id].Function += v.labels[id]
			}
		}
	}
	return err
}

// ambiguousFrames says which frames share their name with one from another file. It is
// nil if none does. A process has one Go program, whose names have their packages.
func (v *View) ambiguousFrames() []bool {
	byName := make(map[string][]FrameID)
	for i := range v.Frames {
		if f := &v.Frames[i]; f.Source != "" && !isGoSource(f.Source) {
			byName[f.Function] = append(byName[f.Function], FrameID(i))
		}
	}
	ambiguous := make([]bool, len(v.Frames))
	for _, group := range byName {
		if v.haveSeveralFiles(group) {
			for _, id := range group {
				ambiguous[id] = true
			}
		}
	}
	if !slices.Contains(ambiguous, true) {
		return nil
	}
	return ambiguous
}

func (v *View) fileName(id FrameID) string {
	source := v.Frames[id].Source
	return source[strings.LastIndexByte(source, '/')+1:]
}

func (v *View) haveSeveralFiles(ids []FrameID) bool {
	return slices.ContainsFunc(ids, func(id FrameID) bool { return v.fileName(id) != v.fileName(ids[0]) })
}

func isGoSource(file string) bool {
	return strings.HasSuffix(file, ".go") || file == namesake.GoWrapperFile
}
