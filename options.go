package mkgmon

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/mkgmon/mkgmon/internal/input"
)

// An Option changes how [Convert] works. The functions below make them.
type Option func(*settings)

type settings struct {
	input.Options
	err error // about an option
}

func defaults() (o settings) {
	if home, err := os.UserHomeDir(); err == nil {
		o.Locate.BuildIDDir = filepath.Join(home, ".debug")
	}
	return o
}

// WithSearch adds places in which to look for binaries and debug files, by build
// ID and then by name. Each is a folder, a file or a tarball from perf archive.
// They come before perf's cache in ~/.debug, and before the recorded paths.
func WithSearch(paths ...string) Option {
	return func(o *settings) { o.Locate.Search = append(o.Locate.Search, paths...) }
}

// WithSysroot takes the recorded paths to be under dir, and never leaves it for
// them. Give one, even an empty folder, for a log that you do not trust.
func WithSysroot(dir string) Option {
	return func(o *settings) {
		o.Locate.Sysroot = dir
		if dir == "" {
			o.err = errors.New(`the sysroot is ""; name a folder, or leave out WithSysroot`)
		}
	}
}

// WithKallsyms names the kernel's code from a copy of the recording machine's /proc/kallsyms.
func WithKallsyms(file string) Option {
	return func(o *settings) { o.Locate.Kallsyms = file }
}

// WithProgram names the code of a gmon.out, or of a pprof file without names, from an ELF file.
func WithProgram(file string) Option {
	return func(o *settings) { o.Locate.Program = file }
}

// WithInput makes the log whose path is "-" come from r.
func WithInput(r io.Reader) Option {
	return func(o *settings) { o.Stdin = r }
}

// WithoutStacks keeps only the sampled function of each stack, and no source
// lines or timeline, which is several times as fast.
func WithoutStacks() Option {
	return func(o *settings) { o.NoStacks = true }
}

// WithProgress has report called a few times a second, and once at the
// end. The calls do not overlap, and none comes after Convert returns. A nil
// report asks for none.
func WithProgress(report func(Progress)) Option {
	return func(o *settings) {
		o.OnProgress = nil
		if report != nil {
			o.OnProgress = func(read, total int64) { report(Progress{read, total}) }
		}
	}
}

// Progress is how many bytes of the logs have been read. Total is 0 if it is not known.
type Progress struct{ Read, Total int64 }
