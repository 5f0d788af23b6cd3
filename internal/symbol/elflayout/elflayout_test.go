package elflayout

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/elftest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

var library = map[string]string{"a.c": `void one(void), two(void);
	int counter = 1;
	static void local(void) { one(); }
	void api(void) { local(); two(); counter++; }`}

func TestAModuleIsLaidOutAsItsKernelLoadsIt(t *testing.T) {
	d := elftest.New(t, map[string]string{"m.s": `.text; .zero 5
		.section .init.text,"ax"; .zero 3
		.section .rodata,"a"; .balign 16; .zero 16
		.section .text.cold,"ax"; .balign 8; .zero 2
		.section .comment; .zero 9`}, "as")
	d.Run("as -o m.ko m.s")
	f := d.Open("m.ko").ELF
	for system, want := range map[string]string{
		"linux":   ".text@0 .text.cold@8 code 0 10",
		"freebsd": ".text@0 .init.text@5 .rodata@16 .text.cold@32 code 0 34",
	} {
		var got string
		for i, addr := range SectionAddrs(f, system) {
			if addr != NotLoaded {
				got += fmt.Sprint(f.Sections[i].Name, "@", addr, " ")
			}
		}
		testenv.Equal(t, system, got+"code "+fmt.Sprint(Code(f, system)), want)
	}
}

func TestADebugFileAloneTurnsOffsetsIntoTheSameAddresses(t *testing.T) {
	d := elftest.New(t, library, "gcc", "objcopy", "ld.lld")
	d.Run("gcc -g -fPIC -c a.c")
	for _, linker := range []string{"ld.bfd", "ld.lld"} {
		d.Run(linker + " -shared -o " + linker + " a.o; objcopy --only-keep-debug " + linker + " " + linker + ".debug")
		whole, debug := d.Open(linker).ELF, d.Open(linker+".debug").ELF
		testenv.Equal(t, "debug only", []bool{IsDebugOnly(whole), IsDebugOnly(debug), HasDWARF(debug)}, []bool{false, true, true})
		testenv.Equal(t, linker, Segments(debug), Segments(whole)[:len(Loads(whole, 0))-len(Loads(whole, elf.PF_W))])
		text := Loads(whole, elf.PF_X)[0].Vaddr
		testenv.Equal(t, "anchors", Anchors(debug), map[image.Anchor]uint64{image.LoadBase: 0, image.TextPage: text - text%4096})
	}
}

func TestSymbolsAndRelocationsAreThoseOfBinutils(t *testing.T) {
	d := elftest.New(t, library, "clang", "readelf")
	for _, target := range []string{"x86_64", "i386", "powerpc", "powerpc64"} {
		listed := d.Run("clang --target=" + target + "-linux -c -o " + target + " a.c; readelf -rW " + target + " | grep R_")
		f := d.Open(target)
		symbols, err := ReadSymbols(f, elf.SHT_SYMTAB)
		testenv.Check(t, err)
		want, err := f.ELF.Symbols()
		testenv.Check(t, err)
		testenv.Equal(t, target, symbols.Len(), 1+len(want))
		for i, w := range want {
			s := symbols.At(1 + i)
			testenv.Equal(t, target, fmt.Sprintln(symbols.Name(s), s.Value, s.Size, s.Info, s.Section), fmt.Sprintln(w.Name, w.Value, w.Size, w.Info, uint16(w.Section)))
		}

		var got, judged []string
		for _, s := range slices.DeleteFunc(slices.Clone(f.ELF.Sections), func(s *elf.Section) bool { return !IsRelocations(s) }) {
			relocations, err := Relocations(f, s)
			testenv.Check(t, err)
			for r := range relocations {
				info := uint64(r.Symbol)<<map[elf.Class]int{elf.ELFCLASS32: 8, elf.ELFCLASS64: 32}[f.ELF.Class] | uint64(r.Type)
				got = append(got, fmt.Sprintf("%x %x", r.At, info))
			}
		}
		for line := range strings.Lines(listed) {
			var at, info uint64
			_, err := fmt.Sscanf(line, "%x %x", &at, &info)
			testenv.Check(t, err)
			judged = append(judged, fmt.Sprintf("%x %x", at, info))
		}
		testenv.Equal(t, target, got, judged)
	}
}

func TestWhatStripTookFromATableShows(t *testing.T) {
	d := elftest.New(t, library, "gcc", "strip")
	d.Run("gcc -shared -nostdlib -fPIC -o whole a.c; strip -x -o globals whole; strip -N api -o locals whole; strip -o none whole")
	for name, want := range map[string][2]bool{"whole": {true, true}, "globals": {false, true}, "locals": {true, false}, "none": {}} {
		f := d.Open(name)
		symbols, err := ReadSymbols(f, elf.SHT_SYMTAB)
		testenv.Check(t, err)
		testenv.Equal(t, name, [2]bool{HasLocalFuncs(f.ELF), symbols.HasAllExports(f.ELF)}, want)
	}
}

func TestASectionIsTheSameHoweverItIsCompressedAndNeverPastTheFile(t *testing.T) {
	d := elftest.New(t, library, "gcc", "objcopy")
	d.Run("gcc -g3 -shared -fPIC -o plain a.c")
	want, err := d.Open("plain").ELF.Section(".debug_str").Data()
	testenv.Check(t, err)
	for _, method := range []string{"none", "zlib", "zlib-gnu", "zstd"} {
		d.Run("objcopy --compress-debug-sections=" + method + " plain " + method)
		f := d.Open(method)
		s := DebugSection(f.ELF, "str")
		got, err := Data(f, s)
		testenv.Check(t, err)
		testenv.Equal(t, method, string(got), string(want))

		s.Size = 1 << 30
		if method != "zlib-gnu" { // whose size is read again
			_, err = Data(f, s)
			testenv.Contains(t, fmt.Sprint(err), "past the limit")
		}
		testenv.Check(t, CheckWhole(f))
		s.Offset = uint64(f.Size()) - 1
		testenv.Contains(t, fmt.Sprint(CheckWhole(f)), "past the end")
	}
}

// symbol's tests follow calls through the stubs of many more linkers.
func TestEachStubReadsTheSlotThatTheLoaderFills(t *testing.T) {
	d := elftest.New(t, library, "clang", "ld.lld")
	for _, target := range []string{"x86_64", "i386", "aarch64", "armv7", "riscv64"} {
		d.Run("clang --target=" + target + "-linux -w -mno-relax -fPIC -c a.c; ld.lld -shared -o " + target + " a.o")
		f := d.Open(target)
		plt := slices.IndexFunc(f.ELF.Sections, func(s *elf.Section) bool { return IsRelocations(s) && strings.HasSuffix(s.Name, ".plt") })
		relocations, err := Relocations(f, f.ELF.Sections[plt])
		testenv.Check(t, err)
		stubs, err := Stubs(f)
		testenv.Check(t, err)
		var got, want []uint64
		for r := range relocations {
			want = append(want, r.At)
		}
		for _, stub := range stubs {
			got = append(got, stub.Slot)
		}
		testenv.Equal(t, target, got, want)
	}
}

func TestA32BitProgramGetsTheSecondLinkerOfA64BitFreeBSD(t *testing.T) {
	d := elftest.New(t, map[string]string{"a.c": "void _start(void) {}"}, "clang", "ld.lld")
	for target, want := range map[string]string{"i386": "/libexec/ld-elf32.so.1", "x86_64": "/libexec/ld-elf.so.1"} {
		d.Run("clang --target=" + target + "-freebsd -fPIC -c a.c; ld.lld -pie --dynamic-linker=/libexec/ld-elf.so.1 -o " + target + " a.o")
		f := d.Open(target).ELF
		testenv.Equal(t, target, []string{FreeBSDLinker(f, true), FreeBSDLinker(f, false)}, []string{want, "/libexec/ld-elf.so.1"})
	}
	for _, is64Bit := range []bool{false, true} {
		unknown := UnknownLinker("/bin/sh", is64Bit)
		testenv.Equal(t, "stand-in", fmt.Sprint(ProgramOf(unknown.Path, unknown.File)), fmt.Sprint("/bin/sh", is64Bit, true))
	}
}
