package locate

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// Two build IDs, and the name that tests give this machine.
var (
	idA, idB = strings.Repeat("aa", 20), strings.Repeat("bb", 20)
	thisHost = Origin{System: "linux", Host: "here"}
)

// build returns the bundled program with another build ID.
func build(t *testing.T, id string) []byte {
	t.Helper()
	demo := testenv.Testdata("demo", "demo")
	old, _ := hex.DecodeString(buildIDOf(demo))
	raw, err := hex.DecodeString(id)
	testenv.Check(t, err)
	return bytes.Replace(testenv.ReadFile(t, demo), old, raw, 1)
}

func newLocator(t *testing.T, options Options) *Locator {
	t.Helper()
	l, err := New(t.Context(), options)
	testenv.Check(t, err)
	l.hostname = thisHost.Host
	t.Cleanup(l.Close)
	return l
}

// outcome is the status, and then the image's file as a path in dir.
func outcome(l *Locator, found Found, dir string) string {
	return strings.TrimSpace(fmt.Sprint(found.Status, " ", strings.TrimPrefix(l.NameOf(found.Image), dir+"/")))
}

func hasWarning[E error](found Found) bool {
	_, ok := errors.AsType[E](errors.Join(found.Warnings...))
	return ok
}

func TestAFileIsTakenOnlyWithTheRecordedBuildID(t *testing.T) {
	for _, place := range []string{
		"app", "search/app", "cache/.build-id/aa/" + idA[2:] + "/elf", "cache/.build-id/aa/" + idA[2:],
		"root/DIR/app", "root/usr/lib/debug/.build-id/aa/" + idA[2:] + ".debug",
	} {
		for id, want := range map[string]string{idA: "verified PLACE", idB: "mismatch"} {
			dir := t.TempDir()
			place := filepath.Clean(strings.Replace(place, "DIR", dir, 1))
			testenv.WriteFile(t, dir, "search/README", nil)
			testenv.WriteFile(t, dir, place, build(t, id))
			options := Options{Search: []string{dir + "/search"}, BuildIDDir: dir + "/cache"}
			if strings.HasPrefix(place, "root/") {
				options.Sysroot = dir + "/root"
			}
			l := newLocator(t, options)
			for _, request := range []Request{
				{Identity: image.Identity{Path: dir + "/app", BuildID: idA}, Origin: thisHost},
				{Identity: image.Identity{Path: dir + "/app"}, Origin: thisHost, TableIDs: []string{idA}},
				{Identity: image.Identity{Path: dir + "/app", BuildID: idA}, Origin: thisHost, TableIDs: []string{idB}},
			} {
				found := l.Find(t.Context(), request)
				testenv.Equal(t, place, outcome(l, found, dir), strings.Replace(want, "PLACE", place, 1))
				testenv.Equal(t, "build ID", found.BuildID, idA)
			}
		}
	}
}

func TestSearchFoldersGoByIDAndThenByTheClosestPath(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "v1/bin/app", build(t, idA))
	testenv.WriteFile(t, dir, "v2/bin/app", build(t, idB))
	l := newLocator(t, Options{Search: []string{dir}})
	for _, c := range []struct{ path, id, want string }{
		{"/opt/renamed", idB, "verified v2/bin/app"},
		{"/opt/v1/bin/app", "", "unverified v1/bin/app"},
		{"/opt/bin/app", "", "missing"},
	} {
		found := l.Find(t.Context(), Request{Identity: image.Identity{Path: c.path, BuildID: c.id}, Origin: thisHost})
		testenv.Equal(t, c.path, outcome(l, found, dir), c.want)
		testenv.Equal(t, "ambiguous", hasWarning[*AmbiguityError](found), c.want == "missing")
	}
}

func TestASharedFolderIsReadOnceAndWithoutItsLogs(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "app", build(t, idA))
	testenv.WriteFile(t, dir, "perf.data", build(t, idB))
	folders := Folders{Skip: func(name string) bool { return name == "perf.data" }}
	find := func(id string) string {
		l := newLocator(t, Options{Folders: []*Folder{folders.Get(dir)}})
		return outcome(l, l.Find(t.Context(), Request{Identity: image.Identity{Path: "/opt/renamed", BuildID: id}}), dir)
	}
	testenv.Equal(t, "the first locator", find(idA), "verified app")
	testenv.WriteFile(t, dir, "late", build(t, idB))
	testenv.Equal(t, "the next ones", []string{find(idA), find(idB)}, []string{"verified app", "missing"})
}

func TestATarballIsSearchedUnderItsMembersNames(t *testing.T) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	members, program := tar.NewWriter(compressor), build(t, idA)
	testenv.Check(t, members.WriteHeader(&tar.Header{Name: "../../usr/bin/app/elf", Size: int64(len(program))}))
	_, err := members.Write(program)
	testenv.Check(t, errors.Join(err, members.Close(), compressor.Close()))
	dir := t.TempDir()
	request := Request{Identity: image.Identity{Path: "/app", BuildID: idA}, Origin: thisHost}

	l := newLocator(t, Options{Search: []string{testenv.WriteFile(t, dir, "symbols.tgz", packed.Bytes())}})
	testenv.Equal(t, "whole", outcome(l, l.Find(t.Context(), request), dir), "verified symbols.tgz:../../usr/bin/app/elf")

	l = newLocator(t, Options{Search: []string{testenv.WriteFile(t, dir, "cut.tgz", packed.Bytes()[:packed.Len()/2])}})
	testenv.Contains(t, fmt.Sprint(l.Find(t.Context(), request).Warnings), "cut.tgz: not an ELF file or a whole tarball")
}

func TestNothingLeadsOutOfASysroot(t *testing.T) {
	dir := t.TempDir()
	outside := testenv.WriteFile(t, dir, "outside", build(t, idA))
	testenv.WriteFile(t, dir, "root/real", build(t, idA))
	testenv.Check(t, errors.Join(os.Symlink(outside, dir+"/root/escape"), os.Symlink("/real", dir+"/root/link")))
	l := newLocator(t, Options{Sysroot: dir + "/root"})
	for path, want := range map[string]string{"/../outside": "missing", "/escape": "missing", outside: "missing", "/link": "unverified root/real"} {
		testenv.Equal(t, path, outcome(l, l.Find(t.Context(), Request{Identity: image.Identity{Path: path}, Origin: thisHost}), dir), want)
	}
}

func TestAnUnusableFileIsAWarning(t *testing.T) {
	for want, content := range map[string][]byte{"a.out file": {0x0b, 0x01, 0x86, 0}, "ELF": []byte("#!/bin/sh\n"), "built for EM_X86_64": build(t, idA)} {
		path := testenv.WriteFile(t, t.TempDir(), "app", content)
		origin := thisHost
		origin.Arch = "aarch64"
		found := newLocator(t, Options{}).Find(t.Context(), Request{Identity: image.Identity{Path: path}, Origin: origin})
		testenv.Contains(t, fmt.Sprint(found.Warnings), path, want)
		testenv.Equal(t, "files", found.All(), nil)
	}
}

func TestAPlaceThatIsNotThereIsAnError(t *testing.T) {
	file := testenv.WriteFile(t, t.TempDir(), "file", nil)
	for want, options := range map[string]Options{
		file + " is not a directory":         {Sysroot: file},
		"/absent: no such file or directory": {Search: []string{"/absent"}},
		"/kernel: no such file or directory": {Kernel: "/kernel"},
		"/map: no such file or directory":    {JITMaps: map[int32]string{7: "/map"}},
	} {
		_, err := New(t.Context(), options)
		testenv.Equal(t, "error", fmt.Sprint(err), want)
	}
}

func TestPerfsSpellingsOfABuildIDAreEqual(t *testing.T) {
	md5 := strings.Repeat("c1", 16)
	testenv.Equal(t, "padded", idKey(md5+"00000000"), idKey(md5))
	testenv.Equal(t, "cut to 20 bytes", idKey(idA+"1234"), idKey(idA))
	testenv.Equal(t, "unpadded", []string{unpadded(md5 + "00000000"), unpadded(idA)}, []string{md5, idA})
}

func TestSplitDebugFilesAreListedNearestFirst(t *testing.T) {
	dir := t.TempDir()
	var paths []string
	for _, name := range []string{"search/obj/a.dwo", "search/misc/a.dwo", "root/build/obj/a.dwo", "root/bin/app.dwp", "root/usr/lib/debug/bin/app.dwp"} {
		paths = append(paths, testenv.WriteFile(t, dir, name, nil))
	}
	supplement := testenv.WriteFile(t, dir, "search/renamed", build(t, idB))
	testenv.WriteFile(t, dir, "root/bin/app", build(t, idA))
	l := newLocator(t, Options{Sysroot: dir + "/root", Search: []string{dir + "/search"}})
	request := Request{Identity: image.Identity{Path: "/bin/app"}, Origin: thisHost}
	parts := l.Parts(t.Context(), request, l.Find(t.Context(), request).Files)
	testenv.Equal(t, ".dwo", parts.SplitFiles("/build/obj/a.dwo"), paths[:3])
	testenv.Equal(t, ".dwp", parts.Packages(), paths[3:])
	testenv.Equal(t, "dwz", slices.Collect(parts.Supplements("../.dwz/common", idB)), []string{supplement})
}
