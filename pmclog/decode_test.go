package pmclog_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/pmclog"
	"github.com/mkgmon/mkgmon/process"
)

var amd64 = pmcrecord.Format{Major: 10, WordSize: 8}

const kernelStart = 0xffffffff80200000

// A replayed log has, for each sample, its image and the name of its thread.
type replayed struct {
	*process.Recording
	samples         []process.Event
	images, threads []string
	sought          []image.Identity
}

func replay(t *testing.T, log []byte) (got replayed) {
	t.Helper()
	locate := func(identity image.Identity) string {
		got.sought = append(got.sought, identity)
		return ""
	}
	r, err := pmclog.NewReader(bytes.NewReader(log), int64(len(log)), pmclog.Options{Locate: locate})
	testenv.Check(t, err)
	defer r.Close()
	table := process.NewTable()
	for {
		var e process.Event
		err := r.Next(&e)
		if errors.Is(err, io.EOF) {
			got.Recording = r.Recording()
			return got
		}
		testenv.Check(t, err)
		table.Apply(&e)
		if e.Kind == process.Sample {
			got.add(e, table)
		}
	}
}

func (r *replayed) add(e process.Event, table *process.Table) {
	space, name := table.Thread(e.PID, e.TID)
	if e.Mode == process.Kernel {
		space = table.Kernel()
	}
	path := ""
	if region := space.Find(e.PC); region != nil {
		path = table.Images().Identity(region.Image).Path
	}
	e.KernelChain, e.UserChain = slices.Clone(e.KernelChain), slices.Clone(e.UserChain)
	r.samples, r.images, r.threads = append(r.samples, e), append(r.images, path), append(r.threads, table.Names().String(name))
}

func TestThreadsHaveTheirOwnNamesUntilAnExec(t *testing.T) {
	in := func(tid int) synth.PMCSample {
		return synth.PMCSample{PID: 7, TID: tid, IsUser: true, Slots: []uint64{0x1010}}
	}
	got := replay(t, synth.NewPMC(amd64).Process(7, "app").Map(7, 0x1000, "/bin/app").
		Thread(7, 100001, "worker").Take(in(100001)).Take(in(100002)).
		Thread(7, 100001, "renamed").Take(in(100001)).
		Exec(7, synth.Exec{Path: "/bin/next"}).Take(in(100001)).Bytes())
	testenv.Equal(t, "threads", got.threads, []string{"worker", "app", "renamed", "next"})
	testenv.Equal(t, "images", got.images, []string{"/bin/app", "/bin/app", "/bin/app", "/bin/next"})
}

func TestTheWrapperSaysWhichKernelRan(t *testing.T) {
	log := synth.NewPMC(amd64).Map(-1, kernelStart, "/boot/kernel/kernel").Map(-1, kernelStart+1<<24, "/boot/kernel/hwpmc.ko")
	for logged, want := range map[string]string{"0123ABcd": "0123abcd", "": "", "not hex": ""} {
		got := replay(t, log.Wrapped("16.0-CURRENT", logged))
		testenv.Equal(t, "IDs of the kernel and its module", []string{got.sought[0].BuildID, got.sought[1].BuildID}, []string{want, ""})
		testenv.Equal(t, "release", got.Release, "16.0-CURRENT")
	}
}

const ibsOpValid = 1 << 18

func ibsOp(control, address, data uint64, chain ...uint64) synth.PMCSample {
	const parts = 3 | 8<<8 | 1<<16
	return synth.PMCSample{Multipart: true, Slots: append([]uint64{parts, control, address, data, 0, 0, 0, 0, 0}, chain...)}
}

func TestIBSSamplesGoToTheTaggedInstruction(t *testing.T) {
	const tagged, interrupted, caller, inUser = kernelStart + 1, kernelStart + 2, kernelStart + 3, 0x1010
	const fetchParts, fetchValid, addressInvalid = 2 | 4<<8 | 1<<16, 1 << 49, 1 << 38
	fetch := synth.PMCSample{Multipart: true, Slots: []uint64{fetchParts, fetchValid, 0, tagged, 0, interrupted}}
	afterReturn := ibsOp(ibsOpValid, tagged, 0, inUser)
	afterReturn.IsUser = true

	type place struct {
		Mode         process.Mode
		PC           uint64
		Kernel, User []uint64
	}
	for name, c := range map[string]struct {
		sample synth.PMCSample
		want   place
	}{
		"op":                {ibsOp(ibsOpValid, tagged, 0, interrupted, caller), place{process.Kernel, tagged, []uint64{interrupted, caller}, nil}},
		"fetch":             {fetch, place{process.Kernel, tagged, []uint64{interrupted}, nil}},
		"no chain":          {ibsOp(ibsOpValid, tagged, 0), place{process.Kernel, tagged, nil, nil}},
		"not valid":         {ibsOp(0, tagged, 0, interrupted), place{process.Kernel, interrupted, []uint64{interrupted}, nil}},
		"address not valid": {ibsOp(ibsOpValid, tagged, addressInvalid, interrupted), place{process.Kernel, interrupted, []uint64{interrupted}, nil}},
		"before a trap":     {ibsOp(ibsOpValid, inUser, 0, interrupted, inUser+2), place{process.User, inUser, nil, []uint64{inUser + 2}}},
		"before a return":   {afterReturn, place{process.Kernel, tagged, nil, []uint64{inUser}}},
	} {
		e := replay(t, synth.NewPMC(amd64).Take(c.sample).Bytes()).samples[0]
		testenv.Equal(t, name, place{e.Mode, e.PC, e.KernelChain, e.UserChain}, c.want)
	}
}

func TestAChainOfTheKernelsDefaultDepthIsCut(t *testing.T) {
	for depth, want := range map[int]bool{1: false, 126: false, 127: true, 128: true, 129: false} {
		got := replay(t, synth.NewPMC(amd64).Sample(7, slices.Repeat([]uint64{0x1010}, depth)...).Bytes())
		testenv.Equal(t, fmt.Sprint("cut at ", depth), got.samples[0].ChainCut, want)
	}
}
