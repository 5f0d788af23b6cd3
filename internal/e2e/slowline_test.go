package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

const slowLine = `volatile unsigned long sink;
void unsampled(void) { sink = 0xdead; }
__attribute__((noinline)) void handle(void) {
	for (int i = 0; i < 200000; i++) sink += i; // parse
	for (int i = 0; i < COUNT; i++) sink ^= i; // check
}
int main(void) { for (int i = 0; i < 100; i++) handle(); }
`

func TestTwoCommandsLeadFromARedTrendToTheLine(t *testing.T) {
	d := newDesk(t)
	for _, build := range []struct{ header, count, days string }{{"", "200000", "1 2 3 4 5 6"}, {"// moved\n// down\n", "3000000", "7 8"}} {
		d.write("a.c", []byte(build.header+strings.Replace(slowLine, "COUNT", build.count, 1)))
		d.sh("gcc -O1 -g -o app a.c", "gcc")
		d.record("./app")
		d.sh("for day in " + build.days + "; do mkgmon archive add -a nights --date 2026-03-0$day --keep code,source perf.data; done; rm -rf a.c app perf.data .debug")
	}
	verdict, _ := d.exits(3, "mkgmon archive trend -a nights --fail-over 10")
	testenv.Contains(t, verdict, "of the rise is on line a.c:7.")
	explain := regexp.MustCompile(`mkgmon annotate .*`).FindString(verdict)
	marked := regexp.MustCompile(`(?m)^>.*`).FindString(d.sh(explain))
	testenv.Contains(t, marked, "a.c:5", "a.c:7", "i < 3000000")

	withFlags := func(flags string) string { return strings.Replace(explain, "annotate", "annotate "+flags, 1) }
	testenv.Contains(t, d.sh(withFlags("--asm")), "OLD CODE", "xor")
	testenv.Contains(t, d.sh("mkgmon archive list -a nights"), "code, source")
	d.sh("mkgmon archive extract -a nights --since 2026-03-08 -o out; grep -rq '// check' out/data; ! grep -rq 0xdead out/data")
	d.sh(withFlags("--format html -o lines.html"))
	d.browse("lines.html").Says(".rose", "i < 200000", "i < 3000000")
}
