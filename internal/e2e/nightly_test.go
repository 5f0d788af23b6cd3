package e2e

import (
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// nightly returns the words that run contrib/nightly.sh on the archive "nights".
func (d desk) nightly() string {
	d.record("true") // which ends the test where perf may not record
	return "HOME=$DESK HOST_LABEL=ci " + testenv.Root() + "/contrib/nightly.sh nights "
}

func TestTheNightlyScriptTouchesOnlyItsOwnSeries(t *testing.T) {
	d := newDesk(t)
	d.sh(`gcc -O2 -o app $SRC/work.c
		mkgmon convert -q --search $DEMO -o run $DEMO/perf.data
		for hour in 01 02; do
			mkgmon archive add -a nights --date 2026-03-02T$hour:00Z run
			mkgmon archive add -a nights --date 2026-03-02T$hour:00Z --label host=ci --label service=database run
		done`, "gcc")
	d.sh("SITE=site " + d.nightly() + "./app")
	testenv.Contains(t, d.read("site/index.html"), ">host=ci<")
	testenv.Equal(t, "entries", len(d.tree("nights/entries")), 5)
	testenv.Equal(t, "the other service is on the page", strings.Contains(d.read("nights.html"), "service=database"), false)
}

func TestTheNightlyScriptTakesNoFailureForARegression(t *testing.T) {
	d := newDesk(t)
	nightly := d.nightly()
	for workload, want := range map[string]string{"sh -c 'exit 3'": "status 3", "./absent": "No such file"} {
		_, messages := d.exits(1, nightly+workload)
		testenv.Contains(t, messages, want, "nothing was archived")
	}
	d.sh("[ ! -e nights ]")
}
