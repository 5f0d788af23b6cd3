package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
)

// stopGrace is how long a command has to clean up after a signal. Commands that
// write notice at once, and wait less than this for a bucket's answers. One that
// takes longer is reading or computing, and has nothing to clean up.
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
		fmt.Fprintln(os.Stderr, "mkgmon:", interruption(changes()))
		return statusFailed
	}
}
