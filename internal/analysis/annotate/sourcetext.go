package annotate

import (
	"iter"
	"slices"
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
	// kept stands for the text where a profile has some of its lines.
	kept map[int]string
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

func keptText(lines map[int]string) sourceText {
	t := sourceText{kept: lines}
	for number := range lines {
		t.count = max(t.count, number)
	}
	return t
}

// line returns a line that exists, without its ending.
func (t sourceText) line(number int) (line string) {
	if t.kept != nil {
		return t.kept[number]
	}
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

// extent returns the lines to show of a function that has code on some. Its start is 0 if unknown.
func (t sourceText) extent(start int, numbers []int) (first, last int) {
	first, last = max(slices.Min(numbers)-ContextLines, 1), min(slices.Max(numbers), t.count)
	if start > 0 {
		first = min(start, slices.Min(numbers))
	}
	for end := min(last+ContextLines, t.count); last < end && !endsFunction(t.line(last)); {
		last++
	}
	return first, last
}

func endsFunction(line string) bool {
	return strings.HasPrefix(line, "}") || strings.HasSuffix(line, "}") && line == strings.TrimSpace(line)
}

// whole is extent, up to the function's closing brace if that is near.
func (t sourceText) whole(start int, numbers []int) (first, last int) {
	const mostAfter = 200
	first, last = t.extent(start, numbers)
	if start == 0 || start > last {
		return first, last
	}
	indentOf := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	margin, from := indentOf(t.line(start)), min(slices.Max(numbers), last)
	for number := from; number <= min(from+mostAfter, t.count); number++ {
		line := t.line(number)
		code := strings.TrimSpace(line)
		switch isOutside := code != "" && indentOf(line) <= margin; {
		case isOutside && (code[0] == '}' || strings.HasSuffix(code, "}")):
			return first, max(last, number)
		case isOutside && number > from && code[0] != '#' && !strings.HasSuffix(code, ":"): // no directive or label, so another declaration
			return first, last
		}
	}
	return first, last
}
