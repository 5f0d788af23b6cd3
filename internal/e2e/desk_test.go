package e2e

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/testkit/browser"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// binDir holds the mkgmon under test.
var binDir string

// build makes the program when a test first needs it.
var build = sync.OnceValue(func() error {
	if err := readSources(); err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", `go build -buildvcs=false -o "$0" ./cmd/mkgmon`, binDir)
	cmd.Dir = testenv.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

// readSources lists the source tree, only to tell Go's test cache that these
// tests depend on it. The cache sees what a test opens, but not what go build does.
func readSources() error {
	return filepath.WalkDir(testenv.Root(), func(path string, entry fs.DirEntry, err error) error {
		if entry != nil && entry.IsDir() && path != testenv.Root() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}

func TestMain(m *testing.M) {
	var err error
	binDir, err = os.MkdirTemp("", "mkgmon-e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	defer browser.Close()
	m.Run()
}

// A desk is a user's folder, which is also the home that mkgmon sees.
type desk struct {
	*testing.T
	dir string
}

func newDesk(t *testing.T) desk {
	t.Parallel()
	testenv.Check(t, build())
	dir, err := os.MkdirTemp("", "desk") // the name of a test can be too long for perf, and odd for a shell
	testenv.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	testenv.Check(t, err)
	return desk{t, dir}
}

func (d desk) path(name ...string) string { return filepath.Join(d.dir, filepath.Join(name...)) }

func (d desk) write(name string, data []byte) { testenv.WriteFile(d, d.dir, name, data) }

func (d desk) read(name string) string { return string(testenv.ReadFile(d, d.dir, name)) }

func (d desk) tree(name string) map[string]string { return testenv.Tree(d, d.path(name)) }

func (d desk) sameTree(got, want string) {
	d.Helper()
	a, b := d.tree(got), d.tree(want)
	testenv.Equal(d, "files of "+got, slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b)))
	for name := range a {
		if a[name] != b[name] {
			d.Errorf("%s differs between %s and %s", name, got, want)
		}
	}
}

// command returns a shell script that finds mkgmon on PATH, the test programs
// in $SRC and the bundled recording in $DEMO.
func (d desk) command(script string) *exec.Cmd {
	cmd := testenv.Command(d, d.dir, "bash", "-euo", "pipefail", "-c", `mkgmon() { HOME=$DESK command mkgmon "$@"; }; `+script)
	cmd.Env = append(cmd.Env, "PATH="+binDir+":"+os.Getenv("PATH"), "DESK="+d.dir, "SRC="+testenv.Testdata("programs"), "DEMO="+testenv.Testdata("demo"))
	return cmd
}

// exits runs a script that must end with status.
func (d desk) exits(status int, script string) (stdout, stderr string) {
	d.Helper()
	var out, errs strings.Builder
	cmd := d.command(script)
	cmd.Stdout, cmd.Stderr = &out, &errs
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != status {
		d.Fatalf("%s: %v, want status %d\n%s", script, err, status, &errs)
	}
	return out.String(), errs.String()
}

// sh runs a script that needs tools, and returns its standard output.
func (d desk) sh(script string, tools ...string) string {
	d.Helper()
	testenv.Need(d, tools...)
	stdout, _ := d.exits(0, script)
	return stdout
}

// fails runs a script that must end with status and one line that has the parts.
func (d desk) fails(status int, script string, parts ...string) {
	d.Helper()
	_, stderr := d.exits(status, script)
	testenv.Contains(d, stderr, parts...)
	if strings.Count(stderr, "\n") != 1 {
		d.Errorf("%s: want one line, got:\n%s", script, stderr)
	}
}

// record makes perf.data. It samples user code at 2 kHz unless args name an event.
func (d desk) record(args string) {
	d.Helper()
	if !strings.Contains(args, "-e ") {
		args = "-e cpu-clock:u -F 2000 " + args
	}
	testenv.Record(d, d.dir, "perf.data", strings.Fields(args)...)
}

// convert replaces the profile "out", counting samples, and returns the messages.
func (d desk) convert(args string) string {
	d.Helper()
	_, stderr := d.exits(0, "mkgmon convert --force --unit samples -o out "+args)
	return stderr
}

func (d desk) manifest(profile string) (m profdir.Manifest) {
	d.Helper()
	testenv.Check(d, json.Unmarshal([]byte(d.read(profile+"/manifest.json")), &m))
	return m
}

// image returns the one image of that base name in "out".
func (d desk) image(name string) profdir.ImageCost {
	d.Helper()
	all := d.manifest("out").Events[0].Images
	found := slices.DeleteFunc(slices.Clone(all), func(img profdir.ImageCost) bool { return !strings.HasPrefix(path.Base(img.Path), name) })
	if len(found) != 1 {
		d.Fatalf("%d images are called %s: %+v", len(found), name, all)
	}
	return found[0]
}

// counts are samples or weights, by name.
type counts = map[string]uint64

func (d desk) byImage() counts {
	d.Helper()
	samples := counts{}
	for _, e := range d.manifest("out").Events {
		for _, img := range e.Images {
			samples[img.Path] += img.Samples
		}
		for reason, n := range e.Unattributed {
			samples[reason] += n
		}
	}
	return samples
}

// gprof returns what gprof shows for an image of "out".
func (d desk) gprof(image string) counts {
	d.Helper()
	img := d.image(image)
	return testenv.GprofCounts(d, d.path("out", img.Symbols), d.path("out", img.Gmon))
}

func (d desk) perfReport() map[string]counts {
	return testenv.PerfCounts(d, d.dir, "perf.data", "sample")
}

// poolStubs adds up PLT stubs and nameless code, since perf 6.1 gives some
// stubs no name, and others that of a neighbour.
func poolStubs(c counts) counts {
	pooled := counts{}
	for name, n := range c {
		if strings.HasSuffix(name, "@plt") || name == "_init" {
			name = "[unknown]"
		}
		pooled[name] += n
	}
	return pooled
}

// gprofShows checks an image of "out" against perf's counts.
func (d desk) gprofShows(image string, want counts) {
	d.Helper()
	testenv.Equal(d, "gprof's counts in "+image, poolStubs(d.gprof(image)), poolStubs(want))
	if len(want) == 0 {
		d.Errorf("perf has no samples in %s", image)
	}
}

// A row has the fields that the JSON of the commands promises.
type row struct {
	Event, Image, Function, File, ID, Date string
	Samples, Weight, Old, New              uint64
	Line                                   int
	TotalSamples                           uint64 `json:"total_samples"`
	Significant                            bool
	Labels                                 map[string]string
	Values                                 []uint64
	RegressedOn                            *string `json:"regressed_on"`
}

func (d desk) rows(args string) []row {
	d.Helper()
	var table struct{ Rows []row }
	testenv.Check(d, json.Unmarshal([]byte(d.sh("mkgmon "+args+" --format json")), &table))
	if table.Rows == nil {
		d.Fatalf("mkgmon %s: rows is null", args)
	}
	return table.Rows
}

// report returns the self and total samples of each function that has any.
func (d desk) report(args string) (self, total counts) {
	d.Helper()
	self, total = counts{}, counts{}
	for _, r := range d.rows("report " + args) {
		total[r.Function] += r.TotalSamples
		if r.Samples > 0 {
			self[r.Function] += r.Samples
		}
	}
	return self, total
}

func number(t testing.TB, text string) uint64 {
	t.Helper()
	n, err := strconv.ParseUint(strings.ReplaceAll(strings.TrimSpace(text), ",", ""), 0, 64)
	testenv.Check(t, err)
	return n
}

// address returns the link-time address of a symbol.
func (d desk) address(file, symbol string) uint64 {
	d.Helper()
	f, err := elf.Open(d.path(file))
	testenv.Check(d, err)
	defer f.Close()
	symbols, _ := f.Symbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == symbol })
	if i < 0 {
		d.Fatalf("%s has no symbol %s", file, symbol)
	}
	return symbols[i].Value
}

// code returns the first executable segment of a file, from the start of its page.
func (d desk) code(file string) elf.ProgHeader {
	d.Helper()
	f, err := elf.Open(d.path(file))
	testenv.Check(d, err)
	defer f.Close()
	p := elflayout.Loads(f, elf.PF_X)[0]
	slack := p.Vaddr % elflayout.PageSize
	return elf.ProgHeader{Off: p.Off - slack, Vaddr: p.Vaddr - slack, Memsz: p.Memsz + slack}
}

// mapping returns the record that Linux would log for a file's code.
func (d desk) mapping(pid int, file string, bias uint64) synth.Mapping {
	code := d.code(file)
	return synth.Mapping{PID: pid, Start: bias + code.Vaddr, Len: code.Memsz, FileOff: code.Off, Path: d.path(file)}
}

// needNamespaces ends a test that cannot make a container.
func (d desk) needNamespaces() {
	testenv.Need(d, "mount")
	if testenv.Command(d, d.dir, "unshare", "-rmpf", "true").Run() != nil {
		testenv.Absent(d, "needs permission to make namespaces")
	}
}

// eventually waits for something that another process does.
func (d desk) eventually(what string, done func() bool) {
	d.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatal("gave up waiting for " + what)
		}
	}
}

// start runs a script in a process group of its own, which ends with the test.
func (d desk) start(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	testenv.Check(d, cmd.Start())
	d.Cleanup(func() { _ = cmd.Wait() })
}

func (d desk) exists(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}
