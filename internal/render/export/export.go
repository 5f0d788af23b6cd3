// Package export writes a profile in the formats of other tools.
// docs/export.md says what each one holds.
package export

import (
	"cmp"
	"iter"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// commonPrefix returns the number of elements with which a and b start alike.
func commonPrefix[T comparable](a, b []T) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// runsOf yields each stretch of items that have one key. The caller may change a stretch that it is given.
func runsOf[T any, Key comparable](items []T, key func(T) Key) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(items) > 0 {
			first, n := key(items[0]), 1
			for n < len(items) && key(items[n]) == first {
				n++
			}
			if !yield(items[:n]) {
				return
			}
			items = items[n:]
		}
	}
}

// A numbering gives each distinct value a number, from 0 in order of first use.
// Every format here refers to its strings and functions so.
type numbering[T comparable] struct {
	values  []T
	numbers map[T]int
}

func (n *numbering[T]) of(value T) int {
	if number, ok := n.numbers[value]; ok {
		return number
	}
	if n.numbers == nil {
		n.numbers = make(map[T]int)
	}
	n.numbers[value] = len(n.values)
	n.values = append(n.values, value)
	return len(n.values) - 1
}

// A rowSet is a numbering of small integers that is quick to use and to empty,
// for tables that are built many times from the same IDs.
type rowSet[ID ~int32 | ~uint32] struct {
	ids  []ID    // by row
	rows []int32 // by ID: its row plus one, or 0 if it has none
}

func newRowSet[ID ~int32 | ~uint32](limit int) rowSet[ID] {
	return rowSet[ID]{rows: make([]int32, limit)}
}

func (s *rowSet[ID]) has(id ID) bool { return s.rows[id] != 0 }

func (s *rowSet[ID]) of(id ID) int {
	if !s.has(id) {
		s.ids = append(s.ids, id)
		s.rows[id] = int32(len(s.ids))
	}
	return int(s.rows[id] - 1)
}

func (s *rowSet[ID]) clear() {
	for _, id := range s.ids {
		s.rows[id] = 0
	}
	s.ids = s.ids[:0]
}

// sourceLines places each function in one file, for the formats that give it only one.
type sourceLines struct {
	view  *view.View
	files []string // by frame; "" if it has no lines
}

func newSourceLines(v *view.View) sourceLines {
	s := sourceLines{v, make([]string, len(v.Frames))}
	for i := range v.Profile.Locations {
		id := profile.LocationID(i)
		for depth, frame := range v.At(id) {
			s.files[frame] = cmp.Or(s.files[frame], lineAt(&v.Profile.Locations[id], depth).File)
		}
	}
	return s
}

// number returns the line of a location's frame. It is 0 if unknown, or in another file.
func (s sourceLines) number(id profile.LocationID, depth int) uint32 {
	line := lineAt(&s.view.Profile.Locations[id], depth)
	if line.File != s.files[s.view.At(id)[depth]] {
		return 0
	}
	return line.Number
}

// lineAt returns the position of l in its function, or in what is inlined so
// deep in that, with the origin of either. The position is zero if unknown.
func lineAt(l *profile.Location, depth int) profile.Line {
	var line profile.Line
	if len(l.Lines) > 0 {
		line = l.Lines[len(l.Lines)-1-depth]
	}
	if depth == 0 {
		line.Origin = l.Func.Origin
	}
	return line
}
