package e2e

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// elsewhere rules out this machine's files, other than its debug files.
const elsewhere = " --sysroot empty --buildid-dir empty "

// travels packs a log, removes it and more, and wants the same profile from the pack, to the byte.
func (d desk) travels(flags, log, gone string) {
	d.Helper()
	d.sh("rm -rf here there; mkdir -p empty; mkgmon convert -o here " + flags + " " + log + "; mkgmon pack -o night.tar.zst " + flags + " " + log)
	d.sh("rm -rf " + log + " " + gone + "; mkgmon convert -o there" + elsewhere + "night.tar.zst")
	d.sh(`sed -i '/"checksum"/d; s/"night.tar.zst"/"` + log + `"/' here/manifest.json there/manifest.json`)
	d.sameTree("there", "here")
}

func TestAPackGivesItsLogsProfileElsewhere(t *testing.T) {
	const build = "mkdir opt; cd opt; cp $SRC/work.c .; cc='gcc -O2 -g work.c -o app'; "
	const link = "; objcopy --only-keep-debug app app.dbg; strip app; objcopy --add-gnu-debuglink=app.dbg app"
	for name, c := range map[string]struct{ build, record, needs string }{
		"no build IDs, and a debug link": {"$cc -Wl,--build-id=none" + link, "-z --call-graph dwarf,2048", "opt/app.dbg"},
		"dwz":                            {"$cc; cp app twin; dwz -m shared -M $PWD/shared app twin" + link, "-g", "opt/shared"},
		"split units":                    {"$cc -gsplit-dwarf", "--buildid-mmap -g", ".dwo"},
		"a directory":                    {"$cc", "--threads -g", "opt/app"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.sh(build+c.build, "gcc", "dwz")
			d.record(c.record + " opt/app")
			_, list := d.exits(0, "mkgmon pack -o - perf.data >/dev/null")
			testenv.Contains(t, list, "Packed:", c.needs)
			d.travels("", "perf.data", "opt .debug")
		})
	}
}

func TestAPackHasFilesThatNothingButTheSendersFlagsTieToItsLog(t *testing.T) {
	d := newDesk(t)
	d.sh("mkdir -p root/{a,b}; for n in a b; do gcc -O2 -pie -fPIE -Wl,--build-id=none -DNAME=in_$n $SRC/spin.c -o root/$n/app; done", "gcc")
	const base = 0x400000
	log := synth.NewPerf().Map(7, 0x1000, 0x1000, "//anon").Sample(7, 0x1010)
	for pid, name := range []string{"a", "b", "lost"} {
		code := d.code("root/a/app")
		log.Map(8+pid, base, code.Off+code.Memsz, "/"+name+"/app").Sample(8+pid, base+d.address("root/a/app", "in_a"))
	}
	d.write("perf.data", log.Bytes())
	d.write("1.map", []byte("1000 40 compiled\n"))
	_, list := d.exits(0, "mkgmon pack -r root --jit-map 7=1.map -o first.tar.zst perf.data")
	testenv.Contains(t, list, "1.map", "root/b/app", "no file was found", "/lost/app")
	d.travels("-r root --jit-map 7=1.map", "perf.data", "1.map")
	self, _ := d.report("night.tar.zst")
	testenv.Equal(t, "functions", self, counts{"compiled": 1, "in_a": 1, "in_b": 1, "[unknown]": 1})
	self, _ = d.report("--search root/a night.tar.zst")
	testenv.Equal(t, "with the receiver's file for the lost one", self, counts{"compiled": 1, "in_a": 2, "in_b": 1})
}

func TestAPackOfAnHwpmcLog(t *testing.T) {
	d := newDesk(t)
	d.recordReloads("-g")
	original := strings.NewReader(d.read("perf.data"))
	log, err := synth.Retell(io.NewSectionReader(original, 0, original.Size()), 10)
	testenv.Check(t, err)
	d.write("pmc.log", log)
	d.travels("-r /", "pmc.log", "*.so other")
	testenv.Contains(t, d.read("there/manifest.json"), `"unverified"`)
}

func TestAnotherToolsProfileTravelsAsALogDoes(t *testing.T) {
	d := newDesk(t)
	d.sh("mkdir run; cd run; gcc -O1 -g -pg $SRC/work.c -o app; gcc -O2 $SRC/work.c -o other; ./app; tar -czf ../by-hand.tgz .", "gcc")
	want := d.sh("mkgmon report --format tsv --program run/app run/gmon.out")
	testenv.Equal(t, "from tar", d.sh("mkgmon report --format tsv by-hand.tgz"), strings.ReplaceAll(want, d.path("run"), ""))
	d.sh("mkgmon pack --program run/app -o piped.tar.zst - <run/gmon.out; mkgmon pack -o again.tar.zst by-hand.tgz")
	d.sh("mv run/gmon.out .")
	d.travels("--program run/app", "gmon.out", "run")
	testenv.Equal(t, "packed from a pipe", d.sh("mkgmon report --format tsv piped.tar.zst"), want)
	testenv.Equal(t, "packed from tar", d.sh("mkgmon report --format tsv again.tar.zst"), d.sh("mkgmon report --format tsv by-hand.tgz"))
}

func TestEveryCommandTakesAPack(t *testing.T) {
	d := newDesk(t)
	d.sh(`mkdir tmp; cp $DEMO/{demo,perf.data} .; mkgmon convert --search demo -o p perf.data
		mkgmon pack --search demo -o log.tar.zst - <perf.data; mkgmon pack --search demo -o p.tar.zst p; rm demo`)
	for _, command := range []string{"report X", "export --format folded X", "annotate --asm X insertion_sort", "diff --format json p X", "merge -f -o out X p", "symbolize -f -o out X", "convert -f -o out X", "pack -o - X | mkgmon report -"} {
		for _, pack := range []string{"log.tar.zst", "p.tar.zst"} {
			d.sh("export TMPDIR=$PWD/tmp; mkgmon " + strings.ReplaceAll(command, "X", pack))
		}
	}
	testenv.Equal(t, "records", d.sh("mkgmon dump log.tar.zst"), d.sh("mkgmon dump perf.data"))
	testenv.Contains(t, d.sh("mkgmon annotate --asm - insertion_sort <log.tar.zst"), "cmp")
	testenv.Contains(t, d.sh("mkfifo fifo; cat log.tar.zst >fifo & mkgmon annotate --asm fifo insertion_sort"), "cmp")
	testenv.Equal(t, "temporary folders", d.sh("ls -A tmp"), "")
	d.fails(1, "mkgmon convert -f -o out --comm absent p.tar.zst", "absent")
}

func TestAPackIsAsPrivateAsItsLog(t *testing.T) {
	d := newDesk(t)
	d.write("perf.data", synth.NewPerf().Sample(7, 1).Bytes())
	modes := d.sh(`umask 022; for mode in 644 640 600 644; do chmod $mode perf.data; mkgmon pack -o p.tar.zst perf.data; stat -c %a p.tar.zst; done
		mkgmon pack -o piped.tar.zst - <perf.data; stat -c %a piped.tar.zst`)
	testenv.Equal(t, "modes", strings.Fields(modes), []string{"644", "640", "600", "600", "600"})
}

func TestAPackAndItsLogAreOneEntry(t *testing.T) {
	d := newDesk(t)
	d.sh("mkdir -p inbox/web1 builds; gcc -O2 -pie -fPIE -DNAME=hot $SRC/spin.c -o builds/app", "gcc")
	const base = 0x400000
	d.write("perf.data", synth.NewPerf().Map(7, base, 0x2000, "/app").Sample(7, base+d.address("builds/app", "hot")).Bytes()) // which has no date
	d.sh(`touch -d '2026-03-01 12:00:00.7' perf.data; mkgmon pack --search builds -o night.tar.zst perf.data`)
	testenv.Equal(t, "IDs", d.sh("mkgmon archive add -a a night.tar.zst"), d.sh("mkgmon archive add -a b perf.data"))

	const ingest = "mkgmon archive ingest -q -a fleet inbox"
	d.sh("cp perf.data inbox/web1; touch -d 2026-03-05 inbox/web1/perf.data; " + ingest)
	d.sh("cp night.tar.zst inbox/web1; touch -d 2026-03-06 inbox/web1/night.tar.zst; " + ingest)
	testenv.Equal(t, "entries", len(d.rows("archive list -a fleet")), 1)
	testenv.Contains(t, d.sh("mkgmon report fleet@2026-03-05"), "hot")
	d.fails(1, "head -c 1000 night.tar.zst >inbox/web1/cut.tar.zst; touch -d 2026-03-06 inbox/web1/cut.tar.zst; "+ingest, "cut short")
}

func TestTarballsInFoldersAreSearched(t *testing.T) {
	d := newDesk(t)
	d.sh(`mkdir -p tmp inbox/web1; cp $DEMO/perf.data inbox/web1; tar -C $DEMO -czf inbox/web1/perf.data.tar.gz demo; touch -d 2026-03-01 inbox/web1/*
		TMPDIR=$PWD/tmp mkgmon archive ingest -a fleet inbox`)
	testenv.Contains(t, d.sh("mkgmon report fleet@latest"), "insertion_sort")
	_, warning := d.exits(0, "tar -C $DEMO -czf inbox/web1/by-hand.tgz perf.data; mkgmon archive ingest -a fleet inbox")
	testenv.Contains(t, warning, "by-hand.tgz is only searched for binaries, though it holds perf.data")
	testenv.Contains(t, d.sh("TMPDIR=$PWD/tmp mkgmon report --search inbox $DEMO/perf.data"), "insertion_sort")
	testenv.Equal(t, "temporary folders", d.sh("ls -A tmp"), "")
}

func TestASignalLeavesNothingUnpacked(t *testing.T) {
	d := newDesk(t)
	d.write("perf.data", manyStacks(9999).Bytes())
	tarball := d.sh("mkdir tmp; tar -cf - perf.data")
	cmd := testenv.Command(t, d.dir, filepath.Join(binDir, "mkgmon"), "report", "-")
	cmd.Env = append(cmd.Environ(), "TMPDIR="+d.path("tmp"))
	stdin, err := cmd.StdinPipe()
	testenv.Check(t, cmp.Or(err, cmd.Start()))
	_, err = io.WriteString(stdin, tarball[:len(tarball)/2])
	testenv.Check(t, err)
	d.eventually("the log is being unpacked", func() bool { return d.sh("find tmp -name perf.data") != "" })
	testenv.Check(t, cmd.Process.Signal(os.Interrupt))
	testenv.Equal(t, "the end", cmd.Wait().Error(), "exit status 1")
	testenv.Equal(t, "temporary folders", d.sh("ls -A tmp"), "")
}

func TestALogWithItsOwnTarballIsSparedThoseOfOtherLogs(t *testing.T) {
	d := newDesk(t)
	d.sh("for n in 1 2 3; do cp $DEMO/perf.data $n.data; done; tar -C $DEMO -cjf 1.data.tar.bz2 demo; tar -C $DEMO -cjf 2.data.tar.bz2 demo", "bzip2")
	for log, want := range map[string]string{"2.data": "2.data.tar.bz2:demo: used", "3.data": "1.data.tar.bz2:demo: used"} {
		testenv.Contains(t, d.convert("-v --search . "+log), want)
	}
}

func TestKallsymsWithoutAddressesIsNotPacked(t *testing.T) {
	d := newDesk(t)
	const text = 0xffffffff81000000
	d.write("perf.data", synth.NewPerf().MapKernel(text, 0x1000, "").KernelSample(7, text+0x110).Bytes())
	d.write("hidden", []byte("0 T _text\n0 T schedule\n"))
	d.write("kallsyms", []byte("ffffffff81000000 T _text\nffffffff81000100 T schedule\n"))
	d.sh("mkgmon pack --kallsyms hidden -o night.tar.zst perf.data")
	testenv.Contains(t, d.sh("mkgmon report --kallsyms kallsyms night.tar.zst"), "schedule")
	d.travels("--kallsyms kallsyms", "perf.data", "kallsyms")
}
