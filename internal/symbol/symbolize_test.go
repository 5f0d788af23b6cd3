package symbol_test

import (
	"debug/elf"
	"path/filepath"
	"testing"

	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func convert(t *testing.T, dir string, log []byte, places locate.Options) *profile.Profile {
	t.Helper()
	result, err := collect.Logs(t.Context(), []string{testenv.WriteFile(t, dir, "log", log)}, collect.Options{Locate: places})
	testenv.Check(t, err)
	return result.Profile
}

func symbolize(t *testing.T, p *profile.Profile, places locate.Options) *profile.Profile {
	t.Helper()
	r, err := symbol.NewResolver(t.Context(), places)
	testenv.Check(t, err)
	defer r.Close()
	named, _, err := r.Symbolize(t.Context(), p, profile.DefaultStackBudget)
	testenv.Check(t, err)
	return named
}

func functions(p *profile.Profile) (all []string) {
	for _, f := range p.Functions {
		all = append(all, f.ImagePath()+" "+f.Name)
	}
	return all
}

func addressOf(t *testing.T, file, function string) uint64 {
	t.Helper()
	f, err := elf.Open(file)
	testenv.Check(t, err)
	defer f.Close()
	symbols, err := f.Symbols()
	testenv.Check(t, err)
	for _, s := range symbols {
		if s.Name == function {
			return s.Value
		}
	}
	t.Fatalf("%s has no %s", file, function)
	return 0
}

func TestAFreeBSDProgramGetsTheLinkerOfItsWidth(t *testing.T) {
	testenv.Need(t, "clang", "ld.lld")
	root := t.TempDir()
	testenv.Run(t, root, "bash", "-ec", `mkdir libexec
		build() { echo "void $3(void) {}" | clang --target=$1-freebsd -nostdlib -fuse-ld=lld -fPIC $4 -xc -o $2 -; }
		build x86_64 libexec/ld-elf.so.1 wide -shared; build i386 libexec/ld-elf32.so.1 narrow -shared
		for arch in x86_64 i386; do build $arch $arch _start "-pie -Wl,--dynamic-linker=/libexec/ld-elf.so.1"; done`)
	testenv.WriteFile(t, root, "alone/libexec/ld-elf.so.1", testenv.ReadFile(t, root, "libexec/ld-elf.so.1"))

	for _, c := range []struct{ program, linker, function string }{
		{"/x86_64", "/libexec/ld-elf.so.1", "wide"}, {"/i386", "/libexec/ld-elf32.so.1", "narrow"},
	} {
		const base = 0x20400000
		log := synth.NewPMC(pmcrecord.Format{Major: 10, WordSize: 8}).Exec(7, synth.Exec{Path: c.program, LinkerBias: base, Bias: 0x1021000}).
			Sample(7, base+addressOf(t, root+c.linker, c.function)).Bytes()
		want := []string{c.linker + " " + c.function}
		testenv.Equal(t, "converted", functions(convert(t, root, log, locate.Options{Sysroot: root})), want)

		early := convert(t, root, log, locate.Options{Sysroot: filepath.Join(root, "alone")})
		testenv.Equal(t, "without the program", functions(early), []string{"[" + c.program + " linker] [unknown]"})
		testenv.Equal(t, "symbolized", functions(symbolize(t, early, locate.Options{Sysroot: root})), want)
	}
}

func TestSymbolizeAddsInlinedCallsAndNeverTakesThemAway(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "a.c", []byte("volatile int sink;\nstatic void inner(void) { sink++; }\nvoid outer(void) { inner(); }"))
	testenv.Run(t, dir, "gcc", "-O2", "-g", "-gsplit-dwarf", "-fcf-protection=none", "-fPIC", "-c", "a.c")
	testenv.Run(t, dir, "bash", "-ec", "gcc -shared -Wl,--build-id=none -o app a.o; mkdir kept; mv a.dwo kept")
	app := filepath.Join(dir, "app")
	log := synth.NewPerf().Map(7, 1<<30, 1<<20, app).Sample(7, 1<<30+addressOf(t, app, "outer")).Bytes()

	p := convert(t, dir, log, locate.Options{})
	testenv.Equal(t, "without the .dwo", p.Locations[0].Lines[0].Inlined, "")
	for _, places := range []locate.Options{{Search: []string{filepath.Join(dir, "kept")}}, {}} {
		p = symbolize(t, p, places)
		testenv.Equal(t, "inlined", p.Locations[0].Lines[0].Inlined, "inner")
		testenv.Equal(t, "origin", p.Functions[0].Origin, profile.Origin{File: filepath.Join(dir, "a.c"), StartLine: 3})
	}
}

func TestGeneratedCodeIsNamedWhereverItLives(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "perf-7.map", []byte("1000 40 hot\n"))
	for _, memory := range []string{"//anon", "/memfd:doublemapper (deleted)", "[anon:dalvik-jit-code-cache]", "[anon_shmem:code]"} {
		log := synth.NewPerf().Add(synth.Mapping{PID: 7, Start: 0x1000, Len: 0x1000, FileOff: 0x8000, Path: memory}).Sample(7, 0x1010).Bytes()
		testenv.Equal(t, memory, functions(convert(t, dir, log, locate.Options{})), []string{"[jit-7] hot"})
	}
	program := synth.Mapping{PID: 7, Start: 0x1000, Len: 0x1000, Path: "/memfd:app (deleted)", BuildID: "abcd"}
	log := synth.NewPerf().Add(program).Sample(7, 0x1010).Bytes()
	testenv.Equal(t, "a program in a memfd", functions(convert(t, dir, log, locate.Options{})), []string{"/memfd:app [unknown]"})
}

func TestOverlapsInAMapAreReported(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "perf-7.map", []byte("1000 40 old\n1000 20 new\n"))
	log := synth.NewPerf().Map(7, 0x1000, 0x1000, "//anon").Sample(7, 0x1010).Sample(7, 0x1030).Bytes()
	result, err := collect.Logs(t.Context(), []string{testenv.WriteFile(t, dir, "log", log)}, collect.Options{})
	testenv.Check(t, err)
	testenv.Equal(t, "functions", functions(result.Profile), []string{"[jit-7] new", "[jit-7] old"})
	testenv.Equal(t, "warnings", result.Notes[0].Warnings, []error{&symbol.OverlapError{Path: filepath.Join(dir, "perf-7.map"), Functions: 1}})
}

func TestALeafOnARM64GetsItsCaller(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "a.c", []byte("void leaf(void) {} void middle(void) { leaf(); } void outer(void) { middle(); }"))
	testenv.Run(t, dir, "aarch64-linux-gnu-gcc", "-shared", "-o", "app", "a.c")
	app := filepath.Join(dir, "app")
	at := func(function string, offset uint64) uint64 { return 1<<30 + addressOf(t, app, function) + offset }
	log := synth.NewPerf(synth.Event{Name: "cycles", RegMask: 1 << 30, NoStackCopy: true}).Map(7, 1<<30, 1<<20, app).Take(synth.Sample{
		Mode: synth.User, PID: 7, PC: at("leaf", 0), Period: 1, Chain: []uint64{synth.UserFrames, at("leaf", 0), at("outer", 12)}, Regs: []uint64{at("middle", 12)},
	})
	log.Arch = "aarch64"
	p := convert(t, dir, log.Bytes(), locate.Options{})
	var stack []string
	testenv.Check(t, p.Events[0].EachStack(func(s profile.Stack) {
		for _, id := range s.Frames {
			stack = append(stack, p.Locations[id].Func.Name)
		}
	}))
	testenv.Equal(t, "stack", stack, []string{"outer", "middle", "leaf"})
}

func TestSymbolizeTakesThisMachinesFileForAnotherHostOnlyIfTold(t *testing.T) {
	demo := testenv.Testdata("demo", "demo")
	log := synth.NewPerf().Map(7, 0x10000, 0x4000, demo).Sample(7, 0x10000+addressOf(t, demo, "main")%0x1000)
	local := convert(t, t.TempDir(), log.Bytes(), locate.Options{Sysroot: t.TempDir()})
	testenv.Equal(t, "this host's", functions(symbolize(t, local, locate.Options{})), []string{demo + " main"})

	log.Host = "another-" + log.Host
	p := convert(t, t.TempDir(), log.Bytes(), locate.Options{})
	testenv.Equal(t, "converted", functions(p), []string{demo + " [unknown]"})
	testenv.Equal(t, "symbolized", functions(symbolize(t, p, locate.Options{})), []string{demo + " [unknown]"})
	testenv.Equal(t, "with / as the sysroot", functions(symbolize(t, p, locate.Options{Sysroot: "/"})), []string{demo + " main"})
}
