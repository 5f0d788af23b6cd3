// Work is a program to profile.
package main

import (
	"slices"
	"strconv"
)

func scramble(n int) int { return n * 7919 % 10007 }

func main() {
	counts := map[string]int{}
	for round := range 100 {
		var words []string
		for i := range 20000 {
			words = append(words, strconv.Itoa(scramble(i+round)))
		}
		slices.Sort(words)
		for _, word := range words {
			counts[word]++
		}
	}
}
