package annotate

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A body is one version of a function's lines in one file.
type body struct {
	start int   // 0 if unknown
	coded []int // the lines that have costs
	text  sourceText
}

// pairLines returns a function that gives each line of one version its number
// in the other, or 0. It goes by a text diff if both have their text, and else by
// the distance from the first line.
func pairLines(from, to body) (counterpart func(int) int, isByText bool) {
	if from.text.count == 0 || to.text.count == 0 || len(from.coded) == 0 || len(to.coded) == 0 {
		shift := to.start - from.start
		if from.start == 0 || to.start == 0 {
			shift = 0
		}
		return func(number int) int { return max(number+shift, 0) }, false
	}
	fromFirst, fromLines := from.lines()
	toFirst, toLines := to.lines()
	pairs := make(map[int]int)
	for _, pair := range align(fromLines, toLines, areSimilar) {
		if pair[0] >= 0 && pair[1] >= 0 {
			pairs[fromFirst+pair[0]] = toFirst + pair[1]
		}
	}
	return func(number int) int { return pairs[number] }, true
}

// lines leaves out the spacing, which a formatter may have changed.
func (b body) lines() (first int, lines []string) {
	first, last := b.text.whole(b.start, b.coded)
	for number := first; number <= last; number++ {
		lines = append(lines, withoutSpaces(b.text.line(number)))
	}
	return first, lines
}

func withoutSpaces(line string) string { return strings.Join(strings.Fields(line), "") }

// align returns the rows of a side-by-side diff, as indexes, with -1 where a side
// has none. Where as many lines were removed as added, those were edited, and are
// paired. Elsewhere a removed line is paired with the next added one that isEdit accepts.
func align(a, b []string, isEdit func(a, b string) bool) (rows [][2]int) {
	const lookahead = 64
	i, j := 0, 0
	for _, d := range append(lcs.DiffLines(a, b), lcs.Diff{Start: len(a), End: len(a), ReplStart: len(b), ReplEnd: len(b)}) {
		for ; i < d.Start || i < d.End && d.End-i == d.ReplEnd-j; i, j = i+1, j+1 {
			rows = append(rows, [2]int{i, j})
		}
		for ; i < d.End; i++ {
			skipped := slices.IndexFunc(b[j:min(d.ReplEnd, j+lookahead)], func(added string) bool { return isEdit(a[i], added) })
			if skipped < 0 {
				rows = append(rows, [2]int{i, -1})
				continue
			}
			for end := j + skipped; j < end; j++ {
				rows = append(rows, [2]int{-1, j})
			}
			rows, j = append(rows, [2]int{i, j}), j+1
		}
		for ; j < d.ReplEnd; j++ {
			rows = append(rows, [2]int{-1, j})
		}
	}
	return rows
}

// areSimilar reports lines that are equal but for a part in the middle, which is at most a third.
func areSimilar(a, b string) bool {
	shorter, head, tail := min(len(a), len(b)), 0, 0
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return 3*(head+tail) >= 2*max(len(a), len(b))
}
