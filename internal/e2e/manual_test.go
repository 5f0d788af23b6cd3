package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// checkedElsewhere are the commands of the manual that run the tests themselves,
// take many minutes, need hardware counters, or have a test of their own.
var checkedElsewhere = regexp.MustCompile(`(?m)^(go test|scripts/release|go run ./internal/cmd/bench|perf record -e .\{cycles).*`)

// setStage makes the files that the manual's examples speak of, beside the source tree.
func (d desk) setStage() {
	d.sh("ln -s "+testenv.Root()+"/{cmd,contrib,testdata} .; gcc -O2 -g -fno-omit-frame-pointer -o app $SRC/work.c", "gcc", "gprof", "zstd", "callgrind_annotate")
	d.record("-g ./app")
	d.write("pmc.log", synth.NewPMC(pmcrecord.Format{Major: 10, WordSize: 8}).Exec(7, synth.Exec{Path: "/bin/app"}).Sample(7, 0x1000).Bytes())
	d.sh(`mkdir builds web1 bsd-root; cp app builds; touch perf-1.map; cp perf.data monday.data; cp perf.data tuesday.data; mkgmon convert perf.data
		for name in monday tuesday web1 web2; do cp -r mkgmon.out $name.out; done`)
}

// checkLinks wants the file of each link, and a heading there for its fragment.
func checkLinks(t *testing.T, page, text string) {
	for _, link := range regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
		file := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
		target, err := os.ReadFile(file)
		if err != nil || link[2] != "" && !slices.Contains(anchors(string(target)), link[2]) {
			t.Errorf("%s: the link %s leads nowhere", filepath.Base(page), link[0])
		}
	}
}

// anchors returns the fragment of each heading.
func anchors(text string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}

// shellBlock matches a block of commands and, if a block of output follows at once, its first line.
var shellBlock = regexp.MustCompile("```sh\n((?s).*?)```(?:\n\n```text\n(.*))?")

// checkOutput wants the start of a line that the manual shows. It stops at the
// first number or gap, since each recording has other figures.
func checkOutput(t *testing.T, output, shown string) {
	if end := regexp.MustCompile(`\d|\.\.\.`).FindStringIndex(shown); end != nil {
		shown = shown[:end[0]]
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	testenv.Contains(t, squeeze(output), squeeze(shown))
}

func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	reference, _ := filepath.Glob(testenv.Root() + "/docs/*.md")
	guides, _ := filepath.Glob(testenv.Root() + "/docs/guides/*.md")
	for _, page := range slices.Concat(guides, reference, []string{testenv.Root() + "/README.md", testenv.Root() + "/CHANGELOG.md"}) {
		text := string(testenv.ReadFile(t, page))
		checkLinks(t, page, text)
		const endOfBlock = "echo END-OF-BLOCK\n"
		blocks := shellBlock.FindAllStringSubmatch(text, -1)
		var script string
		for _, block := range blocks {
			script += strings.ReplaceAll(checkedElsewhere.ReplaceAllString(block[1], ""), "go tool pprof", pprof) + endOfBlock
		}
		if strings.TrimSpace(strings.ReplaceAll(script, endOfBlock, "")) == "" {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			d := newDesk(t)
			d.setStage()
			if strings.Contains(script, "counters.data") {
				d.counted("counters.data", "cycles instructions cache-references cache-misses", map[string][]int{"chase": {90, 30, 30, 20}})
			}
			_, output := d.exits(0, `perf() { HOME=$DESK command perf "$@"; }; go() { if [ "$1 $2" = "run ./cmd/mkgmon" ]; then shift 2; mkgmon "$@"; else command go "$@"; fi; }`+"\nexec >&2\n"+script)
			if slices.Contains(guides, page) {
				outputs := strings.Split(output, "END-OF-BLOCK")
				for i, block := range blocks {
					checkOutput(t, outputs[i], block[2])
				}
			}
		})
	}
}

func TestEveryCommandsHelpHasAnExampleThatRuns(t *testing.T) {
	d := newDesk(t)
	d.setStage()
	d.sh("mkdir -p inbox/web1; cp perf.data app inbox/web1; touch -d yesterday inbox/web1/*")
	commands := []string{""}
	for len(commands) > 0 {
		command := commands[0]
		help := d.sh("mkgmon " + command + " --help")
		commands = slices.Concat(subcommands(command, help), commands[1:])
		examples := regexp.MustCompile(`(?s)Example:\n(.*?)\n\n`).FindStringSubmatch(help)
		if examples == nil {
			t.Fatalf("mkgmon %s --help has no example", command)
		}
		if command == "" || command == " archive extract" {
			d.sh("rm -rf mkgmon.out night.out")
		}
		if command == " archive accept" { // the stage has too few nights for a regression
			_, messages := d.exits(1, examples[1])
			testenv.Contains(t, messages, "no regression stands")
			continue
		}
		d.sh(examples[1])
	}
}

// subcommands returns those that a command's help lists.
func subcommands(command, help string) (all []string) {
	_, list, _ := strings.Cut(help, "COMMANDS:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for _, name := range regexp.MustCompile(`(?m)^ +(\w+) `).FindAllStringSubmatch(list, -1) {
		all = append(all, command+" "+name[1])
	}
	return all
}

func TestTheFirstCommandPrintsAGprofCommandThatWorks(t *testing.T) {
	d := newDesk(t)
	first := regexp.MustCompile("```sh\n(.*)").FindStringSubmatch(string(testenv.ReadFile(t, testenv.Root(), "README.md")))[1]
	_, messages := d.exits(0, "cd "+testenv.Root()+"; "+first+" -o $DESK/out")
	profile := d.sh(regexp.MustCompile(`gprof .*`).FindString(messages), "gprof")
	testenv.Contains(t, profile, "0.26      256     1.00     1.00  insertion_sort", "179/237         load")
}
