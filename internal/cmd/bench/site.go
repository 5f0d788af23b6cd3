package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

const siteSeries, siteNights = 20, 365

// site publishes a year of a fleet, and then again with one more night of every series.
func (b *bench) site() error {
	nights, err := b.fleetYear().path()
	if err != nil {
		return err
	}
	publish := "mkgmon archive publish -q -a " + nights
	year := publish + " --until " + nightOf(siteNights-1).Format(time.DateOnly)
	if err := b.shell("rm -rf year-site; " + year + " -o year-site"); err != nil {
		return err
	}
	err = b.compare(nights, 0, contender{"archive publish", year + " -o out"},
		contender{"again, after one more night", "sh -ec 'cp -r year-site out; " + publish + " -o out'"})
	if err != nil {
		return err
	}
	first, err := os.Stat("year-site/index.html")
	if err != nil {
		return err
	}
	size, err := treeSize("year-site")
	fmt.Printf("\nThe site has %s, and its first page %s.\n", humanize.Bytes(uint64(size)), humanize.Bytes(uint64(first.Size())))
	return err
}

func nightOf(i int) time.Time { return time.Date(2020, 1, 1+i, 0, 0, 0, 0, time.UTC) }

// fleetYear is an archive of synthetic nights, each another random quarter of a real one, with its stacks.
// In every fourth series the busiest function costs four times as much from the 300th night on.
func (b *bench) fleetYear() input {
	return input{"fleet-year", func() error {
		path, err := b.profileOf(b.smallLog()).path()
		if err != nil {
			return err
		}
		dir, err := profdir.Open(path)
		if err != nil {
			return err
		}
		ctx, whole := context.Background(), dir.Profile.WithoutTimeline()
		hottest := slices.MaxFunc(whole.Events[0].Self, func(a, b profile.SelfCost) int { return int(a.Samples) - int(b.Samples) })
		slow := whole.Locations[hottest.Location].Func
		a, err := archive.Open(ctx, "new.data", archive.Adding)
		if err != nil {
			return err
		}
		defer a.Close()
		return parallel.For(ctx, runtime.GOMAXPROCS(0), siteSeries*(siteNights+1), func(i int) error {
			series, night, draw := i%siteSeries, i/siteSeries, rand.New(rand.NewPCG(2, uint64(i)))
			part, err := whole.Keep(ctx, func(s profile.Stack) bool {
				return draw.IntN(4) == 0 || series%4 == 0 && night >= 300 && whole.Locations[s.Frames[len(s.Frames)-1]].Func == slow
			}, nil)
			if err != nil {
				return err
			}
			_, err = a.Add(ctx, archive.Night{Dir: profdir.Dir{Profile: part}, Date: nightOf(night), Labels: archive.Labels{"host": fmt.Sprint("web", series)}})
			return err
		})
	}}
}
