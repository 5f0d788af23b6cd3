// Package lines finds the source position of addresses, and the functions
// inlined there, in DWARF.
package lines

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfo"
)

// A Position is what the source says of an address.
type Position struct {
	Lines []profile.Line // as in profile.Location
	// Origin is that of the outermost function.
	Origin profile.Origin
}

// An Image is what positions are found in.
type Image struct {
	Debug *debuginfo.File
	Table *symtab.Table
	// Lowest is where the code starts. Code that the linker dropped is described
	// as if it were at 0.
	Lowest uint64
	// Split returns the rest of a skeleton unit, or nil.
	Split func(skeleton *debuginfo.Entry) *debuginfo.Unit
}

// Find returns the position of each of the link-time addresses, which must be in
// order. It reads only the compilation units that hold one. unreadable reports that
// the name of some inlined function is damaged or in a missing file.
func Find(img Image, vaddrs []uint64) (_ []Position, unreadable bool, _ error) {
	f := finder{Image: img, vaddrs: vaddrs, found: make([]Position, len(vaddrs)), scopeTrees: make(map[*debuginfo.Unit]*scopeTree)}
	for _, u := range img.Debug.Units {
		root, err := u.Root()
		if err != nil {
			return nil, false, err
		}
		if root.Tag != dwarf.TagCompileUnit && root.Tag != dwarf.TagSkeletonUnit {
			continue
		}
		if err := f.readUnit(root); err != nil {
			return nil, false, err
		}
	}
	return f.found, f.unreadable, nil
}

type finder struct {
	Image
	vaddrs     []uint64
	found      []Position
	scopeTrees map[*debuginfo.Unit]*scopeTree
	unreadable bool
}

// within calls visit with the index of each address in [low, high).
func (f *finder) within(low, high uint64, visit func(int)) {
	if low < f.Lowest {
		return
	}
	for i, _ := slices.BinarySearch(f.vaddrs, low); i < len(f.vaddrs) && f.vaddrs[i] < high; i++ {
		visit(i)
	}
}

// A unit is a compilation unit that is being read.
type unit struct {
	*finder
	*debuginfo.Unit
	// wanted has the addresses that no earlier unit has described.
	wanted    map[int]bool
	hasScopes bool
	callees   map[debuginfo.ID]function
	// withoutDeclFile has where the callees are that do not say which file declares them.
	withoutDeclFile map[debuginfo.ID][]inlinedAt
}

func (f *finder) readUnit(root *debuginfo.Entry) error {
	wanted := make(map[int]bool)
	err := root.EachRange(func(low, high uint64) {
		f.within(low, high, func(i int) {
			if f.found[i].Lines == nil {
				wanted[i] = true
			}
		})
	})
	if err != nil || len(wanted) == 0 {
		return err
	}
	u := unit{
		finder: f, Unit: root.Unit, wanted: wanted,
		callees: make(map[debuginfo.ID]function), withoutDeclFile: make(map[debuginfo.ID][]inlinedAt),
	}
	if err := u.readLineTable(); err != nil {
		return err
	}
	// Without its split unit, a skeleton may still have a summary of the calls.
	if root.Has(debuginfo.SplitName) {
		split := f.Split(root)
		if split != nil {
			u.Unit = split
		}
	}
	defer delete(f.scopeTrees, u.Unit)
	return u.readCalls()
}

func (u *unit) readLineTable() error {
	row, dropped := dwarf.LineEntry{EndSequence: true}, false
	return u.EachRow(func(next *dwarf.LineEntry) {
		if row.EndSequence {
			dropped = next.Address < u.Lowest
		} else if !dropped && row.Address < next.Address {
			u.within(row.Address, next.Address, func(i int) {
				if u.wanted[i] && u.found[i].Lines == nil {
					u.found[i].Lines = []profile.Line{{File: u.Path(row.File), Number: uint32(row.Line)}}
				}
			})
		}
		row = *next
	})
}

// readCalls finds the function that each wanted address is in, and adds a line
// for each inlined call around it.
func (u *unit) readCalls() error {
	var hits []int
	var rangesErr error
	note := func(i int) {
		if u.wanted[i] && u.found[i].Lines != nil {
			hits = append(hits, i)
		}
	}
	findHits := func(e *debuginfo.Entry) {
		hits = hits[:0]
		err := e.EachRange(func(low, high uint64) { u.within(low, high, note) })
		rangesErr = cmp.Or(rangesErr, err)
		slices.Sort(hits)
		hits = slices.Compact(hits)
	}
	err := u.Walk(func(e *debuginfo.Entry, depth int) bool {
		switch {
		case depth == 0:
			u.hasScopes = hasScopes(e)
		case e.Tag == dwarf.TagSubprogram:
			findHits(e)
			u.enterFunction(e, hits) // a lambda's code is described within its parent, but lies outside it
		case e.Tag == dwarf.TagInlinedSubroutine:
			findHits(e)
			u.enterCall(e, hits)
			return len(hits) > 0
		}
		return mayHoldFunctions(e.Tag)
	})
	for id, places := range u.withoutDeclFile {
		inferFile(u.linesOf(u.callees[id], places))
	}
	return cmp.Or(err, rangesErr)
}

func mayHoldFunctions(tag dwarf.Tag) bool {
	return tag != dwarf.TagEnumerationType && tag != dwarf.TagArrayType && tag != dwarf.TagSubroutineType && tag != dwarf.TagCallSite
}

// enterFunction drops any calls found before, since the linker keeps one copy of
// a function that several entries describe.
func (u *unit) enterFunction(e *debuginfo.Entry, hits []int) {
	if len(hits) == 0 {
		return
	}
	origin := u.originOf(declarationOf(*e))
	for _, i := range hits {
		innermost := u.found[i].Lines[0]
		u.found[i] = Position{append(u.found[i].Lines[:0], profile.Line{File: innermost.File, Number: innermost.Number}), origin}
	}
}

// enterCall takes calls from the outermost in. So the innermost position is in
// this callee, and the function that was innermost before is at this call.
func (u *unit) enterCall(call *debuginfo.Entry, hits []int) {
	if len(hits) == 0 {
		return
	}
	callee, file := u.calleeOf(call), call.File(debuginfo.CallFile)
	for _, i := range hits {
		lines := u.found[i].Lines
		site := lines[0]
		site.File, site.Number = file, uint32(call.Number(debuginfo.CallLine))
		lines[0].Inlined, lines[0].Origin = callee.name, callee.origin
		u.found[i].Lines = slices.Insert(lines, 1, site)
		if callee.origin.File == "" && callee.name != symtab.Unknown {
			u.withoutDeclFile[callee.id] = append(u.withoutDeclFile[callee.id], inlinedAt{i, len(lines)})
		}
	}
}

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
