package e2e

import (
	"fmt"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// turns gives each of three functions some microseconds of CPU time by turns, so
// that a busy machine records the same counts. The argument is that of the second.
const turns = `
#include <stdlib.h>
#include <time.h>
#define SPIN(name) __attribute__((noinline)) void name(long us) { \
	for (clock_t end = clock() + us; clock() < end;) for (volatile int i = 0; i < 20000; i++) {} }
SPIN(first) SPIN(second) SPIN(third)
int main(int argc, char **argv) { first(40000); second(atol(argv[1])); third(40000); }
`

func TestTheGateNamesARealRegressionAndItsCommits(t *testing.T) {
	d := newDesk(t)
	d.write("turns.c", []byte(turns))
	// The third night is a rebuild under another name.
	d.sh("gcc -O1 -fno-omit-frame-pointer turns.c -o app-1.0; gcc -O1 -fno-omit-frame-pointer -falign-functions=256 turns.c -o app-1.1", "gcc")
	for night := 1; night <= 12; night++ {
		d.record(fmt.Sprintf("-F 3999 -g ./app-1.%d %d", min(night/3, 1), 40000+60000*(night/9)))
		d.sh(fmt.Sprintf("mkgmon archive add -a nights --date 2026-03-%02d --commit c%[1]d perf.data", night))
	}
	d.sh("rm -r app-* .debug")
	text, _ := d.exits(3, "mkgmon archive trend -a nights --fail-over 10")
	testenv.Contains(t, text, "second went from", "since 2026-03-09", "last good commit is c8, and the first bad one c9")
	d.fails(3, "mkgmon diff -q --fail-over 20 nights@c8 nights@c9", "second (")
	d.sh("mkgmon diff --fail-over 20 nights@c2 nights@c3")
}
