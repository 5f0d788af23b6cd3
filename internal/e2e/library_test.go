package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestTheManualsProgramBuildsInAModuleOfItsOwn(t *testing.T) {
	d := newDesk(t)
	program := regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(testenv.ReadFile(t, testenv.Root(), "docs/library.md"))[1]
	d.write("main.go", program)
	d.write("go.sum", testenv.ReadFile(t, testenv.Root(), "go.sum"))
	d.sh("go mod init example.invalid/hottest; go mod edit -require github.com/mkgmon/mkgmon@v0.0.0 -replace github.com/mkgmon/mkgmon=" + testenv.Root())
	stdout, stderr := d.exits(0, "cp $DEMO/{demo,perf.data} .; go build -mod=mod "+unoptimised+" -o hottest 2>build.log || { cat build.log >&2; exit 1; }; ./hottest perf.data")
	first, _, _ := strings.Cut(stdout, "\n")
	testenv.Equal(t, "the first line", strings.Fields(first), []string{"cpu-clock:u", "256", "insertion_sort"})
	testenv.Equal(t, "what the library printed", stderr, "")
}
