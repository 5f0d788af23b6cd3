package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/browser"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// annotatedCosts returns the first cells that a page must have for each row of a command.
func (d desk) annotatedCosts(command string) (cells [][]string) {
	var table struct{ Rows []annotate.InstructionRow }
	testenv.Check(d, json.Unmarshal([]byte(d.sh(command+" --format json")), &table))
	var whole uint64
	for _, r := range table.Rows {
		whole += r.Weight
	}
	for _, r := range table.Rows {
		row := []string{"", "", "", cmp.Or(r.Address, strings.TrimLeft(fmt.Sprint(r.Line), "0"), "?")}
		if r.Samples > 0 {
			row[0], row[1], row[2] = view.Percent(r.Weight, whole), view.Percent(r.TotalWeight, whole), view.Count(r.Samples)
		}
		cells = append(cells, row)
	}
	return cells
}

func TestListingPageGivesTheNumbersOfAnnotate(t *testing.T) {
	d := newDesk(t)
	const command = "mkgmon annotate --search $DEMO --source $DEMO $DEMO/perf.data insertion_sort"
	d.sh(command + " --format html -o sort.html")
	page := d.browse("sort.html")
	for pane, flag := range map[string]string{"#source": "", "#code": " --asm"} {
		var got [][]string
		for _, cells := range page.Rows(pane + " .row") {
			got = append(got, cells[:4])
		}
		testenv.Equal(t, pane, got, d.annotatedCosts(command+flag))
	}

	page.Click("#source .row", "numbers[j] = numbers[j - 1]")
	testenv.Equal(t, "the instructions' lines", slices.Compact(slices.DeleteFunc(page.Texts("#code .same-line .place"), func(s string) bool { return s == "" })), []string{"demo.c:25"})
	page.Press(kb.ArrowDown)
	page.Reload()
	page.Says("#source [aria-selected]", "numbers[j] = value")
	page.Back()
	page.Says("#source [aria-selected]", "numbers[j] = numbers[j - 1]")

	target := page.Texts("#code a")[0]
	page.Click("#code a")
	testenv.Equal(t, "the jump's target", page.Rows("#code [aria-selected]")[0][3], target)
	page.Back()
	page.Says("#code [aria-selected] a", target)
	page.Click("#source .costliest button")
	testenv.Equal(t, "picked and hot", len(page.Texts("#source .hot[aria-selected]")), 1)
}

func TestListingPagesLabelInlinedCodeOnAPhone(t *testing.T) {
	d := newDesk(t)
	const find = "_ZNSt8_Rb_treeImSt4pairIKmdESt10_Select1stIS2_ESt4lessImESaIS2_EE4findERS1_"
	d.writeProfile("out", profiletest.New().Stack(1, "step").
		Lines("step", profile.Line{Inlined: find, File: "/src/tree.h", Number: 7}, profile.Line{File: "/src/a.cc", Number: 2}))
	d.sh("mkgmon annotate --format html -o step.html out step")
	page := d.browse("step.html")
	page.UsePhone()
	page.Shows(".callee, .file", "inlined find", "tree.h")
	page.Tap(".callee")
	page.Says(".whole-names", "std::_Rb_tree<unsigned long, std::pair<", "::find(unsigned long const&)", "/src/tree.h:7")
	testenv.Equal(t, "the page's width", browser.Eval[int](page, "document.documentElement.scrollWidth"), 390)

	d.sh("mkgmon annotate --format html -o both.html --old out out step")
	page = d.browse("both.html")
	page.UsePhone()
	page.Shows("td.place, .callee", "a.cc:2", "tree.h:7", "find")
	page.Tap(".callee")
	page.Says(".callee", "std::_Rb_tree<unsigned long, std::pair<", "::find(unsigned long const&)")
	testenv.Equal(t, "the width of both sides", browser.Eval[int](page, "document.documentElement.scrollWidth"), 390)
}

func TestListingPageWithoutTheBinary(t *testing.T) {
	d := newDesk(t)
	d.write("src/a.c", []byte("void step() {\r\n\tadd(); // "+strings.ReplaceAll(hostileName, "\n", "")+"\r\n}\r\n"))
	d.writeProfile("out", profiletest.New().Stack(3, "step").Stack(1, "step+8").Event("page-faults", process.Events, 1).Stack(2, "step").
		Lines("step", profile.Line{File: "/src/a.c", Number: 2}).
		Lines("step+8", profile.Line{Inlined: hostileName, File: "/src/b.h", Number: 7}, profile.Line{File: "/src/a.c", Number: 2}))
	d.sh("mkgmon annotate --source src --format html -o step.html out step")
	d.exits(1, "mkgmon annotate --asm --format html -o step.html out step")
	page := d.browse("step.html")
	page.Says(".warning", "the page has no instructions", "no source text for /src/b.h")
	page.Shows("#code, #summary, .callee", "4 samples, 4 ms in and below it, 100.00% of all", "inlined "+safetext.Line(hostileName))
	page.Says(".hot", "75.00%100.00%32\tadd(); // =</script><img src=x")
	page.Click("#inlined")
	page.Shows(".callee")
	page.Back()
	page.Choose("#event", "page")
	page.Shows("#summary, .callee", "2 samples, 2 events in and below it, 100.00% of all")
}
