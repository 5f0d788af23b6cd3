package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"
)

// timePerRound is what a command may take on average. A slower one runs less often.
const timePerRound = 1500 * time.Millisecond

// A contender is a command line, in which LOG stands for the input.
type contender struct{ name, script string }

type result struct {
	contender
	times, cpuTimes []time.Duration
	peaksKiB        []int
	total           time.Duration
}

func (r *result) median() time.Duration { return median(r.times) }
func (r *result) peakMiB() int          { return median(r.peaksKiB) / 1024 }

// ratioTo returns the median ratio of two commands' times, in the rounds that both ran.
func (r *result) ratioTo(base result) float64 {
	ratios := make([]float64, min(len(r.times), len(base.times)))
	for i := range ratios {
		ratios[i] = float64(r.times[i]) / float64(base.times[i])
	}
	return median(ratios)
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// measure lets the contenders take turns, so that all meet the same noise. Their
// order is random, since each pays for some of the writes of the one before.
func (b *bench) measure(input string, contenders ...contender) ([]result, error) {
	results := make([]result, len(contenders))
	for range b.rounds {
		for _, i := range rand.Perm(len(contenders)) {
			if r := &results[i]; r.total < time.Duration(b.rounds)*timePerRound {
				r.contender = contenders[i]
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
	if err := b.shell("rm -rf out; find -L " + input + " -type f -exec cat {} + >/dev/null"); err != nil {
		return err
	}
	start := time.Now()
	if err := b.shell("exec time -f '%U %S %M' -o usage " + strings.ReplaceAll(r.script, "LOG", input) + " >/dev/null"); err != nil {
		return err
	}
	elapsed := time.Since(start)
	text, err := os.ReadFile("usage")
	if err != nil {
		return err
	}
	var user, system float64
	var peakKiB int
	if _, err := fmt.Sscan(string(text), &user, &system, &peakKiB); err != nil {
		return err
	}
	r.times, r.total, r.peaksKiB = append(r.times, elapsed), r.total+elapsed, append(r.peaksKiB, peakKiB)
	r.cpuTimes = append(r.cpuTimes, time.Duration((user+system)*float64(time.Second)))
	return nil
}

// compare prints a table of medians, with each time divided by those of the first bases contenders.
func (b *bench) compare(input string, bases int, contenders ...contender) error {
	results, err := b.measure(input, contenders...)
	if err != nil {
		return err
	}
	fmt.Print("| Command | Seconds | CPU seconds | Peak MiB |")
	for _, base := range results[:bases] {
		fmt.Printf(" ÷ %s |", base.name)
	}
	fmt.Println("\n|---|" + strings.Repeat("--:|", 3+bases))
	for _, r := range results {
		fmt.Printf("| %s | %.3f | %.2f | %d |", r.name, r.median().Seconds(), median(r.cpuTimes).Seconds(), r.peakMiB())
		for _, base := range results[:bases] {
			fmt.Printf(" %.2f |", r.ratioTo(base))
		}
		fmt.Println()
	}
	return nil
}
