package profile

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// A TimeRange is a stretch of a recording. It has its start and lacks its end,
// so ranges that meet share no sample. The zero value is the whole recording.
type TimeRange struct{ from, to timeBound }

// A timeBound is a time after the first sample, or a share of the recording.
type timeBound struct {
	text    string // "" if it is left out
	at      time.Duration
	percent float64
}

var (
	errTimeForm  = errors.New("write it as FROM..TO, such as 1.5s..3s, 200ms.. or 50%..75%")
	errTimeUnits = errors.New("give both bounds a unit")
	errTimeOrder = errors.New("it must end after it starts")
	errTimeShare = errors.New("a share of the recording is at most 100%")

	decimal = lazy.Regexp(`^(\d+\.?\d*|\.\d+)$`)
)

// ParseTimeRange reads FROM..TO, or FROM-TO as perf writes it. A bound is a
// duration, a number of seconds, a percentage, or nothing.
func ParseTimeRange(text string) (TimeRange, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	from, to, ok := strings.Cut(text, "..")
	if !ok {
		from, to, ok = strings.Cut(text, "-")
		ok = ok && from != "" // "-2s" might mean the last two seconds
	}
	if !ok || strings.HasPrefix(to, ".") { // so might "1...5" mean 0.5 or 5
		return TimeRange{}, errTimeForm
	}
	var r TimeRange
	var err error
	r.from, err = parseTimeBound(from, to)
	if err != nil {
		return TimeRange{}, err
	}
	r.to, err = parseTimeBound(to, from)
	if err != nil {
		return TimeRange{}, err
	}
	if r.isEmpty() {
		return TimeRange{}, errTimeOrder
	}
	return r, nil
}

func parseTimeBound(text, otherBound string) (timeBound, error) {
	if text == "" {
		return timeBound{}, nil
	}
	if number, ok := strings.CutSuffix(text, "%"); ok && decimal().MatchString(number) {
		percent, err := strconv.ParseFloat(number, 64)
		if err != nil || percent > 100 {
			return timeBound{}, errTimeShare
		}
		return timeBound{text: text, percent: percent}, nil
	}
	if decimal().MatchString(text) {
		// In "10..20ms", the first might be meant in the unit of the second.
		otherUnit := strings.TrimLeft(otherBound, "0123456789.")
		if otherUnit != "" && otherUnit != "s" && strings.Trim(text, "0.") != "" {
			return timeBound{}, errTimeUnits
		}
		text += "s"
	}
	at, err := time.ParseDuration(text)
	if err != nil || at < 0 {
		return timeBound{}, errTimeForm
	}
	return timeBound{text: text, at: at}, nil
}

func (b timeBound) isShare() bool { return strings.HasSuffix(b.text, "%") }

func (b timeBound) in(length time.Duration) time.Duration {
	if b.isShare() {
		return time.Duration(float64(length) * b.percent / 100)
	}
	return b.at
}

// isEmpty reports whether the range is empty in a recording of any length.
func (r TimeRange) isEmpty() bool {
	if r.from.text == "" || r.to.text == "" || r.from.isShare() != r.to.isShare() {
		return false
	}
	return r.to.at <= r.from.at && r.to.percent <= r.from.percent
}

// IsWhole reports whether both bounds are left out.
func (r TimeRange) IsWhole() bool { return r == TimeRange{} }

// In returns the bounds in a recording of the given length. A range that
// reaches 100% has the last sample too.
func (r TimeRange) In(length time.Duration) (from, to time.Duration) {
	if r.to.text == "" || r.to.percent == 100 {
		return r.from.in(length), math.MaxInt64
	}
	return r.from.in(length), r.to.in(length)
}

func (r TimeRange) String() string { return r.from.text + ".." + r.to.text }
