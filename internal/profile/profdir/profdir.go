// Package profdir writes and reads the profile directory: the manifest, the
// exact data, the companion files, and the gmon files that are made from them.
// docs/profile-directory.md describes it.
package profdir

import (
	"io"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/codec"
)

// Options say how gmon files are written.
type Options = gprof.Options

// A Dir is the contents of a profile directory.
type Dir struct {
	Profile *profile.Profile
	Options Options

	// stored is what Load read, so that it is written again to the byte.
	stored *stored
}

type stored struct {
	format     int
	profile    *profile.Profile
	options    Options
	files      []File
	companions []blob.Blob // those of the files, by image
}

// A File is one file of the directory. Name is relative, with slashes.
type File struct {
	Name string
	Data blob.Blob
}

// isAsStored reports whether d is what Load returned.
func (d Dir) isAsStored() bool {
	return d.stored != nil && d.stored.profile == d.Profile && d.stored.options == d.Options
}

// Format returns the version in which d is written: the one that it was loaded
// from, unless it has been changed.
func (d Dir) Format() int {
	if d.isAsStored() {
		return d.stored.format
	}
	return FormatVersion
}

// Sources returns what an archive keeps of d: every file but the gmon files, which follow from these.
// In place of a trimmed companion it has all that is known of the table, since a whole
// one is the same for every profile of a build. Unless d was loaded, each call encodes the profile.
func (d Dir) Sources() ([]File, error) {
	files, err := d.sources(d.companions())
	if err != nil {
		return nil, err
	}
	files, names := slices.Clone(files), newNames(d.Profile)
	for _, img := range d.Profile.Images {
		if !gprof.IsTrimmed(img, d.Format()) {
			continue
		}
		table, err := img.Table()
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(files, func(f File) bool { return f.Name == names.symbols(img) }); i >= 0 {
			files[i].Data = blob.Bytes(companion.TableOnly(table))
		}
	}
	return files, nil
}

// companionMemory holds the companions of a few large programs.
const companionMemory = 8 << 20

// companions returns each image's, without source lines. A whole one is built when it is first read.
func (d Dir) companions() []blob.Blob {
	files, spool := make([]blob.Blob, len(d.Profile.Images)), &blob.Spool{Memory: companionMemory}
	for i, img := range d.Profile.Images {
		switch {
		case gprof.IsTrimmed(img, d.Format()):
			files[i] = blob.Bytes(companion.Build(img.Trimmed))
		case d.isAsStored():
			files[i] = d.stored.companions[i]
		default:
			files[i] = lazyCompanion(img, spool)
		}
	}
	return files
}

func lazyCompanion(img *profile.Image, spool *blob.Spool) blob.Blob {
	build := sync.OnceValues(func() (blob.Blob, error) {
		table, err := img.Table()
		if err != nil {
			return nil, err
		}
		return spool.Put(companion.Build(table))
	})
	return func() (io.ReadCloser, error) {
		file, err := build()
		if err != nil {
			return nil, err
		}
		return file()
	}
}

func (d Dir) sources(companions []blob.Blob) ([]File, error) {
	if d.isAsStored() {
		return d.stored.files, nil
	}
	encoded, err := codec.Encode(d.Profile)
	if err != nil {
		return nil, err
	}
	m, files := d.Manifest(), []File{{Name: ManifestName}}
	m.Checksums = make(map[string]string)
	var excerpts []blob.Blob
	for _, e := range d.Profile.Excerpts {
		excerpts = append(excerpts, e.Data)
	}
	for _, part := range m.parts(&encoded, companions, excerpts) {
		files = append(files, File{part.name, *part.data})
		m.Checksums[part.name], err = checksumOf(*part.data)
		if err != nil {
			return nil, err
		}
	}
	m.Checksum, err = m.checksum()
	if err != nil {
		return nil, err
	}
	text, err := m.encode()
	files[0].Data = blob.Bytes(text)
	return files, err
}

// A part is the name of a file, and its place among a codec's, the companions or the excerpts.
type part struct {
	name string
	data *blob.Blob
}

// parts takes as many events, companions and excerpts as the manifest has.
func (m Manifest) parts(files *codec.Files, companions, excerpts []blob.Blob) []part {
	parts := []part{{indexName, &files.Index}, {linesName, &files.Lines}}
	for i, img := range m.Images {
		parts = append(parts, part{img.Symbols, &companions[i]})
	}
	for i, e := range m.Events {
		if e.Stacks != "" {
			parts = append(parts, part{e.Stacks, &files.Events[i].Stacks})
		}
		if e.Timeline != "" {
			parts = append(parts, part{e.Timeline, &files.Events[i].Samples})
		}
	}
	for i, name := range m.keptFiles() {
		parts = append(parts, part{name, &excerpts[i]})
	}
	return parts
}
