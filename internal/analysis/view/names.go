package view

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"
)

// maxNameBits bounds a demangled name, which can be exponentially long.
const maxNameBits = 14

// Name returns a symbol as the view shows it, without a label.
func (v *View) Name(symbol string) string {
	if v.options.NoDemangle || !strings.HasPrefix(symbol, "_") {
		return symbol
	}
	name, ok := v.demangled[symbol]
	if !ok {
		name = demangled(symbol)
		v.demangled[symbol] = name
	}
	return name
}

// ShortName returns a frame's function without parameters, template arguments
// or return type. Two functions may have the same.
func (v *View) ShortName(id FrameID) string {
	f := &v.Frames[id]
	if v.options.NoDemangle || !strings.HasPrefix(f.Symbol, "_") {
		return f.Function
	}
	return demangled(f.Symbol, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams) + v.labels[id]
}

// PlainName returns a frame's function without its label.
func (v *View) PlainName(id FrameID) string {
	return strings.TrimSuffix(v.Frames[id].Function, v.labels[id])
}

func demangled(symbol string, options ...demangle.Option) string {
	mangled, _, _ := strings.Cut(symbol, "@") // as in "@plt"
	return demangle.Filter(mangled, append(options, demangle.MaxLength(maxNameBits))...) + symbol[len(mangled):]
}

// Find returns the eligible frames whose function a user may mean by name. Only
// the closest kind of match counts: the whole name, mangled or not and with or
// without its label; then that without its parameters; then without its scope,
// its type arguments or its compiler's suffix.
func (v *View) Find(name string, eligible func(FrameID) bool) []FrameID {
	name = v.Name(strings.TrimSpace(name))
	var found []FrameID
	closest := looseMatch
	for i := range v.Frames {
		id := FrameID(i)
		kind := v.match(id, name)
		if kind > closest || !eligible(id) {
			continue
		}
		if kind < closest {
			found, closest = nil, kind
		}
		found = append(found, id)
	}
	return found
}

const (
	wholeMatch = iota
	shortMatch
	looseMatch
	noMatch
)

func (v *View) match(id FrameID, name string) int {
	switch f := &v.Frames[id]; {
	case f.Function == name || v.PlainName(id) == name:
		return wholeMatch
	case !strings.Contains(f.Function, firstWord(name)): // saves demangling it again
		return noMatch
	}
	short := strings.TrimSuffix(v.ShortName(id), v.labels[id])
	if short == name || strings.HasPrefix(v.PlainName(id), name+"(") && !isWithin(short, name) {
		return shortMatch
	}
	if slices.ContainsFunc(v.spellings(id, short), func(spelling string) bool { return endsInName(spelling, name) }) {
		return looseMatch
	}
	return noMatch
}

// isWithin reports whether a function that starts with name is one defined in that, as a lambda is.
func isWithin(short, name string) bool {
	return len(enclosingFunction.FindAllString(short, -1)) > len(enclosingFunction.FindAllString(name, -1))
}

// firstWord returns a part of name that every spelling of it has.
func firstWord(name string) string {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return word
	}
	return ""
}

// spellings returns the ways in which people and other tools write a function, each with its whole scope.
func (v *View) spellings(id FrameID, short string) []string {
	bare, symbol := v.BareName(id), v.Frames[id].Symbol
	spellings := []string{short, bare, goPointer.ReplaceAllString(bare, "$1")}
	if v.options.NoDemangle || !strings.HasPrefix(symbol, "_") {
		return spellings
	}
	withTypes, whole := demangled(symbol, demangle.NoParams), demangled(symbol, demangle.NoClones)
	if at := strings.Index(whole, withTypes+"("); at >= 0 { // past its return type
		spellings = append(spellings, whole[at:], strings.TrimSuffix(whole[at:], " const"))
	}
	return append(spellings, withTypes)
}

// endsInName reports whether name is spelling, less any outer scopes. Blanks do not count.
func endsInName(spelling, name string) bool {
	scope, ok := strings.CutSuffix(strings.ReplaceAll(spelling, " ", ""), strings.ReplaceAll(name, " ", ""))
	return ok && name != "" && (scope == "" || strings.HasSuffix(scope, "::") || strings.HasSuffix(scope, ".") || strings.HasSuffix(scope, "/"))
}

// BareName returns what a function's overloads, instances, clones and namesakes have in common.
func (v *View) BareName(id FrameID) string {
	short := strings.TrimSuffix(v.ShortName(id), v.labels[id])
	return goTypeArguments.ReplaceAllString(cloneSuffix.ReplaceAllString(short, ""), "$1")
}

// IsLooseMatch reports whether Find took name for no more than the end of the frame's.
func (v *View) IsLooseMatch(id FrameID, name string) bool {
	return v.match(id, v.Name(strings.TrimSpace(name))) == looseMatch
}

var (
	enclosingFunction = regexp.MustCompile(`\)( const)?::`)
	cloneSuffix       = regexp.MustCompile(`(\.(cold|abi0|(part|isra|constprop|lto_priv|llvm)\.\d+))+$`)
	goTypeArguments   = regexp.MustCompile(`(\.[(*\w]+)\[.*\]`)
	goPointer         = regexp.MustCompile(`\(\*(\w+)\)`)
)
