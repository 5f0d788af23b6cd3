package funcname

import (
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// realNames are as compilers and runtimes write them. Lists are separated by "|".
var realNames = []struct {
	compiler Compiler
	symbol   string
	shown    string // if it differs
	pieces   string
	typed    string
	rebuilt  string // the same function in another build or run
}{
	// C
	{Native, "pthread_mutex_lock@@GLIBC_2.2.5", "", "pthread_mutex_lock", "pthread_mutex_lock", "pthread_mutex_lock"},
	{Native, "memcpy@GLIBC_2.2.5", "", "memcpy", "memcpy", "memcpy@@GLIBC_2.14"},
	{Native, "__GI___libc_write", "", "__GI___libc_write", "write", ""},
	{Native, "_IO_fwrite", "", "_IO_fwrite", "fwrite", ""},
	{Native, "cfree@GLIBC_2.2.5", "", "cfree", "free", ""},
	{Native, "__memset_avx2_unaligned_erms", "", "__memset_avx2_unaligned_erms", "memset", ""},
	{Native, "blur.avx2.0", "", "blur.|avx2.0", "blur", ""},
	{Native, "saxpy.omp_outlined", "", "saxpy.omp_outlined", "saxpy", "saxpy.omp_outlined.2"},
	{Native, "fold.part.0.cold", "", "fold.part.0.cold", "fold", "fold.isra.0"},
	{Native, "memcpy@plt", "", "memcpy@plt", "memcpy@plt", ""},
	// C++
	{Native, "_ZN2ns4spinIlEET_S1_.isra.0", "long ns::spin<long>(long) [clone .isra.0]", "ns::|spin.isra.0", "ns::spin<long>|spin<long>(long)|spin", "_ZN2ns4spinIlEET_S1_"},
	{Native, "_ZNK2ns1K3getEii", "ns::K::get(int, int) const", "ns::|K::|get", "K::get(int, int) const|get(int,int)|K.get", ""},
	{Native, "_ZNSolsEi@@GLIBCXX_3.4", "std::ostream::operator<<(int)@@GLIBCXX_3.4", "std::|ostream::operator<<", "operator<<|ostream::operator<<(int)", "_ZNSolsEi"},
	{Native, "_ZNSt3__15mutex4lockEv", "std::__1::mutex::lock()", "std::|__1::|mutex::|lock", "std::mutex::lock|std::__1::mutex::lock", ""},
	{Native, "_Znwm", "operator new(unsigned long)", "operator new", "operator new", ""},
	{Native, "_ZN12_GLOBAL__N_16Parser3runEv", "(anonymous namespace)::Parser::run()", "(anonymous namespace)::|Parser::|run", "Parser::run", ""},
	{
		Native, "_ZZ3runiENKUlvE_clEv", "run(int)::{lambda()#1}::operator()() const", "run::{lambda()#1}::operator()",
		"run(int)::{lambda()#1}::operator()|operator()", "_ZZ3runiENKUlvE0_clEv",
	},
	{Native, "_ZThn8_N1K3getEv", "non-virtual thunk to K::get()", "non-virtual thunk to K::|get", "get", ""},
	{Native, "sort<(lambda at /ci/1/a.cc:9:3)>", "", "sort", "sort", "sort<(lambda at /ci/2/a.cc:12:3)>"},
	// Rust
	{Native, "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::|fmt::|write", "fmt::write", "_ZN4core3fmt5write17hfedcba9876543210E.llvm.77"},
	{
		Native, "_ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE",
		"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::|drop", "Vec::drop|vec::Vec::drop|drop", "",
	},
	{Native, "_RNCNvCs1234_3app3run0B3_", "app::run::{closure#0}", "app::|run::{closure#0}", "run::{closure#0}", "_RNCNvCs4321_3app3runs_0B3_"},
	// Go
	{Go, "net/http.(*conn).serve", "", "net/|http.|(*conn).|serve", "http.(*conn).serve|conn.serve|serve", ""},
	{Go, "main.(*List[go.shape.int]).Push", "", "main.|(*List).|Push", "(*List).Push|main.List.Push", ""},
	{
		Go, "main.scan[go.shape.struct { main.id int; main.score float64 }]", "", "main.|scan", "main.scan|scan",
		"main.scan[go.shape." + strings.Repeat("5e", 32) + "]",
	},
	{Go, "main.run.func1.2", "", "main.|run.func1.2", "run.func1.2", "main.run.func2.2"},
	{Go, "main.cold", "", "main.|cold", "cold", ""},
	{Go, "runtime.memmove.abi0", "", "runtime.|memmove.abi0", "memmove", "runtime.memmove"},
	// Fortran
	{Native, "__solver_MOD_relax", "", "__solver_MOD_relax", "relax|solver::relax|Relax", ""},
	{Native, "__solver.impl_MOD_sweep", "", "__solver.|impl_MOD_sweep", "Sweep|solver::sweep", ""},
	{Native, "_QMsolverPrelax", "", "_QMsolverPrelax", "relax|SOLVER::RELAX", ""},
	{Native, "solver_mp_relax_", "", "solver_mp_relax_", "relax", ""},
	{Native, "daxpy_._omp_fn.0", "", "daxpy_._omp_fn.0", "daxpy|DAXPY|daxpy_", "daxpy_._omp_fn.1"},
	{Native, "inner.0", "", "inner.0", "inner|Inner", "inner.3"},
	// OCaml 4 and 5
	{Native, "camlStdlib__List__map_236", "Stdlib.List.map_236", "Stdlib.|List.|map", "List.map|map", "camlStdlib__List.map_334"},
	{Native, "camlApp__step_2_149", "App.step_2_149", "App.|step_2", "step_2", "camlApp__step_2_153"},
	{Native, "camlApp__f$27_156", "App.f'_156", "App.|f'", "f'", "camlApp__f$27_160"},
	{Native, "caml_apply2", "", "caml_apply2", "caml_apply2", ""},
	// The JVM
	{
		JIT, "java.lang.Object java.util.TreeMap.merge(java.lang.Object, java.lang.Object, java.util.function.BiFunction)", "",
		"java.|util.|TreeMap.|merge", "TreeMap.merge|TreeMap::merge|TreeMap#merge|merge", "",
	},
	{JIT, "void java.util.TreeMap$Entry.<init>(int[])", "", "java.|util.|TreeMap$|Entry.<init>", "Entry.<init>|TreeMap.Entry.<init>(int[])", ""},
	{JIT, "Ljava/util/TreeMap;merge(Ljava/lang/Object;)Ljava/lang/Object;", "", "java/util/|TreeMap.|merge", "java.util.TreeMap.merge", ""},
	{JIT, "void App.lambda$main$0(int)", "", "App.|lambda$main$0", "lambda$main$0", "void App.lambda$main$1(int)"},
	{JIT, "I2C/C2I adapters", "", "I2C/|C2I adapters", "C2I adapters", ""},
	// .NET
	{
		JIT, "int32 [System.Private.CoreLib] System.SpanHelpers::IndexOf(char&,char,int32)[OptimizedTier1]", "",
		"System.|SpanHelpers::|IndexOf OptimizedTier1", "SpanHelpers.IndexOf|IndexOf",
		"int32 [System.Private.CoreLib] System.SpanHelpers::IndexOf(char&,char,int32)[PreJIT]",
	},
	{
		JIT, "instance void [System.Private.CoreLib] System.Collections.Generic.Dictionary`2[System.__Canon,System.Double]::.ctor()[QuickJitted]", "",
		"System.|Collections.|Generic.|Dictionary`2::|.ctor QuickJitted", "Dictionary::.ctor", "",
	},
	{
		JIT, "int32 [P] Shop.Cart::<Total>g__Net|2_0()[QuickJitted]", "", "Shop.|Cart::|Total::|Net QuickJitted", "Net|Cart.Total.Net",
		"int32 [P] Shop.Cart::<Total>g__Net|3_0()[OptimizedTier1OSR]",
	},
	// V8
	{JIT, "JS:*fib /ci/base/h.js:1:13", "", "JS:|fib", "fib|JS:fib|JS:fib /ci/base/h.js:1:13", "JS:~fib /my work/change/h.js:2:13"},
	{JIT, "JS:^get size file:///ci/base/m.mjs:2:18", "", "JS:|get size", "size|get size", "JS:^get size file:///ci/change/m.mjs:2:18"},
	{JIT, "LazyCompile:~C.add /ci/base/h.js:3", "", "JS:|C.|add", "C.add|add", "LazyCompile:*C.add /ci/change/h.js:4"},
	{JIT, "JS:^ /ci/base/h.js:4:60", "", "JS:{h.js:4:60}", "JS: /ci/base/h.js:4:60", "JS:* /ci/change/h.js:5:60"},
	{JIT, "Builtin:ArrayMap", "", "Builtin:|ArrayMap", "ArrayMap", ""},
	{JIT, "RegExp:<b>c[d", "", "RegExp:<b>c[d", "RegExp:<b>c[d", ""},
	// Python, from its own map and from py-spy
	{JIT, "py::Cart.total:/ci/base/shop.py", "", "py::|Cart.|total", "total|Cart.total|py::Cart.total", "py::Cart.total:/ci/change/shop.py"},
	{JIT, "py::Cart.total.<locals>.net:/ci/base/shop.py", "", "py::|Cart.|total.<locals>.|net", "net|total.net", ""},
	{JIT, "py::<module>:<frozen importlib._bootstrap>", "", "py::<module>", "<module>", ""},
	{Native, "invoke (click/core.py:1434)", "", "invoke", "invoke", "invoke (click/core.py:1440)"},
}

func keyOf(symbol string, c Compiler) Key { return KeyOf(Demangle(Whole(symbol, c))) }

func TestRealNames(t *testing.T) {
	stems := make(map[string]bool)
	for _, c := range realNames {
		shown := Demangle(c.symbol)
		if c.shown == "" {
			c.shown = c.symbol
		}
		testenv.Equal(t, "shown", shown, c.shown)
		testenv.Equal(t, "pieces of "+shown, strings.Join(Parse(shown, c.compiler).Pieces(), "|"), c.pieces)
		for typed := range strings.SplitSeq(c.typed, "|") {
			if NewQuery(typed).Match(shown, c.compiler) == NoMatch {
				t.Errorf("%q does not find %q", typed, shown)
			}
		}
		for _, typed := range []string{"", "spin<int>", "pin", "get(int)", "const", "ns", "int", "List", "main", "run", "Object", "solver", "js", "py", "App", "plt", "FIB"} {
			if NewQuery(typed).Match(shown, c.compiler) != NoMatch && !strings.HasSuffix(c.pieces, "|"+typed) {
				t.Errorf("%q finds %q", typed, shown)
			}
		}
		stem := keyOf(c.symbol, c.compiler).Stem
		if c.rebuilt != "" {
			testenv.Equal(t, "stem of "+c.rebuilt, keyOf(c.rebuilt, c.compiler).Stem, stem)
		}
		if stems[stem] {
			t.Errorf("%q has another function's stem, %q", shown, stem)
		}
		stems[stem] = true
	}
}

func TestAKeyKeepsWhatItSetsApart(t *testing.T) {
	number := func(n string) string { return sortable([]string{n}) }
	for name, want := range map[string]Key{
		"JS:f /ci/lib/index.js:3":           {"JS:f index.js:N", "/ci/lib/", number("3"), true},
		"App.crunch_81":                     {"App.crunch", "", number("81"), false},
		"memcpy@@GLIBC_2.14":                {"memcpy", "@@GLIBC_2.14", "", false},
		"a.F[go.shape.struct { a.id int }]": {"a.F[go.shape.…]", "struct { a.id int }", "", false},
		"a.F[go.shape.int64]":               {Stem: "a.F[go.shape.int64]"},
		"sha_256":                           {Stem: "sha_256"},
		"A operator/(A, B)":                 {Stem: "A operator/(A, B)"},
	} {
		testenv.Equal(t, name, KeyOf(name), want)
	}
}

func TestALongNameKeepsWhatTellsItFromOthers(t *testing.T) {
	arguments := strings.Repeat("std::vector<int>, ", 5) + "void (*)(int)"
	for name, want := range map[string]string{
		"f<int>(long)": "f<int>(long)",
		"std::Executor<ARGS>::dfs(ARGS) const (a.cc)": "std::Executor<…>::dfs(…) const (a.cc)",
		"operator<< <ARGS>(int)":                      "operator<< <…>(int)",
		"Ptr<ARGS>::operator->()":                     "Ptr<…>::operator->()",
		"<a::Map as b::Drop>::drop<ARGS>":             "<a::Map as b::Drop>::drop<…>",
		"unclosed<ARGS":                               "unclosed<" + arguments,
	} {
		testenv.Equal(t, name, Abbreviate(strings.ReplaceAll(name, "ARGS", arguments)), want)
	}
}

func FuzzName(f *testing.F) {
	for _, c := range realNames {
		f.Add(c.symbol, c.typed, uint8(c.compiler))
	}
	f.Fuzz(func(t *testing.T, symbol, typed string, compiler uint8) {
		shown, c := Demangle(symbol), Compiler(compiler%3)
		name := Parse(shown, c)
		if !strings.HasPrefix(name.Short(), name.Bare()) || len(Abbreviate(shown)) > len(shown) {
			t.Errorf("%q is %q, %q and %q", shown, name.Short(), name.Bare(), Abbreviate(shown))
		}
		if NewQuery(typed).Match(shown, c) == Exact != (typed == shown) {
			t.Errorf("%q is taken for all of %q, or is not", typed, shown)
		}
		keyOf(symbol, c)
	})
}
