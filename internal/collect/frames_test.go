package collect

import (
	"bytes"
	"testing"

	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAFreeBSDThreadAnswersToItsOwnNameAndItsProcesss(t *testing.T) {
	log := synth.NewPMC(pmcrecord.Format{Major: 10, WordSize: 8}).Process(0, "kernel")
	for i, name := range []string{"net_queue_0", "disk_writer", "kernel"} {
		log.Thread(0, 100000+i, name).Take(synth.PMCSample{TID: 100000 + i, Slots: []uint64{1}})
	}
	convert := func(comms ...string) *profile.Profile {
		result, err := Logs(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(log.Bytes()), Filter: Filter{Selection: profile.Selection{Comms: comms}}})
		testenv.Check(t, err)
		return result.Profile
	}
	p := convert()
	var comms []string
	testenv.Check(t, p.Events[0].EachStack(func(s profile.Stack) { comms = append(comms, p.Comms[s.Comm]) }))
	testenv.Equal(t, "stacks", comms, []string{"kernel", "kernel{disk_writer}", "kernel{net_queue_0}"})
	testenv.Equal(t, "a thread", p.Timeline.Threads[0], profile.Thread{TID: 100000, Name: "net_queue_0", Process: "kernel"})
	for comm, want := range map[string]uint64{"kernel": 3, "net_queue_0": 1, "kernel{disk_writer}": 1, "net": 0} {
		testenv.Equal(t, comm, convert(comm).Events[0].Kept().Samples, want)
	}
}
