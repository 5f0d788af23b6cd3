package main

import (
	"fmt"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/report"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

func (b *bench) gprofCases() []benchCase {
	return []benchCase{
		{"gprof on the whole of the large build", b.compareGprof},
		{"What gprof's files for the whole program add to convert", b.programShare},
	}
}

func (b *bench) compareGprof() error {
	profile, err := b.profileOf(b.largeLog()).path()
	if err != nil {
		return err
	}
	var contenders []contender
	for _, command := range []string{"gprof -p", "gprof -q", "gprof -l -p"} {
		contenders = append(contenders, contender{command, command + " LOG/cpu-clock/program.sym LOG/cpu-clock/gmon.out"})
	}
	return b.compare(profile, 0, append(contenders, contender{"export --format gprof", "mkgmon export -q --format gprof -o out LOG"})...)
}

// programShare profiles convert itself, since no flag leaves those files out.
func (b *bench) programShare() error {
	log, err := b.largeLog().path()
	if err != nil {
		return err
	}
	const own = profilesDir + "/convert"
	err = b.shell(fmt.Sprintf("rm -rf out; %s -F 2000 -g -- sh -c 'for i in $(seq %d); do %s -f %s; done'; mkgmon convert -q --comm mkgmon -o %s new.data",
		record, b.rounds, convertTo, log, own))
	if err != nil {
		return err
	}
	dir, err := profdir.Open(own)
	if err != nil {
		return err
	}
	sections, err := report.Code(dir.Profile, dir.Profile.Events, report.Options{By: report.ByFunction})
	if err != nil {
		return err
	}
	for _, row := range sections[0].Rows {
		if strings.HasSuffix(row.Function, "profdir.Dir.writePrograms") {
			fmt.Printf("They add %.1f%% to its CPU time.\n", 100*float64(row.TotalSamples)/float64(sections[0].Whole.Samples-row.TotalSamples))
			return nil
		}
	}
	return fmt.Errorf("%s has no sample in writePrograms", own)
}
