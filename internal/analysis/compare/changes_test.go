package compare_test

import (
	"flag"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

var changesDir = flag.String("changes", "", "another folder of real changes, with the tables in it or one level below")

const recordedTurns = recordedRuns / 2

// A recording is runs of a program before and after a change, by turns.
type recording []run

// side returns count old runs or new ones, from a turn on.
func (r recording) side(side, turn, count int) (runs []run) {
	for i := range count {
		runs = append(runs, r[2*((turn+i)%recordedTurns)+side])
	}
	return runs
}

// readChanges returns the recordings of the changes that cost 13% or more, and of those that cost at most 2%.
func readChanges(t *testing.T, dir string) (slower, harmless []recording) {
	lines := strings.Split(strings.TrimSpace(string(testenv.ReadFile(t, filepath.Join(dir, "truth.tsv")))), "\n")
	column := slices.Index(strings.Split(lines[0], "\t"), "percent")
	for _, line := range lines[1:] {
		fields := strings.Split(line, "\t")
		percent, err := strconv.ParseFloat(fields[column], 64)
		testenv.Check(t, err)
		paths, err := filepath.Glob(filepath.Join(dir, "*", fields[0]+".tsv"))
		testenv.Check(t, err)
		if paths == nil {
			paths = []string{filepath.Join(dir, fields[0]+".tsv")}
		}
		for _, path := range paths {
			if percent >= 13 {
				slower = append(slower, readRuns(t, path))
			} else if percent <= 2 {
				harmless = append(harmless, readRuns(t, path))
			}
		}
	}
	return slower, harmless
}

// TestRatesOnRealChanges gives the rates in docs/diff.md, with -v. Each turn starts one trial.
func TestRatesOnRealChanges(t *testing.T) {
	dir := testenv.Testdata("changes")
	if *changesDir != "" {
		dir = *changesDir
	}
	slower, harmless := readChanges(t, dir)
	var unchanged []recording
	for _, name := range []string{"python.tsv", "gofmt.tsv"} {
		unchanged = append(unchanged, readRuns(t, testenv.Testdata("noise", name)))
	}
	for _, c := range []struct {
		name  string
		judge func(*testing.T, []run, compare.Gate) (compare.Answer, map[string][]int)
		// The new runs start so many turns after the old.
		oldRuns, newRuns, later int
		leastCaught             float64
	}{
		{"one pair", judgeSides, 1, 1, 0, 0},
		{"3 apart", judgeSides, 3, 3, 6, 0},
		{"3 turns", judgeTurns, 3, 3, 0, 85},
		{"5 turns", judgeTurns, 5, 5, 0, 85},
		{"12 nights", judgeNights, 7, 5, 7, 85},
	} {
		rates := func(kind string, recordings []recording) map[compare.Answer]float64 {
			percent := make(map[compare.Answer]float64)
			for _, r := range recordings {
				for turn := range recordedTurns {
					runs := slices.Concat(r.side(0, turn, c.oldRuns), r.side(1, turn+c.later, c.newRuns))
					answer, _ := c.judge(t, runs, compare.Gate{IsSet: true, FailOver: 10, JudgesTotal: true})
					percent[answer] += 100 / float64(recordedTurns*len(recordings))
				}
			}
			t.Logf("%-10s %-9s %5.1f%% regression, %5.1f%% undecided, %5.1f%% pass", c.name, kind,
				percent[compare.AnswerRegression], percent[compare.AnswerUndecided], percent[compare.AnswerPass])
			return percent
		}
		if got := rates("slower", slower); got[compare.AnswerRegression] < c.leastCaught || got[compare.AnswerPass] > 15 {
			t.Errorf("%s: slower changes got %v", c.name, got)
		}
		if got := rates("harmless", harmless); got[compare.AnswerRegression] > 3 || got[compare.AnswerPass] < 80 {
			t.Errorf("%s: harmless changes got %v", c.name, got)
		}
		if got := rates("noisy", unchanged); got[compare.AnswerRegression] > 10 {
			t.Errorf("%s: unchanged programs on a noisy machine got %v", c.name, got)
		}
	}
}
