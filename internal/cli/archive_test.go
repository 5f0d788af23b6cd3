package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// demoScene has the bundled recording, and its profile p.
func demoScene(t *testing.T) scene {
	s := emptyScene(t)
	testenv.Check(t, os.CopyFS(".", os.DirFS(testenv.Testdata("demo"))))
	s.succeed("convert --search demo -o p perf.data")
	return s
}

// column returns one field of each row that a command prints.
func (s scene) column(line, field string) (values []string) {
	s.Helper()
	var printed struct{ Rows []map[string]json.RawMessage }
	testenv.Check(s, json.Unmarshal([]byte(s.run(line+" --format json").stdout), &printed))
	for _, row := range printed.Rows {
		values = append(values, strings.Trim(string(row[field]), `"`))
	}
	return values
}

func (s scene) ends(status int, line string, parts ...string) {
	s.Helper()
	o := s.run(line)
	testenv.Equal(s, line, o.status, status)
	testenv.Contains(s, o.stderr, parts...)
}

func (s scene) addEntry(args string) (id string) {
	s.Helper()
	return strings.TrimSpace(s.succeed("archive add -a a " + args).stdout)
}

func TestAddSaysWhatItDidAndWhereTheDateIsFrom(t *testing.T) {
	s := demoScene(t)
	s.ends(statusDone, "archive add -a a p", "added as", "from the log")
	s.write("undated.data", string(synth.NewPerf().Sample(7, 1).Bytes()))
	then := time.Date(2025, 2, 3, 0, 0, 0, 0, time.UTC)
	testenv.Check(t, os.Chtimes("undated.data", then, then))
	s.ends(statusDone, "archive add -a a undated.data", "2025-02-03", "file time")
	s.ends(statusUsage, "archive add -a b a@2025-02-03", "--date")

	const add = "archive add -a a --date 2026-03-01 "
	id := s.addEntry("--date 2026-03-01 --no-stacks perf.data")
	s.ends(statusDone, add+"--no-timeline p", "added names to "+id+" (also added lines and stacks)")
	s.ends(statusFailed, "report --by thread a@"+id, "timeline")
	s.ends(statusDone, add+"p --commit abc", "added a timeline to "+id+" (also added the commit)")
	s.ends(statusDone, add+"p --commit def", "already stored as "+id, "keeps its commit abc")
	s.ends(statusDone, add+"p --no-lines", "only to logs")
	s.ends(statusDone, "archive add -a a --date 2126-03-01 p", "warning", "in the future")

	half := s.addEntry("--date 2026-03-01 --time 50%.. p")
	testenv.Equal(t, "a selection from the log is the same entry", s.addEntry("--date 2026-03-01 --time 50%.. perf.data"), half)
}

func TestPruneTakesNoUndatedLogForARepeat(t *testing.T) {
	s := emptyScene(t)
	s.write("undated.data", string(synth.NewPerf().Sample(7, 1).Bytes()))
	for hour := range 2 {
		arrival := time.Date(2025, 2, 3, hour, 0, 0, 0, time.UTC)
		testenv.Check(t, os.Chtimes("undated.data", arrival, arrival))
		s.addEntry("undated.data")
	}
	s.succeed("archive prune -a a --keep-daily 1")
	testenv.Equal(t, "entries", len(s.column("archive list -a a", "id")), 2)
}

func TestEntriesAreSelectedExtractedAndRemoved(t *testing.T) {
	s := demoScene(t)
	for _, day := range []string{"3", "1", "2"} {
		s.addEntry("--label host=a --date 2026-03-0" + day + " --commit c" + day + " p")
	}
	id := s.addEntry("--label host=b --date 2026-03-01 p")
	t.Setenv(archiveVariable, "a")
	testenv.Equal(t, "selected", s.column("archive list --label host=a --since 2026-03-02 --until 2026/3/3", "commit"), []string{"c2", "c3"})
	s.ends(statusUsage, "archive list --date 03/04/2026", "ambiguous")

	s.succeed("archive extract -o one --id " + id[:6])
	testenv.Equal(t, "the restored profile", testenv.Tree(t, "one"), testenv.Tree(t, "p"))
	s.succeed("archive extract -o sum --label host=a")
	testenv.Equal(t, "three nights", s.column("report sum", "samples")[0], "768")

	s.changesNothing("what is refused, or only tried", func() {
		s.ends(statusUsage, "archive prune", "no rule")
		s.ends(statusUsage, "archive prune --keep-daily 1 --keep-repeats 0", "1 or more")
		s.ends(statusUsage, "archive remove", "every entry would go")
		s.ends(statusUsage, "archive remove --id=", "empty")
		s.ends(statusFailed, "archive remove --label host=typo", "no entry")
		testenv.Equal(t, "would go", s.column("archive prune --keep-daily 1 --dry-run", "commit"), []string{"c1", "c2"})
		testenv.Equal(t, "as one series", len(s.column("archive prune --keep-daily 1 --ignore-label host --dry-run", "id")), 3)
		testenv.Equal(t, "would go", s.column("archive remove --commit c2 --dry-run", "date"), []string{"2026-03-02"})
	})
	testenv.Equal(t, "copied", s.column("archive copy --to b --since 2026-03-02", "commit"), []string{"c2", "c3"})
	testenv.Equal(t, "copied next", len(s.column("archive copy --to b", "id")), 2)
	s.ends(statusFailed, "archive copy --to p", "with --to")

	s.write("a/entries/"+id+".json", "junk")
	testenv.Equal(t, "damaged", s.column("archive verify", "id"), []string{id})
	s.ends(statusFailed, "archive extract -o out", "may be among")
	s.ends(statusFailed, "report a@latest", "may be among")
	s.ends(statusFailed, "archive copy --to c", id)
	s.ends(statusFailed, "archive prune --keep-daily 1", "nothing was removed", "remove --id "+id)
	s.succeed("archive remove --id " + id)
	s.succeed("archive prune --keep-daily 1")
	s.succeed("archive verify")
	testenv.Equal(t, "left", s.column("archive list", "commit"), []string{"c3"})
}

func TestEveryCommandThatReadsAProfileReadsAnEntry(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		if !c.readsSource() || c.Name == "dump" {
			return
		}
		want := s.result(s.succeed(c.line()))
		got := s.result(s.succeed(c.reading("nights@latest")))
		if c.Name != "diff" { // which names its runs
			testenv.Equal(s, "the result", got, want)
		}
		s.refuses(c.reading("nights@2020-01-01"))
	})
}

func TestIngestHasARowForEachLogAndFailsWithOne(t *testing.T) {
	s := emptyScene(t)
	testenv.Check(t, os.CopyFS("inbox/web1", os.DirFS(testenv.Testdata("demo"))))
	log := string(testenv.ReadFile(t, "inbox/web1/perf.data"))
	s.write("inbox/web2/cut.data", log[:len(log)/2])
	s.write("inbox/web2/junk.data", "junk")
	for _, name := range s.walk("inbox", false) {
		testenv.Check(t, os.Chtimes(name, time.Unix(1e9, 0), time.Unix(1e9, 0)))
	}
	testenv.Equal(t, "results", s.column("archive ingest -a a inbox", "result"), []string{"added", "failed", "failed"})
	testenv.Equal(t, "results", s.column("archive ingest -a a inbox", "result"), []string{"known", "failed", "failed"})
	s.ends(statusFailed, "archive ingest -a a inbox", "2 of 3 logs failed", "inbox/web2/cut.data: it ends early")
	testenv.Equal(t, "the busiest function", s.column("report a@latest,host=web1", "function")[0], "insertion_sort")
	for _, shard := range []string{"3/3", "1", "-1/2", "0/0"} {
		s.ends(statusUsage, "archive ingest -a a inbox --shard "+shard, "I/N")
	}
	s.changesNothing("a mistyped inbox", func() { s.ends(statusFailed, "archive ingest -a b absent", "absent") })
}
