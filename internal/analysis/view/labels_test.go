package view

import (
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func functionsOf(v *View) []string {
	var names []string
	for _, f := range v.Frames {
		names = append(names, f.Function)
	}
	slices.Sort(names)
	return names
}

func TestASumOfBuildsHasAFrameForEachFunction(t *testing.T) {
	today := profiletest.New().Stack(1, "main", "step").Stack(1, "main", "step#2").
		Declared("main", "/new/main.c", 9).Declared("step", "/new/a.c", 1).Declared("step#2", "/new/b.c", 1).Build(t)
	format1 := profiletest.New().Stack(1, "step#2").Stack(1, "step").Stack(1, "main").
		Lines("step", profile.Line{File: "/old/a.c", Number: 5}).Lines("step#2", profile.Line{File: "/old/b.c", Number: 5}).Build(t)
	sum, err := profile.Merge(t.Context(), profile.DefaultStackBudget, today, format1)
	testenv.Check(t, err)
	testenv.Equal(t, "builds", len(sum.Images), 2)
	for _, p := range []*profile.Profile{today, format1, sum} {
		testenv.Equal(t, "functions", functionsOf(New(p, Options{})), []string{"main", "step (a.c)", "step (b.c)"})
	}
}

func TestInlinedNamesakesStayApart(t *testing.T) {
	lambda := func(line uint32) profile.Line {
		return profile.Line{Inlined: "operator()", File: "/s/a.cc", Number: line, Origin: profile.Origin{File: "/s/a.cc", StartLine: line}}
	}
	p := profiletest.New().Stack(1, "f").Stack(1, "g").Stack(1, "h").
		Lines("f", lambda(4), profile.Line{}).Lines("g", lambda(7), profile.Line{}).Lines("h", lambda(7), profile.Line{}).Build(t)
	testenv.Equal(t, "functions", functionsOf(New(p, Options{Inline: true})), []string{"f", "g", "h", "operator() (a.cc:4)", "operator() (a.cc:7)"})
}

func TestRecompiledCodeAndStubsAreOneFunction(t *testing.T) {
	p := profiletest.New().Stack(1, "[jit-7]!hot").Stack(1, "[jit-7]!hot#2").Stack(1, "free@plt").Stack(1, "free@plt#2").Build(t)
	testenv.Equal(t, "functions", functionsOf(New(p, Options{})), []string{"free@plt", "hot"})
}

func TestViewsTogetherNameAFunctionAlike(t *testing.T) {
	both := profiletest.New().Stack(1, "step").Stack(1, "step#2").Declared("step", "a.c", 0).Declared("step#2", "b.c", 0).Build(t)
	one := profiletest.New().Stack(1, "step").Declared("step", "a.c", 0).Build(t)
	testenv.Equal(t, "alone", functionsOf(New(one, Options{})), []string{"step"})
	testenv.Equal(t, "together", functionsOf(Together([]*profile.Profile{one, both}, Options{})[0]), []string{"step (a.c)"})
}

func TestNamesakesInTwoImagesOfOneProcessAreLabelled(t *testing.T) {
	p := profiletest.New().
		Comm("app").Stack(1, "main", "step").Stack(1, "main", "/lib/b.so!step").Stack(1, "main", "min", "/lib/b.so!min", "open", "/lib/b.so!open").
		Comm("tool").Stack(1, "/bin/tool!main").
		Declared("step", "/src/a.c", 3).Declared("/lib/b.so!step", "b.c", 0).Declared("main", "a.c", 9).Declared("/bin/tool!main", "tool.c", 1).
		Declared("min", "/src/min.h", 1).Declared("/lib/b.so!min", "/ci/min.h", 1).Declared("open", "a.c", 1).Build(t)
	v := New(p, Options{})
	testenv.Check(t, v.LabelAcrossImages(p.Events[0]))
	var names []string
	for _, f := range v.Frames {
		names = append(names, f.Function)
	}
	slices.Sort(names)
	testenv.Equal(t, "names", names, []string{"main", "main", "min", "min", "open", "open", "step (a.c)", "step (b.c)"})
}
