package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/render/diff"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// counted writes a synthetic log of counters.c. Each function has a count
// of samples for each event, and a sample stands for 1,000 events.
func (d desk) counted(log, events string, samples map[string][]int) {
	var attrs []synth.Event
	for i, name := range strings.Fields(events) {
		attrs = append(attrs, synth.Event{Name: name, Config: uint64(i)})
	}
	d.sh("[ -e counters ] || gcc -O1 -g -o counters $SRC/counters.c", "gcc")
	const bias = 0x10000
	p := synth.NewPerf(attrs...).Exec(7, "counters").Add(d.mapping(7, "counters", bias))
	for _, function := range []string{"sum", "chase"} {
		pc := d.address("counters", function) + bias
		for event, n := range samples[function] {
			for range n {
				p.Take(synth.Sample{Event: event, Mode: synth.User, PID: 7, PC: pc, Period: 1000})
			}
		}
	}
	d.write(log, p.Bytes())
}

// joinedRows has the fields of any command's rows.
func (d desk) joinedRows(args string) []diff.JoinedRow {
	var table struct{ Rows []diff.JoinedRow }
	testenv.Check(d, json.Unmarshal([]byte(d.sh("mkgmon "+args+" --format json")), &table))
	return table.Rows
}

func TestEachColumnHasThePeriodsOfPerfScript(t *testing.T) {
	d := newDesk(t)
	d.sh("gcc -O1 -g -o app $SRC/counters.c", "gcc")
	d.record("-e {cpu-clock,page-faults}:S -F 999 --running-time --sample-cpu ./app")
	want := make(map[string]uint64)
	for line := range strings.Lines(testenv.Perf(t, d.dir, "script", "-F", "period,event")) {
		words := strings.Fields(line)
		want[strings.TrimSuffix(words[1], ":")] += number(t, words[0])
	}
	testenv.Equal(t, "events", len(want), 2)
	d.sh("mkgmon convert -o out perf.data")
	for _, by := range []string{"image", "function", "line", "address", "process", "thread", "comm", "cpu"} {
		got := make(map[string]uint64)
		for _, row := range d.joinedRows("report --metrics out --by " + by) {
			for event, weight := range row.Costs {
				got[event] += weight
			}
		}
		testenv.Equal(t, "by "+by, got, want)
	}
}

func TestRatiosReachEveryOutput(t *testing.T) {
	d := newDesk(t)
	d.counted("old.data", "cycles instructions", map[string][]int{"sum": {400, 1200}, "chase": {200, 100}})
	d.counted("new.data", "cycles instructions", map[string][]int{"sum": {1200, 3600}, "chase": {800, 100}})
	_, stderr := d.exits(0, "mkgmon report old.data")
	testenv.Contains(t, stderr, "--metrics")
	d.fails(2, "mkgmon report -q --metric 'x = cache-misses / cycles' old.data", `"cache-misses"`, "cycles, instructions")
	testenv.Contains(t, d.sh("mkgmon report --metrics --format tsv old.data"), "\tcosts.cycles\tcosts.instructions\tmetrics.ipc\n", "\t200000\t100000\t0.5\n")
	testenv.Contains(t, d.sh("mkgmon annotate --metrics --asm old.data chase"), "200,000       100,000  0.500")

	var changes []string
	for _, row := range d.joinedRows("diff --metrics old.data new.data") {
		changes = append(changes, fmt.Sprintf("%s: %s, %g to %g", row.Function, row.Reason, *row.OldMetrics["ipc"], *row.Metrics["ipc"]))
	}
	testenv.Equal(t, "changes", changes, []string{"sum: more instructions, 3 to 3", "chase: slower, 0.5 to 0.125"})
	testenv.Contains(t, d.sh("mkgmon diff --metrics --normalize old.data new.data"), "3.00 to 3.00", "0.500 to 0.125")

	d.sh(`mkgmon export --format flamegraph --metric 'cpi = cycles / instructions' -o flame.html old.data
		mkgmon annotate --format html -o chase.html old.data chase`)
	testenv.Equal(t, "the table", d.browse("flame.html").Rows("#functions tbody tr")[1], []string{"7.69%", "100", "200,000", "100,000", "0.500", "2.00", "chase"})
	testenv.Equal(t, "the instruction", d.browse("chase.html").Rows("#code .row")[0][3:6], []string{"200,000", "100,000", "0.500"})
}

func TestEventsOfSeparateRunsAreMergedAndDivided(t *testing.T) {
	d := newDesk(t)
	d.counted("a.data", "cycles instructions", map[string][]int{"chase": {200, 100}})
	d.counted("b.data", "cycles cache-misses", map[string][]int{"sum": {0, 1}, "chase": {200, 5}})
	stdout, stderr := d.exits(0, "mkgmon merge -q -o both a.data b.data; mkgmon report --metrics both")
	testenv.Contains(t, stdout, "0.500        50.0  chase", "-  sum")
	testenv.Contains(t, stderr, "the same build, work and machine")
}

func TestRunsOfImportsAndOlderFormatsAreCounted(t *testing.T) {
	d := newDesk(t)
	d.counted("a.data", "cycles instructions", map[string][]int{"chase": {200, 100}})
	d.sh(`for event in cycles instructions; do mkgmon export --format pprof --event $event -o $event.pb a.data; done
		mkgmon merge -q -o all cycles.pb cycles.pb instructions.pb`)
	testenv.Contains(t, d.sh("mkgmon report --metrics all"), "400,000       100,000  0.500")

	d.sh("mkgmon merge -q -o mixed $DEMO/../format-2/profile a.data")
	first := d.joinedRows("report --metric 'x = cpu-clock' --image demo mixed")[0]
	testenv.Equal(t, "the clock, which one run has, as one has cycles", *first.Metrics["x"], float64(first.Costs["cpu-clock:u"]))
}

func TestPprofOfSeveralEventsIsDivided(t *testing.T) {
	d := newDesk(t)
	d.counted("a.data", "cycles instructions", map[string][]int{"sum": {5, 5}, "chase": {200, 100}})
	d.sh(`mkgmon export --format pprof --event cycles --event instructions -o a.pb a.data
		mkgmon export --format flamegraph --metric 'cpi = cycles / instructions' -o flame.html a.pb`)
	for _, command := range []string{"report --metrics a.pb", "diff --metrics a.pb a.pb"} {
		ipc := make(map[string]string)
		for _, row := range d.joinedRows(command) {
			ipc[row.Function] = metric.Format(row.Metrics["ipc"])
		}
		testenv.Equal(t, command, ipc, map[string]string{"chase": "0.500", "sum": "-"})
	}
	testenv.Contains(t, strings.Join(d.browse("flame.html").Rows("#functions tbody tr")[0], " "), "0.500 2.00 chase")
}

func TestEventWithoutSamplesCountsAsZero(t *testing.T) {
	d := newDesk(t)
	d.counted("a.data", "loads load-misses", map[string][]int{"chase": {200, 0}})
	stdout, stderr := d.exits(0, "mkgmon report --metric 'missed = load-misses / loads' --metric 'apart = loads / load-misses' a.data")
	testenv.Contains(t, stdout, "0.00      -  chase")
	testenv.Contains(t, stderr, "load-misses has no samples")
}
