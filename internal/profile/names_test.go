package profile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// tableWith returns a table whose functions are where profiletest puts them. "" is a gap.
func tableWith(names ...string) *symtab.Table {
	table := symtab.Nameless()
	for i, name := range names {
		if name != "" {
			table.Funcs = append(table.Funcs, symtab.Func{Vaddr: uint64(i+1) * 0x100, Size: 0x100, Name: name})
		}
	}
	return table
}

func tableOf(t *testing.T, p *profile.Profile) *symtab.Table {
	t.Helper()
	table, err := p.Images[0].Table()
	testenv.Check(t, err)
	return table
}

func TestBetterNamesCoverMoreLocationsAndThenMoreFunctions(t *testing.T) {
	locations := profiletest.New().Stack(1, "f", "g").Build(t).Locations
	for _, c := range []struct {
		a, b *symtab.Table
		want profile.Lead
	}{
		{tableWith("f", "g"), tableWith("f", "", "x", "y"), profile.MoreLocations},
		{tableWith("f"), symtab.Nameless(), profile.MoreLocations},
		{tableWith("f", "g", "h"), tableWith("a_much_longer_name", "g"), profile.MoreFunctions},
		{tableWith("f", "g"), tableWith("x", "y"), 0},
	} {
		testenv.Equal(t, fmt.Sprint(c.a.Funcs), profile.CompareNames(c.a, c.b, locations), c.want)
		testenv.Equal(t, fmt.Sprint(c.b.Funcs), profile.CompareNames(c.b, c.a, locations), -c.want)
	}
}

func TestASumKeepsTheBetterTableInAnyOrder(t *testing.T) {
	p := profiletest.New().Stack(1, "f", "g").Build(t)
	with := func(names ...string) *profile.Profile {
		return withImage(t, p, func(img *profile.Image) { img.Symbols = tableWith(names...).Load })
	}
	none, stripped, whole, aliased := with(), with(strings.Repeat("f", 99)), with("f", "g"), with("f", "alias")
	for _, sum := range []*profile.Profile{sumOf(t, whole, stripped, none), sumOf(t, none, stripped, whole), sumOf(t, stripped, sumOf(t, none, whole))} {
		testenv.Equal(t, "stacks", profiletest.Folded(t, sum), map[string]uint64{"f;g": 3})
	}
	testenv.Equal(t, "a tie", tableOf(t, sumOf(t, whole, aliased)), tableOf(t, sumOf(t, aliased, whole)))
}

func TestWithoutABuildIDOnlyEqualTablesAreOneImage(t *testing.T) {
	noID := func(function string) *profile.Profile {
		return withImage(t, profiletest.New().Stack(1, function).Build(t), func(img *profile.Image) { img.BuildID = "" })
	}
	sum := sumOf(t, noID("old"), noID("new"), noID("old"))
	testenv.Equal(t, "images", len(sum.Images), 2)
	testenv.Equal(t, "stacks", profiletest.Folded(t, sum), map[string]uint64{"old": 2, "new": 1})
}
