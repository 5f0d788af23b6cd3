package lines

import (
	"debug/dwarf"

	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfo"
)

// Funcs returns the code of every function that can be read, in no order. It may
// overlap, and includes what the linker dropped.
func Funcs(debug *debuginfo.File) []symtab.Func {
	var funcs []symtab.Func
	f := &finder{Image: Image{Table: &symtab.Table{}}, scopeTrees: make(map[*debuginfo.Unit]*scopeTree)}
	for _, read := range debug.Units {
		u := unit{finder: f, Unit: read}
		_ = u.Walk(func(e *debuginfo.Entry, depth int) bool {
			if depth == 0 {
				u.hasScopes = hasScopes(e)
			} else if e.Tag == dwarf.TagSubprogram {
				funcs = u.appendCode(funcs, e)
			}
			return mayHoldFunctions(e.Tag) && e.Tag != dwarf.TagInlinedSubroutine
		})
		delete(f.scopeTrees, read)
	}
	return funcs
}

// appendCode names the parts after the first as compilers do.
func (u *unit) appendCode(funcs []symtab.Func, e *debuginfo.Entry) []symtab.Func {
	suffix := ""
	_ = e.EachRange(func(low, high uint64) {
		name := u.nameOf(declarationOf(*e))
		if low < high && name != symtab.Unknown {
			funcs = append(funcs, symtab.Func{Vaddr: low, Size: high - low, Name: name + suffix})
			suffix = ".cold"
		}
	})
	return funcs
}
