package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/report"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/browser"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// pageRows returns the cells of a list's rows, the last replaced by the function's full name and image.
func pageRows(page browser.Tab, list string) []string {
	return browser.Eval[[]string](page, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(row =>
		[...[...row.cells].slice(0, -1).map(cell => cell.textContent), ...row.title.split("\n")].join("|")).sort()`, list+" tbody tr"))
}

// shownReport runs the command that a page shows, with more flags.
func (d desk) shownReport(page browser.Tab, flags string) []report.Row {
	d.Helper()
	var table struct{ Rows []report.Row }
	command := page.Texts("#command")[0] + " --format json " + flags
	testenv.Check(d, json.Unmarshal([]byte(d.sh(command)), &table))
	return table.Rows
}

// sameAsReport checks a page's total and its table against the command that it shows.
func (d desk) sameAsReport(page browser.Tab) {
	d.Helper()
	rows := d.shownReport(page, "")
	var all profile.Cost
	for _, r := range rows {
		all.Add(profile.Cost{Samples: r.Samples, Weight: r.Weight})
	}
	hasTotals := slices.ContainsFunc(rows, func(r report.Row) bool { return r.TotalSamples > r.Samples })
	var want []string
	for _, r := range rows {
		cells := []string{view.Percent(r.Weight, all.Weight), view.Percent(r.TotalWeight, all.Weight), view.Count(r.Samples), r.Function, r.Image}
		if !hasTotals {
			cells = slices.Delete(cells, 1, 2)
		}
		want = append(want, strings.Join(cells, "|"))
	}
	slices.Sort(want)
	page.Says("#summary", view.Cost(all, rows[0].Unit))
	page.Says("#details", view.Cost(all, rows[0].Unit))
	testenv.Equal(d, page.Texts("#command")[0], pageRows(page, "#functions"), want)
}

// busyThreads returns a profile whose stacks recur, and in which the thread ID 12 is used twice.
func busyThreads() *profiletest.Builder {
	random, b := rand.New(rand.NewPCG(3, 4)), profiletest.New()
	for i, tid := range []int32{10, 11, 12, 12} {
		b.Thread(10+int32(i/3), tid, fmt.Sprint("worker", i), "app")
		for range 300 * (4 - i) {
			stack := make([]string, 1+random.IntN(6))
			for depth := range stack {
				stack[depth] = fmt.Sprint("f", random.IntN(5+i))
			}
			// Many fall on the very edge of a step.
			b.Sample(time.Duration(random.IntN(8000))*250*time.Microsecond, stack...)
		}
	}
	return b
}

func TestTimelineGivesTheNumbersOfItsCommand(t *testing.T) {
	d := newDesk(t)
	page := d.flameGraph(busyThreads())
	page.Shows(".lane .name", "worker0", "worker1", "worker2", "worker3")
	page.Shows("#command", "mkgmon report out")
	page.Says("#step", "in steps of 100 µs")
	d.sameAsReport(page)

	page.Drag("#overview", 0.6, 0.25)
	page.Says("#command", "--time 0.", "s..1.")
	d.sameAsReport(page)
	page.Click(".lane label", "worker1")
	page.Click(".lane label", "worker3")
	page.Shows(".lane:has(:checked) .name", "worker1", "worker2", "worker3")
	page.Says("#command", "--tid 11,12 out")
	d.sameAsReport(page)

	page.Click("#magnify")
	page.Drag(".lane .track", 0.1, 0.5)
	page.Reload()
	d.sameAsReport(page)
	page.Click("#clear")
	page.Type("#from", "0.5\t1.25\t")
	page.Shows("#command", "mkgmon report --time 0.5s..1.25s out")
	d.sameAsReport(page)

	page.Click("#functions tbody tr", "f2")
	f2 := d.shownReport(page, "--match f2")[0]
	for _, side := range []string{"callers", "callees"} {
		var want []string
		for _, r := range d.shownReport(page, "--"+side+" f2") {
			want = append(want, strings.Join([]string{view.Percent(r.TotalWeight, f2.TotalWeight), view.Count(r.TotalSamples), r.Function, r.Image}, "|"))
		}
		slices.Sort(want)
		testenv.Equal(t, side, pageRows(page, "#neighbours ."+side), want)
	}
	page.Click(".sort", "Total")
	first := slices.MaxFunc(d.shownReport(page, ""), func(a, b report.Row) int { return cmp.Compare(a.TotalWeight, b.TotalWeight) })
	testenv.Equal(t, "the first by total", page.Rows("#functions tbody tr")[0][2:], []string{view.Count(first.TotalSamples), first.Function})

	page.Type("#lane-filter", "worker2")
	page.Shows(".lane .name", "worker2")
}

func TestLanesFollowTheChoice(t *testing.T) {
	b := profiletest.New().Thread(1, 1, "early", "app").Sample(0, "f").Sample(0, "f").Sample(time.Second, "f").
		Thread(1, 2, "late", "app").Sample(2*time.Second, "f").
		Event("page-faults", process.Events, 1).Sample(time.Second, "f")
	page := newDesk(t).flameGraph(b)
	page.Shows(".lane label", "early175.00%", "late225.00%")
	page.Type("#from", "0.5\t")
	page.Shows(".lane label", "early150.00%", "late250.00%")
	page.Click(".lane label", "early")
	page.Choose("#event", "page")
	page.Shows(".lane:has(:checked) label", "early10.00%")
}

func TestTimelineWithinASelection(t *testing.T) {
	d := newDesk(t)
	d.writeProfile("my out", busyThreads())
	d.sh("mkgmon export --format flamegraph -o flame.html --time '10.003% .. 1.5s' --tid 10 --tid 12 --comm worker0,worker3 --no-demangle 'my out'")
	page := d.browse("flame.html")
	page.Shows(".lane .name", "worker0", "worker3")
	d.sameAsReport(page)
	page.Drag("#overview", 0.5, -0.1)
	page.Click(".lane label", "worker3")
	d.sameAsReport(page)

	d.sh("mkgmon export --format flamegraph --no-timeline -o small.html 'my out'")
	d.browse("small.html").Shows("#timeline, #summary", "3,000 samples, 3 s")
}

func TestTimelineOfRealLogs(t *testing.T) {
	logs := []string{
		"perf/quipper-callgraph-3.8.data",  // its periods vary
		"perf/eclipse-multievent-3.3.data", // several events
		"pmclog/real/real-v10-amd64-silvermont.pmclog",
	}
	for _, log := range logs {
		t.Run(log, func(t *testing.T) {
			d := newDesk(t)
			d.sh("mkgmon export --format flamegraph --sysroot . -o flame.html " + testenv.Shared(t, "corpus", log))
			page := d.browse("flame.html")
			d.sameAsReport(page)
			page.Click(".lane:has(:enabled) label")
			page.Drag("#overview", 0.02, 0.95)
			d.sameAsReport(page)
		})
	}
}
