package cli

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"
)

// choice returns the value of a string flag, which must be one of allowed, in
// any letter case.
func choice[T ~string](c *cli.Context, flag string, allowed ...T) (T, error) {
	value := T(strings.ToLower(strings.TrimSpace(c.String(flag))))
	if slices.Contains(allowed, value) {
		return value, nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return "", usagef("--%s %q: use one of %s", flag, c.String(flag), strings.Join(names, ", "))
}

// percent returns the value of a string flag such as "5", "2.5" or "5%".
func percent(c *cli.Context, flag string) (float64, error) {
	text := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(c.String(flag)), "%"))
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value >= 0) || math.IsInf(value, 0) {
		return 0, usagef("--%s %q: give a percentage such as 5 or 2.5, with a point for decimals", flag, c.String(flag))
	}
	return value, nil
}

// byteSize returns the value of a string flag such as "512MiB" or "1.5G".
func byteSize(c *cli.Context, flag string) (int64, error) {
	text := strings.TrimSpace(c.String(flag))
	if strings.Contains(text, ",") { // the library would read 1,5G as 15 GB
		return 0, usagef("--%s %q: a comma is ambiguous; write 1.5G or 1500M", flag, text)
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64 {
		return 0, usagef("--%s %q: give a size such as 512MiB or 2G", flag, text)
	}
	return int64(size), nil
}
