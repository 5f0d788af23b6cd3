package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
)

// An AbsentError says that there is no archive to read.
type AbsentError struct{ Location string }

func (e *AbsentError) Error() string { return "there is no archive at " + e.Location }

// An OccupiedError says that a place cannot become an archive, since File is the user's.
type OccupiedError struct{ Location, File string }

func (e *OccupiedError) Error() string {
	return fmt.Sprintf("%s has files in it, such as %s, but no %s, so it is not an archive", e.Location, e.File, formatName)
}

// An EntryError says that an entry could not be read.
type EntryError struct {
	ID  string
	Err error
}

func (e *EntryError) Error() string { return fmt.Sprintf("entry %s: %v", e.ID, e.Err) }
func (e *EntryError) Unwrap() error { return e.Err }

// entryError wraps a failure in an EntryError, unless it is an outage.
func entryError(e Entry, err error) error {
	if err == nil || isOutage(err) {
		return err
	}
	return &EntryError{e.ID, err}
}

// A damageError says that a stored file is missing, or is not what was written.
// Nothing else, such as a file that may not be read, is ever overwritten to repair it.
type damageError struct{ name, what string }

func (e *damageError) Error() string { return e.name + " is " + e.what }

func isDamage(err error) bool {
	_, ok := errors.AsType[*damageError](err)
	return ok
}

// isOutage reports a failure that ends the whole command.
func isOutage(err error) bool {
	_, ok := errors.AsType[*backend.OutageError](err)
	return ok || errors.Is(err, context.Canceled)
}

// IsUnusable reports a failure of the archive itself, which any further log would meet too.
func IsUnusable(err error) bool {
	_, isOccupied := errors.AsType[*OccupiedError](err)
	return isOccupied || isOutage(err)
}

// onlyOutage drops an error that is about one entry.
func onlyOutage(err error) error {
	if isOutage(err) {
		return err
	}
	return nil
}
