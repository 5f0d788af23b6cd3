package view

import (
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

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
		for _, id := range v.Find(name, func(FrameID) bool { return true }) {
			got = append(got, v.Frames[id].Function)
		}
		testenv.Equal(t, name, got, want)
	}
	testenv.Equal(t, "short", []string{v.ShortName(2), v.ShortName(3)}, []string{"sort", "step (a.c)"})
}

func TestAnyPartOfANameButItsEndMayBeLeftOut(t *testing.T) {
	for symbol, names := range map[string][]string{
		"_ZN2ns4spinIlEET_S1_.isra.0": {"ns::spin<long>", "spin<long>", "ns::spin<long>(long)", "spin"},
		"_ZNK2ns1K3getEii":            {"K::get(int, int) const", "get(int,int)", "K::get"},
		"a/b.Sum[go.shape.[]int]":     {"a/b.Sum", "b.Sum", "Sum"},
		"main.(*List[...]).Push":      {"(*List).Push", "main.List.Push", "List.Push", "Push"},
		"fold.part.0.cold":            {"fold"},
	} {
		v := New(profiletest.New().Stack(1, symbol).Build(t), Options{})
		find := func(name string) int { return len(v.Find(name, func(FrameID) bool { return true })) }
		for _, name := range names {
			testenv.Equal(t, name, find(name), 1)
		}
		for _, name := range []string{"spin<int>", "pin<long>", "get(int)", "const", "ns", "int", "List"} {
			testenv.Equal(t, name+" for "+symbol, find(name), 0)
		}
	}
}

func TestAFunctionsNameDoesNotMeanItsLambdas(t *testing.T) {
	v := New(profiletest.New().Stack(1, "_Z3runi", "_ZZ3runiENKUlvE_clEv", "_ZNK1KIiE3getEv", "_ZZNK1KIiE3getEvENKUlvE_clEv").Build(t), Options{})
	for name, want := range map[string]FrameID{"run": 0, "run(int)::{lambda()#1}::operator()": 1, "K<int>::get": 2} {
		testenv.Equal(t, name, v.Find(name, func(FrameID) bool { return true }), []FrameID{want})
	}
}
