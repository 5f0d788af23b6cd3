package annotate

import (
	"iter"
	"strings"
)

// linesPerMark makes the index of a text far smaller than the text, however short its lines.
const linesPerMark = 64

// A sourceText finds the lines of a file by their numbers, which start at 1. The
// zero value has none.
type sourceText struct {
	text  string
	count int
	marks []int // the offsets of line 1 and of every linesPerMark-th after it
}

func newSourceText(text string) sourceText {
	t := sourceText{text: strings.TrimPrefix(text, "\ufeff")}
	offset := 0
	for line := range strings.Lines(t.text) {
		if t.count%linesPerMark == 0 {
			t.marks = append(t.marks, offset)
		}
		t.count++
		offset += len(line)
	}
	return t
}

// line returns a line that exists, without its ending.
func (t sourceText) line(number int) (line string) {
	rest := t.text[t.marks[(number-1)/linesPerMark]:]
	for range (number-1)%linesPerMark + 1 {
		line, rest, _ = strings.Cut(rest, "\n")
	}
	return strings.TrimRight(line, "\r")
}

// all yields each line with its number.
func (t sourceText) all() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(t.text) {
			number++
			if !yield(number, strings.TrimRight(line, "\r\n")) {
				return
			}
		}
	}
}
