package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/render/verdict"
	"github.com/mkgmon/mkgmon/internal/testkit/browser"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

func TestTrendPageInABrowser(t *testing.T) {
	d := newDesk(t)
	// The last night has a repeat, on a machine half as slow again.
	for run := range uint64(9) {
		night, machine := min(run, 7), 2+run/8
		d.writeProfile("night", profiletest.New().Stack((500+500*(night/5))*machine, "slower").Stack(3000*machine, hostileName).Stack(1500*machine, "steady"))
		d.sh(fmt.Sprintf("mkgmon archive add -a nights --date 2026-03-0%d --commit c%[1]d night", night+1))
	}
	const trend = "mkgmon archive trend -a nights --fail-over 10 --format "
	d.exits(3, trend+"html -o trend.html")
	text, _ := d.exits(3, trend+"json")
	var answer struct{ Gate verdict.Summary }
	testenv.Check(t, json.Unmarshal([]byte(text), &answer))

	b := d.browse("trend.html")
	b.Shows(".verdict h2", answer.Gate.Headline)
	b.Shows(".reasons li", answer.Gate.Reasons...)
	testenv.Equal(t, "changes", b.Rows("#changes tbody tr"), [][]string{{"2026-03-06", "slower", "+100.0%", "1 s to 2 s", "c5", "c6", "regression", ""}})
	b.Shows(".name", "the total", "slower", safetext.Line(hostileName), "steady")
	b.Shows(".regressed .standing", "+100.0% since 2026-03-06")

	b.Click("#changes button", "slower")
	b.Reload()
	b.Shows(".picked .name", "slower")
	testenv.Equal(t, "bands and steps", []int{len(b.Texts(".picked .band")), len(b.Texts(".picked .step"))}, []int{2, 1})
	b.Click(".picked .area")
	b.Press(kb.End)
	b.Shows(".picked .readout", "2026-03-08: 3 s · machine +50.0% · c8")
	b.Press(kb.ArrowLeft)
	b.Shows(".picked .readout", "2026-03-08: 2 s · c8")

	dots := func() string {
		return browser.Eval[string](b, `document.querySelector(".picked .runs").getAttribute("d")`)
	}
	adjusted := dots()
	b.Click("#recorded")
	if dots() == adjusted {
		t.Error("the slow repeat is drawn as if the machine were divided out")
	}
	b.Back()
	testenv.Equal(t, "the dots after Back", dots(), adjusted)

	b.Type("#search", "onerror")
	b.Shows(".plot:not([hidden]) .name", safetext.Line(hostileName))
	b.Click("#changed")
	b.Shows(".none", "No function matches.")
}

func TestTrendPageOfTwoHostsAndAGap(t *testing.T) {
	d := newDesk(t)
	d.writeProfile("night", profiletest.New().Stack(500, "_ZNK2db3KeyltERKS0_").Stack(500, "_ZNK2db3KeyanERKS0_"))
	d.sh("for day in 01-01 01-02 07-02 07-05; do mkgmon archive add -a nights --label host=web1 --date 2026-$day night; done")
	d.sh("mkgmon archive add -a nights --label host=web2 --date 2026-07-05 night; mkgmon archive trend -a nights --format html -o trend.html")
	page := d.browse("trend.html")
	page.Choose("#label", "host=web1")
	page.Reload()
	page.Shows(".name", "the total", "Key::operator<", "Key::operator&")
	page.Shows(".gap-length", "180 days", "180 days", "180 days")
	if gap, runs := page.Place(".gap").Width, page.Place(".runs").Width; gap < runs/2 {
		t.Errorf("six months take %.0f of %.0f pixels", gap, runs)
	}
	page.Choose("#label", "host=web2")
	page.Says("#sections h2", "web2")
	page.Shows(".gap-length")
}

func TestTrendPageSpellsOutControlCharacters(t *testing.T) {
	d := newDesk(t)
	d.writeProfile("night", profiletest.New().Event("cycles\x01", process.Events, 1).Stack(100, "f\x01"))
	d.sh("mkgmon archive add -a nights --date 2026-03-01 night")
	page, _ := d.exits(0, "mkgmon archive trend -a nights --format html -o trend.html && cat trend.html")
	testenv.Contains(t, page, `cycles\\x01`, `f\\x01`)
	testenv.Equal(t, "a raw one", strings.Contains(page, `\u0001`), false)
}
