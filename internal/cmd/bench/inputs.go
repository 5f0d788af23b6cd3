package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"

	"github.com/mkgmon/mkgmon/internal/testkit/synth"
)

const (
	record = "CGO_ENABLED=0 GOCACHE=$DIR/cache perf --buildid-dir $DIR/.debug record -q --no-bpf-event -e cpu-clock -o new.data "
	// The builds start from an empty cache, and run the toolchain's own binaries, which have no DWARF.
	smallBuild = "go build net/http; rm -r cache"
	largeBuild = "go build std cmd/compile cmd/go; rm -r cache"
	// profilesDir has what is made anew by each run, since it depends on mkgmon.
	profilesDir = "profiles"
	emptyDir    = "empty"
)

// An input is a file or folder that is made when it is first needed.
type input struct {
	name string
	make func() error // which writes new.data
}

func (in input) path() (string, error) {
	if _, err := os.Stat(in.name); err == nil {
		return in.name, nil
	}
	if err := os.RemoveAll("new.data"); err != nil {
		return "", err
	}
	if err := in.make(); err != nil {
		return "", err
	}
	return in.name, os.Rename("new.data", in.name)
}

func (b *bench) scripted(name, script string) input {
	return input{name, func() error { return b.shell(script) }}
}

// largeLog has about a million samples, and half as many distinct stacks.
func (b *bench) largeLog() input { return b.scripted("large.data", record+"-F 3999 -g -- "+largeBuild) }

// smallLog has about 10 MB, and nextSmallLog is another night of the same.
func (b *bench) smallLog() input { return b.scripted("small.data", record+"-F 2000 -g -- "+smallBuild) }

func (b *bench) nextSmallLog() input {
	return b.scripted("small-again.data", record+"-F 2000 -g -- "+smallBuild)
}

// profileOf is the profile directory that a log converts to.
func (b *bench) profileOf(log input) input {
	return input{profilesDir + "/" + log.name, func() error {
		path, err := log.path()
		if err != nil {
			return err
		}
		return b.shell("mkgmon convert -q --buildid-dir $DIR/.debug -o new.data " + path)
	}}
}

func sizeOf(in input) (int64, error) {
	path, err := in.path()
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (b *bench) stretched(in input, times int) input {
	return input{fmt.Sprint(times, "x-", in.name), func() error {
		path, err := in.path()
		if err != nil {
			return err
		}
		return b.shell(fmt.Sprintf("%q %s new.data %d", b.stretcher, path, times))
	}}
}

// retold is a perf log as hwpmc would have written it, and so has the same call depth.
func retold(in input) input {
	return input{in.name + ".pmclog", func() error {
		size, err := sizeOf(in)
		if err != nil {
			return err
		}
		file, err := os.Open(in.name)
		if err != nil {
			return err
		}
		defer file.Close()
		log, err := synth.Retell(io.NewSectionReader(file, 0, size), 10)
		if err != nil {
			return err
		}
		return os.WriteFile("new.data", log, 0o644)
	}}
}

const distinctStacks = 3_000_000

// distinct is a synthetic log of random stacks, 12 deep, over 20,000 addresses of mkgmon itself.
func (b *bench) distinct() input {
	return input{"distinct.data", func() error {
		const start, length = 0x400000, 20_000 * 128
		log := synth.NewPerf().Exec(7, "random").Map(7, start, length, b.dir+"/mkgmon")
		random, stack := rand.New(rand.NewPCG(1, 2)), make([]uint64, 12)
		for n := range distinctStacks {
			for i := range stack {
				stack[i] = start + 64 + random.Uint64N(length)&^127
			}
			log.Sample(7, stack...)
			if n%4000 == 0 {
				log.Round()
			}
		}
		return os.WriteFile("new.data", log.Bytes(), 0o644)
	}}
}

// library builds a shared library of so many functions, in no order of address.
func (b *bench) library(functions int) input {
	return b.scripted(fmt.Sprint(functions, ".so"), fmt.Sprintf(`awk 'BEGIN { for (i = 0; i < %d; i++) { f = "_ZN7library9component8function" i
		print ".globl " f "; .type " f ", @function; " f ": .fill 32; .size " f ", 32" } }' >library.s; gcc -shared -nostdlib -o new.data library.s`, functions))
}

// manyImages is a synthetic log that touches 2,000 copies of a library of 1,000 functions.
func (b *bench) manyImages() input {
	return input{"images.data", func() error {
		library, err := b.library(1000).path()
		if err != nil {
			return err
		}
		log := synth.NewPerf()
		for i := range uint64(2000) {
			log.Map(7, i<<24, 1<<24, fmt.Sprintf("%s/copies/%d.so", b.dir, i))
			for offset := uint64(0); offset < 1<<17; offset += 1 << 11 {
				log.Sample(7, i<<24+offset)
			}
		}
		if err := b.shell("mkdir -p copies; for i in $(seq 0 1999); do cp " + library + " copies/$i.so; done"); err != nil {
			return err
		}
		return os.WriteFile("new.data", log.Bytes(), 0o644)
	}}
}
