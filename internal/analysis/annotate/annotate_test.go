package annotate

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

const source = `static int mix(int x) {
	return x * 31;
}

int walk(int x)
{
	x = mix(x);
	x += mix(x);
	return walk(x) + leaf(x);
}

int next;
`

// walker has walk at 0x100, with mix inlined in it twice, and leaf at 0x200.
func walker(file string) *profiletest.Builder {
	at := func(line uint32) profile.Line { return profile.Line{File: file, Number: line} }
	mix := profile.Line{Inlined: "mix", File: file, Number: 2, Origin: profile.Origin{File: file, StartLine: 1}}
	return profiletest.New().
		Stack(50, "walk").Stack(20, "walk+1").Stack(2, "walk+2").Stack(8, "walk+6", "walk+6", "walk").Stack(20, "walk+11", "leaf").
		Lines("walk", mix, at(7)).Lines("walk+1", mix, at(8)).Lines("walk+2", at(8)).Lines("walk+6", at(9)).Lines("walk+11", at(9)).
		Declared("walk", file, 5)
}

func mustMake(t *testing.T, p *profile.Profile, o Options) *Result {
	t.Helper()
	result, err := Make(p, p.Events, o)
	testenv.Check(t, err)
	return result
}

func spell(c Costs, hot bool, text string) string {
	return fmt.Sprintf("%d/%d%s %s", c.Self.Samples, c.Total.Samples, map[bool]string{true: "!"}[hot], strings.TrimSpace(text))
}

func TestInlinedCodeFollowsItsCall(t *testing.T) {
	file := testenv.WriteFile(t, t.TempDir(), "walk.c", []byte(source))
	result := mustMake(t, walker(file).Build(t), Options{Function: "walk"})
	var lines, rows []string
	for _, l := range result.Listings[0].Lines {
		lines = append(lines, strings.Repeat("-", l.Depth)+spell(l.Costs, l.Hot, l.Source))
	}
	testenv.Equal(t, "lines", lines, []string{
		"0/0 int walk(int x)", "0/0 {", "0/58 x = mix(x);", "-58/58! return x * 31;", "2/22 x += mix(x);", "-20/20! return x * 31;",
		"0/28! return walk(x) + leaf(x);", "0/0 }",
	})
	for _, r := range result.LineRows() {
		rows = append(rows, fmt.Sprintf("%s:%d %d/%d", r.Function, r.Line, r.Samples, r.TotalSamples))
	}
	testenv.Equal(t, "rows", rows, []string{"walk:5 0/0", "walk:6 0/0", "walk:7 0/58", "mix:2 78/78", "walk:8 2/22", "walk:9 0/28", "walk:10 0/0"})
	testenv.Equal(t, "files", result.Files, []string{file})
	testenv.Equal(t, "warnings", fmt.Sprint(result.Warnings), "[]")
}

func TestAFunctionThatIsOnlyInlinedIsListed(t *testing.T) {
	listing := mustMake(t, walker("/gone/walk.c").Build(t), Options{Function: "mix"}).Listings[0]
	testenv.Equal(t, "lines", listing.Lines, []Line{{Position: Position{Function: "mix", File: "/gone/walk.c", Number: 2}, ShortName: "mix", Costs: listing.Costs, Hot: true, Start: 1}})
	testenv.Equal(t, "samples", listing.Self.Samples, 78)
}

func TestCodeWithoutLinesKeepsItsSamples(t *testing.T) {
	result := mustMake(t, walker("/gone/walk.c").Build(t), Options{Function: "leaf"})
	testenv.Equal(t, "samples", result.LineRows()[0].Samples, 20)
	testenv.Equal(t, "warnings", fmt.Sprint(result.Warnings), "[the profile has no source lines for leaf]")
}

func TestAnUnclearNameListsTheCandidates(t *testing.T) {
	p := profiletest.New().Stack(1, "step").Stack(3, "step#2").Stack(2, "/lib/libz.so!step").
		Declared("step", "a.c", 0).Declared("step#2", "b.c", 0).Build(t)
	for name, want := range map[string]string{
		"step": `"step" could be 3 functions: 'step (b.c)' in /bin/app, 'step' in /lib/libz.so, 'step (a.c)' in /bin/app`,
		"P (B": `no stack has a function named "P (B"; the nearest are 'step (b.c)' in /bin/app`,
	} {
		_, err := Make(p, p.Events, Options{Function: name})
		testenv.Equal(t, name, fmt.Sprint(err), want)
	}
	testenv.Equal(t, "by label", mustMake(t, p, Options{Function: "step (a.c)"}).Listings[0].Self.Samples, 1)
	testenv.Equal(t, "by image", mustMake(t, p, Options{Function: "step", Images: view.ImageFilter{"libz"}}).Listings[0].Self.Samples, 2)
}

func TestAFunctionOutsideTheSelectionIsNotCalledUnknown(t *testing.T) {
	p, err := profiletest.New().Comm("a").Stack(1, "step").Comm("b").Stack(1, "other").Build(t).Select(t.Context(), profile.Selection{Comms: []string{"b"}})
	testenv.Check(t, err)
	_, err = Make(p, p.Events, Options{Function: "step"})
	testenv.Equal(t, "error", fmt.Sprint(err), "none of the chosen samples is in or below step")
}

// walkCode has the instructions that walker's samples are in.
type walkCode struct{}

func (walkCode) Bytes(_, _ uint64) ([]byte, error) {
	return []byte(strings.Repeat("\x90", 0x12) + "\xe8\xe9\xff\xff\xff" + "\xe8\xe4\x00\x00\x00" + "\xff\x15\x00\x01\x00\x00" + "\xeb\xee" + "\x06"), nil
}

func (walkCode) Lines(vaddrs []uint64) [][]profile.Line { return make([][]profile.Line, len(vaddrs)) }

func (walkCode) InstructionSets() elflayout.InstructionSets { return nil }

func (walkCode) Slot(vaddr uint64) (string, uint64, bool) {
	symbol, ok := map[uint64]string{0x222: "free"}[vaddr]
	return symbol, 0, ok
}

func TestInstructionsHaveTheirCostsAndTargets(t *testing.T) {
	result := mustMake(t, walker("/gone/walk.c").Build(t), Options{Function: "walk", OpenCode: func(*profile.Image) (Code, error) { return walkCode{}, nil }})
	var got []string
	for _, i := range result.Listings[0].Instructions[0x10:] {
		got = append(got, fmt.Sprintf("%x:%d %s", i.Address, i.Number, spell(i.Costs, i.Hot, i.Text)))
	}
	testenv.Equal(t, "instructions", got, []string{
		"110:2 58/58! nop", "111:2 20/20! nop", "112:9 2/10! callq 0x100 <walk>", "117:9 0/20! callq 0x200 <leaf>",
		"11c:0 0/0 callq *0x100(%rip) <free>", "122:0 0/0 jmp 0x112 <walk+0x12>", "124:0 0/0 .byte 0x06",
	})
	testenv.Contains(t, fmt.Sprint(result.Warnings), "the bytes at 0x124 in walk are no known instruction")
}

func TestEachBuildHasOnlyItsOwnInstructions(t *testing.T) {
	one, other := walker("/gone/walk.c").Build(t), walker("/gone/walk.c").Stack(1, "more").Build(t)
	sum, err := profile.Merge(t.Context(), profile.DefaultStackBudget, one, other)
	testenv.Check(t, err)
	gone, found := errors.New("gone"), one.Images[0].BuildID
	o := Options{Function: "walk", OpenCode: func(img *profile.Image) (Code, error) {
		if img.BuildID != found {
			return nil, gone
		}
		return walkCode{}, nil
	}}
	result := mustMake(t, sum, o)
	var samples uint64
	for _, row := range result.InstructionRows() {
		samples += row.Samples
	}
	testenv.Equal(t, "samples", samples, 80)
	testenv.Contains(t, fmt.Sprint(result.Warnings), "gone", "walk is from 2 builds")

	found = ""
	_, err = Make(sum, sum.Events, o)
	testenv.Equal(t, "without any binary", errors.Is(err, gone), true)
}
