package e2e

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/analysis/report"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/browser"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// An opener shows a file of the desk in a browser.
type opener func(file string) browser.Page

func TestPagesAreTrueInChromium(t *testing.T) {
	d := newDesk(t)
	d.checkPagesAreTrue(func(file string) browser.Page { return d.browse(file) })
}

// checkPagesAreTrue visits the places at which a page could easily mislead. TestPagesWorkInFirefox does so too.
func (d desk) checkPagesAreTrue(open opener) {
	d.checkCalleesAreReports(open)
	d.checkPagesSayWhatIsLacking(open)
	d.checkTypedTimesAndSearches(open)
	d.checkInlinedLines(open)
}

func (d desk) checkCalleesAreReports(open opener) {
	d.writeProfile("tools", profiletest.New().Stack(8, "/bin/cc!main", "/bin/cc!parse").Stack(4, "/bin/ld!main", "/bin/ld!link").
		Stack(2, "/bin/cc!main.cold", "/bin/cc!fail").Stack(1, "/bin/cc!mainly", "/bin/cc!other"))
	d.sh("mkgmon export --format flamegraph -o tools.html tools")
	var table struct{ Rows []report.Row }
	testenv.Check(d, json.Unmarshal([]byte(d.sh("mkgmon report --callees main --format json tools")), &table))
	var want []string
	for _, r := range table.Rows {
		want = append(want, view.Percent(r.TotalSamples, 14), view.Count(r.TotalSamples), r.Function)
	}
	page := open("tools.html")
	page.Click("#functions .name", "main [cc]")
	testenv.Equal(d, "callees", page.Texts("#neighbours .callees tbody td"), want)
	says(d, page, "#neighbours header", "14 samples", "Adds up 3 functions", "main [ld]", "main.cold")
}

func (d desk) checkPagesSayWhatIsLacking(open opener) {
	d.sh("mkgmon convert --no-stacks --no-timeline --time 50%.. --sysroot . -o flat $DEMO/perf.data")
	d.sh("mkgmon export --format flamegraph -o flat.html flat; mkgmon diff --format flamegraph -o flatdiff.html flat flat")
	lacks := []string{"flat has no call stacks", "flat is filtered", "flat has no names where no file was found"}
	says(d, open("flatdiff.html"), ".warning", lacks...)
	page := open("flat.html")
	says(d, page, ".warning, #facts", append(lacks, "no timeline")...)
	page.Click("#functions .name")
	testenv.Equal(d, "headings", page.Texts("th"), []string{"Self", "Samples", "Function"})
	says(d, page, "#neighbours", "has no call stacks")
}

func (d desk) checkTypedTimesAndSearches(open opener) {
	d.writeProfile("threads", busyThreads())
	d.sh("mkgmon export --format flamegraph -o threads.html threads")
	page := open("threads.html")
	page.Type("#from", "0.5\t1\t")
	page.Type("#from", "1.25\t")
	says(d, page, "#no-time, #command", "the choice is unchanged", "0.5s..1s")
	page.Type("#from", "1.5\t1.75\t")
	testenv.Equal(d, "the command", page.Texts("#no-time, #command"), []string{"mkgmon report --time 1.5s..1.75s threads"})

	page.Type("#search", page.Texts(".row:nth-child(2) .frame")[0])
	testenv.Equal(d, "a search for a process", page.Texts("#matched"), []string{"No function matches"})
}

func (d desk) checkInlinedLines(open opener) {
	b := profiletest.New().Stack(26, "step").Lines("step", profile.Line{File: "/src/a.c", Number: 1})
	for call, samples := range []uint64{12, 12, 12, 12, 12, 14} {
		at := fmt.Sprint("step+", call+1)
		b.Stack(samples, at).Lines(at, profile.Line{Inlined: "mix", File: "/src/b.h", Number: 7}, profile.Line{File: "/src/a.c", Number: uint32(call + 2)})
	}
	d.writeProfile("calls", b)
	d.sh("mkgmon annotate --format html -o calls.html calls step")
	page := open("calls.html")
	testenv.Equal(d, "the costliest lines", page.Texts("#source-costliest button"), []string{"74.00% b.h:7", "26.00% a.c:1"})
	says(d, page, ".warning", "has no call stacks")

	// The marked instructions cost what the line does, with all that is inlined at it.
	d.sh("mkgmon annotate --search $DEMO --source $DEMO --format html -o inlined.html $DEMO/perf.data checksum")
	page = open("inlined.html")
	page.Click("#source .row", "next_random(")
	const checksumSamples = 237
	var samples int
	for _, text := range page.Texts("#code .same-line .samples") {
		n, _ := strconv.Atoi(text) // most are blank
		samples += n
	}
	testenv.Equal(d, "the marked samples", view.Percent(uint64(samples), checksumSamples), page.Texts("#source [aria-selected] > :nth-child(2)")[0])
}

func says(d desk, page browser.Page, selector string, parts ...string) {
	d.Helper()
	testenv.Contains(d, strings.Join(page.Texts(selector), "\n"), parts...)
}
