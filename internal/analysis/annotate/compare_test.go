package annotate

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// handler is a function that starts on a line, and whose statements are followed
// by their samples, as in "parse(); 100". It is kept, if wanted, or else left in the file.
func handler(t *testing.T, dir string, start int, keep bool, statements ...string) *profile.Profile {
	t.Helper()
	file, text, b := dir+"/a.c", strings.Repeat("\n", start-1)+"void handle() {\n", profiletest.New()
	for i, statement := range statements {
		code, count, _ := strings.Cut(statement, " ")
		text += "\t" + code + "\n"
		var samples uint64
		if _, err := fmt.Sscan(count, &samples); err == nil {
			frame := fmt.Sprint("handle+", i+1)
			b.Stack(samples, frame).Lines(frame, profile.Line{File: file, Number: uint32(start + 1 + i)})
		}
	}
	testenv.WriteFile(t, dir, "a.c", []byte(text+"}\n"))
	p := b.Declared("handle+1", file, uint32(start)).Build(t)
	p.Images[0].BuildID = fmt.Sprint(start, len(statements))
	if keep {
		return mustKeep(t, p, file, profile.Source).Profile
	}
	return p
}

func mustCompare(t *testing.T, old []*profile.Profile, now *profile.Profile) (c *Comparison, rows []string) {
	t.Helper()
	var runs [2][]Run
	for side, profiles := range [2][]*profile.Profile{old, {now}} {
		for _, p := range profiles {
			runs[side] = append(runs[side], Run{
				Scale: 1 / float64(len(profiles)),
				Open: func() (*view.View, *profile.Event, error) {
					return view.New(p, view.Options{Inline: true}), p.Events[0], nil
				},
				Options: func(*profile.Profile) Options {
					return Options{Function: "handle", Sources: Sources{BuiltBefore: time.Unix(int64(side)<<40+1, 0)}}
				},
			})
		}
	}
	c, err := Compare(runs)
	testenv.Check(t, err)
	side := func(line *uint32, samples *uint64) string {
		if line == nil {
			return "none"
		}
		return fmt.Sprint(*line, ":", *samples)
	}
	for _, r := range LinePairRows([]*Comparison{c}) {
		rows = append(rows, strings.TrimSpace(fmt.Sprint(side(r.OldLine, r.OldSamples), " ", side(r.Line, r.Samples), " ", strings.TrimSpace(r.Text), map[bool]string{true: " >"}[r.Rose])))
	}
	return c, rows
}

func TestLinesArePairedByTheirText(t *testing.T) {
	dir := t.TempDir()
	old := handler(t, dir, 1, true, "parse(); 100", "log(); 5", "check(input,1); 100", "reply();")
	now := handler(t, dir, 4, true, "open(); 2", "parse(); 110", "check(input,5); 500", "reply(); 3")
	c, rows := mustCompare(t, []*profile.Profile{old}, now)
	testenv.Equal(t, "rows", rows, []string{
		"1:0 4:0 void handle() {", "none 5:2 open();", "2:100 6:110 parse();", "3:5 none log();", "4:100 7:500 check(input,5); >", "5:0 8:3 reply();", "6:0 9:0 }",
	})
	testenv.Equal(t, "warnings", fmt.Sprint(c.Warnings), "[]")
}

func TestOldCostsAreNotLaidOverTodaysSource(t *testing.T) {
	dir := t.TempDir()
	old := handler(t, dir, 1, false, "parse(); 100", "check(); 100")
	now := handler(t, dir, 1, false, "scan(); 100", "verify(); 500", "reply();")
	c, rows := mustCompare(t, []*profile.Profile{old}, now)
	testenv.Equal(t, "rows", rows[1:3], []string{"2:100 2:100 scan();", "3:100 3:500 verify(); >"})
	testenv.Equal(t, "old text", c.Lines[1].Old.Source, "")
	testenv.Contains(t, fmt.Sprint(c.Warnings), "paired by their distance")
}

func TestOneFileIsNotTheSourceOfAFunctionThatHasMoved(t *testing.T) {
	dir := t.TempDir()
	old := handler(t, dir, 1, false, "parse(); 100", "check(); 100")
	now := handler(t, dir, 2, false, "parse(); 100", "check(); 500")
	file := testenv.WriteFile(t, dir, "a.c", []byte("int a;\nDEFINE(h) {\nparse();\ncheck();\n}\n"))
	testenv.Check(t, os.Chtimes(file, time.Unix(1, 0), time.Unix(1, 0))) // so neither its text nor its time shows the edit
	_, rows := mustCompare(t, []*profile.Profile{old}, now)
	testenv.Equal(t, "rows", rows[1:3], []string{"2:100 3:100 parse();", "3:100 4:500 check(); >"})
}

func TestOldRunsOfSeveralBuildsAreAveraged(t *testing.T) {
	dir := t.TempDir()
	old := []*profile.Profile{handler(t, dir, 1, true, "parse(); 100", "check(); 40"), handler(t, dir, 9, true, "parse(); 200", "log();", "check();")}
	_, rows := mustCompare(t, old, handler(t, dir, 3, true, "parse(); 150", "check(); 300"))
	for _, want := range []string{"10:150 4:150 parse();", "12:20 5:300 check(); >"} {
		testenv.Contains(t, strings.Join(rows, "\n"), want)
	}
}

func TestANewFunctionHasNoOldSide(t *testing.T) {
	c, rows := mustCompare(t, []*profile.Profile{profiletest.New().Stack(9, "other").Build(t)}, handler(t, t.TempDir(), 1, true, "parse(); 100"))
	testenv.Equal(t, "rows", rows, []string{"none 1:0 void handle() {", "none 2:100 parse(); >", "none 3:0 }"})
	testenv.Contains(t, fmt.Sprint(c.Warnings), "the old side has no samples")
}

func TestALineIsNamedOnlyIfItHoldsMostOfTheRise(t *testing.T) {
	for name, c := range map[string]struct {
		keep bool
		now  []string
		want uint32
	}{
		"by distance":               {false, []string{"parse(); 300", "check(); 400", "reply(); 10"}, 7},
		"spread":                    {true, []string{"parse(); 400", "check(); 200", "reply(); 110"}, 0},
		"moved down, without text":  {false, []string{"scan(); 90", "parse(); 300", "check(); 100", "reply(); 10"}, 0},
		"moved down, with the text": {true, []string{"scan(); 90", "parse(); 300", "check(); 100", "reply(); 10"}, 6},
	} {
		dir := t.TempDir()
		var w LineWeights
		for side, p := range []*profile.Profile{handler(t, dir, 1, c.keep, "parse(); 300", "check(); 100", "reply(); 10"), handler(t, dir, 5, c.keep, c.now...)} {
			AddLineWeights(side, view.New(p, view.Options{}), p.Events[0], 1, func(view.FrameID) *LineWeights { return &w })
		}
		var got uint32
		if line := w.Risen(); line != nil {
			got = line.Number
		}
		testenv.Equal(t, name, got, c.want)
	}
}

func FuzzAlign(f *testing.F) {
	f.Add("a b cdef x", "q a cdeg b")
	f.Fuzz(func(t *testing.T, old, now string) {
		sides := [2][]string{strings.Fields(old), strings.Fields(now)}
		var got [2][]string
		for _, row := range align(sides[0], sides[1], areSimilar) {
			for side, i := range row {
				if i >= 0 {
					got[side] = append(got[side], sides[side][i])
				}
			}
		}
		testenv.Equal(t, "each side is whole and in order", slices.Equal(got[0], sides[0]) && slices.Equal(got[1], sides[1]), true)
	})
}
