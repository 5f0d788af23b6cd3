// Command bench records its own inputs, runs mkgmon beside perf on each,
// and prints the tables of docs/performance.md. Run it from
// the top of the source tree, on an idle machine.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

type bench struct {
	dir, stretcher string
	rounds         int
}

func main() {
	var b bench
	flag.StringVar(&b.dir, "dir", filepath.Join(os.TempDir(), "mkgmon-bench"), "where the inputs are made and kept; they take 6 GB, and those that are there are used")
	flag.StringVar(&b.stretcher, "stretch", "../shared/tools/stretch-log", "the program that repeats a log")
	flag.IntVar(&b.rounds, "rounds", 7, "how often each quick command runs")
	only := flag.String("only", "", "run only the cases whose titles match this regular expression")
	flag.Parse()
	log.SetFlags(0)
	if err := b.run(*only); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(only string) (err error) {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	for _, path := range []*string{&b.dir, &b.stretcher} {
		*path, err = filepath.Abs(*path)
		if err != nil {
			return err
		}
	}
	if err := b.shell(`mkdir -p "$DIR"; CGO_ENABLED=0 go build -o "$DIR" ./cmd/mkgmon; cp testdata/programs/* "$DIR"`); err != nil {
		return err
	}
	if err := os.Chdir(b.dir); err != nil {
		return err
	}
	if err := b.shell("rm -rf " + profilesDir + "; mkdir -p " + profilesDir + " " + emptyDir); err != nil {
		return err
	}
	for _, c := range b.cases() {
		if !wanted.MatchString(c.title) {
			continue
		}
		fmt.Printf("\n### %s\n\n", c.title)
		if err := c.run(); err != nil {
			return fmt.Errorf("%s: %w", c.title, err)
		}
	}
	return nil
}

func (b *bench) command(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-euc", script)
	cmd.Env = append(os.Environ(), "DIR="+b.dir, "PATH="+b.dir+":"+os.Getenv("PATH"), "DEBUGINFOD_URLS=")
	return cmd
}

func (b *bench) shell(script string) error {
	if out, err := b.command(script).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return nil
}

const (
	convertTo  = "mkgmon convert -q --buildid-dir $DIR/.debug -o out "
	perfReport = "perf --buildid-dir $DIR/.debug report -i LOG --stdio "
)

var (
	convert   = contender{"convert", convertTo + "LOG"}
	noStacks  = contender{"convert --no-stacks", convertTo + "--no-stacks LOG"}
	perfFlat  = contender{"perf report, flat", perfReport + "-n --no-children -g none --sort dso,sym"}
	perfGraph = contender{"perf report, call graph", perfReport + "--no-inline"}
	plainRead = contender{"plain read", "dd status=none bs=256k if=LOG"}
)

type benchCase struct {
	title string
	run   func() error
}

// cases has a line for each file of cases.
func (b *bench) cases() []benchCase {
	return slices.Concat(
		b.convertCases(),
		b.pageCases(),
		b.reportCases(),
		b.exportCases(),
		b.importCases(),
		b.gprofCases(),
		b.archiveCases(),
	)
}

// on returns a case that describes a log, and compares the contenders on it.
func (b *bench) on(in input, bases int, contenders ...contender) func() error {
	return func() error {
		if err := b.describe(in); err != nil {
			return err
		}
		return b.compare(in.name, bases, contenders...)
	}
}

// describe counts a log's samples and stacks.
func (b *bench) describe(in input) error {
	size, err := sizeOf(in)
	if err != nil {
		return err
	}
	path, err := b.profileOf(in).path()
	if err != nil {
		return err
	}
	dir, err := profdir.Open(path)
	if err != nil {
		return err
	}
	e := dir.Profile.Events[0]
	fmt.Printf("%s, %s samples, %s distinct stacks.\n\n",
		humanize.Bytes(uint64(size)), humanize.Comma(int64(e.Kept().Samples)), humanize.Comma(int64(e.StackCount)))
	return nil
}
