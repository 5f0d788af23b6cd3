package funcname

import (
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// A Function is a demangled name, perhaps ending in a namesake's place such as " (a.c)", and its image.
type Function struct{ Name, Image string }

// A Label stands for a function among others.
type Label struct {
	// Text is the function's own name, with only the scopes that tell it from the
	// others. What else does so follows in brackets, as in "Tree::insert [int]".
	Text string
	// Long is Text with all its scopes.
	Long string
	// Scopes are what Long starts with, the outermost first.
	Scopes []string
}

// A draft is a label that is being lengthened.
type draft struct {
	Function
	name    Name
	pieces  []string
	suffix  string // of a clone or a namesake
	kept    int    // how many of the last pieces it has
	details []string
	words   []string // from which the next detail is taken
}

// Labels returns for each function the shortest label that differs from the
// others'. Functions that are equal have the same.
func Labels(functions []Function) map[Function]Label {
	drafts := make(map[Function]*draft, len(functions))
	for _, f := range functions {
		if drafts[f] == nil {
			drafts[f] = newDraft(f)
		}
	}
	// A suffix counts only after scopes and types, since "run.isra.0" does not say whose run it is.
	alike := collisions(slices.Collect(maps.Values(drafts)), (*draft).stem)
	for _, group := range alike {
		addScopes(group)
	}
	lengthen := func(key func(*draft) string, wordsOf func(*draft) []string) {
		alike = collisions(slices.Concat(alike...), key)
		for _, group := range alike {
			for _, d := range group {
				d.words = wordsOf(d)
			}
			addDetails(group, 0)
		}
	}
	lengthen((*draft).stem, (*draft).typeWords)
	lengthen((*draft).text, (*draft).nameWords)
	lengthen((*draft).text, (*draft).imageWords)
	lengthen((*draft).text, func(d *draft) []string { return []string{d.Name, d.Image} })
	labels := make(map[Function]Label, len(drafts))
	for f, d := range drafts {
		labels[f] = d.label()
	}
	return labels
}

var (
	namesakePlace    = lazy.Regexp(` \([^()]*\)$`)
	lambdaParameters = lazy.Regexp(`\(.*\)`)
)

func newDraft(f Function) *draft {
	place := ""
	if strings.Contains(f.Name, " (") {
		place = namesakePlace().FindString(f.Name)
	}
	// The compiler decides only what is a suffix, and a label keeps that either way.
	plain, compiler := strings.TrimSuffix(f.Name, place), Native
	if Whole(plain, Go) != plain {
		compiler = Go
	}
	d := &draft{Function: f, name: Parse(plain, compiler), kept: 1}
	d.suffix = d.name.suffix + place
	brief := Name{path: slices.Clone(d.name.path)}
	for i, e := range brief.path {
		if strings.HasPrefix(e.word, "{lambda") {
			brief.path[i].word = lambdaParameters().ReplaceAllString(e.word, "")
		}
	}
	d.pieces = brief.Pieces()
	return d
}

func (d *draft) keptPieces() []string { return d.pieces[max(0, len(d.pieces)-d.kept):] }

func (d *draft) stem() string { return strings.Join(d.keptPieces(), "") }

func (d *draft) text() string {
	if len(d.details) == 0 {
		return d.stem() + d.suffix
	}
	return d.stem() + d.suffix + " [" + strings.Join(d.details, ", ") + "]"
}

func (d *draft) label() Label {
	last := len(d.pieces) - 1
	l := Label{Text: d.text(), Scopes: d.pieces[:last:last]}
	l.Long = strings.Join(d.pieces[:max(0, len(d.pieces)-d.kept)], "") + l.Text
	// Where even Text must be cut, an operator's sign tells more than its class.
	if class, _, ok := strings.Cut(d.pieces[last], "::operator"); ok && !strings.Contains(class, "::") {
		l.Scopes = append(l.Scopes, class+"::")
	}
	return l
}

// collisions returns the groups of two or more drafts that have the same key.
func collisions(drafts []*draft, key func(*draft) string) [][]*draft {
	groups := make(map[string][]*draft)
	for _, d := range drafts {
		k := key(d)
		groups[k] = append(groups[k], d)
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(groups)), func(group []*draft) bool { return len(group) < 2 })
}

// addScopes lengthens labels that are the same, for as long as their scopes differ.
func addScopes(group []*draft) {
	if !slices.ContainsFunc(group, func(d *draft) bool { return !slices.Equal(d.pieces, group[0].pieces) }) {
		return
	}
	for _, d := range group {
		d.kept++
	}
	for _, alike := range collisions(group, func(d *draft) string { return strings.Join(d.keptPieces(), "\x00") }) {
		addScopes(alike)
	}
}

// addDetails gives each draft the first word, from an index on, in which the
// group differs, and goes on with those that have the same.
func addDetails(group []*draft, index int) {
	word := func(d *draft) string {
		if index < len(d.words) {
			return d.words[index]
		}
		return ""
	}
	for ; !slices.ContainsFunc(group, func(d *draft) bool { return word(d) != word(group[0]) }); index++ {
		if !slices.ContainsFunc(group, func(d *draft) bool { return index < len(d.words) }) {
			return
		}
	}
	for _, d := range group {
		if word(d) != "" {
			d.details = append(d.details, word(d))
		}
	}
	for _, alike := range collisions(group, word) {
		addDetails(alike, index+1)
	}
}

var (
	typeName  = lazy.Regexp(`(?:[^<>()\[\]{}, ]|\{[^{}]*\})(?:[^<>()\[\]{},]|\{[^{}]*\})*`)
	qualifier = lazy.Regexp(`^.*(::|[./])`)
	nameWord  = lazy.Regexp(`[^<>(),/ ]+`)
)

// typeWords lists the types in a name, without their scopes. An empty word ends
// each list, so that a shorter one is not compared with what follows it.
func (d *draft) typeWords() (words []string) {
	for _, e := range d.name.path {
		for _, list := range []string{e.word + e.arguments, e.parameters} {
			for _, name := range typeName().FindAllString(list, -1) {
				words = append(words, strings.TrimSpace(qualifier().ReplaceAllString(lambdaParameters().ReplaceAllString(name, ""), "")))
			}
			words = append(words, "")
		}
	}
	return words
}

func (d *draft) nameWords() []string { return nameWord().FindAllString(d.Name, -1) }

func (d *draft) imageWords() []string {
	words := strings.Split(d.Image, "/")
	slices.Reverse(words)
	return words
}
