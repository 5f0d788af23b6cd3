package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAGmonOutKeepsItsCallsAndTakesNoOtherProgram(t *testing.T) {
	d := newDesk(t)
	d.write("a.c", []byte("void leaf(void) {}\nvoid two(void) { leaf(); leaf(); }\nint main(void) { for (int i = 0; i < 617; i++) two(); leaf(); }"))
	d.sh("gcc -pg a.c -o app; ./app; gcc -pg -O1 -fno-inline a.c -o other; mkgmon convert --program app -o p gmon.out", "gcc", "gprof")
	testenv.Contains(t, d.sh("mkgmon report --format tsv --callers leaf p | awk '{print $3, $NF}'"), "two 1234\nmain 1\n")
	testenv.Contains(t, d.sh("mkgmon report --format tsv --callees main p | awk '{print $3, $NF}'"), "two 617\nleaf 1\n")
	testenv.Contains(t, d.sh("gprof -b p/cpu/program.sym p/cpu/gmon.out"), "1234/1235")
	_, messages := d.exits(0, "mkgmon report --program other --tree gmon.out")
	testenv.Contains(t, messages, "no names", "no stacks")
	d.sh("mkdir old new; mv app old; cp gmon.out old; mv other new/app; cd new; ./app")
	_, messages = d.exits(0, "mkgmon convert --program app -o q new/gmon.out; mkgmon report --program app old/gmon.out")
	testenv.Equal(t, "a build lacks its names", strings.Contains(messages, "no names"), false)
	d.fails(1, "mkgmon report --program app gmon.out", "--program app: no such file")
	_, messages = d.exits(0, "mkgmon convert -q -o bare gmon.out 2>/dev/null; mkgmon symbolize --program old/app bare")
	testenv.Contains(t, messages, "read the file again with --program")
	d.fails(1, "mkgmon report --program a.c gmon.out", "not an ELF file")
}

func TestOurExportsReadBack(t *testing.T) {
	d := newDesk(t)
	d.sh("gcc -O2 -g -fno-omit-frame-pointer -o app $SRC/work.c", "gcc")
	d.record("-g ./app")
	want := d.sh("mkgmon export --format folded perf.data")
	for _, format := range []string{"folded", "pprof"} {
		testenv.Equal(t, format, d.sh("mkgmon export --format "+format+" perf.data | mkgmon export --format folded -"), want)
	}
}

func TestTimesWithoutCountsAreJudgedByRepeats(t *testing.T) {
	d := newDesk(t)
	for run := range 6 {
		var text strings.Builder
		for f := range 10 {
			fmt.Fprintf(&text, "main;f%d %d\n", f, 1e9+(run*7+f*3)%5*1e7+run/3*(f/9)*3e9)
		}
		d.write(fmt.Sprintf("inbox/host/%d.txt", run), []byte(text.String()))
		d.sh(fmt.Sprintf("touch -d 2024-03-0%d inbox/host/%d.txt", run+1, run))
	}
	d.sh("mkgmon archive ingest -a nights inbox")
	verdict, messages := d.exits(0, "mkgmon diff --fail-over 10 --format json nights@2024-03-01 nights@2024-03-06")
	testenv.Contains(t, verdict+messages, `"verdict":"undecided"`, "no counts of samples")
	d.fails(3, "mkgmon diff -q --fail-over 10 nights@..2024-03-03 nights@2024-03-04..", "f9")
}
