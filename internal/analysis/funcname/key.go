package funcname

import (
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// A Key is a name with what belongs to one build set apart. Functions of one
// build may share a Stem, and then differ in the rest.
type Key struct {
	// Stem stays the same from build to build, and can be shown.
	Stem string
	// Variant is the text that a build may spell otherwise: a folder, a struct's fields, a version.
	Variant string
	// Position sorts as the name's numbers do. An edit shifts them, but keeps their order.
	Position string
	// Numbered reports that Stem has N for a number without which it names no function.
	Numbered bool
}

// volatile returns a rule for what changes though the code does not. The pattern
// has groups for what comes before that, for that, and perhaps for what follows.
func volatile(hint, pattern, standIn string) rewrite {
	return rewrite{hint, lazy.Regexp(pattern), "${1}" + standIn + "${3}"}
}

var variants = []rewrite{
	// The types that a Go generic spells out, or hashes if they are long
	volatile(" {", `([.*\]\[ ])((?:struct|interface) \{.*\})`, "…"),
	volatile("go.shape.", `(go\.shape\.)([0-9a-f]{64})`, "…"),
	// A source's folder: in Python, and before a line, as V8, Ruby and clang's lambdas have it
	volatile("py::", `^(py::[^:]*:)(.*/)`, ""),
	volatile("/", `([ :@(])((?:file:)?[^ :(/]*/(?:[^:]*/)?)([^/:]+:\d)`, ""),
	volatile("@", `()(`+symbolVersion+`)$`, ""),
	volatile("::h", `()(`+rustHash+`)$`, ""),
	volatile("bpf_prog_", `^(bpf_prog)(_[0-9a-f]{16})`, ""),
}

var numbers = []rewrite{
	// A place in the source: V8's, and any other after a file's extension
	volatile(":", `^(\w+:[^:].*?:)(\d+(?::\d+)?)$`, "N"),
	volatile(".", `(\.\w+:)(\d+(?:[:,-]+\d+)*)($|[)\]])`, "N"),
	// C++ and Rust
	volatile("#", `(\)#|type#|closure#|impl#|shim:vtable#)(\d+)`, "N"),
	volatile("$_", `(\$_)(\d+)`, "N"),
	// Go
	volatile(".func", `(\.func)(\d+(?:\.\d+)*)\b`, "N"),
	volatile("wrap", `(\.(?:go|defer)wrap)(\d+)\b`, "N"),
	volatile("-range", `(-range)(\d+)\b`, "N"),
	// The JVM's hidden classes, lambdas, proxies and anonymous classes
	volatile("0x", `((?:Lambda|\$[A-Z]+H)(?:\$\d+)?[/.+])(0x[0-9a-f]+)`, "N"),
	volatile("$$Lambda$", `(\$\$Lambda\$)(\d+(?:/\d+\b)?)`, "N"),
	volatile("$", `(CGLIB\$\$|\$ByteBuddy\$|\$HibernateProxy\$)(\w+)`, "N"),
	volatile("$", `(\$|\$Proxy)(\d+)\b`, "N"),
	volatile("Accessor", `(Generated\w+Accessor)(\d+)`, "N"),
	// .NET
	volatile("__", `(>[bd]__|>g__\w+\||__DisplayClass)(\d+(?:_\d+)?)`, "N"),
	volatile("stub<", `^(stub<)(\d+)`, "N"),
}

// stamps are numbers that OCaml and Julia give every function.
var stamps = []rewrite{
	volatile(".", `(`+ocamlFunction+`)(`+ocamlStamp+`)$`, ""),
	volatile("julia_", `^(julia_.+)(_\d+)$`, ""),
}

// KeyOf takes a name that is demangled and Whole.
func KeyOf(name string) Key {
	name, texts := cut(name, variants)
	name, stamped := cut(name, stamps)
	name, numbered := cut(name, numbers)
	return Key{Stem: name, Variant: strings.Join(texts, " "), Position: sortable(append(numbered, stamped...)), Numbered: len(numbered) > 0}
}

// cut returns a name without what the rules find, and that.
func cut(name string, rules []rewrite) (rest string, found []string) {
	for _, rule := range rules {
		if !strings.Contains(name, rule.hint) {
			continue
		}
		matches := rule.pattern().FindAllStringSubmatch(name, -1)
		for _, groups := range matches {
			found = append(found, groups[2])
		}
		if matches != nil {
			name = rule.pattern().ReplaceAllString(name, rule.to)
		}
	}
	return name, found
}

func sortable(numbers []string) string {
	const width = 20
	var text strings.Builder
	for number := range strings.FieldsFuncSeq(strings.Join(numbers, "."), func(r rune) bool { return strings.ContainsRune(".:/_,-", r) }) {
		text.WriteString(strings.Repeat("0", max(0, width-len(number))) + number)
	}
	return text.String()
}
