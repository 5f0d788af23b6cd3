package e2e

import (
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// onBoard returns the arguments that name a log of an emulated machine, such as armhf/fp, and its files.
func onBoard(t *testing.T, log string) string {
	arch, _, _ := strings.Cut(log, "/")
	return strings.ReplaceAll("--sysroot @/"+arch+"/root --kallsyms @/"+arch+"/kallsyms @/"+log+".data.zst", "@", testenv.Shared(t, "corpus", "boards"))
}

func TestABoardsStacksAreThoseOfItsSource(t *testing.T) {
	for log, also := range map[string]string{
		"armhf/fp": ";__ret_fast_syscall;", "armhf/dwarf": "", "armhf/exidx": "", "arm64/compat-dwarf": "", "i386/dwarf": "",
		"i386/system": ";start_kernel;", "s390x/dwarf": ";stubs;filter_tiny@plt ", "ppc64el/fp": "", "ppc64el/dwarf": "",
	} {
		t.Run(log, func(t *testing.T) {
			folded := newDesk(t).sh("mkgmon export --format folded " + onBoard(t, log))
			testenv.Contains(t, folded, also, ";main;left;leaf ", ";worker;filter_each;visit;leaf ", ";main"+strings.Repeat(";descend", 6)+";leaf ")
			testenv.Equal(t, "leaf calls itself, or main calls it", strings.Contains(folded, ";leaf;leaf ") || strings.Contains(folded, ";main;leaf "), false)
		})
	}
}

func TestThumbChainsGetAWarningAndThumbCodeItsCosts(t *testing.T) {
	d := newDesk(t)
	listing, stderr := d.exits(0, "mkgmon annotate --asm "+onBoard(t, "armhf/thumb-fp")+" stubs")
	testenv.Contains(t, stderr, "not in Thumb code; record with --call-graph dwarf")
	testenv.Contains(t, listing, ".short 0x", " <filter_tiny@plt>")
}

func TestReportSaysWhyCodeHasNoNames(t *testing.T) {
	d := newDesk(t)
	d.write("bare.data", synth.NewPerf().Sample(7, 0x1010).Bytes())
	d.write("called.data", synth.NewPerf().Map(7, 0x1000, 0x1000, "/gone/lib").Map(7, 0x2000, 0x1000, "/gone/app").Sample(7, 0x1010, 0x2010).Bytes())
	for log, want := range map[string]string{"bare.data": "no mapping for any sample", "called.data": "/gone/app (only a caller)"} {
		_, stderr := d.exits(0, "mkgmon report "+log)
		testenv.Contains(t, stderr, want)
	}
}
