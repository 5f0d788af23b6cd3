package cli

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

// A guard keeps every output off the command's inputs, and off stored profiles
// and archives. No command has to ask for it: the params declare the inputs, and
// the environment consults it before any write.
type guard struct {
	mu     sync.Mutex
	inputs []fs.FileInfo // files, and the hosts' folders of an inbox
}

// A guardError says what an output would have destroyed.
type guardError struct{ victim string }

func (e *guardError) Error() string { return "that would replace " + e.victim }

// reads adds files that the command reads, such as those that a search found.
func (g *guard) reads(paths ...string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			g.add(info)
		}
	}
}

// readsAll adds a log, an inbox, or standard input. Other files in the folder of
// a log or an inbox are not read, and may be last night's output.
func (g *guard) readsAll(path string, stdin io.Reader) {
	if file, ok := stdin.(*os.File); ok && path == "-" {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			g.add(info)
		}
		return
	}
	g.reads(logfile.Files(path)...)
	if input.IsProfile(path) || logfile.Is(filepath.Join(path, "data")) {
		return
	}
	entries, _ := os.ReadDir(path) // a file has none, and the command reports any other fault
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(path, entry.Name())); err == nil && info.IsDir() {
			g.add(info)
		}
	}
}

func (g *guard) add(info fs.FileInfo) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inputs = append(g.inputs, info)
}

func (g *guard) isInput(info fs.FileInfo) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.inputs, func(known fs.FileInfo) bool { return os.SameFile(known, info) })
}

// check returns a guardError unless a file or a profile may be written at path.
func (g *guard) check(path string) error {
	target, err := stage.Resolve(path)
	if err != nil {
		return nil // nor can it be written, and trying says why
	}
	if err := checkStored(target); err != nil {
		return err
	}
	if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	for above := target; above != filepath.Dir(above); above = filepath.Dir(above) {
		if info, err := os.Stat(above); err == nil && g.isInput(info) {
			return &guardError{"the input"}
		}
	}
	return checkContent(target)
}

// checkStream is for standard output, which the shell may have opened on any file.
func (g *guard) checkStream(w io.Writer) error {
	file, ok := w.(*os.File)
	if !ok {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if g.isInput(info) {
		return errors.New("standard output is one of the inputs; send it to another file")
	}
	path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
	if err != nil {
		return nil // only Linux tells its name
	}
	if err := checkStored(path); err != nil {
		return fmt.Errorf("standard output: %w", err)
	}
	return nil
}

// These are the files that no output replaces, whether the command reads them or not.

// checkStored returns a guardError for a path that is an archive's or a profile's.
func checkStored(path string) error {
	if dir := archive.Reserving(path); dir != "" {
		return &guardError{"part of the archive " + dir}
	}
	if dir := profileOwning(path); dir != "" {
		return &guardError{"part of the profile " + dir}
	}
	return nil
}

// profileOwning returns the profile that a file is part of, or "".
func profileOwning(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	for _, dir := range []string{filepath.Dir(file), filepath.Dir(filepath.Dir(file))} {
		if !profdir.Is(dir) {
			continue
		}
		name, _ := filepath.Rel(dir, file)
		owned, err := profdir.Owned(dir)
		if err != nil || slices.Contains(owned, name) { // a newer format may own anything
			return dir
		}
	}
	return ""
}

// checkContent spares what no command writes as a file, and what a log may name as its input.
func checkContent(path string) error {
	if isExportedForGprof(path) {
		return nil
	}
	if logfile.Is(path) {
		return &guardError{"a log, which mkgmon did not write"}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head := make([]byte, len(elf.ELFMAG))
	_, _ = io.ReadFull(file, head) // a shorter file is no binary
	if string(head) == elf.ELFMAG {
		return &guardError{"a binary, which mkgmon did not write"}
	}
	return nil
}
