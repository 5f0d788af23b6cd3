package profile_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A row is a sample in terms that no numbering changes.
type row struct {
	Event, Stack string
	Time         time.Duration
	TID, CPU     int32
	Period       uint64
}

func formatStack(comm string, locations []profile.Location, frames []profile.LocationID) string {
	text := []byte(comm)
	for _, id := range frames {
		text = append(text, ';', byte(locations[id].Offset))
		if img := locations[id].Image; img != nil {
			text = append(text, img.Path...)
		}
	}
	return string(text)
}

// randomDraft has duplicates in every list.
func randomDraft(random *rand.Rand) *profile.Draft {
	d := &profile.Draft{
		Comms:    []string{"b", "a", "b"},
		Events:   []profile.DraftEvent{{Name: "y", Kept: true}, {}, {Name: "x", Kept: true}, {Name: "y", Kept: true}},
		Timeline: &profile.DraftTimeline{Threads: []profile.Thread{{TID: 9}, {TID: 7}, {TID: 9}}, End: time.Hour},
	}
	for _, path := range []string{"/z", "/a", "/z"} {
		d.Images = append(d.Images, &profile.Image{Path: path, Symbols: symtab.Nameless().Load})
	}
	d.Locations = []profile.Location{{Reason: profile.NoMapping}, {Reason: profile.NoMapping}}
	for range 1 + random.IntN(300) {
		d.Locations = append(d.Locations, profile.Location{Image: d.Images[random.IntN(3)], Anchor: image.AddressZero, Offset: random.Uint64N(99)})
	}
	return d
}

// randomProfile has stacks that share prefixes, and samples that come out of order.
func randomProfile(t *testing.T, seed uint64, budget int64) (*profile.Profile, []row) {
	random := rand.New(rand.NewPCG(seed, 1))
	b, d := profile.NewBuilder(budget), randomDraft(random)
	var rows []row
	var frames []profile.LocationID
	for i := range 20_000 {
		frames = frames[:max(0, len(frames)-random.IntN(4))]
		if random.IntN(30) == 0 {
			frames = nil
		}
		for n := random.IntN(4); n > 0 || len(frames) == 0; n-- {
			frames = append(frames, profile.LocationID(random.IntN(1+random.IntN(len(d.Locations)))))
		}
		event, s := []int{0, 2, 3}[random.IntN(3)], profile.Stack{Comm: random.Uint32N(3), Frames: frames}
		s.Weight = random.Uint64N(1 << 34)
		at := profile.Moment{Time: time.Duration(i + random.IntN(1+int(seed)*9000)), Thread: random.Uint32N(3), CPU: random.Int32N(3) - 1}
		b.AddSample(event, s, at)
		stack := formatStack(d.Comms[s.Comm], d.Locations, frames)
		rows = append(rows, row{d.Events[event].Name, stack, at.Time, d.Timeline.Threads[at.Thread].TID, at.CPU, s.Weight})
	}
	if seed%2 == 1 {
		slices.Reverse(d.Locations)
		for number := range d.Locations {
			d.Indexes = append(d.Indexes, uint32(len(d.Locations)-1-number))
		}
	}
	p, err := b.Build(t.Context(), d)
	testenv.Check(t, err)
	return p, rows
}

// rowsOf returns the timeline, after checking that the stacks are canonical and agree with it.
func rowsOf(t *testing.T, p *profile.Profile) []row {
	t.Helper()
	var rows []row
	for _, e := range p.Events {
		texts, costs := stacksOf(t, p, e)
		var last time.Duration
		testenv.Check(t, e.EachSample(func(s profile.Sample) {
			if s.Time < last {
				t.Fatalf("a sample at %v follows one at %v", s.Time, last)
			}
			last = s.Time
			costs[s.Stack] = profile.Cost{Samples: costs[s.Stack].Samples - 1, Weight: costs[s.Stack].Weight - s.Period}
			rows = append(rows, row{e.Name, texts[s.Stack], s.Time, p.Timeline.Threads[s.Thread].TID, s.CPU, s.Period})
		}))
		if slices.ContainsFunc(costs, func(c profile.Cost) bool { return c != profile.Cost{} }) {
			t.Fatal("the timeline and the stacks have different costs")
		}
	}
	return rows
}

func stacksOf(t *testing.T, p *profile.Profile, e *profile.Event) (texts []string, costs []profile.Cost) {
	t.Helper()
	var last profile.Stack
	var total profile.Cost
	testenv.Check(t, e.EachStack(func(s profile.Stack) {
		shared := 0
		for s.Comm == last.Comm && shared < min(len(s.Frames), len(last.Frames)) && s.Frames[shared] == last.Frames[shared] {
			shared++
		}
		if s.Shared != shared || cmp.Or(cmp.Compare(last.Comm, s.Comm), slices.Compare(last.Frames, s.Frames)) >= 0 {
			t.Fatalf("%v follows %v", s, last)
		}
		last.Comm, last.Frames = s.Comm, slices.Clone(s.Frames)
		texts, costs = append(texts, formatStack(p.Comms[s.Comm], p.Locations, s.Frames)), append(costs, s.Cost)
		total.Add(s.Cost)
	}))
	testenv.Equal(t, "stacks", e.StackCount, len(texts))
	testenv.Equal(t, "self costs", e.Kept(), total)
	return texts, costs
}

func sameRows(t *testing.T, got, want []row) {
	t.Helper()
	byPeriod := func(a, b row) int { return cmp.Or(cmp.Compare(a.Period, b.Period), cmp.Compare(a.Time, b.Time)) }
	if !slices.Equal(slices.SortedFunc(slices.Values(got), byPeriod), slices.SortedFunc(slices.Values(want), byPeriod)) {
		t.Errorf("the %d samples are not the %d wanted", len(got), len(want))
	}
}

const leastBudget = 1

func TestABuilderKeepsEverySampleInAnyBudget(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			roomy, want := randomProfile(t, seed, profile.DefaultStackBudget)
			tight, _ := randomProfile(t, seed, leastBudget)
			got := rowsOf(t, roomy)
			sameRows(t, got, want)
			testenv.Equal(t, "the same order in both budgets", slices.Equal(rowsOf(t, tight), got), true)
			testenv.Equal(t, "events, comms, images and threads",
				[]int{len(roomy.Events), len(roomy.Comms), len(roomy.Images), len(roomy.Timeline.Threads)}, []int{2, 2, 2, 2})
		})
	}
}

func TestTheDeepestStacksSurviveASpill(t *testing.T) {
	b, frames := profile.NewBuilder(leastBudget), make([]profile.LocationID, profile.MaxDepth)
	for i := range 100 {
		b.AddStack(0, profile.Stack{Frames: frames[i%50:], Cost: profile.Cost{Samples: 1 << 40, Weight: 1}})
	}
	p, err := b.Build(t.Context(), &profile.Draft{
		Comms: []string{"a"}, Locations: []profile.Location{{Reason: profile.NoMapping}}, Events: []profile.DraftEvent{{Kept: true}},
	})
	testenv.Check(t, err)
	_, costs := stacksOf(t, p, p.Events[0])
	testenv.Equal(t, "costs", costs, slices.Repeat([]profile.Cost{{Samples: 2 << 40, Weight: 2}}, 50))
}

func TestADraftIsDescribedAfterItIsNumbered(t *testing.T) {
	table := &symtab.Table{Funcs: []symtab.Func{{Vaddr: 0x10, Size: 8, Name: "f"}}}
	first, second := &profile.Image{Path: "/app", BuildID: "ab", Symbols: symtab.Nameless().Load}, &profile.Image{Path: "/app", BuildID: "ab", Symbols: table.Load}
	d := &profile.Draft{
		Comms: []string{"a"}, Events: []profile.DraftEvent{{Kept: true}}, Images: []*profile.Image{first, second},
		Locations: []profile.Location{{Image: first, Anchor: image.AddressZero, Offset: 0x12}},
	}
	d.Describe = func() error {
		first.Status, d.Locations[0].Lines = profile.Missing, []profile.Line{{File: "f.c", Number: 7}}
		second.Status, second.Origins = profile.Verified, map[uint64]profile.Origin{0x10: {File: "f.c", StartLine: 5}}
		return nil
	}
	b := profile.NewBuilder(leastBudget)
	b.AddStack(0, profile.Stack{Frames: []profile.LocationID{0}, Cost: profile.Cost{Samples: 1, Weight: 1}})
	p, err := b.Build(t.Context(), d)
	testenv.Check(t, err)
	l := p.Locations[0]
	testenv.Equal(t, "images, status, function and lines",
		fmt.Sprintf("%d %s %s:%d %d", len(p.Images), l.Image.Status, l.Func.Name, l.Func.StartLine, l.Lines[0].Number), "1 verified f:5 7")
}

func TestABuilderWithoutATemporaryFolderFails(t *testing.T) {
	t.Setenv("TMPDIR", "/nonexistent")
	b, frames := profile.NewBuilder(leastBudget), make([]profile.LocationID, profile.MaxDepth)
	for i := range 200 {
		b.AddSample(0, profile.Stack{Frames: frames[i:]}, profile.Moment{})
	}
	_, err := b.Build(t.Context(), randomDraft(rand.New(rand.NewPCG(1, 1))))
	testenv.Contains(t, fmt.Sprint(err), "/nonexistent")
}
