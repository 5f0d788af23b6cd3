package verdict

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

// A Report is a comparison for people to read.
type Report struct {
	Verdict compare.Verdict
	Tables  []Table
}

// A Table is the rows of one event.
type Table struct {
	Heading string
	Columns []table.Column
	Rows    [][]string
	// Note follows the rows.
	Note string
}

// WriteText writes the tables within width columns, and then the verdict, which so stays on the screen.
func (r Report) WriteText(w io.Writer, width int) error {
	if len(r.Tables) == 0 {
		return nil
	}
	for _, t := range r.Tables {
		text := table.Text{Columns: t.Columns, Note: t.Note}
		for _, row := range t.Rows {
			text.Add(slices.Clone(row)...)
		}
		fmt.Fprintln(w, safetext.Line(t.Heading))
		if err := text.Write(w, width); err != nil {
			return err
		}
		fmt.Fprintln(w)
	}
	lines := Lines(r.Verdict)
	for i, line := range lines {
		lines[i] = safetext.Line(line)
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n- "))
	return err
}

// longestName keeps names from taking a comment past the size that forges allow.
const longestName = 160

// WriteMarkdown writes a comment for a pull request: the verdict, the warnings and the tables.
func (r Report) WriteMarkdown(w io.Writer, warnings []string) error {
	var out strings.Builder
	summary := quoter(code).summarize(r.Verdict)
	fmt.Fprintf(&out, "### %s\n\n", summary.Headline)
	for _, line := range slices.Concat(summary.Reasons, summary.Notes) {
		fmt.Fprintf(&out, "- %s\n", line)
	}
	for _, warning := range warnings {
		fmt.Fprintf(&out, "\n> **Warning:** %s\n", prose(warning))
	}
	for _, t := range r.Tables {
		t.writeMarkdown(&out)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (t Table) writeMarkdown(out io.Writer) {
	writeRow := func(cell func(column int) string) {
		for column := range t.Columns {
			fmt.Fprintf(out, "| %s ", strings.ReplaceAll(cell(column), "|", `\|`))
		}
		fmt.Fprintln(out, "|")
	}
	fmt.Fprintf(out, "\n%s\n\n", prose(t.Heading))
	writeRow(func(i int) string { return t.Columns[i].Heading[:1] + strings.ToLower(t.Columns[i].Heading[1:]) })
	writeRow(func(i int) string {
		if t.Columns[i].Fit == table.Number {
			return "--:"
		}
		return "---"
	})
	for _, row := range t.Rows {
		writeRow(func(i int) string {
			if fit := t.Columns[i].Fit; fit == table.Name || fit == table.Path {
				return code(row[i])
			}
			return prose(row[i])
		})
	}
	if t.Note != "" {
		fmt.Fprintf(out, "\n%s\n", prose(t.Note))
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
var plainWord = regexp.MustCompile(`^\(?([\pL\d]+(['-][\pL\d]+)*|[+-]?\d[\d,.]*%?|[▁-█]+)\)?[,.;:]?$`)

// prose returns a sentence that may hold names, with each word that is not plain as code.
func prose(text string) string {
	words := strings.Fields(safetext.Line(text))
	for i, word := range words {
		if !plainWord.MatchString(word) {
			name := strings.TrimRight(word, ",;:")
			words[i] = code(name) + word[len(name):]
		}
	}
	return strings.Join(words, " ")
}
