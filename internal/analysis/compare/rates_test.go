package compare_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

var (
	trials = flag.Int("trials", 20, "draws for each program and scenario")
	tables = flag.String("tables", "", "a pattern of other tables of runs to plant changes in")
)

// A form is a way to compare runs. It returns the verdict, and the
// functions that rose, in a trend with their nights.
type form struct {
	name  string
	sizes []int
	judge func(t *testing.T, runs []run, gate compare.Gate) (compare.Answer, map[string][]int)
}

var (
	pair       = form{"pair", []int{2}, judgeSides}
	repeats    = form{"3 or 5 repeats", []int{6, 10}, judgeSides}
	tenRepeats = form{"10 repeats", []int{20}, judgeSides}
	nights     = form{"16 nights", []int{16}, judgeNights}
	allForms   = []form{pair, repeats, nights}
)

// TestRatesOnRecordedNoise gives the rates in docs/diff.md, with -v -trials 100.
func TestRatesOnRecordedNoise(t *testing.T) {
	paths := []string{testenv.Testdata("noise", "python.tsv"), testenv.Testdata("noise", "gofmt.tsv")}
	if *tables != "" {
		var err error
		paths, err = filepath.Glob(*tables)
		testenv.Check(t, err)
	}
	var programs [][]run
	for _, path := range paths {
		programs = append(programs, withRoles(readRuns(t, path)))
	}
	for _, c := range []struct {
		name  string
		plant scenario
		forms []form
		least float64
	}{
		{"unchanged", unchanged, append(slices.Clip(allForms), tenRepeats), 95},
		{"work moves", workMoves, allForms, 95},
		{"one slow run", oneSlowRun, []form{repeats, nights}, 95},
		{"hot adds 7%", underTheLimit, []form{pair}, 50},
		{"hot adds 7%", underTheLimit, []form{repeats, nights}, 70},
		{"hot doubles", step(hot, 2), allForms, 90},
		{"middling triples", step(middling, 3), allForms, 90},
		{"new function", newFunction, allForms, 90},
		{"all triple", allTriple, allForms, 90},
		{"step and a good night", stepAndGoodNight, []form{nights}, 90},
		{"two steps", twoSteps, []form{nights}, 90},
		{"creep", creep, []form{nights}, 90},
		{"hot gains half", underAny(step(hot, 1.5)), []form{pair}, 40},
		{"hot gains half", underAny(step(hot, 1.5)), []form{repeats, nights}, 90},
		{"hot gains a fifth", underAny(step(hot, 1.2)), []form{tenRepeats}, 80},
	} {
		for _, f := range c.forms {
			t.Run(f.name+"/"+c.name, func(t *testing.T) { checkRate(t, c.name, c.plant, f, c.least, programs...) })
		}
	}
}

// The machine factor must not drift, however long the series.
func TestAYearOfUnchangedNightsHasNoRegression(t *testing.T) {
	recorded, random := readRuns(t, testenv.Testdata("noise", "python.tsv")), rand.New(rand.NewPCG(1, 2))
	year := make([]run, 365)
	for i := range year {
		year[i] = recorded[random.IntN(len(recorded))]
	}
	_, risen := judgeNights(t, year, compare.Gate{})
	testenv.Equal(t, "functions that rose", risen, map[string][]int{})
}

// One of the three functions is bound by memory, and varies far more than the others.
func TestRatesInAProgramOfThreeFunctions(t *testing.T) {
	const hash, chase = 0, 1
	runs := readRuns(t, testenv.Testdata("noise", "three.tsv"))
	checkRate(t, "unchanged", unchanged, pair, 60, runs)
	checkRate(t, "unchanged", unchanged, repeats, 90, runs)
	checkRate(t, "unchanged", unchanged, nights, 90, runs)
	for _, f := range allForms {
		checkRate(t, "the steady one × 2.5", step(hash, 2.5), f, 90, runs)
		checkRate(t, "the noisy one × 2.5", step(chase, 2.5), f, 50, runs)
	}
}

func checkRate(t *testing.T, name string, plant scenario, f form, least float64, programs ...[]run) {
	t.Helper()
	var rates run
	for _, runs := range programs {
		right := 0
		for trial := range *trials {
			if isRight(t, plant, f, runs, rand.New(rand.NewPCG(uint64(trial), 1))) {
				right++
			}
		}
		rates = append(rates, 100*float64(right)/float64(*trials))
	}
	mean := rates.total() / float64(len(rates))
	t.Logf("%-22s %-15s %5.1f%% right, by program %5.1f", name, f.name, mean, rates)
	if mean < least {
		t.Errorf("%s, %s: want %g%% right", name, f.name, least)
	}
}

func isRight(t *testing.T, plant scenario, f form, all []run, random *rand.Rand) bool {
	runs := draw(all, f.sizes[random.IntN(len(f.sizes))], random)
	start, isTrend := len(runs)/2, f.name == nights.name
	if isTrend {
		start = 7 + random.IntN(len(runs)-9)
	}
	want := plant(runs, start, random)
	gate := compare.Gate{IsSet: true, FailOver: 5, JudgesTotal: !want.isSmall}
	if want.trips || want.isUnderLimit {
		gate.FailOver = 10
	}
	answer, risen := f.judge(t, runs, gate)
	tripped := answer == compare.AnswerRegression
	if tripped != want.trips || !want.isNamed {
		return tripped == want.trips
	}
	steps, isNamed := risen[strconv.Itoa(want.culprit)]
	if !isTrend || want.steps == nil {
		return isNamed
	}
	return slices.EqualFunc(steps, want.steps, func(got, want int) bool { return max(got-want, want-got) <= 1 })
}

func totalsOf(r run) totals.Totals {
	img := totals.Image{ImageKey: totals.ImageKey{Path: "[app]"}}
	for f, samples := range r {
		if samples > 0 {
			cost := profile.Cost{Samples: uint64(samples), Weight: 250_000 * uint64(samples)}
			img.Functions = append(img.Functions, totals.Function{Identity: totals.Identity{Name: strconv.Itoa(f)}, Cost: cost})
		}
	}
	return totals.Totals{Events: []totals.Event{{EventKey: totals.EventKey{Name: "cpu-clock"}, Images: []totals.Image{img}}}}
}

func judgeSides(t *testing.T, runs []run, gate compare.Gate) (compare.Answer, map[string][]int) {
	return judgeDated(t, runs, gate, 24*time.Hour)
}

// judgeTurns is judgeSides for runs that were recorded by turns.
func judgeTurns(t *testing.T, runs []run, gate compare.Gate) (compare.Answer, map[string][]int) {
	return judgeDated(t, runs, gate, time.Second)
}

// judgeDated takes the old runs, and then as many new ones, each recorded some time after its old one.
func judgeDated(t *testing.T, runs []run, gate compare.Gate, later time.Duration) (compare.Answer, map[string][]int) {
	var sides [2]compare.Side
	for i, r := range runs {
		side, turn := 2*i/len(runs), i%(len(runs)/2)
		date := time.Unix(int64(60*turn), 0).Add(time.Duration(side) * later)
		sides[side].Runs = append(sides[side].Runs, compare.Run{Name: fmt.Sprint(i), Date: date, Totals: totalsOf(r)})
	}
	d, err := compare.Sides(sides, compare.Options{Gate: gate}, false)
	testenv.Check(t, err)
	risen := make(map[string][]int)
	for _, c := range d.Events[0].Functions {
		if c.Significant && c.New > c.Old {
			risen[c.Function] = nil
		}
	}
	return d.Verdict.Answer(), risen
}

type storedRuns []run

func (s storedRuns) EachTotals(_ context.Context, _ []archive.Entry, visit func(int, totals.Totals) error) (err error) {
	for i, r := range s {
		err = errors.Join(err, visit(i, totalsOf(r)))
	}
	return err
}

func (storedRuns) Profile(context.Context, archive.Entry) (profdir.Dir, error) {
	return profdir.Dir{}, errors.ErrUnsupported
}

func judgeNights(t *testing.T, runs []run, gate compare.Gate) (compare.Answer, map[string][]int) {
	var series archive.Series
	for night := range runs {
		series.Entries = append(series.Entries, archive.Entry{Date: time.Date(2024, 1, 1+night, 0, 0, 0, 0, time.UTC), Complete: true})
	}
	result, err := trend.Read(t.Context(), storedRuns(runs), []archive.Series{series}, compare.Options{Gate: gate})
	testenv.Check(t, err)
	risen := make(map[string][]int)
	for _, f := range result.Sections[0].Functions {
		for _, c := range f.Changes() {
			if c.New > c.Old {
				risen[f.Name] = append(risen[f.Name], c.Entry)
			}
		}
	}
	return result.Verdict.Answer(), risen
}
