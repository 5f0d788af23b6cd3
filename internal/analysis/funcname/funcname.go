// Package funcname knows how languages and runtimes spell a function's name.
//
// [Demangle] gives what is shown, and [Parse] takes that apart for shorter labels.
// A [Query] is what a user may type for it. [Whole] and [KeyOf] give what stays
// the same from build to build.
package funcname

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// A Compiler says what made a symbol, where its text cannot: main.cold is a part
// of main in C, and a function of its own in Go.
type Compiler uint8

// The compilers.
const (
	Native Compiler = iota
	Go
	JIT
)

// maxLengthBits bounds a demangled name, which can be exponentially long, and any that is taken apart.
const maxLengthBits = 14

var (
	ocamlSymbol = lazy.Regexp(`^caml[A-Z]\w*(__|\.)`)
	ocamlEscape = lazy.Regexp(`__|\$[[:xdigit:]]{2}`)
)

// Demangle returns a symbol of C++, Rust or OCaml as perf shows it, and any other as it is.
func Demangle(symbol string) string {
	switch {
	case strings.HasPrefix(symbol, "_"):
		mangled, _, _ := strings.Cut(symbol, "@") // a version or "@plt" follows
		return demangle.Filter(mangled, demangle.MaxLength(maxLengthBits)) + symbol[len(mangled):]
	case strings.HasPrefix(symbol, "caml") && ocamlSymbol().MatchString(symbol):
		return ocamlEscape().ReplaceAllStringFunc(symbol[len("caml"):], func(escape string) string {
			if code, err := strconv.ParseUint(escape[1:], 16, 8); err == nil {
				return string(rune(code))
			}
			return "."
		})
	}
	return symbol
}

var (
	// cloneSuffix marks a part or a copy that a compiler made, before or after demangling.
	cloneSuffix = lazy.Regexp(`(\.(cold|localalias|argprom|argelim|retelim|omp_outlined(?:_debug__)?)|` +
		`\.(part|isra|constprop|lto_priv|llvm|clone|specialized|__uniq|__part|_omp_fn)\.\d+|\.\d+| \[clone [^\]]*\])+$`)
	// v8Tier and dotnetTier name the compiler that a runtime happened to have reached.
	v8Tier     = lazy.Regexp(`^(JS|LazyCompile|Function|InterpretedFunction|Script|Eval):(?:[*~^+]'?)?`)
	dotnetTier = lazy.Regexp(`\)\[(PreJIT|MinOptJitted|QuickJitted|Optimized|Instrumented|Tier)\w*\]$`)
)

// Whole returns the function that a symbol, mangled or not, is a part or a
// compilation of: f for f.cold and f.isra.0, and JS:f for JS:*f.
func Whole(symbol string, c Compiler) string {
	switch {
	case strings.Contains(symbol, ":") && v8Tier().MatchString(symbol):
		return v8Tier().ReplaceAllString(symbol, "$1:")
	case strings.Contains(symbol, ")[") && dotnetTier().MatchString(symbol):
		return dotnetTier().ReplaceAllString(symbol, ")")
	case c == Go:
		return strings.TrimSuffix(symbol, ".abi0")
	case c == Native && strings.Contains(symbol, "."):
		name, _, _ := strings.Cut(symbol, "@")
		return cloneSuffix().ReplaceAllString(name, "") + symbol[len(name):]
	}
	return symbol
}

// IsPartOf reports whether a compiler split part off symbol, or cloned it from that.
func IsPartOf(part, symbol string, c Compiler) bool {
	if !strings.HasSuffix(symbol, stub) {
		symbol, _, _ = strings.Cut(symbol, "@") // a part has no version
	}
	return strings.HasPrefix(part, symbol+".") && Whole(part, c) == Whole(symbol, c)
}

var (
	goStatement = lazy.Regexp(`\.(go|defer)wrap\d+$`)
	goOwnWork   = lazy.Regexp(`^type[:.]|\.init(\.\d+)?$`)
)

// IsGoWrapper reports whether a Go function only passes a call on. isGenerated
// says that it has no source, like the functions that compare and hash a type.
func IsGoWrapper(symbol string, isGenerated bool) bool {
	return isGenerated && !goOwnWork().MatchString(symbol) || strings.Contains(symbol, "wrap") && goStatement().MatchString(symbol)
}
