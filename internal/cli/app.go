// Package cli is mkgmon's command line: flags, messages and exit statuses. It
// is the only package that prints.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/urfave/cli/v2"
)

// Run runs one command line, given without the program's name, and returns
// its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	con := &console{stdin: stdin, stdout: &pipe{Writer: stdout}, stderr: stderr}
	app := newApp(con)
	return con.exitStatus(ctx, app.RunContext(ctx, append([]string{app.Name}, flagsFirst(app.Commands, args)...)))
}

// consoleKey is where an action finds the console.
const consoleKey = "console"

func newApp(con *console) *cli.App {
	app := &cli.App{
		Name:  "mkgmon",
		Usage: "turn perf.data files and FreeBSD hwpmc logs into gprof profiles, and archive them",
		Description: "Results go to standard output and everything else to standard error. The exit\n" +
			"status is 0 when done, 1 on failure, 2 for wrong usage, and 3 when a gate that\n" +
			"you asked for tripped.\n\n" +
			"Example:\n  mkgmon convert perf.data && mkgmon report mkgmon.out",
		Commands: commands(con),
		Flags: append(con.flags(),
			&cli.BoolFlag{Name: "version", Usage: "print the version and commit", DisableDefaultText: true}),
		Metadata:                  map[string]any{consoleKey: con},
		Writer:                    con.stdout,
		ErrWriter:                 con.stderr,
		HideVersion:               true,                         // the library's flag would take -v
		DisableSliceFlagSeparator: true,                         // event names contain commas
		ExitErrHandler:            func(*cli.Context, error) {}, // the library would exit by itself
		OnUsageError:              onUsageError,
	}
	app.Action = func(c *cli.Context) error {
		if c.Bool("version") {
			_, err := fmt.Fprintln(con.stdout, "mkgmon", version())
			return err
		}
		return needCommand(c)
	}
	prepare(con, app.Commands)
	return app
}

// prepare gives every command the behaviour that they all share.
func prepare(con *console, commands []*cli.Command) {
	for _, command := range commands {
		command.Flags = slices.Concat(command.Flags, con.flags())
		command.OnUsageError = onUsageError
		command.HideHelpCommand = len(command.Subcommands) == 0 // a log may be named "help"
		if command.Action == nil {
			command.Action = needCommand
		}
		prepare(con, command.Subcommands)
	}
}

// commands lists the commands in the order that help shows them.
func commands(con *console) []*cli.Command {
	return []*cli.Command{
		convertCommand(con), reportCommand(con), annotateCommand(con), exportCommand(con), symbolizeCommand(con),
		mergeCommand(con), diffCommand(con), archiveCommand(con), dumpCommand(con),
	}
}

// The release build sets these with -ldflags=-X.
var releaseVersion, releaseCommit string

// version falls back on what the go command recorded in the binary.
func version() string {
	number, commit := releaseVersion, releaseCommit
	if info, ok := debug.ReadBuildInfo(); ok {
		number = cmp.Or(number, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = cmp.Or(commit, setting.Value)
			}
		}
	}
	if commit == "" {
		return number
	}
	return fmt.Sprintf("%s (commit %s)", number, commit)
}
