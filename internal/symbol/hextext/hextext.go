// Package hextext reads symbol lists whose lines start with a hexadecimal
// address, however an editor or a runtime has saved them.
package hextext

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of r as UTF-8 with plain newlines, unless it has more than limit bytes.
func Read(r io.Reader, limit int64) (string, error) {
	var text strings.Builder
	if err := ReadParts(r, limit, func(part string) error { text.WriteString(part); return nil }); err != nil {
		return "", err
	}
	return text.String(), nil
}

// ReadParts is Read for some whole lines at a time, which are valid until use returns. It reads
// on while another core uses those, since the kernel is slow to make /proc/kallsyms.
func ReadParts(r io.Reader, limit int64, use func(part string) error) (err error) {
	const partBytes = 128 << 10
	limited := &io.LimitedReader{R: transform.NewReader(r, unicode.BOMOverride(transform.Nop)), N: limit + 1}
	in := bufio.NewReader(limited)
	var parts [2]bytes.Buffer
	var using errgroup.Group
	for turn := 0; err == nil; turn ^= 1 {
		part := &parts[turn]
		part.Reset()
		if _, err = io.CopyN(part, in, partBytes); err == nil {
			var rest []byte
			rest, err = in.ReadBytes('\n')
			part.Write(rest)
		}
		switch useErr := using.Wait(); {
		case useErr != nil:
			return useErr
		case limited.N == 0:
			return fmt.Errorf("larger than the limit of %d bytes", limit)
		case err != nil && !errors.Is(err, io.EOF):
			return err
		}
		using.Go(func() error {
			text := unsafe.String(unsafe.SliceData(part.Bytes()), part.Len())
			return use(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
		})
	}
	return using.Wait()
}

// Field takes the text up to the first blank, and the blanks after it.
func Field(line string) (field, rest string) {
	end := strings.IndexByte(line, ' ')
	if end < 0 {
		end = len(line)
	}
	if tab := strings.IndexByte(line[:end], '\t'); tab >= 0 {
		end = tab
	}
	return line[:end], skipBlanks(line[end:])
}

func skipBlanks(text string) string {
	for text != "" && isBlank(text[0]) {
		text = text[1:]
	}
	return text
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// digitValues has one more than the value of each hexadecimal digit.
var digitValues = [256]uint8{
	'0': 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	'A': 11, 12, 13, 14, 15, 16,
	'a': 11, 12, 13, 14, 15, 16,
}

// Number takes a field that is a hexadecimal number, with or without 0x. It is
// most of the work of reading kallsyms, which strconv would double.
func Number(line string) (value uint64, rest string, ok bool) {
	if len(line) > 2 && line[0] == '0' && (line[1] == 'x' || line[1] == 'X') {
		line = line[2:]
	}
	n := 0
	for ; n < len(line) && digitValues[line[n]] != 0 && value>>60 == 0; n++ {
		value = value<<4 | uint64(digitValues[line[n]]-1)
	}
	return value, skipBlanks(line[n:]), n > 0 && (n == len(line) || isBlank(line[n]))
}
