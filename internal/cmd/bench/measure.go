package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// slowEnough is the total time after which a command is not run again.
const slowEnough = 15 * time.Second

// A contender is a command line, in which LOG stands for the input.
type contender struct{ name, script string }

type result struct {
	contender
	times   []time.Duration
	total   time.Duration
	peakKiB int
}

func (r *result) median() time.Duration { return median(r.times) }

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// measure lets the contenders take turns, so that all meet the same noise.
func (b *bench) measure(input string, contenders ...contender) ([]result, error) {
	results := make([]result, len(contenders))
	for range b.rounds {
		for i, c := range contenders {
			if r := &results[i]; r.total < slowEnough {
				r.contender = c
				if err := b.once(input, r); err != nil {
					return nil, err
				}
			}
		}
	}
	return results, nil
}

// once runs a command on a warm page cache. GNU time measures its memory, since
// a child of this process would start with this one's peak.
func (b *bench) once(input string, r *result) error {
	if err := b.shell("rm -rf out; find " + input + " -type f -exec cat {} + >/dev/null"); err != nil {
		return err
	}
	start := time.Now()
	if err := b.shell("exec time -f %M -o peak " + strings.ReplaceAll(r.script, "LOG", input) + " >/dev/null"); err != nil {
		return err
	}
	elapsed := time.Since(start)
	text, readErr := os.ReadFile("peak")
	peak, err := strconv.Atoi(strings.TrimSpace(string(text)))
	r.times, r.total, r.peakKiB = append(r.times, elapsed), r.total+elapsed, max(r.peakKiB, peak)
	return cmp.Or(readErr, err)
}

// compare prints a table, with each time divided by those of the first bases contenders.
func (b *bench) compare(input string, bases int, contenders ...contender) error {
	results, err := b.measure(input, contenders...)
	if err != nil {
		return err
	}
	fmt.Print("| Command | Seconds | Peak MiB |")
	for _, base := range results[:bases] {
		fmt.Printf(" ÷ %s |", base.name)
	}
	fmt.Println("\n|---|" + strings.Repeat("--:|", 2+bases))
	for _, r := range results {
		fmt.Printf("| %s | %.3f | %d |", r.name, r.median().Seconds(), r.peakKiB/1024)
		for _, base := range results[:bases] {
			fmt.Printf(" %.2f |", float64(r.median())/float64(base.median()))
		}
		fmt.Println()
	}
	return nil
}
