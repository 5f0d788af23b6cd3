package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestGprofShowsPerfsCountForEveryFunction(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]string{
		"pie":    "gcc -O2 -o app $SRC/work.c",
		"fixed":  "gcc -O2 -no-pie -o app $SRC/work.c",
		"static": "gcc -O2 -static -o app $SRC/work.c",
		"small":  "gcc -Os -o app $SRC/work.c",
		"lld":    "clang -O2 -fuse-ld=lld -Wl,--build-id -o app $SRC/work.c",
		"c++":    "g++ -O2 -o app $SRC/work.cpp",
		"go":     "go build -o app $SRC/work.go",
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.sh(build, strings.Fields(build)[0])
			d.record("-g ./app")
			d.convert("perf.data")
			want := d.perfReport()["app"]
			d.gprofShows("app", want)
			testenv.Equal(t, "status", d.image("app").Status, "verified")
			d.convert("--gmon-format bsd perf.data")
			d.gprofShows("app", want)
		})
	}
}

func (d desk) buildSpinner(file, function, flags string) {
	d.sh(fmt.Sprintf("mkdir -p $(dirname %s); gcc -O2 -DNAME=%s %s -o %[1]s $SRC/spin.c", file, function, flags), "gcc")
}

func (d desk) recordReloads(flags string) {
	d.buildSpinner("first.so", "first", "-shared -fPIC")
	d.buildSpinner("second.so", "second", "-shared -fPIC")
	d.buildSpinner("other", "other", "")
	d.sh("gcc -O2 -no-pie -o app $SRC/reload.c")
	d.record(flags + " ./app")
}

func TestForksExecsAndReloadedLibrariesInEveryKindOfLog(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-g", "-z", "--threads", "--buildid-mmap", "-d", "--sample-cpu -W"} {
		t.Run(flags, func(t *testing.T) {
			d := newDesk(t)
			d.recordReloads(flags)
			d.convert("perf.data")
			want := d.perfReport()
			for _, image := range []string{"first.so", "second.so", "other"} {
				d.gprofShows(image, want[image])
			}
		})
	}
}

func TestNoCountIsLostPastASixteenBitCounter(t *testing.T) {
	d := newDesk(t)
	d.buildSpinner("app", "hot", "-DROUNDS=400")
	d.record("./app")
	d.sh(testenv.Shared(t, "tools", "stretch-log")+" perf.data long.data 1000 && mv long.data perf.data", "python3")
	d.convert("perf.data")
	d.gprofShows("app", d.perfReport()["app"])
	testenv.Contains(t, d.convert("--gmon-format bsd perf.data"), "app.gmon lost", "saturate")
}

func TestPeriodsWeighSamples(t *testing.T) {
	d := newDesk(t)
	d.sh("gcc -O2 -o app $SRC/faults.c", "gcc")
	d.record("-e page-faults:u -F 1000 ./app")
	d.sh("mkgmon convert -o out perf.data")
	d.gprofShows("app", testenv.PerfCounts(t, d.dir, "perf.data", "period")["app"])
}

func TestLeaderSamplingCountsEachMember(t *testing.T) {
	d := newDesk(t)
	d.sh("gcc -O2 -o app $SRC/faults.c", "gcc")
	d.record("-e {cpu-clock,page-faults}:uS -F 1000 ./app")
	d.convert("perf.data")
	want, got := counts{}, counts{}
	for line := range strings.Lines(testenv.Perf(t, d.dir, "script", "-F", "event,period")) {
		fields := strings.Fields(line)
		want[strings.TrimSuffix(fields[1], ":")] += number(t, fields[0])
	}
	for _, e := range d.manifest("out").Events {
		got[e.Name] = e.Weight
	}
	testenv.Equal(t, "weights", got, want)
}

func TestForeignBinariesKeepTheirWordSizeAndByteOrder(t *testing.T) {
	t.Parallel()
	for target, arch := range map[string]string{
		"i386-linux": "i686", "thumbv7-linux-gnueabi": "armv7l", "aarch64-linux": "aarch64", "powerpc-linux": "ppc", "powerpc64-linux-musl": "ppc64",
	} {
		t.Run(target, func(t *testing.T) {
			d := newDesk(t)
			d.sh("clang --target="+target+" -O2 -DNAME=hot -nostdlib -fPIC -shared -fuse-ld=lld -o app $SRC/spin.c", "clang")
			const bias = 0x40000000
			log := synth.NewPerf().Add(d.mapping(7, "app", bias)).Sample(7, bias+d.address("app", "hot")+4).Sample(7, bias+d.address("app", "steady")+4)
			log.Arch = arch
			d.write("perf.data", log.Bytes())
			d.convert("perf.data")
			testenv.Equal(t, "gprof", d.gprof("app"), counts{"hot": 1, "steady": 1})
		})
	}
}

func TestALogGivesTheSameBytesHoweverItArrives(t *testing.T) {
	d := newDesk(t)
	d.sh("cp $DEMO/* .; mkgmon convert --search . -o plain - <perf.data")
	for _, source := range []string{"cat", "gzip -c", "zstd -c", "xz -c"} {
		d.sh(source+" perf.data | GOMAXPROCS=1 mkgmon convert --search . -f -o out -", strings.Fields(source)[0])
		d.sameTree("out", "plain")
		d.sh(source + " perf.data >help; mkgmon convert help --search . -f -o out")
		testenv.Equal(t, source, d.byImage(), counts{"/opt/demo/demo": 493})
	}
}

func TestPipeModeFromPerfItself(t *testing.T) {
	d := newDesk(t)
	d.buildSpinner("app", "hot", "")
	d.write("perf.data", []byte(testenv.Perf(t, d.dir, "record", "-q", "-e", "cpu-clock:u", "-F", "2000", "-o", "-", "./app")))
	d.sh("cat perf.data | mkgmon convert --unit samples -o out -")
	d.gprofShows("app", d.perfReport()["app"])
	testenv.Equal(t, "status", d.image("app").Status, "unverified")
	testenv.Contains(t, d.sh("readelf -n app", "readelf"), "Build ID: "+d.image("app").BuildID+"\n")
}

func TestAKilledRecordingGivesItsWholeRecords(t *testing.T) {
	d := newDesk(t)
	d.buildSpinner("app", "hot", "-DROUNDS=100000")
	d.record("true") // which skips the test without permission
	cmd := d.command("exec perf record -q -N --no-bpf-event -e cpu-clock:u -F 4000 -m 2 -o killed.data ./app")
	d.start(cmd)
	d.eventually("samples", func() bool { return d.exists("killed.data") && len(d.read("killed.data")) > 30_000 })
	testenv.Check(t, cmd.Cancel())
	testenv.Contains(t, d.convert("killed.data"), "incomplete", "record ", "offset 0x", "unfinished")
	testenv.Equal(t, "complete", d.manifest("out").Logs[0].Complete, false)
	testenv.Equal(t, "hot has samples", d.gprof("app")["hot"] > 300, true)
	d.fails(3, "mkgmon convert -q --strict killed.data", "incomplete")
}

// twoProcesses has 3 samples in /bin/a, 2 in /bin/b, and one each in no mapping and in a guest.
func twoProcesses() *synth.Perf {
	return synth.NewPerf(synth.CPUClock, synth.PageFaults).
		Exec(7, "a").Map(7, 0x1000, 0x1000, "/bin/a").Exec(8, "b").Add(synth.Mapping{PID: 8, Start: 0x1000, Len: 0x1000, Path: "/bin/b", NotExecutable: true}).
		Sample(7, 0x1010).Sample(7, 0x1010).Sample(7, 0x9000).Exit(7).Sample(7, 0x1020).Sample(8, 0x1010).
		Take(synth.Sample{Event: 1, Mode: synth.User, PID: 8, CPU: 3, PC: 0x1010, Period: 5}).
		Take(synth.Sample{Mode: synth.GuestKernel, PID: 8, PC: 0x1010, Period: 1e6})
}

func TestEverySampleIsAccountedForUnderFiltersAndGates(t *testing.T) {
	d := newDesk(t)
	d.write("perf.data", twoProcesses().Lost(4).Bytes())
	testenv.Contains(t, d.convert("perf.data"), "4 records", "--search", "/bin/a", "gprof out/cpu-clock/program.sym out/cpu-clock/gmon.out")
	testenv.Equal(t, "a missing image", d.gprof("a"), counts{"[unknown]": 3})
	for flags, want := range map[string]counts{
		"":                          {"/bin/a": 3, "/bin/b": 2, "no_mapping": 1, "guest": 1},
		"--no-timeline":             {"/bin/a": 3, "/bin/b": 2, "no_mapping": 1, "guest": 1},
		"--time 100%.. --no-stacks": {"guest": 1, "filtered": 6},
		"--no-stacks":               {"/bin/a": 3, "/bin/b": 2, "no_mapping": 1, "guest": 1},
		"perf.data -j 2":            {"/bin/a": 6, "/bin/b": 4, "no_mapping": 2, "guest": 2},
		"--pid 7":                   {"/bin/a": 3, "no_mapping": 1, "filtered": 3},
		"--comm b":                  {"/bin/b": 2, "guest": 1, "filtered": 4},
		"--cpu 2-3":                 {"/bin/b": 1, "filtered": 6},
		"--event Page-Faults":       {"/bin/b": 1, "filtered": 6},
	} {
		d.convert("perf.data " + flags)
		testenv.Equal(t, flags, d.byImage(), want)
	}
	d.sh("mkgmon convert -f --min-mapped 71% perf.data")
	d.fails(3, "mkgmon convert -q -f --min-mapped 72 perf.data", "71.43%")
	d.fails(3, "mkgmon convert -q -f --strict perf.data", "/bin/a", "missing")
}

func TestALogWithoutSamplesIsNoError(t *testing.T) {
	d := newDesk(t)
	d.write("perf.data", synth.NewPerf().Exec(7, "a").Bytes())
	testenv.Contains(t, d.convert("perf.data"), "no samples")
	testenv.Contains(t, d.read("out/manifest.json"), `"events": []`)
	testenv.Equal(t, "rows", len(d.rows("report out")), 0)
	d.sh("for format in pprof folded flamegraph callgrind callgraph; do mkgmon export --format $format -o file out; done")
}

// manyStacks has n samples, nearly all with stacks of their own.
func manyStacks(n int) *synth.Perf {
	log, random := synth.NewPerf().Exec(7, "a").Map(7, 0x1000, 0x1000, "/bin/a"), rand.New(rand.NewPCG(1, 2))
	for range n {
		log.Sample(7, 0x1001+random.Uint64N(99), 0x1001+random.Uint64N(99), 0x1001+random.Uint64N(99))
	}
	return log
}

func TestOutputDependsOnNeitherTheStackBudgetNorTheCores(t *testing.T) {
	d := newDesk(t)
	d.write("perf.data", manyStacks(50_000).Bytes())
	d.sh("GOMAXPROCS=8 mkgmon convert -o roomy perf.data; GOMAXPROCS=1 mkgmon convert --stack-budget 64KiB -o tight perf.data")
	d.sameTree("tight", "roomy")
	testenv.Equal(t, "samples", d.manifest("tight").Events[0].Samples, 50_000)
}

func TestTheTimelineHasPerfsSamples(t *testing.T) {
	d := newDesk(t)
	d.recordReloads("-g --sample-cpu")
	d.convert("perf.data")
	var want []string
	var first time.Duration
	for line := range strings.Lines(testenv.Perf(t, d.dir, "script", "-G", "--ns", "-F", "comm,pid,tid,cpu,time,period")) {
		fields := strings.Fields(line)
		at, err := time.ParseDuration(strings.Replace(fields[3], ":", "s", 1))
		testenv.Check(t, err)
		first = cmp.Or(first, at)
		want = append(want, fmt.Sprint(fields[:3], at-first, " ", fields[4]))
	}
	dir, err := profdir.Open(d.path("out"))
	testenv.Check(t, err)
	p := dir.Profile
	var comms, got []string
	testenv.Check(t, p.Events[0].EachStack(func(s profile.Stack) { comms = append(comms, p.Comms[s.Comm]) }))
	testenv.Check(t, p.Events[0].EachSample(func(s profile.Sample) {
		thread := p.Timeline.Threads[s.Thread]
		got = append(got, fmt.Sprintf("[%s %d/%d [%03d]] %v %d", comms[s.Stack], thread.PID, thread.TID, s.CPU, s.Time, s.Period))
	}))
	testenv.Equal(t, "samples", got, want)
}
