package verdict

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

const (
	// longestComment leaves some of GitHub's 65,536 characters for the last lines, and for what a job adds.
	longestComment = 60_000
	longestName    = 160
	// mostOpen is how many reasons, warnings, changed rows or tables are shown without unfolding.
	mostOpen = 8
)

// A comment takes whole lines while there is room.
type comment struct {
	strings.Builder
	omitted uint64
}

func (c *comment) addf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if c.omitted > 0 || c.Len()+len(text) > longestComment {
		c.omitted++
		return
	}
	c.WriteString(text + "\n")
}

// WriteMarkdown writes a comment for a pull request: the verdict, the warnings and what changed. The rest is folded.
func (r Report) WriteMarkdown(w io.Writer, warnings []string) error {
	var c comment
	summary := quoter(code).summarize(r.Verdict, prose)
	reasons, moreReasons := firstFew(summary.Reasons)
	warnings, moreWarnings := firstFew(warnings)
	c.addf("### %s\n", summary.Headline)
	c.addList(reasons)
	if len(summary.Commands) > 0 { // indented, since no text can end such a block
		c.addf("\n%s\n\n    %s", NextSteps, strings.Join(safetext.Lines(summary.Commands), "\n    "))
	}
	c.addWarnings(warnings)
	changed, _ := firstFew(slices.DeleteFunc(slices.Clone(r.Tables), func(t Table) bool { return len(t.Changed) == 0 && len(r.Tables) > mostOpen }))
	for _, t := range changed {
		rows, _ := firstFew(t.Changed)
		c.addTable(Table{Heading: t.Heading, Columns: t.Columns, Rows: rows})
	}

	c.WriteString("\n<details>\n<summary>Details, and the other functions</summary>\n\n")
	c.addList(slices.Concat(moreReasons, summary.Notes))
	c.addWarnings(moreWarnings)
	for _, t := range r.Tables {
		c.addTable(t)
	}
	c.WriteString("\n</details>\n")
	if c.omitted > 0 {
		fmt.Fprintf(&c, "\nThe comment has no room for %s; `--format text` has all.\n", view.Plural(c.omitted, "more line"))
	}
	_, err := io.WriteString(w, c.String())
	return err
}

func firstFew[T any](all []T) (first, rest []T) {
	few := min(len(all), mostOpen)
	return all[:few], all[few:]
}

func (c *comment) addList(lines []string) {
	for _, line := range lines {
		c.addf("- %s", line)
	}
}

func (c *comment) addWarnings(warnings []string) {
	const longest = 1000
	for _, warning := range warnings {
		c.addf("\n> **Warning:** %s", prose(runewidth.Truncate(warning, longest, "…")))
	}
}

func (c *comment) addTable(t Table) {
	row := func(cell func(column int) string) string {
		var text strings.Builder
		for column := range t.Columns {
			fmt.Fprintf(&text, "| %s ", strings.ReplaceAll(cell(column), "|", `\|`))
		}
		return text.String() + "|"
	}
	c.addf("\n%s", prose(t.Heading))
	if len(t.Rows) > 0 {
		headings := row(func(i int) string {
			_, first := utf8.DecodeRuneInString(t.Columns[i].Heading)
			return prose(t.Columns[i].Heading[:first] + strings.ToLower(t.Columns[i].Heading[first:]))
		})
		c.addf("\n%s\n%s", headings, row(func(i int) string {
			if t.Columns[i].Fit == table.Number {
				return "--:"
			}
			return "---"
		}))
	}
	for _, cells := range t.Rows {
		c.addf("%s", row(func(i int) string {
			if fit := t.Columns[i].Fit; fit == table.Name || fit == table.Path {
				return code(cells[i])
			}
			return prose(cells[i])
		}))
	}
	if t.Note != "" {
		c.addf("\n%s", prose(t.Note))
	}
}

// code returns a span in which nothing is markup, a link or a mention.
func code(text string) string {
	text = runewidth.Truncate(safetext.Line(funcname.Abbreviate(text)), longestName, "…")
	if strings.TrimSpace(text) == "" {
		return ""
	}
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	fence := "``"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + text + " " + fence
}

// plainWord matches a word, a number, a date or a sparkline, with its punctuation.
var plainWord = lazy.Regexp(`^\(?([\pL\d]+(['-][\pL\d]+)*|[+-]?\d[\d,.]*%?|[▁-█]+)\)?[,.;:]?$`)

// prose returns a sentence that may hold names, with each word that is not plain as code.
func prose(text string) string {
	words := strings.Fields(safetext.Line(text))
	for i, word := range words {
		if !plainWord().MatchString(word) {
			name := strings.TrimRight(word, ",;:")
			words[i] = code(name) + word[len(name):]
		}
	}
	return strings.Join(words, " ")
}
