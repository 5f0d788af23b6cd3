package e2e

import (
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/browser"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

const lookupLine = "sum += lookup(key);"

// addSlowingNights makes an archive in which the third line of handle got slower on the sixth night of eight.
func (d desk) addSlowingNights(archive, flags string) {
	file := d.path("handle.c")
	d.write("handle.c", []byte("int handle(int key) {\n  int sum = key * 3;\n  "+lookupLine+"\n  return sum;\n}\n"))
	for name, cost := range map[string]uint64{"fast": 500, "slow": 3000} {
		d.writeProfile(name, profiletest.New().Stack(3000, "main", "steady").Stack(2000, "main", hostileName).
			Stack(500, "main", "handle").Lines("handle", profile.Line{File: file, Number: 2}).
			Stack(cost, "main", "handle+1").Lines("handle+1", profile.Line{File: file, Number: 3}))
	}
	d.sh(`day=0; for night in fast fast fast fast fast slow slow slow; do day=$((day+1))
		mkgmon archive add -q -a ` + archive + ` --label 'host=<b>/web#1' --date 2026-03-0$day --commit c$day ` + flags + ` $night; done`)
}

func TestASiteLeadsToTheSlowLineInChromium(t *testing.T) {
	d := newDesk(t)
	d.checkSiteLeadsToTheSlowLine(func(file string) browser.Page { return d.browse(file) })
}

// checkSiteLeadsToTheSlowLine follows each kind of link. TestPagesWorkInFirefox does so too.
func (d desk) checkSiteLeadsToTheSlowLine(open opener) {
	d.addSlowingNights("kept", "--keep source")
	d.sh("rm handle.c; mkgmon archive publish -a kept --fail-over 10 -o site")
	page := open("site/index.html")
	says(d, page, ".series.regression", "host=<b>/web#1", "The gate trips", "handle +250.0%", "since 2026-03-06, commits c5..c6")
	page.Follow(".rise a", "Lines")
	says(d, page, ".rose", "handle.c:3", lookupLine)

	page.Follow("h1 a")
	page.Follow(".rise a", "handle")
	testenv.Equal(d, "the picked plot", page.Texts(".picked .name"), []string{"handle"})
	page.Click("summary", "What to run next")
	says(d, page, ".commands", "mkgmon annotate --old kept@", "--label 'host=<b>/web#1' --exact-labels")
	page.Follow("#changes a", "Difference")
	says(d, page, ".frame.grew, summary", "handle", "A regression shows")

	page.Follow("h1 a")
	page.Follow(".latest a")
	says(d, page, "h1, .frame", "2026-03-08 (c8)", "handle", "steady")
}

func TestASiteHoldsNoSourceThatItsEntriesDoNotKeep(t *testing.T) {
	d := newDesk(t)
	d.addSlowingNights("nights", "")
	testenv.Contains(t, d.sh("mkgmon annotate nights@latest handle; mkgmon archive publish -a nights -o site"), lookupLine)
	testenv.Contains(t, d.sh("cat site/*-lines.html"), "handle.c:3", "the profile does not keep it")
	for name, text := range d.tree("site") {
		testenv.Equal(t, name+" has source", strings.Contains(text, "lookup(key)"), false)
	}
}
