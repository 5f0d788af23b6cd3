package cli

import (
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// mostFollowedUp is for how many of a verdict's regressions it prints commands.
const mostFollowedUp = 3

// repeat returns those of the flags that were given, for a command that is to see what this one saw.
func (v *values) repeat(flags []param) (words []string) {
	for _, p := range flags {
		if p.isSwitch && v.Bool(p.name) {
			words = append(words, "--"+p.name)
		}
		for _, value := range v.given(p) {
			words = append(words, "--"+p.name, value)
		}
	}
	return words
}

// commandLine returns a command as a shell takes it.
func commandLine(command string, flags []string, operands ...string) string {
	if slices.ContainsFunc(operands, func(operand string) bool { return strings.HasPrefix(operand, "-") }) {
		operands = slices.Concat([]string{"--"}, operands)
	}
	words := []string{"mkgmon", command}
	for _, word := range slices.Concat(flags, operands) {
		words = append(words, safetext.ShellWord(word))
	}
	return strings.Join(words, " ")
}

// followedUp returns the largest regression of each of the first few functions. It
// leaves out the total's, unless no function regressed.
func followedUp(v compare.Verdict) (rises []*compare.Rise) {
	all := v.Regressions()
	for _, r := range all {
		if !r.IsTotal() && !hasName(rises, r.Name) && len(rises) < mostFollowedUp {
			rises = append(rises, r)
		}
	}
	if len(rises) == 0 {
		return all[:min(1, len(all))]
	}
	return rises
}

func hasName(rises []*compare.Rise, name string) bool {
	return slices.ContainsFunc(rises, func(r *compare.Rise) bool { return r.Name == name })
}

func hasLines(r *compare.Rise) bool { return !r.IsTotal() && r.Name != symtab.Unknown }

// scalingFlags make a command that explains a verdict scale the costs as that did.
func scalingFlags(v compare.Verdict) []string {
	if v.Gate.IsNormalized {
		return []string{"--normalize"}
	}
	return nil
}

// commandsAfterTrend returns the commands that explain each regression, and those that accept it.
func commandsAfterTrend(v compare.Verdict, location string, judgingFlags []string) []string {
	var explain, accept []string
	rises, flags := followedUp(v), slices.Concat([]string{"-a", location}, judgingFlags, []string{"--reason", "WHY"})
	for _, r := range rises {
		before, after := location+"@"+r.Entries[0], location+"@"+r.Entries[1]
		switch {
		case r.Entries[0] == "": // prune has left no stacks
		case hasLines(r):
			explain = append(explain, commandLine("annotate", append(scalingFlags(v), "--old", before), after, r.Name))
		default:
			explain = append(explain, commandLine("diff", scalingFlags(v), before, after))
		}
		accept = append(accept, commandLine("archive accept", flags, r.Name))
	}
	if slices.ContainsFunc(v.Regressions(), func(r *compare.Rise) bool { return !r.IsTotal() && !hasName(rises, r.Name) }) {
		accept = append(accept, commandLine("archive accept", append(flags, "--all")))
	}
	return append(explain, accept...)
}

// commandsAfterDiff returns the commands that explain each regression.
func commandsAfterDiff(v compare.Verdict, sides [2][]string, flags []string) (commands []string) {
	if slices.ContainsFunc(slices.Concat(sides[0], sides[1]), input.IsReadOnce) {
		return nil
	}
	flags = slices.Concat(flags, scalingFlags(v))
	for _, old := range sides[0] {
		flags = slices.Concat(flags, []string{"--old", old})
	}
	for _, r := range followedUp(v) {
		if hasLines(r) {
			commands = append(commands, commandLine("annotate", flags, sides[1][0], r.Name))
		}
	}
	return commands
}
