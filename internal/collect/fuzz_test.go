package collect

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"

	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/render/dump"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// FuzzLogs takes a log of either kind all the way to a profile directory and back.
func FuzzLogs(f *testing.F) {
	demo := testenv.Testdata("demo")
	log := synth.NewPerf(synth.CPUClock, synth.Event{Name: "cycles", BranchType: 1, RegMask: 0x1c0}).
		MapKernel(kernelStart, 1<<20, "").Add(synth.Mapping{PID: -1, Start: 1 << 63, Len: 0x1000, Path: "/m.ko"}).
		Exec(7, "app").Map(7, 0x201000, 0x1000, "/demo").Map(7, 0x9000, 0x1000, "//anon").Fork(7, 8).
		Sample(8, 0x201400, 0x9010, 0x201500).KernelSample(7, kernelStart+8, 1<<63+4).
		Take(synth.Sample{
			Event: 1, Mode: synth.User, PID: 7, PC: 0x201400, Period: 9, Branches: [][2]uint64{{0x201400, 0x201410}},
			Regs: []uint64{0x108, 0x100, 0x201400}, Stack: make([]byte, 32),
		})
	f.Add(log.Bytes(), false)
	f.Add(log.Pipe(), true)
	for _, major := range []int{1, 3, 9, 10} {
		f.Add(synth.NewPMC(pmcrecord.Format{Major: major, WordSize: 8}).Map(-1, kernelStart, "kernel").
			Exec(7, synth.Exec{Path: "/demo"}).Map(7, 1<<32, "/demo").Sample(7, 0x201400, 0x201500).KernelSample(7, kernelStart+8, 0x201400).Bytes(), false)
	}

	f.Fuzz(func(t *testing.T, log []byte, countSamples bool) {
		if file, err := logfile.Open(t.Context(), "-", logfile.Options{Stdin: bytes.NewReader(log)}); err == nil {
			_, _ = dump.Log(t.Context(), io.Discard, file, dump.Options{JSON: countSamples}), file.Close()
		}
		result, err := Logs(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(log), Locate: locate.Options{Sysroot: demo}})
		if err != nil {
			return
		}
		path := filepath.Join(t.TempDir(), "out")
		dir := profdir.Dir{Profile: result.Profile, Options: profdir.Options{CountSamples: countSamples}}
		_, err = profdir.Target{Path: path}.Write(t.Context(), dir)
		testenv.Check(t, err)
		back, err := profdir.Open(path)
		testenv.Check(t, err)
		for _, e := range back.Manifest().Events {
			accounted := e.Mapped()
			for _, n := range e.Unattributed {
				accounted += n
			}
			testenv.Equal(t, "samples that are accounted for", accounted, e.Samples)
		}
	})
}

const kernelStart = 0xffffffff81000000
