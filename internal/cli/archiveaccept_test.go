package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// redScene has the archive a, with eight nights of two hosts. On both, parse and reply got slower on the sixth.
func redScene(t *testing.T) scene {
	s := emptyScene(t)
	a, err := archive.Open(t.Context(), "a", archive.Adding)
	testenv.Check(t, err)
	defer a.Close()
	for day := range 8 {
		cost := uint64(1000 + 2000*(day/5))
		b := profiletest.New().Log(profile.Log{Complete: true}).Stack(cost, "main", "_ZN3app5parseEv").Stack(cost, "main", "reply")
		for i := range 8 {
			b.Stack(1000, "main", fmt.Sprint("steady", i))
		}
		for _, host := range []string{"web1", "web2"} {
			night := archive.Night{Dir: profdir.Dir{Profile: b.Build(t)}, Date: time.Date(2026, 3, 1+day, 0, 0, 0, 0, time.UTC), Labels: archive.Labels{"host": host}}
			_, err := a.Add(t.Context(), night)
			testenv.Check(t, err)
		}
	}
	return s
}

func TestARedVerdictsCommandsLeadBackToGreen(t *testing.T) {
	s := redScene(t)
	const web1, web2 = "archive trend -a a --fail-over 10 --label host=web1", "archive trend -a a --fail-over 10 --label host=web2"
	testenv.Contains(t, s.run(web1+" --format html -o page.html").stderr, "mkgmon annotate --old a@", "--label host=web1 --reason WHY reply")
	testenv.Contains(t, s.run(web1+" --format markdown").stdout, "\n    mkgmon archive accept ")
	accepts := regexp.MustCompile(`mkgmon (archive accept .*)`).FindAllStringSubmatch(s.run(web1).stdout, -1)
	for _, command := range accepts {
		s.ends(statusGate, web1)
		s.succeed(strings.ReplaceAll(command[1], "'", ""))
	}
	testenv.Contains(t, s.succeed(web1).stdout, "That is accepted: WHY.")
	testenv.Contains(t, s.column(web1+" --match reply", "changes")[0], `"accepted"`, `"WHY"`)
	s.ends(statusGate, web2)
	s.changesNothing("a retry", func() {
		s.ends(statusDone, "archive accept -a a --label host=web1 --reason again parse", "accepted already")
	})

	testenv.Equal(t, "all", s.column("archive accept -a a --all --reason both", "function"), []string{"app::parse()", "reply"})
	s.succeed("archive copy -a a --to b")
	s.succeed("archive trend -a b --fail-over 10")
	s.succeed("archive accept -a a --undo --label host=web2 reply")
	s.succeed("archive copy -a b --to a")
	s.ends(statusGate, web2, "reply")
	s.succeed("archive copy -a a --to b")
	s.ends(statusGate, "archive trend -a b --fail-over 10", "reply")

	for _, name := range s.walk("a/accepted", false) {
		s.write(name, "{}")
	}
	s.ends(statusGate, web1, "an acceptance is left out")
	s.ends(statusFailed, "archive verify -a a", "accept its step again")
}

func TestAFunctionThatRoseInTwoSeriesIsListedOnce(t *testing.T) {
	text := redScene(t).run("archive accept -a a --reason r typo").stderr
	for _, name := range []string{"app::parse()", "reply", "steady0"} {
		testenv.Equal(t, name, strings.Count(text, name), 1)
	}
}

func TestAcceptAndPinSayWhatThereIsAndChangeNothing(t *testing.T) {
	s := redScene(t)
	s.changesNothing("what is refused", func() {
		s.ends(statusFailed, "archive accept -a a --reason r reply typo", `"typo"`, "app::parse() and reply", "steady0")
		s.ends(statusFailed, "archive accept -a a --reason r steady0", "no standing rise", "app::parse() and reply")
		s.ends(statusFailed, "archive accept -a a --reason r --label host=typo reply", "host=web1", "host=web2")
		s.ends(statusFailed, "archive accept -a a --undo reply", "no accepted step")
		s.ends(statusFailed, "archive accept -a typo --reason r reply", "no archive")
		s.ends(statusUsage, "archive accept -a a reply", "--reason")
		s.ends(statusUsage, "archive accept -a a --reason r", "--all")
		s.ends(statusUsage, "archive pin -a a", "host=web1")
		s.ends(statusFailed, "archive pin -a a --id ffff", "8 entries from 2026-03-01 to 2026-03-08 with host=web1")
		s.ends(statusFailed, "archive pin -a a --date 2020-01-01", "host=web2")
		s.ends(statusFailed, "archive pin -a typo --date 2020-01-01", "no archive")
	})
	s.succeed("archive pin -a a --date 2026-03-01 --label host=web1")
	s.succeed("archive prune -a a --keep-daily 1")
	testenv.Equal(t, "pinned", s.column("archive list -a a", "pinned"), []string{"true", "false", "false"})
	s.changesNothing("removing a pinned entry", func() { s.ends(statusFailed, "archive remove -a a --label host=web1", "pin --undo") })
	s.succeed("archive pin -a a --undo --label host=web1")
	testenv.Equal(t, "pruned", s.column("archive prune -a a --keep-daily 1", "date"), []string{"2026-03-01"})
}

func TestSymbolizeNamesEachSelectedEntryInPlace(t *testing.T) {
	s := demoScene(t)
	ids := []string{s.addEntry("--date 2026-03-01 perf.data"), s.addEntry("--date 2026-03-02 perf.data")}
	unnamed := s.column("archive list -a a", "named")[0]
	s.ends(statusDone, "symbolize --search demo a@2026-03-01..", "added names to "+ids[0], "added names to "+ids[1])
	testenv.Equal(t, "entries", s.column("archive list -a a", "id"), ids)
	testenv.Equal(t, "named", append([]string{unnamed}, s.column("archive list -a a", "named")...), []string{"0", "100", "100"})
	testenv.Equal(t, "functions", s.column("report a@latest~1", "function"), s.column("report p", "function"))
	s.changesNothing("a retry", func() { s.ends(statusDone, "symbolize --search demo a@latest", "nothing was found") })
}
