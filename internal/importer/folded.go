package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/process"
)

const (
	maxLineBytes = 16 << 20
	// maxMeanCount is the most samples that a file's lines are believed to have, on
	// average. Larger values are periods, times or bytes.
	maxMeanCount = 100_000
	// maxRounding is the share of the total that rounding may move.
	maxRounding = 0.01
)

var (
	errNoValue   = errors.New("it does not end in a blank and a number")
	errTwoValues = errors.New("every line has two values, so it is a difference; compare the two profiles that it was made from")
)

func decodeText(in io.Reader) io.Reader {
	return transform.NewReader(in, textunicode.BOMOverride(transform.Nop))
}

func isText(head []byte) bool {
	text, _ := io.ReadAll(decodeText(bytes.NewReader(head))) // bytes that are no text show below
	return !bytes.ContainsFunc(text, isBinary)
}

func isBinary(r rune) bool { return r < ' ' && r != '\t' && r != '\r' && r != '\n' }

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// eachLine calls visit for each line that is neither blank nor a comment, and comment for those.
func eachLine(in io.Reader, visit func(line []byte) error, comment func(line []byte)) error {
	lines := bufio.NewScanner(decodeText(in))
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	number := 1
	for ; lines.Scan() && lines.Err() == nil; number++ { // a failed read may have cut the line short
		switch line := bytes.TrimFunc(lines.Bytes(), isBlank); {
		case len(line) == 0:
		case line[0] == '#':
			comment(line)
		default:
			if err := visit(line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d passes the limit of %d MiB", number, maxLineBytes>>20)
	} else if err != nil {
		return fmt.Errorf("line %d: %w", number, err)
	}
	return nil
}

// cutValue returns a line's stack, which may be empty, and its last word.
func cutValue(line []byte) (stack, value []byte) {
	stack = bytes.TrimRightFunc(line, func(r rune) bool { return !isBlank(r) })
	return bytes.TrimRightFunc(stack, isBlank), line[len(stack):]
}

var decimal = lazy.Regexp(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func isNumber(word []byte) bool {
	return len(word) > 0 && word[0] <= '9' && decimal().Match(word)
}

// parseValue returns the nearest whole number, and how far that is from the value.
func parseValue(word []byte) (value uint64, rounding float64, err error) {
	if value, err := strconv.ParseUint(string(word), 10, 64); err == nil {
		return value, 0, nil
	}
	if !isNumber(word) {
		return 0, 0, fmt.Errorf("%w, but in %.40q", errNoValue, word)
	}
	switch exact, _ := strconv.ParseFloat(string(word), 64); { // one that is out of range is infinite
	case exact < 0:
		return 0, 0, errNegative
	case exact >= math.MaxUint64:
		return 0, 0, profile.ErrTooHeavy
	default:
		return uint64(math.Round(exact)), math.Abs(math.Round(exact) - exact), nil
	}
}

// startsWithStacks reports whether a text's first lines all have a value, and one has several frames.
func startsWithStacks(in io.Reader) (hasFrames bool) {
	const enough = 20
	n := 0
	err := eachLine(in, func(line []byte) error {
		stack, value := cutValue(line)
		hasFrames = hasFrames || bytes.ContainsRune(stack, ';')
		if n++; n > enough {
			return io.EOF
		}
		_, _, err := parseValue(value)
		return err
	}, func([]byte) {})
	return hasFrames && (err == nil || n > enough)
}

type foldedReader struct {
	*builder
	frameIDs map[string]profile.LocationID
	stack    profile.Stack

	lines, twoValued, total uint64
	rounding                float64
	isAustin                bool // whose values are microseconds
}

func readFolded(b *builder, in io.Reader) error {
	r := foldedReader{builder: b, frameIDs: make(map[string]profile.LocationID), stack: profile.Stack{Comm: b.comm("")}}
	event := b.addEvent(profile.DraftEvent{Name: "samples", Unit: process.Samples})
	err := eachLine(in, func(line []byte) error { return r.add(event, line) }, func(comment []byte) {
		r.isAustin = r.isAustin || bytes.HasPrefix(comment, []byte("# austin:"))
	})
	switch _, isStackless := r.frameIDs[noStack]; {
	case errors.Is(err, errNoValue) && r.lines == 0:
		return &logfile.NotALogError{What: err.Error()}
	case err != nil:
		return err
	case len(r.frameIDs) == 0, len(r.frameIDs) == 1 && isStackless:
		return &logfile.NotALogError{What: "it is text without any stack"}
	case r.twoValued == r.lines:
		return errTwoValues
	case r.rounding > maxRounding*float64(r.total):
		return errors.New("its values have fractions, and are too small to be rounded; write them in a smaller unit")
	case r.rounding > 0:
		b.warn(fmt.Errorf("its values have fractions, and rounding them moved %.2g%% of the total", 100*r.rounding/float64(r.total)))
	}
	b.draft.Events[event].Uncounted = r.isAustin || r.rounding > 0 || r.total/r.lines > maxMeanCount
	return nil
}

func (r *foldedReader) add(event int, line []byte) error {
	stack, word := cutValue(line)
	value, rounding, err := parseValue(word)
	if err != nil {
		return err
	}
	if _, before := cutValue(stack); isNumber(before) {
		r.twoValued++
	}
	r.lines, r.total, r.rounding = r.lines+1, r.total+value, r.rounding+rounding
	r.stack.Frames, r.stack.Cost = r.stack.Frames[:0], profile.Cost{Samples: value, Weight: value}
	for len(stack) > 0 && len(r.stack.Frames) <= profile.MaxDepth {
		var frame []byte
		if frame, stack = cutFrame(stack); len(frame) > 0 {
			if err := r.push(frame); err != nil {
				return err
			}
		}
	}
	if len(r.stack.Frames) == 0 {
		_ = r.push([]byte(noStack)) // which is text
	}
	return r.addStack(event, r.stack)
}

func (r *foldedReader) push(frame []byte) error {
	id, ok := r.frameIDs[string(frame)]
	if !ok {
		if bytes.ContainsFunc(frame, func(r rune) bool { return isBinary(r) || r == '\r' }) {
			return fmt.Errorf("the frame %.40q has a control character; a line must end in LF or CRLF", frame)
		}
		text := string(frame)
		id = r.addFrame(text)
		r.frameIDs[text] = id
	}
	r.stack.Frames = append(r.stack.Frames, id)
	return nil
}

// cutFrame returns a stack's first frame, and the rest. The semicolon in a Rust
// array type, such as [T; 4], ends no frame.
func cutFrame(stack []byte) (frame, rest []byte) {
	end, brackets := 0, 0
	for {
		part, rest, _ := bytes.Cut(stack[end:], []byte(";"))
		end += len(part)
		if len(rest) > 0 && rest[0] == ' ' {
			if brackets += bytes.Count(part, []byte("[")) - bytes.Count(part, []byte("]")); brackets > 0 {
				end++
				continue
			}
		}
		return bytes.TrimSpace(stack[:end]), rest
	}
}
