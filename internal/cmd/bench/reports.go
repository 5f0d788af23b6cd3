package main

import (
	"fmt"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/report"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

// reportCases put each question to the large log's profile, and to perf on the log.
func (b *bench) reportCases() []benchCase {
	const (
		flat = perfReport + "-n --no-children -g none "
		// These are hot in any build of the Go tree.
		comm, function = "compile", "runtime.mallocgc"
	)
	questions := []struct{ title, ours, theirs string }{
		{"by function", "report PROFILE", flat + "--sort dso,sym"},
		{"by thread", "report --by thread PROFILE", flat + "--sort pid"},
		{"by address", "report --by address PROFILE", flat + "--sort dso,sym,addr"},
		{"of half the time", "report --time 25%..75% PROFILE", flat + "--sort dso,sym --time 25%-75%"},
		{"of a hundredth of the time", "report --time 50%..51% PROFILE", flat + "--sort dso,sym --time 50%-51%"},
		{"of one thread", "report --tid THREAD PROFILE", flat + "--sort dso,sym --tid THREAD"},
		{"of one comm", "report --comm " + comm + " PROFILE", flat + "--sort dso,sym --comms " + comm},
		{"by total", "report --sort total PROFILE", perfReport + "--children -g none --no-inline --sort dso,sym"},
		{"as a tree", "report --tree PROFILE", perfReport + "--no-inline --no-children -g graph,1,caller --sort comm"},
		{"of a function's instructions", "annotate --asm --buildid-dir $DIR/.debug --image " + comm + " PROFILE " + function,
			"perf --buildid-dir $DIR/.debug annotate -i LOG --stdio --dsos " + comm + " " + function},
	}
	var cases []benchCase
	for _, q := range questions {
		cases = append(cases, benchCase{"Report " + q.title, func() error { return b.compareReport(q.ours, q.theirs) }})
	}
	return append(cases, benchCase{"Report with metrics", b.compareMetrics})
}

// compareMetrics has two clocks stand in for hardware counters, which a virtual machine may lack.
func (b *bench) compareMetrics() error {
	log := b.scripted("two-events.data", record+"-e task-clock -F 1999 -g -- "+largeBuild)
	profile, err := b.profileOf(log).path()
	if err != nil {
		return err
	}
	return b.compare(log.name, 1, contender{"report", "mkgmon report " + profile}, contender{"--metrics", "mkgmon report --metric x=task-clock/cpu-clock " + profile})
}

func (b *bench) compareReport(ours, theirs string) error {
	log := b.largeLog()
	profile, err := b.profileOf(log).path()
	if err != nil {
		return err
	}
	if strings.Contains(ours, "THREAD") {
		tid, err := busiestThread(profile)
		if err != nil {
			return err
		}
		ours, theirs = strings.Replace(ours, "THREAD", tid, 1), strings.Replace(theirs, "THREAD", tid, 1)
	}
	name := strings.Fields(ours)[0]
	return b.compare(log.name, 1, contender{"perf " + name, theirs}, contender{name, "mkgmon " + strings.Replace(ours, "PROFILE", profile, 1)})
}

func busiestThread(path string) (string, error) {
	dir, err := profdir.Open(path)
	if err != nil {
		return "", err
	}
	sections, err := report.Tasks(dir.Profile, dir.Profile.Events, report.Options{By: report.ByThread})
	if err != nil {
		return "", err
	}
	return fmt.Sprint(sections[0].Rows[0].TID), nil
}

// exportCases write the large log's profile in each format for other tools.
func (b *bench) exportCases() []benchCase {
	return []benchCase{{"Exports", b.compareExports}}
}

func (b *bench) compareExports() error {
	log := b.largeLog()
	profile, err := b.profileOf(log).path()
	if err != nil {
		return err
	}
	contenders := []contender{perfFlat}
	for _, format := range []string{"pprof", "pprof --no-timeline", "folded", "callgrind", "callgraph", "firefox"} {
		contenders = append(contenders, contender{format, "mkgmon export --format " + format + " " + profile})
	}
	quick := *b
	quick.rounds = min(b.rounds, 3) // each takes seconds
	return quick.compare(log.name, 1, contenders...)
}
