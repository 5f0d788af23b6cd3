package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var errInterrupted = errors.New("interrupted; nothing that was stored has changed")

// stopGrace is how long a command has to clean up after a signal. Commands that
// write notice at once; one that takes longer is reading or computing, and has
// nothing to clean up.
const stopGrace = 2 * time.Second

// Main runs the process's command line and returns its exit status.
func Main() int {
	prepareHeap()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	signal.Ignore(syscall.SIGPIPE, syscall.SIGXFSZ) // these become errors from write

	status := make(chan int, 1)
	go func() { status <- Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) }()
	select {
	case s := <-status:
		return s
	case <-ctx.Done():
	}
	select {
	case s := <-status:
		return s
	case <-time.After(stopGrace):
		fmt.Fprintln(os.Stderr, "mkgmon:", errInterrupted)
		return statusFailed
	}
}
