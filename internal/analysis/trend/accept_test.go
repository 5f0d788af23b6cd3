package trend

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A team watches thirty functions of 2,000 samples each, with some noise, at a limit of 10%.
type team struct {
	history
	options  compare.Options
	accepted []archive.Acceptance
	random   *rand.Rand
}

func newTeam(t *testing.T) *team {
	gate := compare.Gate{IsSet: true, FailOver: 10, JudgesTotal: true}
	return &team{history: history{T: t}, options: compare.Options{Gate: gate}, random: rand.New(rand.NewPCG(1, 0))}
}

// costs are by function, in thousands of samples.
type costs map[string]float64

// pass adds nights in which every cost is multiplied by factor.
func (t *team) pass(nights int, factor float64, changed costs) *team {
	for range nights {
		all, b := costs{}, profiletest.New()
		for i := range 30 {
			all[fmt.Sprint("f", i)] = 2
		}
		maps.Copy(all, changed)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			b.Stack(uint64(1000*factor*all[name]*(1+0.02*t.random.NormFloat64())), "main", name)
		}
		t.addProfile(len(t.entries), b)
	}
	return t
}

func (t *team) judge() *Trend {
	result, err := Read(t.Context(), &t.history, []archive.Series{{Entries: t.entries}}, t.options, t.accepted...)
	testenv.Check(t, err)
	return result
}

func (t *team) accept(names ...string) *team {
	s, before := t.judge().Sections[0], len(t.accepted)
	for _, f := range s.All() {
		if slices.Contains(names, f.Name) {
			t.accepted = append(t.accepted, s.Accept(f, "why", time.Time{})...)
		}
	}
	testenv.Equal(t, "something is accepted", len(t.accepted) > before, true)
	return t
}

// sees takes the rises that are red, undecided or accepted, each with its first night.
func (t *team) sees(want string) *team {
	t.Helper()
	var got []string
	for _, r := range t.judge().Verdict.Rises {
		if word, ok := map[compare.Outcome]string{compare.Regression: "red", compare.Undecided: "undecided", compare.Accepted: "accepted"}[r.Outcome]; ok {
			got = append(got, fmt.Sprint(r.Name, " ", word, " ", r.Since.Commit))
		}
	}
	slices.Sort(got)
	testenv.Equal(t, "the verdict", strings.Join(got, ", "), want)
	return t
}

func TestAFurtherRiseTripsFromTheAcceptedLevel(t *testing.T) {
	for _, nightsAtLevel := range []int{0, 1, 20} {
		team := newTeam(t).pass(7, 1, nil).pass(2, 1, costs{"f0": 12}).sees("f0 red 7, the total red 7").accept("f0").sees("f0 accepted 7")
		team.pass(nightsAtLevel, 1, costs{"f0": 12}).sees("f0 accepted 7").pass(2, 1, costs{"f0": 24})
		r := team.judge().Verdict.Rises[0]
		testenv.Equal(t, "the rise", fmt.Sprintf("%s ×%.0f since %s", r.Name, r.New/r.Old, r.Since.Commit), fmt.Sprint("f0 ×2 since ", 9+nightsAtLevel))
		testenv.Equal(t, "the outcome", r.Outcome, compare.Regression)
	}
}

func TestARiseStaysAcceptedWhenItTurnsOutToBeTwoSteps(t *testing.T) {
	team := newTeam(t).pass(7, 1, nil).pass(3, 1, costs{"f0": 12}).pass(2, 1, costs{"f0": 24}).accept("f0")
	team.accepted = team.accepted[:1]
	team.pass(5, 1, costs{"f0": 24}).sees("f0 accepted 10, f0 accepted 7")

	team = newTeam(t).pass(7, 1, nil).pass(3, 1, costs{"f0": 12}).pass(1, 1, costs{"f0": 24}).accept("f0")
	team.pass(5, 1, costs{"f0": 24}).sees("f0 accepted 7, f0 red 10, the total red 10")
}

func TestAcceptingOneFunctionForgivesNoOther(t *testing.T) {
	team := newTeam(t).pass(7, 1, nil).pass(4, 1, costs{"f0": 12}).pass(4, 1, costs{"f0": 12, "f1": 30}).accept("f1")
	team.sees("f0 red 7, f1 accepted 11, the total red 7")
	total := team.judge().Sections[0].Total.Changes()
	testenv.Equal(t, "the total's steps", []string{total[0].Accepted, total[1].Accepted}, []string{"", "why"})
	team.pass(4, 1, costs{"f0": 12}).sees("f0 red 7, the total red 7")
	team.accept("f0").sees("f0 accepted 7").pass(3, 1, costs{"f0": 12, "f1": 30}).sees("f0 accepted 7, f1 red 19, the total red 19")
}

func TestAnAcceptedRiseDoesNotPushASmallOneOverTheLimit(t *testing.T) {
	newTeam(t).pass(7, 1, nil).pass(4, 1, costs{"f0": 5}).sees("").pass(4, 1, costs{"f0": 5, "f1": 20}).accept("f1").sees("f1 accepted 11")
}

func TestASpreadRiseIsAcceptedAsTheTotals(t *testing.T) {
	team := newTeam(t).pass(8, 1, nil).pass(4, 1.3, nil).sees("the total undecided 8").accept(compare.TotalName).sees("the total accepted 8")
	team.pass(4, 1.3, nil).sees("the total accepted 8").pass(4, 1.7, nil).sees("the total accepted 8, the total undecided 16")
	newTeam(t).pass(8, 1, nil).pass(4, 2.5, nil).accept(compare.TotalName).sees("the total accepted 8").
		pass(3, 2.5, costs{"f3": 12}).sees("f3 red 12, the total accepted 8, the total red 12")
}

func TestAnAcceptanceFollowsARenumberedFunctionAndStaysInItsSeries(t *testing.T) {
	team := newTeam(t).pass(7, 1, costs{"run()::$_0::operator()() const": 2}).pass(3, 1, costs{"run()::$_0::operator()() const": 12})
	team.accept("run()::$_0::operator()() const").pass(3, 1, costs{"run()::$_1::operator()() const": 12}).sees("run()::$_1::operator()() const accepted 7")
	team.accepted[0].Labels = archive.Labels{"host": "other"}
	team.sees("run()::$_1::operator()() const red 7, the total red 7")
}

func TestAnAcceptedStepMovesToWhereLateLogsPutIt(t *testing.T) {
	team := newTeam(t).pass(7, 1, nil).pass(7, 1, costs{"f0": 12})
	entries, profiles := slices.Clone(team.entries), team.profiles
	team.entries, team.profiles = slices.Concat(entries[:6], entries[11:]), slices.Concat(profiles[:6], profiles[11:])
	for i := range team.entries {
		team.entries[i].ID = fmt.Sprint(i)
	}
	team.accept("f0").sees("f0 accepted 11")
	team.entries, team.profiles = entries, profiles
	team.sees("f0 accepted 7")
}

func TestNormalizingSeesThroughTraffic(t *testing.T) {
	team := newTeam(t)
	team.options.Gate.IsNormalized, team.options.Gate.JudgesTotal = true, false
	for _, traffic := range []float64{1, 0.4, 1.1, 0.9, 3, 4, 3.5, 5} {
		team.pass(1, traffic, nil)
	}
	team.sees("").pass(1, 0.2, costs{"f0": 8}).pass(1, 0.3, costs{"f0": 8}).sees("f0 red 8").accept("f0").sees("f0 accepted 8")
}

// Most of so few functions rising alike looks at first like a slower machine.
func TestAnAcceptedRiseOfMostFunctionsLeavesNothingUndecided(t *testing.T) {
	team := newTeam(t)
	for night := range 15 {
		risen := uint64(1000 + 600*(night/11))
		team.addProfile(night, profiletest.New().Stack(risen, "f0").Stack(risen, "f1").Stack(150, "f2"))
	}
	team.sees("f0 red 11, f1 red 11, the total red 11").accept("f0", "f1").sees("f0 accepted 11, f1 accepted 11")
}
