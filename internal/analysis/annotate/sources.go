package annotate

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// Sources says where to look for source files.
type Sources struct {
	// Dirs are searched first, each for ever shorter ends of the recorded path.
	Dirs []string
	// Sysroot, if set, replaces / in the recorded path.
	Sysroot string
	// BuiltBefore is a time by which the code had been compiled, if one is known.
	BuiltBefore time.Time
	// KeptOnly opens no file, so that the only text is what the profile keeps.
	KeptOnly bool
}

const maxSourceBytes = 32 << 20

var (
	errNotFound      = errors.New("it was not found")
	errNotKept       = errors.New("the profile does not keep it")
	errNotSource     = errors.New("its name is not that of a source file")
	errLinkNotSource = errors.New("it is a link to a file whose name is not that of a source file")
	errNotText       = errors.New("it is not a text file of at most 32 MiB")
)

// A profile may be from anyone, and its listing may go back to them. So the
// paths in it open only what is named like source code.
var sourceSuffixes = strings.Fields(`
	c h cc cp cpp cxx c++ hh hp hpp hxx h++ inl ipp tcc tpp txx inc def tbl cppm ixx m mm cu cuh cl ispc s sx asm
	go rs zig d di swift nim v odin cr jl ml hs adb ads pas pp f for f77 f90 f95 f03 f08 y yy ypp l ll lpp rl re pyx pxd pxi vala`)

func isSourceName(recorded string) bool {
	suffix := strings.ToLower(strings.TrimPrefix(path.Ext(recorded), "."))
	return slices.Contains(sourceSuffixes, suffix) || suffix == "" && strings.Contains(recorded, "/include/c++/")
}

// A sourceFile is the text of a recorded path.
type sourceFile struct {
	path     string // where it was found; "" if the profile keeps it
	lines    sourceText
	modified time.Time // zero for a copy, whose time says nothing
	err      error
}

func (s Sources) open(recorded string) *sourceFile {
	if s.KeptOnly {
		return &sourceFile{err: errNotKept}
	}
	recorded = path.Clean(recorded)
	if !isSourceName(recorded) {
		return &sourceFile{err: errNotSource}
	}
	missing := errNotFound
	for _, place := range s.places(recorded) {
		info, err := os.Stat(place)
		if err != nil || !info.Mode().IsRegular() { // opening a pipe would hang
			continue
		}
		if target, err := filepath.EvalSymlinks(absolute(place)); err != nil || !isSourceName(filepath.ToSlash(target)) {
			missing = errLinkNotSource
			continue
		}
		file := &sourceFile{path: place}
		file.lines, file.err = readLines(place, info)
		if place == recorded {
			file.modified = info.ModTime()
		}
		return file
	}
	return &sourceFile{err: missing}
}

func (s Sources) places(recorded string) []string {
	var places []string
	within := func(dir, name string) {
		if place, err := securejoin.SecureJoin(filepath.Clean(absolute(dir)), name); err == nil {
			places = append(places, place)
		}
	}
	for _, dir := range s.Dirs {
		for rest, more := recorded, true; more; _, rest, more = strings.Cut(rest, "/") {
			within(dir, rest)
		}
	}
	copies := len(places)
	switch {
	case !path.IsAbs(recorded):
		within(".", recorded)
	case s.Sysroot != "":
		within(s.Sysroot, recorded)
	default:
		places = append(places, recorded)
	}
	if strings.HasPrefix(recorded, "/usr/include/") { // not a project's file of the same name
		return slices.Concat(places[copies:], places[:copies])
	}
	return places
}

func absolute(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		return abs
	}
	return dir
}

func readLines(place string, info fs.FileInfo) (sourceText, error) {
	if info.Size() > maxSourceBytes {
		return sourceText{}, errNotText
	}
	file, err := os.Open(place)
	if err != nil {
		return sourceText{}, err
	}
	defer file.Close()
	var text strings.Builder // which gives its string without a copy
	text.Grow(int(info.Size()))
	if _, err := io.Copy(&text, io.LimitReader(file, info.Size())); err != nil {
		return sourceText{}, err
	}
	if strings.Contains(text.String(), "\x00") {
		return sourceText{}, errNotText
	}
	return newSourceText(text.String()), nil
}
