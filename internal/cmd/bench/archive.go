package main

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func (b *bench) archiveCases() []benchCase {
	return []benchCase{
		{"The archive", func() error { return b.furtherNight(b.smallLog(), b.nextSmallLog()) }},
		{"An archive of 1,000 nights", b.manyNights},
		{bucketTitle, b.bucket},
		{"A site of 20 series and 365 nights", b.site},
	}
}

func (b *bench) furtherNight(first, second input) error {
	if _, err := first.path(); err != nil {
		return err
	}
	logSize, err := sizeOf(second)
	if err != nil {
		return err
	}
	fmt.Println("| Command | First night | A further night | Of its log |\n|---|--:|--:|--:|")
	for _, command := range []string{"archive add", "archive add --no-timeline", "archive add --keep code,source"} {
		if err := b.shell("rm -rf two-nights"); err != nil {
			return err
		}
		var sizes [2]int64
		for i, night := range []input{first, second} {
			if err := b.shell("mkgmon " + command + " -a two-nights --buildid-dir $DIR/.debug " + night.name); err != nil {
				return err
			}
			sizes[i], err = treeSize("two-nights")
			if err != nil {
				return err
			}
		}
		further := sizes[1] - sizes[0]
		fmt.Printf("| %s | %s | %s | %.2f%% |\n", command,
			humanize.Bytes(uint64(sizes[0])), humanize.Bytes(uint64(further)), 100*float64(further)/float64(logSize))
	}
	return nil
}

func treeSize(dir string) (size int64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size, err
}

func (b *bench) manyNights() error {
	nights, err := b.thousandNights().path()
	if err != nil {
		return err
	}
	log, err := b.smallLog().path()
	if err != nil {
		return err
	}
	return b.compare(nights+" "+log, 1,
		contender{perfFlat.name + ", one night", strings.ReplaceAll(perfFlat.script, "LOG", log)},
		contender{"archive list", "mkgmon archive list -a " + nights}, contender{"archive trend", "mkgmon archive trend -a " + nights})
}

// thousandNights is an archive of synthetic nights. Each is another random part
// of a real one, without stacks, so that no two share their totals.
func (b *bench) thousandNights() input {
	return input{"1000-distinct-nights", func() error {
		log, err := b.smallLog().path()
		if err != nil {
			return err
		}
		if err := b.shell("mkgmon convert -q -f --no-stacks --buildid-dir $DIR/.debug -o flat-night " + log); err != nil {
			return err
		}
		whole, err := profdir.Open("flat-night")
		if err != nil {
			return err
		}
		return fillArchive(context.Background(), "new.data", whole.Profile, 1000)
	}}
}

func fillArchive(ctx context.Context, path string, whole *profile.Profile, nights int) error {
	a, err := archive.Open(ctx, path, archive.Adding)
	if err != nil {
		return err
	}
	defer a.Close()
	return parallel.For(ctx, runtime.GOMAXPROCS(0), nights, func(i int) error {
		draw := rand.New(rand.NewPCG(1, uint64(i)))
		part, err := whole.Keep(ctx, func(profile.Stack) bool { return draw.IntN(4) == 0 }, nil)
		if err != nil {
			return err
		}
		_, err = a.Add(ctx, archive.Night{Dir: profdir.Dir{Profile: part}, Date: nightOf(i)})
		return err
	})
}

const (
	bucketTitle = "An archive in a bucket"
	latency     = 20 * time.Millisecond
)

// bucket measures through a proxy that holds each request back.
func (b *bench) bucket() error {
	if s3test.Endpoint() == nil {
		return b.againBesideMinIO()
	}
	nights, err := b.thousandNights().path()
	if err != nil {
		return err
	}
	var requests atomic.Int64
	proxy := s3test.NewProxy(s3test.Endpoint(), func(*http.Request) s3test.Fault {
		requests.Add(1)
		time.Sleep(latency)
		return s3test.Pass
	})
	defer proxy.Close()
	const fill = "export MKGMON_CACHE=off; mkgmon archive copy -q -a %s --to s3://test/large; mkgmon archive copy -q -a %[1]s --to s3://test/small --until 2020-01-01"
	if err := b.shell(fmt.Sprintf(fill, nights)); err != nil {
		return err
	}

	const add = "mkgmon archive add -q --date 2019-01-01 flat-night -a s3://test/"
	fmt.Printf("MinIO on this machine, with %v added to each request.\n\n", latency)
	fmt.Println("| Command | Entries | Seconds | Requests |\n|---|--:|--:|--:|")
	for _, c := range []struct {
		name            string
		entries, rounds int
		before, script  string
	}{
		{"archive trend, cold cache", 1000, 3, "rm -rf cache", "mkgmon archive trend -a s3://test/large"},
		{"archive trend, warm cache", 1000, 3, ":", "mkgmon archive trend -a s3://test/large"},
		{"archive list, cold cache", 1000, 3, "rm -rf cache", "mkgmon archive list -a s3://test/large"},
		{"archive add", 1, 1, ":", add + "small"},
		{"archive add", 1000, 1, ":", add + "large"},
	} {
		var times []time.Duration
		for range c.rounds {
			if err := b.shell(c.before); err != nil {
				return err
			}
			requests.Store(0)
			start := time.Now()
			if err := b.shell("MKGMON_CACHE=cache AWS_ENDPOINT_URL=" + proxy.URL.String() + " " + c.script + " >/dev/null"); err != nil {
				return err
			}
			times = append(times, time.Since(start))
		}
		fmt.Printf("| %s | %d | %.2f | %d |\n", c.name, c.entries, median(times).Seconds(), requests.Load())
	}
	return nil
}

// againBesideMinIO runs this case in a process that has a server, and no network.
func (b *bench) againBesideMinIO() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args, err := s3test.Restart(self, "-dir", b.dir, "-rounds", strconv.Itoa(b.rounds), "-only", bucketTitle)
	if err != nil {
		fmt.Println("Skipped:", err)
		return nil
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = testenv.Root(), s3test.Environ(), os.Stderr
	out, err := cmd.Output()
	_, tables, _ := strings.Cut(string(out), bucketTitle+"\n\n")
	fmt.Print(tables)
	return err
}
