package collect

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"
	"unsafe"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAProfileDoesNotKeepItsDraftAlive(t *testing.T) {
	const text, locations = 0xffffffff81000000, 300_000
	log, dir := synth.NewPerf().MapKernel(text, 1<<20, ""), t.TempDir()
	for i := range uint64(locations) {
		log.KernelSample(7, text+i)
	}
	places := locate.Options{Sysroot: dir, Kallsyms: testenv.WriteFile(t, dir, "kallsyms", []byte("ffffffff81000000 T _text\n"))}
	result, err := Logs(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(log.Bytes()), Locate: places})
	testenv.Check(t, err)
	loader := result.Profile.Images[0].Symbols
	with := liveBytes()
	runtime.KeepAlive(loader)
	if kept := with - liveBytes(); kept > locations*int64(unsafe.Sizeof(profile.Location{}))/2 {
		t.Errorf("an image's table keeps %d bytes alive", kept)
	}
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A kallsyms is read before the sort ends, or during the merge if the stacks have spilled.
func TestTheKernelHasItsNamesAndStatusInAnyBudget(t *testing.T) {
	const text = 0xffffffff81000000
	log := synth.NewPerf().MapKernel(text, 1<<20, "")
	for i := range uint64(20_000) {
		log.KernelSample(7, text+0x10, text+0x100+i)
	}
	for kallsyms, want := range map[string]string{
		"ffffffff81000000 T _text\nffffffff81000010 T idle\nffffffff81000020 T main\n": "idle unverified, 0 warnings",
		"0000000000000000 T _text\n": "[unknown] missing, 1 warnings",
	} {
		dir := t.TempDir()
		places := locate.Options{Sysroot: dir, Kallsyms: testenv.WriteFile(t, dir, "kallsyms", []byte(kallsyms))}
		for _, budget := range []int64{0, 1} {
			result, err := Logs(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(log.Bytes()), StackBudget: budget, Locate: places})
			testenv.Check(t, err)
			leaf := result.Profile.Locations[result.Profile.Events[0].Self[0].Location]
			got := fmt.Sprintf("%s %s, %d warnings", leaf.Func.Name, leaf.Image.Status, len(result.Notes[0].Warnings))
			testenv.Equal(t, fmt.Sprint("in a budget of ", budget), got, want)
		}
	}
}
