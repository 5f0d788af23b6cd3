package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/input"
)

// The exit statuses.
const (
	statusDone   = 0
	statusFailed = 1
	statusUsage  = 2
	statusGate   = 3
)

// A statusError ends the program with a status other than statusFailed.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// usagef returns an error for a command line that is wrong in itself.
func usagef(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), statusUsage}
}

// gatef returns an error for work that was done, but tripped a gate that the
// user asked for.
func gatef(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), statusGate}
}

func exitStatus(ctx context.Context, con *console, changes archive.Changes, err error) int {
	var own statusError
	var library cli.ExitCoder
	status := statusFailed
	switch {
	case err == nil:
		return statusDone
	case errors.As(err, &own):
		status = own.status
	case ctx.Err() != nil:
		err = interruption(changes)
	case is[input.NameError](err), is[*metric.DefinitionError](err):
		status = statusUsage
	case errors.As(err, &library): // help on a topic that does not exist
		status = statusUsage
	}
	con.errorf("%s", advised(withPlaceFlag(err)))
	return status
}

// interruption says what a command had done to an archive when it was interrupted.
// Other outputs are replaced whole or not at all.
func interruption(c archive.Changes) error {
	if c == (archive.Changes{}) {
		return errors.New("interrupted; nothing that was stored has changed")
	}
	text := fmt.Sprintf("interrupted after storing %s, removing %d, and writing or removing %s of the archive",
		english.Plural(c.EntriesStored, "entry", ""), c.EntriesRemoved, english.Plural(c.OtherFiles, "other file", ""))
	if c.Unconfirmed > 0 {
		text += fmt.Sprintf("; %s may have taken effect too", english.Plural(c.Unconfirmed, "unconfirmed change", ""))
	}
	return errors.New(text + "; run the command again to finish")
}
