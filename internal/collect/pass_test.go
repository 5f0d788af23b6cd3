package collect

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestALogWhoseWeightWouldWrapIsRefused(t *testing.T) {
	heavy := synth.Sample{Mode: synth.User, PID: 7, PC: 0x10, Period: 1 << 63}
	log := synth.NewPerf().Take(heavy).Take(heavy).Bytes()
	for name, options := range map[string]Options{"kept": {}, "no stacks": {NoStacks: true}, "filtered": {Filter: Filter{Selection: profile.Selection{CPUs: []int32{3}}}}} {
		options.Stdin = bytes.NewReader(log)
		_, err := Logs(t.Context(), []string{"-"}, options)
		testenv.Equal(t, name, errors.Is(err, profile.ErrTooHeavy), true)
	}
}

func TestMappingsAreLimitedAfterAnExecByAnotherThread(t *testing.T) {
	const comm, isExec = 3, 0x2000
	log := synth.NewPerf().Exec(5, "old").Record(comm, synth.User|isExec, 5, []byte("\x05\x00\x00\x00\x06\x00\x00\x00new\x00\x00\x00\x00\x00"))
	for i := range uint64(3) {
		log.Map(5, i<<12, 1<<12, "/lib")
	}
	options := Options{Stdin: bytes.NewReader(log.Sample(5, 0x10).Bytes())}
	options.Limits[limit.Mappings] = 2
	_, err := Logs(t.Context(), []string{"-"}, options)
	testenv.Contains(t, fmt.Sprint(err), "mappings")
}
