package annotate

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
)

// sourceFiles gives the positions of a listing their text, and notices where
// that does not fit.
type sourceFiles struct {
	Sources
	function   *function
	files      map[string]*sourceFile
	recorded   []string // the keys of files, in the order of their first use
	read       []string
	mismatches map[string]string // the first evidence against each
	checked    map[view.FrameID]bool
}

func newSourceFiles(sources Sources, f *function) *sourceFiles {
	s := &sourceFiles{
		Sources: sources, function: f, files: make(map[string]*sourceFile), mismatches: make(map[string]string), checked: make(map[view.FrameID]bool),
	}
	s.checkStart(f.id)
	return s
}

// lines returns none if the file cannot be read.
func (s *sourceFiles) lines(recorded string) sourceText {
	if recorded == "" {
		return sourceText{}
	}
	file := s.files[recorded]
	if file == nil {
		file = s.open(recorded)
		s.files[recorded], s.recorded = file, append(s.recorded, recorded)
		if file.err == nil {
			s.read = append(s.read, file.path)
		}
	}
	return file.lines
}

func (s *sourceFiles) position(p position, hasCode bool) Position {
	if p.file == s.function.view.Frames[p.frame].Source {
		s.checkStart(p.frame)
	}
	return s.withText(Position{Function: s.function.view.Frames[p.frame].Function, File: p.file, Number: p.line}, hasCode)
}

func (s *sourceFiles) withText(p Position, hasCode bool) Position {
	lines := s.lines(p.File)
	switch {
	case p.Number == 0:
	case int(p.Number) > lines.count:
		s.mismatch(p.File, "it has %d lines, and the profile has code on line %d", lines.count, p.Number)
	default:
		p.Source = lines.line(int(p.Number))
		if hasCode && noCode.MatchString(p.Source) {
			s.mismatch(p.File, "the profile has code on line %d, which has none", p.Number)
		}
	}
	return p
}

// checkStart looks for a function on its first line.
func (s *sourceFiles) checkStart(id view.FrameID) {
	v := s.function.view
	file, start := v.Frames[id].Source, int(v.Frames[id].StartLine)
	if start == 0 || s.checked[id] {
		return
	}
	s.checked[id] = true
	name := v.ParsedName(id).Identifier()
	if now, ok := movedTo(s.lines(file), start, name); ok {
		s.mismatch(file, "%s started on line %d, and is now on line %d", name, start, now)
	}
}

func (s *sourceFiles) mismatch(recorded, format string, args ...any) {
	if s.mismatches[recorded] == "" {
		s.mismatches[recorded] = fmt.Sprintf(format, args...)
	}
}

func (s *sourceFiles) warnings() []error {
	var warnings []error
	var missing *NoSourceWarning
	for _, recorded := range s.recorded {
		switch file := s.files[recorded]; {
		case file.err != nil && missing == nil:
			missing = &NoSourceWarning{[]string{recorded}, file.err}
			warnings = append(warnings, missing)
		case file.err != nil:
			missing.Files = append(missing.Files, recorded)
		case s.mismatches[recorded] != "":
			warnings = append(warnings, &ChangedSourceWarning{file.path, s.mismatches[recorded], true})
		case !s.BuiltBefore.IsZero() && file.modified.After(s.BuiltBefore):
			warnings = append(warnings, &ChangedSourceWarning{file.path, "it was changed after the recording", false})
		}
	}
	return warnings
}

// These know just enough of C, C++, Go and Rust to notice an edited file.
var (
	// noCode is a line that is blank, or only a comment.
	noCode = regexp.MustCompile(`^\s*(//.*|/\*([^*]|\*+[^*/])*(\*+/)?\s*)?$`)
	// complete is a line that the next does not continue.
	complete = regexp.MustCompile(`[;{}]\s*(//.*|/\*.*)?$`)
	// statement starts a line that may look like a definition, and is none.
	statement = regexp.MustCompile(`^\s*(if|else|for|while|switch|match|case|return|go|defer)\b`)
)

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
