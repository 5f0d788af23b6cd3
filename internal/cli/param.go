package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/input"
)

// A param declares a flag or an operand.
type param struct {
	name              string
	aliases           []string
	usage, heading    string
	value             string // the default
	variable          string // of the environment, which stands in for the flag
	isSwitch, repeats bool
	isRare            bool // so only mkgmon help logs and the man page describe it

	access access
	// ifEmpty is what an empty value means. Without a meaning it is wrong usage,
	// since it most often comes from a shell variable that is not set.
	ifEmpty string
}

// An access is what a command does with the path that a param names. The guard
// keeps what is written off what is read.
type access int

const (
	noPath     access = iota
	readsPath         // a file, or a folder to search
	readsPair         // the FILE of KEY=FILE
	readsInput        // a log, a profile, an inbox, or - for standard input
	writesFile        // or - for standard output
	writesDir
	opensArchive // which the guard protects whether it is named or not
)

func operand(name string, a access) param { return param{name: name, access: a} }

// textFlag and the other constructors take a flag's name and its aliases, with spaces between.
func textFlag(names, value, usage string) param { return pathFlag(names, noPath, value, usage) }

func pathFlag(names string, a access, value, usage string) param {
	all := strings.Fields(names)
	return param{name: all[0], aliases: all[1:], access: a, value: value, usage: usage}
}

func boolFlag(names, usage string) param {
	p := textFlag(names, "", usage)
	p.isSwitch = true
	return p
}

func listFlag(names, usage string) param { return pathListFlag(names, noPath, usage) }

func pathListFlag(names string, a access, usage string) param {
	p := pathFlag(names, a, "", usage)
	p.repeats = true
	return p
}

// emptyMeans allows an empty value. The help says what it means.
func (p param) emptyMeans(meaning string) param {
	p.ifEmpty, p.usage = meaning, p.usage+`; "" means `+meaning
	return p
}

// under puts flags under a heading in the help.
func under(heading string, flags ...param) []param {
	for i := range flags {
		flags[i].heading = heading
	}
	return flags
}

// rare puts flags under a heading in mkgmon help logs, and out of a command's own help.
func rare(heading string, flags ...param) []param {
	for i := range flags {
		flags[i].isRare = true
	}
	return under(heading, flags...)
}

func (p param) flag() cli.Flag {
	switch {
	case p.isSwitch:
		return &cli.BoolFlag{Name: p.name, Aliases: p.aliases, Usage: p.usage, DisableDefaultText: true}
	case p.repeats:
		return &cli.StringSliceFlag{Name: p.name, Aliases: p.aliases, Usage: p.usage, TakesFile: p.access != noPath, KeepSpace: true}
	}
	return &cli.StringFlag{
		Name: p.name, Aliases: p.aliases, Usage: p.usage, TakesFile: p.access != noPath,
		Value: p.value, DefaultText: p.value, EnvVars: strings.Fields(p.variable),
	}
}

// given returns the values that the user gave a flag.
func (v *values) given(p param) []string {
	switch {
	case p.isSwitch || !v.IsSet(p.name):
		return nil
	case p.repeats:
		return v.StringSlice(p.name)
	}
	return []string{v.String(p.name)}
}

// An argument is one value on a command line.
type argument struct {
	param
	label, text string
}

func (v *values) checkNotEmpty(arg argument) {
	switch {
	case strings.TrimSpace(arg.text) != "" || arg.ifEmpty != "":
	case arg.variable != "":
		v.failf("%s or %s is empty; give it a value", arg.label, arg.variable)
	default:
		v.failf("%s is empty; give it a value, and check that its shell variable is set", arg.label)
	}
}

func (v *values) guardInput(arg argument) {
	switch arg.access {
	case readsPath:
		v.env.guard.reads(input.ExpandHome(arg.text))
	case readsPair:
		_, file, _ := strings.Cut(arg.text, "=")
		v.env.guard.reads(input.ExpandHome(strings.TrimSpace(file)))
	case readsInput:
		v.env.guard.readsAll(arg.text, v.env.stdin)
	}
}

var urlScheme = lazy.Regexp(`^[A-Za-z][A-Za-z0-9+.-]+://`)

func (v *values) checkOutput(arg argument) {
	switch {
	case arg.access != writesFile && arg.access != writesDir:
	case urlScheme().MatchString(arg.text): // it would make a folder such as "s3:"
		v.reject(arg.name, arg.text, "only an archive can be a URL; give a path on this machine")
	case arg.access == writesFile && arg.text != "-":
		if err := v.env.guard.check(v.path(arg.name)); err != nil {
			v.failf("%s %q: %w", arg.label, v.path(arg.name), err)
		}
	}
}
