package annotate

import (
	"regexp"
	"strings"
)

// These know just enough of C, C++, Go and Rust to notice an edited file.
var (
	// noCode is a line that is blank, or only a comment.
	noCode = regexp.MustCompile(`^\s*(//.*|/\*([^*]|\*+[^*/])*(\*+/)?\s*)?$`)
	// complete is a line that the next does not continue.
	complete = regexp.MustCompile(`[;{}]\s*(//.*|/\*.*)?$`)
	// statement starts a line that may look like a definition, and is none.
	statement = regexp.MustCompile(`^\s*(if|else|for|while|switch|match|case|return|go|defer)\b`)
	// decoration is what a compiler puts after a function's name.
	decoration = regexp.MustCompile(`(\[.*\]|\.(cold|part|isra|constprop|lto_priv|llvm|abi0)\b.*)+$`)
	identifier = regexp.MustCompile(`\w*$`)
)

func identifierOf(function string) string {
	return identifier.FindString(decoration.ReplaceAllString(function, ""))
}

// movedTo returns the line on which a function is defined, if that is not start.
// A macro or an alias can hide its name, so only another definition is evidence.
func movedTo(lines sourceText, start int, name string) (line int, ok bool) {
	if name == "" || start > lines.count || strings.Contains(lines.line(start), name) {
		return 0, false
	}
	head := name + `(\[.*\]|<.*>)?\s*\([^;]*`
	outermost, indented := `(\w.*[\s*&:])?`+head+`(\{.*)?$`, `\s+\w[\w\s:<>,*&]*[\s*&]`+head+`\{`
	definition := regexp.MustCompile(`^(` + outermost + `|` + indented + `)`)
	distance := func(line int) int { return max(line-start, start-line) }
	for number, text := range lines.all() {
		isDefinition := strings.Contains(text, name) && definition.MatchString(text) && !statement.MatchString(text)
		if isDefinition && (!ok || distance(number) < distance(line)) {
			line, ok = number, true
		}
	}
	// Some compilers give the line of the return type.
	isContinued := line == start+1 && !noCode.MatchString(lines.line(start)) && !complete.MatchString(lines.line(start))
	return line, ok && !isContinued
}
