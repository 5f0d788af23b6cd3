package e2e

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestWhatIsNoLogGetsOneLineAndNoOutput(t *testing.T) {
	d := newDesk(t)
	d.sh(": >empty; echo hello >text; mkdir folder; cp $DEMO/demo .; head -c 50 $DEMO/perf.data >cut; gzip -c text >text.gz")
	for file, cause := range map[string]string{
		"empty": "empty", "text": "not a perf.data", "text.gz": "not a perf.data", "folder": "a directory", "demo": "ELF", "cut": "header", "absent": "no such file",
	} {
		d.fails(1, "mkgmon convert $DEMO/perf.data "+file, file+": ", cause)
		testenv.Equal(t, "output exists", d.exists("mkgmon.out"), false)
	}
}

func TestWrongUsageIsStatusTwo(t *testing.T) { newDesk(t).fails(2, "mkgmon covnert", `"convert"`) }

func TestStandardOutputByNameIsAppendedTo(t *testing.T) {
	testenv.Contains(t, newDesk(t).sh("echo first >log; mkgmon report -o /dev/stdout $DEMO/perf.data >>log; cat log"), "first\ncpu-clock")
}

func TestADescriptorByNameIsAppendedTo(t *testing.T) {
	testenv.Contains(t, newDesk(t).sh("echo first >log; mkgmon report -o /dev/fd/3 $DEMO/perf.data 3>>log; cat log"), "first\ncpu-clock")
}

func TestASignaturePolicyIsNotIgnored(t *testing.T) {
	newDesk(t).fails(2, "DEBUGINFOD_URLS=ima:enforcing mkgmon convert --debuginfod log", "cannot check signatures")
}

func TestOnlyAProfileIsEverReplaced(t *testing.T) {
	d := newDesk(t)
	d.sh("mkdir mine; echo precious >mine/manifest.json; mkgmon convert -o out $DEMO/perf.data; cp $DEMO/perf.data out")
	d.fails(1, "mkgmon convert -f -o mine $DEMO/perf.data", "never replaced")
	d.fails(1, "mkgmon convert -o out $DEMO/perf.data", "--force")
	d.sh("mkgmon convert -f -o out out/perf.data; cmp out/perf.data $DEMO/perf.data")
	testenv.Equal(t, "the user's file", d.read("mine/manifest.json"), "precious\n")
}

func TestLimitsRefuseQuicklyAndNameTheirFlag(t *testing.T) {
	d := newDesk(t)
	log := synth.NewPerf(synth.CPUClock, synth.PageFaults)
	for i := range 9 {
		log.Fork(7, 8+i).Map(7, uint64(i)<<12, 1<<12, fmt.Sprint("/lib/", i)).Sample(7, uint64(i)<<12)
	}
	d.write("perf.data", log.Bytes())
	for _, flag := range []string{"--max-events", "--max-images", "--max-tasks", "--max-mappings", "--max-addresses"} {
		d.fails(1, "mkgmon convert perf.data "+flag+" 1", flag)
	}

	// A bomb: a pipe-mode log of nothing but records that end a round, without end.
	d.write("head", synth.NewPerf().Pipe())
	d.write("rounds", bytes.Repeat([]byte("D\x00\x00\x00\x00\x00\x08\x00"), 1<<23))
	d.sh("zstd -q head rounds; cat head.zst $(printf 'rounds.zst %.0s' {1..999}) >bomb", "zstd")
	d.fails(1, "ulimit -d 500000 -t 60; mkgmon convert bomb", "--max-expansion")
}

func TestASmallLogNeedsLittleOfAMemoryCap(t *testing.T) {
	d := newDesk(t)
	d.write("perf.data", twoProcesses().Bytes())
	d.sh("ulimit -d 150000; mkgmon convert -q perf.data")
}

func TestSizesInALogAreNotTrusted(t *testing.T) {
	d := newDesk(t)
	sound := twoProcesses().Bytes()
	for at := 8; at+8 <= len(sound); at += 8 {
		damaged := slices.Clone(sound)
		binary.LittleEndian.PutUint64(damaged[at:], 1<<(31+at/8%33)-8)
		d.write(fmt.Sprint("logs/", at), damaged)
	}
	d.sh(`ulimit -d 500000 -t 10; for log in logs/*; do mkgmon convert -q -f --sysroot logs $log || [ $? = 1 ]; done`)
}

func TestPathsInLogsTarballsAndManifestsStayInside(t *testing.T) {
	d := newDesk(t)
	d.sh("mkdir root; cp $DEMO/demo secret; ln -s $PWD/secret root/absolute; ln -s ../secret root/relative")
	for _, recorded := range []string{"/../secret", "/absolute", "/relative"} {
		d.write("perf.data", synth.NewPerf().Map(7, 0x1000, 0x1000, recorded).Sample(7, 0x1400).Bytes())
		d.convert("--sysroot root perf.data")
		testenv.Equal(t, recorded, d.manifest("out").Images[0].Status, "missing")
	}

	d.sh(`mkdir tmp; tar -P -cf climbs.tar --transform 's,^,../../escaped-,' secret; TMPDIR=$PWD/tmp mkgmon convert -f -o out --search climbs.tar $DEMO/perf.data`)
	testenv.Equal(t, "a member is used", d.image("demo").Status, "verified")
	testenv.Equal(t, "files that are left", d.sh("find . -name '*escaped*' -o -path './tmp/*'"), "")

	d.sh("cp -r " + testenv.Testdata("format-1/profile") + " up") // whose manifest has no checksum to refuse it first
	d.fails(1, "sed -i 's,symbols/demo.sym,../out/symbols/demo.sym,' up/manifest.json; mkgmon archive add -a a up", "outside")
	d.fails(1, "cp -r out link; ln -sf $PWD/out/data/index link/data/index; mkgmon report link", "escapes")
}

func TestAFullOrReadOnlyDiskLeavesWhatWasThere(t *testing.T) {
	d := newDesk(t)
	d.needNamespaces()
	d.write("big.data", manyStacks(100_000).Bytes())
	d.write("run", []byte(`set -e; mkdir disk; mount -t tmpfs -o size=160k none disk
		mkgmon convert -q -o disk/out $DEMO/perf.data; mkgmon archive add -q -a disk/a disk/out >id; cp -r disk before
		for mode in rw ro; do
			mount -o remount,$mode disk
			for command in 'convert -q -f -o disk/out' 'archive add -q -a disk/a' 'export -q --format pprof -o disk/file'; do
				mkgmon $command big.data && exit 9 || [ $? = 1 ]
			done
		done
		mkgmon archive verify -q -a disk/a; cp -r disk after; ls -A disk disk/a/tmp`))
	stdout, stderr := d.exits(0, "unshare -rm sh run")
	testenv.Equal(t, "what is on the disk", stdout, "disk:\na\nout\n\ndisk/a/tmp:\n")
	testenv.Equal(t, stderr, []int{strings.Count(stderr, "\n"), strings.Count(stderr, "no space left"), strings.Count(stderr, "read-only")}, []int{6, 3, 3})
	d.sameTree("after/out", "before/out")
}

func TestASignalLeavesWhatWasThere(t *testing.T) {
	d := newDesk(t)
	d.sh("mkdir work; mkgmon convert -o work/out $DEMO/perf.data; cp -r work before")
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		var stderr strings.Builder
		cmd := testenv.Command(t, d.dir, filepath.Join(binDir, "mkgmon"), "convert", "-f", "-o", "work/out", "-")
		stdin, err := cmd.StdinPipe()
		testenv.Check(t, err)
		cmd.Stderr = &stderr
		testenv.Check(t, cmd.Start())
		_, err = stdin.Write(manyStacks(9999).Pipe()) // more than a pipe holds, so it is being read
		testenv.Check(t, cmp.Or(err, cmd.Process.Signal(signal)))
		testenv.Equal(t, "the end", fmt.Sprint(cmd.Wait(), " ", &stderr), "exit status 1 mkgmon: interrupted; nothing that was stored has changed\n")
		d.sameTree("work", "before")
	}
}
