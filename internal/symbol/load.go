package symbol

import (
	"cmp"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/gopclntab"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// A tableKey has all that a table depends on, so that many logs share one.
type tableKey struct {
	locate.Files
	kind         image.Kind
	path, system string
	size         uint32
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
		loaded.warnings = append(loaded.warnings, &TableError{r.NameOf(cmp.Or(key.Kallsyms, key.Symbols, key.Image)), err})
	}
	if err != nil || table == nil {
		table, loaded.absent, loaded.origins = symtab.Nameless(), true, nil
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
		all, err := r.kallsyms.Get(key.Kallsyms, func() (*kallsyms, error) { return readFile(key.Kallsyms, readKallsyms) })
		if err != nil {
			return nil, err
		}
		return all.table(key.path)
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
