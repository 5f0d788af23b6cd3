package funcname

import (
	"regexp"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// A Name is a demangled name, taken apart.
type Name struct {
	path   []element // its scopes, the outermost first, and then the function; never empty
	suffix string    // of a clone, as in ".cold"
}

// An element is a namespace, a package, a type or a function.
type element struct {
	word       string
	arguments  string // of a template or a generic, with their brackets
	parameters string // with their parentheses and qualifiers
	separator  string // before the next element
}

// A rewrite changes the names that have its hint and fit its pattern.
type rewrite struct {
	hint    string // spares most names the pattern
	pattern func() *regexp.Regexp
	to      string
}

func rewritten(name string, rules []rewrite) string {
	for _, r := range rules {
		if strings.Contains(name, r.hint) {
			name = r.pattern().ReplaceAllString(name, r.to)
		}
	}
	return name
}

const (
	stub          = "@plt"
	symbolVersion = `@@?[A-Z_][\w.]*|@@?[a-z]\w*\d[\w.]*` // and never a stub
	ocamlFunction = `^[A-Z]\w*\.\S*?`
	ocamlStamp    = `_\d\d+|_\d+_\d+_code`
	rustHash      = `::h[0-9a-f]{16}`
)

// signatures leave a function's scopes, name and types, without what its runtime adds.
var signatures = []rewrite{
	{":", lazy.Regexp(`^(?:JS|LazyCompile|Function|InterpretedFunction):((?:[gs]et )?\S+) .*`), "JS:$1"},
	{": ", lazy.Regexp(`^(\w+:) (?:.*/)?(.+)`), "$1{$2}"}, // V8 knows an anonymous function by its place
	{"py::", lazy.Regexp(`^(py::[^:]+):.*`), "$1"},
	{";", lazy.Regexp(`^L([^;(]+);(?:::|\.)?([^(]+).*`), "$1.$2"}, // the JVM's descriptors
	{">g__", lazy.Regexp(`<([\w.]+)>g__(\w+)\|[\d_]+`), "$1::$2"}, // C#'s local functions
	{".", lazy.Regexp(`(` + ocamlFunction + `)(?:` + ocamlStamp + `)$`), "$1"},
	{"@", lazy.Regexp(`(?:` + symbolVersion + `)$`), ""},
	{"::h", lazy.Regexp(rustHash + `$`), ""}, // where another tool has demangled it
}

var plainSuffix = strings.NewReplacer(" [clone ", "", "]", "", "[", " ")

// Parse takes apart a name that Demangle returned.
func Parse(shown string, c Compiler) Name {
	whole := Whole(shown, c)
	n := Name{path: split(rewritten(whole, signatures))}
	if suffix, ok := strings.CutPrefix(shown, whole); ok {
		n.suffix = plainSuffix.Replace(suffix)
	}
	return n
}

// Bare returns what a function's overloads, instances and clones have in common:
// its scopes and its name, without types.
func (n Name) Bare() string { return strings.TrimSuffix(n.Short(), n.suffix) }

// Short is Bare with the suffix of a clone. Two functions may have the same.
func (n Name) Short() string { return strings.Join(n.Pieces(), "") }

// unnamed starts a word that means nothing without the one before it.
var unnamed = lazy.Regexp(`^([\d{<]|\$_|operator\b|(func|gowrap|deferwrap)\d|init$)`)

// Pieces returns Short cut after each scope, as in "std::", "vector::", "size".
// The last is the function's own name, which for a closure, an operator or a clone
// starts at what it belongs to. Any pieces before that may be left out of a label.
func (n Name) Pieces() []string {
	var pieces []string
	lastFolder := 0 // an import path's folders are one piece
	for i, e := range n.path {
		if e.separator == "/" {
			lastFolder = i
		}
	}
	for i, e := range n.path {
		word := e.word
		if receiver, _, isGeneric := strings.Cut(word, "["); isGeneric && strings.HasPrefix(word, "(*") {
			word = receiver + ")"
		}
		if i == 0 || i > lastFolder && !unnamed().MatchString(word) && n.path[i-1].separator != " " {
			pieces = append(pieces, "")
		}
		pieces[len(pieces)-1] += word + e.separator
	}
	pieces[len(pieces)-1] += n.suffix
	return pieces
}

var identifier = lazy.Regexp(`\w*$`)

// Identifier returns the word with which the source defines the function, or "".
func (n Name) Identifier() string { return identifier().FindString(n.path[len(n.path)-1].word) }

var (
	operator   = lazy.Regexp(`^(operator(?:\(\)|\[\]|<=>|->\*?|&&|\|\||\+\+|--|(?:<<|>>|[-+*/%^&|~!=<>,])=?|[ "][^(]*))(?:[ (<\[@,>]|$)`)
	described  = lazy.Regexp(`^[\w -]+ (to|for) `) // as in "virtual thunk to f()"
	qualifiers = lazy.Regexp(`^(?: ?(?:const\b|volatile\b|&))*`)
)

// operatorAt returns the C++ operator that text starts with, whose signs are no brackets.
func operatorAt(text string) string {
	if strings.HasPrefix(text, "operator") {
		if found := operator().FindStringSubmatch(text); found != nil {
			return found[1]
		}
	}
	return ""
}

// split returns the elements of a signature, without its return type.
func split(signature string) []element {
	if len(signature) > 1<<maxLengthBits {
		return []element{{word: signature}}
	}
	text, isStub := strings.CutSuffix(signature, stub)
	path, isDescribed := make([]element, 1, 4), described().MatchString(text)
	for lastList := strings.LastIndexByte(text, '('); text != ""; {
		e := &path[len(path)-1]
		token := nextToken(text, e.word == "")
		rest := text[len(token):]
		switch {
		case token == " " && strings.HasPrefix(e.word, "operator") && strings.HasPrefix(rest, "<"), token == " " && lastList == 1:
		case token == " " && lastList > 0 && !isDescribed: // past a return type
			path = append(path[:0], element{})
		case e.word == "":
			e.word = token
		case isSeparator(token, rest):
			e.separator = token
			path = append(path, element{})
		case token[0] == '(' && strings.HasSuffix(token, ")"):
			token += qualifiers().FindString(rest)
			e.parameters += token
		case token[0] == '<' && strings.HasSuffix(token, ">"), token[0] == '[' && strings.HasSuffix(token, "]"):
			e.arguments += token
		default: // any brackets before it held no types
			*e = element{word: e.word + e.arguments + e.parameters + token}
		}
		text, lastList = text[len(token):], lastList-len(token)
	}
	if isStub {
		path[len(path)-1].word += stub
	}
	return path
}

// nextToken returns the operator, the text in brackets, the word or the sign that text starts with.
func nextToken(text string, startsWord bool) string {
	if name := operatorAt(text); name != "" && startsWord {
		return name
	}
	switch end := strings.IndexAny(text, "(<[{ :./$+#"); {
	case end < 0:
		return text
	case end > 0:
		return text[:end]
	case strings.HasPrefix(text, "::"):
		return "::"
	}
	return text[:groupLength(text)]
}

func isSeparator(token, rest string) bool {
	switch token {
	case "::", ":", ".", "/", " ", "#":
		return rest != ""
	case "$", "+": // before a nested class of the JVM or .NET
		return rest != "" && 'A' <= rest[0] && rest[0] <= 'Z'
	}
	return false
}

// groupLength returns the length of the brackets that text starts with: 1 if it
// starts with none, and all of it if they are not closed.
func groupLength(text string) int {
	var closers []byte
	for i := 0; i < len(text); i++ {
		c, kind := text[i], strings.IndexByte("(<[{", text[i])
		// Within other brackets, and after an operand, an angle may be a comparison.
		isComparison := c == '<' && i > 0 && (closers[len(closers)-1] != '>' || text[i-1] == ')' && !strings.HasSuffix(text[:i], "operator()"))
		switch {
		case kind >= 0 && !isComparison:
			closers = append(closers, ")>]}"[kind])
		case i == 0:
		case c == 'o':
			i += max(0, len(operatorAt(text[i:min(len(text), i+len("operator<<=("))]))-1)
		case c == closers[len(closers)-1] && (c != '>' || text[i-1] != '-'):
			closers = closers[:len(closers)-1]
		}
		if len(closers) == 0 {
			return i + 1
		}
	}
	return len(text)
}

// Abbreviate returns a long name with an ellipsis for its template arguments and
// parameters, which in C++ and Rust hide the function's own name. It keeps brief
// ones, such as a namesake's label, and the type that a Rust name starts with.
func Abbreviate(name string) string {
	const readable, brief = 80, 24
	if len(name) <= readable {
		return name
	}
	var short strings.Builder
	for name != "" {
		token := nextToken(name, true)
		name = name[len(token):]
		if ends := token[:1] + token[len(token)-1:]; len(token) > brief && short.Len() > 0 && (ends == "<>" || ends == "()" || ends == "[]") {
			token = ends[:1] + "…" + ends[1:]
		}
		short.WriteString(token)
	}
	return short.String()
}
