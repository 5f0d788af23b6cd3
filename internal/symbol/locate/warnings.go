package locate

import (
	"errors"
	"fmt"
)

// A Role is what a place that the user named is for.
type Role uint8

// The roles, one for each field of Options that names a place.
const (
	SysrootRole Role = iota
	SearchRole
	KernelRole
	KallsymsRole
	JITMapRole
	ProgramRole
)

// A PlaceError says that a place in Options is not there, or is not a folder.
type PlaceError struct {
	Role Role
	Path string
	Err  error
}

func (e *PlaceError) Error() string {
	if errors.Is(e.Err, ErrNotADirectory) {
		return e.Path + " is " + e.Err.Error()
	}
	return e.Path + ": " + e.Err.Error()
}

func (e *PlaceError) Unwrap() error { return e.Err }

// The causes that need no detail.
var (
	ErrNotADirectory    = errors.New("not a directory")
	ErrServedOtherBuild = errors.New("the server sent a file with another build ID")
	ErrBootImage        = errors.New("it is a vmlinuz, the kernel as packed for booting, and has no symbol table")
	// ErrMappedAnotherFile is what a container's file looks like, when the host has one at its path.
	ErrMappedAnotherFile = errors.New("the mapped file was not the one now at this path, though the log has that one's build ID")
)

// A FileError is a warning that a file, or a server's address, could not be used.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return e.Path + ": " + e.Err.Error() }

func (e *FileError) Unwrap() error { return e.Err }

// An AmbiguityError is a warning that two files could be the image, so neither is used.
type AmbiguityError struct{ First, Second string }

func (e *AmbiguityError) Error() string {
	return fmt.Sprintf("%s and %s differ, and the log has no build ID to choose by", e.First, e.Second)
}

// An OtherHostError is a warning that this machine has a file for an image, but
// the log is not known to be from here, and has no build ID to check it by.
type OtherHostError struct{ Host string }

func (e *OtherHostError) Error() string {
	const prefix = "this machine's files are used only by build ID, since the log "
	if !isHostName(e.Host) {
		return prefix + "does not say where it was recorded"
	}
	return prefix + "is from the host " + e.Host
}

// A ChecksumError is a warning that a file has the name in a debug link, but other content.
type ChecksumError struct{ Path string }

func (e *ChecksumError) Error() string {
	return e.Path + " is not the debug file that the image links to: its checksum differs"
}
