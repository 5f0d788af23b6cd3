package verdict

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/render/table"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestNamesStayTextInMarkdown(t *testing.T) {
	report := Report{Tables: []Table{{
		Heading: "<b>cycles</b>: 1 s to 2 s, +100.0%",
		Columns: []table.Column{{Heading: "OLD"}, {Heading: "FUNCTION", Fit: table.Name}},
		Rows:    [][]string{{"1.5 s", "operator|(a`b``c)\n# @team"}},
	}}}
	var out strings.Builder
	testenv.Check(t, report.WriteMarkdown(&out, []string{"[x](y) is gone; see www.example.com or @team"}))
	testenv.Contains(t, out.String(),
		"`<b>cycles</b>`: 1 s to 2 s, +100.0%\n",
		"| 1.5 s | ``` operator\\|(a`b``c)\\n# @team ``` |\n",
		"`[x](y)` is gone; see `www.example.com` or `@team`\n")
}

func TestACommentOpensShortAndFitsGitHub(t *testing.T) {
	var names []string
	for i := range 2000 {
		names = append(names, fmt.Sprint("handleIncomingRequest", i))
	}
	var out strings.Builder
	testenv.Check(t, Report{Verdict: tripped(names, "cycles")}.WriteMarkdown(&out, nil))
	open, folded, _ := strings.Cut(out.String(), "<details>")
	testenv.Equal(t, "open reasons", strings.Count(open, "handle"), mostOpen)
	testenv.Equal(t, "fits", out.Len() <= 65536, true)
	testenv.Contains(t, folded, "</details>", "no room for")
}
