// Package elftest builds ELF files with real toolchains, for the packages that read them.
package elftest

import (
	"debug/elf"
	"path/filepath"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A Dir is a temporary folder to build in.
type Dir struct {
	t    testing.TB
	Path string
}

// New returns a folder that has the files, by name. The test needs the tools.
func New(t testing.TB, files map[string]string, tools ...string) Dir {
	t.Helper()
	testenv.Need(t, tools...)
	d := Dir{t, t.TempDir()}
	for name, text := range files {
		testenv.WriteFile(t, d.Path, name, []byte(text))
	}
	return d
}

// Run runs a shell script, with testdata/programs in $SRC, and returns its output.
func (d Dir) Run(script string) string {
	d.t.Helper()
	return testenv.Run(d.t, d.Path, "env", "SRC="+testenv.Testdata("programs"), "bash", "-ec", script)
}

// Open opens a file until the test ends. The file must not be overwritten while it is read.
func (d Dir) Open(name string) *image.File {
	d.t.Helper()
	f, err := image.Open(filepath.Join(d.Path, name))
	testenv.Check(d.t, err)
	d.t.Cleanup(func() { testenv.Check(d.t, f.Close()) })
	return f
}

// Funcs returns the function symbols that f defines, by name, as debug/elf reads them.
func Funcs(t testing.TB, f *image.File) map[string]elf.Symbol {
	t.Helper()
	symbols, err := f.ELF.Symbols()
	testenv.Check(t, err)
	funcs := make(map[string]elf.Symbol)
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF {
			funcs[s.Name] = s
		}
	}
	return funcs
}
