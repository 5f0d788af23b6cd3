package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/testkit/browser"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// flameGraph opens the page of a profile, which it writes as "out".
func (d desk) flameGraph(b *profiletest.Builder) browser.Tab {
	d.Helper()
	d.writeProfile("out", b)
	d.sh("mkgmon export --format flamegraph -o flame.html out")
	return d.browse("flame.html")
}

func TestFlameGraphKeepsItsViewInTheURL(t *testing.T) {
	d := newDesk(t)
	page := d.flameGraph(profiletest.New().Stack(6, "main", "parse", "[kernel]!read").Stack(3, "main", "[jit-7]!script").Stack(1, "main", "emit").
		Event("page-faults", process.Events, 1).Stack(1, "touch"))
	page.Shows(".frame", "all", "app", "main", "parse", "read", "script", "emit")
	page.Shows(".frame.kernel, .frame.jit", "read", "script")
	page.Hover(".frame", "read")
	page.Says(".tooltip", "[kernel]", "Total 60.00%: 6 samples, 6 ms", "Self 60.00%: 6 samples, 6 ms")

	page.Click(".frame", "parse")
	page.Type("#search", "read")
	page.Reload()
	page.Shows(".frame", "all", "app", "main", "parse", "read")
	page.Shows(".match, #matched", "read", "60.00% matched")

	page.Click("#show-callers")
	page.Shows(".row:nth-child(2) .frame", "read", "script", "emit")
	page.Choose("#event", "page")
	page.Shows("#summary, .frame", "1 sample, 1 events", "all", "touch", "app")

	const controls = `["#event", "#search", "#show-callers:checked"].map(c => document.querySelector(c)?.value).join()`
	page.Back()
	testenv.Equal(t, "controls", browser.Eval[string](page, controls), "cpu-clock,read,on")
	page.Shows(".row:nth-child(2) .frame", "read", "script", "emit")
	page.Back()
	page.Back() // all the typing is one step
	testenv.Equal(t, "controls", browser.Eval[string](page, controls), "cpu-clock,,")
	page.Shows(".frame", "all", "app", "main", "parse", "read")
	page.Back()
	page.Shows(".row:nth-child(4) .frame", "parse", "script", "emit")
	page.Forward()
	page.Shows(".row:nth-child(4) .frame", "parse")

	link := d.browse("flame.html#event=9&zoom=1.2.99.3&pick=-4&time=x&threads=y&widths=z")
	link.Shows(".row.above .frame, .cursor", "all", "app", "main")
}

func TestFlameGraphSearch(t *testing.T) {
	d := newDesk(t)
	b := profiletest.New().Stack(900, "main", "_ZN4LessclEii").Stack(3000, "main", "_ZN3Vec5scaleEv", "_Znwm").Stack(100, "main", "[unknown]").
		Stack(5000, "main", strings.Repeat("a", 40)+"b")
	for i := range 1000 {
		b.Stack(1, "main", fmt.Sprint("step", i), "thin")
	}
	page := d.flameGraph(b)
	for text, want := range map[string]string{
		"operator()":   "9.00% matched",
		"[unknown]":    "1.00% matched",
		"[truncated]":  "No function matches",
		"vec::":        "30.00% matched",
		"VEC":          "No function matches",
		".*Vec.*sca.*": "30.00% matched, as a pattern",
		"/ste.99/":     "0.11% matched, as a pattern",
		"main[":        "No name has this text, and as a pattern it fails: unterminated character class",
	} {
		page.Type("#search", text)
		page.Shows("#matched", want)
	}

	page.Type("#search", "thin")
	page.Shows("#matched, .match", "10.00% matched", "1,000 more")
	page.Click("#functions tbody tr", "thin")
	page.Says("#neighbours .callers", "step0", "950 more")
	page.Click("#show-only")
	page.Click(".group", "1,000 more")
	page.Click(".group", "100 more")
	testenv.Equal(t, "matches drawn", len(page.Texts(".frame.match")), 100)

	page.Type("#search", "/(a+)+$/")
	page.Says("#matched", "it takes too long")
	page.Type("#search", "Less")
	page.Shows("#matched", "9.00% matched")
	page.Press(kb.Escape)
	page.Shows("#matched, .match", "")
}

func TestCallersFirstFillsItsRow(t *testing.T) {
	d := newDesk(t)
	b := profiletest.New().Stack(1000, "main", "hot")
	for i := range 1500 {
		b.Stack(1, "main", fmt.Sprint("cold", i))
	}
	page := d.flameGraph(b)
	page.Click("#show-callers")
	page.Shows(".row:nth-child(2) > *", "hot", "1,500 more")
	root, rest := page.Place(".frame", "all"), page.Place(".group")
	testenv.Equal(t, "the row's end", fmt.Sprintf("%.0f", rest.X+rest.Width), fmt.Sprintf("%.0f", root.X+root.Width))
	page.Click(".group")
	page.Says("#details", "1,500 frames too narrow to draw", "Total 60.00%")
}

func TestFlameGraphByKeys(t *testing.T) {
	d := newDesk(t)
	deep := []string{"main"}
	for i := range 120 {
		deep = append(deep, fmt.Sprint("level", i))
	}
	page := d.flameGraph(profiletest.New().Stack(6, deep...).Stack(4, "main", "emit", "write"))
	page.Press(strings.Repeat(kb.Tab, 5))
	page.Press(strings.Repeat(kb.ArrowDown, 3) + kb.ArrowRight)
	page.Says("#details", "emit", "Total 40.00%: 4 samples, 4 ms")
	page.Press(kb.Enter)
	page.Shows(".frame", "all", "app", "main", "emit", "write")
	page.Press(kb.Backspace)
	page.Shows(".cursor", "main")

	for _, zoom := range []string{"", kb.Enter} {
		page.Press(strings.Repeat(kb.ArrowDown, 50) + zoom)
		page.Press(kb.Escape)
		page.Shows(".row.above .frame, .cursor", "all")
		testenv.Equal(t, "the root's top", page.Place(".frame", "all").Y, page.Place("#graph").Y)
	}

	page.Press(kb.Tab + kb.Tab + kb.Tab + kb.ArrowDown + kb.Enter)
	page.Shows("#neighbours strong, #neighbours .name", "write", "emit")
	page.Press("/")
	testenv.Equal(t, "the focus", browser.Eval[string](page, "document.activeElement.id"), "search")
}

func TestLongAndOddNamesOnAPhone(t *testing.T) {
	d := newDesk(t)
	const executor = "_ZNSt8__detail9_ExecutorIN9__gnu_cxx17__normal_iteratorIPKcNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEE" +
		"SaINS5_9sub_matchISB_EEENS5_12regex_traitsIcEELb1EE"
	const dfs, repeat = executor + "6_M_dfsENSH_11_Match_modeEl", executor + "16_M_handle_repeatENSH_11_Match_modeEl"
	page := d.flameGraph(profiletest.New().Comm(hostileName).Stack(1, hostileName, dfs).Stack(2, hostileName, repeat).
		Stack(1, hostileName, "example.com/shop/cart.(*Basket).Sum.func1"))
	odd := safetext.Line(hostileName)
	page.Shows(".frame", "all", odd, odd, "std::__detail::_Executor::_M_dfs", "std::__detail::_Executor::_M_handle_repeat", "cart.(*Basket).Sum.func1")

	page.UsePhone()
	page.Shows(".row:nth-child(4) .frame", "_M_dfs", "_Executor::_M_handle_repeat", "Sum.func1")
	page.Tap(".frame", "_M_dfs")
	page.Says("#details", "std::__detail::_Executor::_M_dfs", "std::__cxx11::regex_traits<char>")
	name := page.Place("#details strong")
	if name.X < 0 || name.X+name.Width > 390 || name.Y < 0 || name.Y+name.Height > 844 {
		t.Errorf("the name is off the screen, at %+v", name)
	}
	testenv.Equal(t, "the page's width", browser.Eval[int](page, "document.documentElement.scrollWidth"), 390)
}

func TestPickedRowShowsCallersAndCalleesOnTheScreen(t *testing.T) {
	b := profiletest.New()
	for i := range 60 {
		b.Stack(1, fmt.Sprint("caller", i), "_ZN4TreeIiE3runEv", "callee").Stack(2, "_ZN4TreeIlE3runEv").Stack(3, "_ZN4Sort3runEv")
	}
	page := newDesk(t).flameGraph(b)
	testenv.Equal(t, "labels", page.Texts("#functions .name")[:4], []string{"Sort::run", "Tree::run [long]", "callee", "Tree::run [int]"})
	pick := func(screenHeight float64) {
		page.Click("#functions tbody tr", "[int]")
		page.Says("#neighbours .full-name", "Tree<int>::run()")
		for _, part := range []string{"#neighbours strong", "#neighbours .callees .name"} {
			if place := page.Place(part); place.Y < 0 || place.Y+place.Height > screenHeight {
				t.Errorf("%s is off the screen, at %+v", part, place)
			}
		}
		page.Click("#neighbours .close")
	}
	pick(800)
	page.UsePhone()
	pick(844)
}

func TestFlameGraphOfNothing(t *testing.T) {
	newDesk(t).flameGraph(profiletest.New()).Shows(".warning", "The profile has no samples.")
}
