// Package mkgmon reads Linux perf.data files and FreeBSD hwpmc logs as profiles,
// in which every sample is accounted for and a name comes only from the right build.
//
// [Convert] and [Open] make a [Profile] of any local input that the command reads. The
// package prints nothing, changes no setting of the runtime, and uses no network.
// Its functions may be called from several goroutines at once, and so may the
// methods of a Profile and its events.
package mkgmon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/mkgmon/mkgmon/internal/input"
)

// Convert reads the given inputs, and returns their sum. Each is a log, a gmon.out, a pprof
// file or folded stacks, which may be compressed and is told from its content;
// a profile directory; a tarball of either; or entries of an archive in a folder, as
// ARCHIVE@SELECTOR. The options apply to logs.
//
// A damaged log gives the samples before the fault, and a binary that is not
// found costs only its names. Neither is an error; see [Profile.Warnings].
//
// Convert returns soon after ctx ends, even if a pipe has stalled.
func Convert(ctx context.Context, logs []string, options ...Option) (*Profile, error) {
	if len(logs) == 0 {
		return nil, errors.New("no log to convert")
	}
	s := defaults()
	for _, option := range options {
		option(&s)
	}
	if err := cmp.Or(s.err, checkInput(logs, s.Stdin)); err != nil {
		return nil, err
	}
	result, err := input.Load(ctx, input.Named(logs...), s.Options)
	if err != nil {
		return nil, err
	}
	return &Profile{result}, nil
}

// checkInput keeps "-" from passing for an empty log.
func checkInput(logs []string, r io.Reader) error {
	switch at := slices.Index(logs, "-"); {
	case at >= 0 && r == nil:
		return errors.New(`the log "-" needs a reader; give one with WithInput`)
	case at >= 0 && slices.Contains(logs[at+1:], "-"):
		return errors.New(`the log "-" can be read only once`)
	}
	return nil
}

// Open is [Convert] for one input and no options. It reads a profile directory of
// this or any earlier release. Stacks are read from that when they are walked,
// which fails if it has been replaced since.
func Open(name string) (*Profile, error) { return Convert(context.Background(), []string{name}) }
