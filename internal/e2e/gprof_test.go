package e2e

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// gprofAgreesWithReport compares each named function that is outside a cycle.
func (d desk) gprofAgreesWithReport(tool, profile string) {
	d.Helper()
	e := d.manifest(profile).Events[0]
	graph, compared := testenv.GprofGraph(d, d.path(profile), tool, e.Symbols, e.Gmon), 0
	for _, r := range d.rows("report --no-demangle " + profile) {
		got, ok := graph[r.Function]
		if !ok {
			got = graph[r.Function+"@"+path.Base(r.Image)]
		}
		_, isSplit := graph[r.Function+"#2"]
		if !got.InCycle && !isSplit && r.Function != "[unknown]" && !strings.HasSuffix(r.Function, ")") {
			testenv.Equal(d, r.Function, got, testenv.GprofEntry{Self: r.Samples, Total: r.TotalSamples})
			compared++
		}
	}
	if compared < 5 {
		d.Errorf("only %d functions were compared", compared)
	}
}

func TestACrossToolchainsGprofReadsTheProgramAndItsKernel(t *testing.T) {
	for board, tool := range map[string]string{"armhf": "arm-linux-gnueabihf-gprof", "arm64": "aarch64-linux-gnu-gprof", "s390x": "gprof"} {
		t.Run(board, func(t *testing.T) {
			d, from := newDesk(t), testenv.Shared(t, "corpus", "boards", board)
			d.convert(fmt.Sprintf("--unit samples --sysroot %s/root --kallsyms %[1]s/kallsyms %[1]s/system.data.zst", from))
			d.gprofAgreesWithReport(tool, "out")
			d.sh(fmt.Sprintf("mkgmon merge --unit samples --gmon-format bsd -o sum out %s/fp.data.zst; mkgmon symbolize --kallsyms %[1]s/kallsyms sum", from))
			d.gprofAgreesWithReport(tool, "sum")
			for _, profile := range []string{"out", "sum"} {
				d.sh(fmt.Sprintf("cd %s; %s -p symbols/kernel*.sym */kernel*.gmon", profile, tool), tool)
			}
		})
	}
}

func TestExportGivesGprofOneProgram(t *testing.T) {
	d := newDesk(t)
	d.write("perf.data", synth.NewPerf().Exec(7, "a").Map(7, 0x1000, 0x1000, "/bin/a").Sample(7, 0x1010).
		Exec(8, "b").Map(8, 0x1000, 0x1000, "/bin/b").Sample(8, 0x1010).Sample(8, 0x1020).Bytes())
	testenv.Contains(t, d.convert("--unit samples perf.data"), "2 programs", "mkgmon export --format gprof --comm NAME")
	testenv.Contains(t, d.sh("mkgmon convert --no-timeline -o both perf.data 2>&1"), "2 programs")
	if summary := d.sh("mkgmon convert --no-timeline --comm b -o one perf.data 2>&1"); strings.Contains(summary, "programs") {
		t.Errorf("one program was kept, and the summary is:\n%s", summary)
	}

	d.sh("mkgmon export --format gprof -o . out; cmp gmon.out out/cpu-clock/gmon.out; cmp program.sym out/cpu-clock/program.sym")
	d.sh("mkgmon export --format gprof --comm b -o . out")
	testenv.Equal(t, "b", testenv.GprofCounts(t, d.path("program.sym"), d.path("gmon.out")), counts{"[unknown]@b": 2})

	d.fails(1, "mkgmon export --format gprof -o out/cpu-clock out", "part of the profile")
	d.fails(1, "rm program.sym; mkgmon export --format gprof -o . out", "gmon.out", "mkgmon did not write")
	d.fails(2, "mkgmon export --format gprof out", "-o")
}

func TestAMergeOfOneOlderProfileHasTheWholeProgram(t *testing.T) {
	d := newDesk(t)
	d.sh("mkgmon merge -o out $DEMO/../format-2/profile")
	testenv.Contains(t, d.sh("gprof -b -p out/*/program.sym out/*/gmon.out", "gprof"), "insertion_sort")
}

func TestAnOlderEntrySaysHowToGetTheWholeProgram(t *testing.T) {
	d := newDesk(t)
	summary := d.sh("cp -r $DEMO/../format-2/archive old; mkgmon archive extract -a old --date 2026-01-02 -o out 2>&1")
	testenv.Contains(t, summary, "mkgmon export --format gprof -o DIR out")
	d.sh("mkgmon export --format gprof -o DIR out")
	testenv.Contains(t, d.sh("gprof -b -p DIR/program.sym DIR/gmon.out", "gprof"), "insertion_sort")
}
