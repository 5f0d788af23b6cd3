package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// A command is the definition from which its parsing, help and manual are made.
type command struct {
	Name, Usage, ArgsUsage, Description string

	// Operands declares each in turn. The last serves any further ones too.
	Operands    []param
	Flags       []param
	Action      func(*values) error
	Subcommands []*command
}

func examples(description string, lines ...string) string {
	return description + "\n\nExample:\n  " + strings.Join(lines, "\n  ")
}

// action reads a command's options and then runs it, so that wrong usage is
// reported before any work is done.
func action[Options any](parse func(*values) Options, run func(context.Context, *environment, Options) error) func(*values) error {
	return func(v *values) error {
		o := parse(v)
		if v.err != nil {
			return v.err
		}
		return run(v.Context.Context, v.env, o)
	}
}

// build returns the commands as the flag library takes them.
func build(env *environment, commands []*command) (built []*cli.Command) {
	for _, c := range commands {
		b := &cli.Command{
			Name: c.Name, Usage: c.Usage, ArgsUsage: c.ArgsUsage, Description: c.Description,
			Subcommands: build(env, c.Subcommands), Action: needCommand, OnUsageError: onUsageError,
			HideHelpCommand: len(c.Subcommands) == 0, // a log may be named "help"
		}
		for _, p := range c.Flags {
			b.Flags = append(b.Flags, p.flag())
		}
		b.Flags = append(b.Flags, env.flags()...)
		if c.Action != nil {
			if slices.Contains(env.args, c.Name) { // making every command's would take a tenth of the start-up
				b.CustomHelpTemplate = helpTemplate(c.Flags)
			}
			b.Action = func(line *cli.Context) error { return c.run(&values{Context: line, env: env, set: line.FlagNames()}) }
		}
		built = append(built, b)
	}
	return built
}

// run holds every value on the command line to its declaration, and then starts the action.
func (c *command) run(v *values) error {
	args := c.arguments(v)
	for _, arg := range args {
		v.checkNotEmpty(arg)
	}
	if v.err != nil {
		return v.err
	}
	for _, arg := range args {
		v.guardInput(arg)
	}
	if err := v.env.guard.checkStream(v.env.stdout.Writer); err != nil {
		return err
	}
	for _, arg := range args {
		v.checkOutput(arg)
	}
	return c.Action(v)
}

// arguments returns the operands, and the values of the flags that were given.
func (c *command) arguments(v *values) (args []argument) {
	if len(c.Operands) == 0 {
		v.operands(0, 0)
	} else {
		for i, value := range v.Args().Slice() {
			p := c.Operands[min(i, len(c.Operands)-1)]
			args = append(args, argument{p, p.name, value})
		}
	}
	for _, p := range c.Flags {
		for _, value := range v.given(p) {
			args = append(args, argument{p, "--" + p.name, value})
		}
	}
	return args
}

// flagsFirst moves a command's flags in front of its file names, because the
// library stops parsing flags at the first one. Flags that stand before a
// subcommand's name are moved after it.
func flagsFirst(commands []*cli.Command, args []string) []string {
	var path, flags, operands []string
	command := &cli.Command{Subcommands: commands}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			operands = append(operands, args[i+1:]...)
			i = len(args)
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
			if !takesValue(command, strings.TrimLeft(arg, "-")) {
				continue
			}
			i++
			if i == len(args) {
				return slices.Concat(path, flags) // the library reports the missing value
			}
			flags = append(flags, args[i])
		case arg == "help" && len(commands) > 0 && len(operands) == 0:
			flags = append(flags, "--help")
		default:
			at := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(arg) })
			if at < 0 || len(operands) > 0 {
				operands = append(operands, arg)
				continue
			}
			command, path = commands[at], append(path, arg)
			commands = command.Subcommands
		}
	}
	flags = inOneSpelling(command, flags)
	switch {
	case len(commands) > 0 && len(operands) > 0: // a mistyped command
		return slices.Concat(path, operands)
	case slices.Contains(flags, "-h") || slices.Contains(flags, "--help"):
		return append(path, "--help")
	}
	return slices.Concat(path, flags, []string{"--"}, operands)
}

// inOneSpelling calls each flag by its first name, because the library refuses
// one that is given under two, as in -q --quiet.
func inOneSpelling(command *cli.Command, args []string) []string {
	args = slices.Clone(args)
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		at := slices.IndexFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
		if at < 0 {
			continue
		}
		args[i] = "--" + command.Flags[at].Names()[0]
		if hasValue {
			args[i] += "=" + value
		} else if takesValue(command, name) {
			i++
		}
	}
	return args
}

// takesValue reports whether command, or one below it, has a flag of that
// name that needs a value.
func takesValue(command *cli.Command, name string) bool {
	for _, flag := range command.Flags {
		if doc, ok := flag.(cli.DocGenerationFlag); ok && slices.Contains(flag.Names(), name) {
			return doc.TakesValue()
		}
	}
	return slices.ContainsFunc(command.Subcommands, func(sub *cli.Command) bool { return takesValue(sub, name) })
}
