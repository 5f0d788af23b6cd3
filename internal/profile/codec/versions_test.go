package codec_test

import (
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/codec"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAFrameStaysInTheFunctionThatItsVersionGaveIt(t *testing.T) {
	table := &symtab.Table{Target: symtab.DefaultTarget, Funcs: []symtab.Func{{Vaddr: 16, Size: 16, Name: "before"}, {Vaddr: 32, Size: 16, Name: "__restore_rt"}}}
	img, b := &profile.Image{Path: "/lib/libc.so", Symbols: table.Load}, profile.NewBuilder(profile.DefaultStackBudget)
	b.AddStack(0, profile.Stack{Frames: []profile.LocationID{0}, Cost: profile.Cost{Samples: 1, Weight: 1}})
	p, err := b.Build(t.Context(), &profile.Draft{
		Images: []*profile.Image{img}, Locations: []profile.Location{{Image: img, Anchor: image.AddressZero, Offset: 31}},
		Comms: []string{"app"}, Events: []profile.DraftEvent{{Name: "samples", Kept: true, Period: 1}},
	})
	testenv.Check(t, err)
	files, err := codec.Encode(p)
	testenv.Check(t, err)
	for version, want := range map[int]string{2: "before", 3: "__restore_rt"} {
		files.Version = version
		back, err := codec.Decode(nil, []symtab.Loader{table.Load}, files)
		testenv.Check(t, err)
		testenv.Equal(t, "function", back.Locations[0].Func.Name, want)
	}
}
