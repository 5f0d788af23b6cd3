package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
	"github.com/mkgmon/mkgmon/internal/testkit/browser"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// diffGraph opens the page of a comparison, and checks that it says all that the text does.
func (d desk) diffGraph(status int, args string) browser.Tab {
	d.Helper()
	text, messages := d.exits(status, "mkgmon diff "+args)
	encoded, _ := d.exits(status, "mkgmon diff --format json "+args)
	d.exits(status, "mkgmon diff --format flamegraph -o diff.html "+args)
	page := d.browse("diff.html")

	var table struct {
		Rows, Totals []struct {
			Function, Image string
			Old, New        uint64
			Unit            process.Unit
		}
	}
	testenv.Check(d, json.Unmarshal([]byte(encoded), &table))
	var want []string
	for _, r := range table.Rows {
		want = append(want, strings.Join([]string{view.Weight(r.Old, r.Unit), view.Weight(r.New, r.Unit), view.Change(r.Old, r.New), r.Function, r.Image}, "|"))
	}
	slices.Sort(want)
	testenv.Equal(d, "rows", pageRows(page, "#functions"), want)
	total := table.Totals[0]
	page.Says("#details", view.Weight(total.Old, total.Unit)+" → "+view.Weight(total.New, total.Unit))

	sections := strings.Split(strings.TrimSpace(text), "\n\n")
	sections = slices.DeleteFunc(sections, func(s string) bool { return strings.HasPrefix(s, verdict.NextSteps) })
	heading, _, _ := strings.Cut(sections[1], "\n")
	page.Shows("#summary", heading)
	if len(page.Texts("#verdict[open]")) == 0 {
		page.Click("#verdict summary")
	}
	page.Shows("#verdict summary, #verdict li", strings.Split(sections[0], "\n- ")...)
	for line := range strings.Lines(messages) {
		if warning, ok := strings.CutPrefix(strings.TrimSpace(line), "warning: "); ok {
			page.Says(".warning", warning)
		}
	}
	return page
}

// release returns a run of a program whose path and process name have its version.
func release(version string, samples map[string]uint64) *profiletest.Builder {
	b := profiletest.New().Comm("app-" + version)
	for stack, n := range samples {
		frames := strings.Fields("main " + stack)
		for i, function := range frames {
			frames[i] = "/opt/app-" + version + "!" + function
		}
		b.Stack(n, frames...)
	}
	return b
}

func TestDifferenceGraphAgreesWithTheText(t *testing.T) {
	d := newDesk(t)
	before := map[string]uint64{"parse": 500, "parse lex": 2000, "emit": 1000, "legacy": 2800, "steady": 1000}
	after := map[string]uint64{"parse": 1500, "emit": 500, "audit": 900, "steady": 1030}
	for i := range 8 {
		before[fmt.Sprint("same", i)], after[fmt.Sprint("same", i)] = 300, 300
	}
	d.writeProfile("1.4/out", release("1.4", before))
	d.writeProfile("1.5/out", release("1.5", after))
	page := d.diffGraph(3, "--fail-over 5 --gate any 1.4/out 1.5/out")
	page.Shows("h1", "1.4/out → 1.5/out")
	page.Shows(".chip", "1 grew", "1 appeared", "1 shrank", "2 vanished", "9 within the noise")
	page.Shows(".frame.grew, .frame.shrank, .frame.appeared", "parse +200.0%", "emit -50.0%", "audit new")
	page.Shows(".frame.vanished", "lex gone", "legacy gone")
	testenv.Equal(t, "marks of rises", len(page.Texts("#marks .of-rise")), 2)
	page.Hover(".frame", "parse")
	page.Says(".tooltip", "500 ms → 1.5 s (+200.0%), significant", "2.5 s → 1.5 s (-40.0%)")

	page.Type("#search", "legacy")
	page.Shows("#matched, .match", "28.87% of old and 0.00% of new matched", "legacy gone")
	page.Type("#search", "")
	page.Click(".chip", "vanished")
	page.Shows("#functions .name", "lex", "legacy")
	page.Click("#functions .name", "lex")
	testenv.Equal(t, "callers", page.Rows("#neighbours .callers tbody tr"), [][]string{{"2 s", "0", "parse"}})
	page.Click("#show-callers")
	page.Shows(".row:nth-child(2) .match", "lex gone", "legacy gone")
	page.Choose("#widths", "Widths: new")
	page.Shows(".frame.vanished")
}

func TestDifferenceGraphOfNoiseIsNeutral(t *testing.T) {
	d := newDesk(t)
	random := rand.New(rand.NewPCG(5, 6))
	for run, length := range []uint64{1, 2, 3} {
		samples := map[string]uint64{"[unknown]": 3000 * length}
		for i := range 30 {
			samples[fmt.Sprint("f", i)] = 200*length + random.Uint64N(20)
		}
		d.writeProfile(fmt.Sprint("run", run), release("1.4", samples))
	}
	page := d.diffGraph(0, "--normalize --old run0 --new run1 --new run2")
	page.Says("#summary", "scaled")
	page.Says(".warning", "UNRELIABLE")
	page.Shows(".frame:not(.noise)")
}
