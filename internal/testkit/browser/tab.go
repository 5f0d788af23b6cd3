package browser

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// isIdle is a script that tells whether a page has done all that it was asked.
const isIdle = `document.querySelector("h1") !== null && document.querySelector("[aria-busy]") === null`

// Settle waits until the page is idle, and has then been drawn.
var Settle = chromedp.Evaluate[chromedp.Void](`(async () => {
	do { await new Promise(requestAnimationFrame); } while (!(`+isIdle+`));
	await new Promise(done => setTimeout(done));
})()`, chromedp.EvalAwaitPromise)

// A Tab is a page in Chromium. Anything in its console, a dialog, or a request
// for anything but a page beside it fails the test. Elements are named by CSS selectors.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Open opens a file, whose path may end in a fragment, at 1280 by 800 pixels.
func Open(t testing.TB, path string) Tab {
	t.Helper()
	testenv.Need(t, "chromium")
	ctx, err := sharedChromium()
	testenv.Check(t, err)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithNewWindow(true))
	t.Cleanup(closeTab)
	testenv.Check(t, chromedp.Do(ctx))
	tab := Tab{t, ctx}
	file, _, _ := strings.Cut(path, "#")
	folder := filepath.Dir(file) + "/"
	refuse(tab, runtime.ExceptionThrown, nil)
	refuse(tab, runtime.ConsoleAPICalled, nil)
	refuse(tab, log.EntryAdded, nil)
	refuse(tab, page.JavascriptDialogOpening, nil)
	refuse(tab, network.RequestWillBeSent, func(e network.EventRequestWillBeSent) bool {
		return e.Type == network.ResourceTypeDocument && strings.HasPrefix(e.Request.URL, "file://"+folder) || strings.HasPrefix(e.Request.URL, "data:")
	})
	tab.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate("file://"+path))
	return tab
}

// refuse fails the test at each event of a kind, unless allow is set and accepts it.
func refuse[E any](tab Tab, kind cdp.Event[E], allow func(E) bool) {
	events := chromedp.Events(tab.ctx, kind)
	go func() {
		for e, err := range events {
			if err == nil && (allow == nil || !allow(e)) {
				tab.t.Errorf("the page reported %+v", e)
			}
		}
	}()
}

// do runs the steps, and waits until the page is idle and drawn.
func (tab Tab) do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	testenv.Check(tab.t, chromedp.Do(ctx, append(steps, Settle)...))
}

// Eval returns the value of a script, or of its promise.
func Eval[T any](tab Tab, script string) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	testenv.Check(tab.t, err)
	return value
}

// Texts returns the texts of the elements that are not hidden, in the document's order.
func (tab Tab) Texts(selector string) []string {
	tab.t.Helper()
	return Eval[[]string](tab, textsOf(selector))
}

func textsOf(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent)`, selector)
}

// Rows returns the texts of the cells of table rows.
func (tab Tab) Rows(selector string) [][]string {
	tab.t.Helper()
	return Eval[[][]string](tab, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(row => [...row.children].map(c => c.textContent))`, selector))
}

// Shows checks what Texts returns, in any order.
func (tab Tab) Shows(selector string, want ...string) {
	tab.t.Helper()
	testenv.Equal(tab.t, selector, slices.Sorted(slices.Values(tab.Texts(selector))), slices.Sorted(slices.Values(want)))
}

// Says checks that the texts of the elements have each of the parts.
func (tab Tab) Says(selector string, parts ...string) {
	tab.t.Helper()
	testenv.Contains(tab.t, strings.Join(tab.Texts(selector), "\n"), parts...)
}

// Back goes one step back within the page.
func (tab Tab) Back() { tab.travel(-1) }

// Forward goes one step forward within the page.
func (tab Tab) Forward() { tab.travel(1) }

func (tab Tab) travel(steps int) {
	tab.t.Helper()
	Eval[bool](tab, fmt.Sprintf(`new Promise(done => { addEventListener("hashchange", () => done(true)); history.go(%d); })`, steps))
	tab.do()
}

// Reload loads the page again.
func (tab Tab) Reload() { tab.do(chromedp.Reload()) }

// UsePhone makes the screen one of 390 by 844 pixels that can be tapped.
func (tab Tab) UsePhone() {
	tab.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch))
}

// A Rect is a place on the screen, in pixels.
type Rect struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Middle returns the centre.
func (r Rect) Middle() (x, y float64) { return r.X + r.Width/2, r.Y + r.Height/2 }

// finder is a script whose value is the first element that has the text, or any for none.
func finder(selector string, text []string) string {
	return fmt.Sprintf(`(() => {
		const [selector, text] = [%q, %q];
		const found = [...document.querySelectorAll(selector)].find(e => e.checkVisibility() && e.textContent.includes(text));
		if (!found) throw new Error("no " + selector + " has the text " + text);
		return found;
	})()`, selector, strings.Join(text, ""))
}

// Place returns where an element is, which may be off the screen.
func (tab Tab) Place(selector string, text ...string) Rect {
	tab.t.Helper()
	return Eval[Rect](tab, finder(selector, text)+".getBoundingClientRect().toJSON()")
}

// reach scrolls to an element and returns its place.
func (tab Tab) reach(selector string, text []string) Rect {
	tab.t.Helper()
	tab.do(chromedp.Evaluate[chromedp.Void](finder(selector, text) + ".scrollIntoViewIfNeeded()"))
	return tab.Place(selector, text...)
}

// Click clicks the first element that has the text, if one is given.
func (tab Tab) Click(selector string, text ...string) {
	tab.t.Helper()
	tab.do(chromedp.MouseClickXY(tab.reach(selector, text).Middle()))
}

// Follow is Click for a link to another page.
func (tab Tab) Follow(selector string, text ...string) {
	tab.t.Helper()
	x, y := tab.reach(selector, text).Middle()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	loads := chromedp.Events(ctx, page.LoadEventFired)
	testenv.Check(tab.t, chromedp.Do(ctx, chromedp.MouseClickXY(x, y)))
	for _, err := range loads {
		testenv.Check(tab.t, err)
		break
	}
	tab.do()
}

// Tap is Click with a finger.
func (tab Tab) Tap(selector string, text ...string) {
	tab.t.Helper()
	tab.do(chromedp.TapXY(tab.reach(selector, text).Middle()))
}

// Hover is Click without the button.
func (tab Tab) Hover(selector string, text ...string) {
	tab.t.Helper()
	x, y := tab.reach(selector, text).Middle()
	tab.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

// Drag drags across an element, between two shares of its width.
func (tab Tab) Drag(selector string, from, to float64) {
	tab.t.Helper()
	r := tab.reach(selector, nil)
	_, y := r.Middle()
	tab.do(chromedp.DragAndDropXY(r.X+from*r.Width, y, r.X+to*r.Width, y, 3))
}

// Press presses keys, which are letters or the constants of chromedp's package kb.
func (tab Tab) Press(keys string, held ...chromedp.Modifier) {
	tab.t.Helper()
	tab.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(held...)))
}

// Type replaces the text of a field.
func (tab Tab) Type(selector, text string) {
	tab.t.Helper()
	x, y := tab.reach(selector, nil).Middle()
	tab.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(3)), chromedp.KeyEvent("\b"+text))
}

// Choose picks the option of a list that starts with the text, by typing it.
func (tab Tab) Choose(selector, text string) {
	tab.t.Helper()
	tab.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}
