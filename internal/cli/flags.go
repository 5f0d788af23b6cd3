package cli

import (
	"strings"

	"github.com/urfave/cli/v2"
)

// The constructors take a flag's name and its aliases, with spaces between.

func namesOf(names string) (name string, aliases []string) {
	all := strings.Fields(names)
	return all[0], all[1:]
}

func boolFlag(names, usage string) *cli.BoolFlag {
	name, aliases := namesOf(names)
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

func textFlag(names, value, usage string) *cli.StringFlag {
	name, aliases := namesOf(names)
	return &cli.StringFlag{Name: name, Aliases: aliases, Value: value, DefaultText: value, Usage: usage}
}

func pathFlag(names, value, usage string) *cli.StringFlag {
	flag := textFlag(names, value, usage)
	flag.TakesFile = true
	return flag
}

func listFlag(names, usage string) *cli.StringSliceFlag {
	name, aliases := namesOf(names)
	return &cli.StringSliceFlag{Name: name, Aliases: aliases, Usage: usage, KeepSpace: true}
}

// under puts flags under a heading in the help.
func under(heading string, flags ...cli.Flag) []cli.Flag {
	for _, flag := range flags {
		switch f := flag.(type) {
		case *cli.BoolFlag:
			f.Category = heading
		case *cli.StringFlag:
			f.Category = heading
		case *cli.StringSliceFlag:
			f.Category = heading
		}
	}
	return flags
}

func examples(description string, lines ...string) string {
	return description + "\n\nExample:\n  " + strings.Join(lines, "\n  ")
}
