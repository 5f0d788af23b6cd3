package funcname

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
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
	case endsIn(withPlainTypes(n.path), withPlainTypes(q.path)):
		return AsInSource
	case c != Native || len(n.path) > 1:
		return NoMatch
	}
	symbol := n.path[0].word
	if inSource := rewritten(symbol, fortranNames); inSource != symbol && endsIn(split(inSource), split(strings.ToLower(q.text))) ||
		libcPrefix.ReplaceAllString(symbol, "") == q.text {
		return AsInSource
	}
	return NoMatch
}

// fortranNames are those of gfortran, flang and Intel's compilers. The language ignores case.
var fortranNames = []rewrite{
	{"_MOD_", regexp.MustCompile(`^__(\w+)_MOD_(\w+)$`), "$1::$2"},
	{"_Q", regexp.MustCompile(`^_Q(?:M([a-z0-9_]+))?\w*P([a-z0-9_]+)$`), "$1::$2"},
	{"_mp_", regexp.MustCompile(`^(\w+)_mp_(\w+)_$`), "$1::$2"},
	{"_", regexp.MustCompile(`^([a-z]\w*)_$`), "$1"},
	{"::", regexp.MustCompile(`^::`), ""},
}

// libcPrefix starts the alias under which a C library defines a function, as __GI___libc_write does write.
var libcPrefix = regexp.MustCompile(`^(__GI_)?(__+(libc_)?)?`)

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
var decoratedType = regexp.MustCompile("^(?:\\(\\*(.+)\\)|<impl (?:.+ for )?(.+)>|<&?(?:mut )?(.+?)(?: as .+)?>|(.+)`\\d+)$")

// withPlainTypes returns a path with T for each decoratedType among its scopes.
func withPlainTypes(path []element) []element {
	var plain []element
	for _, e := range path[:len(path)-1] {
		if decoratedType.MatchString(e.word) {
			plain = append(plain, split(decoratedType.ReplaceAllString(e.word, "$1$2$3$4"))...)
		} else {
			plain = append(plain, e)
		}
	}
	return append(plain, path[len(path)-1])
}
