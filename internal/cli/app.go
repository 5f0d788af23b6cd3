// Package cli is mkgmon's command line: flags, messages and exit statuses. It
// is the only package that prints.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/input"
)

// runCommandLine takes the arguments without the program's name, and returns the exit status.
func runCommandLine(ctx context.Context, changes func() archive.Changes, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	env := &environment{console: &console{stderr: stderr}, args: args, stdin: stdin, stdout: &pipe{Writer: stdout}}
	app := newApp(env)
	app.Commands = append(app.Commands, logsTopic()) // the man page and completions have its flags under each command
	err := app.RunContext(ctx, append([]string{app.Name}, flagsFirst(app.Commands, args)...))
	return exitStatus(ctx, env.console, changes(), err)
}

// An environment is what a command runs in: its line, the standard streams, and the guard of its outputs.
type environment struct {
	*console
	args   []string
	stdin  io.Reader
	stdout *pipe
	guard  guard
	// keepUnpacked is as in input.Options.
	keepUnpacked func(input.Unpacked)
}

func newApp(env *environment) *cli.App {
	app := &cli.App{
		Name:  "mkgmon",
		Usage: "turn perf.data files and FreeBSD hwpmc logs into gprof profiles, and archive them",
		Description: "Results go to standard output and everything else to standard error. The exit\n" +
			"status is 0 when done, 1 on failure, 2 for wrong usage, and 3 when a gate that\n" +
			"you asked for tripped. 'mkgmon help logs' has the rare flags of reading logs.\n\n" +
			"Example:\n  mkgmon convert perf.data && mkgmon report mkgmon.out",
		Commands: build(env, commands()),
		Flags: append(env.flags(),
			&cli.BoolFlag{Name: "version", Usage: "print the version and commit", DisableDefaultText: true}),
		Writer:                    env.stdout,
		ErrWriter:                 env.stderr,
		HideVersion:               true,                         // the library's flag would take -v
		DisableSliceFlagSeparator: true,                         // event names contain commas
		ExitErrHandler:            func(*cli.Context, error) {}, // the library would exit by itself
		OnUsageError:              onUsageError,
	}
	app.Action = func(c *cli.Context) error {
		if c.Bool("version") {
			_, err := fmt.Fprintln(env.stdout, "mkgmon", version())
			return err
		}
		return needCommand(c)
	}
	return app
}

// commands lists the commands in the order that help shows them.
func commands() []*command {
	return []*command{
		convertCommand(), reportCommand(), annotateCommand(), exportCommand(), symbolizeCommand(),
		mergeCommand(), diffCommand(), archiveCommand(), packCommand(), dumpCommand(),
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

// stopGrace is how long a command has to clean up after a signal. Commands that
// write notice at once, and wait less than this for a bucket's answers. One that
// takes longer is reading or computing, and has only scratch files to clean up.
const stopGrace = 2 * time.Second

// Main runs the process's command line and returns its exit status.
func Main() int {
	prepareHeap()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	signal.Ignore(syscall.SIGPIPE, syscall.SIGXFSZ) // these become errors from write

	ctx, changes := archive.CountChanges(ctx)
	status := make(chan int, 1)
	go func() { status <- runCommandLine(ctx, changes, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) }()
	select {
	case s := <-status:
		return s
	case <-ctx.Done():
	}
	select {
	case s := <-status:
		return s
	case <-time.After(stopGrace):
		stage.RemoveScratch()
		fmt.Fprintln(os.Stderr, "mkgmon:", interruption(changes()))
		return statusFailed
	}
}
