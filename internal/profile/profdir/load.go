package profdir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/codec"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// openAttempts is enough for a reader beside a job that replaces the profile now and then.
const openAttempts = 3

// Open reads the profile directory at path. All that the profile reads, now and
// later, is of one version of it, or else fails with a blob.ChangedError.
func Open(path string) (Dir, error) {
	for range openAttempts {
		version := blob.NewVersion(path, ManifestName)
		d, err := Load(version.File)
		if err == nil {
			err = d.checkAgainstGmons(path)
		}
		if err == nil {
			return d, nil
		}
		if version.IsCurrent() {
			return Dir{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	return Dir{}, &blob.ChangedError{Path: path}
}

const maxManifestBytes = 1 << 30

// A NotProfileError says that a directory has no manifest.
type NotProfileError struct{ Cause error }

func (e *NotProfileError) Error() string { return fmt.Sprintf("not a profile directory (%v)", e.Cause) }
func (e *NotProfileError) Unwrap() error { return e.Cause }

func damaged(what string, cause error) error {
	return fmt.Errorf("%s is damaged (%w); convert its logs again, or restore a copy", what, cause)
}

// Load reads a profile from the files of its directory, wherever they are kept.
// It checks all but the excerpts, which are checked when they are read.
func Load(open func(name string) blob.Blob) (Dir, error) { return load(open, checkedCompanion) }

// LoadSources reads a profile from the files that Dir.Sources returned. The caller must
// check the companions, since the manifest has the checksums of trimmed ones.
func LoadSources(open func(name string) blob.Blob) (Dir, error) {
	return load(open, func(file File, _ string) blob.Blob { return file.Data })
}

// A check returns the bytes of a file that should have a checksum.
type check func(file File, checksum string) blob.Blob

func load(open func(name string) blob.Blob, checkCompanion check) (Dir, error) {
	m, text, err := readManifest(open(ManifestName))
	if err != nil {
		return Dir{}, err
	}
	if err := m.checkItself(); err != nil {
		return Dir{}, damaged(ManifestName, err)
	}
	s := &stored{format: m.Format, options: m.Gmon.options(), files: []File{{ManifestName, blob.Bytes(text)}}}
	if err := s.load(m, open, checkCompanion); err != nil {
		return Dir{}, damaged("the profile", err)
	}
	return Dir{s.profile, s.options, s}, nil
}

func (s *stored) load(m Manifest, open func(name string) blob.Blob, checkCompanion check) error {
	files := codec.Files{Version: m.Format, Events: make([]codec.EventFiles, len(m.Events))}
	s.companions = make([]blob.Blob, len(m.Images))
	kept := m.keptFiles()
	excerpts := make([]blob.Blob, len(kept))
	for _, part := range m.parts(&files, s.companions, excerpts) {
		if !fs.ValidPath(part.name) || part.name == "." {
			return fmt.Errorf("%s names the file %q, which is outside the profile", ManifestName, part.name)
		}
		file := File{part.name, open(part.name)}
		switch {
		case !m.hasChecksums():
		case path.Dir(file.Name) == symbolsDir:
			file.Data = checkCompanion(file, m.Checksums[file.Name])
		default:
			file.Data = checked(file, m.Checksums[file.Name])
		}
		*part.data, s.files = file.Data, append(s.files, file)
	}
	for _, e := range files.Events { // Decode reads all the others
		if e.Samples == nil {
			continue
		}
		if err := e.Samples.Copy(io.Discard); err != nil {
			return err
		}
	}
	var tables []symtab.Loader
	for _, file := range s.companions {
		tables = append(tables, companion.Open(file))
	}
	var err error
	s.profile, err = codec.Decode(m.Logs, tables, files)
	if err != nil {
		return err
	}
	assumeCounters(s.profile)
	for i, name := range kept {
		excerpt, ok := ExcerptIn(File{name, excerpts[i]})
		if !ok {
			return fmt.Errorf("%s takes %q for kept code or source", ManifestName, name)
		}
		s.profile.Excerpts = append(s.profile.Excerpts, excerpt)
	}
	if m.hasChecksums() {
		return nil
	}
	return m.crossCheck(s.profile, s.companions)
}

// assumeCounters says which logs of a profile of format 1 or 2 have which events,
// where that is plain, so that a sum knows how many runs each event is from.
func assumeCounters(p *profile.Profile) {
	kept := slices.DeleteFunc(slices.Clone(p.Events), func(e *profile.Event) bool { return e.Kept().Samples == 0 })
	if len(p.Logs) > 1 && len(kept) > 1 || slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return l.Counters != nil }) {
		return
	}
	p.Logs = slices.Clone(p.Logs)
	for i := range p.Logs {
		for _, e := range kept {
			p.Logs[i].AssumeCounter(e.Name)
		}
	}
}

func readManifest(file blob.Blob) (Manifest, []byte, error) {
	text, err := file.ReadAll(maxManifestBytes)
	if err != nil {
		return Manifest{}, nil, &NotProfileError{err}
	}
	// The version comes first, since a newer manifest may not fit today's types.
	var version struct{ Format int }
	if json.Unmarshal(blob.WithoutBOM(text), &version) == nil && version.Format > FormatVersion {
		return Manifest{}, nil, fmt.Errorf("the profile has format version %d, and this mkgmon reads up to %d; upgrade it", version.Format, FormatVersion)
	}
	var m Manifest
	if err := json.Unmarshal(blob.WithoutBOM(text), &m); err != nil {
		return Manifest{}, nil, damaged(ManifestName, err)
	}
	if m.Format < 1 {
		return Manifest{}, nil, damaged(ManifestName, errors.New("it has no format version"))
	}
	return m, text, nil
}

// hasChecksums is also true of a manifest whose version was changed to 1.
func (m Manifest) hasChecksums() bool { return m.Format > 1 || m.Checksum != "" }

func (m Manifest) checkItself() error {
	if !m.hasChecksums() {
		return nil
	}
	checksum, err := m.checksum()
	if err == nil && checksum != m.Checksum {
		return errors.New("what it says does not match its checksum")
	}
	return err
}

// crossCheck compares whatever format 1 says twice, since only its compressed
// columns have checksums. The letters of a function's name are stored once, so
// a change to those cannot be noticed.
func (m Manifest) crossCheck(p *profile.Profile, companions []blob.Blob) error {
	derived := Dir{Profile: p, stored: &stored{format: m.Format, profile: p}}.Manifest()
	for i, e := range derived.Events {
		if said := m.Events[i].Samples; e.Samples != said {
			return fmt.Errorf("event %s has %d samples, but %s says %d", e.Name, e.Samples, ManifestName, said)
		}
	}
	ours, oursErr := asReadBack(Manifest{Events: derived.Events, Images: derived.Images})
	theirs, theirsErr := asReadBack(Manifest{Events: m.Events, Images: m.Images})
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return err
	}
	if !bytes.Equal(ours, theirs) {
		return fmt.Errorf("%s and the data disagree about its images or their counts", ManifestName)
	}
	for i, file := range companions {
		data, err := file.ReadAll(companion.MaxBytes)
		if err != nil {
			return err
		}
		if err := companion.CrossCheck(data); err != nil {
			return fmt.Errorf("%s: %w", m.Images[i].Symbols, err)
		}
	}
	return nil
}

// checkAgainstGmons notices a changed segment in a companion of format 1, which
// would move samples to other functions. Only the gmon files say again where they
// belong. Those of BSD are left out, since they are dense and may be huge.
func (d Dir) checkAgainstGmons(dir string) error {
	if d.Format() != 1 || d.Options.BSD {
		return nil
	}
	layout, err := gprof.NewLayout(d.Profile, d.Format())
	if err != nil {
		return err
	}
	names := newNames(d.Profile)
	for _, e := range d.Profile.Events {
		pathOf := func(img *profile.Image) string {
			path := filepath.Join(dir, names.gmon(e, img))
			if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
				return "" // a FIFO would block
			}
			return path
		}
		if img := layout.Misplaced(e, d.Options, pathOf); img != nil {
			return damaged("the profile", fmt.Errorf("%s and %s disagree about addresses", names.symbols(img), names.gmon(e, img)))
		}
	}
	return nil
}
