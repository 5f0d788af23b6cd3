package cli

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// These are the promises of docs/limits.md, each tried on every command.

// walk returns the files, or the folders, under dir.
func (s scene) walk(dir string, folders bool) (paths []string) {
	testenv.Check(s, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() == folders {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func (s scene) write(name, text string) { testenv.WriteFile(s, ".", name, []byte(text)) }

func TestNoCommandTouchesTheUsersFiles(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		var mine []string
		for _, dir := range append(s.walk(".", true), "nights/tmp", "mirror/tmp") {
			if !strings.HasPrefix(dir, "inbox") {
				mine = append(mine, dir+"/notes.txt", dir+"/mine/app.gmon", dir+"/.mkgmon-tmp-mine/a")
			}
		}
		for _, name := range mine {
			s.write(name, name)
		}
		s.succeed(c.line())
		if c.has("force") && c.readsSource() {
			s.succeed(c.line() + " -o p")
		}
		for _, name := range mine {
			testenv.Equal(s, name, string(testenv.ReadFile(s, name)), name)
		}
	})
}

func TestAFolderOfTheUsersBecomesNeitherProfileNorArchive(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		for _, mine := range []string{"a/tmp/notes", "b/lock", "c/entries/notes", "d/manifest.json", "e/data/index"} {
			s.write(mine, "mine")
			for flag, takesFolder := range map[string]bool{"archive": c.has("archive"), "to": c.has("to"), "output": c.has("force")} {
				if takesFolder {
					s.refuses(c.line() + " --" + flag + " " + mine[:1])
				}
			}
		}
	})
}

func TestNoOutputReplacesAnInputOrAStoredFile(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		s.write("kallsyms", "ffffffff81000000 T _text\n")
		testenv.Check(s, os.Symlink("p/manifest.json", "link"))
		victims := slices.Concat(s.walk("p", false), s.walk("nights/entries", false), s.walk("nights/objects", false)[:1],
			[]string{"link", "demo", "perf.data", "nights/archive.json", "nights/entries/new.json"})
		for _, flag := range c.fileOutputs() {
			for _, victim := range victims {
				s.refuses(c.line() + " --" + flag + " " + victim)
			}
			if c.has("kallsyms") {
				s.refuses(c.line() + " --kallsyms kallsyms --" + flag + " ./kallsyms")
				s.refuses(c.line() + " --jit-map 7=kallsyms --" + flag + " ./kallsyms")
			}
		}
		if c.has("force") {
			s.refuses(c.line() + " -o nights/objects/new")
		}
	})
}

func TestInputsAreComparedAsFilesAndMayBeStreams(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		if !c.readsSource() {
			return
		}
		s.write("log", "not recognised by its content")
		testenv.Check(s, os.Link("log", "other-name"))
		log, err := os.OpenFile("log", os.O_RDWR, 0)
		testenv.Check(s, err)
		defer log.Close()
		for _, flag := range c.fileOutputs() {
			testenv.Contains(s, s.run(c.reading("log")+" --"+flag+" other-name").stderr, "would replace the input")
			testenv.Contains(s, s.runWith(c.reading("-")+" --"+flag+" log", log, io.Discard).stderr, "would replace the input")
		}
		testenv.Contains(s, s.runWith(c.reading("log"), nil, log).stderr, "standard output is one of the inputs")
	})
}

// result is all that a successful command made: what it printed, and the profile out.
func (s scene) result(o outcome) string {
	all := o.stdout
	for _, name := range s.walk("out", false) {
		all += name + string(testenv.ReadFile(s, name))
	}
	return all
}

func TestAReaderSeesOneVersionOfAProfile(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		if !c.readsSource() {
			return
		}
		versions := []string{"convert -q -f -o p perf.data --search demo", "convert -q -f -o p perf.data perf.data --search demo"}
		var right []string
		for _, version := range versions {
			s.succeed(version)
			right = append(right, s.result(s.succeed(c.line())))
		}
		var replacing sync.WaitGroup
		var isDone atomic.Bool
		replacing.Go(func() {
			defer isDone.Store(true)
			for i := range 4 {
				s.run(versions[i%2])
			}
		})
		for !isDone.Load() {
			if o := s.run(c.line()); o.status != statusFailed && !slices.Contains(right, s.result(o)) {
				s.Errorf("status %d, and the result of neither version", o.status)
			}
		}
		replacing.Wait()
	})
}

func TestNoChangedFileGivesOtherResultsInSilence(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		var stored []string
		switch {
		case c.readsSource():
			stored = s.walk("p", false)
		case c.has("archive") && !c.has("dry-run"):
			stored = s.walk("nights", false)
		default:
			return
		}
		s.succeed(c.line())
		intact := s.succeed(c.line())
		want := s.result(intact)
		for _, name := range stored {
			sound := testenv.ReadFile(s, name)
			if len(sound) == 0 {
				continue
			}
			changed := slices.Clone(sound)
			at := strings.Index(string(sound), "insertion_sort")
			if at < 0 {
				at = len(sound) * 2 / 3
			}
			changed[at] ^= 1
			s.write(name, string(changed))
			if o := s.run(c.line()); o.status == statusDone && o.stderr == intact.stderr && s.result(o) != want {
				s.Errorf("a changed %s went unnoticed", name)
			}
			s.write(name, string(sound))
		}
	})
}

func TestWhatIsPrivateStaysSo(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	forEveryCommand(t, func(s scene, c call) {
		line := c.line()
		for _, flag := range c.fileOutputs() {
			s.write(flag, "")
			line += " --" + flag + " " + flag
		}
		modes := make(map[string]fs.FileMode)
		for mode, isFolder := range map[fs.FileMode]bool{0o600: false, 0o700: true} {
			for _, path := range s.walk(".", isFolder) {
				modes[path] = mode
				testenv.Check(s, os.Chmod(path, mode))
			}
		}
		s.succeed(line)
		for _, path := range slices.Concat(slices.Collect(maps.Keys(modes)), s.walk("out", false)) {
			if info, err := os.Stat(path); err == nil && info.Mode()&0o077 != 0 {
				s.Errorf("%s is now %v", path, info.Mode())
			}
		}
	})
}

func TestAnOutputThatCannotBeWrittenChangesNothing(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		for _, flag := range c.fileOutputs() {
			s.refuses(c.line() + " --" + flag + " demo.c/file")
		}
		if c.has("map-file") {
			s.refuses(c.line() + " -o new --map-file new/manifest.json")
			s.succeed(c.line() + " -o new --map-file new/maps/map")
			s.succeed(c.line() + " -o new --map-file new/maps/map")
		}
	})
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestTheStatusIsTheSameWhenNobodyReads(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		testenv.Equal(s, "status", s.runWith(c.line(), nil, closedPipe{}).status, statusDone)
		s.write("junk", strings.Repeat("not a log\n", 20))
		s.write("inbox/web2/perf.data", strings.Repeat("not a log\n", 20))
		s.write("nights/entries/0123456789abcdef.json", "{")
		for _, line := range []string{c.reading("junk"), c.reading("p junk")} {
			testenv.Equal(s, line, s.runWith(line, nil, closedPipe{}).status, s.run(line).status)
		}
	})
}

func TestNoCommandWaitsForALockOnAFolder(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		for _, dir := range s.walk(".", true) {
			held, err := os.Open(dir)
			testenv.Check(s, err)
			defer held.Close()
			testenv.Check(s, unix.Flock(int(held.Fd()), unix.LOCK_EX))
		}
		line := c.line()
		for _, flag := range c.fileOutputs() {
			line += " --" + flag + " " + flag
		}
		s.succeed(line)
	})
}

func TestAURLNeverBecomesAFolder(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		for _, flag := range []string{"archive", "to", "output", "map-file"} {
			if c.has(flag) {
				s.refuses(c.line() + " --" + flag + " gs://bucket/prefix")
			}
		}
	})
}
