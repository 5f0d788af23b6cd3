package lines

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfo"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/testkit/elftest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// stacksIn lists the distinct positions in a function. Each line is "NAME FILE:LINE/START_LINE", the innermost first.
func stacksIn(t *testing.T, f *image.File, function string) []string {
	t.Helper()
	debug, err := debuginfo.Read(f, "linux")
	testenv.Check(t, err)
	img, symbols := Image{Debug: debug, Table: &symtab.Table{}}, elftest.Funcs(t, f)
	img.Lowest, _ = elflayout.Code(f.ELF, "linux")
	for name, s := range symbols {
		img.Table.Funcs = append(img.Table.Funcs, symtab.Func{Vaddr: s.Value, Size: s.Size, Name: name})
	}
	slices.SortFunc(img.Table.Funcs, func(a, b symtab.Func) int { return int(a.Vaddr - b.Vaddr) })
	var vaddrs []uint64
	for i := range symbols[function].Size {
		vaddrs = append(vaddrs, symbols[function].Value+i)
	}
	positions, unreadable, err := Find(img, vaddrs)
	testenv.Check(t, err)
	testenv.Equal(t, "unreadable", unreadable, false)

	stacks := make(map[string]bool)
	for _, p := range positions {
		var lines []string
		for _, l := range p.Lines {
			if l.Inlined == "" {
				l.Inlined, l.Origin = function, p.Origin
			}
			lines = append(lines, fmt.Sprintf("%s %s:%d/%d", l.Inlined, path.Base(l.Origin.File), l.Number, l.Origin.StartLine))
		}
		stacks[strings.Join(lines, ", ")] = true
	}
	return slices.Sorted(maps.Keys(stacks))
}

func TestEachInlinedFunctionIsAtTheLineOfItsCall(t *testing.T) {
	d := elftest.New(t, map[string]string{
		"inner.h": "extern volatile int sink;\nstatic inline void inner(void) {\n sink++; }",
		"a.c":     "#include \"inner.h\"\nstatic inline void middle(void) {\n inner(); }\nvoid outer(void) {\n sink = 0;\n middle(); }",
	}, "gcc", "clang")
	const whole = "inner inner.h:3/2, middle a.c:3/2, outer a.c:6/4"
	for i, c := range []struct{ compile, want string }{
		{"gcc -gdwarf-4", whole}, {"gcc -gdwarf-5", whole}, {"clang -g", whole},
		{"clang -gline-tables-only", "inner inner.h:3/0, middle a.c:3/0, outer .:6/0"},
	} {
		d.Run(fmt.Sprint(c.compile, " -O2 -shared -nostdlib -fPIC a.c -o app", i))
		testenv.Equal(t, c.compile, stacksIn(t, d.Open(fmt.Sprint("app", i)), "outer")[0], c.want)
	}
}

// The linker leaves the description of dropped code at address 0, from where it can reach over real code.
func TestCodeThatTheLinkerDroppedDescribesNothing(t *testing.T) {
	d := elftest.New(t, map[string]string{"a.c": `void dropped(void) { __asm__(".zero 5000"); __asm__(".zero 100"); }
		void _start(void) { __asm__(".zero 2000"); }`}, "gcc")
	d.Run("gcc -g -ffunction-sections -fno-toplevel-reorder -pie -nostdlib -Wl,--gc-sections -o app a.c")
	testenv.Equal(t, "positions", stacksIn(t, d.Open("app"), "_start"), []string{"_start a.c:2/2"})
}

func TestAFunctionWithoutALinkageNameIsNamedByItsScopes(t *testing.T) {
	d := elftest.New(t, nil, "g++")
	d.Run("g++ -O2 -g -shared -nostdlib -fPIC -o app $SRC/scopes.cpp")
	testenv.Equal(t, "positions", slices.DeleteFunc(stacksIn(t, d.Open("app"), "main"), func(s string) bool { return !strings.Contains(s, ",") }), []string{
		"(anonymous namespace)::Parser::run scopes.cpp:6/6, main scopes.cpp:20/17",
		"(anonymous namespace)::Writer::run scopes.cpp:7/7, main scopes.cpp:20/17",
		"_ZN4shopL9both_waysEi scopes.cpp:11/11, main scopes.cpp:20/17", // as its copy out of line is called
		"main::{lambda#1}::operator() scopes.cpp:18/18, main scopes.cpp:20/17",
		"main::{lambda#2}::operator() scopes.cpp:19/19, main scopes.cpp:20/17",
		"plain scopes.cpp:15/15, main scopes.cpp:20/17",
	})
}

// A linker that folds equal functions leaves the symbol of any one of them.
func TestAnInlinedFunctionDoesNotTakeAnotherFunctionsSymbol(t *testing.T) {
	d := elftest.New(t, nil, "g++", "objcopy")
	d.Run("g++ -O2 -g -shared -nostdlib -fPIC -o app $SRC/scopes.cpp; objcopy --redefine-sym _ZN4shopL9both_waysEi=_ZN4shopL5otherEi app")
	testenv.Contains(t, fmt.Sprint(stacksIn(t, d.Open("app"), "main")), "shop::both_ways scopes.cpp:11")
}

func TestDWARFGivesTheFunctionsThatTheSymbolTableDoes(t *testing.T) {
	d := elftest.New(t, map[string]string{"a.c": `void fail(int) __attribute__((cold, noreturn));
		__attribute__((noinline)) static int local(int n) { return n * n; }
		int split(int n) { if (n < 0) fail(n); return local(n); }`}, "gcc")
	d.Run("gcc -O2 -freorder-blocks-and-partition -g -shared -nostdlib -fPIC -o app a.c")
	f := d.Open("app")
	debug, err := debuginfo.Read(f, "linux")
	testenv.Check(t, err)
	got, want := make(map[string][2]uint64), make(map[string][2]uint64)
	for _, function := range Funcs(debug) {
		got[function.Name] = [2]uint64{function.Vaddr, function.Size}
	}
	for name, s := range elftest.Funcs(t, f) {
		want[name] = [2]uint64{s.Value, s.Size}
	}
	testenv.Equal(t, "functions", got, want)
}
