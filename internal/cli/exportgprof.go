package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// exportGprof writes the two files of a whole program in dir, and leaves all else there alone.
func exportGprof(ctx context.Context, env *environment, dir string, p *profile.Profile, e *profile.Event, o gprof.Options) error {
	symbols, gmon := filepath.Join(dir, gprof.SymbolsName), filepath.Join(dir, gprof.GmonName)
	if _, err := os.Lstat(gmon); err == nil && !isExportedForGprof(gmon) {
		return fmt.Errorf("%s: %w", gmon, &guardError{"a profile that mkgmon did not write"})
	}
	program, err := gprof.NewProgram(p, e, o)
	if err != nil {
		return err
	}
	data, loss, err := program.Encode(gmon)
	if err != nil {
		return err
	}
	err = env.writeAfter(ctx, symbols, func(w io.Writer, _ int) error { return program.Symbols.Copy(w) }, func() error {
		return env.write(ctx, gmon, func(w io.Writer, _ int) error { return blob.Bytes(data).Copy(w) })
	})
	if err != nil {
		return err
	}
	if loss != nil {
		env.warn(loss)
	}
	env.infof("Wrote %s. To read it:", dir)
	env.infof("  gprof %s %s", operandFor(symbols), operandFor(gmon))
	return nil
}

// isExportedForGprof reports either file of an earlier export, which the next may replace.
func isExportedForGprof(path string) bool {
	dir, name := filepath.Split(path)
	if name != gprof.GmonName && name != gprof.SymbolsName {
		return false
	}
	_, err := companion.Open(companion.WithoutSource(blob.In(filepath.Clean(dir), gprof.SymbolsName)))()
	return err == nil
}

// operandFor returns a path as it is pasted into a command line.
func operandFor(path string) string {
	if path[0] == '-' {
		path = "./" + path
	}
	return safetext.ShellWord(path)
}
