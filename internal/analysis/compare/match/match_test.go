package match

import (
	"fmt"
	"maps"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// costs are samples by function name.
type costs map[string]uint64

// rows are each run's samples by function name.
type rows map[string][]uint64

func imageOf(key totals.ImageKey, functions costs) totals.Image {
	img := totals.Image{ImageKey: key}
	for name, samples := range functions {
		img.Functions = append(img.Functions, totals.Function{Identity: totals.Identity{Name: name}, Cost: profile.Cost{Samples: samples, Weight: samples}})
	}
	return img
}

func runOf(images ...totals.Image) totals.Totals {
	return totals.Totals{Events: []totals.Event{{EventKey: totals.EventKey{Name: "cycles"}, Images: images}}}
}

func file(path string, functions costs) totals.Image {
	return imageOf(totals.ImageKey{Path: path}, functions)
}

func jit(functions costs) totals.Totals {
	return runOf(imageOf(totals.ImageKey{Path: totals.JITPath, Kind: image.JIT}, functions))
}

func tableOf(runs ...totals.Totals) *Table {
	m := New(view.Options{})
	for _, run := range runs {
		m.Add(run)
	}
	return m.Table()
}

func rowsBy(t *Table, key func(Function) string) rows {
	all := make(rows)
	for _, run := range t.Events[0].Runs {
		for function, cost := range run.Costs() {
			name := key(t.Functions[function])
			if all[name] == nil {
				all[name] = make([]uint64, len(t.Events[0].Runs))
			}
			all[name][run.Index] += cost.Samples
		}
	}
	return all
}

func byName(runs ...totals.Totals) rows {
	return rowsBy(tableOf(runs...), func(f Function) string { return f.Name })
}

func byImage(t *Table) rows { return rowsBy(t, func(f Function) string { return f.Image }) }

func TestARenumberedFunctionIsOneRowUnderItsNewName(t *testing.T) {
	for before, after := range map[string]string{
		"LazyCompile:f /app/a.js:3":                              "LazyCompile:f /app/a.js:4",
		"JS:f /srv/app-1.4/a.js:3:17":                            "JS:f /srv/app-1.5/a.js:12:9",
		"run()::{lambda(int)#1}::operator()(int) const":          "run()::{lambda(int)#2}::operator()(int) const",
		"main::$_0::operator()() const":                          "main::$_1::operator()() const",
		"app::run::{closure#0}":                                  "app::run::{closure#3}",
		"main.run.func1.2":                                       "main.run.func2.2",
		"main.run.gowrap1":                                       "main.run.gowrap2",
		"void App.lambda$main$0(int)":                            "void App.lambda$main$1(int)",
		"LApp$$Lambda$14/0x0000000800c03000;::apply":             "LApp$$Lambda$15/0x00007f0d4c0a1a28;::apply",
		"int App$$Lambda/0x00007f0d4c000a00.applyAsInt(int)":     "int App$$Lambda/0x00007fa110001c18.applyAsInt(int)",
		"App$$Lambda$1/1831932724::run":                          "App$$Lambda$2/99347477::run",
		"java.lang.invoke.LambdaForm$MH/0x0000000800c0c400.call": "java.lang.invoke.LambdaForm$MH/0x0000000800d1f000.call",
		"jdk.internal.reflect.GeneratedMethodAccessor7.invoke":   "jdk.internal.reflect.GeneratedMethodAccessor31.invoke",
		"jdk.proxy.$Proxy12.get":                                 "jdk.proxy.$Proxy9.get",
		"Svc$$EnhancerBySpringCGLIB$$8f3a21c7.find":              "Svc$$EnhancerBySpringCGLIB$$1b09e4d2.find",
		"App+<>c::<Main>b__0_1()":                                "App+<>c::<Main>b__3_0()",
	} {
		testenv.Equal(t, before, byName(jit(costs{before: 10}), jit(costs{after: 20})), rows{after: {10, 20}})
	}
}

func TestNumbersThatAreNamesStay(t *testing.T) {
	for before, after := range map[string]string{"sha1": "sha256", "fn_1": "fn_2", "Array<3>::sum()": "Array<4>::sum()"} {
		testenv.Equal(t, before, byName(jit(costs{before: 10}), jit(costs{after: 20})), rows{before: {10, 0}, after: {0, 20}})
	}
}

func TestNumberedFunctionsKeepTheirOrder(t *testing.T) {
	for name, c := range map[string]struct {
		before, after costs
		want          rows
	}{
		"both move down": {
			costs{"JS: a.js:9:1": 100, "JS: a.js:20:1": 10}, costs{"JS: a.js:10:1": 100, "JS: a.js:21:1": 50},
			rows{"JS: a.js:10:1": {100, 100}, "JS: a.js:21:1": {10, 50}},
		},
		"one is added in front": {
			costs{"lambda$f$0": 100, "lambda$f$1": 10}, costs{"lambda$f$0": 1, "lambda$f$1": 100, "lambda$f$2": 10},
			rows{"lambda$f$0": {0, 1}, "lambda$f$1": {100, 100}, "lambda$f$2": {10, 10}},
		},
		"the same numbers trade costs": {
			costs{"lambda$f$0": 100, "lambda$f$1": 10}, costs{"lambda$f$0": 10, "lambda$f$1": 100},
			rows{"lambda$f$0": {100, 10}, "lambda$f$1": {10, 100}},
		},
		"each takes the next number": {
			costs{"lambda$f$0": 100, "lambda$f$1": 5}, costs{"lambda$f$1": 100, "lambda$f$2": 5},
			rows{"lambda$f$1": {100, 100}, "lambda$f$2": {5, 5}},
		},
		"V8's tiers are summed": {
			costs{"JS:*f a.js:1:1": 90, "JS:~f a.js:1:1": 10}, costs{"JS:^f a.js:2:1": 100},
			rows{"JS:f a.js:2:1": {100, 100}},
		},
	} {
		testenv.Equal(t, name, byName(jit(c.before), jit(c.after)), c.want)
	}
}

func TestOneBuildIsNeverRenumbered(t *testing.T) {
	key := totals.ImageKey{Path: "/app", BuildID: "aa", IsGo: true}
	got := byName(runOf(imageOf(key, costs{"main.f.func1": 9})), runOf(imageOf(key, costs{"main.f.func2": 9})))
	testenv.Equal(t, "rows", got, rows{"main.f.func1": {9, 0}, "main.f.func2": {0, 9}})
}

func TestFoldedTotalsMatchRawOnes(t *testing.T) {
	before := runOf(file("/app", costs{"f()": 7, "cfree@GLIBC_2": 3, "step": 30}))
	before.Folded = true
	after := totals.Of(profiletest.New().Stack(5, "/app!_Z1fv").Stack(2, "/app!_Z1fv.cold").Stack(4, "/app!cfree@GLIBC_2.2.5").
		Stack(10, "/app!step").Stack(20, "/app!step#2").Build(t))
	after.Events[0].EventKey = before.Events[0].EventKey
	testenv.Equal(t, "rows", byName(before, after), rows{"f()": {7, 7}, "cfree@GLIBC_2.2.5": {3, 4}, "step": {30, 30}})
}

func TestNamesakesStayApartThoughTheirLinesMove(t *testing.T) {
	build := func(folder string, line uint32, first, second uint64) totals.Totals {
		return totals.Of(profiletest.New().Stack(first, "step").Stack(second, "step#2").Stack(1, fmt.Sprint("only", line)).Stack(3, "moved").
			Declared("step", folder+"/a.c", line).Declared("step#2", folder+"/b.c", line).Declared("moved", fmt.Sprint(line, ".c"), line).Build(t))
	}
	got := byName(build("/ci/1", 10, 100, 200), build("/ci/2", 14, 100, 500))
	maps.DeleteFunc(got, func(_ string, samples []uint64) bool { return samples[0]+samples[1] == 1 })
	testenv.Equal(t, "rows", got, rows{"step (a.c)": {100, 100}, "step (b.c)": {200, 500}, "moved": {3, 3}})
}

func TestImagesAreMatched(t *testing.T) {
	f, g := costs{"f": 1}, costs{"g": 1}
	built := func(path string, functions costs) totals.Image {
		return imageOf(totals.ImageKey{Path: path, BuildID: "aa"}, functions)
	}
	for name, c := range map[string]struct {
		before, after totals.Totals
		want          rows
		warnings      []error
	}{
		"versions": {runOf(file("/a-1/libz.so.1.2", f)), runOf(file("/a-2/libz.so.1.3", g)), rows{"/a-2/libz.so.1.3": {1, 1}}, nil},
		"versions side by side": {
			runOf(file("/libz.so.1", f), file("/libz.so.2", f)), runOf(file("/libz.so.2", f)), rows{"/libz.so.1": {1, 0}, "/libz.so.2": {1, 1}}, nil,
		},
		"one build under random names": {runOf(built("/tmp/xKq.so", f)), runOf(built("/tmp/Zw.so", g)), rows{"/tmp/Zw.so": {1, 1}}, nil},
		"injected JIT code":            {runOf(file("/j/jitted-7-1.so", f), file("/j/jitted-7-2.so", f)), jit(f), rows{"[jit]": {2, 1}}, nil},
		"a renamed program":            {runOf(file("/app_old", f)), runOf(file("/app_new", f)), rows{"/app_new": {1, 1}}, []error{RenamedImage{"/app_old", "/app_new"}}},
		"another program": {
			runOf(file("/gzip", f)), runOf(file("/zstd", g)), rows{"/gzip": {1, 0}, "/zstd": {0, 1}}, []error{ReplacedImage{"/gzip", "/zstd"}},
		},
	} {
		table := tableOf(c.before, c.after)
		testenv.Equal(t, name, byImage(table), c.want)
		testenv.Equal(t, name+", warnings", table.Warnings, c.warnings)
	}
}

func TestARowOfTwoCPUModelsIsTwoEvents(t *testing.T) {
	on := func(name, model string) totals.Totals {
		run := jit(costs{"f": 1})
		run.Events[0].Name, run.Events[0].CPUModel = name, model
		return run
	}
	table := tableOf(on("event-row-0x6a", "intel"), on("event-row-0x6a", "amd"), on("event-row-0x6a@intel", "intel"))
	runs := make(map[string]int)
	for _, e := range table.Events {
		runs[e.Name] = len(e.Runs)
	}
	testenv.Equal(t, "runs", runs, map[string]int{"event-row-0x6a@intel": 2, "event-row-0x6a@amd": 1})
	testenv.Equal(t, "warnings", table.Warnings, []error{ModelsDiffer{"event-row-0x6a", []string{"amd", "intel"}}})
	testenv.Equal(t, "with format 1", tableOf(on("event-row-0x6a", ""), on("event-row-0x6a", "amd")).Warnings, []error{ModelUnknown{"event-row-0x6a"}})
}

func TestViewsNameFramesAsTheTableDoes(t *testing.T) {
	before := profiletest.New().Stack(5, "[jit-1]!JS:*outer a.js:1:1", "[jit-1]!JS:*f a.js:5:1").Stack(5, "/app-1!main", "/app-1!g.cold").Build(t)
	after := profiletest.New().Stack(5, "[jit-2]!JS:^outer a.js:2:1", "[jit-2]!JS:*f a.js:6:1").Stack(5, "/app-2!main", "/app-2!g").Build(t)
	table := tableOf(totals.Of(before), totals.Of(after))
	for run, p := range []*profile.Profile{before, after} {
		images := make(map[string]string)
		for _, f := range table.View(run, p).Frames {
			images[f.Function] = f.Image
		}
		testenv.Equal(t, "frames", images, map[string]string{"JS:outer a.js:N": "[jit]", "JS:f a.js:6:1": "[jit]", "main": "/app-2", "g": "/app-2"})
	}
}

func TestWhatBelongsToOneBuildIsFollowed(t *testing.T) {
	const shape = "main.scan[go.shape.struct { %s }]"
	row, wider, pair := fmt.Sprintf(shape, "id int"), fmt.Sprintf(shape, "z bool; id int"), fmt.Sprintf(shape, "k string; v string")
	for name, c := range map[string]struct {
		runs []costs
		want rows
	}{
		"two checkouts, with files of one name": {
			[]costs{{"JS:*f /base/a.js:1:1": 1, "JS:*f /base/lib/a.js:1:1": 50}, {"JS:*f /w/pr/a.js:1:1": 50, "JS:*f /w/pr/lib/a.js:1:1": 1, "JS:*f /w/pr/new/a.js:1:1": 7}},
			rows{"JS:f /w/pr/a.js:1:1": {1, 50}, "JS:f /w/pr/lib/a.js:1:1": {50, 1}, "JS:f /w/pr/new/a.js:1:1": {0, 7}},
		},
		"files that a later run has side by side": {
			[]costs{{"py::f:/a/x.py": 1}, {"py::f:/b/x.py": 2}, {"py::f:/a/x.py": 3, "py::f:/b/x.py": 4}},
			rows{"py::f:/a/x.py": {1, 0, 3}, "py::f:/b/x.py": {0, 2, 4}},
		},
		"a struct gains a field": {[]costs{{row: 1, pair: 2}, {wider: 3, pair: 4}}, rows{wider: {1, 3}, pair: {2, 4}}},
		"OCaml's stamps": {
			[]costs{{"camlApp__fun_98": 50, "camlApp__fun_99": 5}, {"camlApp__fun_99": 50, "camlApp__fun_100": 5}},
			rows{"App.fun_99": {50, 50}, "App.fun_100": {5, 5}},
		},
		"a version": {[]costs{{"memcpy": 1}, {"memcpy@@GLIBC_2.14": 2}}, rows{"memcpy@@GLIBC_2.14": {1, 2}}},
	} {
		var runs []totals.Totals
		for _, functions := range c.runs {
			runs = append(runs, runOf(file("/app", functions)))
		}
		testenv.Equal(t, name, byName(runs...), c.want)
	}
}

func TestACallerHasOneNameInAllBuilds(t *testing.T) {
	before := profiletest.New().Stack(5, "camlApp__main_90", "camlApp__loop_85", "f").Stack(1, "camlApp__loop_85").Build(t)
	after := profiletest.New().Stack(5, "camlApp__main_94", "camlApp__loop_89", "f").Build(t)
	table := tableOf(totals.Of(before), totals.Of(after))
	for run, p := range []*profile.Profile{before, after} {
		names := make(map[string]bool)
		for _, f := range table.View(run, p).Frames {
			names[f.Function] = true
		}
		testenv.Equal(t, "frames", names, map[string]bool{"App.main": true, "App.loop_85": true, "f": true})
	}
}

func TestStoredAssemblyLabelsCountAsTheirFunction(t *testing.T) {
	before := profiletest.New().Stack(1, "blend").Stack(4, "blend.rows").Declared("blend.rows", "b.asm", 0).Build(t)
	after := profiletest.New().Stack(5, "blend").Build(t)
	testenv.Equal(t, "rows", byName(totals.Of(before), totals.Of(after)), rows{"blend": {5, 5}})
}
