package view

import (
	"fmt"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func find(v *View, name string) []FrameID {
	found, _ := v.Find(name, func(FrameID) bool { return true })
	return found
}

func TestAFunctionIsFoundByItsClosestName(t *testing.T) {
	v := New(profiletest.New().
		Stack(1, "_ZN4shop5totalEi", "_ZN4shop5totalEd", "_Z4sortIiEvPT_", "step", "step#2", "net/http.serve", "fold.constprop.0", "run", "main.run").
		Declared("step", "a.c", 0).Declared("step#2", "b.c", 0).Build(t), Options{})
	for name, want := range map[string][]string{
		"shop::total(int)": {"shop::total(int)"}, "_ZN4shop5totalEi": {"shop::total(int)"},
		"shop::total": {"shop::total(int)", "shop::total(double)"}, "total": {"shop::total(int)", "shop::total(double)"},
		"sort": {"void sort<int>(int*)"}, "step": {"step (a.c)", "step (b.c)"}, "step (b.c)": {"step (b.c)"},
		"http.serve": {"net/http.serve"}, "fold": {"fold.constprop.0"}, "run": {"run"}, "otal": nil, "": nil,
	} {
		var got []string
		for _, id := range find(v, name) {
			got = append(got, v.Frames[id].Function)
		}
		testenv.Equal(t, name, got, want)
	}
	testenv.Equal(t, "short", []string{v.ShortName(2), v.ShortName(3)}, []string{"sort", "step (a.c)"})
}

func TestAFunctionsNameDoesNotMeanItsLambdas(t *testing.T) {
	v := New(profiletest.New().Stack(1, "_Z3runi", "_ZZ3runiENKUlvE_clEv", "_ZNK1KIiE3getEv", "_ZZNK1KIiE3getEvENKUlvE_clEv").Build(t), Options{})
	for name, want := range map[string]FrameID{"run": 0, "run(int)::{lambda()#1}::operator()": 1, "K<int>::get": 2} {
		testenv.Equal(t, name, find(v, name), []FrameID{want})
	}
}

func TestAFunctionIsJoinedWithItsOwnParts(t *testing.T) {
	p := profiletest.New().
		Stack(1, "parse", "parse.cold", "parse.isra.0", "parse.isra.0.cold", "parser", "step", "step#2", "step.cold", "work@@V2", "work.cold", "work@plt").
		Stack(1, "_Z1fi", "_Z1fi.cold", "_Z1fd", "[jit-1]!JS:*fib /a.js:1:1", "[jit-1]!JS:~fib /a.js:1:1").
		Declared("step", "a.c", 3).Declared("step#2", "b.c", 3).Declared("step.cold", "b.c", 3).Build(t)
	for typed, want := range map[string]string{
		"parse": "parse of 4", "parse.isra.0": "parse of 2", "parse.cold": "parse.cold of 1", "step (a.c)": "step (a.c) of 1", "step (b.c)": "step (b.c) of 2",
		"work": "work@@V2 of 2", "f(int)": "f(int) of 2", "fib": "JS:fib /a.js:1:1 of 2", "step": "several", "f": "several",
	} {
		v, got := New(p, Options{}), "several"
		parts := v.WithParts(find(v, typed))
		if id, ok := v.Join(parts); ok {
			got = fmt.Sprint(v.Frames[id].Function, " of ", len(parts))
		}
		testenv.Equal(t, typed, got, want)
	}
}
