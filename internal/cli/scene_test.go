package cli

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// invocations has arguments with which each command does its work in a scene.
// SOURCE is the log or profile that it reads.
var invocations = map[string]string{
	"convert":         "perf.data -o out --force",
	"report":          "SOURCE --by line --format json",
	"annotate":        "SOURCE insertion_sort",
	"export":          "SOURCE --format folded",
	"symbolize":       "SOURCE -o out --force",
	"merge":           "SOURCE perf.data -o out --force",
	"diff":            "SOURCE perf.data --format json",
	"pack":            "SOURCE -o night.tar.zst",
	"dump":            "perf.data",
	"archive add":     "-a nights SOURCE --date 2026-03-09",
	"archive list":    "-a nights",
	"archive extract": "-a nights --date 2026-03-02 -o out --force",
	"archive trend":   "-a nights --format json",
	"archive publish": "-a nights -o site",
	"archive accept":  "-a nights --reason known --all",
	"archive pin":     "-a nights --date 2026-03-01",
	"archive prune":   "-a nights --keep-daily 1",
	"archive verify":  "-a nights",
	"archive remove":  "-a nights --date 2026-03-01",
	"archive copy":    "-a nights --to mirror",
	"archive ingest":  "-a nights inbox",
}

// A scene is a user's folder, and the current one. It has a log, its program,
// the profiles p and out, the archives nights and mirror, and an inbox.
type scene struct{ *testing.T }

func emptyScene(t *testing.T) scene {
	t.Chdir(t.TempDir())
	t.Setenv("MKGMON_ARCHIVE", "")
	return scene{t}
}

// stageScene returns the folder of a scene, for enterScene to copy.
func stageScene(t *testing.T) string {
	s := emptyScene(t)
	testenv.Check(t, os.CopyFS(".", os.DirFS(testenv.Testdata("demo"))))
	testenv.Check(t, os.CopyFS("inbox/web1", os.DirFS(testenv.Testdata("demo"))))
	s.succeed("convert --search demo -o p perf.data")
	s.succeed("convert --no-stacks -o out perf.data")
	s.succeed("archive add -a nights --date 2026-03-01 p")
	s.succeed("archive add -a nights --date 2026-03-02 p")
	nights, err := archive.Open(t.Context(), "nights", archive.Amending)
	testenv.Check(t, err)
	defer nights.Close()
	second := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC) // two nights have no regression, but accept can be repeated
	testenv.Check(t, nights.Accept(t.Context(), archive.Acceptance{Event: s.column("report p", "event")[0], Date: second, Through: second, Reason: "known"}))
	s.succeed("archive add -a mirror --date 2026-03-01 p")
	dir, err := os.Getwd()
	testenv.Check(t, err)
	return dir
}

func enterScene(t *testing.T, staged string) scene {
	s := emptyScene(t)
	testenv.Check(t, os.CopyFS(".", os.DirFS(staged)))
	return s
}

// An outcome is what a user sees of a command.
type outcome struct {
	status         int
	stdout, stderr string
}

func (s scene) run(line string) outcome {
	var stdout strings.Builder
	o := s.runWith(line, strings.NewReader(""), &stdout)
	o.stdout = stdout.String()
	return o
}

func (s scene) runWith(line string, stdin io.Reader, stdout io.Writer) outcome {
	var stderr strings.Builder
	status := Run(s.Context(), strings.Fields(line), stdin, stdout, &stderr)
	return outcome{status: status, stderr: stderr.String()}
}

func (s scene) succeed(line string) outcome {
	s.Helper()
	o := s.run(line)
	if o.status != statusDone {
		s.Fatalf("%s: status %d\n%s", line, o.status, o.stderr)
	}
	return o
}

func (s scene) files() map[string]string {
	dir, err := os.Getwd()
	testenv.Check(s, err)
	return testenv.Tree(s, dir)
}

// changesNothing reports every file that do adds, removes or changes.
func (s scene) changesNothing(what string, do func()) {
	s.Helper()
	before := s.files()
	do()
	after := s.files()
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		was, existed := before[name]
		if now, exists := after[name]; now != was || exists != existed {
			s.Fatalf("%s changed %s", what, name)
		}
	}
}

// refuses checks that a command fails in one line, and changes nothing.
func (s scene) refuses(line string) {
	s.Helper()
	s.changesNothing(line, func() {
		o := s.run(line + " -q")
		if o.status != statusFailed && o.status != statusUsage || strings.Count(o.stderr, "\n") != 1 {
			s.Errorf("%s: status %d\n%s", line, o.status, o.stderr)
		}
	})
}

// A call is a command, with the arguments from invocations.
type call struct {
	*command
	template string
}

func (c call) line() string                 { return c.reading("p") }
func (c call) reading(source string) string { return strings.Replace(c.template, "SOURCE", source, 1) }
func (c call) readsSource() bool            { return strings.Contains(c.template, "SOURCE") }

func (c call) has(flag string) bool {
	return slices.ContainsFunc(c.Flags, func(p param) bool { return p.name == flag })
}

// fileOutputs returns the flags that name a file to write.
func (c call) fileOutputs() (names []string) {
	for _, p := range c.Flags {
		if p.access == writesFile {
			names = append(names, p.name)
		}
	}
	return names
}

// leafCommands returns the commands that do work, by the words that name them.
func leafCommands() map[string]*command {
	leaves := make(map[string]*command)
	for _, c := range commands() {
		if c.Action != nil {
			leaves[c.Name] = c
		}
		for _, sub := range c.Subcommands {
			leaves[c.Name+" "+sub.Name] = sub
		}
	}
	return leaves
}

// forEveryCommand runs test for each command that the program has, in a scene of its own.
func forEveryCommand(t *testing.T, test func(scene, call)) {
	staged := stageScene(t)
	for path, command := range leafCommands() {
		t.Run(path, func(t *testing.T) {
			if invocations[path] == "" {
				t.Fatal("add the command to invocations, so that it is held to the promises")
			}
			test(enterScene(t, staged), call{command, path + " " + invocations[path]})
		})
	}
}

// Run runs one command line, given without the program's name, and returns
// its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, changes := archive.CountChanges(ctx)
	return runCommandLine(ctx, changes, args, stdin, stdout, stderr)
}
