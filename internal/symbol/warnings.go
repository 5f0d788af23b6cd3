package symbol

import (
	"errors"
	"fmt"
)

// The warnings that need no detail.
var (
	ErrKernelHidden  = errors.New("its addresses were hidden from perf, so nothing can name them")
	ErrOnlyDebugFile = errors.New("only its debug file was found, so the places of its segments are inferred")
	ErrNamesDisagree = errors.New("the file found does not agree with the names that the profile has, so those stay")

	ErrUnreadableNames = errors.New("some inlined functions have no names, since its debug data is damaged")
)

// An OverlapError is a warning that a JIT map gives some addresses several names.
type OverlapError struct {
	Path      string
	Functions int
}

func (e *OverlapError) Error() string {
	return fmt.Sprintf("%s is ambiguous: %d of its functions overlap later ones, and the last wins", e.Path, e.Functions)
}

// An OtherBuildError is a warning that a supplied file contradicts unverified names.
type OtherBuildError struct{ Path string }

func (e *OtherBuildError) Error() string {
	return e.Path + " is another build than the one that its unverified names are from"
}

// A SupplementError is a warning that the file to which dwz moved part of an
// image's debug data is missing, damaged or from another build.
type SupplementError struct{ Path string }

func (e *SupplementError) Error() string {
	return "some inlined functions have no names, since no usable copy of the shared debug file " + e.Path + " was found"
}

// A SplitError is a warning that the .dwo files of some compilation units are
// missing, damaged or from another build.
type SplitError struct {
	First string
	Units int
}

func (e *SplitError) Error() string {
	files := e.First
	if e.Units > 1 {
		files = fmt.Sprintf("%s and %d more", e.First, e.Units-1)
	}
	return "some inlined functions are not shown, since no usable copy of the split debug file " + files + " was found"
}
