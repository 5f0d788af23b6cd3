package symbol

import (
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// improves reports whether img, which has that table, may replace old.
func improves(img *profile.Image, table *symtab.Table, old *profile.Image, locations []profile.Location) (bool, error) {
	if !old.Status.Found() {
		return img.Status > old.Status, nil
	}
	known, err := old.Table()
	if err != nil {
		return false, err
	}
	// A file with equal names may still have lines to add. One without a build ID
	// must show that it only adds to what is known.
	switch lead := profile.CompareNames(table, known, locations); {
	case old.BuildID != "":
		return lead >= 0 && len(table.Funcs) > 0, nil
	case !slices.Equal(known.Segments, table.Segments):
		return false, nil
	case lead <= 0:
		return slices.Equal(known.Funcs, table.Funcs), nil
	}
	return !slices.ContainsFunc(locations, func(l profile.Location) bool {
		i, ok := table.Find(l.Vaddr)
		return l.Func.Size > 0 && (!ok || table.Funcs[i].Vaddr != l.Func.Vaddr || old.Kind == image.JIT && table.Funcs[i].Name != l.Func.Name)
	}), nil
}

// addNewLines gives the locations of old what is better in found, which are their
// counterparts in img, and img the origins that only old has. Without a build ID
// the files may be from another revision, so they only fill gaps.
func addNewLines(img *profile.Image, found []profile.Location, old *profile.Image, locations []profile.Location) {
	sameBuild := old.BuildID != ""
	for i := range locations {
		gain := namedCalls(found[i].Lines) - namedCalls(locations[i].Lines)
		if gain > 0 || gain == 0 && sameBuild {
			locations[i].Lines = found[i].Lines
		}
	}
	origins := make(map[uint64]profile.Origin, len(img.Origins))
	maps.Copy(origins, img.Origins) // which other images may share
	for vaddr, known := range old.Origins {
		if origins[vaddr].File == "" || known.StartLine != 0 && (origins[vaddr].StartLine == 0 || !sameBuild) {
			origins[vaddr] = known
		}
	}
	img.Origins = origins
}

// namedCalls is lower for lines that were read without a .dwo or dwz's supplement.
func namedCalls(lines []profile.Line) int {
	n := 0
	for _, line := range lines {
		if line.Inlined != symtab.Unknown {
			n++
		}
	}
	return n
}
