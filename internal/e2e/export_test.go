package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// pprof is the program of go tool pprof, which would first compile the standard library again, with flags of its own.
const pprof = "go run cmd/pprof"

func TestOtherToolsShowTheReportsCounts(t *testing.T) {
	d := newDesk(t)
	d.recordWithFramePointers()
	d.sh("rm -r app .debug perf.data")
	for _, inline := range []string{"", "--inline"} {
		self, total := d.report("out " + inline)
		d.sh("for format in pprof callgrind; do mkgmon export --format $format -o $format out " + inline + "; done")

		top := d.sh(pprof + " -top -nodefraction=0 -sample_index=0 pprof | sed 's/ (.*inline)$//'")
		testenv.Equal(t, "pprof's flat", d.matches(`^ *(\d+) +\S+% +\S+% +\d+ +\S+% +(.+)$`, top), self)
		testenv.Equal(t, "pprof's cum", d.matches(`^ *\d+ +\S+% +\S+% +(\d+) +\S+% +(.+)$`, top), total)

		for inclusive, want := range map[string]counts{"no": self, "yes": total} {
			rows := d.sh("callgrind_annotate --threshold=100 --auto=no --show=Samples --show-percs=no --inclusive="+inclusive+" callgrind", "callgrind_annotate")
			got := d.matches(`^ *([\d,]+) +\S+?:(.+) \[.*\]$`, rows)
			delete(got, "[no caller]")
			testenv.Equal(t, "callgrind, inclusive="+inclusive, got, want)
		}
	}
}

func TestGprofGivesTheReportsLinesAfterTheBinaryIsGone(t *testing.T) {
	for _, build := range []string{"gcc -O2 -g", "clang -Os -g"} {
		t.Run(build, func(t *testing.T) {
			d := newDesk(t)
			d.sh(build+" -fno-omit-frame-pointer -o app $SRC/work.c", strings.Fields(build)[0])
			d.record("-g ./app")
			d.convert("perf.data")
			d.sh("rm -r app .debug perf.data; mkgmon archive add -q -a nights out; mkgmon archive extract -q -a nights -o again")
			d.sameTree("again", "out")

			want := counts{}
			for _, r := range d.rows("report --by line --image app out") {
				if r.Line != 0 && r.Samples > 0 {
					want[fmt.Sprintf("%s (%s:%d)", r.Function, filepath.Base(r.File), r.Line)] += r.Samples
				}
			}
			img := d.image("app")
			got := testenv.GprofLineCounts(t, d.path("out", img.Symbols), d.path("out", img.Gmon))
			maps.DeleteFunc(got, func(row string, _ uint64) bool { return !strings.Contains(row, "(work.c:") })
			maps.DeleteFunc(want, func(row string, _ uint64) bool { return !strings.Contains(row, "(work.c:") })
			testenv.Equal(t, "lines", got, want)
			if len(got) < 3 {
				t.Errorf("too few lines: %v", got)
			}
		})
	}
}

// The compiler is run alone, since go build -pgo would also compile the standard library again.
func TestGosCompilerDevirtualizesByAnArchivedProfile(t *testing.T) {
	d := newDesk(t)
	d.sh("go build -o app $SRC/shapes.go")
	d.record("--call-graph dwarf,512 ./app")
	d.sh("mkgmon archive add -q -a nights perf.data; mkgmon export --format pprof -o default.pgo nights@latest")
	said := d.sh(`go list -export -f 'packagefile runtime={{.Export}}' runtime >imports
		go tool compile -p main -importcfg imports -pgoprofile default.pgo -m -o main.o $SRC/shapes.go`)
	testenv.Contains(t, said, "PGO devirtualizing interface call s.area to square.area", "PGO devirtualizing interface call s.area to (*disc).area")

	d.convert("--no-lines perf.data")
	_, warning := d.exits(0, "mkgmon export --format pprof -o default.pgo out")
	testenv.Contains(t, warning, "go build -pgo will refuse")
}

func TestThreadsReachTheFirefoxProfilerAndPprof(t *testing.T) {
	d := newDesk(t)
	d.sh("gcc -O2 -g -pthread -o app $SRC/stall.c", "gcc")
	d.record("./app 0.3")
	d.convert("perf.data")
	for _, selection := range []string{"", "--time 50%.."} {
		want, got := counts{}, counts{}
		for _, a := range d.ask("report --by thread out " + selection) {
			want[a.Comm] += a.Samples
		}
		var firefox struct {
			Threads []struct {
				Name    string
				Samples struct{ Time []float64 }
			}
		}
		testenv.Check(t, json.Unmarshal([]byte(d.sh("mkgmon export --format firefox out "+selection)), &firefox))
		for _, thread := range firefox.Threads {
			got[thread.Name] += uint64(len(thread.Samples.Time))
		}
		testenv.Equal(t, "tracks", got, want)

		top := d.sh("mkgmon export --format pprof -o pprof out " + selection + "; " + pprof + " -top -nodefraction=0 -sample_index=samples -tagfocus=thread=worker pprof")
		testenv.Contains(t, top, fmt.Sprintf("accounting for %d, ", want["worker"]))
	}
	d.convert("--no-timeline perf.data")
	d.fails(1, "mkgmon export --format firefox out", "no timeline", "convert a single log again")
	d.fails(2, "mkgmon export --format firefox --no-timeline perf.data", "leave out --no-timeline")
}
