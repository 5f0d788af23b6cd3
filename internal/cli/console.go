package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/mkgmon/mkgmon/internal/base/safetext"
)

// A console prints messages to standard error, one line each, escaped so that
// text from a log cannot act on the terminal.
type console struct {
	stderr         io.Writer
	quiet, verbose bool
	mu             sync.Mutex
}

// flags returns the flags that every command has.
func (con *console) flags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "quiet", Aliases: []string{"q"}, Usage: "print no warnings or summaries, only errors", Destination: &con.quiet, DisableDefaultText: true},
		&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "say more, such as where each image was looked for", Destination: &con.verbose, DisableDefaultText: true},
	}
}

func (con *console) errorf(format string, args ...any) { con.printf("mkgmon: "+format, args...) }

func (con *console) warnf(format string, args ...any) { con.infof("warning: "+format, args...) }

// warn prints a typed warning, with what to do about it.
func (con *console) warn(warning error) { con.warnf("%s", advised(warning)) }

func (con *console) warnAll(warnings []error) {
	for _, warning := range warnings {
		con.warn(warning)
	}
}

func (con *console) infof(format string, args ...any) {
	if !con.quiet {
		con.printf(format, args...)
	}
}

func (con *console) verbosef(format string, args ...any) {
	if con.verbose {
		con.infof(format, args...)
	}
}

func (con *console) printf(format string, args ...any) {
	con.mu.Lock()
	defer con.mu.Unlock()
	fmt.Fprintln(con.stderr, safetext.Line(fmt.Sprintf(format, args...)))
}

func isTerminal(r io.Reader) bool {
	f, ok := r.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// defaultWidth serves a terminal that does not know its own.
const defaultWidth = 80

// terminalWidth returns the columns of w, or 0 if it is not a terminal.
func terminalWidth(w io.Writer) int {
	if p, ok := w.(*pipe); ok {
		w = p.Writer
	}
	if f, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil {
			return cmp.Or(width, defaultWidth)
		}
	}
	return 0
}

// worthABar is how long a job must take to get a bar at all.
const worthABar = 100 * time.Millisecond

// progressBar returns a function that draws a bar on a terminal, and one that erases it.
func (con *console) progressBar() (draw func(read, total int64), erase func()) {
	var bar *progressbar.ProgressBar
	start, isWanted := time.Now(), !con.quiet && terminalWidth(con.stderr) > 0
	draw = func(read, total int64) {
		if !isWanted || total == 0 || time.Since(start) < worthABar {
			return
		}
		if bar == nil { // one that reached its end would stay on the screen
			bar = progressbar.NewOptions64(total+1, progressbar.OptionSetWriter(con.stderr), progressbar.OptionSetDescription("reading"),
				progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(20))
		}
		_ = bar.Set64(read) // a bar that cannot be drawn is no failure
	}
	return draw, func() {
		if bar != nil {
			_ = bar.Clear()
		}
	}
}
