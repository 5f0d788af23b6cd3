package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// helpHead is the library's template for a command, up to its flags.
const helpHead = `NAME:
   {{template "helpNameTemplate" .}}

USAGE:
   {{template "usageTemplate" .}}

DESCRIPTION:
   {{template "descriptionTemplate" .}}

OPTIONS:
`

// helpTemplate returns the help of a command with these flags. It leaves the rare ones to logsTopic.
func helpTemplate(flags []param) string {
	common := slices.DeleteFunc(slices.Clone(flags), func(p param) bool { return p.isRare })
	help := helpHead + flagList(common) + "\n   --quiet (-q) prints only errors, and --verbose (-v) says more.\n"
	if len(common) < len(flags) {
		help += "   'mkgmon help logs' has the rare flags of reading logs: the limits, hwpmc's\n" +
			"   versions, and symbols from kallsyms, JIT maps or debuginfod.\n"
	}
	return help
}

// logsTopic is a command only so that help finds it.
func logsTopic() *cli.Command {
	flags := slices.DeleteFunc(inputFlags(), func(p param) bool { return !p.isRare })
	return &cli.Command{
		Name: "logs", HelpName: "help logs", Usage: "the rare flags of reading logs", UsageText: "mkgmon COMMAND [options] LOG",
		Description:        "Every command that reads a log takes these. dump, which looks for no symbols\nand keeps no stacks, takes only --pmc-* and --max-*.",
		CustomHelpTemplate: helpHead + strings.TrimPrefix(flagList(flags), "\n"),
		Hidden:             true, HideHelpCommand: true, OnUsageError: onUsageError,
	}
}

// flagList lists the flags that have no heading, and then each heading's. Where the
// library would sort them, it keeps their order, so the most used can come first.
func flagList(flags []param) string {
	headings, lines := []string{""}, make(map[string]string)
	for _, p := range flags {
		if !slices.Contains(headings, p.heading) {
			headings = append(headings, p.heading)
			lines[p.heading] = "\n   " + p.heading + "\n"
		}
		p.repeats = false // its usage says so, and the library would print its name twice
		lines[p.heading] += fmt.Sprintf("   %s\n", p.flag())
	}
	var list string
	for _, heading := range headings {
		list += lines[heading]
	}
	return list
}
