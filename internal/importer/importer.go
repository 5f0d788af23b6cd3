// Package importer reads the profiles that other tools write: gmon.out files,
// pprof files and folded stacks. It tells which from the content.
package importer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
)

// Options says how to import.
type Options struct {
	// Resolver names the code that a file has only addresses for.
	Resolver *symbol.Resolver
	// Events and RenameEvents are as for a log.
	Events            []string
	RenameEvents      map[string]string
	NoStacks, NoLines bool
	StackBudget       int64
	Limits            limit.Set
}

// A Result is a profile, and what the user should know of how it was made.
type Result struct {
	Profile  *profile.Profile
	Warnings []error
	Notes    []symbol.Note
}

// headBytes is enough to tell the formats apart.
const headBytes = 512

// kindOf returns the profile.Log.Kind of a file that starts with head, or "".
// Any other text may be folded stacks, which only reading it can show.
func kindOf(head []byte) string {
	switch {
	case gmon.Sniff(head):
		return profile.Gmon
	case legacyPprof().Match(head):
		return profile.Pprof
	case isText(head):
		return profile.Folded
	case isPprof(head):
		return profile.Pprof
	}
	return ""
}

// Sniff reports whether Read may be able to read a file that starts with head.
func Sniff(head []byte) bool { return kindOf(head) != "" }

// Is reports whether a file, plain or compressed, is surely one that Read is for.
func Is(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	plain, err := decompress.Plain(file, limit.Set{})
	if err != nil {
		return false
	}
	content := bufio.NewReader(plain)
	head, _ := content.Peek(headBytes)
	kind := kindOf(head)
	return kind != "" && (kind != profile.Folded || startsWithStacks(content))
}

// Read returns the profile in content, whose start Sniff has accepted.
func Read(ctx context.Context, path string, content io.Reader, o Options) (*Result, error) {
	in := bufio.NewReader(content)
	head, _ := in.Peek(headBytes) // any error comes again on reading
	o.NoLines, o.StackBudget = o.NoLines || o.NoStacks, cmp.Or(o.StackBudget, profile.DefaultStackBudget)
	b := newBuilder(ctx, profile.Log{Path: path, Kind: kindOf(head), Complete: true, NoLines: o.NoLines}, o)
	read := readFolded
	switch b.log.Kind {
	case profile.Gmon:
		read = readGmon
	case profile.Pprof:
		read = readPprof
	}
	if err := read(b, in); err != nil {
		return nil, err
	}
	return b.build()
}

// maxBinaryBytes bounds a gmon.out or a pprof file, which are held in memory.
const maxBinaryBytes = 1 << 30

func readWhole(in io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxBinaryBytes+1))
	if err == nil && len(data) > maxBinaryBytes {
		err = errTooLarge
	}
	return data, err
}

var errTooLarge = errors.New("it passes the limit of 1 GiB, uncompressed; profile a shorter run")
