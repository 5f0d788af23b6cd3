package lines

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfo"
)

const maxReferences = 8

// A function is the identity of an inlined one.
type function struct {
	id     debuginfo.ID
	name   string
	origin profile.Origin
}

// A declaration gathers what is spread over the entries of one function or type:
// a copy refers to the definition, and that to the declaration in its class.
type declaration struct {
	// first is the end of that chain, which lies in the function's scope.
	first                   debuginfo.Entry
	name, linkageName, file string
	line                    uint64
	external                bool
	// partial reports that a name or a link of the chain cannot be read.
	partial bool
}

func declarationOf(e debuginfo.Entry) *declaration {
	d := &declaration{}
	for range maxReferences {
		d.first = e
		d.name = cmp.Or(d.name, d.readName(&e, debuginfo.Name))
		d.linkageName = cmp.Or(d.linkageName, d.readName(&e, debuginfo.LinkageName))
		d.line = cmp.Or(d.line, e.Number(debuginfo.DeclLine))
		d.external = d.external || e.Number(debuginfo.External) != 0
		if d.file == "" && e.Has(debuginfo.DeclFile) {
			d.file = e.File(debuginfo.DeclFile)
		}
		next, ok := e.Follow(debuginfo.AbstractOrigin)
		if !ok {
			next, ok = e.Follow(debuginfo.Specification)
		}
		if !ok {
			d.partial = d.partial || e.Has(debuginfo.AbstractOrigin) || e.Has(debuginfo.Specification)
			break
		}
		e = next
	}
	return d
}

func (d *declaration) readName(e *debuginfo.Entry, a debuginfo.Attr) string {
	if !e.Has(a) {
		return ""
	}
	name := e.Text(a)
	if name == "" || !utf8.ValidString(name) {
		d.partial = true
		return ""
	}
	return name
}

// originOf gives a function that the compiler wrote, as gcc takes a lambda's to
// be, the place of its class.
func (u *unit) originOf(d *declaration) profile.Origin {
	if d.line == 0 && u.hasScopes {
		if class, ok := u.parentOf(d.first.ID); ok && isClass(class.Tag) {
			d = declarationOf(class)
		}
	}
	return profile.Origin{File: d.file, StartLine: uint32(d.line)}
}

func (u *unit) calleeOf(call *debuginfo.Entry) function {
	definition, ok := call.Follow(debuginfo.AbstractOrigin)
	if !ok {
		u.unreadable = u.unreadable || call.Has(debuginfo.AbstractOrigin)
		return function{name: symtab.Unknown}
	}
	callee, seen := u.callees[definition.ID]
	if !seen {
		d := declarationOf(definition)
		callee = function{definition.ID, u.nameOf(d), u.originOf(d)}
		u.callees[definition.ID] = callee
	}
	return callee
}

// nameOf prefers the mangled name, which tells overloads and namespaces apart.
// gcc gives none to a function that other units cannot call.
func (u *unit) nameOf(d *declaration) string {
	if d.linkageName != "" {
		return d.linkageName
	}
	if !d.partial && (d.name == "" || d.external || !u.hasScopes) {
		return cmp.Or(d.name, symtab.Unknown)
	}
	scopes, ok := u.scopedName(d)
	if !ok { // what is left of the name may be another function's
		u.unreadable = true
		return symtab.Unknown
	}
	return cmp.Or(u.symbolOfCopy(d, scopes), scopes.String())
}

// flatLanguages have no scopes that a name leaves out: C89, C, C99, Go, C11, C17
// and assembly.
var flatLanguages = map[uint64]bool{0x01: true, 0x02: true, 0x0c: true, 0x16: true, 0x1d: true, 0x2c: true, 0x8001: true}

func hasScopes(root *debuginfo.Entry) bool { return !flatLanguages[root.Number(debuginfo.Language)] }

const maxScopes = 32

// A scopeTree says how the functions of a unit nest. An entry does not lead to its
// parent, so this takes a walk of its own, and is made only when needed.
type scopeTree struct {
	parents map[uint64]uint64 // by offset
	// unnamed has the classes without a name in each scope, in the order of the source.
	unnamed map[uint64][]unnamedClass
	// copies has an address in the code of each function that is not only inlined.
	copies map[debuginfo.ID]uint64
}

type unnamedClass struct{ offset, line, column uint64 }

func isClass(tag dwarf.Tag) bool {
	return tag == dwarf.TagStructType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType
}

func (f *finder) scopeTreeOf(u *debuginfo.Unit) *scopeTree {
	if o := f.scopeTrees[u]; o != nil {
		return o
	}
	o := &scopeTree{make(map[uint64]uint64), make(map[uint64][]unnamedClass), make(map[debuginfo.ID]uint64)}
	scopes := []uint64{0} // the offset of the scope that each depth is in, or 0
	// Damage only shortens names here. Reading the unit's calls reports it.
	_ = u.Walk(func(e *debuginfo.Entry, depth int) bool {
		scope := scopes[depth]
		if isClass(e.Tag) || e.Tag == dwarf.TagNamespace || e.Tag == dwarf.TagSubprogram {
			o.add(e, scope, f.Lowest)
			scope = e.Offset
		}
		scopes = append(scopes[:depth+1], scope)
		return mayHoldFunctions(e.Tag) && e.Tag != dwarf.TagInlinedSubroutine
	})
	for _, classes := range o.unnamed {
		slices.SortStableFunc(classes, func(a, b unnamedClass) int {
			return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column))
		})
	}
	f.scopeTrees[u] = o
	return o
}

func (o *scopeTree) add(e *debuginfo.Entry, scope, lowest uint64) {
	if scope != 0 {
		o.parents[e.Offset] = scope
	}
	if isClass(e.Tag) && !e.Has(debuginfo.Name) {
		o.unnamed[scope] = append(o.unnamed[scope], unnamedClass{e.Offset, e.Number(debuginfo.DeclLine), e.Number(debuginfo.DeclColumn)})
	}
	if e.Tag == dwarf.TagSubprogram && e.Has(debuginfo.AbstractOrigin) {
		_ = e.EachRange(func(low, _ uint64) {
			if low >= lowest {
				o.copies[declarationOf(*e).first.ID] = low
			}
		})
	}
}

func (f *finder) parentOf(id debuginfo.ID) (debuginfo.Entry, bool) {
	return id.Unit.EntryAt(f.scopeTreeOf(id.Unit).parents[id.Offset])
}

// A scopedName has the outermost scope first, and the function's own name last.
type scopedName []string

func (n scopedName) String() string { return strings.Join(n, "::") }

// scopedName spells what has no name nearly as a demangler does. It reports false
// if any part cannot be read.
func (f *finder) scopedName(d *declaration) (scopedName, bool) {
	name := scopedName{d.name}
	for range maxScopes {
		parent, ok := f.parentOf(d.first.ID)
		if !ok || d.partial {
			break
		}
		d = declarationOf(parent)
		switch inner := name[len(name)-1]; {
		case d.name != "":
			name = append(name, d.name)
		case parent.Tag == dwarf.TagNamespace:
			name = append(name, "(anonymous namespace)")
		case strings.HasPrefix(inner, "operator()") || strings.Contains(inner, "<lambda>") || inner == "_FUN":
			name = append(name, fmt.Sprintf("{lambda#%d}", f.numberOf(parent.ID)))
		default:
			name = append(name, fmt.Sprintf("{unnamed type#%d}", f.numberOf(parent.ID)))
		}
	}
	slices.Reverse(name)
	return name, !d.partial
}

// numberOf counts an unnamed class among those of its scope. Unlike its line,
// that stays the same when code is added above.
func (f *finder) numberOf(class debuginfo.ID) int {
	o := f.scopeTreeOf(class.Unit)
	return 1 + slices.IndexFunc(o.unnamed[o.parents[class.Offset]], func(c unnamedClass) bool { return c.offset == class.Offset })
}

var leadingIdentifier = lazy.Regexp(`^\w*`)

// symbolOfCopy returns the mangled name of a function that the unit also has out
// of line, so that both are one row, or "".
func (u *unit) symbolOfCopy(d *declaration, name scopedName) string {
	vaddr, hasCopy := u.scopeTreeOf(u.Unit).copies[d.first.ID]
	i, named := u.Table.Find(vaddr)
	if !hasCopy || !named {
		return ""
	}
	symbol, _, _ := strings.Cut(u.Table.Funcs[i].Name, ".") // as in ".part.0"
	if !strings.HasPrefix(symbol, "_Z") {
		return ""
	}
	// A linker that folds equal functions leaves the name of any one of them.
	for _, part := range name {
		identifier := leadingIdentifier().FindString(part)
		if identifier != "operator" && identifier != "std" && !strings.Contains(symbol, identifier) {
			return ""
		}
	}
	return strings.Clone(symbol)
}

// An inlinedAt is one of the lines of a position. The outermost has depth 0.
type inlinedAt struct{ position, depth int }

// linesOf leaves out the places that a later copy of their function has replaced.
func (u *unit) linesOf(callee function, places []inlinedAt) []*profile.Line {
	var own []*profile.Line
	for _, at := range places {
		lines := u.found[at.position].Lines
		i := len(lines) - 1 - at.depth
		if i >= 0 && lines[i].Inlined == callee.name && lines[i].Origin.File == "" {
			own = append(own, &lines[i])
		}
	}
	return own
}

// inferFile takes the file that most of one function's lines are in for the one
// that declares it, where -gline-tables-only has left that out. Line 0, and some
// code that the compiler has moved, has the file of whatever came before.
func inferFile(lines []*profile.Line) {
	votes, file := make(map[string]int), ""
	for _, l := range lines {
		if l.Number != 0 {
			votes[l.File]++
		}
		if votes[l.File] > votes[file] {
			file = l.File
		}
	}
	for _, l := range lines {
		l.Origin.File = file
	}
}
