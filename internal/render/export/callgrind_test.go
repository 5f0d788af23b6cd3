package export

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// annotated returns the samples that callgrind_annotate shows for each function.
func annotated(t *testing.T, p *profile.Profile, inclusive string) counts {
	t.Helper()
	file := testenv.WriteFile(t, t.TempDir(), "callgrind.out", []byte(exported(t, Callgrind, p)))
	out := testenv.Run(t, "", "callgrind_annotate", "--threshold=100", "--auto=no", "--show=Samples", "--show-percs=no", "--inclusive="+inclusive, file)
	found := counts{}
	for _, m := range regexp.MustCompile(`(?m)^ *([\d,]+) +\S+?:(.+) \[.*\]$`).FindAllStringSubmatch(out, -1) {
		found[m[2]], _ = strconv.ParseUint(strings.ReplaceAll(m[1], ",", ""), 10, 64)
	}
	return found
}

func TestCallgrindsCostsAreRightUnderRecursion(t *testing.T) {
	p, samples := randomProfile(t, 5)
	self, total := counts{}, counts{"[no caller]": uint64(len(samples))}
	for _, s := range samples {
		self[s.frames[len(s.frames)-1]]++
		for _, function := range slices.Compact(slices.Sorted(slices.Values(s.frames))) {
			total[function]++
		}
	}
	testenv.Equal(t, "self", annotated(t, p, "no"), self)
	testenv.Equal(t, "inclusive", annotated(t, p, "yes"), total)
}

func TestCallgrindsInclusiveCosts(t *testing.T) {
	line := profile.Line{File: "/src/lib.h", Number: 3}
	for name, c := range map[string]struct {
		*profiletest.Builder
		want counts
	}{
		"always outermost":    {profiletest.New().Stack(9, "main", "f").Stack(1, "main"), counts{"main": 10, "f": 9}},
		"sometimes outermost": {profiletest.New().Stack(90, "f").Stack(10, "g", "f"), counts{"f": 100, "g": 10, "[no caller]": 90}},
		"outermost and called back": {
			profiletest.New().Stack(7, "f", "g", "f", "h"), counts{"f": 7, "g": 7, "h": 7, "[no caller]": 7},
		},
		"one source in two images": {
			profiletest.New().Stack(3, "each", "/lib/x.so!each").Stack(1, "each").Lines("each", line).Lines("/lib/x.so!each", line),
			counts{"each (/bin/app)": 4, "each (/lib/x.so)": 3},
		},
	} {
		testenv.Equal(t, name, annotated(t, c.Build(t), "yes"), c.want)
	}
}

func TestCallgrindInItsSourcesFolderHasOneRowForAFunctionAndFindsAFileByName(t *testing.T) {
	dir := t.TempDir()
	p := profiletest.New().Stack(1, "main", "f").
		Lines("main", profile.Line{File: dir + "/m.c", Number: 1}).Lines("f", profile.Line{File: dir + "/f.c", Number: 1}).Build(t)
	testenv.WriteFile(t, dir, "f.c", []byte("the source\n"))
	out := testenv.Run(t, dir, "callgrind_annotate", "--inclusive=yes", "--auto=no", testenv.WriteFile(t, dir, "callgrind.out", []byte(exported(t, Callgrind, p))), "f.c")
	testenv.Equal(t, "rows", len(regexp.MustCompile(`(?m)^[^=\n]*f\.c:f\b`).FindAllString(out, -1)), 1)
	testenv.Contains(t, out, "the source")
}
