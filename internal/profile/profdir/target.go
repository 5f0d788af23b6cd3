package profdir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/gprof"
)

// An Obstacle is why a profile may not be written at a path.
type Obstacle string

// The obstacles.
const (
	NotDirectory     Obstacle = "exists and is not a directory"
	NotProfile       Obstacle = "has files in it and no readable manifest, so it is never replaced"
	CurrentDirectory Obstacle = "is the current directory, which cannot be replaced"
	HoldsProfile     Obstacle = "already holds a profile"
)

// A TargetError says that a profile may not be written at a path.
type TargetError struct {
	Path     string
	Obstacle Obstacle
}

func (e *TargetError) Error() string { return e.Path + " " + string(e.Obstacle) }

// A Target is a place to write a profile directory.
type Target struct {
	Path string
	// Replace allows a profile that is there to be replaced. The user's own
	// files in it are kept.
	Replace bool

	// basis is the version of the target that the new profile is made from, if any.
	basis *blob.Version
}

// Update returns the target for a profile that will be made from the one at
// path, and take its place. Writing fails if another takes it first, whose
// samples would be lost.
func Update(path string) Target {
	return Target{Path: path, Replace: true, basis: blob.NewVersion(path, ManifestName)}
}

// Check returns an error unless there is nothing at the target, or an empty
// directory, or a profile that may be replaced.
func (t Target) Check() error {
	info, err := os.Stat(t.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if !info.IsDir() {
		return &TargetError{t.Path, NotDirectory}
	}
	if _, err := t.owned(t.Path); err != nil {
		return err
	}
	if here, err := os.Stat("."); err == nil && os.SameFile(info, here) && t.basis == nil {
		return &TargetError{t.Path, CurrentDirectory}
	}
	return nil
}

// owned implements stage.Owned.
func (t Target) owned(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	isKept := func(e fs.DirEntry) bool { return !stage.IsTemporary(e.Name()) }
	switch {
	case err != nil, !slices.ContainsFunc(entries, isKept):
		return nil, err
	case !Is(dir):
		return nil, &TargetError{t.Path, NotProfile}
	case !t.Replace:
		return nil, &TargetError{t.Path, HoldsProfile}
	}
	names, err := Owned(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Path, err)
	}
	if t.basis != nil && !t.basis.IsCurrent() {
		return names, &blob.ChangedError{Path: t.Path}
	}
	return names, nil
}

// Write writes the directory, whole or not at all. The warnings say which gmon
// files could not hold all their counts.
func (t Target) Write(ctx context.Context, d Dir) (warnings []error, err error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	fill := func(dir string) (err error) {
		warnings, err = d.fill(ctx, output(dir))
		return err
	}
	err = stage.Dir(ctx, t.Path, ManifestName, fill, t.owned)
	return warnings, err
}

// Is reports whether dir is a profile directory, of any format version.
func Is(dir string) bool {
	text, err := blob.In(dir, ManifestName).ReadAll(maxManifestBytes)
	var m struct {
		Format       int
		Logs, Events []json.RawMessage
	}
	return err == nil && json.Unmarshal(blob.WithoutBOM(text), &m) == nil && m.Format > 0 && m.Logs != nil && m.Events != nil
}

// Owned returns the files that the manifest in dir proves to be mkgmon's. The
// rest of the profile may be damaged.
func Owned(dir string) ([]string, error) {
	m, _, err := readManifest(blob.In(dir, ManifestName))
	if err != nil {
		return nil, err
	}
	return m.Files(), nil
}

// Files returns the name of every file of the directory. It leaves out what an
// edited manifest may claim, but mkgmon would never have called so.
func (m Manifest) Files() []string {
	names := append(m.keptFiles(), indexName, linesName)
	for _, img := range m.Images {
		names = append(names, img.Symbols)
	}
	for _, e := range m.Events {
		names = append(names, e.Stacks, e.Timeline, e.Gmon, e.Symbols)
		for _, img := range e.Images {
			names = append(names, img.Gmon)
		}
	}
	return append(slices.DeleteFunc(names, isOddName), ManifestName)
}

func isOddName(name string) bool {
	folder, file, ok := strings.Cut(name, "/")
	switch {
	case !ok, strings.Contains(file, "/"):
		return true
	case folder == symbolsDir:
		return path.Ext(file) != ".sym"
	}
	return folder != dataDir && path.Ext(file) != ".gmon" && file != gprof.GmonName && file != gprof.SymbolsName
}
