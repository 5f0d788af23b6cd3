package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/mkgmon/mkgmon/internal/input"
)

// values reads a command's flags and operands. Read them all, then check err.
type values struct {
	*cli.Context
	env *environment
	set []string // the flags that the line or a variable gives
	err error
}

// IsSet replaces the library's, which runs an expression over every flag's name at each call.
func (v *values) IsSet(flag string) bool { return slices.Contains(v.set, flag) }

func (v *values) failf(format string, args ...any) { v.err = cmp.Or(v.err, usagef(format, args...)) }

func (v *values) reject(flag, value, advice string) { v.failf("--%s %q: %s", flag, value, advice) }

// operands returns the command's file names, of which there must be between
// least and most; a negative most means any number.
func (v *values) operands(least, most int) []string {
	args := v.Args().Slice()
	usage := strings.TrimSpace(fmt.Sprintf("usage: %s [options] %s", v.Command.HelpName, v.Command.ArgsUsage))
	stdin := slices.Index(args, "-")
	switch {
	case len(args) < least:
		v.failf("too few arguments; %s", usage)
		return make([]string, least)
	case most >= 0 && len(args) > most:
		v.failf("too many arguments; %s", usage)
	case stdin >= 0 && slices.Contains(args[stdin+1:], "-"):
		v.failf("standard input can be read only once; name - once")
	}
	return args
}

// required returns the value of a flag that must be given.
func (v *values) required(flag string) string {
	if v.String(flag) == "" {
		v.failf("--%s is needed; see '%s --help'", flag, v.Command.HelpName)
	}
	return v.String(flag)
}

// choice returns the value of a flag, which must be one of allowed, in any letter case.
func choice[T ~string](v *values, flag string, allowed ...T) T {
	value := T(strings.ToLower(strings.TrimSpace(v.String(flag))))
	advice := "use one of " + strings.ReplaceAll(strings.Trim(fmt.Sprint(allowed), "[]"), " ", ", ")
	if value == "" {
		v.failf("--%s is needed; %s", flag, advice)
	} else if !slices.Contains(allowed, value) {
		v.reject(flag, v.String(flag), advice)
	}
	return value
}

// notSet is the percentage of a flag that was not given.
const notSet = -1

// percent returns the value of a flag such as "5", "2.5" or "5%".
func (v *values) percent(flag string) float64 {
	if !v.IsSet(flag) {
		return notSet
	}
	text := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(v.String(flag)), "%"))
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value >= 0) || math.IsInf(value, 0) {
		v.reject(flag, v.String(flag), "give a percentage such as 5 or 2.5, with a point for decimals")
	}
	return value
}

// count returns the value of a flag that is a whole number, or 0 if it has none.
func (v *values) count(flag string) int {
	n, err := strconv.Atoi(cmp.Or(strings.TrimSpace(v.String(flag)), "0"))
	if err != nil || n < 0 {
		v.reject(flag, v.String(flag), "give a whole number, 0 or more")
	}
	return n
}

// byteSize returns the value of a flag such as "512MiB" or "1.5G".
func (v *values) byteSize(flag string, least uint64) int64 {
	text := strings.TrimSpace(v.String(flag))
	size, err := humanize.ParseBytes(text)
	switch {
	case strings.Contains(text, ","): // the library reads 1,5G as 15 GB
		v.reject(flag, text, "a comma is ambiguous; write 1.5G or 1500M")
	case err != nil || size < least || size > math.MaxInt64/4:
		v.reject(flag, text, "give a size such as 512MiB or 2G, at least "+humanize.IBytes(least))
	default:
		return int64(size)
	}
	return 0
}

// names returns the values of a repeated flag, each also split at commas, since
// a comma can be part of a name or stand between two.
func (v *values) names(flag string) []string {
	var names []string
	for _, value := range v.StringSlice(flag) {
		names = append(names, value)
		if strings.Contains(value, ",") && !strings.Contains(value, "/") {
			for part := range strings.SplitSeq(value, ",") {
				v.checkNotEmpty(argument{label: "a name in --" + flag, text: part})
				names = append(names, strings.TrimSpace(part))
			}
		}
	}
	return names
}

// numbers returns the values of a repeated flag such as "7", "7,9" or "0-3".
func (v *values) numbers(flag string) []int32 {
	const maxRange = 1 << 16
	var numbers []int32
	for _, value := range v.StringSlice(flag) {
		for part := range strings.SplitSeq(value, ",") {
			from, to, isRange := strings.Cut(part, "-")
			if !isRange {
				to = from
			}
			first, firstErr := strconv.ParseInt(strings.TrimSpace(from), 10, 32)
			last, lastErr := strconv.ParseInt(strings.TrimSpace(to), 10, 32)
			if firstErr != nil || lastErr != nil || last < first || last-first > maxRange {
				v.reject(flag, value, "give numbers such as 7, 7,9 or 0-3")
				return nil
			}
			for n := first; n <= last; n++ {
				numbers = append(numbers, int32(n))
			}
		}
	}
	return numbers
}

// pairs returns the values of a repeated flag of the given form, such as KEY=VALUE.
func (v *values) pairs(flag, form string, cut func(s, separator string) (string, string, bool)) map[string]string {
	pairs := make(map[string]string)
	for _, text := range v.StringSlice(flag) {
		key, value, _ := cut(text, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if earlier, repeated := pairs[key]; repeated && earlier != value {
			v.reject(flag, text, key+" already has the value "+earlier+"; give it once")
		} else if key == "" || value == "" || !utf8.ValidString(text) {
			v.reject(flag, text, "write it as "+form)
		}
		pairs[key] = value
	}
	return pairs
}

// path returns the value of a flag that names a file or a folder.
func (v *values) path(flag string) string { return input.ExpandHome(v.String(flag)) }
