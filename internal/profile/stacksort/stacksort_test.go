package stacksort

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// readAll returns each stack as its comm and frames, after checking their order and what they share.
func readAll(t *testing.T, sorted Sorted) (keys [][]uint32, counts []Count) {
	t.Helper()
	var last []uint32
	r := NewReader(sorted.Tape)
	for r.Next() {
		comm, frames, shared, count := r.Stack()
		key := append([]uint32{comm}, frames...)
		if slices.Compare(last, key) >= 0 || shared != max(commonPrefix(last, key)-1, 0) {
			t.Fatalf("%v, which shares %d frames, follows %v", key, shared, last)
		}
		last, keys, counts = key, append(keys, key), append(counts, count)
	}
	testenv.Check(t, r.Err())
	testenv.Equal(t, "stacks", sorted.Len, len(keys))
	return keys, counts
}

func TestStacksAreAddedUpAndSortedInAnyBudget(t *testing.T) {
	const samples = 20_000
	n := &Numbering{Events: []uint32{1, 0, 1}, Comms: []uint32{1, 0}, Frames: []uint32{4, 3, 2, 1, 0, 4}, FrameCount: 5}
	for _, budget := range []int64{1, 64 << 20} {
		random, s := rand.New(rand.NewPCG(1, 2)), NewSorter(budget)
		want, byPeriod := make(map[string]Count), make([]string, samples)
		for period := range uint64(samples) {
			event, comm, frames := random.IntN(3), random.Uint32N(2), make([]uint32, 1+random.IntN(9))
			key := []uint32{n.Comms[comm]}
			for i := range frames {
				frames[i] = random.Uint32N(6)
				key = append(key, n.Frames[frames[i]])
			}
			s.AddRow(event, time.Duration(period+random.Uint64N(500)), period, 0, -1)
			s.Add(event, comm, frames, Count{1, period})
			name := fmt.Sprint(n.Events[event], key)
			byPeriod[period], want[name] = name, Count{want[name].Samples + 1, want[name].Weight + period}
		}

		got, names := make(map[string]Count), make([][]string, 2)
		testenv.Check(t, s.Sort(t.Context(), n, true, func() {}, func(event int, sorted Sorted) {
			keys, counts := readAll(t, sorted)
			self := make([]Count, n.FrameCount)
			for i, key := range keys {
				name := fmt.Sprint(event, key)
				got[name], names[event] = counts[i], append(names[event], name)
				self[key[len(key)-1]].Add(counts[i])
			}
			testenv.Equal(t, "leaves", sorted.Self, self)
		}))
		testenv.Equal(t, "spilled", len(s.batches) > 1, budget == 1)
		testenv.Equal(t, "the same counts", maps.Equal(got, want), true)

		seen := 0
		for event, rows := range s.Timelines(n, []uint32{7}, 0) {
			var last time.Duration
			testenv.Check(t, rows.Each(func(row Row) {
				if row.Time < last || row.Thread != 7 || row.CPU != -1 || names[event][row.Stack] != byPeriod[row.Period] {
					t.Fatalf("%+v follows one at %v, and should have the stack %s", row, last, byPeriod[row.Period])
				}
				last, seen = row.Time, seen+1
			}))
		}
		testenv.Equal(t, "rows", seen, samples)
	}
}

func TestAWriterFindsWhatStacksShare(t *testing.T) {
	w := NewWriter(3)
	indexes := []uint32{
		w.Add(0, []uint32{0, 1}, 0, Count{1, 1}), w.Add(0, []uint32{0, 1}, 2, Count{2, 2}),
		w.Add(0, []uint32{0, 2}, 0, Count{4, 4}), w.Add(1, []uint32{0, 2}, 0, Count{8, 8}),
	}
	sorted, err := w.Finish()
	testenv.Check(t, err)
	_, counts := readAll(t, sorted)
	testenv.Equal(t, "indexes", indexes, []uint32{0, 0, 1, 2})
	testenv.Equal(t, "counts", counts, []Count{{3, 3}, {4, 4}, {8, 8}})
}
