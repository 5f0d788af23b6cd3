package symbol_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/elftest"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestSymbolizeKeepsTheBetterTable(t *testing.T) {
	for _, buildID := range []string{"sha1", "none"} {
		dir := t.TempDir()
		testenv.WriteFile(t, dir, "a.c", []byte("static void hot(void) {} static void cold(void) {} static void idle(void) {} void api(void) { hot(); cold(); idle(); }"))
		testenv.Run(t, dir, "bash", "-ec", `mkdir whole fewer hotless; gcc -shared -nostdlib -fPIC -Wl,--build-id=`+buildID+` -o whole/app a.c
			objcopy -N cold -N idle whole/app fewer/app; objcopy -N hot whole/app hotless/app`)
		in := func(folder string) locate.Options { return locate.Options{Sysroot: filepath.Join(dir, folder)} }
		log := synth.NewPerf().Map(7, 1<<30, 1<<20, "/app").Sample(7, 1<<30+addressOf(t, dir+"/whole/app", "hot")).Bytes()
		profiles := make(map[string]*profile.Profile)
		for _, folder := range []string{"whole", "fewer", "hotless"} {
			profiles[folder] = convert(t, dir, log, in(folder))
		}
		for _, c := range []struct{ had, found, want string }{
			{"whole", "fewer", "whole"}, {"fewer", "whole", "whole"}, // more functions
			{"fewer", "hotless", "fewer"}, {"hotless", "fewer", "fewer"}, // fewer, but among them the sampled one
		} {
			p := symbolize(t, profiles[c.had], in(c.found))
			testenv.Equal(t, fmt.Sprint(buildID, c), functions(p), []string{"/app hot"})
			testenv.Equal(t, fmt.Sprint(buildID, c), p.Images[0].FuncCount, profiles[c.want].Images[0].FuncCount)
		}
	}
}

func TestSymbolizeLeavesNamesThatHaveNoAddresses(t *testing.T) {
	dir := t.TempDir()
	testenv.Run(t, dir, "bash", "-ec", `mkdir bin; echo 'void other(void) {}' | gcc -shared -xc -o bin/app -`)
	p := symbolize(t, profiletest.Names(t, "main;work"), locate.Options{Sysroot: dir})
	testenv.Equal(t, "stacks", profiletest.Folded(t, p), map[string]uint64{"main;work": 1})
}

// The profile keeps the ID of the file that was found, which that file then matches.
func TestSymbolizeVerifiesOnlyByTheIDThatTheLogHad(t *testing.T) {
	places := locate.Options{Sysroot: testenv.Testdata("demo")}
	mapping := synth.Mapping{PID: 7, Start: 0x10000, Len: 0x4000, Path: "/demo"}
	log := func() []byte { return synth.NewPerf().Add(mapping).Sample(7, mapping.Start).Bytes() }
	img := symbolize(t, convert(t, t.TempDir(), log(), places), places).Images[0]
	testenv.Equal(t, "without an ID", img.Status, profile.Unverified)

	mapping.BuildID = img.BuildID
	img = symbolize(t, convert(t, t.TempDir(), log(), locate.Options{}), places).Images[0]
	testenv.Equal(t, "with one", img.Status, profile.Verified)
}

func TestWithoutABuildIDSymbolizeRefusesAFileThatContradictsTheNames(t *testing.T) {
	d := elftest.New(t, map[string]string{"a.c": "static void cold(void) { __asm__(PAD); } void hot(void) { __asm__(REST); }"}, "gcc", "objcopy")
	d.Run(`mkdir had same moved; build() { gcc -shared -nostdlib -Wl,--build-id=none -DPAD="\".zero $2\"" -DREST="\".zero $3\"" -o $1/app a.c; }
		build same 32 16; build moved 16 32; objcopy -N cold same/app had/app`)
	in := func(folder string) locate.Options { return locate.Options{Sysroot: filepath.Join(d.Path, folder)} }
	log := synth.NewPerf().Map(7, 1<<30, 1<<20, "/app").Sample(7, 1<<30+addressOf(t, d.Path+"/had/app", "hot")).Bytes()
	had := convert(t, d.Path, log, in("had"))
	for folder, gain := range map[string]int{"same": 1, "moved": 0} {
		testenv.Equal(t, folder, symbolize(t, had, in(folder)).Images[0].FuncCount, had.Images[0].FuncCount+gain)
	}
}
