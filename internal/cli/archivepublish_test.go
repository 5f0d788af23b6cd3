package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// pages returns the site's files by the kind of page, and checks that each link leads to one.
func (s scene) pages() map[string]int {
	kinds := make(map[string]int)
	for name, text := range testenv.Tree(s, "site") {
		kinds[name[strings.LastIndex(name, "-")+1:]]++
		for _, link := range regexp.MustCompile(`(?:href=|"difference":|"lines":)"([^"#]*\.html)`).FindAllStringSubmatch(text, -1) {
			testenv.ReadFile(s, "site", link[1])
		}
	}
	return kinds
}

func (s scene) firstPage() string {
	return regexp.MustCompile(`(?s)<style>.*</style>|\s*<[^>]*>\s*`).ReplaceAllString(string(testenv.ReadFile(s, "site/index.html")), "|")
}

func TestASiteSaysWhatIsRedAcceptedAndStopped(t *testing.T) {
	s := redScene(t)
	s.succeed("archive accept -a a --label host=web2 --reason <b>worth</b> --all")
	s.succeed("archive extract -a a --date 2026-03-01 --label host=web1 -o p")
	s.succeed("archive add -a a --date 2026-03-02 --label host=../<i>x p")
	s.succeed("archive add -a a --date 2026-03-07 --label host=../<I>X p")
	s.succeed("archive add -a a --date 2999-01-01 --label host=web2 p")
	s.succeed("archive publish -a a --fail-over 10 -o site")
	testenv.Equal(t, "pages", s.pages(), map[string]int{"index.html": 1, "trend.html": 4, "latest.html": 4, "diff.html": 2, "lines.html": 4})
	testenv.Contains(t, s.firstPage(), "regression: 1 series", "stopped: 1 series", "undecided: 2 series", "accepted: 1 series",
		"host=../&lt;i&gt;x|||stopped reporting", "As of its last night: Undecided", "|parse||&#43;200", "since 2026-03-06", "it is accepted: &lt;b&gt;worth", "No series has a night after 2026-03-08.")

	trends, _ := filepath.Glob("site/host-web1-*-trend.html")
	accept := regexp.MustCompile(`mkgmon (archive accept [^"]* reply)`).FindStringSubmatch(string(testenv.ReadFile(t, trends[0])))
	testenv.Equal(t, "what the page's command accepts", s.column(accept[1], "function"), []string{"reply"})
}

func TestPublishingAgainTouchesOnlyItsOwnPagesThatChanged(t *testing.T) {
	s := redScene(t)
	const publish = "archive publish -a a -o site"
	s.write("site/index.html", "mine")
	s.refuses(publish)
	testenv.Check(t, os.Remove("site/index.html"))
	s.ends(statusDone, publish, "Wrote 11 pages")
	s.ends(statusDone, publish, "Wrote 0 pages")
	for _, flags := range []string{" --label host=typo", " --event typo", " -o a/objects", " -o -", " -o site/index.html"} {
		s.refuses(publish + flags)
	}

	s.succeed("archive extract -a a --date 2026-03-08 --label host=web1 -o p")
	s.succeed("archive add -a a --date 2026-03-09 --label host=web1 p")
	s.ends(statusDone, publish, "Wrote 3 pages") // its trend, its flame graph, and the first

	latest, _ := filepath.Glob("site/*-latest.html")
	s.write("site/copy.html", string(testenv.ReadFile(t, latest[0])))
	s.succeed("archive prune -a a --keep-daily 2")
	s.ends(statusDone, publish, "removed 6")
	s.succeed(publish + " --event cpu-clock")
	testenv.Equal(t, "pages", s.pages(), map[string]int{"copy.html": 1, "index.html": 1, "trend.html": 2, "latest.html": 2})
}

func TestASmallChangeGetsPagesOnlyIfTheFirstNamesIt(t *testing.T) {
	s := emptyScene(t)
	for day := range 8 {
		s.write("night.folded", fmt.Sprintf("main;steady 900000\nmain;level 90000\nmain;even 80000\nmain;small %d\n", 1000+5000*(day/5)))
		s.succeed(fmt.Sprintf("archive add -a a --date 2026-03-0%d night.folded", day+1))
	}
	s.succeed("archive publish -a a -o site")
	testenv.Equal(t, "differences", s.pages()["diff.html"], 0)
	s.succeed("archive publish -a a --fail-over 10 --gate any --min-share 0.1 -o site")
	testenv.Equal(t, "differences of a regression", s.pages()["diff.html"], 1)
}

func TestUnreadableTotalsCostASiteOnlyTheirSeries(t *testing.T) {
	s := redScene(t)
	s.write("night.folded", "main;odd 7\n")
	s.succeed("archive add -a a --date 2026-03-08 --label host=first night.folded")
	for _, text := range testenv.Tree(s, "a/entries") {
		var e archive.Entry
		if testenv.Check(t, json.Unmarshal([]byte(text), &e)); e.Labels["host"] == "first" {
			s.write(filepath.Join("a/objects", e.Totals.Hash[:2], e.Totals.Hash[2:]), "junk")
		}
	}
	for _, flags := range []string{"", " --event cpu-clock"} {
		testenv.Check(t, os.RemoveAll("site"))
		s.ends(statusFailed, "archive publish -a a --fail-over 10 -o site"+flags, "the series host=first is not judged", "archive verify")
		testenv.Equal(t, "trends", s.pages()["trend.html"], 2)
		testenv.Contains(t, s.firstPage(), "regression: 2 series", "undecided: 1 series", "Not judged: an entry cannot be read.", "is damaged")
	}
}

func TestADamagedProfileCostsASiteOnlyItsPages(t *testing.T) {
	s := redScene(t)
	before := s.walk("a/objects", false)
	s.succeed("archive add -a a --date 2026-03-09 --label host=web3 " + testenv.Testdata("demo", "perf.data"))
	for _, object := range slices.DeleteFunc(s.walk("a/objects", false), func(name string) bool { return slices.Contains(before, name) }) {
		testenv.Check(t, os.Rename(object, "aside"))
		testenv.Check(t, os.RemoveAll("site"))
		if o := s.run("archive publish -a a --since 2026-03-08 -o site"); strings.Contains(o.stderr, "the site lacks the flame graph of host=web3") {
			testenv.Equal(t, "pages", s.pages(), map[string]int{"index.html": 1, "trend.html": 3, "latest.html": 2})
			testenv.Contains(t, s.firstPage(), "the site lacks")
			return
		}
		testenv.Check(t, os.Rename("aside", object))
	}
	t.Error("no missing object cost a page")
}
