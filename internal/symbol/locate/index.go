package locate

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/limit"
)

// An index lists the files in the places that the user named.
type index struct {
	places []string
	byID   map[string][]string // by idKey
	byName map[string][]string // by base name; modules also by "[name]"
	// kallsyms has perf's copies, by the idKey of the folder that they are in.
	// They are text, so unlike ELF files they cannot say whose they are.
	kallsyms map[string]string
	vdsos    []vdsoFile
	warnings []error

	// The tarballs in its folders are read only when they are needed. Those that perf archive
	// named after a log beside them are in logsTarballs, by that log's absolute path.
	tarballs     []string
	logsTarballs map[string]string

	scratch *scratch
	limits  limit.Set
	skip    func(name string) bool
}

var (
	moduleFile = lazy.Regexp(`\.ko(\.(gz|xz|zst))?$`)
	jitFile    = lazy.Regexp(`^(perf-\d+\.map|jit-\d+\.dump)$`)
)

func (l *Locator) newIndex(ctx context.Context, places []string) *index {
	return (&index{places: places, scratch: &l.scratch, limits: l.options.Limits}).read(ctx)
}

// Folders hands out one Folder for each path, so that converting many logs beside
// the same binaries reads them once. It is safe for concurrent use, and must be closed.
type Folders struct {
	// Skip, if set, reports files that need not be opened, by their base names.
	Skip    func(name string) bool
	Limits  limit.Set
	byPath  sync.Map
	scratch scratch
}

// Close removes the files that were unpacked.
func (f *Folders) Close() { f.scratch.close() }

// Get returns the Folder that has the files in some places.
func (f *Folders) Get(dirs ...string) *Folder {
	folder, _ := f.byPath.LoadOrStore(strings.Join(dirs, "\x00"), &Folder{files: index{places: dirs, skip: f.Skip, scratch: &f.scratch, limits: f.Limits}})
	return folder.(*Folder)
}

// A Folder is a place to search, which is read when it is first needed.
type Folder struct {
	once  sync.Once
	files index
}

func (f *Folder) index(ctx context.Context) *index {
	f.once.Do(func() { f.files.read(ctx) })
	return &f.files
}

func (x *index) read(ctx context.Context) *index {
	x.byID, x.byName, x.kallsyms = make(map[string][]string), make(map[string][]string), make(map[string]string)
	for _, place := range x.places {
		if err := x.addPlace(ctx, place); err != nil {
			x.warnings = append(x.warnings, &FileError{place, withoutPath(err)})
		}
	}
	return x
}

func (x *index) addPlace(ctx context.Context, place string) error {
	if isRegular(place) {
		return x.addLoneFile(ctx, place)
	}
	// The separator makes the walk follow a link that the user named, and no other.
	return filepath.WalkDir(place+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		if entry != nil && !entry.IsDir() && (x.skip == nil || !x.skip(entry.Name())) && isRegular(file) {
			x.add(file, filepath.ToSlash(file))
			x.noteTarball(file)
		}
		if entry == nil {
			return err
		}
		return context.Cause(ctx) // a folder that cannot be read holds nothing
	})
}

func (x *index) addLoneFile(ctx context.Context, file string) error {
	if x.add(file, filepath.ToSlash(file)) || jitFile().MatchString(filepath.Base(file)) || moduleFile().MatchString(file) || isSystemMap(file) {
		return nil
	}
	if isBootImage(file) {
		return ErrBootImage
	}
	f, err := OpenRegular(file)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := x.addTarball(ctx, f, file, true); err != nil {
		return fmt.Errorf("not an ELF file or a whole tarball (%w)", err)
	}
	return nil
}

// add takes a file that goes by the given name, and reports whether it is ELF.
func (x *index) add(file, name string) bool {
	base := path.Base(name)
	x.byName[base] = append(x.byName[base], file)
	if moduleFile().MatchString(base) {
		module := image.ModuleIdentity(base).Path
		x.byName[module] = append(x.byName[module], file)
	}
	if base == "kallsyms" {
		x.kallsyms[idKey(path.Base(path.Dir(name)))] = file
	}
	f, err := image.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	if f.BuildID != "" {
		x.byID[idKey(f.BuildID)] = append(x.byID[idKey(f.BuildID)], file)
	}
	if isVDSO(f) {
		x.vdsos = append(x.vdsos, vdsoFile{file, f.ELF.Class, f.ELF.Machine})
	}
	return true
}

// named returns the files of a name whose paths end most like the recorded one.
func (l *Locator) named(x *index, name, recorded string) (files []string) {
	best := 0
	for _, file := range x.byName[name] {
		likeness := commonSuffixLen(l.NameOf(file), recorded)
		if likeness > best {
			best, files = likeness, nil
		}
		if likeness == best {
			files = append(files, file)
		}
	}
	return files
}

func commonSuffixLen(a, b string) int {
	n := 0
	for ; path.Base(a) == path.Base(b) && path.Dir(a) != a; n++ {
		a, b = path.Dir(a), path.Dir(b)
	}
	return n
}

// buildIDOf returns "" unless file is an ELF file that has one.
func buildIDOf(file string) string {
	f, err := image.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	return f.BuildID
}

// contentKey is equal for two files of one build.
func contentKey(file string) string {
	if id := buildIDOf(file); id != "" {
		return id
	}
	digest, _ := blob.Blob(func() (io.ReadCloser, error) { return OpenRegular(file) }).Digest() // trying the file reports any error
	return string(digest[:])
}

func isRegular(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}
