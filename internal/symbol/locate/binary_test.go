package locate

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/elftest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

var program = map[string]string{"a.c": "static void local(void) {} void api(void) { local(); }"}

// parts is the base names of the files for code, symbols and lines.
func parts(found Found) string {
	return fmt.Sprintln(filepath.Base(found.Image), filepath.Base(found.Symbols), filepath.Base(found.DWARF))
}

func TestWithoutABuildIDOnlyTheChecksumProvesADebugLink(t *testing.T) {
	d := elftest.New(t, program, "gcc", "objcopy")
	d.Run("gcc -g -shared -nostdlib -Wl,--build-id=none -o debug a.c; objcopy -S --add-gnu-debuglink=debug debug app")
	for _, c := range []struct{ change, want string }{{"", "app debug debug\n"}, {"echo >>debug", "app . .\n"}} {
		d.Run(c.change)
		found := newLocator(t, Options{Sysroot: d.Path}).Find(t.Context(), Request{Identity: image.Identity{Path: "/app"}, Origin: thisHost})
		testenv.Equal(t, "files", parts(found), c.want)
		testenv.Equal(t, "a warning", hasWarning[*ChecksumError](found), c.change != "")
	}
}

func TestEachPartComesFromTheFileOfThatBuildThatHasMostOfIt(t *testing.T) {
	d := elftest.New(t, program, "gcc", "objcopy")
	d.Run(`gcc -g -shared -nostdlib -Wl,--build-id=0x` + idA + ` -o whole a.c; gcc -g -shared -nostdlib -Wl,--build-id=0x` + idB + ` -o other a.c
		objcopy --only-keep-debug whole debug; objcopy -x -g whole globals; objcopy -S whole app`)
	for _, c := range []struct {
		id     string
		search []string
		want   string
	}{
		{idA, []string{"debug", "app"}, "app debug debug\n"},
		{idA, []string{"globals", "debug"}, "globals debug debug\n"},
		{idA, []string{"debug", "globals"}, "globals debug debug\n"},
		{"", []string{"other", "debug"}, "app debug debug\n"}, // the file at the recorded path gives the ID
		{"", []string{"other"}, "app . .\n"},
	} {
		options := Options{Sysroot: d.Path}
		for _, name := range c.search {
			options.Search = append(options.Search, filepath.Join(d.Path, name))
		}
		found := newLocator(t, options).Find(t.Context(), Request{Identity: image.Identity{Path: "/app", BuildID: c.id}, Origin: thisHost})
		testenv.Equal(t, fmt.Sprint(c.search), parts(found), c.want)
	}
}

func TestACopyIsNotTakenForAPathThatHadSeveralBuilds(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "app", build(t, idA))
	l := newLocator(t, Options{Search: []string{dir}})
	found := l.Find(t.Context(), Request{Identity: image.Identity{Path: "/gone/app", Inode: 7}, Origin: thisHost, TableIDs: []string{idA, idB}})
	testenv.Equal(t, "outcome", outcome(l, found, dir), "mismatch")
}

func TestOnlyTheUsersCopyStandsInForAFileThatWasReplaced(t *testing.T) {
	dir := t.TempDir()
	request := Request{Identity: image.Identity{Path: testenv.WriteFile(t, dir, "app", build(t, idB))}, Origin: thisHost, SuppliedOnly: true}
	testenv.WriteFile(t, dir, "old/app", build(t, idA))
	for want, options := range map[string]Options{"missing": {}, "unverified old/app": {Search: []string{dir + "/old"}}} {
		l := newLocator(t, options)
		testenv.Equal(t, "outcome", outcome(l, l.Find(t.Context(), request), dir), want)
	}
}
