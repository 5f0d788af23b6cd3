// Package symbol gives images their names: it has locate find the files, and
// reads function tables and source lines from them.
package symbol

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/gopclntab"
	"github.com/mkgmon/mkgmon/internal/symbol/jit"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// MaxKernelOffset is more than any kernel's text spans. An address further from
// its anchor is in other code, and its offset would give away the kernel's place.
const MaxKernelOffset = 256 << 20

// tableMemory holds the tables of a few large programs.
const tableMemory = 16 << 20

// A Resolver names images, which stay valid after it is closed. It is safe for concurrent use.
type Resolver struct {
	*locate.Locator
	ctx      context.Context // of all its work
	spool    blob.Spool
	tables   parallel.Memo[tableKey, loadedTable]
	kallsyms parallel.Memo[string, *kallsyms]
	jit      parallel.Memo[string, loadedJIT]

	debugFiles *image.Cache[string, debugFile]
}

// NewResolver returns a Resolver that looks in the given places.
func NewResolver(ctx context.Context, options locate.Options) (*Resolver, error) {
	locator, err := locate.New(ctx, options)
	return &Resolver{
		Locator: locator, ctx: ctx, spool: blob.Spool{Memory: tableMemory},
		debugFiles: image.NewCache[string, debugFile](maxDebugFiles, maxDebugBytes),
	}, err
}

// Close frees what was mapped, and removes the files that were unpacked.
func (r *Resolver) Close() {
	r.debugFiles.Clear()
	r.Locator.Close()
}

// A Note is what the user should know of how an image got its names.
type Note struct {
	Path     string
	Warnings []error
	Trace    []string
	// Files are those that were read.
	Files []string
	// Stripped reports that only the exported functions have names.
	Stripped bool
}

func (n *Note) warn(warning error) { n.Warnings = append(n.Warnings, warning) }

func (n *Note) tracef(format string, args ...any) {
	n.Trace = append(n.Trace, fmt.Sprintf(format, args...))
}

// Named is an image with its names, and what it takes to find its source lines.
type Named struct {
	Image *profile.Image
	Note  Note

	files locate.Files // none if they gave no names
	parts *locate.Parts
	isGo  bool
}

// Name returns the image that request describes. timed is whether a JIT image's
// samples were placed by their times.
func (r *Resolver) Name(ctx context.Context, request locate.Request, timed bool) (*Named, error) {
	return r.NameFrom(ctx, request, r.Find(ctx, request), timed)
}

// NameFrom is Name for a request whose files have been found.
func (r *Resolver) NameFrom(ctx context.Context, request locate.Request, found locate.Found, timed bool) (*Named, error) {
	key := tableKey{found.Files, request.Kind, request.Path, request.System, request.Arch, request.Size}
	table, err := r.tables.Get(key, func() (loadedTable, error) { return r.loadTable(key) })
	if err != nil {
		return nil, err
	}
	named := &Named{
		Image: &profile.Image{
			Kind: request.Kind, Path: request.Path, File: request.File, System: request.System,
			BuildID: found.BuildID, Status: found.Status, Symbols: table.symbols, Origins: table.origins,
		},
		Note: Note{
			Path: request.Path, Warnings: append(found.Warnings, table.warnings...), Trace: found.Trace,
			Files: found.All(), Stripped: table.stripped,
		},
	}
	if found.JIT != "" {
		named.Note.Warnings = append(named.Note.Warnings, r.jitWarnings(found.JIT, timed)...)
	}
	if !table.absent {
		named.files, named.parts, named.isGo = found.Files, r.Parts(ctx, request, found.Files), table.isGo
	} else if found.Status.Found() {
		named.Image.Status = profile.Missing
	}
	named.assumeTarget(targetOf(request.Arch))
	return named, context.Cause(ctx)
}

// guard turns a panic into an error. debug/elf, debug/dwarf and debug/gosym all
// document that malformed input can make them panic.
func guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed data: %v", cause)
		}
	}()
	return read()
}

// readFile accepts a pipe too, since only the user can have named one. It returns
// once ctx ends, though a read that waits for the pipe's writer goes on.
func readFile[T *kallsyms | []jit.Code](ctx context.Context, path string, read func(io.Reader) (T, error)) (T, error) {
	var content T
	done := make(chan error, 1)
	go func() {
		f, err := os.Open(path)
		if err == nil {
			defer f.Close()
			content, err = read(f)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// A tableKey has all that a table depends on, so that many logs share one.
type tableKey struct {
	locate.Files
	kind               image.Kind
	path, system, arch string
	size               uint32
}

type loadedTable struct {
	symbols  symtab.Loader
	origins  map[uint64]profile.Origin
	absent   bool
	stripped bool
	isGo     bool
	warnings []error
}

func (r *Resolver) loadTable(key tableKey) (loadedTable, error) {
	var loaded loadedTable
	var table *symtab.Table
	err := guard(func() (err error) {
		table, err = r.readTable(key, &loaded)
		return err
	})
	if err != nil {
		loaded.warnings = append(loaded.warnings, fmt.Errorf("%s cannot be used: %w", r.NameOf(cmp.Or(key.Kallsyms, key.Symbols, key.Image)), err))
	}
	if err != nil || table == nil {
		loaded.symbols, loaded.absent, loaded.origins = symtab.Nameless().Load, true, nil
	}
	if loaded.symbols != nil {
		return loaded, nil
	}
	loaded.symbols, err = table.Store(&r.spool)
	return loaded, err
}

// readTable returns nil if there is nothing to read.
func (r *Resolver) readTable(key tableKey, loaded *loadedTable) (*symtab.Table, error) {
	switch {
	case key.kind == image.BPF:
		return &symtab.Table{Target: symtab.DefaultTarget, Funcs: []symtab.Func{{Size: uint64(max(key.size, 1)), Name: key.path}}}, nil
	case key.JIT != "":
		layout := r.JITLayout(key.JIT)
		if len(layout.Funcs) > 0 {
			return &symtab.Table{Target: symtab.DefaultTarget, Funcs: layout.Funcs}, nil
		}
	case key.Kallsyms != "":
		all, err := r.readKallsyms(key.Kallsyms)
		if err != nil {
			return nil, err
		}
		loaded.symbols = symtab.Cached(func() (*symtab.Table, error) { return all.table(key.path, key.arch) }) // as quick as decoding it
		return loaded.symbols()
	case key.Image != "":
		return r.readELFTable(key, loaded)
	}
	return nil, nil
}

func (r *Resolver) readELFTable(key tableKey, loaded *loadedTable) (*symtab.Table, error) {
	var open [3]*image.File
	for i, path := range []string{key.Image, key.Symbols, key.DWARF} {
		if path == "" {
			continue
		}
		f, release, err := r.Open(path)
		if err != nil {
			return nil, err
		}
		defer release()
		open[i] = f
	}
	files := elfFiles{code: open[0], symbols: open[1], debug: open[2], system: key.system}
	if elflayout.IsDebugOnly(files.code.ELF) && key.kind == image.Binary && key.system == "linux" {
		loaded.warnings = append(loaded.warnings, ErrOnlyDebugFile)
	}
	table, err := files.table(key.kind)
	loaded.isGo, loaded.stripped, loaded.origins = gopclntab.In(files.code.ELF), table.stripped, table.origins
	return table.Table, err
}

type loadedJIT struct {
	layout *jit.Layout
	fault  error
}

// JITLayout returns the code that a map or jitdump file names.
func (r *Resolver) JITLayout(path string) *jit.Layout { return r.loadJIT(path).layout }

func (r *Resolver) loadJIT(path string) loadedJIT {
	loaded, _ := r.jit.Get(path, func() (loadedJIT, error) {
		code, err := readFile(r.ctx, path, jit.Read)
		return loadedJIT{jit.NewLayout(code), err}, nil
	})
	return loaded
}

// jitWarnings takes whether the samples were placed by their times.
func (r *Resolver) jitWarnings(path string, timed bool) []error {
	var warnings []error
	loaded := r.loadJIT(path)
	if loaded.fault != nil {
		warnings = append(warnings, &locate.FileError{Path: path, Err: loaded.fault})
	}
	if n := loaded.layout.Replaced; n > 0 && !timed {
		warnings = append(warnings, &OverlapError{path, n})
	}
	return warnings
}
