package e2e

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/browser"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

func (d desk) browse(file string) browser.Tab { return browser.Open(d.T, d.path(file)) }

func TestPagesWorkInFirefox(t *testing.T) {
	d := newDesk(t)
	d.writeProfile("out", profiletest.New().Stack(6, "main", "parse", "[kernel]!read").Stack(3, "main", "emit"))
	d.sh("mkgmon export --format flamegraph -o flame.html out")
	firefox := browser.StartFirefox(t)
	firefox.Open(d.path("flame.html"))
	firefox.Click(".frame", "parse")
	testenv.Equal(t, "frames", firefox.Texts(".frame"), []string{"all", "app", "main", "parse", "read"})
	firefox.Open(d.path("flame.html#search=^em"))
	testenv.Equal(t, "matches", firefox.Texts("#matched, .match"), []string{"33.33% matched, as a pattern", "emit"})

	d.sh("mkgmon diff --format flamegraph -o diff.html out out")
	firefox.Open(d.path("diff.html"))
	firefox.Click(".frame", "emit")
	testenv.Equal(t, "frames", firefox.Texts(".frame.noise"), []string{"all", "main", "emit"})

	d.sh("mkgmon annotate --search $DEMO --source $DEMO --format html -o sort.html $DEMO/perf.data insertion_sort")
	firefox.Open(d.path("sort.html"))
	firefox.Click("#source .row", "numbers[j] = value")
	testenv.Equal(t, "the instructions' lines", firefox.Texts("#code .same-line .place")[0], "demo.c:26")

	d.sh("for day in 1 2; do mkgmon archive add -a nights --date 2026-03-0$day out; done; mkgmon archive trend -a nights --format html -o trend.html")
	firefox.Open(d.path("trend.html"))
	firefox.Click(".plot .name", "emit")
	testenv.Equal(t, "the picked plot", firefox.Texts(".plot.picked .name"), []string{"emit"})

	open := func(file string) browser.Page {
		firefox.Open(d.path(file))
		return firefox
	}
	d.checkPagesAreTrue(open)
	d.checkSiteLeadsToTheSlowLine(open)
}

func TestPagesSpellNumbersAsTheCommandLineDoes(t *testing.T) {
	page := newDesk(t).flameGraph(profiletest.New().Stack(1, "main"))
	// These are at a tie or at the end of a unit.
	pairs := [][2]uint64{{0, 0}, {0, 5}, {5, 0}, {1, 800}, {3, 800}, {400, 401}, {400, 403}, {1005, 999_999}, {999_999_999, 1e9}, {1e7, 1e6}, {2_500_500_000, 1}}
	random := rand.New(rand.NewPCG(7, 8))
	for range 500 {
		size := uint64(1) << random.IntN(46)
		pairs = append(pairs, [2]uint64{random.Uint64N(size), random.Uint64N(size)})
	}
	var want [][]string
	for _, p := range pairs {
		cost := profile.Cost{Samples: p[1], Weight: p[0]}
		want = append(want, []string{view.Cost(cost, process.Nanoseconds), view.Cost(cost, process.Events), view.Percent(p[0], p[1]), view.Change(p[0], p[1])})
	}
	list, err := json.Marshal(pairs)
	testenv.Check(t, err)
	got := browser.Eval[[][]string](page, `import("page/spell.js").then(s => `+string(list)+`.map(([a, b]) =>
		[s.spellCost(b, a, "nanoseconds"), s.spellCost(b, a, "events"), s.spellPercent(a, b), s.spellChange(a, b)]))`)
	testenv.Equal(t, "spellings", got, want)
}
