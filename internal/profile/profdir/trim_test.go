package profdir

import (
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

var kernelFuncs = []string{"first", "step", "read", "write", "step", "idle", "last"}

// kernelTable has a function for each 16 bytes from text on.
func kernelTable(text uint64, names ...string) *symtab.Table {
	table := &symtab.Table{Target: symtab.DefaultTarget, Anchors: map[image.Anchor]uint64{image.KernelText: text}}
	for i, name := range names {
		if name != "" {
			table.Funcs = append(table.Funcs, symtab.Func{Vaddr: text + 16*uint64(i), Size: 16, Name: name})
		}
	}
	return table
}

// inKernel returns a profile with one sample, in that of kernelFuncs.
func inKernel(t *testing.T, table *symtab.Table, buildID string, function uint64) Dir {
	img := &profile.Image{Kind: image.Kernel, Path: "[kernel]", BuildID: buildID, Status: profile.Verified, Symbols: table.Load}
	b := profile.NewBuilder(profile.DefaultStackBudget)
	b.AddStack(0, profile.Stack{Frames: []profile.LocationID{0}, Cost: profile.Cost{Samples: 1, Weight: 1}})
	p, err := b.Build(t.Context(), &profile.Draft{
		Images: []*profile.Image{img}, Locations: []profile.Location{{Image: img, Anchor: image.KernelText, Offset: 16 * function}},
		Comms: []string{"app"}, Events: []profile.DraftEvent{{Name: "cycles", Kept: true, Period: 1}},
	})
	testenv.Check(t, err)
	return Dir{Profile: p}
}

func writtenAndRead(t *testing.T, d Dir) (Dir, map[string]string) {
	path := t.TempDir()
	_, err := d.fill(t.Context(), output(path))
	testenv.Check(t, err)
	read, err := Open(path)
	testenv.Check(t, err)
	return read, testenv.Tree(t, path)
}

func namesIn(t *testing.T, d Dir) (names []string) {
	table, err := d.Profile.Images[0].Table()
	testenv.Check(t, err)
	for _, f := range table.Funcs {
		names = append(names, f.Name)
	}
	return names
}

func TestADirectoryKeepsOnlyTheKernelFunctionsThatItNeeds(t *testing.T) {
	read, _ := writtenAndRead(t, inKernel(t, kernelTable(0, kernelFuncs...), "aa", 4))
	testenv.Equal(t, "functions", namesIn(t, read), []string{"first", "step", "step", "last"})
	testenv.Equal(t, "rank among namesakes", read.Profile.Functions[0].Namesake, 2)

	read, _ = writtenAndRead(t, inKernel(t, kernelTable(0, kernelFuncs...), "", 4))
	testenv.Equal(t, "without a build ID", namesIn(t, read), kernelFuncs)
}

func TestSourcesHaveTheWholeKernelAndGiveTheSameDirectory(t *testing.T) {
	const name = "symbols/kernel.sym"
	d := inKernel(t, kernelTable(0, kernelFuncs...), "aa", 2)
	onDisk, want := writtenAndRead(t, d)
	testenv.Equal(t, "another night's", sourcesOf(t, inKernel(t, kernelTable(0, kernelFuncs...), "aa", 3))[name], sourcesOf(t, d)[name])
	for _, added := range []Dir{d, onDisk} {
		sources := sourcesOf(t, added)
		restored, err := LoadSources(func(name string) blob.Blob { return blob.Bytes([]byte(sources[name])) })
		testenv.Check(t, err)
		testenv.Equal(t, "functions", namesIn(t, restored), namesIn(t, added))
		_, got := writtenAndRead(t, restored)
		testenv.Equal(t, "files", got, want)
	}
}

func TestASumOfTrimmedKernelsLosesNoName(t *testing.T) {
	stripped := kernelTable(0xffffffff81000000, "first", "", "", "", "", "idle", "last", "more")
	stripped.Segments = []symtab.Segment{{Size: 1}}
	var parts []*profile.Profile
	for _, d := range []Dir{
		inKernel(t, kernelTable(0, kernelFuncs...), "aa", 2), inKernel(t, kernelTable(0, kernelFuncs...), "aa", 3),
		inKernel(t, symtab.Nameless(), "aa", 3), inKernel(t, stripped, "aa", 5),
	} {
		read, _ := writtenAndRead(t, d)
		parts = append(parts, read.Profile)
	}
	for range 2 {
		sum, err := profile.Merge(t.Context(), profile.DefaultStackBudget, parts...)
		testenv.Check(t, err)
		testenv.Equal(t, "stacks", profiletest.Folded(t, sum), map[string]uint64{"read": 1, "write": 2, "idle": 1})
		slices.Reverse(parts)
	}
}
