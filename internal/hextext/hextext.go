// Package hextext reads symbol lists whose lines start with a hexadecimal
// address, however an editor or a runtime has saved them.
package hextext

import (
	"bufio"
	"io"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of r as UTF-8, without a byte order mark.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// maxLineSize is far above the longest mangled name.
const maxLineSize = 16 << 20

// Lines returns a scanner of the lines of r.
func Lines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(Decode(r))
	lines.Buffer(make([]byte, 64<<10), maxLineSize)
	return lines
}

// Field takes the text up to the first blank, and the blanks after it.
func Field(line string) (field, rest string) {
	end := 0
	for end < len(line) && !isBlank(line[end]) {
		end++
	}
	next := end
	for next < len(line) && isBlank(line[next]) {
		next++
	}
	return line[:end], line[next:]
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// Number takes a field that is a hexadecimal number, with or without 0x.
func Number(line string) (value uint64, rest string, ok bool) {
	digits, rest := Field(line)
	if len(digits) > 2 && digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X') {
		digits = digits[2:]
	}
	value, err := strconv.ParseUint(digits, 16, 64)
	return value, rest, err == nil
}
