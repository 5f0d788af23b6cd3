package locate

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// mapped returns what perf would record of a mapping of the file at path.
func mapped(t *testing.T, path string) image.Identity {
	t.Helper()
	var stat unix.Stat_t
	testenv.Check(t, unix.Stat(path, &stat))
	return image.Identity{Path: path, Major: unix.Major(stat.Dev), Minor: unix.Minor(stat.Dev), Inode: stat.Ino}
}

func TestThisMachinesFilesNameAnotherHostsLogOnlyByBuildID(t *testing.T) {
	dir := t.TempDir()
	app := testenv.WriteFile(t, dir, "app", build(t, idA))
	bare, same := image.Identity{Path: app}, mapped(t, app)
	replaced, deleted := same, same
	replaced.Inode++
	deleted.Deleted = true
	for name, c := range map[string]struct {
		host, sysroot     string
		identity, program image.Identity
		want              string
	}{
		"this host":                        {host: "here", identity: bare, want: "unverified app"},
		"this host, a replaced file":       {host: "here", identity: replaced, want: "mismatch"},
		"this host, a deleted file":        {host: "here", identity: deleted, want: "mismatch"},
		"another host":                     {host: "web1", identity: bare, want: "missing"},
		"another host with the same inode": {host: "web1", identity: same, program: same, want: "missing"},
		"another host with the build ID":   {host: "web1", identity: image.Identity{Path: app, BuildID: idA}, want: "verified app"},
		"another host with another ID":     {host: "web1", identity: image.Identity{Path: app, BuildID: idB}, want: "mismatch"},
		"another host that is alike":       {host: "web1", sysroot: "/", identity: replaced, want: "unverified app"},
		"no host":                          {identity: bare, want: "missing"},
		"localhost":                        {host: "localhost", identity: bare, want: "missing"},
		"no host, another inode":           {identity: replaced, want: "missing"},
		"no host, the very file":           {identity: same, want: "unverified app"},
		"no host, the very program":        {identity: bare, program: same, want: "unverified app"},
		"no host, a replaced library":      {identity: replaced, program: same, want: "mismatch"},
	} {
		l := newLocator(t, Options{Sysroot: c.sysroot})
		found := l.Find(t.Context(), Request{Identity: c.identity, Origin: Origin{System: "linux", Host: c.host, Program: c.program}})
		testenv.Equal(t, name, outcome(l, found, dir), c.want)
		testenv.Equal(t, name+": a warning", hasWarning[*OtherHostError](found), c.want == "missing")
	}
}

func TestThisMachinesJITFilesAreNotThoseOfAnotherHost(t *testing.T) {
	dump := testenv.WriteFile(t, t.TempDir(), "jit-7.dump", nil)
	for _, c := range []struct{ host, sysroot, want string }{{"here", "", dump}, {"web1", "", ""}, {"", "", ""}, {"web1", "/", dump}} {
		request := Request{Identity: image.Identity{Kind: image.JIT, PID: 7}, Origin: Origin{System: "linux", Host: c.host}, JITDump: dump}
		found := newLocator(t, Options{Sysroot: c.sysroot}).Find(t.Context(), request)
		testenv.Equal(t, fmt.Sprint(c), found.JIT, c.want)
		testenv.Equal(t, "a warning", hasWarning[*OtherHostError](found), c.want == "")
	}
}

func TestThisMachinesVDSONamesOnlyItsOwnKernel(t *testing.T) {
	l := newLocator(t, Options{hostRoot: mockHost(t)})
	if _, err := l.ownVDSO(); err != nil {
		t.Skip("no vdso:", err)
	}
	for want, origin := range map[string]Origin{
		"verified":   {Host: "web1", KernelID: "0a0b0c0d"},
		"unverified": {Host: "here", Release: "6.1.0"},
		"missing":    {Host: "web1", Release: "6.1.0", KernelRef: "_text", KernelRefAddr: 0xffffffff9a000000},
	} {
		origin.System = "linux"
		found := l.Find(t.Context(), Request{Identity: image.Identity{Kind: image.VDSO, Path: "[vdso]"}, Origin: origin})
		testenv.Equal(t, "status", found.Status.String(), want)
	}
}

// perf reads the header's IDs after the run, from the host's file at each path.
func TestAHeadersIDThatIsOfTheHostsFileProvesNothing(t *testing.T) {
	dir := t.TempDir()
	app := testenv.WriteFile(t, dir, "app", build(t, idA))
	inContainer := testenv.WriteFile(t, dir, filepath.Join("root", app), build(t, idB))
	request := Request{Identity: mapped(t, inContainer), Origin: thisHost, TableIDs: []string{idA}}
	request.Path = app

	found := newLocator(t, Options{}).Find(t.Context(), request)
	testenv.Equal(t, "without the container", fmt.Sprint(found.Status, found.Warnings), fmt.Sprint("unverified ", []error{ErrMappedAnotherFile}))
	found = newLocator(t, Options{Sysroot: dir + "/root"}).Find(t.Context(), request)
	testenv.Equal(t, "with it", []string{found.Status.String(), found.Image, found.BuildID}, []string{"unverified", inContainer, idB})
}

func TestAProcessIsKnownByItsMappingsAndNotItsPID(t *testing.T) {
	first := readMaps("/proc/self/maps")[0]
	self := Process{PID: int32(os.Getpid()), Landmarks: []Landmark{{first.path, first.start}}}
	testenv.Equal(t, "this process", self.isRunning(), true)
	testenv.Equal(t, "its own pid", self.ownPID(), self.PID)
	self.Landmarks[0].Path += ".old"
	testenv.Equal(t, "an earlier one with its pid", self.isRunning(), false)
}
