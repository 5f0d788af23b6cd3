package locate

import (
	"context"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Parts is a search for the files that an image's debug data refers to. It lists
// files that exist: whoever reads one checks its ID.
type Parts struct {
	search search
	files  Files
}

// Parts takes the files that Find gave for the request.
func (l *Locator) Parts(ctx context.Context, request Request, files Files) *Parts {
	return &Parts{search{Locator: l, ctx: ctx, Request: request}, files}
}

// indexes includes a pack's files, among which no image is looked for by name.
func (p *Parts) indexes() []*index {
	if p.search.options.Tarball.Answers == nil {
		return p.search.indexes()
	}
	return append([]*index{p.search.unpacked()}, p.search.indexes()...)
}

// Warnings returns what went wrong in asking servers.
func (p *Parts) Warnings() []error { return p.search.found.Warnings }

// Supplements yields the files that may be the one that dwz made.
func (p *Parts) Supplements(name, id string) iter.Seq[string] {
	s := &p.search
	s.want = []string{id}
	files := p.named(name)
	for _, x := range p.indexes() {
		files = slices.Concat(x.byID[idKey(id)], files)
	}
	files = append(files, s.debugFilesByID()...)
	return func(yield func(string) bool) {
		for _, file := range existing(files) {
			if !yield(file) {
				return
			}
		}
		file := s.download("debuginfo")
		if file != "" {
			yield(file)
		}
	}
}

// SplitFiles returns the files that may be the .dwo that was written to name.
func (p *Parts) SplitFiles(name string) []string { return existing(p.named(name)) }

// Packages returns the files that may be the image's .dwp.
func (p *Parts) Packages() []string {
	recorded := p.search.recordedFile()
	var files []string
	for _, file := range []string{recorded, p.search.NameOf(p.files.Image), p.search.NameOf(p.files.DWARF)} {
		files = append(files, p.named(path.Base(file)+".dwp")...)
		files = append(files, p.named(strings.TrimSuffix(path.Base(file), ".debug")+".dwp")...)
	}
	return existing(append(files, under(p.search.root(), debugRoot+recorded+".dwp")))
}

// named returns the places of a file whose name is absolute, or relative to the
// debug file. Since builds are moved, they include those of its base name.
func (p *Parts) named(name string) []string {
	s := &p.search
	var files []string
	for _, x := range p.indexes() {
		files = append(files, x.byName[path.Base(name)]...)
	}
	slices.SortStableFunc(files, func(a, b string) int { return commonSuffixLen(s.NameOf(b), name) - commonSuffixLen(s.NameOf(a), name) })
	files = append(files, under(s.root(), name))
	for _, relative := range pathSuffixes(name) {
		files = append(files, s.beside(p.files.DWARF, relative), s.beside(p.files.Image, relative),
			under(s.root(), path.Join(path.Dir(s.recordedFile()), relative)))
	}
	return files
}

// pathSuffixes returns name if it is relative, and then its suffixes, the longest first.
func pathSuffixes(name string) []string {
	const maxForms = 8
	parts := strings.Split(strings.TrimLeft(name, "/"), "/")
	var forms []string
	if !path.IsAbs(name) {
		forms = append(forms, name)
	}
	for i := max(0, len(parts)-maxForms); i < len(parts); i++ {
		forms = append(forms, path.Join(parts[i:]...))
	}
	return forms
}

// beside resolves a name from the folder that file is really in. With a sysroot,
// the name leads neither out of that nor, elsewhere, out of the folder.
func (s *search) beside(file, name string) string {
	file, err := filepath.EvalSymlinks(file)
	if err != nil {
		return ""
	}
	folder, _ := filepath.Abs(filepath.Dir(file)) // "" names nothing below
	if s.options.Sysroot == "" {
		return filepath.Join(folder, name)
	}
	root, _ := filepath.EvalSymlinks(under(s.options.Sysroot, "/"))
	if inRoot, err := filepath.Rel(root, folder); err == nil && filepath.IsLocal(inRoot) {
		return under(root, path.Join("/", inRoot, name))
	}
	return under(folder, path.Join("/", name))
}

// existing returns the regular files among files, each once.
func existing(files []string) []string {
	seen := make(map[string]bool)
	return slices.DeleteFunc(files, func(file string) bool {
		again := seen[file]
		seen[file] = true
		return again || !isRegular(file)
	})
}
