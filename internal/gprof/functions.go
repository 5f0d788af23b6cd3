package gprof

import (
	"fmt"
	"path"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/namesake"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A function is one of the profile's, as reports know it. They have one row for
// a function's copies in several builds, and for code that was compiled again.
type function struct {
	*profile.Function
	same  int32  // the first function of its row
	label string // which tells it from its namesakes in its image
}

// functionsOf returns the profile's functions, by ID.
func functionsOf(p *profile.Profile) []function {
	type name struct{ image, function string }
	functions, identities := make([]function, len(p.Functions)), make([]totals.Identity, len(p.Functions))
	groups, builds := make(map[name][]int32), make(map[string]int)
	for _, img := range p.Images {
		builds[img.Path]++
	}
	for i := range p.Locations {
		if f := p.Locations[i].Func; functions[f.ID].Function == nil {
			functions[f.ID], identities[f.ID] = function{Function: f, same: int32(f.ID)}, totals.IdentityAt(&p.Locations[i])
			if key := (name{f.ImagePath(), f.Name}); f.Namesake != 0 || builds[key.image] > 1 {
				groups[key] = append(groups[key], int32(f.ID))
			}
		}
	}
	for _, ids := range groups {
		if len(ids) == 1 {
			continue
		}
		definitions, build := make([]namesake.Definition, len(ids)), 0
		for i, id := range ids {
			if i > 0 && functions[id].Image != functions[ids[i-1]].Image { // those of one build are adjacent
				build++
			}
			definitions[i] = namesake.Definition{Build: build, Origin: identities[id].Origin, Namesake: int(identities[id].Namesake)}
		}
		first := make(map[string]int32)
		for i, label := range namesake.TellApart(definitions) {
			if _, ok := first[label]; !ok {
				first[label] = ids[i]
			}
			functions[ids[i]].same, functions[ids[i]].label = first[label], strings.TrimSuffix(strings.TrimPrefix(label, " ("), ")")
		}
	}
	return functions
}

// uniqueNames returns a name for each of gprof's entries. After "@", where gprof's
// demangler stops, it has the image if another has that name too or the code has
// none, and then the label. Entries that are still alike are numbered.
func uniqueNames(entries []function) []string {
	imagesOf, pathsOf := make(map[string]string, len(entries)), make(map[string]string)
	note := func(sole map[string]string, key, imagePath string) { // "" stands for several
		if other, ok := sole[key]; ok && other != imagePath {
			imagePath = ""
		}
		sole[key] = imagePath
	}
	for _, f := range entries {
		note(imagesOf, f.Name, f.ImagePath())
		note(pathsOf, path.Base(f.ImagePath()), f.ImagePath())
	}
	names, seen := make([]string, len(entries)), make(map[string]int, len(entries))
	for i, f := range entries {
		where := f.label
		if f.Image != nil && (imagesOf[f.Name] == "" || f.Name == symtab.Unknown) {
			img := path.Base(f.Image.Path)
			if pathsOf[img] == "" {
				img = f.Image.Path
			}
			where = strings.TrimSuffix(img+":"+f.label, ":")
		}
		names[i] = f.Name
		if where != "" {
			names[i] += "@" + where
		}
		if seen[names[i]]++; seen[names[i]] > 1 {
			names[i] += fmt.Sprintf("#%d", seen[names[i]])
		}
	}
	return names
}
