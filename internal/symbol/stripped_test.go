package symbol

import (
	"debug/elf"
	"fmt"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

const withHiddenFunction = `__asm__(".text; .globl unsized; unsized: ret");
static void hidden(void) {}
int main(void) { hidden(); }`

func TestAPartlyStrippedFileDoesNotEndTheSearch(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.write("a.c", withHiddenFunction)
	w.sh("gcc -g -Wl,--build-id -o whole a.c; objcopy --only-keep-debug whole debug", "gcc", "objcopy")
	f, err := image.Open(w.path("whole"))
	testenv.Check(t, err)
	defer f.Close()
	byID := ".build-id/" + f.BuildID[:2] + "/" + f.BuildID[2:]
	options := locate.Options{Sysroot: w.path("at/root"), BuildIDDir: w.path("at/cache"), Search: []string{w.path("at/search")}}

	for _, strip := range []string{"strip -x", "objcopy -x", "strip -K frame_dummy"} {
		w.sh("cp whole partial; " + strip + " partial; objcopy --add-gnu-debuglink=debug partial")
		for partial, debug := range map[string]string{
			"search/app": "root/usr/lib/debug/" + byID + ".debug", "cache/" + byID + "/elf": "root/.debug/debug",
			"search/a": "search/b", "root/app": "root/debug",
		} {
			w.sh("rm -rf at; mkdir -p at/search at/root; install -D partial at/" + partial + "; install -D debug at/" + debug)
			request := locate.Request{Identity: image.Identity{Path: "/app", BuildID: f.BuildID}, Origin: locate.Origin{System: "linux"}}
			testenv.Equal(t, strip+", in "+partial, w.resolve(request, options).called("hidden"), []string{"hidden a.c:2"})
		}
	}
}

func TestALostLocalFunctionGetsNoOtherName(t *testing.T) {
	w := newWorkshop(t)
	w.write("a.c", withHiddenFunction)
	w.sh("gcc -o whole a.c; strip -x -o app whole", "gcc", "strip")
	whole, partial := w.name("whole", locate.Options{}), w.name("app", locate.Options{})
	for _, f := range whole.table.Funcs {
		if got := partial.funcAt(f.Vaddr).Name; got != f.Name && (got != "" || f.Name == "main") {
			t.Errorf("%s is called %q", f.Name, got)
		}
	}
	testenv.Equal(t, "stripped", partial.Note.Stripped, true)
}

func TestAnExportedFunctionKeepsItsNameHoweverTheTableIsStripped(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.write("a.c", `int puts(const char *); void one(void) { puts(""); } void two(void) {} int main(void) {}`)
	for _, link := range []string{
		"-shared", "-shared -fuse-ld=lld", "-shared -fuse-ld=gold", "-shared -fuse-ld=mold", "-shared -Wl,--hash-style=sysv", "-rdynamic",
	} {
		for _, strip := range []string{"strip -x", "strip -x -N two", "strip -x -N one -N two", "strip -K one"} {
			w.sh("gcc -fPIC "+link+" -o app a.c; "+strip+" app", "gcc", "strip", "ld.lld", "ld.gold", "mold")
			n := w.name("app", locate.Options{})
			testenv.Equal(t, link+"; "+strip, slices.Concat(n.called("one"), n.called("two")), []string{"one :0", "two :0"})
		}
	}
}

func TestOnlyAWholeTableOfALibrarySparesReadingItsDynamicSymbols(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.write("a.c", "void one(void) {} int main(void) {}")
	for build, want := range map[string]bool{
		"gcc -shared -o app a.c; strip -x app": true, "gcc -shared -o app a.c; strip -x -N one app": false,
		"gcc -m32 -shared -nostdlib -o app a.c; strip -x app": true, "gcc -m32 -shared -nostdlib -o app a.c; strip -x -N one app": false,
		"gcc -shared -s -o app a.c": false, "gcc -rdynamic -o app a.c": false,
	} {
		w.sh(build, "gcc", "strip")
		f, err := image.Open(w.path("app"))
		testenv.Check(t, err)
		table, err := elflayout.ReadSymbols(f, elf.SHT_SYMTAB)
		testenv.Check(t, err)
		testenv.Equal(t, build, table.HasAllExports(f.ELF), want)
		testenv.Check(t, f.Close())
	}
}

func TestStrippedCodeIsNamedFromWhatIsLeft(t *testing.T) {
	t.Parallel()
	const gcc, split = "gcc -g -Wl,--build-id=none -o whole a.c; ", "objcopy --only-keep-debug whole debug; "
	for _, c := range []struct{ build, function string }{
		{gcc + split + "objcopy -S --add-gnu-debuglink=debug whole app", "hidden"},
		{gcc + split + "xz debug; objcopy -S --add-section .gnu_debugdata=debug.xz whole app", "hidden"},
		{gcc + "gcc -g -Wl,-x,--build-id=none -o app a.c", "hidden"},
		{gcc + "strip --keep-section='.debug*' -o app whole", "hidden"},
		{"gcc -rdynamic -o whole a.c; strip -o app whole", "main"},
		{"go build -o whole a.go; strip -o app whole", "main.main"},
		{"go build -buildmode=pie -gcflags='all=-N -l -dwarf=false' -o whole a.go; strip -o app whole", "main.main"},
	} {
		w := newWorkshop(t)
		w.write("a.c", withHiddenFunction)
		w.write("a.go", "package main\nfunc main() { println() }")
		w.sh(c.build, "gcc", "objcopy", "xz")
		funcs := w.name("whole", locate.Options{}, 0).table.Funcs
		want := funcs[slices.IndexFunc(funcs, func(f symtab.Func) bool { return f.Name == c.function })]
		testenv.Equal(t, c.build, w.name("app", locate.Options{}, 0).funcAt(want.Vaddr+want.Size-1).Name, want.Name)
	}
}

func TestALinkedFileWithAnotherChecksumIsNotUsed(t *testing.T) {
	w := newWorkshop(t)
	w.write("a.c", withHiddenFunction)
	w.sh("gcc -Wl,--build-id=none -o debug a.c; objcopy -S --add-gnu-debuglink=debug debug app; echo >>debug", "gcc", "objcopy")
	n := w.name("app", locate.Options{})
	testenv.Equal(t, "functions", n.called("hidden"), nil)
	testenv.Equal(t, "warnings", n.Note.Warnings, []error{&locate.ChecksumError{Path: w.path("debug")}})
}

func TestAnUnusableFileCostsOnlyItsNames(t *testing.T) {
	w := newWorkshop(t)
	for script, cause := range map[string]string{
		"mkfifo app": "not a regular file", "ln -s /dev/zero app": "not a regular file", "echo hello >app": "ELF",
		"head -c 3000 $SRC/../demo/demo >app": "ELF", "clang --target=aarch64-linux -DNAME=hot -c -o app $SRC/spin.c": "AARCH64",
	} {
		w.sh("rm -f app; "+script, "clang")
		request := locate.Request{Identity: image.Identity{Path: w.path("app")}, Origin: locate.Origin{System: "linux", Arch: "x86_64"}}
		n := w.resolve(request, locate.Options{})
		testenv.Contains(t, fmt.Sprint(n.Note.Warnings), cause)
		testenv.Equal(t, script, n.Image.Status.Found(), false)
	}
}

func TestASuppliedVDSOIsUsedUnderAnyName(t *testing.T) {
	w := newWorkshop(t)
	w.write("v.c", "void NAME(void) {}")
	w.write("v.lds", "PHDRS { text PT_LOAD FLAGS(5) FILEHDR PHDRS; } SECTIONS { . = SIZEOF_HEADERS; .text : { *(.text) } :text }")
	w.sh(`mkdir given other; vdso() { gcc -shared -nostdlib -Wl,--build-id,-T,v.lds,-soname,$1 -DNAME=$2 -o $3 $4 v.c; }
		vdso linux-vdso.so.1 wide given/copied; vdso linux-gate.so.1 narrow given/vdso32.so -m32; vdso linux-vdso.so.1 newer other/vdso
		gcc -shared -DNAME=library -o given/vdso.so v.c`, "gcc")
	request := locate.Request{Identity: image.Identity{Kind: image.VDSO, Path: "[vdso]"}, Origin: locate.Origin{System: "linux", Arch: "x86_64"}}
	n := w.resolve(request, w.searching("given"))
	testenv.Equal(t, "functions", n.called("wide"), []string{"wide :0"})
	testenv.Equal(t, "status", n.Image.Status, profile.Unverified)

	n = w.resolve(request, w.searching("given", "other"))
	testenv.Equal(t, "of two builds", n.Image.Status, profile.Missing)
	testenv.Equal(t, "a warning", warns[*locate.AmbiguityError](n), true)

	request.File = "[vdso32]"
	testenv.Equal(t, "of a 32-bit task", w.resolve(request, w.searching("given")).called("narrow"), []string{"narrow :0"})
}
