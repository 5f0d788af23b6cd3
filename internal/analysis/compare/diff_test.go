package compare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// stacks are samples by stack, as in "main;f".
type stacks map[string]uint64

func (s stacks) with(changes stacks) stacks {
	changed := maps.Clone(s)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_ string, samples uint64) bool { return samples == 0 })
	return changed
}

func (s stacks) times(percent uint64) stacks {
	scaled := make(stacks)
	for stack, samples := range s {
		scaled[stack] = samples * percent / 100
	}
	return scaled
}

func (s stacks) side(t *testing.T, event string) Side {
	b := profiletest.New().Event(event, process.Events, 1)
	for _, stack := range slices.Sorted(maps.Keys(s)) {
		b.Stack(s[stack], strings.Split(stack, ";")...)
	}
	return Side{Runs: []Run{NewRun("run", b.Build(t), view.Options{})}}
}

func diffOf(t *testing.T, before, after stacks, o Options) *Diff {
	d, err := Sides([2]Side{before.side(t, "cycles"), after.side(t, "cycles")}, o, false)
	testenv.Check(t, err)
	return d
}

// outcomes leaves out the total, unless nothing else rose.
func outcomes(d *Diff) map[string]Outcome {
	found := make(map[string]Outcome)
	for _, r := range d.Verdict.Rises {
		if !r.IsTotal() || len(d.Verdict.Rises) == 1 {
			found[r.Name] = r.Outcome
		}
	}
	return found
}

var app = stacks{"a": 3000, "b": 3000, "c": 2000, "d": 1800, "tiny": 200}

func TestWhatCountsAsARegression(t *testing.T) {
	type want = map[string]Outcome
	moves := Options{Gate: Gate{JudgesTotal: true}}
	crumbs := app.with(nil)
	for i := range 200 {
		crumbs[fmt.Sprint("crumb", i)] = 8
	}
	for name, c := range map[string]struct {
		before, after stacks
		options       Options
		want          want
	}{
		"a rise":                     {app, app.with(stacks{"a": 4500}), Options{}, want{"a": Regression}},
		"on a faster machine":        {app, app.with(stacks{"a": 6000}).times(70), Options{}, want{"a": Regression}},
		"under the threshold":        {app, app.with(stacks{"d": 2700}), Options{Gate: Gate{FailOver: 60}}, want{"d": UnderFailOver}},
		"too small a part":           {app, app.with(stacks{"tiny": 500}), Options{}, want{"tiny": UnderShare}},
		"a small part, when asked":   {app, app.with(stacks{"tiny": 500}), Options{Gate: Gate{MinShare: new(1.0)}}, want{"tiny": Regression}},
		"a new name":                 {app, app.with(stacks{"a": 0, "z": 3000}), Options{}, want{"z": Regression}},
		"a new name, forgiven":       {app, app.with(stacks{"a": 0, "z": 3000}), moves, want{"z": Moved}},
		"a new name beside a rise":   {app, app.with(stacks{"a": 0, "z": 3000, "tiny": 1300}), moves, want{"z": Moved, "tiny": Regression}},
		"many inlined into one":      {crumbs, app.with(stacks{"a": 4600}), moves, want{"a": Moved}},
		"an ignored function":        {app, app.with(stacks{"a": 30000}), Options{Ignore: []*regexp.Regexp{regexp.MustCompile("^a$")}}, want{"a": Ignored}},
		"a slower machine":           {app, app.times(130), Options{}, want{TotalName: Undecided}},
		"all others got faster":      {app, app.times(60).with(stacks{"a": 3030}), Options{}, want{}},
		"a lone function rises":      {stacks{"a": 3000}, stacks{"a": 4500}, Options{}, want{TotalName: Undecided}},
		"a lone function doubles":    {stacks{"a": 3000}, stacks{"a": 6000}, Options{}, want{"a": Regression}},
		"one of two functions rises": {stacks{"a": 900, "b": 900}, stacks{"a": 900, "b": 1350}, Options{}, want{"b": Regression}},
		"a quiet machine":            {stacks{"a": 3000}, stacks{"a": 3600}, Options{QuietMachine: true}, want{"a": Regression}},
	} {
		testenv.Equal(t, name, outcomes(diffOf(t, c.before, c.after, c.options)), c.want)
	}
}

// thin has forty functions, so that none can make a regression alone.
func thin() stacks {
	s := make(stacks)
	for i := range 40 {
		s[fmt.Sprint("main;f", i)] = 500
	}
	return s
}

func TestTheTotalIsJudgedItself(t *testing.T) {
	for name, c := range map[string]struct {
		// order has the side of each run, as they were recorded, and percents their costs.
		order    string
		percents []uint64
		want     Answer
	}{
		"a pair within the limit": {"on", []uint64{100, 108}, AnswerPass},
		"a pair over it":          {"on", []uint64{100, 130}, AnswerUndecided},
		"one side after another":  {"ooonnn", []uint64{100, 100, 100, 120, 120, 120}, AnswerUndecided},
		"one slow run":            {"ooonnn", []uint64{100, 100, 100, 100, 125, 100}, AnswerPass},
		"two slow runs of three":  {"ooonnn", []uint64{100, 100, 100, 150, 100, 150}, AnswerUndecided},
		"the longer job rose":     {"oonn", []uint64{100, 500, 100, 650}, AnswerUndecided},
		"one turn far slower":     {"ononon", []uint64{100, 105, 100, 160, 100, 108}, AnswerUndecided},
		"by turns":                {"ononon", []uint64{100, 115, 130, 150, 110, 125}, AnswerRegression},
		"in changing order":       {"onnoon", []uint64{100, 115, 150, 130, 110, 125}, AnswerRegression},
		"only two turns":          {"onon", []uint64{100, 115, 100, 115}, AnswerUndecided},
		"turns that disagree":     {"ononon", []uint64{100, 115, 130, 115, 100, 115}, AnswerUndecided},
		"one slow turn of five":   {"ononononon", []uint64{100, 115, 120, 115, 100, 115, 100, 115, 100, 115}, AnswerRegression},
		"turns within the limit":  {"ononon", []uint64{100, 107, 100, 107, 100, 107}, AnswerPass},
	} {
		var sides [2]Side
		for i, percent := range c.percents {
			run := thin().times(percent).side(t, "cycles").Runs[0]
			run.Date = time.Unix(int64(i), 0)
			side := &sides[strings.IndexByte("on", c.order[i])]
			side.Runs = append(side.Runs, run)
		}
		d, err := Sides(sides, Options{Gate: Gate{IsSet: true, FailOver: 10, JudgesTotal: true}}, false)
		testenv.Check(t, err)
		testenv.Equal(t, name, d.Verdict.Answer(), c.want)
	}
}

func TestAFunctionCountsOnlyIfTheTotalFollows(t *testing.T) {
	for want, gate := range map[Outcome]Gate{
		UnderTotal: {FailOver: 10, JudgesTotal: true},
		Regression: {FailOver: 10, JudgesTotal: true, MinShare: new(4.0)},
	} {
		d := diffOf(t, thin(), thin().with(stacks{"main;f0": 1900}), Options{Gate: gate})
		testenv.Equal(t, "a rise of 7%", outcomes(d)["f0"], want)
	}
}

func TestARiseThatOnlyNoiseExcusesIsWarnedOf(t *testing.T) {
	four, o := stacks{"a": 500, "b": 500, "c": 500, "d": 500}, Options{Gate: Gate{IsSet: true, FailOver: 10}}
	testenv.Equal(t, "a rise", diffOf(t, four, four.with(stacks{"a": 650}), o).Warnings, []error{DoubtfulRise{"cycles", "a", 500, 650}})
	testenv.Equal(t, "sampling error", len(diffOf(t, four, four.with(stacks{"a": 560}), o).Warnings), 0)
}

func TestIgnoringEveryFunctionIsNoPass(t *testing.T) {
	_, err := Sides([2]Side{app.side(t, "cycles"), app.side(t, "cycles")}, Options{Ignore: []*regexp.Regexp{regexp.MustCompile("a|")}}, false)
	testenv.Equal(t, "error", err, error(AllIgnored{"cycles"}))
}

func TestAnUnfitRunIsLeftOutOrFailsTheGate(t *testing.T) {
	entry := func(id string, s stacks) Run {
		run := s.side(t, "cycles").Runs[0]
		run.Name, run.Entry = id, id
		return run
	}
	good, bad, cut := entry("good", app), entry("bad", app.with(stacks{"a": 6000})), entry("cut", app.times(10))
	cut.Logs[0].Complete = false
	const isCut, isTwice = "is from an incomplete log", "is on both sides"
	for name, c := range map[string]struct {
		before, after []Run
		want          UnfitRun
	}{
		"a cut repeat":       {[]Run{good}, []Run{bad, cut}, UnfitRun{"cut", isCut, true}},
		"a cut old repeat":   {[]Run{cut, good}, []Run{bad}, UnfitRun{"cut", isCut, true}},
		"only a cut run":     {[]Run{good}, []Run{cut}, UnfitRun{"cut", isCut, false}},
		"only a cut old run": {[]Run{cut}, []Run{bad}, UnfitRun{"cut", isCut, false}},
		"sides that overlap": {[]Run{good, bad}, []Run{bad}, UnfitRun{"bad", isTwice, true}},
		"one entry":          {[]Run{bad}, []Run{bad}, UnfitRun{"bad", isTwice, false}},
	} {
		d, err := Sides([2]Side{{Runs: c.before}, {Runs: c.after}}, Options{Gate: Gate{IsSet: true}}, false)
		if !c.want.IsLeftOut {
			testenv.Equal(t, name, err, error(c.want))
			continue
		}
		testenv.Check(t, err)
		testenv.Equal(t, name, d.Warnings, []error{c.want})
		testenv.Equal(t, name+" trips", d.Verdict.Tripped(), true)
	}
}

func TestAMistypedEventAndACopyAreWarnedOf(t *testing.T) {
	d := diffOf(t, app, app, Options{Events: []string{"cycles", "typo"}, Gate: Gate{IsSet: true}})
	testenv.Contains(t, fmt.Sprint(d.Warnings), `no run has the event "typo"`, "the very same counts")
}

func TestAnEventThatOneSideLacksDoesNotPass(t *testing.T) {
	sides := [2]Side{app.side(t, "cycles"), app.side(t, "cycles")}
	sides[1].Runs = append(sides[1].Runs, app.side(t, "faults").Runs...)
	for want, events := range map[Answer][]string{AnswerUndecided: nil, AnswerPass: {"cycles"}} {
		d, err := Sides(sides, Options{Events: events, Gate: Gate{IsSet: true, FailOver: 10}}, false)
		testenv.Check(t, err)
		testenv.Equal(t, "verdict", d.Verdict.Answer(), want)
	}
}

func TestInstructionsDoNotDependOnTheMachine(t *testing.T) {
	d, err := Sides([2]Side{app.side(t, "instructions:u"), app.times(150).side(t, "instructions:u")}, Options{}, false)
	testenv.Check(t, err)
	testenv.Equal(t, "significant", d.Events[0].Total.Significant, true)
}

func TestNormalizedRunsDifferOnlyInShares(t *testing.T) {
	d, err := Sides([2]Side{app.side(t, "cycles"), app.times(300).side(t, "cycles")}, Options{}, true)
	testenv.Check(t, err)
	testenv.Equal(t, "rises", len(d.Verdict.Rises), 0)
	testenv.Equal(t, "the new total", d.Events[0].Total.New, 10000)
}

func TestTheStatedDetectionLimitIsTheRealOne(t *testing.T) {
	limit := diffOf(t, app, app, Options{}).Verdict.Limits[0]
	for more, want := range map[float64]int{-2: 0, 2: 1} {
		risen := app.with(stacks{limit.Function: uint64(30 * (100 + limit.Rise + more))})
		testenv.Equal(t, "regressions", len(diffOf(t, app, risen, Options{}).Verdict.Regressions()), want)
	}
}

func TestTheCauseIsTheCallerThatSetsTheNewCostApart(t *testing.T) {
	before := app.with(stacks{"main;parse;wrap;copy": 500, "main;draw;wrap;copy": 1500, "main;parse": 100})
	d := diffOf(t, before, before.with(stacks{"main;parse;wrap;copy": 2500}), Options{})
	testenv.Equal(t, "cause", d.Verdict.Rises[0].Cause, &Cause{Callers: []string{"wrap", "parse"}, Share: 100, Function: "parse", Old: 600, New: 2600})
}

func TestUnlikeStacksShowNoCause(t *testing.T) {
	for name, before := range map[string]stacks{"no callers": {"a": 3000, "b": 6000}, "cut short": {"run;a": 3000, "run;b": 6000}} {
		d := diffOf(t, before, stacks{"start;libc;main;load;run;a": 9000, "start;libc;main;load;run;b": 6000}, Options{})
		testenv.Equal(t, name, d.Verdict.Rises[0].Cause, nil)
		testenv.Equal(t, name, d.Warnings, []error{UnlikeStacks{"cycles"}})
	}
}

func TestACauseHasANameHoldsTheRiseAndGrew(t *testing.T) {
	for name, c := range map[string]struct {
		before, after stacks
		want          string
	}{
		"a nameless caller": {stacks{"[unknown];copy": 500}, stacks{"[unknown];copy": 2500}, ""},
		"a named one above": {stacks{"parse;[unknown];copy": 500}, stacks{"parse;[unknown];copy": 2500}, "parse"},
		"many callers":      {stacks{"p;copy": 200, "q;copy": 200, "r;copy": 200}, stacks{"p;copy": 900, "q;copy": 800, "r;copy": 800}, ""},
		"a cheaper caller":  {stacks{"p;copy": 500, "p;sort": 2500}, stacks{"p;copy": 2500}, ""},
		"once inlined":      {stacks{"parse;copy": 500}, stacks{"parse;wrap;copy": 2500}, "parse"},
		"unwound otherwise": {stacks{"top;copy": 900}, stacks{"top;draw;copy": 800, "top;parse;copy": 2100}, "top"},
		"a new caller":      {stacks{"parse;copy": 500}, stacks{"parse;copy": 500, "audit;copy": 2000}, "audit"},
	} {
		rises := diffOf(t, thin().with(c.before), thin().with(c.after), Options{}).Verdict.Rises
		testenv.Equal(t, name, rises[0].Name, "copy")
		testenv.Equal(t, name, cmp.Or(rises[0].Cause, &Cause{}).Function, c.want)
	}
}

func TestTheWholeProgramIsNoCause(t *testing.T) {
	for name, c := range map[string]struct {
		root   string
		beside stacks
	}{
		"main":                 {root: "start;main"},
		"a loop under all":     {root: "start;loop"},
		"main, beside another": {"start;main", stacks{"worker;spin": 30000}},
		"Go's main":            {"runtime.main;main.main", stacks{"worker;spin": 30000}},
	} {
		before, doubled := make(stacks), make(stacks)
		for i := range 40 {
			stack := fmt.Sprint(c.root, ";f", i)
			before[stack], doubled[stack] = 500, 1000
		}
		before = before.with(c.beside)
		for _, risen := range []stacks{{c.root + ";f0": 9000}, doubled} {
			regressions := diffOf(t, before, before.with(risen), Options{}).Verdict.Regressions()
			testenv.Equal(t, name, regressions[0].Cause, nil)
		}
	}
}

func TestACostSpreadOverCalleesTripsTheTotalAndNamesTheirCaller(t *testing.T) {
	before, after := make(stacks), make(stacks)
	for i := range 40 {
		stack, factor := fmt.Sprint("main;idle;f", i), uint64(1)
		if i < 8 {
			stack, factor = fmt.Sprint("main;serve;handle;g", i), 2
		}
		before[stack], after[stack] = 500, 500*factor
	}
	regressions := diffOf(t, before, after, Options{}).Verdict.Regressions()
	testenv.Equal(t, "regressions", len(regressions), 1)
	testenv.Equal(t, "cause", regressions[0].Cause, &Cause{Share: 100, Function: "handle", Old: 4000, New: 8000})
	testenv.Equal(t, "the image's share", regressions[0].Spread.Share, 100)
}

func TestDoubtfulSidesAreWarnedOf(t *testing.T) {
	d := diffOf(t, app, app.with(stacks{"[unknown]": 9000}), Options{Ignore: []*regexp.Regexp{regexp.MustCompile("typo")}})
	testenv.Contains(t, errors.Join(d.Warnings...).Error(), "UNRELIABLE", `no function matches "typo"`)
	_, err := Sides([2]Side{app.side(t, "cycles"), app.side(t, "faults")}, Options{}, false)
	testenv.Contains(t, fmt.Sprint(err), "no event is common", "cycles", "faults")
}
