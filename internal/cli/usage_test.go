package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestWrongUsageSaysWhatToDo(t *testing.T) {
	s := emptyScene(t)
	s.write("log", "")
	for line, advice := range map[string]string{
		"":                              "convert",
		"covnert":                       `"convert"`,
		"archive lsit":                  `"list"`,
		"convert":                       "LOG",
		"convert --sysrot x log":        "--sysroot",
		"convert --stack-budget 1,5G x": "comma",
		"convert --unit hours x":        "auto, samples",
		"convert x -o":                  "--help",
		"export x":                      "pprof",
		"diff --fail-over 2,5 a b":      "2.5",
		"diff --old a b --new c d":      "before each run",
		"help nothing":                  "nothing",
		"--format json report":          "PROFILE",
		"report -o log log":             "replace the input; name another file",
	} {
		o := s.run(line)
		testenv.Equal(t, line+": status and lines", []int{o.status, strings.Count(o.stderr, "\n")}, []int{2, 1})
		testenv.Contains(t, o.stderr, advice)
	}
}

func TestOnlyANearMissGetsASuggestion(t *testing.T) {
	s := emptyScene(t)
	for line, want := range map[string]string{
		"report --calers f p":         `unknown flag "--calers"; did you mean --callers?`,
		"report --Format=json p":      `unknown flag "--Format"; did you mean --format?`,
		"report --gid 7 p":            `unknown flag "--gid"; did you mean --pid or --tid?`,
		"diff --fail_over 5 a b":      `unknown flag "--fail_over"; did you mean --fail-over?`,
		"dump --max-taks 5 log":       `unknown flag "--max-taks"; did you mean --max-tasks?`,
		"report --common p":           `unknown flag "--common"; see 'mkgmon report --help'`,
		"report --children p":         `unknown flag "--children"; see 'mkgmon report --help'`,
		"report -b p":                 `unknown flag "-b"; see 'mkgmon report --help'`,
		"archive prune --keep-hourly": `unknown flag "--keep-hourly"; see 'mkgmon archive prune --help'`,
		"diff --by line a b":          `this command has no --by, which is a flag of report; see 'mkgmon diff --help'`,
		"report -M map p":             `this command has no -M, which is a flag of convert; see 'mkgmon report --help'`,
		"reprot":                      `unknown command "reprot"; did you mean "report"?`,
		"help log":                    `unknown command "log"; did you mean "logs"?`,
		"record":                      `unknown command "record"; see 'mkgmon --help'`,
		"archive show":                `unknown command "show"; see 'mkgmon archive --help'`,
		"trend":                       `unknown command "trend"; did you mean 'mkgmon archive trend'?`,
		"archive diff":                `unknown command "diff"; did you mean 'mkgmon diff'?`,
	} {
		o := s.run(line)
		testenv.Equal(t, line, o.stderr, "mkgmon: "+want+"\n")
		testenv.Equal(t, line, o.status, statusUsage)
	}
	testenv.Contains(t, s.run("convert --commit 3f9c2ab log").stderr, "no --commit, which is a flag of archive add, ")
}

func TestAnArchiveGivenAsAProfileSuggestsItsLatestEntries(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		if c.Name == "convert" {
			testenv.Contains(s, s.run("convert mirror").stderr, "mkgmon report ARCHIVE@latest")
		}
		if !c.readsSource() {
			return
		}
		for location, status := range map[string]int{"mirror": statusFailed, "mirror/": statusFailed, "s3://profiles/mirror": statusUsage} {
			o := s.run(c.reading(location))
			testenv.Equal(s, location, o.status, status)
			testenv.Contains(s, o.stderr, "is an archive", "mirror@latest")
		}
	})
}

func TestEachFlagIsInItsCommandsHelpOrInTheTopic(t *testing.T) {
	s := emptyScene(t)
	topic := s.succeed("help logs").stdout
	testenv.Contains(t, topic, "NAME:\n   mkgmon help logs - ", "--max-events", "--pmc-version", "--stack-budget", "--kallsyms")
	for path, c := range leafCommands() {
		help := s.succeed(path + " --help").stdout
		for _, p := range c.Flags {
			listed := regexp.MustCompile(`(?m)^   --` + p.name + `[ ,]`)
			if listed.MatchString(help) == p.isRare || p.isRare && !listed.MatchString(topic) {
				t.Errorf("%s --%s must be in its help or, if it is rare, only in the topic", path, p.name)
			}
			if p.isRare {
				testenv.Contains(t, help, "mkgmon help logs")
			}
		}
	}
	testenv.Contains(t, s.succeed("convert --help").stdout, "OPTIONS:\n   --output DIR")
}

func TestTheManPageAndCompletionsHaveTheRareFlags(t *testing.T) {
	texts, err := Completions()
	testenv.Check(t, err)
	texts["man"], err = ManPage()
	testenv.Check(t, err)
	for _, text := range texts {
		testenv.Contains(t, text, "max-events", "pmc-version", "kallsyms")
	}
}

func TestAFlagMayBeGivenInEverySpellingAtOnce(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		line := "-q " + c.line() + " --quiet -v --verbose=false"
		if c.has("force") {
			line += " -f -D other --output out"
		}
		testenv.Equal(s, line, s.succeed(line).stderr, "")
	})
}
