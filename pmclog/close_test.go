package pmclog_test

import (
	"bytes"
	"errors"
	"io/fs"
	"testing"

	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/pmclog"
	"github.com/mkgmon/mkgmon/process"
)

func TestNoEventComesAfterClose(t *testing.T) {
	log := synth.NewPMC(pmcrecord.Format{Major: 10, WordSize: 8}).Allocate(synth.PMCCounter, 0x6a).KernelSample(0, 1).KernelSample(0, 2).Bytes()
	r, err := pmclog.NewReader(bytes.NewReader(log), int64(len(log)), pmclog.Options{})
	testenv.Check(t, err)
	var e process.Event
	testenv.Check(t, r.Next(&e))
	testenv.Check(t, r.Close())
	testenv.Equal(t, "closed", errors.Is(r.Next(&e), fs.ErrClosed), true)
}
