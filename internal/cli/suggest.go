package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"
)

func onUsageError(c *cli.Context, err error, _ bool) error {
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		return unknownFlag(c.Command, name)
	}
	return usagef("%w; see '%s --help'", err, c.Command.HelpName)
}

// unknownFlag takes another command's flag for no misspelling: --commit does not mean --comm.
func unknownFlag(c *cli.Command, name string) error {
	typed := "--" + name
	if len(name) == 1 {
		typed = "-" + name
	}
	owners := commandsWhere(func(other *cli.Command) bool {
		return slices.ContainsFunc(other.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
	})
	if len(owners) > 0 {
		return usagef("this command has no %s, which is a flag of %s; see '%s --help'", typed, english.WordSeries(owners, "and"), c.HelpName)
	}
	var names []string
	for _, f := range c.Flags {
		names = append(names, f.Names()[0])
	}
	return usagef("unknown flag %q; %s", typed, didYouMean(c, "--%s", nearMisses(name, names)))
}

// needCommand is the action of a command that only has subcommands.
func needCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return usagef("name a command (%s); see '%s --help'", strings.Join(commandNames(c.Command.VisibleCommands()), ", "), c.Command.HelpName)
	}
	name := c.Args().First()
	advice := didYouMean(c.Command, "%q", nearMisses(name, commandNames(c.Command.Subcommands)))
	if elsewhere := commandsWhere(func(other *cli.Command) bool { return other.Name == name }); len(elsewhere) > 0 {
		advice = didYouMean(c.Command, "'mkgmon %s'", elsewhere)
	}
	return usagef("unknown command %q; %s", name, advice)
}

func commandNames(commands []*cli.Command) (names []string) {
	for _, c := range commands {
		names = append(names, c.Name)
	}
	return names
}

// commandsWhere returns the words that name each command that matches.
func commandsWhere(matches func(*cli.Command) bool) (paths []string) {
	eachCommand("", newApp(&environment{console: &console{}}).Commands, func(path string, c *cli.Command) {
		if matches(c) {
			paths = append(paths, path)
		}
	})
	return paths
}

// didYouMean offers the names, each in format, or else the command's help.
func didYouMean(c *cli.Command, format string, names []string) string {
	if len(names) == 0 {
		return fmt.Sprintf("see '%s --help'", c.HelpName)
	}
	var offers []string
	for _, name := range names {
		offers = append(offers, fmt.Sprintf(format, name))
	}
	return "did you mean " + english.WordSeries(offers, "or") + "?"
}

// nearMisses returns the names that differ from typed, letter case aside, by one letter that is
// missing, extra, wrong or misplaced. A long name may have two letters missing or extra.
func nearMisses(typed string, names []string) []string {
	const (
		shortest = 3 // a shorter word is near too many others
		long     = 7
	)
	return slices.DeleteFunc(names, func(name string) bool {
		distance := smetrics.WagnerFischer(strings.ToLower(typed), name, 1, 1, 2)
		most := 1
		if len(typed) == len(name) || len(name) >= long {
			most = 2
		}
		return distance > most || distance > 0 && len(typed) < shortest
	})
}
