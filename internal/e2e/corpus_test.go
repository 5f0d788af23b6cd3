package e2e

import (
	"debug/elf"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// imageAsWeSpellIt turns perf's name of an image into the manifest's.
func imageAsWeSpellIt(name string) string {
	switch pid, isJIT := strings.CutPrefix(name, "/tmp/perf-"); {
	case name == "[kernel.kallsyms]" || strings.HasSuffix(name, "vmlinux"):
		return "[kernel]"
	case strings.Contains(path.Base(name), ".ko"):
		return image.ModuleIdentity(name).Path
	case isJIT:
		return "[jit-" + strings.TrimSuffix(pid, ".map") + "]"
	case name == "64/ld-2.17.so": // perf skips 8 bytes of this record's name
		return "/usr/lib64/ld-2.17.so"
	}
	return strings.TrimSuffix(name, " (deleted)")
}

func TestPerfCorpusGivesPerfsCounts(t *testing.T) {
	t.Parallel()
	corpus := testenv.Shared(t, "corpus", "perf")
	expected := map[string]map[string]counts{}
	for _, line := range slices.Collect(strings.Lines(string(testenv.ReadFile(t, corpus, "expected.tsv"))))[1:] {
		cells := strings.Split(line, "\t")
		file, event := cells[0], cells[1]
		if expected[file] == nil {
			expected[file] = map[string]counts{}
		}
		if expected[file][event] == nil {
			expected[file][event] = counts{}
		}
		expected[file][event][imageAsWeSpellIt(cells[2])] += number(t, cells[3])
	}
	expected["be32-armv7-3.4.data"], expected["be64-lost_samples-4.4.data"] = expected["quipper-armv7-3.4.data"], expected["quipper-lost_samples-4.4.data"]
	namesAreMadeUp := []string{"perfparser-probe.pipe.data", "quipper-piped.hw_and_sw-3.4.data", "quipper-piped.target-3.8.data", "simpleperf-lost-jit.data"}
	incomplete := []string{"lpd-sleep.compressed2.pipe.data", "slas-unfinished.data"}

	logs, _ := filepath.Glob(corpus + "/*.data")
	bigEndian, _ := filepath.Glob(corpus + "/synthetic/*.data")
	if len(logs) < 50 || len(bigEndian) < 2 {
		t.Fatalf("the corpus has only %d logs", len(logs)+len(bigEndian))
	}
	for _, log := range append(logs, bigEndian...) {
		name := filepath.Base(log)
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.convert("--sysroot . " + log)
			m, got := d.manifest("out"), map[string]counts{}
			for _, e := range m.Events {
				got[e.Name] = counts{}
				for _, img := range e.Images {
					got[e.Name][img.Path] += img.Samples
					testenv.Equal(t, img.Gmon, gmonTotal(d, img), img.Samples)
				}
				for _, n := range e.Unattributed {
					got[e.Name]["[unknown]"] += n
				}
			}
			if slices.Contains(namesAreMadeUp, name) {
				testenv.Equal(t, "samples", withoutNames(got), withoutNames(expected[name]))
			} else {
				testenv.Equal(t, "samples", got, expected[name])
			}
			testenv.Equal(t, "complete", m.Logs[0].Complete, !slices.Contains(incomplete, name))
			d.sh("mkgmon dump --json " + log + " >/dev/null")
		})
	}
}

func withoutNames(events map[string]counts) (list []string) {
	for _, c := range events {
		list = append(list, fmt.Sprint(c))
	}
	slices.Sort(list)
	return list
}

func gmonTotal(d desk, img profdir.ImageCost) (total uint64) {
	companion, err := elf.NewFile(strings.NewReader(d.read("out/" + img.Symbols)))
	testenv.Check(d, err)
	p, err := gmon.ReadFile(d.path("out", img.Gmon), gmon.Target{WordSize: 4 * int(companion.Class), Order: companion.ByteOrder})
	testenv.Check(d, err)
	for _, bin := range p.Bins {
		total += bin.Count
	}
	return total
}

func TestDumpEndsQuietlyWhenItsReaderDoes(t *testing.T) {
	d := newDesk(t)
	d.write("perf.data", manyStacks(50_000).Bytes())
	stdout, stderr := d.exits(0, "mkgmon dump perf.data | head -1")
	testenv.Contains(t, stdout, "COMM", `name="a"`)
	testenv.Equal(t, "messages", stderr, "")
}
