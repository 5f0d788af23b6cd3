package gprof

import (
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestEachLocationIsCountedInItsOwnFunctionOrGap(t *testing.T) {
	table := &symtab.Table{Target: symtab.DefaultTarget, Funcs: []symtab.Func{{Vaddr: 0x100, Size: 0x11, Name: "f"}, {Vaddr: 0x111, Size: 0xf, Name: "g"}, {Vaddr: 0x200, Size: 2, Name: "h"}}}
	img := &profile.Image{Symbols: table.Load}
	d := &profile.Draft{Images: []*profile.Image{img}, Locations: []profile.Location{{Reason: profile.NoMapping}, {Image: img, Anchor: image.Unanchored}}}
	for _, vaddr := range []uint64{0x11, 0x103, 0x110, 0x111, 0x151} {
		d.Locations = append(d.Locations, profile.Location{Image: img, Anchor: image.AddressZero, Offset: vaddr})
	}
	p, err := profile.NewBuilder(1).Build(t.Context(), d)
	testenv.Check(t, err)
	layout := layoutOf(t, p, FirstWithProgram)
	// g starts at an odd address, and so takes the cell of f's last byte. What has no address goes after h.
	testenv.Equal(t, "cells", layout.cells, []uint64{0, 0x10, 0x102, 0x10e, 0x110, 0x150, 0x202})
	testenv.Equal(t, "extent", layout.extents[p.Images[0]], companion.Span{Start: 0x100, End: 0x202})
}
