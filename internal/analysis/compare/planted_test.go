package compare_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A run has the samples of each function. Changes are planted in the first four.
type run []float64

const (
	hot      = iota // 10 to 15% of the total
	middling        // 5 to 7%
	small           // 1 to 2%
	unborn          // none
)

const recordedRuns = 24

func (r run) total() (sum float64) {
	for _, samples := range r {
		sum += samples
	}
	return sum
}

// readRuns reads a table whose rows end in a function's samples in each run.
func readRuns(t *testing.T, path string) []run {
	var rows []run
	for line := range strings.Lines(string(testenv.ReadFile(t, path))) {
		if strings.HasPrefix(line, "image\t") {
			continue
		}
		fields := strings.Fields(line)
		row := make(run, recordedRuns)
		for i, field := range fields[len(fields)-recordedRuns:] {
			var err error
			row[i], err = strconv.ParseFloat(field, 64)
			testenv.Check(t, err)
		}
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b run) int { return cmp.Compare(b.total(), a.total()) })
	runs := make([]run, recordedRuns)
	for _, row := range rows {
		for i := range runs {
			runs[i] = append(runs[i], row[i])
		}
	}
	return runs
}

// withRoles puts functions of the four sizes first. Where there is none, it sums several, as inlining would.
func withRoles(runs []run) []run {
	shares := make([]float64, len(runs[0]))
	for _, r := range runs {
		for f, samples := range r {
			shares[f] += samples / r.total() / float64(len(runs))
		}
	}
	places := make([]int, len(shares))
	var taken [unborn]float64
	for f, share := range shares {
		places[f] = unborn + 1 + f
		for role, bounds := range [unborn][2]float64{{0.10, 0.15}, {0.05, 0.07}, {0.01, 0.02}} {
			if taken[role] < bounds[0] && taken[role]+share <= bounds[1] {
				places[f] = role
				taken[role] += share
				break
			}
		}
	}
	arranged := make([]run, len(runs))
	for i, r := range runs {
		arranged[i] = make(run, unborn+1+len(r))
		for f, samples := range r {
			arranged[i][places[f]] += samples
		}
	}
	return arranged
}

// draw returns copies of runs. Half of all draws are neighbours, and so keep the machine's drift.
func draw(runs []run, count int, random *rand.Rand) []run {
	order := random.Perm(len(runs))[:count]
	if random.IntN(2) == 0 {
		first := random.IntN(len(runs) - count + 1)
		for i := range order {
			order[i] = first + i
		}
		if random.IntN(2) == 0 {
			slices.Reverse(order)
		}
	}
	drawn := make([]run, count)
	for i, index := range order {
		drawn[i] = slices.Clone(runs[index])
	}
	return drawn
}

// A planting is what the gate must say of some runs.
type planting struct {
	trips   bool
	isSmall bool // it trips only --gate any
	culprit int  // must be named, if isNamed
	isNamed bool
	steps   []int // the nights of its rises

	isUnderLimit bool // the total rises, but by less than 10%
}

// A scenario changes runs from start on.
type scenario func(runs []run, start int, random *rand.Rand) planting

func scale(r run, factor float64) {
	for f := range r {
		r[f] = math.Round(r[f] * factor)
	}
}

func grow(runs []run, function int, factorIn func(run int) float64, steps ...int) planting {
	for i, r := range runs {
		r[function] = math.Round(r[function] * factorIn(i))
	}
	return planting{trips: true, culprit: function, isNamed: true, steps: steps}
}

func step(function int, factor float64) scenario {
	return func(runs []run, start int, _ *rand.Rand) planting {
		return grow(runs[start:], function, func(int) float64 { return factor }, start)
	}
}

func underAny(plant scenario) scenario {
	return func(runs []run, start int, random *rand.Rand) planting {
		want := plant(runs, start, random)
		want.isSmall = true
		return want
	}
}

// underTheLimit has the hot function add 7% to the total, where the limit is 10%.
func underTheLimit(runs []run, start int, _ *rand.Rand) planting {
	var share float64
	for _, r := range runs {
		share += r[hot] / r.total() / float64(len(runs))
	}
	grow(runs[start:], hot, func(int) float64 { return 1 + 0.07/share })
	return planting{isUnderLimit: true}
}

func unchanged([]run, int, *rand.Rand) planting { return planting{} }

func workMoves(runs []run, start int, random *rand.Rand) planting {
	to := []int{small, unborn}[random.IntN(2)]
	for _, r := range runs[start:] {
		r[to], r[hot] = r[to]+r[hot], 0
	}
	return planting{}
}

func oneSlowRun(runs []run, start int, random *rand.Rand) planting {
	scale(runs[[]int{start, len(runs) - 1}[random.IntN(2)]], 1.8)
	return planting{}
}

func newFunction(runs []run, start int, _ *rand.Rand) planting {
	for _, r := range runs[start:] {
		r[unborn] = math.Round(0.15 * r.total())
	}
	return planting{trips: true, culprit: unborn, isNamed: true, steps: []int{start}}
}

func allTriple(runs []run, start int, _ *rand.Rand) planting {
	for _, r := range runs[start:] {
		scale(r, 3)
	}
	return planting{trips: true}
}

func stepAndGoodNight(runs []run, start int, random *rand.Rand) planting {
	start = min(start, len(runs)-6)
	good := start + 3 + random.IntN(len(runs)-start-4)
	return grow(runs, hot, func(night int) float64 {
		if night < start || night == good {
			return 1
		}
		return 2
	}, start)
}

func twoSteps(runs []run, _ int, random *rand.Rand) planting {
	first, second := 7+random.IntN(2), 12+random.IntN(2)
	grow(runs[first:second], hot, func(int) float64 { return 2 })
	return grow(runs[second:], hot, func(int) float64 { return 3 }, first, second)
}

func creep(runs []run, _ int, _ *rand.Rand) planting {
	return grow(runs, hot, func(night int) float64 { return 1 + float64(min(max(night-4, 0), 10))/10 })
}
