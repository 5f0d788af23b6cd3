package testenv

import (
	"errors"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

var perfCanRecord = sync.OnceValue(func() bool {
	return exec.Command("perf", "record", "-e", "cpu-clock:u", "-N", "-B", "--no-bpf-event", "-o", "/dev/null", "true").Run() == nil
})

// PerfCache returns the build-id cache that [Perf] uses in dir.
func PerfCache(dir string) string { return filepath.Join(dir, ".debug") }

// Perf runs perf in dir, with a build-id cache of its own there.
func Perf(t testing.TB, dir string, args ...string) string {
	t.Helper()
	Need(t, "perf")
	if !perfCanRecord() {
		Absent(t, "needs permission to run perf record (see kernel.perf_event_paranoid)")
	}
	return Run(t, dir, "perf", slices.Concat([]string{"--buildid-dir", PerfCache(dir)}, args)...)
}

// Record runs perf record with args in dir, and returns the path of the log.
// BPF tracking is off because it adds a second to every run.
func Record(t testing.TB, dir, log string, args ...string) string {
	t.Helper()
	Perf(t, dir, slices.Concat([]string{"record", "-q", "--no-bpf-event", "-o", log}, args)...)
	return filepath.Join(dir, log)
}

// PerfCounts returns perf report's field ("sample" or "period") by the base
// name of the image and then by function. Bare addresses count as "[unknown]".
func PerfCounts(t testing.TB, dir, log, field string) map[string]map[string]uint64 {
	t.Helper()
	out := Perf(t, dir, "report", "-i", log, "--stdio", "--no-children", "-g", "none", "--no-demangle",
		"-F", field+",dso,sym", "-t", "|", "-q")
	counts := make(map[string]map[string]uint64)
	for line := range strings.Lines(out) {
		cells := strings.SplitN(line, "|", 3)
		if len(cells) < 3 {
			continue
		}
		n, err := strconv.ParseUint(strings.TrimSpace(cells[0]), 10, 64)
		if err != nil {
			t.Fatalf("perf report printed %q", line)
		}
		image, function := strings.TrimSpace(cells[1]), strings.TrimSpace(cells[2])[len("[.] "):]
		if strings.HasPrefix(function, "0x") || strings.Trim(function, "0") == "" {
			function = "[unknown]"
		}
		if counts[image] == nil {
			counts[image] = make(map[string]uint64)
		}
		counts[image][function] += n
	}
	return counts
}

var flatProfileRow = regexp.MustCompile(`^ *\d+\.\d\d +\d+\.\d\d +(\d+)\.(\d\d) +(?:\d+ +\d+\.\d\d +\d+\.\d\d +)?(\S.*)$`)

// GprofCounts returns the count that gprof shows for each function, in gmon
// files whose rate is 1.
func GprofCounts(t testing.TB, symbols string, gmons ...string) map[string]uint64 {
	t.Helper()
	return gprofCounts(t, append([]string{symbols}, gmons...))
}

// GprofLineCounts is GprofCounts for gprof -l, by rows such as "main (a.c:7)".
func GprofLineCounts(t testing.TB, symbols, gmon string) map[string]uint64 {
	t.Helper()
	return gprofCounts(t, []string{"-l", symbols, gmon})
}

var lineAddress = regexp.MustCompile(` @ [0-9a-f]+\)`)

func gprofCounts(t testing.TB, args []string) map[string]uint64 {
	t.Helper()
	out := Run(t, "", "gprof", append([]string{"-b", "-p", "--no-demangle"}, args...)...)
	out = lineAddress.ReplaceAllString(out, ")")
	counts := make(map[string]uint64)
	for line := range strings.SplitSeq(out, "\n") {
		row := flatProfileRow.FindStringSubmatch(line)
		if row == nil {
			continue
		}
		if row[2] != "00" {
			t.Fatalf("gprof shared a counter between functions: %s", line)
		}
		if n, _ := strconv.ParseUint(row[1], 10, 64); n > 0 {
			counts[row[3]] += n
		}
	}
	return counts
}

// A GprofEntry is a function of gprof's call graph, in gmon files whose rate is 1.
type GprofEntry struct {
	Self, Total uint64
	InCycle     bool
}

// callGraphEntry allows for an index past 9,999, whose bracket gprof cuts off.
var callGraphEntry = regexp.MustCompile(`(?m)^\[\d+\]? +\S+ +(\S+) +(\S+) +(?:[\d+]+ +)?([^\s<].*?)( <cycle \d+>)? \[\d+\]$`)

// GprofGraph returns the call graph that tool, which is some gprof, prints in dir.
func GprofGraph(t testing.TB, dir, tool, symbols, gmon string) map[string]GprofEntry {
	t.Helper()
	graph := make(map[string]GprofEntry)
	for _, row := range callGraphEntry.FindAllStringSubmatch(Run(t, dir, tool, "-b", "-q", "--no-demangle", symbols, gmon), -1) {
		self, selfErr := strconv.ParseFloat(row[1], 64)
		below, belowErr := strconv.ParseFloat(row[2], 64)
		Check(t, errors.Join(selfErr, belowErr))
		if _, ok := graph[row[3]]; ok {
			t.Errorf("gprof has two entries called %s", row[3])
		}
		if !strings.HasSuffix(row[3], " as a whole>") {
			graph[row[3]] = GprofEntry{uint64(math.Round(self)), uint64(math.Round(self + below)), row[4] != ""}
		}
	}
	return graph
}
