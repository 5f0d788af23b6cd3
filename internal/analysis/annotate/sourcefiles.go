package annotate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// sourceFiles gives the positions of a listing their text, and notices where
// that does not fit.
type sourceFiles struct {
	Sources
	kept       map[string]map[int]string // by file and line
	files      map[string]*sourceFile
	recorded   []string // the keys of files, in the order of their first use
	read       []string
	mismatches map[string]string // the first evidence against each
	checked    map[sourceSpan]bool
}

func newSourceFiles(sources Sources) *sourceFiles {
	return &sourceFiles{Sources: sources, files: make(map[string]*sourceFile), mismatches: make(map[string]string), checked: make(map[sourceSpan]bool)}
}

// sourceFiles puts the text that the profile keeps before any file's.
func (f *function) sourceFiles(sources Sources) (s *sourceFiles, err error) {
	var builds []*profile.Image
	for _, symbol := range f.symbols() {
		builds = append(builds, symbol.Image)
	}
	s = newSourceFiles(sources)
	s.kept, err = keptSource(f.view.Profile, slices.Compact(builds))
	f.checkStart(s, f.id)
	return s, err
}

// lines returns none if the file cannot be read.
func (s *sourceFiles) lines(recorded string) sourceText {
	if recorded == "" {
		return sourceText{}
	}
	file := s.files[recorded]
	if file == nil {
		if kept := s.kept[recorded]; kept != nil {
			file = &sourceFile{lines: keptText(kept)}
		} else {
			file = s.open(recorded)
		}
		s.files[recorded], s.recorded = file, append(s.recorded, recorded)
		if file.err == nil && file.path != "" {
			s.read = append(s.read, file.path)
		}
	}
	return file.lines
}

func (f *function) position(s *sourceFiles, p position, hasCode bool) Position {
	if p.file == f.view.Frames[p.frame].Source {
		f.checkStart(s, p.frame)
	}
	return s.withText(Position{Function: f.view.Frames[p.frame].Function, File: p.file, Number: p.line}, hasCode)
}

func (s *sourceFiles) withText(p Position, hasCode bool) Position {
	lines := s.lines(p.File)
	switch {
	case p.Number == 0:
	case lines.kept != nil: // which was checked then
		p.Source = lines.line(int(p.Number))
	case int(p.Number) > lines.count:
		s.mismatch(p.File, "it has %d lines, and the profile has code on line %d", lines.count, p.Number)
	default:
		p.Source = lines.line(int(p.Number))
		if hasCode && noCode().MatchString(p.Source) {
			s.mismatch(p.File, "the profile has code on line %d, which has none", p.Number)
		}
	}
	return p
}

func (f *function) checkStart(s *sourceFiles, id view.FrameID) {
	s.checkStart(f.view.Frames[id].Source, int(f.view.Frames[id].StartLine), f.view.ParsedName(id).Identifier())
}

// checkStart looks for a function on its first line.
func (s *sourceFiles) checkStart(file string, start int, name string) {
	span := sourceSpan{file, name, profile.Origin{StartLine: uint32(start)}}
	if start == 0 || s.checked[span] || s.kept[file] != nil {
		return
	}
	s.checked[span] = true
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
	noCode = lazy.Regexp(`^\s*(//.*|/\*([^*]|\*+[^*/])*(\*+/)?\s*)?$`)
	// complete is a line that the next does not continue.
	complete = lazy.Regexp(`[;{}]\s*(//.*|/\*.*)?$`)
	// statement starts a line that may look like a definition, and is none.
	statement = lazy.Regexp(`^\s*(if|else|for|while|switch|match|case|return|go|defer)\b`)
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
		isDefinition := strings.Contains(text, name) && definition.MatchString(text) && !statement().MatchString(text)
		if isDefinition && (!ok || distance(number) < distance(line)) {
			line, ok = number, true
		}
	}
	// Some compilers give the line of the return type.
	isContinued := line == start+1 && !noCode().MatchString(lines.line(start)) && !complete().MatchString(lines.line(start))
	return line, ok && !isContinued
}
