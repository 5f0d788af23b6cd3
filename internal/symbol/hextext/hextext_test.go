package hextext

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestTextIsTheSameHoweverItWasSaved(t *testing.T) {
	for name, saved := range map[string]string{
		"plain": "a\né\n", "CRLF": "a\r\né\r\n", "CR": "a\ré\r", "UTF-8 with a BOM": "\xef\xbb\xbfa\né\n",
		"UTF-16LE": "\xff\xfea\x00\r\x00\n\x00\xe9\x00\n\x00", "UTF-16BE": "\xfe\xff\x00a\x00\n\x00\xe9\x00\n",
	} {
		text, err := Read(strings.NewReader(saved), 100)
		testenv.Check(t, err)
		testenv.Equal(t, name, text, "a\né\n")
	}
}

func TestTextPastTheLimitIsRefusedNotCut(t *testing.T) {
	text, err := Read(strings.NewReader("1234"), 4)
	testenv.Equal(t, "at the limit", fmt.Sprint(text, err), "1234<nil>")
	_, err = Read(strings.NewReader("12345"), 4)
	testenv.Contains(t, fmt.Sprint(err), "limit of 4 bytes")
}

func TestALongTextComesInPartsOfWholeLines(t *testing.T) {
	for shift := range 9 { // which puts each byte of a line at the end of a part
		saved := strings.Repeat("x", shift) + strings.Repeat("a line\r\n", 100_000)
		if shift == 8 {
			saved = strings.ReplaceAll(saved, "\r", "")
		}
		var parts []string
		testenv.Check(t, ReadParts(strings.NewReader(saved), 1<<20, func(part string) error {
			parts = append(parts, strings.Clone(part))
			return nil
		}))
		testenv.Equal(t, "whole", strings.Join(parts, "") == strings.ReplaceAll(saved, "\r", ""), true)
		testenv.Equal(t, "the first of several ends a line", len(parts) > 1 && strings.HasSuffix(parts[0], "\n"), true)
	}
}

func TestTheFirstPartThatFailsEndsTheReading(t *testing.T) {
	var parts int
	err := ReadParts(strings.NewReader(strings.Repeat("a line\n", 100_000)), 1<<20, func(string) error {
		parts++
		return fmt.Errorf("part %d", parts)
	})
	testenv.Equal(t, "the error, and the parts", fmt.Sprint(err, " ", parts), "part 1 1")
}

func TestANumberIsAWholeFieldOfAtMost64Bits(t *testing.T) {
	for line, want := range map[string]string{
		"1f T main": "1f|T main", "0x1F\t \tf(int, int)": "1f|f(int, int)", "0Xa": "a|", "0 x": "0|x",
		"ffffffffffffffff T": "ffffffffffffffff|T", "000000000000000001 T": "1|T",
		"10000000000000000 T": "refused", "12g4 T": "refused", "-1 T": "refused", "0x T": "refused", " 1": "refused", "": "refused",
	} {
		got := "refused"
		if value, rest, ok := Number(line); ok {
			got = fmt.Sprintf("%x|%s", value, rest)
		}
		testenv.Equal(t, line, got, want)
	}
}
