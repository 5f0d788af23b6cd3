package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/render/verdict"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// writeRun writes a synthetic log of three functions, of which parse has so many samples.
func (s scene) writeRun(name string, parse int) {
	const base = 0x10000
	testenv.WriteFile(s, ".", "perf-7.map", []byte("10000 100 parse\n10100 100 draw\n10200 100 sort\n"))
	log := synth.NewPerf().Map(7, base, 0x1000, "//anon")
	for function, samples := range []int{parse, 500, 400} {
		for range samples {
			log.Sample(7, uint64(base+0x100*function))
		}
	}
	testenv.WriteFile(s, ".", name, log.Bytes())
}

func (s scene) endsWith(status int, line string, stderr ...string) outcome {
	s.Helper()
	o := s.run(line)
	if o.status != status {
		s.Errorf("%s: status %d, want %d\n%s", line, o.status, status, o.stderr)
	}
	testenv.Contains(s, o.stderr, stderr...)
	return o
}

type gateAnswer struct {
	Gate         verdict.Summary
	Entries      []struct{ ID, Date, Commit string }
	Totals, Rows []struct {
		Function   string
		OldSamples int `json:"old_samples"`
		NewSamples int `json:"new_samples"`
		Values     []uint64
		Changes    []struct {
			Date, Commit   string
			Percent        float64
			PreviousCommit string `json:"previous_commit"`
		}
	}
}

func (s scene) gateAnswer(status int, line string) (answer gateAnswer) {
	s.Helper()
	testenv.Check(s, json.Unmarshal([]byte(s.endsWith(status, line+" --format json").stdout), &answer))
	return answer
}

func TestDiffTakesRepeatsAndSaysWhyItTrips(t *testing.T) {
	s := emptyScene(t)
	for name, parse := range map[string]int{"a": 290, "b": 310, "c": 880, "d": 920} {
		s.writeRun(name, parse)
	}
	s.succeed("archive add -a nights --date 2026-03-01 a b")
	for _, sides := range []string{"--old a --old b --new c --new d", "nights@2026-03-01 --new c --new d"} {
		answer := s.gateAnswer(statusGate, "diff --fail-over 10 "+sides)
		testenv.Equal(t, "parse", []int{answer.Rows[0].OldSamples, answer.Rows[0].NewSamples}, []int{300, 900})
		testenv.Equal(t, "the total", answer.Totals[0].NewSamples, 1800)
		testenv.Equal(t, "tripped", answer.Gate.Tripped, true)
		testenv.Contains(t, answer.Gate.Reasons[0], "parse", "+200.0%")
	}
	testenv.Equal(t, "reasons without a gate", s.gateAnswer(statusDone, "diff a c").Gate.Reasons, []string{})
	testenv.Contains(t, s.endsWith(statusGate, "diff --fail-over 10 --format markdown a c", "parse").stdout, "### The gate trips", "| `parse` |")
	testenv.Contains(t, s.succeed("diff --fail-over 10 --ignore ^par a c").stdout, "The gate passes", "it is ignored", "could be seen")
	s.succeed("diff --fail-over 10 --min-share 80 a c")
	s.endsWith(statusFailed, "diff --pid 8 a c", "8")
	for _, wrong := range []string{"--old a", "--old a b c", "--old - --new -", "--gate all a b", "--ignore ( a b", "--ignore= a b"} {
		s.endsWith(statusUsage, "diff "+wrong)
	}
}

func TestFileTimesDecideARiseOfTheTotal(t *testing.T) {
	s := emptyScene(t)
	for i, name := range []string{"o1", "n1", "o2", "n2", "o3", "n3"} {
		s.writeRun(name, 500+i+100*(i%2))
		testenv.Check(t, os.Chtimes(name, time.Time{}, time.Unix(int64(10*i+1), 0)))
	}
	testenv.Equal(t, "one pair", s.gateAnswer(statusDone, "diff --fail-over 5 o1 n1").Gate.Verdict, "undecided")
	for _, format := range []string{"text", "markdown", "json"} {
		said := s.endsWith(statusGate, "diff --fail-over 5 --fail-undecided o1 n1 --format "+format, "undecided").stdout
		testenv.Contains(t, said, "Undecided", "by turns")
		testenv.Equal(t, "it says that it passes", strings.Contains(said, "passes"), false)
	}
	said := s.endsWith(statusGate, "diff --fail-over 5 --old o1 --old o2 --old o3 --new n1 --new n2 --new n3").stdout
	testenv.Contains(t, said, "median of 3 turns")
	testenv.Equal(t, "the answer comes first", strings.HasPrefix(said, "The gate trips"), true)
	s.endsWith(statusUsage, "diff --fail-undecided o1 n1", "--fail-over")
}

func TestTrendNamesTheCommitsAndRefusesAFragmentedSeries(t *testing.T) {
	s := emptyScene(t)
	for day := 1; day <= 8; day++ {
		s.writeRun("log", 300+600*(day/6))
		s.succeed(fmt.Sprintf("archive add -a nights --date 2026-03-0%d --commit c%[1]d --label job=%[1]d log", day))
	}
	const trend = "archive trend -a nights "
	s.endsWith(statusFailed, trend+"--fail-over 10", "--ignore-label job")
	s.endsWith(statusDone, trend, "--ignore-label job")
	s.endsWith(statusDone, trend+"--fail-over 10 --mix-labels --until 2026-03-06", "too few nights")
	s.endsWith(statusFailed, trend+"--fail-over 10 --label host=typo", "no entry")
	s.endsWith(statusFailed, trend+"--event typo", "typo")
	s.endsWith(statusGate, trend+"--fail-over 10 --mix-labels -q", "parse", "since 2026-03-06", "c5..c6")

	answer := s.gateAnswer(statusGate, trend+"--fail-over 10 --ignore-label job --match ^par")
	testenv.Equal(t, "rows", len(answer.Rows), 1)
	testenv.Equal(t, "changes", fmt.Sprint(answer.Rows[0].Changes), "[{2026-03-06 c6 200 c5}]")
	testenv.Equal(t, "values", len(answer.Totals[0].Values), len(answer.Entries))
	testenv.Equal(t, "the last entry", answer.Entries[7].Commit, "c8")

	for _, e := range answer.Entries[6:] {
		testenv.WriteFile(t, "nights/entries", e.ID+".json", nil)
	}
	s.endsWith(statusFailed, trend+"--fail-over 10 --mix-labels", "cannot judge")
}
