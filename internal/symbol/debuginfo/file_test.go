package debuginfo

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"path"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/elftest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

var sources = map[string]string{"a.c": `extern volatile int sink;
	static inline void inner(int n) { if (n) sink++; sink--; }
	void first(int n) { inner(n); sink = 1; inner(n + 1); }
	void second(void) { inner(sink); }`}

func read(t *testing.T, f *image.File) *File {
	t.Helper()
	debug, err := Read(f, "linux")
	testenv.Check(t, err)
	return debug
}

// code describes each entry of a unit that has code, by the name and place of its declaration.
func code(t *testing.T, u *Unit) (all []string) {
	t.Helper()
	testenv.Check(t, u.Walk(func(e *Entry, _ int) bool {
		var ranges [][2]uint64
		testenv.Check(t, e.EachRange(func(low, high uint64) { ranges = append(ranges, [2]uint64{low, high}) }))
		declared, ok := e.Follow(AbstractOrigin)
		if !ok {
			declared = *e
		}
		if ranges != nil && (e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine) {
			all = append(all, fmt.Sprintln(declared.Text(Name), path.Base(declared.File(DeclFile)), declared.Number(DeclLine), ranges))
		}
		return true
	}))
	return all
}

// judge is code, and the rows of the line table, as debug/dwarf reads the first unit of a.c.
func judge(t *testing.T, f *image.File) (all, rows []string) {
	t.Helper()
	data, err := f.ELF.DWARF()
	testenv.Check(t, err)
	entries := data.Reader()
	next := func(r *dwarf.Reader) *dwarf.Entry {
		e, err := r.Next()
		testenv.Check(t, err)
		return e
	}
	table, err := data.LineReader(next(entries))
	testenv.Check(t, err)
	for row := (dwarf.LineEntry{}); table.Next(&row) == nil; {
		rows = append(rows, fmt.Sprint(row.Address, row.Line))
	}
	for e := next(entries); e != nil; e = next(entries) {
		ranges, err := data.Ranges(e)
		testenv.Check(t, err)
		declared := e
		if offset, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
			r := data.Reader()
			r.Seek(offset)
			declared = next(r)
		}
		if ranges != nil && (e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine) {
			all = append(all, fmt.Sprintln(declared.Val(dwarf.AttrName), "a.c", declared.Val(dwarf.AttrDeclLine), ranges))
		}
	}
	testenv.Equal(t, "functions and inlined calls", len(all), 5)
	return all, rows
}

func TestEntriesAndRowsAreThoseOfTheStandardLibrary(t *testing.T) {
	d := elftest.New(t, sources, "gcc", "clang", "ld.lld")
	for i, compile := range []string{
		"gcc -gdwarf-2", "gcc -gdwarf-4 -gdwarf64", "gcc -gdwarf-5 -gz", "clang -gdwarf-5 -ffunction-sections", "clang --target=powerpc-linux -gdwarf-4",
		"gcc -g -c", "gcc -m32 -gdwarf-4 -c", // as modules are
	} {
		d.Run(fmt.Sprint(compile, " -O2 -w -shared -nostdlib -fPIC -fuse-ld=lld a.c -o app", i))
		f := d.Open(fmt.Sprint("app", i))
		u := read(t, f).Units[0]
		var rows []string
		testenv.Check(t, u.EachRow(func(row *dwarf.LineEntry) { rows = append(rows, fmt.Sprint(row.Address, row.Line)) }))
		wantCode, wantRows := judge(t, f)
		testenv.Equal(t, compile, code(t, u), wantCode)
		testenv.Equal(t, compile, rows, wantRows)
	}
}

func TestASplitUnitServesOnlyItsOwnSkeleton(t *testing.T) {
	for compile, pack := range map[string]string{"gcc -gdwarf-4": "dwp", "clang -gdwarf-5": "llvm-dwp"} {
		d := elftest.New(t, sources, "gcc", "clang", pack)
		d.Run(`compile() { ` + compile + ` -O2 -fPIC -c a.c "$@"; }
			compile -o whole.o; compile -gsplit-dwarf -o a.o; compile -gsplit-dwarf -Dsecond=third -o other.o
			ld -shared -o whole whole.o; ld -shared -o app a.o; ` + pack + ` -o both.dwp other.dwo a.dwo; ` + pack + ` -o other.dwp other.dwo`)
		want, _ := judge(t, d.Open("whole"))
		skeleton := read(t, d.Open("app")).Units[0]
		_, err := skeleton.Root()
		testenv.Check(t, err)
		for name, isItsOwn := range map[string]bool{"a.dwo": true, "both.dwp": true, "other.dwo": false, "other.dwp": false} {
			split, err := ReadSplit(d.Open(name))
			testenv.Check(t, err)
			u, err := split.Unit(skeleton)
			testenv.Equal(t, name+" is another build's", errors.Is(err, ErrOtherBuild), !isItsOwn)
			if isItsOwn {
				testenv.Check(t, err)
				testenv.Equal(t, compile+" "+name, code(t, u), want)
			}
		}
	}
}

func TestASupplementServesOnlyTheFilesThatLinkToIt(t *testing.T) {
	for _, form := range []string{"", "--dwarf-5"} {
		d := elftest.New(t, sources, "gcc", "dwz")
		d.Run(`share() { gcc -O2 -g -shared -nostdlib -fPIC -Dinner=$2 -o $1 a.c; cp $1 $1.whole; cp $1 twin; dwz ` + form + ` -m $1.common $1 twin; }
			share app inner; share other another`)
		want, _ := judge(t, d.Open("app.whole"))
		link, _ := LinkOf(d.Open("app"))
		testenv.Equal(t, "path", link.Path, "app.common")
		_, err := link.Read(d.Open("other.common"))
		testenv.Equal(t, "another build's", errors.Is(err, ErrOtherBuild), true)

		debug := read(t, d.Open("app"))
		debug.Supplement, err = link.Read(d.Open(link.Path))
		testenv.Check(t, err)
		testenv.Equal(t, form, code(t, debug.Units[len(debug.Units)-1]), want)
		testenv.Equal(t, "moved", slices.Equal(code(t, read(t, d.Open("app")).Units[len(debug.Units)-1]), want), false)
	}
}

func TestAModulesFunctionsAreWhereItsKernelPutsTheirSections(t *testing.T) {
	d := elftest.New(t, map[string]string{"m.c": `#define IN(name) __attribute__((section(name), aligned(64)))
		IN(".text.a") void a(void) {} IN(".init.text") void start(void) {} IN(".text.b") void b(void) {}`}, "gcc")
	d.Run("gcc -g -c -o m.ko m.c")
	got := make(map[string]uint64)
	testenv.Check(t, read(t, d.Open("m.ko")).Units[0].Walk(func(e *Entry, depth int) bool {
		if e.Tag == dwarf.TagSubprogram {
			testenv.Check(t, e.EachRange(func(low, _ uint64) { got[e.Text(Name)] = low }))
		}
		return depth == 0
	}))
	testenv.Equal(t, "addresses", got, map[string]uint64{"a": 0, "b": 64, "start": unloadedAddr})
}

// A copy that broke off can leave zeros, which would parse as other names.
func TestASplitFileWithAHoleIsRefused(t *testing.T) {
	d := elftest.New(t, sources, "gcc")
	d.Run("gcc -O2 -fPIC -gdwarf-4 -gsplit-dwarf -c a.c; ld -shared -o app a.o")
	skeleton := read(t, d.Open("app")).Units[0]
	_, err := skeleton.Root()
	testenv.Check(t, err)
	for _, name := range []string{".debug_str.dwo", ".debug_str_offsets.dwo", ".debug_info.dwo"} {
		section, data := d.Open("a.dwo").ELF.Section(name), testenv.ReadFile(t, d.Path, "a.dwo")
		clear(data[section.Offset+section.Size/3:][:section.Size/2])
		testenv.WriteFile(t, d.Path, name, data)
		var u *Unit
		split, err := ReadSplit(d.Open(name))
		if err == nil {
			u, err = split.Unit(skeleton)
		}
		if err == nil && u.Walk(func(*Entry, int) bool { return true }) == nil {
			t.Errorf("a hole in %s went unnoticed", name)
		}
	}
}
