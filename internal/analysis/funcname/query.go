package funcname

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// Closeness says how much of a name a user left out. Less is closer.
type Closeness int

// The kinds of match.
const (
	Exact        Closeness = iota
	WithoutTypes           // or without a suffix, a version or a place
	WithoutScope
	AsInSource // where the symbol spells it otherwise
	NoMatch
)

// A Query is a function's name as a user typed it. Any separator of scopes
// stands for any other, and blanks in types do not count.
type Query struct {
	text string
	path []element
	word string // in lower case; every name that matches has it
}

// NewQuery takes a name that is demangled, if it can be.
func NewQuery(typed string) Query {
	q := Query{text: typed, path: split(typed)}
	for word := range strings.FieldsFuncSeq(strings.ToLower(q.path[len(q.path)-1].word), func(r rune) bool { return !unicode.IsLetter(r) }) {
		q.word = word
	}
	return q
}

// Match says how closely the query fits a name that Demangle returned.
func (q Query) Match(shown string, c Compiler) Closeness {
	switch {
	case shown == q.text:
		return Exact
	case q.text == "" || !strings.Contains(strings.ToLower(shown), q.word):
		return NoMatch
	}
	n := Parse(shown, c)
	switch isEnd := endsIn(n.path, q.path); {
	case isEnd && len(n.path) == len(q.path), Whole(shown, c) == q.text, n.Short() == q.text:
		return WithoutTypes
	case isEnd:
		return WithoutScope
	case endsIn(withPlainScopes(n.path), withPlainScopes(q.path)):
		return AsInSource
	case c != Native:
		return NoMatch
	}
	symbol := n.Bare()
	procedure := rewritten(symbol, fortranNames)
	isFortran := procedure != symbol || containedSuffix().MatchString(n.suffix)
	if isFortran && endsIn(split(procedure), split(strings.ToLower(q.text))) || rewritten(symbol, cNames) == q.text {
		return AsInSource
	}
	return NoMatch
}

// fortranNames are those of gfortran, flang and Intel's compilers. The language ignores case.
var fortranNames = []rewrite{
	{"_MOD_", lazy.Regexp(`^__(\w+)(?:\.\w+)?_MOD_(\w+)$`), "$1::$2"},
	{"_Q", lazy.Regexp(`^_Q(?:M([a-z0-9_]+))?\w*P([a-z0-9_]+)$`), "$1::$2"},
	{"_mp_", lazy.Regexp(`^(\w+)_mp_(\w+)_$`), "$1::$2"},
	{"_", lazy.Regexp(`^([a-z]\w*)_$`), "$1"},
	{"::", lazy.Regexp(`^::`), ""},
}

// containedSuffix is what gfortran adds to a procedure that another contains.
var containedSuffix = lazy.Regexp(`^\.\d`)

// cNames undo the variants for one kind of processor, of glibc and of target_clones,
// and the aliases under which a C library defines a function.
var cNames = []rewrite{
	{"__", lazy.Regexp(`^__(\w+?)_(?:s?sse\d|avx|evex|erms|fma|a?simd|sve|neon|generic|power\d|z\d\d)\w*$`), "$1"},
	{".", lazy.Regexp(`\.(?:default|s?sse\w+|avx\w*|fma|arch_\w+)$`), ""},
	{"_", lazy.Regexp(`^(?:__GI_)?(?:_IO_|__+(?:libc_)?)?`), ""},
	{"cfree", lazy.Regexp(`^cfree$`), "free"},
}

// endsIn reports whether typed is path, less any outer scopes and any types.
func endsIn(path, typed []element) bool {
	fits := func(types, typed string) bool {
		return typed == "" || strings.ReplaceAll(types, " ", "") == strings.ReplaceAll(typed, " ", "")
	}
	return len(typed) <= len(path) && slices.EqualFunc(path[len(path)-len(typed):], typed, func(e, t element) bool {
		unqualified := e.parameters[:strings.LastIndexByte(e.parameters, ')')+1]
		return e.word == t.word && fits(e.arguments, t.arguments) && (fits(e.parameters, t.parameters) || fits(unqualified, t.parameters))
	})
}

// decoratedType is a method's type in Go, Rust or .NET: (*T), <T as Trait>, <impl Trait for T> or T`2.
var decoratedType = lazy.Regexp("^(?:\\(\\*(.+)\\)|<impl (?:.+ for )?(.+)>|<&?(?:mut )?(.+?)(?: as .+)?>|(.+)`\\d+)$")

// unwrittenScope is one that source code does not name, as in libc++'s std::__1::vector.
var unwrittenScope = lazy.Regexp(`^(?:__(?:cxx|ndk)?\d+|_V\d|\(anonymous namespace\)|<locals>)$`)

// withPlainScopes returns a path with T for each decoratedType, and without any unwrittenScope.
func withPlainScopes(path []element) []element {
	var plain []element
	for _, e := range path[:len(path)-1] {
		switch {
		case unwrittenScope().MatchString(e.word):
		case decoratedType().MatchString(e.word):
			plain = append(plain, split(decoratedType().ReplaceAllString(e.word, "$1$2$3$4"))...)
		default:
			plain = append(plain, e)
		}
	}
	return append(plain, path[len(path)-1])
}
