package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// ManPage returns mkgmon(1), made from the command definitions.
func ManPage() (string, error) {
	app := newApp(&environment{console: &console{}})

	eachCommand("", app.Commands, func(path string, c *cli.Command) {
		c.UsageText = fmt.Sprintf("mkgmon %s %s\n\n%s", path, c.ArgsUsage, c.Description)
	})
	return app.ToManWithSection(1)
}

// eachCommand visits the commands and those below them, each with the words that name it.
func eachCommand(above string, commands []*cli.Command, visit func(path string, c *cli.Command)) {
	for _, c := range commands {
		path := strings.TrimSpace(above + " " + c.Name)
		visit(path, c)
		eachCommand(path, c.Subcommands, visit)
	}
}

// The library's own bash and zsh scripts run the program, with a hidden flag,
// on whatever has been typed. These only hold a table.
const (
	bashCompletion = `_mkgmon() {
	local typed=${COMP_WORDS[COMP_CWORD]} offers
	case "${COMP_WORDS[*]:1:COMP_CWORD-1} " in
%s	esac
	[[ $offers == -* && $typed != -* ]] || mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$typed")
}
complete -o default -F _mkgmon mkgmon
`
	zshCompletion = `#compdef mkgmon
local offers
case "${words[2,CURRENT-1]} " in
%sesac
if [[ $offers == -* && $words[CURRENT] != -* ]]; then _files; else compadd -- ${=offers}; fi
`
)

// Completions returns a script for each shell, under the file name that it looks for.
func Completions() (map[string]string, error) {
	app := newApp(&environment{console: &console{}})
	cases := fmt.Sprintf("\t*) offers='%s' ;;\n", offers(app.Commands, app.Flags))
	eachCommand("", app.Commands, func(path string, c *cli.Command) {
		cases = fmt.Sprintf("\t'%s '*) offers='%s' ;;\n", path, offers(c.Subcommands, c.Flags)) + cases
	})
	fish, err := app.ToFishCompletion()
	return map[string]string{"mkgmon": fmt.Sprintf(bashCompletion, cases), "_mkgmon": fmt.Sprintf(zshCompletion, cases), "mkgmon.fish": fish}, err
}

func offers(commands []*cli.Command, flags []cli.Flag) string {
	var words []string
	for _, c := range commands {
		words = append(words, c.Name)
	}
	for _, f := range flags {
		words = append(words, "--"+f.Names()[0])
	}
	return strings.Join(words, " ")
}
